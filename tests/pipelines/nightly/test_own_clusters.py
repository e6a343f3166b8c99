"""The jobs that need a cluster to themselves, or none."""

import subprocess
import sys

import pytest

from tests.pipelines.commands import ROOT
from tests.pipelines.nightly.nights import calm_texts, published, slow_job, snapshot, staged, texts, treeplan


@pytest.mark.ray
def test_a_lost_node_costs_no_row(many_nodes, tmp_path, monkeypatch):
    many_nodes.add_node(num_cpus=0, include_dashboard=False)
    doomed = many_nodes.add_node(num_cpus=1)
    monkeypatch.setenv("RAY_ADDRESS", many_nodes.address)
    with treeplan(tmp_path / "log", *slow_job(tmp_path, 5000)) as job:
        job.until(lambda: staged(tmp_path / "out"), "a first file")
        many_nodes.remove_node(doomed, allow_graceful=False)
        assert not (tmp_path / "out/_SUCCESS").exists()
        many_nodes.add_node(num_cpus=1)
        assert job.process.wait() == 0
    assert texts(tmp_path / "out") == calm_texts(5000)


@pytest.mark.ray
def test_the_demo_runs_twice_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seen = []
    for _ in range(2):
        with treeplan(tmp_path / "log", "demo", "--output", "out") as demo:
            assert demo.process.wait() == 0
        rows = published(tmp_path / "out")
        assert len(rows) == 10_000
        assert rows[min(rows)]["description"] in demo.output and str(tmp_path / "out") in demo.output
        seen.append(snapshot(tmp_path / "out"))
    assert seen[0] == seen[1]


def test_the_job_as_shipped_says_where_its_model_comes_from():
    job = subprocess.run([sys.executable, ROOT / "jobs/generate.py"], capture_output=True, text=True)
    assert job.returncode == 2
    assert "python jobs/train.py" in job.stderr


def test_the_driver_does_not_import_torch(table):
    script = (
        "import sys; from treeplan.contracts.generate import GenerateJob\n"
        "from treeplan.pipelines.nightly import cluster, night\n"
        f"night.Request.of(GenerateJob(model='restaurants', input='{table}', output='{table}-out'))\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
