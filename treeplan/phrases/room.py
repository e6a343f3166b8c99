"""The room that a length limit leaves each row, while the plain writer fills it. Nothing is ever cut off."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treeplan.phrases.automaton import DOES, MORE, OPTIONAL, Automaton
from treeplan.phrases.book import Slot
from treeplan.phrases.cells import Cells
from treeplan.phrases.columns import distinct
from treeplan.phrases.expansion import Words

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
        joint_P = np.select(
            [automaton.role_P == OPTIONAL, automaton.role_P == MORE], [0, len(style.space)], len(style.comma)
        )
        shares_PR = (budget.lengths_PR + joint_P[:, None]) // automaton.marks_PF.sum(1).clip(1)[:, None]
        shares_PR[~entitled_PR] = _UNSAYABLE
        self._least_FR = np.array([shares_PR[steps].min(0) for steps in automaton.stating]) % _UNSAYABLE
        shares_PR[(automaton.marks_PF.sum(1) > 1) | (automaton.role_P == MORE)] = _UNSAYABLE
        alone_FR = np.array([shares_PR[steps].min(0) for steps in automaton.stating])
        self._alone_FR = np.where(alone_FR < _UNSAYABLE, alone_FR, self._least_FR)
        """What each fact takes in a clause of its own."""
        self._free_R = budget.chars_R - self._least_FR[budget.required_F].sum(0)
        self._joints = np.array(style.joint_lengths)

    def weigh(
        self,
        moves: Sequence[Sequence[int]],
        rows: np.ndarray,
        clauses: np.ndarray | int = 0,
        is_first: np.ndarray | bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """MR: whether each move fits, and how many characters it takes beyond clauses of its facts' own."""
        fits, wastes = [], []
        for steps in moves:
            facts = [fact for step in steps for fact in self._automaton.marks[step]]
            cost = self._cost(steps, rows, clauses, is_first)
            fits.append(
                self._budget.required_F[facts].all() | (cost - self._reserved(steps, rows) <= self._free_R[rows])
            )
            wastes.append(cost - sum(self._alone_FR[fact, rows] for fact in facts))
        return np.array(fits), np.array(wastes)

    def saves(self, more: int) -> np.ndarray:
        """R: whether a phrase of `more` is shorter than clauses for its facts, and they are required."""
        facts = list(self._automaton.marks[more])
        return (self._budget.lengths_PR[more] < self._alone_FR[facts].sum(0)) & self._budget.required_F[facts].all()

    def spend(
        self, steps: Sequence[int], rows: np.ndarray, clauses: np.ndarray | int = 0, is_first: np.ndarray | bool = False
    ) -> None:
        self._free_R[rows] -= self._cost(steps, rows, clauses, is_first) - self._reserved(steps, rows)

    def _cost(
        self, steps: Sequence[int], rows: np.ndarray, clauses: np.ndarray | int, is_first: np.ndarray | bool
    ) -> np.ndarray:
        style, role = self._automaton.book.style, self._automaton.role_P[steps[0]]
        if role < DOES:
            joint = np.where(is_first, len(style.ending), len(style.stop))
        else:
            joint = self._joints[np.minimum(clauses, 3)] if role == DOES else len(style.space) * (role == MORE)
        return joint + sum(self._budget.lengths_PR[step, rows] for step in steps)

    def _reserved(self, steps: Sequence[int], rows: np.ndarray) -> np.ndarray | int:
        facts = (fact for step in steps for fact in self._automaton.marks[step])
        return sum(self._least_FR[fact, rows] for fact in facts if self._budget.required_F[fact])
