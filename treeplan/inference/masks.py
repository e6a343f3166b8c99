"""One kind's automaton as a mask over the decoder's tokens. Suffixes: B records, V the steps that have a token,
K the kind's keys, F its facts.

A step has fixed shapes, changes its tensors in place and never waits for the host, so it fits a CUDA graph.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from treeplan.phrases.automaton import DOES, OPTIONAL, SENTENCE, START, Automaton
from treeplan.text import vocabulary
from treeplan.text.vocabulary import END, SPECIALS

_ANY_TURN, _NO_TURN = -1, -2
NO_GROUP, _LAST_GROUP = -1, 1 << 30


class Allowance(NamedTuple):
    """What each text may still say."""

    open_BV: Tensor
    turn_BV: Tensor
    """How many keys of the forced order must have been stated before each token."""
    advance_BV: Tensor
    """How many of them it states."""
    done_B1: Tensor
    group_BV: Tensor | None = None
    """The tree's group that each token's keys are in; the last, if they are in several."""
    is_whole_BV: Tensor | None = None
    """Whether they are in one."""
    sentence_B1: Tensor | None = None
    """The group of the sentence that is being written, once it has one. An opening has the first."""

    def select(self, rows: Tensor) -> "Allowance":
        return Allowance(*(part if part is None else part[rows] for part in self))  # type: ignore[arg-type]


class StepMask:
    """`places` has, for each step of the automaton, its place among the network's phrases, or None."""

    def __init__(
        self, automaton: Automaton, follows_PP: np.ndarray, places: Sequence[int | None], device: torch.device
    ) -> None:
        self._automaton, self._device, specials = automaton, device, len(SPECIALS)
        known = sorted((specials + place, step) for step, place in enumerate(places) if place is not None)
        self.steps: list[int | None] = [*[None] * specials, *(step for _, step in known)]
        self.token_V = torch.tensor([*range(specials), *(token for token, _ in known)], device=device)
        """The network's own number for each. Steps may share one."""
        self._own = own = np.array([step for _, step in known], np.int64)
        follows_VV = self._square(follows_PP[:-1])
        follows_VV[vocabulary.START] = self._rows(follows_PP[START])
        marks_VF = self._rows(automaton.marks_PF).astype(np.float32)
        compatible_VV, opens_V = marks_VF @ marks_VF.T == 0, self._rows(automaton.opens_P)
        compatible_VV[END] = False
        self._follows_VV, self._compatible_VV, self._opens_V = map(self._tensor, (follows_VV, compatible_VV, opens_V))
        self._finishes_VV = self._tensor((follows_VV & compatible_VV & ~opens_V).T).float()
        self._starts_sentence_V = self._tensor(self._rows(automaton.role_P < DOES))
        self._is_later_start_V = self._tensor(self._rows(automaton.role_P == SENTENCE))

        is_within_PP = np.zeros((len(places), len(places)), bool)
        for step in range(len(places)):
            is_within_PP[step, automaton.path(step)] = True
        is_within_VV = self._square(is_within_PP).astype(np.float32)
        keys_VK = self._rows(automaton.marks_PF[:, automaton.fact_K] & (automaton.fact_K >= 0)).astype(np.float32)
        self._keys_VK, self._path_keys_VK = self._tensor(keys_VK), self._tensor(is_within_VV @ keys_VK)
        self._key_VJ = self._tensor(self._grouping_keys())

        self._has_optional_parts = bool((automaton.role_P[own] == OPTIONAL).any())
        self._is_optional_V = self._tensor(self._rows(automaton.role_P == OPTIONAL))
        is_standalone_V = self._rows(np.isin(automaton.role_P, (SENTENCE, DOES)))
        self._marks_VF, self._standalone_VF = self._tensor(marks_VF), self._tensor(marks_VF * is_standalone_V[:, None])
        self._is_within_VV = self._tensor(is_within_VV)
        self._is_passed_by_VV = self._tensor(compatible_VV & ~follows_VV.T).float()

    def start(self, entitled: Sequence[bytes], orders: Sequence[tuple[str, ...]]) -> Allowance:
        """Each record's entitled phrases are packed as bits."""
        packed_B8 = np.frombuffer(b"".join(entitled), np.uint8).reshape(len(entitled), -1)
        open_BV = np.pad(np.unpackbits(packed_B8, axis=1).view(bool)[:, self._own], ((0, 0), (len(SPECIALS), 0)))
        turns = {order: np.array([self._turn(step, order) for step in self.steps]).T for order in set(orders)}
        turn_B2V = self._tensor(np.stack([turns[order] for order in orders]))
        return Allowance(self._tensor(open_BV), turn_B2V[:, 0], turn_B2V[:, 1], torch.zeros_like(turn_B2V[:, 0, :1]))

    def keep_to_plan(self, allowance: Allowance, planned_BK: Tensor) -> Allowance:
        """Close the phrases of other keys, unless the text cannot start, or state a planned key, without them."""
        open_BV = allowance.open_BV
        kept_BV, starts_BV = (
            open_BV & ~_any(~planned_BK, self._path_keys_VK.T),
            open_BV & self._follows_VV[vocabulary.START],
        )
        needed_BV = open_BV & _any(planned_BK & ~_any(kept_BV, self._keys_VK), self._keys_VK.T)
        needed_BV |= starts_BV & ~(starts_BV & kept_BV).any(1, keepdim=True)
        planned_BK = planned_BK | _any(needed_BV, self._path_keys_VK)
        return allowance._replace(open_BV=open_BV & ~_any(~planned_BK, self._path_keys_VK.T))

    def keep_to_tree(self, allowance: Allowance, group_BK: Tensor) -> Allowance:
        """From here on, each group is one sentence wherever the file allows it."""
        group_BVJ = torch.nn.functional.pad(group_BK, (0, 1), value=NO_GROUP)[:, self._key_VJ]
        group_BV = group_BVJ.amax(2)
        is_whole_BV = ((group_BVJ == group_BV[..., None]) | (group_BVJ == NO_GROUP)).all(2)
        return allowance._replace(
            group_BV=group_BV, is_whole_BV=is_whole_BV, sentence_B1=torch.zeros_like(allowance.done_B1)
        )

    def after(self, allowance: Allowance, last_B: Tensor) -> Tensor:
        """Take the step `last`, and return the mask BV of the next. A text ends when it has nothing left to say."""
        open_BV, turn_BV, advance_BV, done_B1, group_BV, is_whole_BV, sentence_B1 = allowance
        open_BV.logical_and_(self._compatible_VV[last_B])
        done_B1.add_(advance_BV.gather(1, last_B[:, None]))
        due_BV = open_BV & ((turn_BV == done_B1) | (turn_BV == _ANY_TURN))
        allowed_BV = due_BV & self._follows_VV[last_B] & (_any(due_BV, self._finishes_VV) | ~self._opens_V)
        if self._has_optional_parts:
            allowed_BV = _if_any(allowed_BV, ~self._loses_a_fact(open_BV, allowed_BV))
        if group_BV is not None and is_whole_BV is not None and sentence_B1 is not None:
            last_B1 = group_BV.gather(1, last_B[:, None])
            is_new_B1 = (last_B1 != NO_GROUP) | self._is_later_start_V[last_B, None]
            sentence_B1.copy_(torch.where(is_new_B1, last_B1, sentence_B1))
            fits_BV = self._fits_tree(due_BV & is_whole_BV, allowed_BV & is_whole_BV, group_BV, sentence_B1)
            allowed_BV = _if_any(allowed_BV, fits_BV)
        allowed_BV[:, END] = ~allowed_BV.any(1)
        return allowed_BV

    def _loses_a_fact(self, open_BV: Tensor, allowed_BV: Tensor) -> Tensor:
        """The steps that would pass by an optional part whose fact has no phrase of its own."""
        is_last_chance_BV = open_BV & self._is_optional_V & _any(~_any(open_BV, self._standalone_VF), self._marks_VF.T)
        return _any(allowed_BV & _any(is_last_chance_BV, self._is_within_VV), self._is_passed_by_VV)

    def _fits_tree(self, due_BV: Tensor, allowed_BV: Tensor, group_BV: Tensor, sentence_B1: Tensor) -> Tensor:
        """A sentence goes on while its group has more to say. The next is of the first group that is left."""
        has_group_BV, is_blank_B1 = group_BV != NO_GROUP, sentence_B1 == NO_GROUP
        starts_BV, goes_on_BV = allowed_BV & self._starts_sentence_V, allowed_BV & ~self._starts_sentence_V
        within_reach_BV = (
            starts_BV | (goes_on_BV & is_blank_B1) | (due_BV & _any(starts_BV & self._opens_V, self._finishes_VV.T))
        )
        is_first_BV = group_BV == group_BV.masked_fill(~(within_reach_BV & has_group_BV), _LAST_GROUP).amin(
            1, keepdim=True
        )
        goes_on_BV &= ~has_group_BV | torch.where(is_blank_B1, is_first_BV, group_BV == sentence_B1)
        leads_there_BV = ~self._opens_V | _any(due_BV & is_first_BV, self._finishes_VV)
        starts_BV &= torch.where(has_group_BV, is_first_BV, leads_there_BV)
        return goes_on_BV | (starts_BV & ~(goes_on_BV & has_group_BV).any(1, keepdim=True))

    def _grouping_keys(self) -> np.ndarray:
        """VJ: the keys of each step, but for the subject, padded with one past the last."""
        automaton, subject = self._automaton, self._automaton.book.subject
        keys = [() if step is None else automaton.phrases[step].keys for step in self.steps]
        places = [[automaton.keys.index(key) for key in own if key != subject] for own in keys]
        width = max(1, *map(len, places))
        return np.array([own + [len(automaton.keys)] * (width - len(own)) for own in places])

    def _rows(self, array_P: np.ndarray) -> np.ndarray:
        return np.concatenate([np.zeros((len(SPECIALS), *array_P.shape[1:]), array_P.dtype), array_P[self._own]])

    def _square(self, array_PP: np.ndarray) -> np.ndarray:
        return self._rows(self._rows(array_PP).T).T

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


def _any(is_so_BX: Tensor, relation_XY: Tensor) -> Tensor:
    """BY: whether any X that is so is related to each Y."""
    return is_so_BX.float() @ relation_XY > 0


def _if_any(allowed_BV: Tensor, is_better_BV: Tensor) -> Tensor:
    """Only the better ones, in the rows that have any."""
    better_BV = allowed_BV & is_better_BV
    return torch.where(better_BV.any(1, keepdim=True), better_BV, allowed_BV)
