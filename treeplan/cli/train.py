"""`treeplan train`."""

from treeplan.cli.config import job_command
from treeplan.contracts.train import TrainJob


@job_command(TrainJob)
def train(job: TrainJob) -> None:
    """Train a model on records and their texts. The same command resumes an unfinished run."""
    from treeplan.cli.made_up import supply
    from treeplan.pipelines.train.job import train_model

    supply(job.train)
    print(train_model(job))
