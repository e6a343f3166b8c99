"""A phrasebook made ready to write, on one day and under one steering: a grammar for each kind of record."""

from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import date
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from treeplan.phrases.automaton import START, Automaton, Steps
from treeplan.phrases.book import EVERY_RECORD, Kind, Phrasebook, as_tuple
from treeplan.phrases.cells import CellReader, Cells
from treeplan.phrases.check import Check, Issues
from treeplan.phrases.columns import Columns, Content
from treeplan.phrases.moves import Moves
from treeplan.phrases.plain import write_plainly
from treeplan.phrases.values.fields import FieldReader
from treeplan.phrases.variety import Variety
from treeplan.phrases.writer import Writer, Written
from treeplan.records.batch import Records
from treeplan.records.infobox import canonical_key
from treeplan.settings import Steering

CHUNK_ROWS = 16_384
_CHUNK_CELLS = 1 << 22
"""Bounds the arrays of rows by phrases or keys."""
_SHOWN_CHARS = 60


class Texts(NamedTuple):
    """Some rows of one kind, written and checked."""

    cells: Cells
    written: Written
    issues: Issues
    steps: Steps


class Grammar:
    """`named` are the values that a network knows, in lower case."""

    def __init__(self, book: Phrasebook, kind: Kind, steering: Steering, today: date, named: Collection[str]) -> None:
        names = {*map(canonical_key, steering.drop_keys)}
        dropped = {key for key, each in kind.keys.items() if names & {key, *map(canonical_key, each.columns)}}
        self.order = tuple(key for key in keys_named(kind, steering.order) if key != book.subject)
        required = {*(kind.required if steering.require is None else keys_named(kind, steering.require)), *self.order}
        self.automaton = automaton = Automaton(book, kind, steering.ban, required)
        self.reader = CellReader(automaton, today, dropped | names, named)
        self.writer = Writer(self.reader, keeps_order=bool(self.order))
        self.check = Check(automaton, required - dropped, self.order)
        self.can_start = bool(automaton.follows_PP[START].any())

    @cached_property
    def moves(self) -> Moves:
        return Moves(self.automaton, self.order)

    @cached_property
    def varied(self) -> Callable[[Cells], Cells]:
        """Leaves each row the wordings of its variant, if the file asks for variety."""
        return Variety(self.automaton) if self.automaton.book.vary else lambda cells: cells

    def write(self, cells: Cells, steps: Steps) -> Texts:
        written = self.writer.write(cells, steps)
        return Texts(cells, written, self.check(cells, steps, written), steps)

    def write_plainly(self, cells: Cells) -> Texts:
        return self.write(cells, write_plainly(self.moves, cells.entitled_PR))


class Batch(NamedTuple):
    """Rows of one kind."""

    grammar: Grammar
    rows: np.ndarray
    cells: Cells
    no_kind: list[str] | None
    """For rows that match none of the file's kinds: the issue of each."""


class Grammars:
    def __init__(
        self, book: Phrasebook, today: date, steering: Steering = Steering(), named: Collection[str] = ()
    ) -> None:
        self.book, self._today, self._steering, self._named = book, today, steering, named
        self._grammars: dict[str, Grammar] = {}
        self.reader_of = cache(lambda key: FieldReader(book, key, today))
        self.kind_of = lru_cache(maxsize=1 << 12)(self._match)

    def __getitem__(self, kind: str) -> Grammar:
        if kind not in self._grammars:
            self._grammars[kind] = Grammar(self.book, self.book.kinds[kind], self._steering, self._today, self._named)
        return self._grammars[kind]

    def read(self, records: Records) -> Iterator[Batch]:
        """Each row that has a key of the file is in one of the batches."""
        for start in range(0, len(records), CHUNK_ROWS):
            chunk = records if len(records) <= CHUNK_ROWS else records[start : start + CHUNK_ROWS]
            for kind, all_rows, issues in self._by_kind(chunk):
                automaton = (grammar := self[kind]).automaton
                size = max(256, _CHUNK_CELLS // (len(automaton.phrases) + 4 * len(automaton.keys)))
                for at in range(0, len(all_rows), size):
                    rows = all_rows[at : at + size]
                    own = chunk if len(rows) == len(chunk) else Records(chunk.table.take(pa.array(rows)))
                    yield Batch(grammar, start + rows, grammar.reader.read(own), issues and issues[at : at + size])

    def _by_kind(self, records: Records) -> Iterator[tuple[str, np.ndarray, list[str] | None]]:
        owners, codes, label_of, _, labels, _ = records.columns
        is_known = np.array([canonical_key(label) in self.book.columns for label in labels], bool)
        rows = np.flatnonzero(np.bincount(owners if is_known.all() else owners[is_known[label_of][codes]]))
        if not self.book.kind_key or len(self.book.kinds) == 1:
            yield EVERY_RECORD, rows, None
            return
        names = [canonical_key(name) for name in self.book.kind_key.columns]
        is_dropped = not {canonical_key(self.book.kind_key.name), *names}.isdisjoint(
            map(canonical_key, self._steering.drop_keys)
        )
        columns, found = Columns(records, names), [(EVERY_RECORD, "no_kind")]
        found_R, found_of = np.zeros(len(records), np.int64), np.zeros(len(columns.value_of), np.int64)
        for contents, number_R in map(columns.__getitem__, () if is_dropped else names):
            found_of[contents] = np.arange(len(found), len(found) + len(contents))
            found += map(self.kind_of, columns.contents[contents].tolist())
            is_open_R = np.array([each == found[0] for each in found])[found_R]
            found_R = np.where(is_open_R, found_of[number_R], found_R)
        numbers = {kind: number for number, kind in enumerate(dict.fromkeys(kind for kind, _ in found))}
        kinds = np.array([numbers[kind] for kind, _ in found])[found_R[rows]]
        for kind, number in numbers.items():
            if not len(own := rows[kinds == number]):
                continue
            yield kind, own, [found[each][1] for each in found_R[own].tolist()] if kind == EVERY_RECORD else None

    def _match(self, content: Content) -> tuple[str, str]:
        """The kind, or none and the issue. Several values must agree on one."""
        field = self.reader_of(self.book.kind_key).read(as_tuple(content))
        kinds = {self.book.kind_of(str(value)) for value in field.values}
        if len(kinds) == 1 and (kind := kinds.pop()) and not field.is_in_doubt:
            return kind.name, ""
        shown = ", ".join(map(str, field.values or as_tuple(content)))[:_SHOWN_CHARS]
        return EVERY_RECORD, "no_kind" if field.is_absent else f"no_kind:{shown}"


def keys_named(kind: Kind, names: Iterable[str]) -> list[str]:
    """The kind's keys that these names mean: each is a key, or one that a key is read from."""
    found = []
    for name in map(canonical_key, names):
        read_from = [key for key, each in kind.keys.items() if name in map(canonical_key, each.columns)]
        found += [name] if name in kind.keys else read_from
    return list(dict.fromkeys(found))
