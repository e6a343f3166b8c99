"""What the columns of a table mean, and whether their types can mean it."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyarrow import types

from treeplan.errors import UsageError
from treeplan.settings import Columns

PANDAS_INDEX = "__index_level_"
PAIR_NAMES = ("key", "name")
"""What stands beside `value` in a list of attributes."""
_PARTITION = b"treeplan.partition"


def plain(kind: pa.DataType) -> pa.DataType:
    """The type of the values behind a dictionary or an extension."""
    if types.is_dictionary(kind):
        return plain(kind.value_type)
    return plain(kind.storage_type) if isinstance(kind, pa.BaseExtensionType) else kind


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view())


def is_list(kind: pa.DataType) -> bool:
    return isinstance(
        kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType | pa.LargeListViewType
    ) and not types.is_map(kind)


def pair_fields(kind: pa.DataType) -> tuple[int, int] | None:
    """Where the key and the value are, if this is a map or a list of key/value or name/value structs."""
    if types.is_map(kind):
        return 0, 1
    if is_list(kind) and types.is_struct(kind.value_type):
        names = [field.name.lower() for field in kind.value_type]
        if len(names) == 2 and "value" in names and names[1 - names.index("value")] in PAIR_NAMES:
            return 1 - names.index("value"), names.index("value")
    return None


def as_partition(column: pa.Field) -> pa.Field:
    return column.with_metadata((column.metadata or {}) | {_PARTITION: b""})


def is_partition(column: pa.Field) -> bool:
    return _PARTITION in (column.metadata or ())


def other_columns(schema: pa.Schema, columns: Columns) -> list[int]:
    """The positions of the columns that are not the id, the texts or the column of attributes."""
    roles = columns.id_column, columns.attributes_column, columns.text_column
    return [i for i, name in enumerate(schema.names) if name not in roles and not name.startswith(PANDAS_INDEX)]


def attribute_groups(schema: pa.Schema, columns: Columns) -> tuple[list[int], list[int], list[int]]:
    """The positions of the column of attributes, of the columns that are one key each, and of the partition keys."""
    nested, others = schema.get_all_field_indices(columns.attributes_column), other_columns(schema, columns)
    partitions = [i for i in others if is_partition(schema.field(i))]
    flat = [] if nested and not columns.other_columns else [i for i in others if i not in partitions]
    return nested, flat, partitions


def attribute_columns(schema: pa.Schema, columns: Columns) -> list[int]:
    """The positions of the columns that hold attributes."""
    return [place for group in attribute_groups(schema, columns) for place in group]


def fixed_keys(schema: pa.Schema, columns: Columns) -> list[str]:
    """The columns and struct fields that name attributes. A map's keys are in its rows, not here."""
    nested, flat, _ = attribute_groups(schema, columns)
    return list(_field_names([schema.field(i) for i in nested + flat], ""))


def _field_names(fields: Iterable[pa.Field], prefix: str) -> Iterator[str]:
    for field in fields:
        yield prefix + field.name
        kind = field.type
        while is_list(kind) and not pair_fields(kind):
            kind = kind.value_type
        if types.is_struct(kind):
            yield from _field_names(kind, f"{prefix}{field.name}.")


def require_column(schema: pa.Schema, column: str, flag: str, where: str) -> pa.DataType:
    """The type of the one column of that name."""
    found = schema.get_all_field_indices(column)
    if len(found) > 1:
        raise UsageError(f'{where} has {len(found)} columns named "{column}".', "Rename or drop all but one.")
    if not found:
        names = ", ".join(f'"{name}"' for name in schema.names[:20]) + (", ..." if len(schema.names) > 20 else "")
        fix = f"Add the column, or name the right one with {flag}." if flag else "Add the column."
        fix += " `treeplan prepare table --number-rows` adds ids." * (flag == "--id-column")
        raise UsageError(f'{where} has no column "{column}" (it has {names or "none"}).', fix)
    return schema.field(found[0]).type


def id_type(schema: pa.Schema, columns: Columns, where: str) -> pa.DataType:
    """The type that the ids have in the output: string or int64."""
    kind = require_column(schema, columns.id_column, "--id-column", where)
    if types.is_integer(plain(kind)) or types.is_decimal(plain(kind)):
        return pa.int64()
    if is_text(plain(kind)):
        return pa.string()
    reason = ", which cannot hold every id exactly" if types.is_floating(kind) else ""
    raise UsageError(
        f'The ids in column "{columns.id_column}" of {where} are of type {kind}{reason}.',
        "Store the ids as strings or integers.",
    )


def holds_attributes(kind: pa.DataType) -> bool:
    holds_nothing = types.is_null(kind.value_type if is_list(kind) else kind)
    return bool(pair_fields(kind)) or types.is_struct(kind) or is_text(kind) or holds_nothing


def check_attributes(schema: pa.Schema, columns: Columns, where: str) -> None:
    name = columns.attributes_column
    if name not in schema.names and name == Columns.attributes_column:
        if not attribute_columns(schema, columns):
            raise UsageError(f"{where} has no attributes.", f'Give it a column for each, or one column "{name}".')
        return
    if not holds_attributes(kind := plain(require_column(schema, name, "--attributes-column", where))):
        raise UsageError(
            f'Column "{name}" of {where} is of type {kind}.',
            "Store the attributes as list<struct<key, value>>, a map, a struct or a JSON string.",
        )


def check_texts(schema: pa.Schema, columns: Columns, where: str) -> None:
    kind = plain(require_column(schema, columns.text_column, "--text-column", where))
    inner = plain(kind.value_type) if is_list(kind) else kind
    if not (is_text(inner) or types.is_null(inner)):
        raise UsageError(
            f'Column "{columns.text_column}" of {where} is of type {kind}.',
            "Store the reference texts as strings or lists of strings.",
        )
