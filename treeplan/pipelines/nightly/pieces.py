"""The input cut into pieces of a size that suits one task, whatever its files and row groups are."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress

import pyarrow as pa

from treeplan import storage
from treeplan.pipelines.nightly.fingerprints import Mask
from treeplan.records.arrow import read_ids, read_records
from treeplan.records.infobox import Record, Rejection
from treeplan.records.parquet import InputFile, Source, read_batches
from treeplan.settings import Columns

PIECE_ROWS = 50_000
_MOST_STRETCHES = 64
_MOST_CUTS = 4
"""A row group can only be read from its start, so each cut decodes again the rows before it."""


@dataclass(frozen=True)
class Stretch:
    """Rows `start` up to `stop`, counted from the first of some neighbouring row groups."""

    file: InputFile
    groups: range
    start: int
    stop: int


@dataclass(frozen=True)
class Batch:
    file: str
    ids: list[str | int]
    records: list[Record | Rejection]


@dataclass(frozen=True)
class Piece:
    url: str
    columns: Columns
    stretches: tuple[Stretch, ...]

    @property
    def rows(self) -> int:
        return sum(stretch.stop - stretch.start for stretch in self.stretches)

    def read(self, wanted: Mask | None = None) -> Iterator[Batch]:
        """All rows in order, or those that `wanted` marks. The others never become Python objects."""
        done = 0
        for stretch in self.stretches:
            rows = stretch.stop - stretch.start
            own = None if wanted is None else wanted[done : done + rows]
            done += rows
            if own is None or own.any():
                yield from self._read_stretch(stretch, own)

    def _read_stretch(self, stretch: Stretch, wanted: Mask | None) -> Iterator[Batch]:
        fs, _ = storage.resolve(self.url)
        end = 0
        for table in read_batches(fs, stretch.file, self.columns, row_groups=stretch.groups):
            begin, end = end, end + len(table)
            low, high = max(begin, stretch.start), min(end, stretch.stop)
            if low < high:
                own = None if wanted is None else wanted[low - stretch.start : high - stretch.start]
                yield self._batch(table.slice(low - begin, high - low), stretch.file.name, own)
            if end >= stretch.stop:
                return

    def _batch(self, table: pa.Table, file: str, wanted: Mask | None) -> Batch:
        try:
            chosen = table if wanted is None else table.filter(wanted)
        except pa.ArrowNotImplementedError:  # Arrow cannot filter every type, such as string_view.
            assert wanted is not None
            whole = self._batch(table, file, None)
            return Batch(file, list(compress(whole.ids, wanted)), list(compress(whole.records, wanted)))
        return Batch(file, read_ids(chosen, self.columns, file).to_pylist(), read_records(chosen, self.columns))


def cut(source: Source, limit: int | None = None, piece_rows: int = PIECE_ROWS) -> list[Piece]:
    """Pieces that hold the first `limit` rows, or all, each once and in order."""
    pieces: list[list[Stretch]] = []
    room, left = 0, source.rows if limit is None else limit
    for stretch in (stretch for file in source.files for stretch in _stretches(file, piece_rows)):
        rows = min(stretch.stop - stretch.start, left)
        if not rows:
            continue
        if rows > room or len(pieces[-1]) == _MOST_STRETCHES:
            pieces.append([])
            room = piece_rows
        pieces[-1].append(replace(stretch, stop=stretch.start + rows))
        room, left = room - rows, left - rows
    return [Piece(source.url, source.columns, tuple(stretches)) for stretches in pieces]


def _stretches(file: InputFile, piece_rows: int) -> Iterator[Stretch]:
    first = rows = 0
    for group, following in enumerate([*file.row_groups[1:], math.inf]):
        rows += file.row_groups[group] if file.row_groups else 0
        if rows + following > piece_rows:
            step = math.ceil(rows / min(max(round(rows / piece_rows), 1), _MOST_CUTS)) or 1
            for start in range(0, rows, step):
                yield Stretch(file, range(first, group + 1), start, min(start + step, rows))
            first, rows = group + 1, 0
