"""`treeplan train` with two DDP workers, a tiny model and the default wording."""

import json
import os
import shutil
import signal
import socket
import sys
import traceback
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
import ray
import torch
from ray._private import state

from tests.faulty_s3 import BUCKET
from tests.pipelines.commands import Command, wait_until
from treeplan import storage
from treeplan.cli.app import main
from treeplan.demo.catalogue import write_catalogue
from treeplan.inference.card import read_card

pytestmark = pytest.mark.ray

TINY = """
workers = 2
device = "cpu"
[model]
width = 16
feed_forward = 32
[training]
epochs = 3
separate_epochs = 2
polish_rounds = 1
batch_size = 100
checkpoint_minutes = 0
"""


@pytest.fixture(scope="module", autouse=True)
def machine():
    """Ray counts a GPU here, and storage is given up on just after ten seconds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_OVERRIDE_RESOURCES", '{"GPU": 1}')
        patch.setenv("TREEPLAN_RETRY_SECONDS", "10.5")
        yield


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
                sockets += [each for each in process.net_connections() if each.status == "LISTEN"]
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
    assert {each.laddr.ip.removeprefix("::ffff:") for each in undisturbed.sockets} == {"127.0.0.1"}
    # This is the process that would ask the cloud metadata addresses.
    assert not any(word.endswith("dashboard/dashboard.py") for word in undisturbed.programs)


def test_it_leaves_a_model_and_a_line_for_each_epoch(undisturbed):
    assert sorted(os.listdir(undisturbed.run)) == ["checkpoints", "metrics.jsonl", "model", "phrases.toml", "run.json"]
    assert len(os.listdir(undisturbed.run / "checkpoints")) == 2
    stages = [(stage, epoch) for stage in ("planner", "writer", "joint") for epoch in (1, 2)] + [
        ("joint", 3),
        ("polish", 1),
    ]
    assert [entry[:2] for entry in epochs(undisturbed.run)] == stages
    assert "name" in read_card(str(undisturbed.run)).keys
    assert "4 of the records are held out" in undisturbed.said and "Traceback" not in undisturbed.said


def test_it_mines_a_phrasebook_to_edit_and_ends_with_a_verdict(undisturbed):
    card, copy = read_card(str(undisturbed.run)), undisturbed.run / "phrases.toml"
    assert card.book.subject == "name" and card.training["data"]["retold_pairs"] > 0
    assert copy.read_bytes() == (undisturbed.run / "model/phrases.toml").read_bytes()
    assert "Of 4 validation rows" in undisturbed.said and str(copy) in undisturbed.said


def test_a_finished_run_starts_no_cluster(undisturbed, capsys, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "not an address")
    assert not ray.is_initialized()
    storage.write_bytes(f"{undisturbed.run}/_pairs/left.parquet", b"")
    main([*undisturbed.argv, "--output", str(undisturbed.run)])
    assert not (undisturbed.run / "_pairs").exists()
    out, err = capsys.readouterr()
    assert out == f"{undisturbed.run}\n" and "already finished" in err


def our_actors():
    """Ray Data's detached actors serve the whole cluster."""
    return [actor for actor in state.actors().values() if actor["State"] != "DEAD" and not actor["IsDetached"]]


def threads_in_ray():
    stacks = {thread: traceback.extract_stack(frame) for thread, frame in sys._current_frames().items()}
    return {thread for thread, stack in stacks.items() if any("/ray/" in frame.filename for frame in stack)}


@contextmanager
def leaving_nothing_behind():
    before = threads_in_ray()
    yield
    assert threads_in_ray() <= before
    wait_until(lambda: not our_actors(), "the job's actors to end")
    assert {group["state"] for group in ray.util.placement_group_table().values()} <= {"REMOVED"}


def kill_the_workers():
    for actor in our_actors():
        if actor["ActorClassName"] == "RayTrainWorker":
            os.kill(actor["Pid"], signal.SIGKILL)


def test_through_faults_in_each_stage_it_resumes_from_s3_to_the_same_model(
    undisturbed, ray_cluster, s3_bucket, s3_faults, capfd
):
    """Each epoch uploads two checkpoints. The role may not make a bucket, as one that is limited to a prefix."""
    run, upload = f"{s3_bucket}/run", {"method": "PUT", "path": "/checkpoints/.*safetensors"}
    write_catalogue(pairs := f"{s3_bucket}/pairs.parquet", 20, references=1)
    argv = [*undisturbed.argv[:-1], pairs, "--output", run]
    create_bucket = s3_faults.refuse(method="PUT", path=BUCKET)

    s3_faults.before(lambda: write_catalogue(pairs, 41, references=2), method="PUT")  # The survey writes nothing.
    with leaving_nothing_behind(), pytest.raises(SystemExit, match=r"^1$"):
        main(argv)
    assert "pairs.parquet was rewritten or removed" in capfd.readouterr().err
    assert not storage.exists(f"{run}/run.json")

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores Ctrl-C.
    s3_faults.before(lambda: os.kill(os.getpid(), signal.SIGINT), after=2, **upload)
    stuck = s3_faults.fail(500, after=2, **upload)  # So that the run cannot end by itself.
    with leaving_nothing_behind(), pytest.raises(SystemExit, match=r"^[1-9]"):
        main(argv)
    assert "Resumed" not in capfd.readouterr().err

    stuck.requests = 0
    outage = s3_faults.fail(500, after=3, **upload)
    with leaving_nothing_behind(), pytest.raises(SystemExit, match=r"^1$"):
        main(argv)
    said = capfd.readouterr().err
    assert "Resumed from the last checkpoint: planner" in said and f"error: Cannot write {run}/checkpoints/" in said
    assert "stopped" not in said and "Traceback" not in said

    # What Ray Train's own keeping could leave: a newest checkpoint without weights, and a torn index.
    newest = list(storage.listing(f"{run}/checkpoints"))[-1]
    fs, path = storage.resolve(f"{run}/checkpoints/{newest}/state.safetensors")
    fs.rm_file(path)
    storage.write_bytes(f"{run}/checkpoints/checkpoint_manager_snapshot.json", b'{"checkpoint_res')
    outage.requests = 0
    burst = s3_faults.fail(500, seconds=10, after=1, **upload)
    s3_faults.before(kill_the_workers, after=5, **upload)
    with leaving_nothing_behind():
        main(argv)
    said = capfd.readouterr().err
    assert f"{newest} is not whole" in said and "Finished planner epoch 1" not in said
    assert said.count("Resumed from the last checkpoint") == 2 and said.count("Worker 0 stopped") == 1
    assert burst.hits > 1 and not create_bucket.hits
    assert epochs(run) == epochs(undisturbed.run)
    assert read_card(run).model_id == read_card(str(undisturbed.run)).model_id


@pytest.mark.skipif(torch.cuda.is_available(), reason="torch can use this machine's GPU")
def test_a_gpu_that_torch_cannot_use_is_one_error_before_any_work(undisturbed, ray_cluster, tmp_path, capfd):
    with pytest.raises(SystemExit, match=r"^1$"):
        main([*undisturbed.argv, "--device", "cuda", "--workers", "1", "--output", str(tmp_path / "run")])
    said = capfd.readouterr().err
    assert "error: torch" in said and socket.gethostname() in said and "NVIDIA driver" in said
    assert "Traceback" not in said and not (tmp_path / "run").exists()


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
