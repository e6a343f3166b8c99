"""The input cut into the parts that one task each reads."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from treeplan.pipelines.generate.ledger import Mask
from treeplan.records.arrow import read_records
from treeplan.records.batch import Records
from treeplan.records.ids import read_ids
from treeplan.records.parquet import InputTable, TableFile, read_batches
from treeplan.records.view import keep_rows
from treeplan.settings import Columns

SPLIT_ROWS = 50_000
_GATHERED_ROWS, _GATHERED_BYTES = 16_384, 4 << 20
_MOST_RANGES = 64
_MOST_CUTS = 4
"""A row group can only be read from its start, so each cut decodes again the rows before it."""


@dataclass(frozen=True)
class RowRange:
    """Rows `start` up to `stop`, counted from the first of some neighbouring row groups."""

    file: TableFile
    groups: range
    start: int
    stop: int

    def read(self, columns: Columns) -> Iterator[pa.Table]:
        end = 0
        for table in read_batches(self.file, columns, row_groups=self.groups):
            begin, end = end, end + len(table)
            if end > self.start:
                yield table[max(0, self.start - begin) : self.stop - begin]
            if end >= self.stop:
                return


@dataclass(frozen=True)
class Split:
    """The part of the input that one task reads."""

    number: int
    columns: Columns
    ranges: tuple[RowRange, ...]
    used: frozenset[str] | None = None
    """The keys whose bad values reject a row, if not all."""

    @property
    def rows(self) -> int:
        return sum(each.stop - each.start for each in self.ranges)

    def read(self, wanted: Mask | None = None) -> Iterator[tuple[str, pa.ChunkedArray, Records]]:
        """The file, ids and records of each batch: all rows in order, or those that `wanted` marks."""
        rest = np.ones(self.rows, bool) if wanted is None else wanted
        for each in self.ranges:
            own, rest = np.split(rest, [each.stop - each.start])
            for table in _gathered(_marked(each.read(self.columns), own)) if own.any() else ():
                ids = read_ids(table, self.columns, each.file.name)
                yield each.file.name, ids, read_records(table, self.columns, self.used)


def _marked(tables: Iterable[pa.Table], wanted: Mask) -> Iterator[pa.Table]:
    for table in tables:
        mask, wanted = np.split(wanted, [len(table)])
        yield from [keep_rows(table, mask)] if mask.any() else []


def _gathered(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Small tables joined, since a value is cleaned once in each. Arrow cannot join those with nested dictionaries."""
    held, rows, size = list[pa.Table](), 0, 0
    for table in tables:
        held, rows, size = [*held, table], rows + len(table), size + table.nbytes
        if rows >= _GATHERED_ROWS or size >= _GATHERED_BYTES or "dictionary" in str(table.schema.types):
            yield pa.concat_tables(held)
            held, rows, size = [], 0, 0
    yield from [pa.concat_tables(held)] if held else []


def make_splits(input: InputTable, limit: int | None = None, split_rows: int = SPLIT_ROWS) -> list[Split]:
    """Splits that hold the first `limit` rows, or all, each once and in order, whatever the files and row groups."""
    splits: list[list[RowRange]] = []
    room, left = 0, input.rows if limit is None else limit
    for each in (each for file in input.files for each in _ranges(file, split_rows)):
        rows = min(each.stop - each.start, left)
        if not rows:
            continue
        if rows > room or len(splits[-1]) == _MOST_RANGES:
            splits.append([])
            room = split_rows
        splits[-1].append(replace(each, stop=each.start + rows))
        room, left = room - rows, left - rows
    return [Split(number, input.columns, tuple(ranges), input.used) for number, ranges in enumerate(splits)]


def _ranges(file: TableFile, split_rows: int) -> Iterator[RowRange]:
    first = rows = 0
    for group, following in enumerate([*file.row_groups[1:], math.inf]):
        rows += file.row_groups[group] if file.row_groups else 0
        if rows + following > split_rows:
            step = math.ceil(rows / min(max(round(rows / split_rows), 1), _MOST_CUTS)) or 1
            for start in range(0, rows, step):
                yield RowRange(file, range(first, group + 1), start, min(start + step, rows))
            first, rows = group + 1, 0
