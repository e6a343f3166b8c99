"""`treeplan generate`."""

from treeplan import storage
from treeplan.cli import made_up
from treeplan.cli.config import job_command
from treeplan.contracts.generate import GenerateJob
from treeplan.errors import UsageError

_DEFAULT_RUN = "{storage}/made-up/run"
"""Where `jobs/train.toml` puts its model, as it ships."""


@job_command(GenerateJob)
def generate(job: GenerateJob) -> None:
    """Describe every record of a table. The same command resumes an unfinished run."""
    if job.model == storage.expand(_DEFAULT_RUN) and not storage.exists(storage.join(job.model, "model")):
        raise UsageError(
            f"There is no model in {job.model} yet.",
            "Train it with `python jobs/train.py`, or use the packaged one with --model restaurants.",
        )
    made_up.supply(job.input)
    print(run(job))


def run(job: GenerateJob) -> str:
    """Run the job on Ray, and return its closing summary."""
    from treeplan.pipelines.generate.cluster import ray_workers
    from treeplan.pipelines.generate.job import run_night
    from treeplan.pipelines.generate.summary import summarise

    return summarise(run_night(job, ray_workers), storage.absolute(job.output))
