"""The first pass over the input: fingerprint every row, count the keys, refuse a repeated id."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from treeplan.contracts.fingerprints import Fingerprinting, Fingerprints, from_bytes, to_text
from treeplan.contracts.manifest import KeyCounts
from treeplan.errors import UsageError
from treeplan.pipelines.generate.ledger import has_id, sharing_an_id
from treeplan.pipelines.generate.splits import Split
from treeplan.records.batch import distinct_pairs
from treeplan.records.infobox import canonical_key, without_items

_MOST_UNKNOWN_KEYS = 1000
"""A map may have new keys in every row."""
_SUSPECTS = 10


class ScannedSplit(NamedTuple):
    split: Split
    fingerprints: Fingerprints
    """In the order of its rows."""
    size: int
    """The bytes that its ids, fingerprints and records take in Arrow."""


class KeyCounter:
    """How many rows have each key, in bounded memory."""

    def __init__(self, known_keys: frozenset[str]) -> None:
        self._known_keys = known_keys
        self.known: Counter[str] = Counter()
        self.unknown: Counter[str] = Counter()

    def add(self, counts: dict[str, int]) -> None:
        for key, rows in counts.items():
            (self.known if canonical_key(key) in self._known_keys else self.unknown)[without_items(key)] += rows
        if len(self.unknown) > _MOST_UNKNOWN_KEYS:
            self.unknown = Counter(dict(self.unknown.most_common(_MOST_UNKNOWN_KEYS)))

    def result(self) -> KeyCounts:
        return KeyCounts(known=_under_one_spelling(self.known), unknown=_under_one_spelling(self.unknown))


def scan(split: Split, fingerprinter: Fingerprinting, known_keys: frozenset[str]) -> dict[str, Any]:
    """Report a split's fingerprints, its size in memory, and how many rows have each key."""
    fingerprints, size, keys = [], 0, KeyCounter(known_keys)
    for _, ids, records in split.read():
        fingerprints.append(fingerprinter(ids, records))
        size += records.plain(id=ids, fingerprint=to_text(fingerprints[-1])).nbytes
        owners, codes, key_of, _, labels, _ = records.columns
        rows = np.bincount(distinct_pairs(owners, key_of[codes])[2], minlength=len(labels))
        keys.add(dict(zip(labels, rows.tolist(), strict=True)))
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


def split_numbers(scanned: Sequence[ScannedSplit], ordered: Fingerprints) -> np.ndarray:
    """For each of the input's fingerprints in order, its split."""
    numbers = np.zeros(len(ordered), np.int32)
    for split, fingerprints, _ in scanned:
        numbers[np.searchsorted(ordered, fingerprints)] = split.number
    return numbers


def _under_one_spelling(counts: Counter[str]) -> dict[str, int]:
    spellings: dict[str, str] = {}
    merged: Counter[str] = Counter()
    for key, rows in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        merged[spellings.setdefault(canonical_key(key), key)] += rows
    return dict(merged.most_common())
