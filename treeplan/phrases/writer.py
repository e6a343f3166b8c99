"""The one writer: the steps of a batch as texts and spans, on columns.

A clause is a line with the optional parts that a row takes. Python lays out each distinct clause once, and suits each
distinct stretch of words to its neighbours once. Arrow joins the pieces, and spans are running sums of their lengths.
"""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.phrases.automaton import DOES, MORE, OPTIONAL, Steps
from treeplan.phrases.cells import Cell, CellReader, Cells
from treeplan.phrases.columns import distinct, offsets, spread
from treeplan.phrases.expansion import Words
from treeplan.phrases.paragraphs import arranged
from treeplan.phrases.style import PARAGRAPH_BREAK
from treeplan.phrases.surface import Edge, Gap, Literal, dress, lay_out, suit

T = TypeVar("T", bound=Hashable)

_NO_JOINT, _COMMA, _CONJUNCTION, _LAST_CONJUNCTION = range(4)
_NO_STOP, _STOP, _ENDING, _PARAGRAPH = range(4)


class Written(NamedTuple):
    texts: pa.Array
    rows: np.ndarray
    """Of each span, in the order of the texts."""
    starts: np.ndarray
    ends: np.ndarray
    keys: np.ndarray
    sentences: np.ndarray
    """Numbered through the batch."""
    own_words: pa.Array | None
    """Under a ban: the texts with a line break in place of each value."""

    def mentions(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows and keys of the spans, with each key once in a row."""
        is_first = self.is_first_mention()
        return self.rows[is_first], self.keys[is_first]

    def is_first_mention(self) -> np.ndarray:
        cells, order = self.keys * len(self.texts) + self.rows, np.arange(len(self.rows), dtype=np.int32)
        firsts = np.full(cells.max(initial=0) + 1, len(order), np.int32)
        np.minimum.at(firsts, cells, order)
        return firsts[cells] == order


class _Layout(NamedTuple):
    pieces: list[int]
    """A literal's number, or the complement of a gap's."""
    places: list[int]
    """Of the piece that each span covers."""
    keys: list[int]


class _Numbered(dict[T, int], Generic[T]):
    """Gives each thing the next number when it is first asked for."""

    def __init__(self) -> None:
        self.things: list[T] = []

    def __missing__(self, thing: T) -> int:
        self[thing] = len(self.things)
        self.things.append(thing)
        return self[thing]


class Writer:
    """With `keeps_order`, no sentence is moved to its paragraph."""

    def __init__(self, reader: CellReader, *, keeps_order: bool = False) -> None:
        self._reader, self._automaton, self._keeps_order = reader, reader.automaton, keeps_order
        automaton, self._style = self._automaton, self._automaton.book.style
        self._places = {key: place for place, key in enumerate(automaton.keys)}
        texts = (piece.text for phrase in automaton.phrases for piece in phrase.pieces if isinstance(piece, Words))
        self._own_words = {word for text in texts for word in text.lower().split()}
        self._literals, self._gaps, self._edges = _Numbered[Literal](), _Numbered[Gap](), _Numbered[Edge]()
        self._no_edge = self._edges[Edge()]
        verbs = _Numbered[str]()
        self._verb_P = np.array([verbs[verb] if verb else -1 for verb in automaton.verbs], np.int64)
        self._worded_zeros = [
            key for key, each in enumerate(reader.keys) if each.reader.key.zero and automaton.fact_K[key] >= 0
        ]
        self._layout, self._suited = lru_cache(1 << 13)(self._lay_out), lru_cache(1 << 13)(self._suit)

    def write(self, cells: Cells, steps: Steps) -> Written:
        clause_rows, sentences, layouts, codes = self._clauses(cells, steps)
        pieces, sizes = _expand([each.pieces for each in layouts], codes)
        rows, is_value = np.repeat(clause_rows, sizes), pieces < 0
        values, literals = np.flatnonzero(is_value), np.flatnonzero(~is_value)

        # The pool has the batch's own values, then the words for the others, then the words of the file.
        chosen, edges = np.empty(len(pieces), np.int64), np.zeros(len(pieces) + 1, np.int64)
        words, chosen[values], edges[values] = self._values(cells, ~pieces[values], rows[values])
        count = len(self._edges)
        cases, case_codes = distinct((pieces[literals] * count + edges[literals - 1]) * count + edges[literals + 1])
        suited = [self._suited(case // count**2, case // count % count, case % count) for case in cases.tolist()]
        first_literal = len(cells.values) + len(words)
        chosen[literals] = first_literal + case_codes
        pool = pa.concat_arrays([cells.values, pa.array([*words, *(each[0] for each in suited)], pa.large_string())])
        bounds = offsets(rows, len(cells))

        ends = np.r_[0, np.r_[cells.value_lengths, pc.utf8_length(pool[len(cells.values) :])][chosen].cumsum()]
        (places, counts), (keys, _) = (
            _expand(each, codes) for each in ([each.places for each in layouts], [each.keys for each in layouts])
        )
        places += np.repeat(sizes.cumsum() - sizes, counts)
        margins = np.array([(0, 0), *(each[1:] for each in suited)])[np.maximum(chosen[places] - first_literal + 1, 0)]
        span_rows = rows[places]
        origins = ends[bounds[span_rows]]
        starts = ends[places] - origins + margins[:, 0]
        own_words = None
        if self._automaton.ban:
            own_words = _joined(
                pa.concat_arrays([pool, pa.array(["\n"], pool.type)]), np.where(is_value, len(pool), chosen), bounds
            )
        span_ends = np.maximum(starts, ends[places + 1] - origins - margins[:, 1])
        texts = _joined(pool, chosen, bounds)
        return Written(texts, span_rows, starts, span_ends, keys, np.repeat(sentences, counts), own_words)

    def _clauses(self, cells: Cells, steps: Steps) -> tuple[np.ndarray, np.ndarray, list[_Layout], np.ndarray]:
        """The row and the sentence of each clause, the distinct layouts, and which of them each clause has."""
        automaton = self._automaton
        starts = np.flatnonzero(automaton.role_P[steps.steps] != OPTIONAL)
        if not len(starts):
            return starts, starts, [], starts
        rows, lines = steps.rows[starts], steps.steps[starts]
        taken = np.bitwise_or.reduceat(1 << (steps.steps - automaton.line_P[steps.steps]), starts)
        ends_text = np.r_[rows[1:] != rows[:-1], True]
        opens_sentence = (automaton.role_P[lines] < DOES) | np.r_[True, ends_text[:-1]]
        begins = opens_sentence * _STOP
        if automaton.has_paragraphs:
            order, breaks = arranged(rows, opens_sentence, automaton.paragraph_P[lines], sort=not self._keeps_order)
            lines, taken, begins = lines[order], taken[order], np.where(breaks, _PARAGRAPH, begins[order])
        stops, sentences = np.where(ends_text, _ENDING, np.roll(begins, -1)), (begins > 0).cumsum()
        joints, is_merged = self._joints(lines, sentences, self._says_none(cells, rows, lines))
        subsets, subset_codes = distinct(taken)
        shape = len(subsets), len(automaton.phrases), 4, 4, 2
        clauses, codes = distinct(np.ravel_multi_index((subset_codes, lines, joints, stops, is_merged), shape))
        subset_codes, *others = np.unravel_index(clauses, shape)
        layouts = map(self._layout, *(each.tolist() for each in (subsets[subset_codes], *others)))
        return rows, sentences, list(layouts), codes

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
        does = np.flatnonzero(self._automaton.role_P[lines] == DOES)
        joints, is_merged = np.zeros(len(lines), np.int64), np.zeros(len(lines), bool)
        if not self._style.verbs:
            joints[does] = _list_joints(sentences[does])
            return joints, is_merged
        verbs = self._verb_P[lines]
        is_merged[1:] = (verbs[1:] >= 0) & (verbs[1:] == verbs[:-1]) & ~says_none[:-1]
        items = does[~is_merged[does]]
        joints[does] = _list_joints((~is_merged).cumsum()[does])
        joints[items] = _list_joints(sentences[items])
        joints[1:][is_merged[:-1] & ~is_merged[1:] & (joints[1:] == _CONJUNCTION)] = _LAST_CONJUNCTION
        return joints, is_merged

    def _lay_out(self, taken: int, step: int, joint: int, stop: int, is_merged: int) -> _Layout:
        """`taken` has a bit for each step of the line's tree."""
        automaton, style, line = self._automaton, self._style, self._automaton.phrases[step]
        pieces = [piece for owner, piece in line.all_pieces() if taken >> (automaton.numbers[owner] - step) & 1]
        pieces = without_verb(pieces, automaton.verbs[step]) if is_merged else pieces
        before = ("", style.comma, style.conjunction, style.last_conjunction)[joint]
        if automaton.role_P[step] == MORE and not line.say.startswith((style.comma[:1], ";", ":", "'")):
            before = style.space
        after = ("", style.stop, style.ending, style.stop.rstrip() + PARAGRAPH_BREAK)[stop]
        opens_sentence = automaton.role_P[step] < DOES
        laid = list(
            lay_out(pieces, style, automaton.book.subject, before, after, opens_sentence, line.line.opens and not stop)
        )
        return _Layout(
            [~self._gaps[each] if isinstance(each, Gap) else self._literals[each] for each, _ in laid],
            [place for place, (_, keys) in enumerate(laid) for _ in keys],
            [self._places[key] for _, keys in laid for key in keys],
        )

    def _values(self, cells: Cells, gaps: np.ndarray, rows: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The words for the distinct values; and for each gap, its place in the pool and its edge."""
        at = np.array([self._places[gap.slot.key] for gap in self._gaps.things], np.int64)[gaps] * len(cells) + rows
        pairs, codes = distinct(gaps << 32 | cells.cell_KR.ravel()[at])
        words, edges = list[str](), list[int]()
        for gap, number in zip((pairs >> 32).tolist(), (pairs & 0xFFFFFFFF).tolist(), strict=True):
            cell = cells.distinct[number]
            text, edge = ("", self._no_edge) if cell.words is None else cell.dressed.get(gap) or self._dress(cell, gap)
            words.append(text)
            edges.append(edge)
        is_ordinary = np.array([not text for text in words], bool)[codes]
        return (
            words,
            np.where(is_ordinary, cells.value_KR.ravel()[at], len(cells.values) + codes),
            np.array(edges, np.int64)[codes],
        )

    def _dress(self, cell: Cell, number: int) -> tuple[str, int]:
        gap = self._gaps.things[number]
        precision = self._reader.keys[self._places[gap.slot.key]].reader.type.precision(
            cell.field.values[0], gap.slot.options
        )
        text, edge = dress((cell.words or {})[gap.slot], gap, precision, self._style, self._own_words)
        return cell.dressed.setdefault(number, (text, self._edges[edge]))

    def _suit(self, literal: int, left: int, right: int) -> tuple[str, int, int]:
        """The text, and how many characters at its start and at its end a span leaves out."""
        edges = self._edges.things
        before, text, after = suit(edges[left], self._literals.things[literal], edges[right], self._style)
        return before + text + after, len(before + text) - len(text.lstrip()), len(text + after) - len(text.rstrip())


def without_verb(pieces: Sequence[T], verb: str) -> list[T]:
    """The pieces of a clause, less the verb that they begin with."""
    rest, left = [], len(verb)
    for piece in pieces:
        if left and isinstance(piece, Words):
            piece, left = piece._replace(text=piece.text[left:]), max(0, left - len(piece.text))
        rest.append(piece)
    return rest


def _list_joints(lists: np.ndarray) -> np.ndarray:
    """For items that each have the number of their list."""
    is_first = np.diff(lists, prepend=-1) != 0
    is_last, is_second = np.r_[is_first[1:], True][: len(lists)], np.r_[False, is_first[:-1]][: len(lists)]
    return np.select([is_first, ~is_last, is_second], [_NO_JOINT, _COMMA, _CONJUNCTION], _LAST_CONJUNCTION)


def _expand(lists: Sequence[Sequence[int]], codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lists that the codes name, end to end; and the length of each."""
    sizes = np.array(list(map(len, lists)), np.int64)
    flat = np.array([item for each in lists for item in each], np.int64)
    return flat[spread((sizes.cumsum() - sizes)[codes], sizes[codes])], sizes[codes]


def _joined(pool: pa.Array, chosen: np.ndarray, bounds: np.ndarray) -> pa.Array:
    return pc.binary_join(pa.ListArray.from_arrays(bounds, pool.take(chosen)), pa.scalar("", pool.type)).cast(
        pa.string()
    )
