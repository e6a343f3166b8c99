"""The first pass over the input: cut it into splits, fingerprint every row, count the keys, refuse a repeated id."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from treeplan.contracts.manifest import KeyCounts
from treeplan.errors import UsageError
from treeplan.pipelines.generate.diff import Fingerprinter, Fingerprints, Mask, from_bytes, has_id, sharing_an_id
from treeplan.records.arrow import read_ids, read_records
from treeplan.records.batch import Records, distinct_pairs
from treeplan.records.infobox import canonical_key
from treeplan.records.parquet import InputTable, TableFile, read_batches
from treeplan.settings import Columns

SPLIT_ROWS = 50_000
_MOST_RANGES = 64
_MOST_CUTS = 4
"""A row group can only be read from its start, so each cut decodes again the rows before it."""
_MOST_UNKNOWN_KEYS = 1000
"""A map may have new keys in every row."""
_SUSPECTS = 10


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

    @property
    def rows(self) -> int:
        return sum(each.stop - each.start for each in self.ranges)

    def read(self, wanted: Mask | None = None) -> Iterator[tuple[str, pa.ChunkedArray, Records]]:
        """The file, ids and records of each batch: all rows in order, or those that `wanted` marks."""
        rest = np.ones(self.rows, bool) if wanted is None else wanted
        for each in self.ranges:
            own, rest = np.split(rest, [each.stop - each.start])
            for table in each.read(self.columns) if own.any() else ():
                mask, own = np.split(own, [len(table)])
                with suppress(pa.ArrowNotImplementedError):  # Arrow cannot filter every type, such as string_view.
                    table, mask = table if mask.all() else table.filter(mask), mask[mask]
                ids, records = read_ids(table, self.columns, each.file.name), read_records(table, self.columns)
                if mask.any():
                    yield each.file.name, ids.filter(mask), Records(records.table.filter(mask))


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
    return [Split(number, input.columns, tuple(ranges)) for number, ranges in enumerate(splits)]


def _ranges(file: TableFile, split_rows: int) -> Iterator[RowRange]:
    first = rows = 0
    for group, following in enumerate([*file.row_groups[1:], math.inf]):
        rows += file.row_groups[group] if file.row_groups else 0
        if rows + following > split_rows:
            step = math.ceil(rows / min(max(round(rows / split_rows), 1), _MOST_CUTS)) or 1
            for start in range(0, rows, step):
                yield RowRange(file, range(first, group + 1), start, min(start + step, rows))
            first, rows = group + 1, 0


class ScannedSplit(NamedTuple):
    split: Split
    fingerprints: Fingerprints
    """In the order of its rows."""
    size: int
    """The bytes that its ids and records take in Arrow."""


class KeyCounter:
    """How many rows have each key, in bounded memory."""

    def __init__(self, known_keys: frozenset[str]) -> None:
        self._known_keys = known_keys
        self.known: Counter[str] = Counter()
        self.unknown: Counter[str] = Counter()

    def add(self, counts: dict[str, int]) -> None:
        for key, rows in counts.items():
            (self.known if canonical_key(key) in self._known_keys else self.unknown)[key] += rows
        if len(self.unknown) > _MOST_UNKNOWN_KEYS:
            self.unknown = Counter(dict(self.unknown.most_common(_MOST_UNKNOWN_KEYS)))

    def result(self) -> KeyCounts:
        return KeyCounts(known=_under_one_spelling(self.known), unknown=_under_one_spelling(self.unknown))


def scan(split: Split, fingerprinter: Fingerprinter) -> dict[str, Any]:
    """Report a split's fingerprints, its size in memory, and how many rows have each key."""
    fingerprints, size, keys = [], 0, KeyCounter(fingerprinter.known_keys)
    for _, ids, records in split.read():
        fingerprints.append(fingerprinter(ids, records))
        size += records.plain(id=ids).nbytes
        owners, codes, distinct = records.coded
        names = pa.array([key for key, _ in distinct], pa.large_string()).dictionary_encode()
        rows = np.bincount(distinct_pairs(owners, names.indices.to_numpy()[codes])[2])
        keys.add(dict(zip(names.dictionary.to_pylist(), rows.tolist(), strict=True)))
    if sum(map(len, fingerprints)) != split.rows:
        raise UsageError("An input file has fewer rows than its footer says.", "Write the input again.")
    counts = pa.array((keys.known + keys.unknown).items(), pa.struct({"key": pa.large_string(), "rows": pa.int64()}))
    return {"split": split.number, "fingerprints": np.concatenate(fingerprints).tobytes(), "size": size, "keys": counts}


def sort_fingerprints(scanned: Sequence[ScannedSplit]) -> Fingerprints:
    """The whole input's fingerprints in order. Refuses a repeated id."""
    ordered = np.concatenate([from_bytes(b""), *(each.fingerprints for each in scanned)])
    ordered.sort()
    suspects = sharing_an_id(ordered)
    files: dict[str | int, str] = {}
    for split, fingerprints, _ in scanned if len(suspects) else ():  # Two ids may hash alike, so look at the ids.
        for file, ids, _ in split.read(has_id(suspects[:_SUSPECTS], fingerprints)):
            for id in ids.to_pylist():
                if id in files:
                    where = f"twice in {file}" if files[id] == file else f"in {files[id]} and {file}"
                    others = f", and {len(suspects) - 1:,} more rows repeat an id" if len(suspects) > 1 else ""
                    raise UsageError(
                        f"The id {id!r:.200} stands {where}{others}.",
                        "Remove the repeats, or name a column of unique ids with --id-column.",
                    )
                files[id] = file
    return ordered


def _under_one_spelling(counts: Counter[str]) -> dict[str, int]:
    spellings: dict[str, str] = {}
    merged: Counter[str] = Counter()
    for key, rows in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        merged[spellings.setdefault(canonical_key(key), key)] += rows
    return dict(merged.most_common())
