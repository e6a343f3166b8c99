"""An interrupted run goes on from what it stored, or starts again and says why."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import treeplan
from treeplan.cli.app import main
from treeplan.inference.card import read_card
from treeplan.pipelines.train import job

pytestmark = [pytest.mark.ray, pytest.mark.usefixtures("ray_cluster")]

RELEASES = Path(__file__).parents[2] / "releases"
RESUMED, AGAIN = "Resumed from the last checkpoint: joint epoch", "Training starts again"


class Interrupted(Exception):
    pass


class Run:
    def __init__(self, release, folder, capsys):
        self.release, self._capsys = RELEASES / release, capsys
        self.output = Path(shutil.copytree(self.release / "interrupted-training", folder / "run"))

    def train(self):
        flags = "--train", self.release / "pairs.parquet", "--config", self.release / "training.toml"
        main(["train", *map(str, flags), "--output", str(self.output)])
        return " ".join(self._capsys.readouterr().err.split())

    def files(self, folder):
        return {path: path.read_bytes() for path in (self.output / folder).rglob("*") if path.is_file()}

    def losses(self):
        return [json.loads(line)["loss"] for line in (self.output / "metrics.jsonl").read_text().splitlines()]


def change_miner(monkeypatch, change):
    """`change` takes and returns the wording and the pairs that the study gives."""
    learn = job._learn
    monkeypatch.setattr(job, "_learn", lambda *given: change(*learn(*given)))


def interrupt(*_):
    raise Interrupted


def test_a_run_of_free_wording_finishes_from_its_checkpoint(tmp_path, capsys):
    run = Run("06b97e3", tmp_path, capsys)
    before = run.losses()
    assert RESUMED in run.train()
    assert run.losses()[:3] == before[:3] and len(run.losses()) == 9
    assert run.losses()[4] < before[2]  # Not with other tokens.
    assert treeplan.load(run.output).describe([{"name": "Heron", "food": "French"}])[0].plan
    assert read_card(str(run.output)).book is None and not (run.output / "phrases.toml").exists()
    assert "already finished" in run.train()


def other_keys(wording, pairs):
    tokens = wording.language.tokens
    return replace(wording, language=replace(wording.language, tokens=replace(tokens, keys=tokens.keys[::-1]))), pairs


def test_a_run_that_started_again_keeps_the_old_checkpoint_and_never_mines_again(tmp_path, capsys, monkeypatch):
    run = Run("730f5d1", tmp_path, capsys)
    old = run.files("checkpoints")
    with monkeypatch.context() as patch:
        change_miner(patch, other_keys)
        patch.setattr(job, "verdict", interrupt)
        patch.setattr(job.RunFolder, "tidy", lambda _: None)
        with pytest.raises(Interrupted):
            run.train()
    said = capsys.readouterr().err
    assert AGAIN in said and "Resumed" not in said and run.files("checkpoints") == old

    # Back to the last checkpoint but one. Today's miner would give other tokens than it stores.
    whole = run.files("model")
    shutil.rmtree(run.output / "model")
    shutil.rmtree(max((run.output / "checkpoints-2").iterdir()))
    said = run.train()
    assert "Resumed from the last checkpoint" in said and AGAIN not in said and run.files("checkpoints") == old
    assert all(path.read_bytes() == content for path, content in whole.items() if path.name != "model.json")

    # Without its coded pairs it must mine again, and then finds other tokens.
    shutil.rmtree(run.output / "model")
    monkeypatch.setattr(job, "run_and_watch", interrupt)
    with pytest.raises(Interrupted):
        run.train()
    assert AGAIN in capsys.readouterr().err
