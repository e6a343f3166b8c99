"""What a step of training learns from, and which pairs go into it."""

import random
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from treeplan.model.batch import Batch

T = TypeVar("T")

HOST = torch.device("cpu")
_SORTED_BATCHES = 48
_NEIGHBOURS = 24


class TrainingBatch(NamedTuple):
    inputs: Batch
    plan_BT: Tensor
    """The gold plan, with its end."""
    last_BT: Tensor
    target_BT: Tensor
    real_BT: Tensor
    stated_BT: Tensor
    """The order of a reference text. It is the plan, unless the plan is the model's own."""
    reward_RK: Tensor | None = None
    """When the plans and texts are the model's own, K for each of R records: how good each was."""
    allowed_BTV: Tensor | None = None
    """With a phrasebook: the steps that it allows. The network learns to choose among those alone."""
    joined_BT: Tensor | None = None
    """With a phrasebook: whether each key of the plan shares a sentence with the next."""
    unpolished_B: Tensor | None = None
    """Beside rewards: the log-probability of each text before polishing began."""

    def to(self, device: torch.device) -> "TrainingBatch":
        """From pinned memory, a copy to a GPU need not wait for the steps that are queued there."""

        def move(part: Any) -> Any:
            if isinstance(part, Batch):
                return mapped(move, part)
            return part if part is None else part.contiguous().pin_memory().to(device, non_blocking=True)

        return self if device == HOST else TrainingBatch(*map(move, self))


def mapped(change: Callable[[Tensor], Tensor], batch: Batch) -> Batch:
    """Fields that are one tensor stay one, which is how the network knows that each attribute is one slot."""
    changed = {part: change(part) for part in set(batch)}
    return Batch(*(changed[part] for part in batch))


def plan_epoch(slots: np.ndarray, lengths: np.ndarray, size: int, steps: int, rng: random.Random) -> list[list[int]]:
    """Exactly `steps` batches, however many pairs this worker has. Pairs of like size go together."""
    order: list[int] = []
    while len(order) < size * steps:
        order += rng.sample(range(len(slots)), len(slots))
    batches = []
    for start in range(0, size * steps, size * _SORTED_BATCHES):
        pool = order[start : min(start + size * _SORTED_BATCHES, size * steps)]
        pool.sort(key=slots.item)
        for first in range(0, len(pool), 6 * size):
            alike = sorted(pool[first : first + 6 * size], key=lengths.item)
            batches += [alike[first : first + size] for first in range(0, len(alike), size)]
    rng.shuffle(batches)
    return batches


def same_record(record_hashes: np.ndarray, index: int) -> np.ndarray:
    """A pair and its neighbours that have the same record. The pairs of a record lie side by side."""
    near = np.arange(max(0, index - _NEIGHBOURS), min(len(record_hashes), index + _NEIGHBOURS + 1))
    return near[record_hashes[near] == record_hashes[index]]


def prefetched(items: Iterator[T]) -> Iterator[T]:
    """The same items, each made on another thread while the one before it is in use."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(list, islice(items, 1))
        while ready := coming.result():
            coming = thread.submit(list, islice(items, 1))
            yield ready[0]


def pad(rows: list[list[int]], filler: int, device: torch.device) -> Tensor:
    longest = max(map(len, rows))
    return torch.from_numpy(np.array([row + [filler] * (longest - len(row)) for row in rows])).to(device)
