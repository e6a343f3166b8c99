"""The training workers: how many there are, what each gets, and how Ray Train runs them."""

import logging
import math
import os
import tempfile
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import ray
import ray.train
import torch
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig, TorchTrainer

from treeplan.errors import TreeplanError
from treeplan.pipelines import ray_compat
from treeplan.pipelines.placement import NODE_MINUTES, Placement
from treeplan.pipelines.preflight import check_gpu
from treeplan.pipelines.runtime import is_own_cluster

_RESTARTS = 5
FAILURES = ray.train.FailureConfig(_RESTARTS, controller_failure_limit=NODE_MINUTES * (1 + _RESTARTS))
"""An attempt to get the workers' nodes lasts a minute, and Ray Train counts the attempts over all restarts."""
_NO_GPU = "use --device cpu"
_MOST_THREADS = 8
"""A step's tensors are small. To use more cores, add workers."""
_COLLECTIVE_TIMEOUT = timedelta(minutes=15)
"""How long a worker waits for the others. They wait for the whole of a validation or a checkpoint, too."""


@dataclass(frozen=True)
class Launcher:
    placement: Placement
    workers: int
    cpus: float
    """Of each worker."""

    @classmethod
    def sized(cls, placement: Placement, workers: int | None) -> "Launcher":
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

    def check_gpus(self) -> None:
        """Have torch try the GPU of each node. Ray counts a GPU whether or not its driver suits torch."""
        if self.placement.device == "cuda":
            self.placement.on_each_node(check_gpu, _NO_GPU, max_calls=1)  # Ending the process frees the GPU.

    def run(self, loop: Callable[[], None], tell: Callable[[str], None]) -> None:
        """Run `loop` on each worker, and again whenever a worker or its node is lost, which `tell` hears of.

        A `TreeplanError` on any worker stops them all and is raised here, since a restart would not mend it.
        """
        on_gpu, alone = self.placement.device == "cuda", is_own_cluster()
        backend = "nccl" if on_gpu else "gloo"
        # torch's usual store listens on every address of its machine. So one worker has no process group, and
        # on a cluster of our own the workers meet in a file.
        config = _NoProcessGroup if alone or self.workers == 1 else TorchConfig

        def on_worker() -> None:
            logging.getLogger().setLevel(logging.WARNING)
            torch.set_num_threads(math.ceil(self.cpus))
            if on_gpu:  # This node may have come since `check_gpus`.
                check_gpu(_NO_GPU)
            if alone and self.workers > 1:
                url = broadcast_from_rank_zero(f"file://{scratch}/{uuid.uuid4().hex}")
                rank = ray.train.get_context().get_world_rank()
                torch.distributed.init_process_group(backend, url, _COLLECTIVE_TIMEOUT, self.workers, rank)
            loop()

        with tempfile.TemporaryDirectory() as scratch:
            trainer = TorchTrainer(
                on_worker,
                torch_config=config(backend=backend, timeout_s=_COLLECTIVE_TIMEOUT.seconds),
                scaling_config=ray.train.ScalingConfig(
                    num_workers=self.workers,
                    use_gpu=on_gpu,
                    resources_per_worker=self.placement.bundle(self.cpus),
                    label_selector=self.placement.labels or None,
                ),
                run_config=ray.train.RunConfig(
                    storage_path=scratch,  # Ray Train is given no checkpoints: see checkpoints.py.
                    failure_config=FAILURES,
                    logging_config=ray.train.LoggingConfig("CRITICAL"),  # It would log each error that it also raises.
                    callbacks=[_OnFailure(tell)],
                ),
            )
            try:
                ray_compat.fit(trainer)
            except (ray.train.TrainingFailedError, ray.exceptions.RayError) as error:
                if isinstance(own := getattr(error, "controller_failure", None), TreeplanError):
                    raise own from None
                raise TreeplanError(
                    f"Training stopped. {str(error).strip()}", "Mend the cause. The same command then resumes the run."
                ) from error


def _most_threads() -> int:
    """On a cluster the variable is Ray's own doing, and says nothing about the workers."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and is_own_cluster() else _MOST_THREADS


class _OnFailure(ray.train.UserCallback):
    """Runs in Ray Train's controller, which ends the run without a restart when a callback raises."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell

    def after_exception(self, run_context: Any, worker_exceptions: dict[int, Exception]) -> None:
        for error in worker_exceptions.values():
            if isinstance(error, TreeplanError):
                raise error
        for rank, error in worker_exceptions.items():
            reason = str(error).strip().partition("\n")[0]
            self._tell(f"Worker {rank} stopped: {reason}")


class _NoSetUp(Backend):
    share_cuda_visible_devices = True


class _NoProcessGroup(TorchConfig):
    backend_cls = _NoSetUp
