"""The mark of a record's facts, by which an override is known to have gone out of date.

A mark is `m1-` and 64-bit words in hexadecimal. The first word has a digest of the model's keys, and a checksum. Each
other has a digest of one key, and one of its values. Editors' sheets store marks: a change here needs a new format.
"""

import re
from collections.abc import Collection, Mapping
from hashlib import blake2b
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.errors import UsageError
from treeplan.records.batch import Records
from treeplan.records.infobox import canonical_key

FORMAT = "m1-"
_DIGITS = 16
_LOW = 0xFFFFFFFF
_DECIMAL = re.compile(r"-?\d+\.\d*0")


def mark(records: Records, keys: Collection[str]) -> pa.Array:
    """Each record's mark. `keys` are the model's canonical keys, and no other key counts."""
    rows, facts, _ = _facts(records, keys)
    starts = np.searchsorted(rows, np.arange(len(records) + 1))
    key_sets = np.full(len(records), _key_set(keys), np.uint64)
    words = np.insert(facts, starts[:-1], key_sets << 32 | _checksums(key_sets, rows, facts))
    digits, ends = words.astype(">u8").tobytes().hex(), (_DIGITS * (starts + np.arange(len(starts)))).tolist()
    return pa.array([FORMAT + digits[start:end] for start, end in pairwise(ends)], pa.string())


def changed_keys(marks: pa.Array | pa.ChunkedArray, records: Records, keys: Collection[str]) -> list[str | None]:
    """For each row, a key whose values are not those of its mark; None if the mark holds, or is null.

    Under a model with other keys than the mark's, only the keys that both know are judged. A key that the record has
    lost is spelled as in `keys`, or as its value there if `keys` is a mapping such as a card's `key_names`.
    """
    changed = np.full(len(records), None, object)
    marked = np.flatnonzero(marks.is_valid())
    if not len(marked):
        return changed.tolist()
    if len(marked) < len(records):
        marks, records = marks.take(marked), Records(records.table.take(marked))
    key_sets, old_rows, old, whole = _parse(marks)
    if not whole.all():
        raise UsageError("A mark of an override's facts is damaged.", "Write the sheet again with treeplan review.")
    rows, facts, labels = _facts(records, keys)
    names = {_digest(key): keys[key] if isinstance(keys, Mapping) else key for key in sorted(keys)}

    cells, old_cells = rows << 32 | facts >> 32, old_rows << 32 | old >> 32
    places = np.searchsorted(cells, old_cells)
    found = places < len(cells)
    found[found] = cells[places[found]] == old_cells[found]
    differs = key_sets[rows] == _key_set(keys)  # What is left of this, once the mark's keys are judged, was added.
    differs[places[found]] = facts[places[found]] != old[found]
    lost = ~found & np.isin(old >> 32, np.array(list(names), np.uint64))

    for owners, spelled in (
        (old_rows[lost], np.array([names[key] for key in (old[lost] >> 32).tolist()], object)),
        (rows[differs], labels[differs]),
    ):
        owners, firsts = np.unique(owners, return_index=True)
        changed[marked[owners]] = spelled[firsts]
    return changed.tolist()


def is_whole(marks: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Which of these texts are marks as they were written. A null is whole."""
    well_formed = pc.match_substring_regex(marks, rf"^{FORMAT}([0-9a-f]{{{_DIGITS}}})+$").fill_null(False)
    whole = np.array(marks.is_null())
    whole[np.flatnonzero(well_formed)] = _parse(marks.filter(well_formed))[3]
    return whole


def _facts(records: Records, keys: Collection[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`rows, facts, labels`: a word for each known key of each row, in order, and the key as that row spells it."""
    owners, codes, distinct = records.coded
    known = {label: _digest(key) << 32 for label in dict(distinct) if (key := canonical_key(label)) in keys}
    words = [known[label] | _digest(_plain(value)) if label in known else 0 for label, value in distinct]
    ordered, ranks = np.unique(np.array(words, np.uint64), return_inverse=True)
    places = np.flatnonzero(ordered[ranks][codes])
    places = places[np.unique((owners << 32 | ranks[codes])[places], return_index=True)[1]]  # A list is a set.
    rows, values = owners[places].astype(np.uint64), ordered[ranks[codes[places]]]
    starts = np.unique(rows << 32 | values >> 32, return_index=True)[1]
    facts = values[starts] >> 32 << 32 | np.add.reduceat(values, starts) & _LOW
    return rows[starts], facts, np.array([label for label, _ in distinct], object)[codes[places[starts]]]


def _plain(value: str) -> str:
    """As a typed column would spell it, so that `4.50` and `TRUE` in a CSV file are `4.5` and `true` in Parquet."""
    if value[-1] == "0" and _DECIMAL.fullmatch(value):
        return value.rstrip("0").removesuffix(".")
    return value.lower() if value in ("True", "TRUE", "False", "FALSE") else value


def _parse(marks: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """`key_sets, rows, facts, whole` of well-formed marks."""
    words = np.frombuffer(bytes.fromhex("".join(marks.to_pylist()).replace(FORMAT, "")), ">u8").astype(np.uint64)
    sizes = np.asarray(pc.binary_length(marks), np.int64) // _DIGITS
    starts = np.cumsum(sizes) - sizes
    key_sets, facts = words[starts] >> 32, np.delete(words, starts)
    rows = np.repeat(np.arange(len(marks), dtype=np.uint64), sizes - 1)
    return key_sets, rows, facts, _checksums(key_sets, rows, facts) == words[starts] & _LOW


def _checksums(key_sets: np.ndarray, rows: np.ndarray, facts: np.ndarray) -> np.ndarray:
    sums = key_sets.copy()
    np.add.at(sums, rows, facts * 0x9E3779B97F4A7C15 >> 32)
    return sums & _LOW


def _key_set(keys: Collection[str]) -> int:
    return _digest("\0".join(sorted(keys)))


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=4).digest())
