"""Group the steps of a batch into clauses, sentences and paragraphs, and choose the joints between them.

A clause is a line with the optional parts that a row takes.
"""

from math import prod
from typing import NamedTuple

import numpy as np

from treeplan.phrases.automaton import DOES, OPTIONAL, Steps
from treeplan.phrases.cells import CellReader, Cells
from treeplan.phrases.columns import distinct, starts_run
from treeplan.phrases.paragraphs import arranged

_NO_JOINT, _COMMA, _CONJUNCTION, _LAST_CONJUNCTION = range(4)
_NO_STOP, _STOP, _ENDING, _PARAGRAPH = range(4)


class ClauseForm(NamedTuple):
    """All that decides a clause, but for its values."""

    taken: int
    """A bit for each step of the line's tree."""
    line: int
    joint: int
    """Before it: none, the comma, the conjunction, or the last conjunction."""
    stop: int
    """After it: none, the stop, the text's ending, or a paragraph's."""
    is_merged: int
    """Whether it leans on the verb of the clause before."""


class Clauses(NamedTuple):
    """Clause `i` stands in the row `rows[i]`, and has the form `forms[codes[i]]`."""

    rows: np.ndarray
    sentences: np.ndarray
    forms: list[ClauseForm]
    codes: np.ndarray


class ClauseFinder:
    """With `keeps_order`, no sentence is moved to its paragraph."""

    def __init__(self, reader: CellReader, *, keeps_order: bool) -> None:
        self._automaton = automaton = reader.automaton
        self._style, self._keeps_order = automaton.book.style, keeps_order
        self._verb_P = np.array([automaton.verbs.index(verb) if verb else -1 for verb in automaton.verbs], np.int64)
        self._worded_zeros = [
            key for key, each in enumerate(reader.keys) if each.reader.key.zero and automaton.fact_K[key] >= 0
        ]

    def __call__(self, cells: Cells, steps: Steps) -> Clauses:
        automaton = self._automaton
        if not len(steps.rows):
            return Clauses(steps.rows, steps.rows, [], steps.rows)
        (rows, lines), subsets, taken = steps, np.ones(1, np.int64), np.zeros(len(steps.rows), np.int8)
        if len(starts := np.flatnonzero((automaton.role_P != OPTIONAL).take(lines))) < len(lines):
            subsets, taken = distinct(np.bitwise_or.reduceat(1 << (lines - automaton.line_P.take(lines)), starts))
            rows, lines = rows.take(starts), lines.take(starts)
        opens_text = starts_run(rows)
        opens_sentence = (automaton.role_P < DOES).take(lines) | opens_text
        begins = opens_sentence * np.int8(_STOP)
        if automaton.has_paragraphs:
            order, breaks = arranged(rows, opens_sentence, automaton.paragraph_P[lines], sort=not self._keeps_order)
            lines, taken, begins = lines[order], taken[order], np.where(breaks, _PARAGRAPH, begins[order])
        sentences, begins[opens_text] = (begins > 0).cumsum(dtype=np.int32), _ENDING
        joints, is_merged = self._joints(lines, sentences, self._says_none(cells, rows, lines))
        shape, settings = (len(subsets), len(automaton.phrases), 4, 4, 2), (joints * 4 + np.roll(begins, -1)) * 2
        clauses, codes = distinct((taken * np.int64(shape[1]) + lines) * prod(shape[2:]) + (settings + is_merged))
        subset_codes, *others = np.unravel_index(clauses, shape)
        forms = map(ClauseForm, *(each.tolist() for each in (subsets[subset_codes], *others)))
        return Clauses(rows, sentences, list(forms), codes)

    def _says_none(self, cells: Cells, rows: np.ndarray, lines: np.ndarray) -> np.ndarray:
        """Whether each clause has a word for zero. Nothing may lean on it: "has no pockets and a hood" is in doubt."""
        says_none = np.zeros(len(rows), bool)
        for key in self._worded_zeros if self._style.verbs else ():
            is_zero = np.array([any(not value.number for value in cell.field.values) for cell in cells.of_key(key)])
            is_stated = self._automaton.marks_PF[lines, self._automaton.fact_K[key]]
            says_none |= is_stated & is_zero[cells.cell_KR[key, rows] - cells.firsts[key]]
        return says_none

    def _joints(self, lines: np.ndarray, sentences: np.ndarray, says_none: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What stands before each clause, and whether it leans on the verb of the one before.

        Clauses that share a verb are one item in the list of their sentence, and a list of their own.
        """
        does = np.flatnonzero((self._automaton.role_P == DOES).take(lines))
        joints, is_merged = np.zeros(len(lines), np.int8), np.zeros(len(lines), bool)
        if not self._style.verbs:
            joints[does] = _list_joints(sentences.take(does))
            return joints, is_merged
        verbs = self._verb_P[lines]
        is_merged[1:] = (verbs[1:] >= 0) & (verbs[1:] == verbs[:-1]) & ~says_none[:-1]
        items = does[~is_merged[does]]
        joints[does] = _list_joints((~is_merged).cumsum()[does])
        joints[items] = _list_joints(sentences[items])
        joints[1:][is_merged[:-1] & ~is_merged[1:] & (joints[1:] == _CONJUNCTION)] = _LAST_CONJUNCTION
        return joints, is_merged


def _list_joints(lists: np.ndarray) -> np.ndarray:
    """For items that each have the number of their list."""
    is_first = starts_run(lists)
    is_last, is_second = np.roll(is_first, -1), np.roll(is_first, 1)
    last = np.where(is_second, np.int8(_CONJUNCTION), np.int8(_LAST_CONJUNCTION))
    return np.where(is_last, last, np.int8(_COMMA)) * ~is_first
