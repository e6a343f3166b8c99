"""Join a Ray cluster, or start one that keeps to this machine."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest import mock

import ray
import ray.data

from treeplan.errors import UsageError
from treeplan.pipelines import ray_compat

_ALONE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "GLOO_SOCKET_IFNAME": "lo0" if os.uname().sysname == "Darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}
_OWN_CLUSTER = "treeplan-own-cluster"


@contextmanager
def connect() -> Iterator[None]:
    """Be connected to Ray inside the block. A connection that the caller already has is used, and left open."""
    with ExitStack() as stack:
        if not ray.is_initialized():
            address = ray_compat.cluster_address()
            if address is None or address == "local":
                stack.enter_context(mock.patch.dict(os.environ, _ALONE))
                stack.enter_context(ray_compat.loopback_only())
                ray_compat.init("local", include_dashboard=False, labels={_OWN_CLUSTER: "yes"})
                ray_compat.declare_no_dashboard()
            else:
                _join(address)
            stack.callback(ray.shutdown)
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False  # The jobs show their own progress.
        context.raise_original_map_exception = True
        context.execution_options.label_selector = None  # An earlier job of this process may have left its own.
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)  # It would log each error that it also raises.
        stack.enter_context(warnings.catch_warnings())
        # A task carries the overrides of its own rows, by design.
        warnings.filterwarnings("ignore", "The serialized size of your read function")
        yield


def is_own_cluster() -> bool:
    """Whether `connect` started the cluster, so that it has one node and will never have more."""
    return any(_OWN_CLUSTER in node["Labels"] for node in ray.nodes())


def _join(address: str) -> None:
    try:
        ray_compat.init(address)
    except (ConnectionError, ray.exceptions.AuthenticationError) as error:
        raise UsageError(
            f"Cannot join the Ray cluster at {address}: {error}",
            "Check RAY_ADDRESS and RAY_AUTH_TOKEN, or set RAY_ADDRESS=local to run on this machine.",
        ) from error
