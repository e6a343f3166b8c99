"""The training workers: how many there are, what each gets, and how Ray Train runs them."""

import logging
import math
import os
import tempfile
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyarrow.fs
import ray
import ray.train
import torch
from ray.train.torch import config
from ray.train.v2.api.config import CheckpointConfig, FailureConfig, LoggingConfig, RunConfig, ScalingConfig
from ray.train.v2.torch.torch_trainer import TorchTrainer

from treeplan import storage
from treeplan.pipelines.placement import NODE_MINUTES, Placement
from treeplan.pipelines.runtime import is_own_cluster
from treeplan.pipelines.train.folder import CHECKPOINTS

_RESTARTS = 5
_MOST_THREADS = 8
"""A step's tensors are small. To use more cores, add workers."""
_COLLECTIVE_SECONDS = 15 * 60
"""How long a worker waits for the others. They wait for the whole of a validation, too."""


@dataclass(frozen=True)
class Crew:
    placement: Placement
    workers: int
    cpus: float
    """Of each worker."""

    @classmethod
    def gather(cls, placement: Placement, workers: int | None) -> "Crew":
        """By default one worker for each GPU, or one with the cores of a node. Waits for the nodes."""
        cpus = 1.0
        if workers and is_own_cluster():  # No node will come, so share the cores that there are.
            cpus = min(1, max(0.01, math.floor(100 * ray.cluster_resources()["CPU"] / workers) / 100))
        placement.await_room(workers or 1, cpus)
        if placement.device == "cuda":
            return cls(placement, workers or placement.room(cpus), cpus)
        while cpus < _most_threads() and placement.room(cpus + 1) >= (workers or 1):
            cpus += 1
        return cls(placement, workers or 1, cpus)

    def __str__(self) -> str:
        each = "a GPU" if self.placement.device == "cuda" else f"{self.cpus:g} core{'s' * (self.cpus != 1)}"
        return f"1 worker with {each}" if self.workers == 1 else f"{self.workers} workers with {each} each"

    def run(self, loop: Callable[[], None], output: str, *callbacks: ray.train.UserCallback) -> None:
        """Run `loop` on each worker, and again from the last checkpoint whenever a worker or its node is lost."""
        # Ray Train takes one report at each health check, so the default of 2 seconds would hold up short epochs.
        os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.5")
        os.environ.setdefault("RAY_TRAIN_ENABLE_PREEMPTION_WATCHER", "0")  # The loop does not ask it.
        on_gpu = self.placement.device == "cuda"
        filesystem, path = _arrow_filesystem(output)

        def on_worker() -> None:
            logging.getLogger().setLevel(logging.WARNING)
            torch.set_num_threads(math.ceil(self.cpus))
            loop()

        with tempfile.TemporaryDirectory() as scratch:
            _TorchTrainer(
                on_worker,
                torch_config=_Rendezvous(
                    backend="nccl" if on_gpu else "gloo",
                    timeout_s=_COLLECTIVE_SECONDS,
                    folder=scratch if is_own_cluster() else None,
                ),
                scaling_config=ScalingConfig(
                    num_workers=self.workers,
                    use_gpu=on_gpu,
                    resources_per_worker=self.placement.bundle(self.cpus),
                    label_selector=self.placement.labels or None,
                ),
                run_config=RunConfig(
                    name=CHECKPOINTS,
                    storage_path=path,
                    storage_filesystem=filesystem,
                    checkpoint_config=CheckpointConfig(num_to_keep=2),
                    # Each attempt to start the workers lasts a minute. By default Ray Train would try for ever.
                    failure_config=FailureConfig(_RESTARTS, controller_failure_limit=NODE_MINUTES),
                    logging_config=LoggingConfig("ERROR"),
                    callbacks=list(callbacks),
                ),
            ).fit()


def _most_threads() -> int:
    """On a cluster the variable is Ray's own doing, and says nothing about the workers."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and is_own_cluster() else _MOST_THREADS


def _arrow_filesystem(url: str) -> tuple[pyarrow.fs.FileSystem, str]:
    fs, path = storage.resolve(url)
    if storage.is_local(url):
        return pyarrow.fs.LocalFileSystem(), path
    # Workers write what the controller deletes, so neither may trust an old listing.
    fresh = type(fs)(*fs.storage_args, **fs.storage_options | {"use_listings_cache": False})
    return pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(fresh)), path


class _TorchTrainer(TorchTrainer):
    def _create_default_callbacks(self) -> list[Any]:
        """The cleaner needs a dashboard, and stalls without one. The workers' reservation ends with the job anyway."""
        callbacks = super()._create_default_callbacks()
        return [callback for callback in callbacks if type(callback).__name__ != "PlacementGroupCleanerCallback"]


@dataclass
class _Rendezvous(config.TorchConfig):
    """How the workers find each other. torch's usual store listens on every address of its machine.

    So one worker has no process group, and several meet in a file if there is a `folder` that all can see.
    """

    folder: str | None = None

    @property
    def backend_cls(self) -> type[config._TorchBackend]:
        return _Backend


class _Backend(config._TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        count = len(worker_group)
        if count > 1 and backend_config.folder is None:
            super().on_start(worker_group, backend_config)
        elif count > 1:
            url = f"file://{backend_config.folder}/{uuid.uuid4().hex}"
            join, backend, timeout = config._setup_torch_process_group, backend_config.backend, backend_config.timeout_s
            ray.get([worker_group.execute_single_async(i, join, backend, i, count, url, timeout) for i in range(count)])
