"""The night's workers on Ray: plain tasks for the passes that need no model, and Ray Data for the one that does."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import ray
from ray.data.exceptions import ExecutionTimeoutError
from ray.exceptions import RayError, RayTaskError

from treeplan.contracts.generate import GenerateJob
from treeplan.errors import TreeplanError, UsageError
from treeplan.pipelines.nightly.pool import describe_in_pool
from treeplan.pipelines.nightly.writing import Assignment, Backlog, Report
from treeplan.pipelines.placement import Placement
from treeplan.pipelines.reach import check_storage
from treeplan.pipelines.runtime import connect

T = TypeVar("T")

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

    def map(self, step: Callable[..., T], items: Iterable[Any], *shared: Any) -> Iterator[T]:
        task = ray.remote(step).options(label_selector=self._placement.labels)
        stored = [ray.put(value) for value in shared]
        waiting, running = iter(items), list[ray.ObjectRef]()
        try:
            while True:
                # No more than fit: a long queue would have the autoscaler start GPU nodes only to read files.
                room = max(self._placement.total("CPU"), 1) - len(running)
                running += [task.remote(item, *stored) for item in islice(waiting, max(room, 0))]
                if not running:
                    return
                with self._explaining():
                    done, running = ray.wait(running, timeout=60 * self._job.stall_minutes)
                    if not done:
                        raise self._stalled()
                    result = ray.get(done[0])
                yield result
        finally:
            for ref in running if ray.is_initialized() else ():
                ray.cancel(ref, force=True)

    def describe(self, backlogs: Sequence[Backlog], assignment: Assignment) -> Iterator[Report]:
        try:
            with self._explaining():
                yield from describe_in_pool(backlogs, assignment, self._job, self._placement)
        except UsageError as error:  # Status 2 would say that no work was done.
            raise TreeplanError(error.cause, f"{error.fix} {_AGAIN}") from error

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Raise a worker's own error as it was, and say what Ray's mean. A bug keeps its traceback."""
        try:
            yield
        except ExecutionTimeoutError:
            raise self._stalled() from None
        except RayError as error:
            cause = error.cause if isinstance(error, RayTaskError) else error
            if isinstance(cause, TreeplanError):
                raise cause from None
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
