"""Every use of Ray beyond its public API. tests/pipelines/test_ray_compat.py fails when Ray moves one of these names.

The generation job's driver imports this file, so it must not import torch.
"""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import ray
from ray._private import node, ray_constants, services, utils, worker
from ray._raylet import GcsClient  # type: ignore[attr-defined]
from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply  # type: ignore[attr-defined]
from ray.experimental.internal_kv import _internal_kv_get, _internal_kv_put

_STOP_SECONDS = 5


def cluster_address() -> str | None:
    """The cluster that a bare `ray.init()` would join."""
    return services.get_ray_address_from_environment(None, None)  # type: ignore[arg-type]


def init(address: str, **options: Any) -> None:
    """`ray.init`, without its signal handlers and the log of Ray's core."""
    with (
        # Under `uv run`, Ray would upload the current folder and start each worker through uv.
        mock.patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        mock.patch.object(worker, "connect", _hushed()(worker.connect)),
        # SIGTERM stays the caller's. Ray's handlers would dump a native stack, and kill the cluster under the job.
        mock.patch.object(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
        mock.patch.object(utils, "set_sigterm_handler"),
    ):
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


@contextmanager
def loopback_only() -> Iterator[None]:
    """A cluster started in this block binds 127.0.0.1, and has no dashboard process.

    Even with the dashboard and usage statistics off, that process asks the cloud metadata addresses where it is.
    """
    with (
        # The first variable is Ray's switch for "bind 127.0.0.1", on Linux too.
        mock.patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_worker_niceness="0"),
        # Ray would end a worker after an idle second, and its successor would spend seconds on imports.
        mock.patch.dict(os.environ, RAY_idle_worker_killing_time_threshold_ms="600000"),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        mock.patch.object(node.Node, "start_api_server"),
    ):
        yield


def declare_no_dashboard() -> None:
    """An empty address makes whatever looks for the dashboard give up at once, and not after 40 seconds."""
    _internal_kv_put(ray_constants.DASHBOARD_ADDRESS, "", namespace=ray_constants.KV_NAMESPACE_DASHBOARD)


def map_blocks(dataset: Any, function: Any, **options: Any) -> Any:
    """`map_batches` with one whole block for each call, which the public method refuses on a GPU."""
    return dataset.map_batches_internal(function, batch_size=None, batch_format="pyarrow", **options)


def block_refs(dataset: Any) -> Iterator[ray.ObjectRef]:
    """Run a dataset. However this ends, its tasks and actors are killed and its threads are joined.

    `iter_batches` lets busy actors go on writing, and leaves threads that read freed memory after `ray.shutdown`.
    """
    executor = dataset._create_executor()
    shutdown = executor.shutdown

    def stop(force: bool, exception: BaseException | None = None) -> None:
        for operator in executor._topology or ():  # First, or Ray announces a retry for each task of a killed actor.
            operator._cancel_active_tasks(force=False)
        shutdown(True, exception)

    executor.shutdown = stop
    try:
        for bundle in dataset._build_bundle_iterator(executor):
            yield from bundle.block_refs
    finally:
        stop(True)
        if executor.is_alive():
            executor.join(_STOP_SECONDS)


def fit(trainer: Any) -> None:
    """`trainer.fit()`, which leaves no controller and no worker behind, however it ends."""
    # The cleaner needs a dashboard, and stalls without one. The workers' reservation ends with the job anyway.
    # The other starts a process to share out datasets, and the trainer is given none.
    unwanted = "PlacementGroupCleanerCallback", "DatasetsCallback"
    callbacks = [each for each in trainer._create_default_callbacks() if type(each).__name__ not in unwanted]
    controllers: list[Any] = []
    try:
        with (
            mock.patch.dict(os.environ, RAY_TRAIN_ENABLE_PREEMPTION_WATCHER="0"),  # The loop does not ask it.
            mock.patch.object(trainer, "_create_default_callbacks", lambda: callbacks),
            # Ray's handler would answer Ctrl-C with exit status 0, and stay after the run.
            mock.patch.object(trainer, "_register_sigint_handler", controllers.append),
        ):
            trainer.fit()
    finally:
        for controller in controllers:
            ray.wait([controller.abort.remote()], timeout=_STOP_SECONDS)  # It is deaf while it waits for nodes.
            ray.kill(controller)


def autoscaler_refuses(bundle: dict[str, float], workers: int) -> bool:
    """A cluster at zero workers reports no GPUs. Only its autoscaler knows whether some can come."""
    # Where nodes come only by hand, Ray's monitor makes up a node type for each, named after it.
    report = json.loads(_internal_kv_get(ray_constants.DEBUG_AUTOSCALING_STATUS) or "{}").get("autoscaler_report", {})
    if any(kind == f"node_{name}" for name, kind in (report.get("node_type_mapping") or {}).items()):
        return True
    status = GcsClient(address=ray.get_runtime_context().gcs_address).get_cluster_status(timeout_s=30)
    refused = GetClusterStatusReply.FromString(status).autoscaling_state.infeasible_gang_resource_requests
    return any(
        dict(gang.requests[0].resources_bundle) == bundle for gang in refused if 0 < len(gang.requests) <= workers
    )
