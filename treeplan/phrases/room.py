"""The room that a length limit leaves each row, while the plain writer fills it. Nothing is ever cut off."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from treeplan.phrases.automaton import MORE, OPTIONAL, Automaton
from treeplan.phrases.book import Slot
from treeplan.phrases.cells import Cells
from treeplan.phrases.columns import distinct
from treeplan.phrases.expansion import Words
from treeplan.phrases.row_sets import RowSet, as_flags, first_row, row_set

_UNSAYABLE = 1 << 20


class Budget(NamedTuple):
    chars_R: np.ndarray
    lengths_PR: np.ndarray
    required_F: np.ndarray


class Lengths(NamedTuple):
    """Before any word is suited to its neighbour."""

    phrases_PR: np.ndarray
    values_FR: np.ndarray
    """What a fact's values take in the first slot that they fit."""
    subject_R: np.ndarray


def measure(automaton: Automaton, cells: Cells) -> Lengths:
    phrases_PR, values_KR = np.zeros(cells.entitled_PR.shape, np.int32), np.zeros(cells.cell_KR.shape, np.int32)
    of_slots: dict[Slot, np.ndarray] = {}
    for step, phrase in enumerate(automaton.phrases):
        words = "".join(piece.text if isinstance(piece, Words) else "\0" for piece in phrase.pieces)
        phrases_PR[step] = len(re.sub(" +", " ", words).replace("\0", ""))
        for slot in (piece for piece in phrase.pieces if isinstance(piece, Slot)):
            if slot not in of_slots:
                of_slots[slot] = _slot_lengths(cells, key := automaton.keys.index(slot.key), slot)
                values_KR[key] = np.where(values_KR[key], values_KR[key], of_slots[slot])
            phrases_PR[step] += of_slots[slot]
    values_FR = np.zeros((len(automaton.facts), len(cells)), np.int32)
    values_FR[automaton.fact_K[automaton.fact_K >= 0]] = values_KR[automaton.fact_K >= 0]
    return Lengths(phrases_PR, values_FR, values_KR[automaton.keys.index(automaton.book.subject)])


def _slot_lengths(cells: Cells, key: int, slot: Slot) -> np.ndarray:
    numbers, codes = distinct(cells.cell_KR[key])
    words = (cells.distinct[number].words for number in numbers.tolist())
    lengths_R = np.array([-1 if each is None else len(each.get(slot, "")) for each in words])[codes]
    return np.where(lengths_R < 0, cells.value_lengths[cells.value_KR[key]], lengths_R)


class Room:
    """An optional fact is said only if that leaves room for the shortest wordings of the required ones."""

    def __init__(self, automaton: Automaton, entitled_PR: np.ndarray, budget: Budget) -> None:
        self._automaton, self._budget, style = automaton, budget, automaton.book.style
        is_more_P, facts_P = automaton.role_P == MORE, automaton.marks_PF.sum(1, dtype=np.int32)
        joint_P = np.select([automaton.role_P == OPTIONAL, is_more_P], [0, len(style.space)], len(style.comma))
        shares_PR = budget.lengths_PR + joint_P[:, None].astype(np.int32)
        shares_PR[facts_P > 1] //= facts_P[facts_P > 1, None]
        shares_PR += ~entitled_PR * np.int32(_UNSAYABLE)
        least_FR = automaton.by_fact(np.minimum, shares_PR)
        least_FR *= least_FR < _UNSAYABLE
        shares_PR[(facts_P > 1) | is_more_P] = _UNSAYABLE
        alone_FR = automaton.by_fact(np.minimum, shares_PR)
        self._least_FR, self._alone_FR = least_FR, np.where(alone_FR < _UNSAYABLE, alone_FR, least_FR)
        """What each fact takes at the least, and in a clause of its own."""
        self._free_R = (budget.chars_R - least_FR[budget.required_F].sum(0)).astype(np.int32)

    def fitting(self, steps: Sequence[int], joint: int, rows: RowSet) -> RowSet:
        if self._budget.required_F[self._facts(steps)].all():
            return rows
        return rows & row_set(self._unreserved(steps) + joint <= self._free_R)

    def wastes(self, steps: Sequence[int], joint: int, rows: RowSet) -> Iterator[tuple[int, RowSet]]:
        """The rows that the steps fit, by the characters that they take beyond clauses of their facts' own."""
        if rows := self.fitting(steps, joint, rows):
            wastes_R = self._lengths(steps) - sum(self._alone_FR[fact] for fact in self._facts(steps))
            while rows:
                waste = wastes_R[first_row(rows)]
                yield int(waste) + joint, (alike := rows & row_set(wastes_R == waste))
                rows ^= alike

    def saves(self, more: int) -> RowSet:
        """Where a phrase of `more` is shorter than clauses for its facts, and they are required."""
        if not self._budget.required_F[facts := self._facts([more])].all():
            return 0
        return row_set(self._budget.lengths_PR[more] < self._alone_FR[facts].sum(0))

    def spend(self, steps: Sequence[int], joint: int, rows: RowSet) -> None:
        self._free_R -= (self._unreserved(steps) + joint) * as_flags([rows], len(self._free_R))[0]

    def _facts(self, steps: Sequence[int]) -> list[int]:
        return [fact for step in steps for fact in self._automaton.marks[step]]

    def _lengths(self, steps: Sequence[int]) -> np.ndarray:
        return reduce(np.add, (self._budget.lengths_PR[step] for step in steps))

    def _unreserved(self, steps: Sequence[int]) -> np.ndarray:
        """R: their length, less what was kept free for the required facts among them."""
        reserved = (self._least_FR[fact] for fact in self._facts(steps) if self._budget.required_F[fact])
        return reduce(np.subtract, reserved, self._lengths(steps))
