"""The jobs that need a cluster to themselves, or none."""

import signal
import subprocess
import sys

import pytest
import torch

from tests.pipelines.commands import ROOT
from tests.pipelines.generate.nights import (
    calm_texts,
    manifest_of,
    published,
    slow_job,
    snapshot,
    staged,
    texts,
    treeplan,
)
from treeplan import storage
from treeplan.cli.app import main


@pytest.mark.ray
@pytest.mark.skipif(torch.cuda.is_available(), reason="the nodes' GPUs must be made up")
def test_a_lost_node_costs_no_row_and_its_unusable_gpu_is_no_secret(many_nodes, tmp_path, monkeypatch):
    many_nodes.add_node(num_cpus=0, include_dashboard=False)
    doomed = many_nodes.add_node(num_cpus=1, num_gpus=1)
    monkeypatch.setenv("RAY_ADDRESS", many_nodes.address)
    with treeplan(tmp_path / "log", *slow_job(tmp_path, 4000)) as job:
        job.until(lambda: staged(tmp_path / "out"), "a first file")
        many_nodes.remove_node(doomed, allow_graceful=False)
        assert not (tmp_path / "out/_SUCCESS").exists()
        many_nodes.add_node(num_cpus=1, num_gpus=1)
        assert job.process.wait() == 0
    assert texts(tmp_path / "out") == calm_texts(4000)
    assert "torch cannot use" in job.output and "Described on cpu (4,000)." in job.output
    (tmp_path / "strict").mkdir()
    with treeplan(tmp_path / "log", *slow_job(tmp_path / "strict", 5), "--require-gpu") as job:
        assert job.process.wait() == 1
    assert "NVIDIA driver" in job.output and "Traceback" not in job.output


@pytest.mark.ray
def test_the_demo_resumes_after_sigterm_and_runs_again_from_any_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    out, arguments = tmp_path / "out", ["demo", "--output", "out"]
    with treeplan(tmp_path / "log", *arguments) as demo:
        demo.until(lambda: staged(out), "a first file")
        said = demo.output
        demo.process.terminate()
        assert demo.process.wait() == 1
    [line] = [line for line in demo.output.removeprefix(said).splitlines() if not line.startswith("Describing")]
    assert line.startswith("error: Stopped by SIGTERM.")
    with treeplan(tmp_path / "log", *arguments) as demo:
        assert demo.process.wait() == 0
    rows, before = published(out), snapshot(out)
    assert 0 < manifest_of(out)["resumed"] <= len(rows) == 10_000
    main(arguments)
    assert snapshot(out) == before
    for output in demo.output, capsys.readouterr().out:
        assert rows[min(rows)]["description"] in output and str(out) in output


def test_ctrl_c_ends_a_command_with_one_line(table, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(storage, "listing", lambda url: signal.raise_signal(signal.SIGINT))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.
    try:
        with pytest.raises(SystemExit, match="130"):
            main(["generate", "--model", "restaurants", "--input", str(table), "--output", str(tmp_path / "out")])
    finally:
        signal.signal(signal.SIGINT, before)
    assert capsys.readouterr().err == "error: Stopped by Ctrl-C. Run the same command again: a job resumes.\n"


def test_the_job_as_shipped_says_where_its_model_comes_from():
    job = subprocess.run([sys.executable, ROOT / "jobs/generate.py"], capture_output=True, text=True)
    assert job.returncode == 2
    assert "python jobs/train.py" in job.stderr


@pytest.mark.slow
def test_the_driver_does_not_import_torch(table):
    script = (
        "import sys; from treeplan.contracts.generate import GenerateJob\n"
        "from treeplan.pipelines.generate import cluster, job\n"
        f"job.Night(GenerateJob(model='restaurants', input='{table}', output='{table}-out'))\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
