"""One kind's automaton as a mask over the decoder's tokens. Suffixes: B records, V the tokens that the kind has.

A step has fixed shapes, changes its tensors in place and never waits for the host, so it fits a CUDA graph.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from treeplan.phrases.automaton import START, Automaton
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
    """`steps` has the automaton's step for each phrase of the network, or None."""

    def __init__(
        self, automaton: Automaton, follows_PP: np.ndarray, steps: Sequence[int | None], device: torch.device
    ) -> None:
        self._automaton, self._device, specials = automaton, device, len(SPECIALS)
        known = {specials + place: step for place, step in enumerate(steps) if step is not None}
        self.steps: list[int | None] = [*[None] * specials, *known.values()]
        self.token_V = torch.tensor([*range(specials), *known], device=device)
        """The network's own number for each."""
        self._own = own = np.array(list(known.values()), np.int64)
        follows_VV, compatible_VV = (np.zeros((len(self.steps), len(self.steps)), bool) for _ in range(2))
        follows_VV[specials:, specials:], follows_VV[vocabulary.START, specials:] = (
            follows_PP[np.ix_(own, own)],
            follows_PP[START, own],
        )
        marks_VF = automaton.marks_PF[own].astype(np.float32)
        compatible_VV[specials:, specials:], compatible_VV[vocabulary.START, specials:] = (
            marks_VF @ marks_VF.T == 0,
            True,
        )
        opens_1V = np.r_[[False] * specials, automaton.opens_P[own]].astype(bool)[None]
        self._follows_VV, self._compatible_VV, self._opens_1V = map(self._tensor, (follows_VV, compatible_VV, opens_1V))
        self._finishes_VV = (self._follows_VV & self._compatible_VV & ~self._opens_1V).T.float()

    def start(self, entitled: Sequence[bytes], orders: Sequence[tuple[str, ...]]) -> Allowance:
        """Each record's entitled phrases are packed as bits."""
        packed_B8 = np.frombuffer(b"".join(entitled), np.uint8).reshape(len(entitled), -1)
        open_BV = np.pad(np.unpackbits(packed_B8, axis=1).view(bool)[:, self._own], ((0, 0), (len(SPECIALS), 0)))
        turns = {order: np.array([self._turn(step, order) for step in self.steps]).T for order in set(orders)}
        turn_B2V = self._tensor(np.stack([turns[order] for order in orders]))
        return Allowance(self._tensor(open_BV), turn_B2V[:, 0], turn_B2V[:, 1], torch.zeros_like(turn_B2V[:, 0, :1]))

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

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self._device)

    def _turn(self, step: int | None, order: tuple[str, ...]) -> tuple[int, int]:
        automaton = self._automaton
        facts = () if step is None or not order else map(automaton.facts.__getitem__, automaton.marks[step])
        if not (keys := tuple(fact for fact in facts if fact in automaton.keys)):
            return _ANY_TURN, 0
        turn = order.index(keys[0]) if keys[0] in order else len(order)
        ordered = order[turn : turn + len(keys)]
        fits = keys[: len(ordered)] == ordered and not {*keys[len(ordered) :]} & {*order}
        return turn if fits else _NO_TURN, len(ordered)
