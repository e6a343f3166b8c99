"""Ray's real autoscaler over the node types of cluster/aws.yaml, with local processes for machines."""

import os
import socket
import sys

import pytest
import ray
import yaml

from tests.free_model import FREE_MODEL
from tests.pipelines.commands import RAY, ROOT, Command, wait_until
from treeplan.contracts.job import Job
from treeplan.demo.catalogue import write_catalogue
from treeplan.errors import UsageError
from treeplan.pipelines.generate.commit import read_output
from treeplan.pipelines.placement import Placement

pytestmark = pytest.mark.ray

HEAD_ID = "f" * 51 + "00000"


def on_fake_machines(aws, address):
    """The same pools, with at most two small machines in each, and a short wait before an idle one goes."""
    types = {"ray.head.default": {"resources": aws["available_node_types"].pop("head")["resources"], "node_config": {}}}
    for name, pool in aws["available_node_types"].items():
        resources = pool["resources"] | {"CPU": 1, "object_store_memory": 100 << 20}
        types[name] = pool | {"node_config": {}, "max_workers": min(2, pool["max_workers"]), "resources": resources}
    provider = {
        "type": "external",
        "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
        "launch_multiple": True,
        "gcs_address": address,
        "head_node_id": HEAD_ID,
    }
    nothing = {name: [] for name in [*aws, "cluster_synced_files"] if name.endswith(("_commands", "_files"))}
    changes = {"provider": provider, "head_node_type": "ray.head.default", "available_node_types": types}
    return aws | nothing | changes | {"auth": {}, "docker": {}, "file_mounts": {}, "idle_timeout_minutes": 0.25}


@pytest.fixture(scope="module")
def autoscaling(s3_server, tmp_path_factory):
    """This process is connected, and has the variables that the file gives to its containers."""
    folder = tmp_path_factory.mktemp("autoscaling")
    aws = yaml.safe_load((ROOT / "cluster/aws.yaml").read_text())
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"127.0.0.1:{port}"
    (folder / "fake.yaml").write_text(yaml.safe_dump(on_fake_machines(aws, address)))
    fake = {
        "RAY_FAKE_CLUSTER": "1",
        "RAY_enable_autoscaler_v2": "1",
        "RAY_CLOUD_INSTANCE_ID": HEAD_ID,
        "RAY_OVERRIDE_NODE_ID_FOR_TESTING": HEAD_ID,
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "TREEPLAN_RETRY_SECONDS": "400",
    }
    start = "start", "--head", "--block", "--num-cpus=0", f"--port={port}", "--include-dashboard=false"
    with (
        Command(
            folder / "head", *RAY, *start, f"--autoscaling-config={folder}/fake.yaml", env=os.environ | fake
        ) as head,
        pytest.MonkeyPatch.context() as patch,
    ):
        head.until_it_says("Ray runtime started")
        for option in aws["docker"]["run_options"]:
            if option.startswith("--env "):
                patch.setenv(*option.removeprefix("--env ").split("=", 1))
        patch.setenv("TREEPLAN_STORAGE", str(folder))
        patch.setenv("RAY_ADDRESS", address)
        ray.init(address)
        yield
        ray.shutdown()


def pools(*, alive):
    """The pool of each GPU node that is alive, or that ever was."""
    nodes = [node for node in ray.nodes() if "pool" in node["Labels"] and (node["Alive"] or not alive)]
    return [node["Labels"]["pool"] for node in nodes]


def test_generation_takes_its_own_pool_from_zero_and_back_and_another_pool_is_refused(
    autoscaling, s3_bucket, s3_faults, tmp_path
):
    write_catalogue(str(tmp_path / "records.parquet"), 8000)
    flags = "--model", FREE_MODEL, "--input", tmp_path / "records.parquet", "--output", f"{s3_bucket}/{{date}}"
    (tmp_path / "quick.toml").write_text("[search]\nretry_plans = 0\n")
    flags += "--date", "2026-03-01", "--config", tmp_path / "quick.toml", "--max-held", "1"
    assert pools(alive=False) == []
    slow = s3_faults.fail(503, method="PUT", path="/_staging/generated-")  # So that work is left for a second node.
    with Command(tmp_path / "log", sys.executable, ROOT / "jobs/generate.py", *flags) as job:
        job.until(lambda: ray.cluster_resources().get("GPU") == 2, "two GPU nodes")
        slow.requests = 0
        assert job.process.wait() == 0
    with pytest.raises(UsageError, match="1 GPU worker with the label pool=other"):  # While the nodes idle.
        Placement.choose(Job(device="cuda", node_label=["pool=other"])).await_room()
    wait_until(lambda: not pools(alive=True), "the idle nodes to go")
    assert set(pools(alive=False)) == {"generate"}
    assert len(read_output(f"{s3_bucket}/2026-03-01")) == 8000
