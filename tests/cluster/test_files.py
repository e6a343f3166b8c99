"""The files in cluster/, checked offline."""

import copy
import itertools
import re
import shlex
import subprocess
import tomllib
from types import SimpleNamespace

import pytest
import yaml
from jsonschema import Draft4Validator as Validator
from jsonschema import ValidationError
from packaging.requirements import Requirement

from tests.cluster.files import JOBS, KUBERNETES, ROOT, load, parse

TORCH_CUDA = {"2.13.0": ("cu130", 580)}
"""The CUDA version of PyPI's Linux wheel of torch, and the first NVIDIA driver that runs it."""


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
        # `ray up` sets RAY_USAGE_STATS_ENABLED=1 on the head, over the image's 0. Only this flag beats it.
        assert options["disable_usage_stats"] or role == "worker"


@pytest.mark.parametrize("region", ["us-west-2", "eu-central-2"])
def test_ray_picks_no_machine_image_of_its_own(aws, region):
    from ray.autoscaler._private.aws.config import DEFAULT_AMI, _check_ami

    config = copy.deepcopy(aws)
    config["provider"]["region"] = region
    _check_ami(config)
    assert not {node["node_config"]["ImageId"] for node in config["available_node_types"].values()} & {
        *DEFAULT_AMI.values()
    }


def docker_run(aws, *, head, running=None):
    """The words of the `docker run` that Ray sends to a machine whose nvidia-smi fails, if it sends one."""
    from ray.autoscaler._private.command_runner import DockerCommandRunner

    sent = []
    answers = {
        "command -v docker": "/usr/bin/docker",
        ".State.Running": "true" if running else "false",
        ".Config.Image": running,
        ".Runtimes": "nvidia-container-runtime",
        "/proc/meminfo": "MemAvailable: 16000000 kB",
    }

    def run(command, *_, **__):
        if command == "nvidia-smi":
            raise subprocess.CalledProcessError(9, command)
        sent.append(command)
        return next((answer for asked, answer in answers.items() if asked in command), "[]").encode()

    machine = {"log_prefix": "", "node_id": "i-1", "provider": None, "process_runner": None, "use_internal_ip": True}
    runner = DockerCommandRunner(aws["docker"], auth_config=aws["auth"], cluster_name=aws["cluster_name"], **machine)
    runner.ssh_command_runner = SimpleNamespace(run=run, ssh_user="ubuntu", cluster_name=aws["cluster_name"])
    runner.run_init(as_head=head, file_mounts={}, sync_run_yet=True)
    return next((shlex.split(command) for command in sent if command.startswith("docker run")), None)


def test_a_worker_gets_its_gpus_or_does_not_start(aws):
    assert "--gpus all" in " ".join(docker_run(aws, head=False))
    assert "--gpus" not in docker_run(aws, head=True)


def test_ray_up_keeps_a_head_with_an_older_image_as_the_cluster_page_warns(aws):
    assert docker_run(aws, head=True, running="registry/treeplan:older") is None


def test_the_aws_cluster_is_closed_and_costs_little_when_idle(aws):
    nodes = aws["available_node_types"]
    assert aws["auth_mode"] == "token" and "0.0.0.0" not in yaml.dump(aws)
    assert all(node["node_config"]["SecurityGroupIds"] for node in nodes.values())
    assert not any(node.get("min_workers") for node in nodes.values()) and aws["idle_timeout_minutes"] > 0


def test_only_generation_is_on_spot_and_it_has_a_second_type(aws):
    nodes = aws["available_node_types"].values()
    spot = [node for node in nodes if "InstanceMarketOptions" in node["node_config"]]
    assert spot == [node for node in nodes if node.get("labels", {}).get("pool") in ("generate", "phrasebook")]
    assert len({node["node_config"]["InstanceType"] for node in spot}) > 1
    assert sum(node.get("max_workers", 0) for node in nodes) <= aws["max_workers"]  # Neither pool starves the other.


@pytest.mark.parametrize("name", JOBS)
def test_on_aws_the_bare_command_picks_its_own_pool(aws, name, monkeypatch):
    for flag, value in itertools.pairwise(docker_run(aws, head=True)):
        if flag == "--env":
            monkeypatch.setenv(*value.split("=", 1))
    job = parse(f"python jobs/{name}.py")
    assert (job.device, job.labels) == ("cuda", aws["available_node_types"][name]["labels"])
    assert job.output.startswith("s3://") and (name == "train" or job.require_gpu)


@pytest.mark.parametrize("name", JOBS)
def test_a_rayjob_runs_a_real_command_on_its_own_pool(name):
    spec = load(KUBERNETES / f"{name}.yaml")["spec"]
    job, cluster = parse(spec["entrypoint"]), spec["rayClusterSpec"]
    [group] = cluster["workerGroupSpecs"]
    assert job.device == "cuda" and job.labels == group["labels"] == group["template"]["spec"]["nodeSelector"]
    assert name == "train" or job.require_gpu
    assert group["minReplicas"] == 0 and group["maxReplicas"] >= (job.workers or 1)
    assert cluster["enableInTreeAutoscaling"] and cluster["authOptions"]["mode"] == "token"


def test_the_night_of_a_phrasebook_differs_only_in_its_pool_which_has_no_gpu(aws):
    usual, own = (load(KUBERNETES / f"{name}.yaml")["spec"] for name in ("generate", "phrasebook"))
    job, [group] = parse(own["entrypoint"]), own["rayClusterSpec"].pop("workerGroupSpecs")
    assert job.model.endswith(".toml") and "2020-01-02" in job.output
    assert job.labels == group["labels"] == group["template"]["spec"]["nodeSelector"]
    assert "gpu" not in yaml.dump(group) + own.pop("entrypoint")
    del usual["entrypoint"], usual["rayClusterSpec"]["workerGroupSpecs"]
    assert own == usual

    node = aws["available_node_types"]["phrasebook"]
    assert node["labels"] == job.labels and "GPU" not in node["resources"]
    assert "--gpus" not in docker_run(aws | {"docker": aws["docker"] | node["docker"]}, head=False)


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


@pytest.mark.parametrize("name", [*JOBS, "phrasebook"])
def test_kuberay_accepts_the_rayjobs(rayjob_schema, name):
    rayjob = load(KUBERNETES / f"{name}.yaml")
    Validator(rayjob_schema).validate(rayjob)
    rayjob["spec"]["rayClusterSpec"]["authOption"] = {}
    with pytest.raises(ValidationError):
        Validator(rayjob_schema).validate(rayjob)


def test_the_cronjob_forbids_overlap_and_has_a_valid_pod(rayjob_schema):
    cron = next(yaml.safe_load_all((KUBERNETES / "nightly.yaml").read_text()))["spec"]
    job = cron["jobTemplate"]["spec"]
    Validator(rayjob_schema["properties"]["spec"]["properties"]["submitterPodTemplate"]).validate(job["template"])
    assert cron["concurrencyPolicy"] == "Forbid"


@pytest.mark.parametrize("name", JOBS)
def test_the_submitter_runs_wherever_the_head_can_and_neither_on_a_pool_of_workers(name):
    """KubeRay's GetSubmitterTemplate takes the template as it is, and copies nothing from the head."""
    spec = load(KUBERNETES / f"{name}.yaml")["spec"]
    head = spec["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]
    assert head["nodeSelector"]["pool"] not in JOBS
    submitter = spec["submitterPodTemplate"]["spec"]
    for key in ("serviceAccountName", "imagePullSecrets", "nodeSelector", "tolerations"):
        assert submitter.get(key) == head.get(key)
    assert submitter["restartPolicy"] == "Never"  # A Job refuses a pod's default.
    assert submitter["containers"][0]["image"] == head["containers"][0]["image"]
    assert "command" not in submitter["containers"][0]  # KubeRay would run it in place of the entrypoint.


def test_a_retry_of_the_one_off_job_writes_to_the_same_folder_on_any_day():
    assert "2020-01-02" in parse(load(KUBERNETES / "generate.yaml")["spec"]["entrypoint"]).output


def test_the_base_image_has_the_cuda_of_the_pinned_torch():
    cuda, driver = TORCH_CUDA[re.search(r"^torch==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1]]
    assert re.search(r"^FROM \S+-(cu\d+)$", (ROOT / "cluster/Dockerfile").read_text(), re.MULTILINE)[1] == cuda
    assert f"driver {driver}" in (ROOT / "docs/cluster.md").read_text()


def test_the_cluster_page_explains_each_value_to_fill_in():
    text = "\n".join(path.read_text() for path in (ROOT / "cluster").rglob("*") if path.is_file())
    explained = re.findall(r"`(YOUR_\w+)`", (ROOT / "docs/cluster.md").read_text())
    assert set(re.findall(r"YOUR_\w+", text)) == set(explained)


def test_one_ray_version_and_one_image_throughout():
    pinned = re.search(r"^ray==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1]
    text = "\n".join(path.read_text() for path in (ROOT / "cluster").rglob("*") if path.is_file())
    assert set(re.findall(r'(?:rayproject/ray:|rayVersion: ")([\d.]+)', text)) == {pinned}
    assert set(re.findall(r"YOUR_REGISTRY/\S+", text)) == {"YOUR_REGISTRY/treeplan:YOUR_TAG"}


def test_the_image_copies_only_what_exists():
    copies = re.findall(r"^COPY (.+) \S+$", (ROOT / "cluster/Dockerfile").read_text(), re.MULTILINE)
    names = " ".join(copies).split()
    assert {"treeplan", "jobs"} <= set(names) and all((ROOT / name).exists() for name in names)


@pytest.fixture(scope="module")
def requirements():
    """What users install: the dependencies under "", and each extra under its name."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = {"": project["dependencies"]} | project["optional-dependencies"]
    return {name: list(map(Requirement, group)) for name, group in groups.items() if name not in ("dev", "bench")}


def test_the_image_reads_every_storage_and_table_format_with_pinned_packages(requirements):
    installed = re.search(r'"\.\[(.+)\]"', (ROOT / "cluster/Dockerfile").read_text())[1].split(",")
    assert {"s3", "gcs", "delta", "iceberg", "excel"} <= set(installed)
    pins = dict(re.findall(r"^(\S+)==(\S+)", (ROOT / "constraints.txt").read_text().lower(), re.MULTILINE))
    for extra in "", *installed:
        assert all(pins[each.name] in each.specifier for each in requirements[extra])


def test_every_requirement_has_a_lower_bound_that_leaves_out_the_versions_known_to_fail(requirements):
    allowed = {each.name: each.specifier for group in requirements.values() for each in group}
    assert [name for name, versions in allowed.items() if ">=" not in str(versions)] == []
    failing = {"pyarrow": "23.0.1", "s3fs": "2026.7.0", "aiobotocore": "3.0.0"}
    assert [name for name, version in failing.items() if version in allowed[name]] == []
