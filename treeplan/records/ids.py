"""A table's ids, as strings or as 64-bit integers."""

import pyarrow as pa

from treeplan.errors import UsageError
from treeplan.records import layout
from treeplan.settings import Columns


def read_ids(table: pa.Table, columns: Columns, where: str = "The table") -> pa.ChunkedArray:
    """The ids as string or int64, exactly."""
    kind = layout.id_type(table.schema, columns, where)
    ids = table.column(columns.id_column)
    try:
        ids = _whole(ids).cast(kind)
        ids.validate(full=True)
    except pa.ArrowInvalid:
        fault = "is not valid UTF-8" if kind == pa.string() else "is not a whole number of at most 64-bit size"
        raise UsageError(f"{where} has an id that {fault}.", "Store the ids as UTF-8 strings.") from None
    if ids.null_count:
        raise UsageError(f'{where} has rows whose "{columns.id_column}" is null.', "Give every row an id.")
    return ids


def optional_ids(table: pa.Table, columns: Columns) -> list[str | int | None]:
    """Ids where they only label rows: they may be missing, null or repeated."""
    if columns.id_column not in table.schema.names:
        return [None] * table.num_rows
    ids = table.column(columns.id_column)
    if pa.types.is_integer(layout.plain(ids.type)):
        return ids.to_pylist()
    if layout.id_type(table.schema, columns, "The table") == pa.int64():
        return [id if id is None else int(id) if id == int(id) else str(id) for id in ids.to_pylist()]
    return [raw if raw is None else raw.decode(errors="replace") for raw in ids.cast(pa.large_binary()).to_pylist()]


def as_digits(ids: pa.ChunkedArray, where: str) -> pa.ChunkedArray:
    """Numeric ids as strings, for a table in which some are too large for 64 bits."""
    try:
        return _whole(ids).cast(pa.string())
    except pa.ArrowInvalid:
        raise UsageError(f"{where} has an id that is not a whole number.", "Store the ids as strings.") from None


def _whole(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """Raises if a decimal has a fraction."""
    return ids.cast(pa.decimal256(76, 0)) if pa.types.is_decimal(layout.plain(ids.type)) else ids
