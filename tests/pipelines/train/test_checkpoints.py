import itertools
import os
import resource
import shutil

import pytest
import torch

from tests.lodges import TINY, lodge_examples
from tests.pipelines.commands import ROOT
from treeplan.errors import TreeplanError
from treeplan.paper.dataset import code_pairs
from treeplan.paper.study import study
from treeplan.paper.wording import FreeWording
from treeplan.pipelines.train.checkpoints import Checkpoints
from treeplan.settings import TrainSettings
from treeplan.training.trainer import Trainer

WEIGHTS, POSITION = "state.safetensors", "position.json"


@pytest.fixture(scope="module")
def save():
    """Saves a checkpoint at each of the steps."""
    language = study(lodge_examples(24), TINY)
    pairs = code_pairs(language, TINY, lodge_examples(24))
    trainer = Trainer(FreeWording(language), TINY, TrainSettings(), pairs, len(pairs), [], torch.device("cpu"))

    def save(checkpoints, *steps):
        for trainer.step in steps:
            checkpoints.save(trainer)

    return save


@pytest.fixture
def released(tmp_path):
    """The two newest whole checkpoints of a run that the release began, older first."""
    folder = shutil.copytree(ROOT / "tests/releases/06b97e3/interrupted-training/checkpoints", tmp_path / "checkpoints")
    *_, older, newer = sorted(path.parent for path in folder.glob(f"*/{POSITION}"))
    return older, newer


def newest(url):
    return Checkpoints(str(url)).find_newest(print)


@pytest.mark.parametrize(("file", "kept"), list(itertools.product([WEIGHTS, POSITION], [None, 0, -9])))
def test_a_checkpoint_that_the_release_damaged_is_passed_over(released, file, kept, capsys):
    older, newer = released
    assert newest(newer.parent) == newer.name
    content = (newer / file).read_bytes()
    (newer / file).unlink()
    if kept is not None:
        (newer / file).write_bytes(content[:kept])
    (newer.parent / "checkpoint_manager_snapshot.json").write_text('{"checkpoint_res')
    assert newest(newer.parent) == older.name
    assert f"{newer} is not whole" in capsys.readouterr().out


def test_the_step_and_not_a_nodes_clock_says_which_is_newest(released):
    older, newer = released
    older.rename(older.with_name("checkpoint_2099-01-01_00-00-00.000000"))
    assert newest(older.parent) == newer.name


def test_the_last_two_whole_checkpoints_are_kept(released, save):
    older, newer = released
    (newer / WEIGHTS).unlink()
    checkpoints = Checkpoints(str(older.parent))
    checkpoints.find_newest(print)
    save(checkpoints, 99)
    assert (older / WEIGHTS).exists()
    save(checkpoints, 100, 101)
    assert sorted(path.name[-3:] for path in older.parent.iterdir() if path.is_dir()) == ["100", "101"]


def test_a_full_disk_is_status_1_and_costs_no_checkpoint(save, tmp_path):
    checkpoints = Checkpoints(str(tmp_path))
    save(checkpoints, 1, 2)
    before, limits = sorted(os.listdir(tmp_path)), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(TreeplanError, match="free space") as caught:
            save(checkpoints, 3)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.exit_status == 1
    assert newest(tmp_path) == before[1] and (tmp_path / before[0] / WEIGHTS).exists()
    save(checkpoints, 3)
    assert newest(tmp_path) > before[1]


@pytest.mark.slow
@pytest.mark.parametrize("file", [WEIGHTS, POSITION])
def test_on_s3_a_failed_upload_is_not_the_newest_and_a_failed_read_is_not_damage(save, s3_bucket, s3_faults, file):
    checkpoints = Checkpoints(s3_bucket)
    save(checkpoints, 1, 2)
    before = newest(s3_bucket)
    s3_faults.refuse(method="PUT", path=file)
    with pytest.raises(TreeplanError, match="Cannot write"):
        save(checkpoints, 3)
    assert newest(s3_bucket) == before
    s3_faults.refuse(method="GET", path=f"{before}/{file}")
    with pytest.raises(TreeplanError, match="Cannot read"):
        newest(s3_bucket)


def test_a_checkpoint_whose_tokens_are_torn_is_passed_over(save, tmp_path):
    save(Checkpoints(str(tmp_path)), 1, 2)
    older, newer = sorted(tmp_path.iterdir())
    (newer / "language.json").write_bytes((newer / "language.json").read_bytes()[:-9])
    assert newest(tmp_path) == older.name
