"""Arrow tables as records and reference texts.

Each distinct value is spelled once. One that cannot be read rejects its own row and no other.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from treeplan.records import layout
from treeplan.records.batch import Records, explode
from treeplan.records.flatten import Flattener, Part, Text
from treeplan.records.join import join_records
from treeplan.records.python import read_values
from treeplan.records.values import MAX_BYTES, SURELY_CLEAN, UNREADABLE, spell, spell_key, spell_lines
from treeplan.settings import Columns


def read_records(table: pa.Table, columns: Columns, used: frozenset[str] | None = None) -> Records:
    """Only a table with the wrong columns raises. A bad row is rejected, if the fault is in one of the `used` keys."""
    if not table.num_rows:
        return read_values([])
    if used is None:  # Otherwise every column may have been left unread.
        layout.check_attributes(table.schema, columns, "The table")
    nested, flat, partitions = layout.attribute_groups(table.schema, columns)
    if not (nested or flat or partitions):
        return read_values([None] * table.num_rows)
    if not nested:
        return _read(table.select(flat + partitions), False, used)
    records = _read(table.select(nested), True, used)
    for places in filter(None, (flat, partitions)):
        beside = _read(table.select(places), False, used)
        records = join_records(records, beside, first_wins=places is partitions)
    return records


def _read(table: pa.Table, nested: bool, used: frozenset[str] | None) -> Records:
    """One column that holds whole records, or a column for each key."""
    batches = []
    for batch in table.combine_chunks().to_batches():
        array = _unwrap(batch.column(0)) if nested else batch.to_struct_array()
        if layout.is_text(array.type):
            batches.append(read_values(array.cast(pa.large_binary()).to_pylist(), used))
        else:
            batches.append(Flattener(partial(_split, records=array), used=used).records(array))
    return Records(pa.concat_tables(records.table for records in batches))


def read_texts(column: pa.ChunkedArray) -> list[tuple[str, ...]]:
    """Each row's clean texts, from a column of strings or of lists. Blank and unreadable ones are left out."""
    (owners, _, codes), texts = Flattener(partial(_split, speller=spell)).cells(column.combine_chunks())
    rows: list[list[str]] = [[] for _ in range(len(column))]
    for owner, code in zip(owners.tolist(), codes.tolist(), strict=True):
        if isinstance(text := texts[code], str):
            rows[owner].append(text)
    return list(map(tuple, rows))


def _split(
    array: pa.Array, records: pa.Array | None = None, speller: Callable[[object], Text] = spell_lines
) -> Iterator[Part]:
    """A list of key/value structs is a map only where it is the `records` themselves."""
    array = _unwrap(array)
    kind, everyone = array.type, np.arange(len(array))
    if array.null_count == len(array):
        return
    if types.is_struct(kind):
        for field, child in zip(kind, array.flatten(), strict=True):
            yield Part(everyone, np.zeros_like(everyone), [field.name], child)
    elif (array is records or types.is_map(kind)) and (places := layout.pair_fields(kind)):
        as_list = array.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))) if types.is_map(kind) else array
        owners, pairs = explode(as_list)
        keys, values = (pairs.flatten()[place] for place in places)
        yield Part(owners, *_spell_distinct(_unwrap(keys), spell_key), values)
    elif layout.is_list(kind):
        owners, items = explode(array)
        yield Part.of_lists(owners, items, np.asarray(items.is_valid()) & types.is_nested(items.type))
    else:
        yield Part(everyone, *_spell_distinct(array, speller))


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


def _spell_distinct(array: pa.Array, speller: Callable[[object], Text]) -> tuple[np.ndarray, list[Text]]:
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
        return codes, _spell_texts(array, speller)
    return codes, [_spell_scalar(scalar, speller) for scalar in array] or [speller(None)]


def _spell_texts(array: pa.Array, speller: Callable[[object], Text]) -> list[Text]:
    """Of bytes or integers. Most are spelled as Arrow has them, and Python looks only at the others."""
    try:
        texts = array.cast(pa.large_string())
    except pa.ArrowInvalid:
        return list(map(speller, array.to_pylist()))
    is_clean = pc.and_(pc.match_substring_regex(texts, SURELY_CLEAN), pc.less_equal(pc.binary_length(texts), MAX_BYTES))
    spelled, others = texts.to_numpy(zero_copy_only=False), np.flatnonzero(pc.invert(is_clean.fill_null(False)))
    for place, value in zip(others.tolist(), array.take(others).to_pylist(), strict=True):
        spelled[place] = speller(value)
    return spelled.tolist()


def _spell_scalar(scalar: pa.Scalar, speller: Callable[[object], Text]) -> Text:
    try:
        return speller(scalar.as_py())
    except (ArithmeticError, ValueError, KeyError):  # A date out of range, or an unknown time zone.
        return UNREADABLE
