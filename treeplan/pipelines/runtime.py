"""Join a Ray cluster, or start one that keeps to this machine."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import ray
import ray.data
from ray._private import node, ray_constants, services, worker
from ray.experimental.internal_kv import _internal_kv_put

from treeplan.errors import UsageError

_ALONE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Ray's switch for "bind 127.0.0.1", on Linux too.
    "RAY_USAGE_STATS_ENABLED": "0",
    "GLOO_SOCKET_IFNAME": "lo0" if os.uname().sysname == "Darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "RAY_worker_niceness": "0",
}
_OWN_CLUSTER = "treeplan-own-cluster"


@contextmanager
def connect() -> Iterator[None]:
    """Be connected to Ray inside the block. A connection that the caller already has is used, and left open."""
    if ray.is_initialized():
        _quieten_data()
        yield
        return
    # Under `uv run`, Ray would upload the current folder and start each worker through uv.
    with mock.patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False):
        address = services.get_ray_address_from_environment(None, None)  # type: ignore[arg-type]
        with _joined(address) if address not in (None, "local") else _started():
            try:
                _quieten_data()
                yield
            finally:
                ray.shutdown()


def is_own_cluster() -> bool:
    """Whether `connect` started the cluster, so that it has one node and will never have more."""
    return any(_OWN_CLUSTER in node["Labels"] for node in ray.nodes())


@contextmanager
def _joined(address: str) -> Iterator[None]:
    try:
        _init(address)
    except (ConnectionError, ray.exceptions.AuthenticationError) as error:
        raise UsageError(
            f"Cannot join the Ray cluster at {address}: {error}",
            "Check RAY_ADDRESS and RAY_AUTH_TOKEN, or set RAY_ADDRESS=local to run on this machine.",
        ) from error
    yield


@contextmanager
def _started() -> Iterator[None]:
    # Even with the dashboard and usage statistics off, Ray starts a process that asks the cloud metadata addresses
    # where it is. No setting stops that, and nothing here needs the process, so it is not started.
    with (
        mock.patch.dict(os.environ, _ALONE),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        mock.patch.object(node.Node, "start_api_server"),
    ):
        _init("local", include_dashboard=False, labels={_OWN_CLUSTER: "yes"})
        # An empty address makes whatever looks for the dashboard give up at once, and not after 40 seconds.
        _internal_kv_put(ray_constants.DASHBOARD_ADDRESS, "", namespace=ray_constants.KV_NAMESPACE_DASHBOARD)
        yield


def _init(address: str, **options: Any) -> None:
    with mock.patch.object(worker, "connect", _hushed()(worker.connect)):
        ray.init(address, logging_level=logging.WARNING, **options)


@contextmanager
def _hushed() -> Iterator[None]:
    """Turn off the log of Ray's core in this process alone. It reports a harmless "error" for each actor pool."""
    level = {"RAY_BACKEND_LOG_LEVEL": os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")}
    with mock.patch.dict(os.environ, level), open(os.devnull, "w") as nowhere, open(os.dup(2), "w") as stderr:
        os.dup2(nowhere.fileno(), 2)  # Ray announces the new level.
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


def _quieten_data() -> None:
    """The jobs show their own progress."""
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
