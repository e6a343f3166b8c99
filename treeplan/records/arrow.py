"""Arrow tables as records.

The work is done a column at a time, and Python sees each distinct value once. Text leaves Arrow as bytes and
other values one by one, so a value that cannot be read rejects its own row and no other.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from treeplan.errors import UsageError
from treeplan.records import layout
from treeplan.records.infobox import Attribute, Record, Rejection
from treeplan.records.python import make_attribute, read_record
from treeplan.records.values import (
    EMPTY,
    MAX_ATTRIBUTES,
    MAX_BYTES,
    MAX_DEPTH,
    TOO_LARGE,
    UNREADABLE,
    spell,
    spell_key,
)
from treeplan.settings import Columns


def read_records(table: pa.Table, columns: Columns) -> list[Record | Rejection]:
    """One record for each row. Only a table of the wrong shape raises; a bad row is a `Rejection`."""
    if not table.num_rows:
        return []
    layout.check_attributes(table.schema, columns, "The table")
    records: list[Record | Rejection] = []
    for batch in table.select(layout.attribute_columns(table.schema, columns)).combine_chunks().to_batches():
        nested = columns.attributes_column in batch.schema.names
        array = _unwrap(batch.column(0)) if nested else batch.to_struct_array()
        if layout.is_text(array.type):
            records += map(read_record, array.cast(pa.large_binary()).to_pylist())
        else:
            records += _Flattener().records(array)
    return records


def read_ids(table: pa.Table, columns: Columns, where: str = "The table") -> pa.ChunkedArray:
    """The ids as string or int64, exactly."""
    kind = layout.id_type(table.schema, columns, where)
    ids = table.column(columns.id_column)
    try:
        ids = ids.cast(kind)
        ids.validate(full=True)
    except pa.ArrowInvalid:
        fault = "is not valid UTF-8" if kind == pa.string() else "does not fit a signed 64-bit integer"
        raise UsageError(f"{where} has an id that {fault}.", "Store the ids as UTF-8 strings.") from None
    if ids.null_count:
        raise UsageError(f'{where} has rows whose "{columns.id_column}" is null.', "Give every row an id.")
    return ids


def optional_ids(table: pa.Table, columns: Columns) -> list[str | int | None]:
    """Ids where they only label rows: they may be missing, null or repeated."""
    if columns.id_column not in table.schema.names:
        return [None] * table.num_rows
    ids = table.column(columns.id_column)
    if layout.id_type(table.schema, columns, "The table") == pa.int64():
        return ids.to_pylist()
    return [raw if raw is None else raw.decode(errors="replace") for raw in ids.cast(pa.large_binary()).to_pylist()]


def read_texts(column: pa.ChunkedArray) -> list[tuple[str, ...]]:
    """Each row's clean texts, from a column of strings or of lists. Blank and unreadable ones are left out."""
    rows: list[tuple[str, ...]] = []
    for chunk in map(_unwrap, column.chunks):
        owners, items = _explode(chunk) if layout.is_list(chunk.type) else (np.arange(len(chunk)), chunk)
        codes, texts = _spell_distinct(_unwrap(items), spell)
        found: list[list[str]] = [[] for _ in range(len(chunk))]
        for owner, code in zip(owners.tolist(), codes.tolist(), strict=True):
            if isinstance(text := texts[code], str) and text:
                found[owner].append(text)
        rows += map(tuple, found)
    return rows


class _Keys(NamedTuple):
    """Element `i` of an array stands under the key `names[codes[i]]`. None is the record itself."""

    codes: np.ndarray
    names: list[str | Rejection | None]

    def take(self, owners: np.ndarray) -> "_Keys":
        return _Keys(self.codes[owners], self.names)


class _Found(NamedTuple):
    """Element `owners[i]` of an array holds the cell `cells[i]`. Owners never fall."""

    owners: np.ndarray
    cells: np.ndarray


_NOTHING = _Found(np.empty(0, np.int64), np.empty(0, np.int64))


class _Flattener:
    """Turns nested arrays into cells: the distinct attributes, and faults, that their rows share."""

    def __init__(self) -> None:
        self.cells: list[Attribute | Rejection | None] = [TOO_LARGE]
        self.sizes = [0]

    def records(self, array: pa.Array) -> list[Record | Rejection]:
        rows = len(array)
        keys = _Keys(np.zeros(rows, np.int64), [None])
        fields = layout.pair_fields(array.type)
        owners, cells = self._pairs(array, fields, keys, 1) if fields else self._any(array, keys, 0)

        counts = np.bincount(owners, minlength=rows)
        ends = counts.cumsum().tolist()
        flat = tuple(np.fromiter(self.cells, object, len(self.cells))[cells])
        records: list[Record | Rejection] = [flat[a:b] or EMPTY for a, b in zip([0, *ends], ends, strict=False)]

        sizes = np.array(self.sizes)[cells]
        for row in np.flatnonzero((counts > MAX_ATTRIBUTES) | (np.bincount(owners, sizes, rows) > MAX_BYTES)):
            records[row] = TOO_LARGE
        for fault in np.flatnonzero(sizes == 0)[::-1]:  # Backwards, so that a row names its first fault.
            records[owners[fault]] = flat[fault]
        return records

    def _any(self, array: pa.Array, keys: _Keys, depth: int) -> _Found:
        array = _unwrap(array)
        if array.null_count == len(array):
            return _NOTHING
        if not types.is_nested(array.type):
            return self._values(array, keys)
        if depth >= MAX_DEPTH:
            owners = np.flatnonzero(array.is_valid())
            return _Found(owners, np.zeros_like(owners))
        if types.is_struct(array.type):
            return self._struct(array, keys, depth + 1)
        if types.is_map(array.type):
            return self._pairs(array, (0, 1), keys, depth + 1)
        if layout.is_list(array.type):
            owners, items = _explode(array)
            found = self._any(items, keys.take(owners), depth + 1)
            return _Found(owners[found.owners], found.cells)
        return self._values(array, keys)

    def _struct(self, array: pa.StructArray, keys: _Keys, depth: int) -> _Found:
        parts = [
            self._any(child, _Keys(keys.codes, [_join(name, field.name) for name in keys.names]), depth)
            for field, child in zip(array.type, array.flatten(), strict=True)
        ]
        owners, cells = map(np.concatenate, zip(_NOTHING, *parts, strict=True))
        order = np.argsort(owners, kind="stable")
        return _Found(owners[order], cells[order])

    def _pairs(self, array: pa.Array, fields: tuple[int, int], keys: _Keys, depth: int) -> _Found:
        if types.is_map(array.type):
            array = array.cast(pa.list_(pa.struct([array.type.key_field, array.type.item_field])))
        owners, pairs = _explode(array)
        children = pairs.flatten()
        own_codes, own_names = _spell_distinct(_unwrap(children[fields[0]]), spell_key)
        codes, distinct = _distinct_pairs(keys.codes[owners], own_codes, len(own_names))
        names: list[str | Rejection | None] = [_join(keys.names[outer], own_names[own]) for outer, own in distinct]
        found = self._any(children[fields[1]], _Keys(codes, names), depth)
        return _Found(owners[found.owners], found.cells)

    def _values(self, array: pa.Array, keys: _Keys) -> _Found:
        value_codes, texts = _spell_distinct(array, spell)
        owners = np.flatnonzero(np.fromiter(map(bool, texts), bool, len(texts))[value_codes])
        codes, distinct = _distinct_pairs(keys.codes[owners], value_codes[owners], len(texts))
        first = len(self.cells)
        for key_code, value_code in distinct:
            key = keys.names[key_code]
            cell, size = make_attribute(key, texts[value_code]) if isinstance(key, str) else (key or UNREADABLE, 0)
            self.cells.append(cell)
            self.sizes.append(size)
        return _Found(owners, codes + first)


def _join(outer: str | Rejection | None, key: str | Rejection) -> str | Rejection:
    if outer is None or isinstance(key, Rejection):
        return key
    return outer if isinstance(outer, Rejection) else f"{outer}.{key}"


def _distinct_pairs(left: np.ndarray, right: np.ndarray, right_count: int) -> tuple[np.ndarray, list[tuple[int, int]]]:
    distinct, codes = np.unique(left * right_count + right, return_inverse=True)
    return codes, [divmod(pair, right_count) for pair in distinct.tolist()]


def _unwrap(array: pa.Array) -> pa.Array:
    """Undo encodings that say nothing about the values."""
    kind = array.type
    if types.is_dictionary(kind):
        values = array.dictionary
        return _unwrap((values.cast(pa.large_binary()) if layout.is_text(values.type) else values).take(array.indices))
    if types.is_run_end_encoded(kind):
        return _unwrap(pc.run_end_decode(array))
    if isinstance(kind, pa.BaseExtensionType) and not isinstance(kind, pa.UuidType | pa.Bool8Type):
        return _unwrap(array.storage)
    return array


def _explode(lists: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """The items of all lists, and for each the list that it came from."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return np.repeat(np.arange(len(lists)), lengths), lists.flatten()


def _spell_distinct(
    array: pa.Array, speller: Callable[[object], str | Rejection]
) -> tuple[np.ndarray, list[str | Rejection]]:
    """Element `i` reads as `texts[codes[i]]`."""
    kind = array.type
    if types.is_floating(kind):  # Through NumPy, which keeps the width of a float.
        floats, codes = np.unique(array.to_numpy(zero_copy_only=False), return_inverse=True)
        return codes, [speller(value) for value in floats]
    if layout.is_text(kind):
        array = array.cast(pa.large_binary())
    elif getattr(kind, "unit", None) == "ns":  # Python's times stop at microseconds.
        coarse = pa.timestamp("us", kind.tz) if types.is_timestamp(kind) else None
        array = array.cast(coarse or (pa.time64("us") if types.is_time(kind) else pa.duration("us")), safe=False)
    try:
        encoded = array.dictionary_encode(null_encoding="encode")
        codes, array = encoded.indices.fill_null(0).to_numpy().astype(np.int64), encoded.dictionary
    except pa.ArrowNotImplementedError:
        codes = np.arange(len(array))
    if layout.is_text(kind) or types.is_integer(kind):
        return codes, [speller(value) for value in array.to_pylist()]
    return codes, [_spell_scalar(scalar, speller) for scalar in array] or [speller(None)]


def _spell_scalar(scalar: pa.Scalar, speller: Callable[[object], str | Rejection]) -> str | Rejection:
    try:
        return speller(scalar.as_py())
    except (ArithmeticError, ValueError, KeyError):  # A date out of range, or an unknown time zone.
        return UNREADABLE
