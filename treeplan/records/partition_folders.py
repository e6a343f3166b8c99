"""Folders named KEY=VALUE: the values that they give plain files, and the part of a table that they select."""

import datetime as dt
from dataclasses import replace
from decimal import Decimal
from fnmatch import fnmatchcase
from urllib.parse import unquote

from treeplan.errors import UsageError
from treeplan.records.contents import Contents

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_ANY_FILE = {"*", "**", "*.parquet"}


def hive_values(name: str) -> dict[str, object]:
    """The values in the folders on the way to a plain file."""
    pairs = (folder.partition("=") for folder in name.split("/")[:-1])
    return {
        _unescaped(key): None if value == _HIVE_NULL else _unescaped(value)
        for key, equals, value in pairs
        if key and equals
    }


def names_partitions(names: list[str]) -> bool:
    """Whether the names in a path below a table choose by nothing but partition values."""
    return all("=" in name or name in _ANY_FILE for name in names)


def select_partition(table: Contents, names: list[str], url: str) -> Contents:
    """The files for which the table has logged the values in `names`, wherever those files lie."""
    is_iceberg = table.snapshot is not None and table.snapshot.format == "iceberg"
    files = table.files
    for name in names:
        if name in _ANY_FILE:
            continue
        key, _, text = (name.replace("+", " ") if is_iceberg else name).partition("=")  # Iceberg writes + for a space.
        key = _unescaped(key)
        if unsorted := [file for file in files if key not in file.partition]:
            raise UsageError(
                f'The rows of {url} cannot be told from the others: {unsorted[0].name} is not partitioned by "{key}".',
                "Check the key, and name the table's own folder. Or rewrite its older files with today's partitions.",
            )
        null = "null" if is_iceberg else _HIVE_NULL
        files = [file for file in files if _matches(text, file.partition[key], null)]
        if not files:
            raise UsageError(f"The table has no data files at {url}.", "Check the path, or name the table's folder.")
    return replace(table, files=files)


def _matches(escaped: str, value: object, null: str) -> bool:
    """Writers spell one value in several ways, such as 1 and 1.0, so the text is read as the value's type."""
    if "*" in escaped:
        return fnmatchcase(null if value is None else str(value), _unescaped(escaped))
    text = _unescaped(escaped)
    try:
        match value:
            case None:
                return text == null
            case bool():
                return text.lower() == str(value).lower()
            case int() | float() | Decimal():
                return Decimal(text) == Decimal(str(value))
            case dt.datetime():
                moment = dt.datetime.fromisoformat(text)
                return moment.replace(tzinfo=moment.tzinfo or value.tzinfo) == value
            case _:
                return text == str(value)
    except (ValueError, ArithmeticError):
        return False


def _unescaped(text: str) -> str:
    return unquote(text).encode(errors="replace").decode()  # A file's name need not be Unicode.
