"""The files in cluster/, checked offline."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import jsonschema
import pytest
import yaml

from treeplan.cli.app import build_app
from treeplan.cli.config import read_job
from treeplan.contracts.generate import GenerateJob
from treeplan.contracts.train import TrainJob

ROOT = Path(__file__).parents[2]
KUBERNETES = ROOT / "cluster/kubernetes"
JOBS = {"train": TrainJob, "generate": GenerateJob}


def load(path):
    return yaml.safe_load(path.read_text())


def parse(command):
    """The config that a `python jobs/NAME.py ...` command would run with."""
    python, script, *flags = shlex.split(command)
    script = ROOT / script
    assert python == "python" and script.is_file()
    app = build_app({script.stem: {"config": str(script.with_suffix(".toml"))}})
    given = dict(app.parse_args([script.stem, *flags])[1].arguments)
    return read_job(JOBS[script.stem], given.pop("config"), given)


@pytest.fixture(scope="module")
def aws():
    return load(ROOT / "cluster/aws.yaml")


def test_ray_accepts_the_autoscaler_file_and_adds_no_nightly_build(aws):
    from ray.autoscaler._private.util import prepare_config, validate_config

    prepared = prepare_config(aws)
    validate_config(prepared)
    assert prepared["head_setup_commands"] == prepared["worker_setup_commands"] == []


def test_ec2_accepts_each_node_config(aws):
    """Ray's validator does not look inside `node_config`."""
    import botocore.session
    import botocore.validate

    request = botocore.session.Session().get_service_model("ec2").operation_model("RunInstances").input_shape
    for node in aws["available_node_types"].values():
        botocore.validate.validate_parameters(node["node_config"] | {"MinCount": 1, "MaxCount": 1}, request)
        assert node["node_config"]["InstanceType"] in request.members["InstanceType"].enum


def test_ray_start_accepts_the_start_commands(aws):
    from ray.scripts.scripts import start

    for role in ("head", "worker"):
        folder, command = aws[f"{role}_start_ray_commands"][-1].split(" && ")
        assert f"WORKDIR {folder.removeprefix('cd ')}\n" in (ROOT / "cluster/Dockerfile").read_text()
        options = start.make_context("start", shlex.split(command)[2:]).params
        assert options["head"] == (role == "head")


def test_the_aws_cluster_is_closed_and_costs_little_when_idle(aws):
    nodes = aws["available_node_types"]
    assert aws["auth_mode"] == "token" and "0.0.0.0" not in yaml.dump(aws)
    assert all(node["node_config"]["SecurityGroupIds"] for node in nodes.values())
    assert nodes["train"]["min_workers"] == nodes["generate"]["min_workers"] == 0 < aws["idle_timeout_minutes"]
    assert [name for name, node in nodes.items() if "InstanceMarketOptions" in node["node_config"]] == ["generate"]


@pytest.mark.parametrize("name", JOBS)
def test_on_aws_the_bare_command_picks_its_own_pool(aws, name, monkeypatch):
    for option in aws["docker"]["run_options"]:
        if option.startswith("--env "):
            monkeypatch.setenv(*option.removeprefix("--env ").split("=", 1))
    job = parse(f"python jobs/{name}.py")
    assert (job.device, job.labels) == ("cuda", aws["available_node_types"][name]["labels"])
    assert job.output.startswith("s3://")


@pytest.mark.parametrize("name", JOBS)
def test_a_rayjob_runs_a_real_command_on_its_own_pool(name):
    spec = load(KUBERNETES / f"{name}.yaml")["spec"]
    job, cluster = parse(spec["entrypoint"]), spec["rayClusterSpec"]
    [group] = cluster["workerGroupSpecs"]
    assert job.device == "cuda" and job.labels == group["labels"] == group["template"]["spec"]["nodeSelector"]
    assert group["minReplicas"] == 0 and group["maxReplicas"] >= (job.workers or 1)
    assert cluster["enableInTreeAutoscaling"] and cluster["authOptions"]["mode"] == "token"


def strict(schema):
    """Kubernetes drops a field that it does not know, so a misspelt one must fail here."""
    if not isinstance(schema, dict):
        return schema
    closed = {"additionalProperties": False} if isinstance(schema.get("properties"), dict) else {}
    return closed | {key: strict(value) for key, value in schema.items()}


@pytest.fixture(scope="module")
def rayjob_schema(public_data):
    text = (public_data / "kuberay/ray.io_rayjobs.yaml").read_text()
    versions = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["spec"]["versions"]
    return strict(next(version for version in versions if version["name"] == "v1")["schema"]["openAPIV3Schema"])


@pytest.mark.parametrize("name", JOBS)
def test_kuberay_accepts_the_rayjobs(rayjob_schema, name):
    rayjob = load(KUBERNETES / f"{name}.yaml")
    jsonschema.validate(rayjob, rayjob_schema)
    rayjob["spec"]["rayClusterSpec"]["authOption"] = {}
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(rayjob, rayjob_schema)


def test_the_cronjob_forbids_overlap_and_outlives_its_rayjob(rayjob_schema):
    cron = next(yaml.safe_load_all((KUBERNETES / "nightly.yaml").read_text()))["spec"]
    job = cron["jobTemplate"]["spec"]
    jsonschema.validate(job["template"], rayjob_schema["properties"]["spec"]["properties"]["submitterPodTemplate"])
    assert cron["concurrencyPolicy"] == "Forbid"
    assert job["activeDeadlineSeconds"] > load(KUBERNETES / "generate.yaml")["spec"]["activeDeadlineSeconds"]


@pytest.mark.parametrize(
    ("name", "ending", "status"),
    [
        ("treeplan-nightly-32130840", "Complete SUCCEEDED", 0),
        ("rerun-2031-02-03", "Failed FAILED", 1),
        ("rerun-2031-02-03", "Complete STOPPED", 1),
    ],
)
def test_the_nightly_script_fixes_the_date_and_waits_for_the_end(tmp_path, name, ending, status):
    (tmp_path / "states").write_text(f" \nRunning RUNNING\nRetrying FAILED\n{ending}\n")
    programs = {
        "kubectl": '[ "$1" = apply ] && exec cat >applied; head -1 states; tail -n +2 states >rest; mv rest states',
        "sleep": "test -s states",
    }
    for program, body in programs.items():
        (tmp_path / program).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / program).chmod(0o755)
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "JOB_NAME": name, "JOB_UID": "a-1"}
    done = subprocess.run(["sh", KUBERNETES / "nightly.sh"], cwd=tmp_path, env=variables)
    assert (done.returncode, (tmp_path / "states").read_text()) == (status, "")
    rayjob = load(tmp_path / "applied")
    assert rayjob["metadata"]["name"] == rayjob["metadata"]["ownerReferences"][0]["name"] == name
    assert str(parse(rayjob["spec"]["entrypoint"]).date) == "2031-02-03"


def test_one_ray_version_and_one_image_throughout():
    pinned = re.search(r"^ray==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1]
    text = "\n".join(path.read_text() for path in (ROOT / "cluster").rglob("*") if path.is_file())
    assert set(re.findall(r'(?:rayproject/ray:|rayVersion: ")([\d.]+)', text)) == {pinned}
    assert len(set(re.findall(r"YOUR_REGISTRY/\S+", text))) == 1


def test_the_image_copies_only_what_exists():
    copies = re.findall(r"^COPY (.+) \S+$", (ROOT / "cluster/Dockerfile").read_text(), re.MULTILINE)
    names = " ".join(copies).split()
    assert {"treeplan", "jobs"} <= set(names) and all((ROOT / name).exists() for name in names)
