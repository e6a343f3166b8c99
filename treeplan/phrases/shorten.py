"""Make texts fit a length: with the shortest wordings, and then with fewer optional facts. Nothing is cut off.

A kind with few facts gets an exact search, which all rows of one shape share. Any other gets one pass of the plain
writer. Both know a length only roughly until the writer has suited the words to each other, so they try again.
"""

from functools import lru_cache

import numpy as np
import pyarrow.compute as pc

from treeplan.phrases.automaton import Steps
from treeplan.phrases.cells import Cells
from treeplan.phrases.columns import distinct_rows
from treeplan.phrases.grammar import Grammar, Texts
from treeplan.phrases.moves import Moves
from treeplan.phrases.plain import write_plainly
from treeplan.phrases.room import Budget, Lengths, measure
from treeplan.phrases.shortest import MOST_FACTS, NEVER, Shortest, shortest_texts

_PASSES = 3
_SLACK = 3
"""By so many characters a text may turn out shorter than its parts."""
_SUBJECT_CHARS = 12
"""What a search takes the subject to need, so that it holds for any name."""


def shortened(grammar: Grammar, cells: Cells, max_chars: int) -> Texts:
    """A row whose required facts cannot fit gets a text of just those, and the fault `too_long`."""
    automaton, steps = grammar.automaton, Steps.of([])
    required_F = np.isin(np.arange(len(automaton.facts)), automaton.fact_K[grammar.check.required_K])
    has_choice = any(len(own) > 1 for own in (*automaton.stating, *automaton.marks))
    if has_choice and len(automaton.facts) <= MOST_FACTS:
        steps = _by_search(grammar, cells, required_F, max_chars)
    if len(rows := _without_text(steps, cells)):
        steps = steps.replaced(rows, _by_passes(grammar, cells.take(rows), required_F, max_chars))
    if len(rows := _without_text(steps, cells)):  # Nothing is required, and nothing fits.
        steps = steps.replaced(rows, write_plainly(grammar.moves, cells.entitled_PR[:, rows]))
    texts = grammar.write(cells, steps)
    texts.issues.add("too_long", np.flatnonzero(pc.utf8_length(texts.written.texts).to_numpy() > max_chars))
    return texts


def _by_passes(grammar: Grammar, cells: Cells, required_F: np.ndarray, max_chars: int) -> Steps:
    lengths_PR = measure(grammar.automaton, cells).phrases_PR
    chars_R, rows, steps = np.full(len(cells), max_chars), np.arange(len(cells)), Steps.of([])
    for attempt in range(_PASSES + 1):
        own, budget = cells.take(rows), Budget(chars_R[rows] * (attempt < _PASSES), lengths_PR[:, rows], required_F)
        new = write_plainly(grammar.moves, own.entitled_PR, budget)
        steps, over = steps.replaced(rows, new), _lengths(grammar, own, new) - max_chars
        chars_R[rows] -= over.clip(0) << attempt
        if not len(rows := rows[over > 0]):
            break
    return steps


def _by_search(grammar: Grammar, cells: Cells, required_F: np.ndarray, max_chars: int) -> Steps:
    """Of the subsets that fit, each row takes the one whose facts come first in the file's order."""
    automaton, lengths = grammar.automaton, measure(grammar.automaton, cells)
    shapes, codes = distinct_rows(_own_lengths(grammar, cells, lengths).T)
    found = [_shortest(grammar.moves, shape) for shape in shapes]
    lengths_HS, steps_HST = (
        np.full((len(found), 1 << MOST_FACTS), NEVER, np.int32),
        np.full((len(found), 1 << MOST_FACTS, 2 * MOST_FACTS), -1, np.int16),
    )
    for shape, (lengths_S, steps_ST) in enumerate(found):
        lengths_HS[shape, : len(lengths_S)], steps_HST[shape, : len(steps_ST), : steps_ST.shape[1]] = (
            lengths_S,
            steps_ST,
        )

    # The last of a row's facts has the lowest bit.
    sayable_FR = automaton.sayable(cells.entitled_PR)
    facts, rows = np.nonzero(sayable_FR)
    places = sayable_FR[::-1].cumsum(0)[::-1][facts, rows] - 1
    values_BR, required_R = (
        np.zeros((MOST_FACTS, len(cells)), np.int32),
        np.bincount(rows, required_F[facts] << places, len(cells)).astype(np.int32),
    )
    values_BR[places, rows] = lengths.values_FR[facts, rows]
    style = automaton.book.style
    totals_R = (lengths.subject_R - _SUBJECT_CHARS) * automaton.names_subject - len(style.stop) + len(style.ending)
    totals_RS = np.repeat(totals_R[:, None], 1 << MOST_FACTS, 1)
    for bit, values_R in enumerate(values_BR):
        totals_RS[:, 1 << bit : 2 << bit] = totals_RS[:, : 1 << bit] + values_R[:, None]
    totals_RS += lengths_HS[codes]
    totals_RS[np.arange(1 << MOST_FACTS, dtype=np.int32) & required_R[:, None] != required_R[:, None]] = NEVER

    may_fit_RS, rows, steps = totals_RS <= max_chars + _SLACK, np.arange(len(cells)), Steps.of([])
    while len(rows):
        has_one = may_fit_RS[rows].any(1)
        subsets = np.where(has_one, (1 << MOST_FACTS) - 1 - may_fit_RS[rows, ::-1].argmax(1), totals_RS[rows].argmin(1))
        steps_RT = np.where(totals_RS[rows, subsets, None] < NEVER // 2, steps_HST[codes[rows], subsets], -1)
        new = Steps(np.nonzero(steps_RT >= 0)[0], steps_RT[steps_RT >= 0].astype(np.int64))
        steps, may_fit_RS[rows, subsets] = steps.replaced(rows, new), False
        rows = rows[has_one & (_lengths(grammar, cells.take(rows), new) > max_chars)]
    # The search goes by the order of the steps, and an optional part may stand before the words of its line.
    if grammar.order:
        is_faulty_R = grammar.write(cells, steps).issues.faults() > 0
        steps = steps.replaced(np.flatnonzero(is_faulty_R), Steps.of([]))
    return steps


def _own_lengths(grammar: Grammar, cells: Cells, lengths: Lengths) -> np.ndarray:
    """PR: of each phrase, less what its values take in any wording."""
    automaton, own_PR = grammar.automaton, lengths.phrases_PR.copy()
    for step, phrase in enumerate(automaton.phrases):
        own_PR[step] -= sum(lengths.values_FR[fact] for fact in automaton.marks[step])
        own_PR[step] += (_SUBJECT_CHARS - lengths.subject_R) * (automaton.book.subject in phrase.keys)
    return np.where(cells.entitled_PR, own_PR.clip(0), NEVER).astype(np.int32)


@lru_cache(maxsize=1 << 13)
def _shortest(moves: Moves, shape: bytes) -> Shortest:
    return shortest_texts(moves, np.frombuffer(shape, np.int32))


def _lengths(grammar: Grammar, cells: Cells, steps: Steps) -> np.ndarray:
    return pc.utf8_length(grammar.writer.write(cells, steps).texts).to_numpy()


def _without_text(steps: Steps, cells: Cells) -> np.ndarray:
    return np.flatnonzero(np.bincount(steps.rows, minlength=len(cells)) == 0)
