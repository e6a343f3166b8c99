"""Which paragraph each phrase belongs to, and the sentences of a batch put into their paragraphs."""

import numpy as np

from treeplan.phrases.book import Kind
from treeplan.phrases.expansion import Phrase

ANY = -1
"""The paragraph of a phrase that goes wherever its sentence does."""


def paragraph_of(phrase: Phrase, kind: Kind, subject: str) -> int:
    """Of a line: the first that has a key which it states, or else one which it tests. The first has all other keys."""
    line = phrase.line
    stated = [key for key in phrase.keys if key != subject]
    numbers = {key: number for number, keys in enumerate(kind.paragraphs) for key in keys}
    if line.opens and (not stated or line.section == "openings"):
        return ANY
    if line.section == "openings":
        return 0
    if line.section == "more":  # It belongs to the clause that it follows.
        return min((numbers.get(key, 0) for key in line.after or stated), default=0)
    tested = [test.key for test in line.tests if test.key in numbers]
    return min((numbers.get(key, 0) for key in stated or tested), default=0)


def arranged(
    rows: np.ndarray, opens_sentence: np.ndarray, paragraphs: np.ndarray, *, sort: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For the clauses of a batch: their new order, and whether each then starts a later paragraph.

    A text keeps its first sentence. Without `sort`, one that comes too late for its paragraph stays where it is.
    """
    starts, sentences = np.flatnonzero(opens_sentence), opens_sentence.cumsum() - 1
    own_rows, own = rows[starts], np.maximum.reduceat(paragraphs, starts).clip(0)
    is_first = np.diff(own_rows, prepend=-1) != 0
    order = np.lexsort((np.where(is_first, ANY, own), own_rows)) if sort else np.arange(len(starts))
    own = own[order]
    own[is_first] = np.minimum(own, np.roll(own, -1))[is_first]
    reached = np.maximum.accumulate(own_rows * (own.max() + 1) + own)
    breaks = (np.diff(reached, prepend=0) > 0) & ~is_first
    places = order.argsort()[sentences]
    clauses = places.argsort(kind="stable")
    return clauses, breaks[places[clauses]] & opens_sentence[clauses]
