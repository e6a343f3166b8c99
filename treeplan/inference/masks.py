"""The phrasebook's automaton as a mask over the decoder's tokens. Suffixes: B records, V tokens.

A step has fixed shapes, changes its tensors in place and never waits for the host, so it fits a CUDA graph.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from treeplan.phrases.automaton import KIND, START, Automaton
from treeplan.text import vocabulary
from treeplan.text.vocabulary import END, SPECIALS

_ANY_TURN, _NO_TURN = -1, -2


class Allowance(NamedTuple):
    """What each text may still say."""

    open_BV: Tensor
    turn_BV: Tensor
    """How many keys of the forced order must have been stated before each token."""
    advance_BV: Tensor
    """How many of them it states."""
    done_B1: Tensor


class StepMask:
    """`steps` has the automaton's phrase for each of the network's, or None where an edit took it away."""

    def __init__(self, automaton: Automaton, steps: Sequence[int | None], device: torch.device) -> None:
        self._automaton, self._device = automaton, device
        self.steps: list[int | None] = [*[None] * len(SPECIALS), *steps]
        """By token."""
        self._step_V = np.array([len(automaton.phrases) if step is None else step for step in self.steps])
        follows = [0 if step is None else automaton.follows[step] for step in self.steps]
        follows[vocabulary.START] = automaton.follows[START]
        compatible = [
            0 if step is None else automaton.without_repeats(automaton.everything, step) for step in self.steps
        ]
        compatible[vocabulary.START] = automaton.everything
        self._follows_VV, self._compatible_VV = self._tokens(follows), self._tokens(compatible)
        self._opens_1V = self._tokens([automaton.openers])
        self._finishes_VV = (self._follows_VV & self._compatible_VV).T.float()

    def start(self, entitled: Sequence[int], orders: Sequence[tuple[str, ...]]) -> Allowance:
        turns = {order: np.array([self._turn(step, order) for step in self.steps]).T for order in set(orders)}
        turn_B2V = torch.from_numpy(np.stack([turns[order] for order in orders])).to(self._device)
        return Allowance(self._tokens(entitled), turn_B2V[:, 0], turn_B2V[:, 1], torch.zeros_like(turn_B2V[:, 0, :1]))

    def after(self, allowance: Allowance, last_B: Tensor) -> Tensor:
        """Take the step `last`, and return the mask BV of the next. A text ends when it has nothing left to say."""
        open_BV, turn_BV, advance_BV, done_B1 = allowance
        open_BV.logical_and_(self._compatible_VV[last_B])
        done_B1.add_(advance_BV.gather(1, last_B[:, None]))
        due_BV = open_BV & ((turn_BV == done_B1) | (turn_BV == _ANY_TURN))
        can_finish_BV = due_BV.float() @ self._finishes_VV > 0
        allowed_BV = due_BV & self._follows_VV[last_B] & (can_finish_BV | ~self._opens_1V)
        allowed_BV[:, END] = ~allowed_BV.any(1)
        return allowed_BV

    def _tokens(self, sets: Sequence[int]) -> Tensor:
        size = len(self._automaton.phrases) // 8 + 1
        packed = np.frombuffer(b"".join(each.to_bytes(size, "little") for each in sets), np.uint8).reshape(-1, size)
        return torch.from_numpy(np.unpackbits(packed, axis=1, bitorder="little")[:, self._step_V].astype(bool)).to(
            self._device
        )

    def _turn(self, step: int | None, order: tuple[str, ...]) -> tuple[int, int]:
        keys = () if step is None or not order else tuple(key for key in self._automaton.marks[step] if key != KIND)
        if not keys:
            return _ANY_TURN, 0
        turn = order.index(keys[0]) if keys[0] in order else len(order)
        ordered = order[turn : turn + len(keys)]
        fits = keys[: len(ordered)] == ordered and not {*keys[len(ordered) :]} & {*order}
        return turn if fits else _NO_TURN, len(ordered)
