"""Greedy search in steps of a fixed shape, which a GPU replays as a CUDA graph instead of launching each kernel."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor

from treeplan.inference.batching import is_out_of_memory
from treeplan.model.decoder import Memory
from treeplan.model.layers import NEVER
from treeplan.model.network import TreePlan
from treeplan.paper.decoding import Found, State, greedy, greedy_step
from treeplan.text.vocabulary import END

_LOOK_EVERY = 8
"""Steps between two looks at whether all rows have ended; each look waits for the device."""
_TRIAL_ROWS = 64


class FixedSteps:
    """Keeps one state for each padded shape, within `budget` bytes. On a CPU the same step is simply called again.

    The graphs share one stream and one memory pool, and are only ever dropped together: destroying one frees the
    cuBLAS workspace of its stream, to which the others still write.
    """

    def __init__(self, network: TreePlan, budget: int = 2 << 30) -> None:
        self.network, self.budget = network, budget
        self.trusted: bool | None = None
        """None until the first batch has been compared with the plain search."""
        self.slots: dict[tuple[int, ...], tuple[State, Callable[[], None]]] = {}
        self._arena: tuple[torch.cuda.Stream, Any] | None = None

    def greedy(self, memory: Memory, allowed_B1X: Tensor | None, steps: int) -> Found:
        try:
            if self.trusted is None:
                self._compare(memory, allowed_B1X, steps)
                self.trusted = True
            if self.trusted and (found := self._replay(memory, allowed_B1X, steps)):
                return found
        except RuntimeError as error:
            self.clear()  # The graph whose capture failed is destroyed too.
            if is_out_of_memory(error):
                raise
            self.trusted = False
            warnings.warn(f"CUDA graphs are off, and generation is slower: {error}", RuntimeWarning, stacklevel=2)
        return greedy(self.network, State.start(self.network, memory, allowed_B1X, 1, steps))

    def clear(self) -> None:
        """Drop every graph. Later ones get another stream and pool, as a traceback may keep a failed one for a time."""
        self.slots.clear()
        self._arena = None
        with suppress(RuntimeError):  # A failed capture may have left the allocator unwilling.
            torch.cuda.empty_cache()  # cuBLAS and the other actors cannot use what torch has cached.

    def _compare(self, memory: Memory, allowed_B1X: Tensor | None, steps: int) -> None:
        memory = Memory(*(part[:_TRIAL_ROWS] for part in memory))
        allowed_B1X = None if allowed_B1X is None else allowed_B1X[:_TRIAL_ROWS]
        plain = greedy(self.network, State.start(self.network, memory, allowed_B1X, 1, steps))
        # Twice, since only the second search shows that a state can be used again.
        fixed = [self._replay(memory, allowed_B1X, steps) for _ in range(2)][-1]
        if not fixed:
            raise RuntimeError(f"the first batch needs more than {self.budget:,} bytes")
        # Rounding may tip a near tie, and so change one text in many.
        if (differing := int((fixed.tokens_BKT != plain.tokens_BKT).any(-1).sum())) > len(plain.total_BK) / 20:
            raise RuntimeError(f"{differing} of {len(plain.total_BK)} texts differ")

    def _replay(self, memory: Memory, allowed_B1X: Tensor | None, steps: int) -> Found | None:
        """None if the batch alone is over the budget."""
        records, attributes, slots = memory.members_BAN.shape
        least = _round_up(records, 64), _round_up(attributes, 8), _round_up(slots, 16), steps, allowed_B1X is None
        shape = min((kept for kept in self.slots if _serves(kept, least)), default=least)
        if allowed_B1X is not None:
            allowed_B1X = _grow(allowed_B1X, 0, {0: shape[0], 2: allowed_B1X.shape[2] - slots + shape[2]})
        fresh = State.start(self.network, _pad(memory, *shape[:3]), allowed_B1X, 1, steps)
        fresh.last_BK[records:] = END
        if _bytes(fresh) > self.budget:
            return None
        if shape not in self.slots:
            self._add(shape, fresh)
        state, step = self.slots[shape]
        for kept, new in zip(state.tensors(), fresh.tensors(), strict=True):
            kept.copy_(new)
        for done in range(1, steps + 1):
            step()
            if done % _LOOK_EVERY == 0 and (state.last_BK == END).all():
                break
        return Found(*(part[:records].clone() for part in state.found))

    def _add(self, shape: tuple[int, ...], like: State) -> None:
        if sum(_bytes(state) for state, _ in self.slots.values()) + _bytes(like) > self.budget:
            self.clear()
        state = like.select(torch.arange(len(like.last_BK), device=like.last_BK.device))
        state = state._replace(step_1=like.step_1.clone())
        step = partial(greedy_step, self.network, state, None)
        self.slots[shape] = state, self._capture(step) if like.last_BK.is_cuda else step

    def _capture(self, step: Callable[[], None]) -> Callable[[], None]:
        # One pool serves graphs in any order, since a step leaves nothing in it.
        stream, pool = self._arena = self._arena or (torch.cuda.Stream(), torch.cuda.graph_pool_handle())
        graph = torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # After a failed capture, `torch.cuda.graph` does not restore the stream.
            try:
                step()  # Lets the libraries allocate what they may not allocate under capture.
            finally:
                stream.synchronize()
            with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
                step()
        return graph.replay


def _serves(kept: tuple[int, ...], least: tuple[int, ...]) -> bool:
    """Whether a kept shape holds a batch with at most twice the rows times slots. Spare attributes cost little."""
    holds = kept[3:] == least[3:] and all(have >= need for have, need in zip(kept, least, strict=True))
    return holds and kept[0] * kept[2] <= 2 * least[0] * least[2]


def _bytes(state: State) -> int:
    return sum(tensor.nbytes for tensor in state.tensors())


def _round_up(size: int, least: int) -> int:
    return max(least, 1 << (size - 1).bit_length())


def _grow(tensor: Tensor, filler: float, sizes: dict[int, int]) -> Tensor:
    grown = tensor.new_full([sizes.get(dim, size) for dim, size in enumerate(tensor.shape)], filler)
    grown[tuple(slice(size) for size in tensor.shape)] = tensor
    return grown


def _pad(memory: Memory, records: int, attributes: int, slots: int) -> Memory:
    keys = memory.keys_BLGSE.tensor_split([memory.members_BAN.shape[1]], dim=3)
    return Memory(
        _grow(memory.token_BN, 0, {0: records, 1: slots}),
        _grow(memory.gist_B1D, 0, {0: records}),
        _grow(memory.fed_BND, 0, {0: records, 1: slots}),
        _grow(memory.copy_keys_BNE, 0, {0: records, 1: slots}),
        _grow(memory.continues_B1N, 0, {0: records, 2: slots}),
        _grow(memory.bias_B1N, NEVER, {0: records, 2: slots}),
        _grow(memory.bias_B1A, NEVER, {0: records, 2: attributes}),
        _grow(memory.members_BAN, 0, {0: records, 1: attributes, 2: slots}),
        torch.cat([_grow(keys[0], 0, {0: records, 3: attributes}), _grow(keys[1], 0, {0: records, 3: slots})], dim=3),
        _grow(memory.values_BLGNE, 0, {0: records, 3: slots}),
    )
