"""Greedy search in steps of a fixed shape, which a GPU replays as a CUDA graph instead of launching each kernel."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor

from treeplan.generation.search import Found, State, greedy, greedy_step
from treeplan.model.decoder import Memory
from treeplan.model.layers import NEVER
from treeplan.model.network import TreePlan
from treeplan.text.vocabulary import END

_MAX_GRAPHS = 24
_LOOK_EVERY = 8
"""Steps between two looks at whether all rows have ended; each look waits for the device."""
_TRIAL_ROWS = 64


class FixedSteps:
    """Keeps one state for each padded shape. On a CPU the same step is simply called again."""

    def __init__(self, network: TreePlan) -> None:
        self.network = network
        self.trusted: bool | None = None
        """None until the first batch has been compared with the plain search."""
        self._slots: dict[tuple[int, ...], tuple[State, Callable[[], None]]] = {}

    def greedy(self, memory: Memory, allowed_B1X: Tensor | None, steps: int) -> Found:
        if self.trusted is None:
            self.trusted = self._agrees(memory, allowed_B1X, steps)
        if self.trusted:
            return self._replay(memory, allowed_B1X, steps)
        return greedy(self.network, State.start(self.network, memory, allowed_B1X, 1, steps))

    def _agrees(self, memory: Memory, allowed_B1X: Tensor | None, steps: int) -> bool:
        memory = Memory(*(part[:_TRIAL_ROWS] for part in memory))
        allowed_B1X = None if allowed_B1X is None else allowed_B1X[:_TRIAL_ROWS]
        plain = greedy(self.network, State.start(self.network, memory, allowed_B1X, 1, steps))
        try:
            # Twice, since only the second search shows that a state can be used again.
            fixed = [self._replay(memory, allowed_B1X, steps) for _ in range(2)][-1]
            # Rounding may tip a near tie, and so change one text in many.
            differing = int((fixed.tokens_BKT != plain.tokens_BKT).any(-1).sum())
            fault = f"{differing} of {len(plain.total_BK)} texts differ" if differing > len(plain.total_BK) / 20 else ""
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            fault = str(error)
        if fault:
            self._slots.clear()
            warnings.warn(f"CUDA graphs are off, and generation is slower: {fault}", RuntimeWarning, stacklevel=2)
        return not fault

    def _replay(self, memory: Memory, allowed_B1X: Tensor | None, steps: int) -> Found:
        records, attributes, slots = memory.members_BAN.shape
        shape = _round_up(records, 64), _round_up(attributes, 8), _round_up(slots, 16)
        if allowed_B1X is not None:
            allowed_B1X = _grow(allowed_B1X, 0, {0: shape[0], 2: allowed_B1X.shape[2] - slots + shape[2]})
        fresh = State.start(self.network, _pad(memory, *shape), allowed_B1X, 1, steps)
        fresh.last_BK[records:] = END
        state, step = self._slot((*shape, steps, allowed_B1X is None), fresh)
        for kept, new in zip(state.tensors(), fresh.tensors(), strict=True):
            kept.copy_(new)
        for done in range(1, steps + 1):
            step()
            if done % _LOOK_EVERY == 0 and (state.last_BK == END).all():
                break
        return Found(*(part[:records].clone() for part in state.found))

    def _slot(self, name: tuple[int, ...], like: State) -> tuple[State, Callable[[], None]]:
        if name not in self._slots:
            if len(self._slots) == _MAX_GRAPHS:
                del self._slots[next(iter(self._slots))]
            state = like.select(torch.arange(len(like.last_BK), device=like.last_BK.device))
            state = state._replace(step_1=like.step_1.clone())

            def step() -> None:
                greedy_step(self.network, state, None)

            self._slots[name] = state, _capture(step, state) if like.last_BK.is_cuda else step
        return self._slots[name]


def _capture(step: Callable[[], None], state: State) -> Callable[[], None]:
    # A first run on a side stream lets the libraries allocate what they may not allocate under capture.
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()
        state.step_1.zero_()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        step()
    return graph.replay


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
