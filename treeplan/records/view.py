"""How the rows of one Parquet file appear in their table: partition values added, columns renamed, rows deleted."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import types

from treeplan.records import layout
from treeplan.records.infobox import canonical_key

FIELD_ID = b"PARQUET:field_id"
_DELTA_ID, _DELTA_NAME = b"delta.columnMapping.id", b"delta.columnMapping.physicalName"


@dataclass(frozen=True)
class TableSchema:
    """Today's columns of a Delta or Iceberg table. A file keeps the columns of the day it was written."""

    fields: pa.Schema
    by_id: bool = False
    names: Mapping[bytes, Sequence[str]] = field(default_factory=dict)
    """By id, what a column may be called in a file that has no ids."""

    def find(self, column: pa.Field, stored: Sequence[pa.Field]) -> int | None:
        """A table column's index among a file's columns, or a field's among those of a stored struct."""
        own = column.metadata or {}
        id = own.get(_DELTA_ID) or own.get(FIELD_ID, b"")
        ids = [(each.metadata or {}).get(FIELD_ID) for each in stored] if self.by_id else []
        if any(ids):
            return ids.index(id) if id in ids else None
        names = self.names.get(id) or [stored_name(column)]
        for spelled in str, str.lower:
            found = [spelled(each.name) for each in stored]
            if places := [found.index(name) for name in map(spelled, names) if name in found]:
                return places[0]
        return None

    def update(self, array: pa.Array, kind: pa.DataType) -> pa.Array:
        """Stored values with today's nested fields. A widened number is not cast, since its text is the same."""
        stored = array.type
        if types.is_struct(kind) and types.is_struct(stored) and kind.num_fields:
            fields, children = list(stored), array.flatten()
            places = [(self.find(each, fields), each.type) for each in kind]
            arrays = [pa.nulls(len(array)) if at is None else self.update(children[at], own) for at, own in places]
            return pa.StructArray.from_arrays(arrays, [each.name for each in kind])
        if types.is_map(kind) and types.is_map(stored):
            return pa.MapArray.from_arrays(array.offsets, array.keys, self.update(array.items, kind.item_type))
        if layout.is_list(kind) and isinstance(array, pa.ListArray | pa.LargeListArray):
            return type(array).from_arrays(array.offsets, self.update(array.values, kind.value_type))
        if types.is_timestamp(kind) and types.is_timestamp(stored):  # Spark's INT96 has lost its time zone.
            return array.view(pa.timestamp(stored.unit, kind.tz))
        return array


def stored_name(column: pa.Field) -> str:
    """With Delta's column mapping, a column keeps one name in the files, whatever the table calls it."""
    return (column.metadata or {}).get(_DELTA_NAME, column.name.encode()).decode()


class Column(NamedTuple):
    field: pa.Field
    """As the table has it."""
    stored: str | None
    """Its name in the file. Without one, every row has the `value`."""
    value: object = None


@dataclass(frozen=True)
class View:
    schema: TableSchema | None = None
    values: Mapping[str, object] = field(default_factory=dict)
    """The values of partition keys and of defaults. A column that the file has wins over them."""
    deleted: bytes = b""
    """A bit for each row, packed, since it travels with every task that reads the file."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """New names for columns, such as id for ID."""
    unread: frozenset[str] = frozenset()
    id_digits: bool = False
    """Whether numeric ids become strings."""

    def columns(self, stored: pa.Schema) -> list[Column]:
        """The columns to read from a file with this schema."""
        fields = list(stored)
        if self.schema:
            places = [(each, self.schema.find(each, fields)) for each in self.schema.fields]
            found = [Column(f, None if at is None else fields[at].name, self.values.get(f.name)) for f, at in places]
        else:
            taken = set(map(canonical_key, stored.names)) if self.values else ()
            found = [Column(each, each.name) for each in fields] + [
                Column(layout.as_partition(pa.field(key, pa.string())), None, value)
                for key, value in self.values.items()
                if canonical_key(key) not in taken
            ]
        return [
            each._replace(field=each.field.with_name(self.renamed.get(name, name)))
            for each in found
            if (name := each.field.name) not in self.unread
        ]

    def show(self, batch: pa.RecordBatch, columns: Iterable[Column]) -> pa.Table:
        """The rows as the table has them. `batch` holds those of `columns` that the file stores."""
        arrays: dict[str, list[pa.Array]] = {}
        for name, array in zip(batch.schema.names, batch.columns, strict=True):
            arrays.setdefault(name, []).append(array)  # Parquet lets columns share a name.
        shown = batch.select([])
        for own, stored, value in columns:
            if stored is None:
                array = pa.array([value], layout.plain(own.type)).take(np.zeros(len(batch), np.int8))
            else:
                array = arrays[stored].pop(0)
                array = self.schema.update(array, own.type) if self.schema else array
            shown = shown.append_column(own.with_type(array.type), array)
        return pa.Table.from_batches([shown])

    def kept(self, rows: int) -> np.ndarray:
        """For each of the file's rows, whether the table still has it."""
        return np.unpackbits(np.frombuffer(zlib.decompress(self.deleted), np.uint8), count=rows) == 0


def pack_deleted(positions: np.ndarray) -> bytes:
    if not len(positions):
        return b""
    deleted = np.zeros(positions.max() + 1, bool)
    deleted[positions] = True
    return zlib.compress(np.packbits(deleted).tobytes(), 1)


def keep_rows(table: pa.Table, mask: np.ndarray) -> pa.Table:
    try:
        return table if mask.all() else table.filter(mask)
    except pa.ArrowNotImplementedError:  # Arrow cannot filter every type, such as string_view.
        runs = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
        return pa.concat_tables([table[:0], *(table[start:stop] for start, stop in runs)]).combine_chunks()
