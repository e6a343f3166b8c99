"""`treeplan train` with two DDP workers and a tiny model."""

import json
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import ray

from tests.pipelines.commands import Command
from treeplan import storage
from treeplan.cli.app import main
from treeplan.demo.catalogue import write_catalogue
from treeplan.generation.card import read_card

pytestmark = [pytest.mark.ray, pytest.mark.timeout(600)]

TINY = """
workers = 2
[model]
width = 16
feed_forward = 32
[training]
epochs = 3
separate_epochs = 2
batch_size = 24
checkpoint_minutes = 0
"""


@pytest.fixture(scope="module")
def undisturbed(private_machine, tmp_path_factory):
    """A run that starts Ray itself, and what its processes listened on meanwhile."""
    import psutil  # Ray's own copy.

    folder = tmp_path_factory.mktemp("undisturbed")
    write_catalogue(str(folder / "pairs.parquet"), 41, references=2)
    (folder / "tiny.toml").write_text(TINY)
    argv = ["train", "--config", str(folder / "tiny.toml"), "--train", str(folder / "pairs.parquet")]
    unaided = {key: value for key, value in os.environ.items() if not key.startswith(("RAY_ENABLE_", "GLOO_"))}
    with treeplan(folder, *argv, "--output", "run", cwd=folder, env=unaided | {"RAY_ADDRESS": "local"}) as job:
        job.until_it_says("Finished planner epoch 1")
        family = [psutil.Process(job.process.pid), *psutil.Process(job.process.pid).children(recursive=True)]
        sockets, programs = [], []
        for process in family:
            try:
                sockets += [socket for socket in process.net_connections() if socket.status == "LISTEN"]
                programs += process.cmdline()
            except psutil.NoSuchProcess:
                continue
        assert job.process.wait() == 0
    return SimpleNamespace(argv=argv, run=folder / "run", said=job.output, sockets=sockets, programs=programs)


def treeplan(folder, *argv, **options):
    return Command(folder / "log", Path(sys.executable).with_name("treeplan"), *argv, **options)


def epochs(run):
    lines = storage.read_bytes(f"{run}/metrics.jsonl").splitlines()
    return [(entry["stage"], entry["epoch"], entry["step"], entry.get("bleu")) for entry in map(json.loads, lines)]


def test_alone_it_keeps_to_loopback(undisturbed):
    assert {socket.laddr.ip.removeprefix("::ffff:") for socket in undisturbed.sockets} == {"127.0.0.1"}
    # This is the process that would ask the cloud metadata addresses.
    assert not any(word.endswith("dashboard/dashboard.py") for word in undisturbed.programs)


def test_it_leaves_a_model_and_a_line_for_each_epoch(undisturbed):
    assert sorted(os.listdir(undisturbed.run)) == ["checkpoints", "metrics.jsonl", "model", "run.json"]
    stages = [(stage, epoch) for stage in ("planner", "writer", "joint") for epoch in (1, 2)] + [("joint", 3)]
    assert [entry[:2] for entry in epochs(undisturbed.run)] == stages
    assert "name" in read_card(str(undisturbed.run)).keys
    assert "4 of the records are held out" in undisturbed.said and "Traceback" not in undisturbed.said


def test_a_finished_run_starts_no_cluster(undisturbed, capsys, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "not an address")
    assert not ray.is_initialized()
    main([*undisturbed.argv, "--output", str(undisturbed.run)])
    out, err = capsys.readouterr()
    assert out == f"{undisturbed.run}\n" and "already finished" in err


def test_killed_in_each_stage_it_resumes_from_s3_to_the_same_model(undisturbed, ray_cluster, s3_bucket, tmp_path):
    argv = [*undisturbed.argv, "--output", f"{s3_bucket}/run"]
    for stage in ("planner", "writer", "joint"):
        with treeplan(tmp_path, *argv) as job:
            job.until_it_says(f"Finished {stage} epoch 1")
            job.process.kill()
        assert ("Resumed" in job.output) == (stage != "planner")
    with treeplan(tmp_path, *argv) as job:
        assert job.process.wait() == 0
    assert "Resumed from the last checkpoint: " in job.output and "Finished writer epoch 1" not in job.output
    assert epochs(f"{s3_bucket}/run") == epochs(undisturbed.run)
    assert read_card(f"{s3_bucket}/run").model_id == read_card(str(undisturbed.run)).model_id


def test_the_same_rows_in_a_new_file_are_the_same_data_and_others_are_refused(
    undisturbed, ray_cluster, tmp_path, capsys
):
    run = shutil.copytree(undisturbed.run, tmp_path / "run")
    argv = [*undisturbed.argv[:-1], str(tmp_path / "pairs.parquet"), "--output", str(run)]
    write_catalogue(str(tmp_path / "pairs.parquet"), 41, references=2)
    main(argv)
    assert "already finished" in capsys.readouterr().err
    write_catalogue(str(tmp_path / "pairs.parquet"), 42, references=2)
    with pytest.raises(SystemExit, match="2"):
        main(argv)
    assert "other data" in capsys.readouterr().err
