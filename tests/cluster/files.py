"""The files in cluster/ as a user fills them in, and the jobs that their commands run."""

import shlex
from pathlib import Path

import yaml

from treeplan.cli.app import build_app
from treeplan.cli.config import read_job
from treeplan.contracts.generate import GenerateJob
from treeplan.contracts.train import TrainJob

ROOT = Path(__file__).parents[2]
KUBERNETES = ROOT / "cluster/kubernetes"
JOBS = {"train": TrainJob, "generate": GenerateJob}


def load(path):
    return yaml.safe_load(path.read_text().replace("YOUR_DATE", "2020-01-02"))


def parse(command):
    """The config that a `python jobs/NAME.py ...` command would run with."""
    python, script, *flags = shlex.split(command)
    script = ROOT / script
    assert python == "python" and script.is_file()
    app = build_app({script.stem: {"config": str(script.with_suffix(".toml"))}})
    given = dict(app.parse_args([script.stem, *flags])[1].arguments)
    return read_job(JOBS[script.stem], given.pop("config"), given)
