"""The one writer: the steps of a batch as texts and spans, on columns.

Python lays out each distinct clause once, and suits each distinct stretch of words to its neighbours once. Arrow joins
the pieces of a clause once for its distinct values, and then each row's clauses. Spans are running sums of lengths.
"""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.phrases.automaton import DOES, MORE, Steps
from treeplan.phrases.cells import Cell, CellReader, Cells
from treeplan.phrases.clauses import ClauseFinder, ClauseForm
from treeplan.phrases.columns import distinct, offsets, running_sum, spread_lists
from treeplan.phrases.expansion import Words
from treeplan.phrases.style import PARAGRAPH_BREAK
from treeplan.phrases.surface import Edge, Gap, Literal, dress, lay_out, suit

T = TypeVar("T", bound=Hashable)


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
        return firsts.take(cells) == order


class _Layout(NamedTuple):
    pieces: list[int]
    """A literal's number, or the complement of a gap's."""
    places: list[int]
    """Of the piece that each span covers."""
    keys: list[int]


class _Filled(NamedTuple):
    """Clauses with their values in them. Their spans stand end to end, each counted from the start of its clause."""

    texts: pa.Array
    lengths: np.ndarray
    span_counts: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    keys: np.ndarray
    own_words: pa.Array | None


class _Numbered(dict[T, int], Generic[T]):
    """Gives each thing the next number when it is first asked for."""

    def __init__(self) -> None:
        self.things: list[T] = []

    def __missing__(self, thing: T) -> int:
        self[thing] = len(self.things)
        self.things.append(thing)
        return self[thing]


class Writer:
    def __init__(self, reader: CellReader, *, keeps_order: bool = False) -> None:
        self._reader, self._automaton = reader, reader.automaton
        self._clauses = ClauseFinder(reader, keeps_order=keeps_order)
        automaton, self._style = self._automaton, self._automaton.book.style
        self._places = {key: place for place, key in enumerate(automaton.keys)}
        texts = (piece.text for phrase in automaton.phrases for piece in phrase.pieces if isinstance(piece, Words))
        self._own_words = {word for text in texts for word in text.lower().split()}
        self._literals, self._gaps, self._edges = _Numbered[Literal](), _Numbered[Gap](), _Numbered[Edge]()
        self._no_edge = self._edges[Edge()]
        self._layout, self._suited = lru_cache(1 << 13)(self._lay_out), lru_cache(1 << 13)(self._suit)

    def write(self, cells: Cells, steps: Steps) -> Written:
        rows, sentences, forms, codes = self._clauses(cells, steps)
        layouts = list(map(self._layout, forms))
        firsts, alike = self._alike(cells, rows, layouts, codes)
        filled = self._fill(cells, rows.take(firsts), layouts, codes.take(firsts))

        bounds, origins = offsets(rows, len(cells)), running_sum(filled.lengths.take(alike))
        spans, clauses = spread_lists(filled.span_counts, alike)
        span_rows = rows.take(clauses)
        span_origins = origins.take(clauses) - origins.take(bounds).take(span_rows)
        return Written(
            _joined(filled.texts, alike, bounds).cast(pa.string()),
            span_rows,
            filled.starts.take(spans) + span_origins,
            filled.ends.take(spans) + span_origins,
            filled.keys.take(spans),
            sentences.take(clauses),
            None if filled.own_words is None else _joined(filled.own_words, alike, bounds),
        )

    def _alike(
        self, cells: Cells, rows: np.ndarray, layouts: Sequence[_Layout], codes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A clause for each distinct layout with its values, and which of those each clause is."""
        gaps = ([self._gaps.things[~piece] for piece in layout.pieces if piece < 0] for layout in layouts)
        keys = [[self._places[gap.slot.key] for gap in own] for own in gaps]
        is_ordinary_C = np.array([cell.words is None for cell in cells.distinct])
        contents_KR = np.where(is_ordinary_C.take(cells.cell_KR), len(is_ordinary_C) + cells.value_KR, cells.cell_KR)
        alike, count, sizes = codes.astype(np.int64), len(layouts), np.array(list(map(len, keys)), np.int16).take(codes)
        for place, column in enumerate(zip_longest(*keys, fillvalue=0)):
            clauses = np.flatnonzero(sizes > place)
            contents = contents_KR.take(np.take(column, codes.take(clauses)) * len(cells) + rows.take(clauses))
            found, own = distinct(alike.take(clauses) << 32 | contents)
            alike[clauses], count = count + own, count + len(found)
        firsts = np.full(count, -1)
        firsts[alike] = np.arange(len(alike))
        return firsts[firsts >= 0], ((firsts >= 0).cumsum() - 1).take(alike)

    def _fill(self, cells: Cells, rows: np.ndarray, layouts: Sequence[_Layout], codes: np.ndarray) -> _Filled:
        pieces, clauses = _expand([each.pieces for each in layouts], codes)
        is_value = pieces < 0
        values, literals = np.flatnonzero(is_value), np.flatnonzero(~is_value)

        # The pool has the batch's own values, then the words for the others, then the words of the file.
        chosen, edges = np.empty(len(pieces), np.int64), np.zeros(len(pieces) + 1, np.int64)
        words, chosen[values], edges[values] = self._values(cells, ~pieces[values], rows[clauses[values]])
        bounds, count, left = offsets(clauses, len(rows)), len(self._edges), np.roll(edges, 1)
        left[bounds] = self._no_edge
        cases, case_codes = distinct((pieces[literals] * count + left[literals]) * count + edges[literals + 1])
        suited = [self._suited(case // count**2, case // count % count, case % count) for case in cases.tolist()]
        first_literal = len(cells.values) + len(words)
        chosen[literals] = first_literal + case_codes
        added = pa.array([*words, *(each[0] for each in suited), "\n"], pa.large_string())
        pool = pa.concat_arrays([cells.values, added])

        starts = running_sum(np.concatenate([cells.value_lengths, pc.utf8_length(added)]).take(chosen))
        places, span_clauses = _expand([each.places for each in layouts], codes)
        origins = bounds.take(span_clauses)
        places, origins = places + origins, starts.take(origins)
        margins = np.array([(0, 0), *(each[1:] for each in suited)], np.int32).T
        before, after = margins.take(np.maximum(chosen.take(places) - first_literal + 1, 0), 1)
        span_starts = starts.take(places) - origins + before
        return _Filled(
            _joined(pool, chosen, bounds),
            np.diff(starts.take(bounds)),
            np.bincount(span_clauses, minlength=len(rows)),
            span_starts,
            np.maximum(span_starts, starts.take(places + 1) - origins - after),
            _expand([each.keys for each in layouts], codes)[0],
            _joined(pool, np.where(is_value, len(pool) - 1, chosen), bounds) if self._automaton.ban else None,
        )

    def _lay_out(self, form: ClauseForm) -> _Layout:
        taken, step, joint, stop, is_merged = form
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


def _expand(lists: Sequence[Sequence[int]], codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lists that the codes name, end to end; and for each item, the place of its code."""
    places, owners = spread_lists(np.array(list(map(len, lists)), np.int64), codes)
    return np.array([item for each in lists for item in each], np.int64).take(places), owners


def _joined(pool: pa.Array, chosen: np.ndarray, bounds: np.ndarray) -> pa.Array:
    return pc.binary_join(pa.ListArray.from_arrays(bounds, pool.take(chosen)), pa.scalar("", pool.type))
