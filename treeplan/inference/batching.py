"""Run requests through a network: sorted into batches that fit the device, and each distinct one once."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

import torch

from treeplan.collector import keep_freed_memory
from treeplan.inference.engine import Search
from treeplan.model.linear import standard_rows
from treeplan.records.batch import Records

R = TypeVar("R")
T = TypeVar("T")

REMEMBERED = 50_000
"""The most searches whose result is kept for reuse."""
CHUNK_ROWS = {"cpu": 4096, "cuda": 16_384}
"""Bounds the Python objects that are held at once. A GPU needs the larger batches."""
_BATCH_SLOTS = {"cpu": 8_000, "cuda": 120_000}
_LEAST_SLOTS = 12
"""A short record still needs room for its text."""


def is_out_of_memory(error: BaseException) -> bool:
    """Only torch's own allocator has a class for it. The CPU's, the driver and cuBLAS raise a RuntimeError."""
    signs = "allocate memory", "CUDA error: out of memory", "CUBLAS_STATUS_ALLOC_FAILED"
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


def in_chunks(records: Records, size: int) -> Iterator[Records]:
    """At least one, even if it is empty."""
    return (records[at : at + size] for at in range(0, len(records) or 1, size))


class Memo(OrderedDict[Hashable, Any]):
    search: Search | None = None

    def results(self, names: Sequence[Hashable], requests: Sequence[R], work: Callable[[list[R]], list[T]]) -> list[T]:
        """`work` gets only the requests whose names are new."""
        new = {name: request for name, request in zip(names, requests, strict=True) if name not in self}
        found = self.search(list(new), list(new.values()), work) if self.search else work(list(new.values()))
        self.update(zip(new, found, strict=True))
        results = [self[name] for name in names]
        for name in names:
            self.move_to_end(name)
        while len(self) > REMEMBERED:
            self.popitem(last=False)
        return results


class InBatches:
    """A batch that runs out of memory is halved, after `free_memory`. Later batches stay smaller too."""

    def __init__(self, device: torch.device, free_memory: Callable[[], None] = lambda: None) -> None:
        self.slots, self._free_memory = _BATCH_SLOTS.get(device.type, _BATCH_SLOTS["cpu"]), free_memory
        keep_freed_memory()

    def __call__(
        self, work: Callable[[list[R]], list[T]], requests: Sequence[R], sizes: Sequence[int], beams: int = 1
    ) -> list[T]:
        waiting = sorted(range(len(requests)), key=sizes.__getitem__, reverse=True)
        results: dict[int, T] = {}
        while waiting:
            size = max(_LEAST_SLOTS, sizes[waiting[0]])
            chunk = waiting[: standard_rows(max(1, self.slots // (size + 8 * (beams - 1))))]
            try:
                with torch.inference_mode():
                    results.update(zip(chunk, work([requests[index] for index in chunk]), strict=True))
            except (MemoryError, RuntimeError) as error:
                if len(chunk) == 1 or not is_out_of_memory(error):
                    raise
                self._free_memory()
                self.slots = min(self.slots, len(chunk) * size) // 2
                continue
            waiting = waiting[len(chunk) :]
        return [results[index] for index in range(len(requests))]
