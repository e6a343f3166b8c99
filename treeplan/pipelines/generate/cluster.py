"""The job's workers on Ray Data: tasks for the steps that need no model, and an autoscaling pool of actors."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa
import ray
import ray.data
from ray.data.exceptions import ExecutionTimeoutError
from ray.exceptions import RayError, RayTaskError

from treeplan.contracts.generate import GenerateJob
from treeplan.errors import TreeplanError, UsageError
from treeplan.pipelines.datasets import read_each, reports, to_block
from treeplan.pipelines.generate import searches
from treeplan.pipelines.generate.infer import PartWriter, PendingRows, WriterConfig
from treeplan.pipelines.placement import Placement
from treeplan.pipelines.preflight import check_storage
from treeplan.pipelines.progress import say
from treeplan.pipelines.ray_compat import map_blocks
from treeplan.pipelines.runtime import connect, is_own_cluster
from treeplan.settings import Device

BLOCK_BYTES = 8 << 20
TASK_CPUS = 0.25
"""One task runs on each core. If they claimed half of the cores or more, Ray Data would ask for another node."""
_LEAST_BLOCK_ROWS, _MOST_BLOCK_ROWS = 1000, 25_000
_MOST_ITEMS = 16
"""Of one task, which a lost worker costs."""
_ACTORS_PER_READER = 8
_MOST_READERS = 16
_RESTARTS = 4
"""Ray's default is to go on for ever, even with a block that kills every worker it meets."""
_ATTEMPTS = 100
"""Until Ray has declared a lost node dead, each call to its actors uses up an attempt, one every few seconds."""
_AGAIN = "The same command resumes."


@contextmanager
def ray_workers(job: GenerateJob, reads: list[str], output: str) -> Iterator["RayWorkers"]:
    with connect():
        placement = Placement.choose(job)
        placement.await_room(minutes=job.stall_minutes)
        check_storage(placement, read=reads, write=output)
        yield RayWorkers(job, placement)


class RayWorkers:
    def __init__(self, job: GenerateJob, placement: Placement) -> None:
        self._job, self._placement = job, placement
        self._store: Any = None

    def map(self, step: Callable[..., dict[str, Any]], items: Sequence[Any], *shared: Any) -> Iterator[dict[str, Any]]:
        if not items:
            return
        stored = [ray.put(value) for value in shared]
        # No more tasks than the pool has cores now, so that no GPU node is started only to read files.
        cores = min(self._placement.total("CPU") or 1, len(items))
        dataset = read_each(
            lambda own: (to_block(step(item, *ray.get(stored))) for item in own),
            dealt(items, cores),
            compute=ray.data.TaskPoolStrategy(size=cores),
            num_cpus=TASK_CPUS,
            label_selector=self._placement.labels,
            ray_remote_args={"max_retries": _RESTARTS},
        )
        dataset.context.target_max_block_size = 1  # Each report leaves at once, and is never joined to another.
        yield from self._run(dataset)

    def describe(self, pending: Sequence[PendingRows], config: WriterConfig) -> Iterator[dict[str, Any]]:
        warned = False
        try:
            for report in self._run(self._pipeline(pending, config)):
                if report["device"] != self._placement.device and not warned:
                    warned = True
                    say("warning: an actor holds a GPU that torch cannot use, and runs on the CPU. See --require-gpu.")
                yield report
        except UsageError as error:  # Status 2 would say that no work was done.
            raise TreeplanError(error.cause, f"{error.fix} {_AGAIN}") from error
        finally:
            if self._store:
                ray.kill(self._store)

    def _pipeline(self, pending: Sequence[PendingRows], config: WriterConfig) -> ray.data.Dataset:
        job, placement, on_gpu = self._job, self._placement, self._placement.device == "cuda"
        fit = placement.total("CPU")
        fit = max(1, min(fit, placement.total("GPU") * job.actors.per_gpu) if on_gpu else fit)
        size = block_size(pending, job.workers or fit)
        blocks = sum(math.ceil(each.size / size) for each in pending)
        most = min(blocks, job.workers or blocks, fit if is_own_cluster() else blocks)

        is_large = most > 1 and config.reuse and sum(each.rows for each in pending) >= searches.LEAST_ROWS
        store = self._store = searches.start_store() if is_large else None

        # Readers claim no CPU: they are idle nearly always, and would otherwise keep an actor off a core.
        readers = ray.data.TaskPoolStrategy(size=min(math.ceil(most / _ACTORS_PER_READER), _MOST_READERS, len(pending)))
        dataset = read_each(PendingRows.read, pending, compute=readers, num_cpus=0, label_selector=placement.labels)
        context = dataset.context
        context.target_max_block_size = size
        context.execution_options.resource_limits = ray.data.ExecutionResources.for_limits(
            object_store_memory=8 * BLOCK_BYTES * most
        )
        # Else an actor that has just loaded the model is ended while the first blocks are still being read. The pool
        # still shrinks as the blocks run out.
        context.autoscaling_config = replace(context.autoscaling_config, actor_pool_util_downscaling_threshold=-1)
        context.max_consecutive_actor_init_deaths = _RESTARTS
        with warnings.catch_warnings(action="ignore"):  # This way to limit retries is deprecated, with no successor.
            return map_blocks(
                dataset,
                Actor,
                fn_constructor_args=(config, placement.device, store),
                compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=min(most, fit), max_size=most),
                num_cpus=1,
                num_gpus=math.floor(1e4 / job.actors.per_gpu) / 1e4 if on_gpu else 0,  # Ray counts in ten-thousandths.
                label_selector=placement.labels,
                max_restarts=_RESTARTS,
                max_task_retries=_ATTEMPTS,
            )

    def _run(self, dataset: ray.data.Dataset) -> Iterator[dict[str, Any]]:
        """Says what Ray's errors mean. A bug keeps its traceback."""
        dataset.context.execution_no_progress_timeout_s = 60 * self._job.stall_minutes
        try:
            yield from reports(dataset)
        except ExecutionTimeoutError:
            raise self._stalled() from None
        except RayError as error:
            cause = error.cause if isinstance(error, RayTaskError) else error
            if not isinstance(cause, RayError | MemoryError):
                raise
            raise TreeplanError(
                f"Workers kept dying: {str(cause).strip() or type(cause).__name__:.1000}",
                f"If they ran out of memory, lower --workers or give them more. {_AGAIN}",
            ) from None

    def _stalled(self) -> TreeplanError:
        free = ray.available_resources()
        needs = ["CPU", "GPU"] if self._placement.device == "cuda" else ["CPU"]
        if not self._placement.nodes():
            reason = "the job's nodes are gone, and no others came"
        elif taken := [need for need in needs if free.get(need, 0) < (1 if need == "CPU" else 0.01)]:
            reason = f"no {taken[0]} is free, so other work holds them all, or this job's workers hang"
        else:
            reason = "there is room for workers, so they hang, wait for storage or cannot start"
        return TreeplanError(
            f"No progress for {self._job.stall_minutes:g} minutes: {reason}.",
            f"See `ray status` and the workers' logs, or raise --stall-minutes. {_AGAIN}",
        )


def dealt(items: Sequence[Any], cores: int) -> list[Sequence[Any]]:
    """The items of each task. A core idles between two tasks, so they start large, and shrink to end together."""
    tasks, at = [], 0
    while at < len(items):
        size = min(max((len(items) - at) // (4 * cores), 1), _MOST_ITEMS)
        tasks.append(items[at : (at := at + size)])
    return tasks


def block_size(pending: Sequence[PendingRows], actors: int) -> int:
    """In bytes. Large enough for files of a useful size, and small enough that all actors finish together."""
    rows, size = sum(each.rows for each in pending), sum(each.size for each in pending)
    block_rows = min(max(rows // max(64, 8 * actors), _LEAST_BLOCK_ROWS), _MOST_BLOCK_ROWS)
    return min(BLOCK_BYTES, math.ceil(block_rows * size / rows))


class Actor:
    def __init__(self, config: WriterConfig, device: Device, store: Any) -> None:
        pa.set_memory_pool(pa.system_memory_pool())  # Arrow then reuses what torch has freed, which saves 70 MB.
        self._writer: PartWriter | TreeplanError
        try:
            self._writer = PartWriter(config, device, store and searches.SharedSearches(store, device))
        except TreeplanError as error:  # Raised here, it would reach the driver only as text.
            self._writer = error

    def __call__(self, block: pa.Table) -> pa.Table:
        if isinstance(self._writer, TreeplanError):
            raise self._writer
        return to_block(self._writer.write(block))
