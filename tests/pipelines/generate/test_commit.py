"""Crashes, damage and rival runs, with the real model and no cluster."""

import itertools
import os
import shutil
from contextlib import suppress
from importlib.resources import files

import pyarrow.parquet as pq
import pytest
import torch

from tests.free_model import FREE_MODEL
from tests.pipelines.generate.nights import (
    Crash,
    InProcess,
    crash_after,
    published,
    restaurants,
    run,
    snapshot,
    staged,
    texts,
    write,
)
from treeplan import storage
from treeplan.errors import TreeplanError
from treeplan.pipelines.generate.commit import OutputFolder
from treeplan.pipelines.generate.summary import summarise


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    """The texts of an undisturbed run."""
    folder = tmp_path_factory.mktemp("calm")
    run("restaurants", write(folder / "in.parquet", restaurants(40)), folder / "out")
    return texts(folder / "out")


def cut_off(file):
    file.write_bytes(file.read_bytes()[:-20])


def spoil_a_page(file):
    content = bytearray(file.read_bytes())
    ids = pq.read_metadata(file).row_group(0).column(0)
    content[len(b"PAR1") + ids.total_compressed_size - 1] ^= 1  # No checksum covers a page's header.
    file.write_bytes(content)


def repeat(file):
    shutil.copy(file, file.with_stem(f"{file.stem}0"))


@pytest.mark.parametrize(
    ("damage", "left"),
    [(os.stat, 20), (repeat, 20), (cut_off, 30), (spoil_a_page, 30), (lambda file: file.write_bytes(b""), 30)],
)
def test_a_rerun_describes_only_what_is_not_in_a_whole_file(night, table, calm, tmp_path, damage, left):
    out, workers = tmp_path / "out", InProcess()
    with pytest.raises(Crash):
        night(table, out, crash_after(2))
    assert not list(out.glob("*.parquet"))
    damage(staged(out)[0])
    night(table, out, workers)
    assert (texts(out), workers.described) == (calm, left)


def test_a_rerun_survives_a_corrected_input(night, table, records, tmp_path):
    with pytest.raises(Crash):
        night(table, tmp_path / "out", crash_after(2))
    write(table / "part-0.parquet", [records[0] | {"name": "Corrected"}, *records[1:]])
    assert night(table, tmp_path / "out").resumed == 10
    night(table, tmp_path / "calm")
    assert texts(tmp_path / "out") == texts(tmp_path / "calm")


def test_a_file_torn_during_the_run_is_not_committed(night, table, calm, tmp_path):
    with pytest.raises(TreeplanError, match="40 rows are not in a whole staged file"):
        night(table, tmp_path / "out", InProcess(cut_off))
    assert not (tmp_path / "out/_SUCCESS").exists()
    night(table, tmp_path / "out")
    assert texts(tmp_path / "out") == calm


def test_an_input_that_changes_during_the_run_is_not_committed(night, table, records, tmp_path):
    class Overtaken(InProcess):
        def describe(self, pending, config):
            write(table / "part-0.parquet", [records[0] | {"name": "Late"}, *records[1:]])
            return super().describe(pending, config)

    with pytest.raises(TreeplanError, match="the input changed"):
        night(table, tmp_path / "out", Overtaken())
    assert not (tmp_path / "out/_SUCCESS").exists()
    night(table, tmp_path / "out")
    rows = published(tmp_path / "out")
    assert len(rows) == 40 and "Late" in rows[records[0]["id"]]["description"]


def interrupt(monkeypatch, at, action):
    """Do `action` once, just after a run's check number `at` that it owns its folder. One comes before each change."""
    check, calls = OutputFolder.check_owner, itertools.count()

    def checked(folder):
        check(folder)
        if next(calls) == at:
            action()

    monkeypatch.setattr(OutputFolder, "check_owner", checked)


def crash():
    raise Crash


def test_a_crash_before_any_change_is_resumed(night, records, tmp_path, monkeypatch):
    night(write(tmp_path / "old.parquet", records[:6]), tmp_path / "last")
    table, last = write(tmp_path / "in.parquet", records[1:8]), snapshot(tmp_path / "last")
    night(table, tmp_path / "calm")
    for at in itertools.count():
        out, crashed = tmp_path / str(at), False
        with monkeypatch.context() as patch:
            interrupt(patch, at, crash)
            try:
                night(table, out, previous=str(tmp_path / "last"))
            except Crash:
                crashed = True
        counts = night(table, out, previous=str(tmp_path / "last")).counts
        assert (counts.carried, counts.generated, counts.removed) == (5, 2, 1)
        assert texts(out) == texts(tmp_path / "calm")
        assert not (out / "_staging").exists()
        if not crashed:
            break
    assert at > 8
    assert snapshot(tmp_path / "last") == last


@pytest.mark.parametrize("at", range(9))
@pytest.mark.parametrize("rival_rows", [slice(0, 12), slice(3, 14)], ids=["same input", "other input"])
def test_a_newer_run_takes_the_folder_at_any_moment(night, records, tmp_path, monkeypatch, at, rival_rows):
    out, rival = tmp_path / "out", write(tmp_path / "rival.parquet", records[rival_rows])
    with monkeypatch.context() as patch:
        interrupt(patch, at, lambda: night(rival, out))
        with pytest.raises(TreeplanError, match="Another run has taken over"):
            night(write(tmp_path / "in.parquet", records[:12]), out)
    assert published(out).keys() == {record["id"] for record in records[rival_rows]}
    assert night(rival, out).counts.rows == len(records[rival_rows])


@pytest.mark.parametrize("last_move", ["generated-", "removed.parquet", "_manifest.json"])
def test_a_slow_trial_deletes_nothing_of_the_run_that_took_its_folder(night, table, tmp_path, monkeypatch, last_move):
    out, move, theirs = tmp_path / "out", storage.move, {}

    def then_a_real_run_starts(source, target):
        move(source, target)
        if last_move in target:
            monkeypatch.setattr(storage, "move", move)
            with pytest.raises(Crash):
                night(table, out, crash_after(1))
            theirs.update(snapshot(out / "_staging"))

    monkeypatch.setattr(storage, "move", then_a_real_run_starts)
    with suppress(TreeplanError):
        night(table, out, limit=2)
    assert theirs and theirs.items() <= snapshot(out).items()


def test_a_slow_claim_deletes_nothing_of_the_run_that_took_its_folder(night, table, tmp_path, monkeypatch):
    out, write_json = tmp_path / "out", storage.write_json
    pending = out / "_staging/_20990101T000000Z-0123abcd.pending"

    def then_a_newer_run_nearly_commits(url, owner):
        write_json(url, owner | {"run_id": pending.stem[1:]})
        pending.touch()

    monkeypatch.setattr(storage, "write_json", then_a_newer_run_nearly_commits)
    with pytest.raises(TreeplanError, match="Another run has taken over"):
        night(table, out)
    assert pending.exists()


def test_a_worker_with_another_model_than_the_drivers_writes_nothing(table, tmp_path):
    model = shutil.copytree(FREE_MODEL, tmp_path / "run")

    class Replaced(InProcess):
        def describe(self, pending, config):
            shutil.copytree(files("treeplan") / "models/restaurants", model, dirs_exist_ok=True)
            return super().describe(pending, config)

    with pytest.raises(TreeplanError, match="where the driver found"):
        run(model, table, tmp_path / "out", Replaced())
    assert not staged(tmp_path / "out")


@pytest.mark.skipif(torch.cuda.is_available(), reason="torch can use this GPU")
def test_an_unusable_gpu_is_an_error_on_request_and_else_the_cpu_is_named(night, table, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(TreeplanError, match=f"NVIDIA driver.* CUDA {torch.version.cuda or ''}".strip()):
        night(table, out, require_gpu=True)
    assert not staged(out)
    with pytest.raises(Crash):
        night(table, out, crash_after(2), device="cuda")
    manifest = night(table, out, device="cpu", require_gpu=True)
    assert (manifest.resumed, manifest.devices) == (20, {"cpu": 40})
    assert "Described on cpu (40)." in summarise(manifest, "out")
    assert night(table, tmp_path / "next", previous=str(out)).devices == {}
