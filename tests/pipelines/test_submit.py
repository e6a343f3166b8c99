"""Both jobs through the real `ray job submit`, on a head and two worker nodes."""

import json
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest
from ray.cluster_utils import Cluster
from ray.util.state import list_actors

from tests.pipelines.commands import RAY, ROOT, Command
from treeplan.cli.app import main
from treeplan.demo.catalogue import write_catalogue

pytestmark = pytest.mark.ray

WORKER = {"num_cpus": 1, "labels": {"pool": "work"}, "dashboard_agent_listen_port": 0}
FIVE_PAIRS = """id,name,food,text
1,Fox Den,Thai,Fox Den serves Thai food.
2,Heron,Greek,Try Heron for Greek dishes.
3,The Mill,Cuban,The Mill is a Cuban place.
4,Aroma,French,French cooking is what Aroma does.
5,Zizzi,Indian,Zizzi has Indian food on its menu.
6,Eagle,Thai,
"""


@pytest.fixture(scope="module")
def cluster(private_machine, tmp_path_factory):
    """Started as the image starts it: in the project's folder, with the jobs' settings in its environment."""
    storage = tmp_path_factory.mktemp("storage")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        patch.setenv("TREEPLAN_STORAGE", str(storage))
        patch.setenv("TREEPLAN_TRAIN_WORKERS", "2")
        patch.setenv("TREEPLAN_TRAIN_EPOCHS", "3")
        patch.setenv("TREEPLAN_TRAIN_NODE_LABEL", "pool=work")
        nodes = Cluster()
        try:
            head = nodes.add_node(num_cpus=0, include_dashboard=True, dashboard_agent_listen_port=0)
            workers = [nodes.add_node(**WORKER) for _ in range(2)]
            yield SimpleNamespace(nodes=nodes, workers=workers, api=f"http://{head.webui_url}", storage=storage)
        finally:
            nodes.shutdown()


@pytest.fixture
def submit(cluster, tmp_path):
    return lambda *argv, **options: Command(
        tmp_path / "log", *RAY, "job", "submit", "--address", cluster.api, *argv, **options
    )


def training_nodes(cluster):
    alive = list_actors(cluster.api, filters=[("class_name", "=", "RayTrainWorker"), ("state", "=", "ALIVE")])
    return {actor.node_id for actor in alive}


def test_the_bare_commands_train_through_the_loss_of_a_node_and_then_describe(cluster, submit):
    write_catalogue(str(cluster.storage / "made-up/pairs.parquet"), 200, references=2)  # The job would make up 600.
    with submit("--", "python", "jobs/train.py") as job:
        job.until_it_says("Finished planner epoch 1")
        assert training_nodes(cluster) == {node.node_id for node in cluster.workers}
        cluster.nodes.remove_node(cluster.workers.pop(), allow_graceful=False)
        cluster.workers.append(cluster.nodes.add_node(**WORKER))
        job.until_it_says("Resumed from the last checkpoint")
        assert training_nodes(cluster) == {node.node_id for node in cluster.workers}
        assert job.process.wait() == 0
        assert "made-up restaurants" in job.output and job.output.count("Finished planner epoch 1") == 1

    write_catalogue(str(cluster.storage / "made-up/records.parquet"), 200)  # The job would make up 10,000.
    with submit("--", "python", "jobs/generate.py") as job:
        assert job.process.wait() == 0
    [done] = cluster.storage.rglob("_SUCCESS")
    rows = pq.read_table(done.parent, partitioning=None).to_pylist()
    records = pq.read_table(cluster.storage / "made-up/records.parquet").to_pylist()
    names = {record["id"]: record["name"] for record in records}
    assert sorted(row["id"] for row in rows) == sorted(names)
    assert sum(names[row["id"]] in (row["description"] or "") for row in rows) > 0.75 * len(rows)


@pytest.fixture
def from_checkout(submit, tmp_path):
    """Submits from a copy of the project. Behind it on the path, a stand-in hides the installed package."""
    checkout, hiding = tmp_path / "checkout", tmp_path / "hiding"
    for name in ("treeplan", "jobs"):
        shutil.copytree(ROOT / name, checkout / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / ".gitignore", checkout)
    (checkout / "tiny.toml").write_text("[model]\nwidth = 16\n[training]\nseparate_epochs = 0\nbatch_size = 100\n")
    (tmp_path / "pairs.csv").write_text(FIVE_PAIRS)
    main(["prepare", "table", str(tmp_path / "pairs.csv"), str(checkout / "pairs.parquet")])
    hiding.mkdir()
    (hiding / "treeplan.py").write_text("raise ImportError('treeplan is not installed')")
    options = "--working-dir", ".", "--runtime-env-json", json.dumps({"env_vars": {"PYTHONPATH": str(hiding)}})
    return lambda *argv: submit(*options, "--", "python", *argv, cwd=checkout)


def test_working_dir_needs_no_installed_package_and_five_pairs_train_an_unfit_model(from_checkout, tmp_path):
    flags = "--config", "tiny.toml", "--train", "pairs.parquet", "--workers", "1", "--epochs", "1"
    with from_checkout("jobs/train.py", *flags, "--output", tmp_path / "run") as job:
        assert job.process.wait() == 0
    said = " ".join(job.output.split())
    assert "not fit to publish from" in said and "too few" in said and "is ready" not in said
    flags = "--model", tmp_path / "run", "--input", "pairs.parquet", "--max-held", "1", "--workers", "1"
    with from_checkout("jobs/generate.py", *flags, "--output", tmp_path / "text/{date}") as job:
        assert job.process.wait() == 0
    rows = pq.read_table(tmp_path / "text").to_pylist()
    assert len(rows) == 6 and all("Thai" in row["description"] for row in rows if str(row["id"]) in "16")


def test_working_dir_refuses_an_output_that_ray_would_delete(from_checkout):
    with from_checkout("jobs/train.py", "--train", "pairs.parquet", "--output", "run") as job:
        assert job.process.wait() != 0
        assert "Ray deletes that copy" in job.output


def test_a_gpu_that_cannot_come_fails_with_the_reason(submit, tmp_path):
    with submit("--", "python", "jobs/train.py", "--device", "cuda", "--output", tmp_path / "run") as job:
        assert job.process.wait() != 0
        assert "needs 2 GPU workers with the label pool=work" in job.output
