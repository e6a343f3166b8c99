import datetime

import pytest

from treeplan.cli.app import build_app
from treeplan.cli.config import read_job
from treeplan.contracts.train import TrainJob
from treeplan.errors import UsageError
from treeplan.settings import PRESETS

PATHS = 'train = "pairs"\noutput = "run"\n'


@pytest.fixture
def job(tmp_path):
    """The config that `treeplan train FLAGS` runs with, when its default config file holds `toml`."""

    def read(toml, *flags):
        (tmp_path / "job.toml").write_text(toml)
        app = build_app({"train": {"config": str(tmp_path / "job.toml")}})
        given = dict(app.parse_args(["train", *flags])[1].arguments)
        return read_job(TrainJob, given.pop("config"), given)

    return read


def test_flags_beat_variables_which_beat_the_file(job, monkeypatch):
    monkeypatch.setenv("TREEPLAN_TRAIN_EPOCHS", "2")
    monkeypatch.setenv("TREEPLAN_TRAIN_SEED", "2")
    monkeypatch.setenv("TREEPLAN_TRAIN_TEXT_COLUMN", "blurb")
    read = job(PATHS + "workers = 1\n[training]\nepochs = 1\nseed = 1", "--seed", "3")
    assert (read.workers, read.training.epochs, read.training.seed, read.columns.text_column) == (1, 2, 3, "blurb")


def test_a_config_flag_replaces_the_default_file(job, tmp_path):
    (tmp_path / "mine.toml").write_text(PATHS)
    assert job(PATHS + "workers = 5", "--config", str(tmp_path / "mine.toml")).workers is None


def test_a_repeated_flag_replaces_the_list_in_the_file(job):
    read = job(PATHS + 'node_label = ["a=1"]', "--node-label", "b=2,c=3", "--node-label", "ray.io/market-type=spot")
    assert read.labels == {"b": "2", "c": "3", "ray.io/market-type": "spot"}


def test_the_file_changes_single_fields_of_the_preset(job):
    read = job(PATHS + "[model]\ntuner = false\n[training]\nlearning_rate = 0.5", "--preset", "paper")
    model, training = PRESETS["paper"]
    assert (read.model.tuner, read.model.width) == (False, model.width)
    assert (read.training.learning_rate, read.training.epochs) == (0.5, training.epochs)


def test_placeholders_are_filled_once(job, monkeypatch):
    monkeypatch.setenv("TREEPLAN_STORAGE", "s3://bucket/")
    read = job(PATHS, "--valid", "{storage}/dt={date}", "--date", "2031-02-03")
    assert (read.valid, read.date) == ("s3://bucket/dt=2031-02-03", datetime.date(2031, 2, 3))


@pytest.mark.parametrize(
    ("toml", "flags", "said"),
    [
        ('train = "pairs"', [], "--output is missing"),
        ('train = "pairs"\noutptu = "run"', [], "Did you mean output"),
        (PATHS + "epochs = 3", [], r"epochs under \[training\]"),
        (PATHS + "[model]\nwidht = 3", [], "unknown setting model.widht"),
        (PATHS + '[model]\nwidth = "wide"', [], "model.width in .*job.toml cannot be 'wide'"),
        (PATHS + "[model]\nwidth = 130", [], "multiple of heads"),
        (PATHS + "training = 3", ["--epochs", "2"], "training in .*job.toml cannot be 3"),
        (PATHS + "preset = [1]", [], "preset in"),
        (PATHS + "[training]\nlearning_rate = inf", [], "finite"),
        (PATHS + "workers = \n", [], "not valid TOML.*line 3"),
        (PATHS, ["--workers", "0"], "--workers cannot be 0"),
        (PATHS, ["--node-label", "gpu"], "KEY=VALUE"),
        (PATHS, ["--output", "runs/{today}"], "unknown placeholder"),
        (PATHS, ["--config", "nowhere.toml"], "nowhere.toml does not exist"),
    ],
)
def test_a_bad_setting_is_named_as_the_user_wrote_it(job, toml, flags, said):
    with pytest.raises(UsageError, match=said):
        job(toml, *flags)
