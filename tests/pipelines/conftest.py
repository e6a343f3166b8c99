"""Real Ray clusters and a real S3 server, all kept to loopback."""

import gc
import os
import secrets
import shutil
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

_KEEP_CLUSTER = pytest.StashKey[bool]()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item, nextitem):
    groups = {each and each.get_closest_marker("xdist_group").args for each in (item, nextitem)}
    item.config.stash[_KEEP_CLUSTER] = groups == {("cluster",)}


@pytest.fixture(scope="session")
def _homes():
    folder = Path(tempfile.mkdtemp(prefix="tp", dir="/tmp"))  # Short: a socket's path must fit in 107 bytes.
    # Every process collects cycles as seldom as this one, and so starts sooner.
    (folder / "sitecustomize.py").write_text(f"import gc; gc.set_threshold{gc.get_threshold()}")
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="module", autouse=True)
def private_machine(_homes):
    """Keep what a test starts away from the network, and from the user's own clusters, tokens and credentials."""
    from ray._private import ray_constants

    home = Path(tempfile.mkdtemp(dir=_homes))
    # With this file, a head started by `ray start` does not ask the metadata addresses which cloud it is on.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    variables = {
        "HOME": str(home),
        "RAY_TMPDIR": str(home),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        "RAY_worker_niceness": "0",
        "RAY_AUTH_TOKEN": _TOKEN,
        "GLOO_SOCKET_IFNAME": "lo",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "RAY_ADDRESS", "RAY_API_SERVER"))]:
            patch.delenv(name)
        for name, value in variables.items():
            patch.setenv(name, value)
        patch.setenv("PYTHONPATH", str(_homes), prepend=os.pathsep)
        patch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", False)
        yield


_TOKEN = secrets.token_hex(32)  # Ray reads the token once in a process.


@pytest.fixture(scope="session")
def _s3():
    from tests.faulty_s3 import FaultyS3

    with FaultyS3() as server:
        yield server


@pytest.fixture(scope="module")
def s3_server(private_machine, _s3):
    """Point this process, and any that it starts from now on, at the local S3 server."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in _s3.variables.items():
            patch.setenv(name, value)
        yield _s3.endpoint


@pytest.fixture
def s3_faults(s3_server, _s3):
    """The server's switches: see tests/faulty_s3.py. Set TREEPLAN_RETRY_SECONDS to give up on a fault sooner."""
    _s3.clear()
    yield _s3
    _s3.clear()


@pytest.fixture
def s3_bucket(s3_server):
    """The URL of a new, empty bucket."""
    import boto3

    name = f"test-{uuid.uuid4().hex[:12]}"
    boto3.Session().client("s3").create_bucket(Bucket=name)
    return f"s3://{name}"


@pytest.fixture(scope="session")
def _connections(_homes, _s3):
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="module")
def ray_cluster(s3_server, _connections, pytestconfig):
    """The product's own one-node cluster. This process is connected, and a command that it starts joins too.

    The modules in which every test asks for it share one. Any other module starts its own, with its own variables.
    """
    import ray

    from treeplan.pipelines.runtime import connect

    _connections.enter_context(connect())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_ADDRESS", ray.get_runtime_context().gcs_address)
        yield
    if not pytestconfig.stash[_KEEP_CLUSTER]:
        _connections.close()


@pytest.fixture
def many_nodes(s3_server):
    """An empty cluster. The first `add_node` is the head. Not for a module that uses `ray_cluster`."""
    import ray
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    yield cluster
    ray.shutdown()
    cluster.shutdown()
