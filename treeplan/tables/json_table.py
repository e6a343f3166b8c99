"""JSON records as columns: on lines, in an array, or in one array inside a wrapper. A number keeps its digits."""

from collections.abc import Callable, Iterator
from typing import IO, Any

import pyarrow as pa

from treeplan.errors import UsageError
from treeplan.records.infobox import ITEMS
from treeplan.records.layout import PAIR_NAMES
from treeplan.records.python import JsonObject
from treeplan.records.values import spell
from treeplan.tables.json_stream import JsonStream
from treeplan.tables.limits import check_columns

_NO_WRAPPER = "."
_ROLES = {"id", "text", "attributes"}
_LONGEST_OUTER_KEY = 1024
_TEXTS = pa.list_(pa.string())
_PAIRS = pa.map_(pa.string(), pa.string())

Leaves = list[tuple[str, str]]
"""The plain values inside a JSON value, as text, each with its key."""


class JsonTable:
    """A column for each top-level key: integers, booleans, text, a list of texts, or a map for nested objects."""

    def __init__(self, text: IO[str], name: str, path: str) -> None:
        """`path` has the keys that lead to the array of records, joined by full stops."""
        self._text, self._name, self._path = text, name, path
        kinds: dict[str, pa.DataType] = {}
        for where, record in self._records():
            for key, value, leaves in self._cells(where, record):
                kinds[key] = _widen(kinds.get(key, pa.null()), _kind(value, leaves))
                if kinds[key] is None:
                    raise UsageError(
                        f'"{key}" is an object in some rows of {name} and a plain value in others; see {where}.',
                        "Give the key the same form in every row.",
                    )
            check_columns(len(kinds), name)
        self.schema = pa.schema({key: pa.string() if kind == pa.null() else kind for key, kind in kinds.items()})

    def rows(self) -> Iterator[dict[str, object]]:
        kinds = {field.name: field.type for field in self.schema}
        for where, record in self._records():
            yield {key: _typed(value, leaves, kinds[key]) for key, value, leaves in self._cells(where, record)}

    def _records(self) -> Iterator[tuple[str, object]]:
        """Each record, and where it stands."""
        stream = JsonStream(self._text, self._name)
        for start in stream.starts:
            where, found = f"line {stream.line}", False
            if self._path == _NO_WRAPPER and start[0] != "start_array":
                yield where, stream.value(start)
                continue
            arrays = stream.members() if start[0] == "start_map" else [(_NO_WRAPPER, stream.items())]
            for path, items in arrays:
                if items and path == self._path:
                    found = True
                    yield from ((f"item {number}", item) for number, item in enumerate(items, 1))
            if not found:
                raise UsageError(f'In {self._name}, {where} has no array "{self._path}".', "Check --records.")

    def _cells(self, where: str, record: object) -> Iterator[tuple[str, object, Leaves]]:
        """A repeated key is one cell, with a list."""
        if not isinstance(record, JsonObject):
            raise UsageError(f"In {self._name}, {where} is not a JSON object.", "Write one object for each record.")
        values: dict[str, list[object]] = {}
        for key, value in record:
            values.setdefault(key, []).append(value)
        try:
            for key, items in values.items():
                value = items if items[1:] else items[0]
                leaves = list(_leaves("", value))
                if key.lower() == "attributes":  # Its items are the parts of one record.
                    leaves = [(name.removeprefix(f"{ITEMS}."), text) for name, text in leaves]
                yield key, value, leaves
        except ValueError as fault:
            raise UsageError(f"In {self._name}, {where} {fault}.", "Mend or remove that record.") from None


def find_records(text: IO[str], name: str, on_lines: bool, note: Callable[[str], object]) -> str:
    """The path of the records, if the file is one object around them. `on_lines` is for a file named as JSON Lines."""
    stream, keys, first_items = JsonStream(text, name), [], {}
    if next(stream.starts, [None])[0] != "start_map":
        return _NO_WRAPPER
    for path, items in stream.members():
        keys.append(path)
        check_columns(len(keys) // 100, name)  # A record has more keys than columns, if it nests them.
        if items:
            first_items[path] = next((item for item in items if item is not None), None)
    names = set(map(str.lower, keys))
    is_record = bool(names & {*_ROLES, "name"})
    found = [path for path, item in first_items.items() if _is_record(item)]
    if not found and not is_record:
        found = [path for path, item in first_items.items() if item is None]
    if not found or (on_lines and is_record) or next(stream.starts, None):
        return _NO_WRAPPER
    if found[1:] or names & _ROLES:
        listed = ", ".join(f'"{path}"' for path in found[:10])
        raise UsageError(
            f"{name} is one object, which could be one record or hold its records in {listed}.",
            f"Name their array with --records, or give --records {_NO_WRAPPER} for one record.",
        )
    others = ", ".join(key for key in keys if not f"{found[0]}.".startswith(f"{key}."))
    note(f'The records were taken from "{found[0]}".' + (f" Left out: {others:.200}." if others else ""))
    return found[0]


def _is_record(item: object) -> bool:
    """Whether it is an object, and more than the name and value of one attribute."""
    if not isinstance(item, JsonObject):
        return False
    keys = {key.lower() for key, _ in item}
    return "id" in keys or "value" not in keys or keys.isdisjoint(PAIR_NAMES)


def _leaves(key: str, value: object) -> Iterator[tuple[str, str]]:
    """A list repeats its key, and nested keys join with a full stop."""
    if type(value) is list:
        value = _by_name(value)
    if isinstance(value, JsonObject):
        if len(key) > _LONGEST_OUTER_KEY:  # Each inner key would copy it.
            raise ValueError("has a key that is too long")
        for inner, item in value:
            yield from _leaves(f"{key}.{inner}" if key else inner, item)
    elif isinstance(value, list):
        if sum(isinstance(item, JsonObject) for item in value) > 1:
            key = f"{key}.{ITEMS}" if key else ITEMS
        for item in value:
            yield from _leaves(key, item)
    elif value is not None:
        if not isinstance(text := value if isinstance(value, str) else spell(value), str):
            raise ValueError("holds a number that is infinite or too long")
        yield key, text


def _by_name(items: list) -> object:
    """`[{"name": "weight", "value": 2, "unit": "kg"}]` as `weight` and `weight.unit`. Any other list stays."""
    pairs, has_value = JsonObject(), False
    for item in (item for item in items if item is not None):
        fields = {key.lower(): value for key, value in item} if isinstance(item, JsonObject) else {}
        label = next((label for label in PAIR_NAMES if label in fields), None)
        if label is None or not isinstance(fields[label], str | int | float):
            return items
        has_value |= "value" in fields or fields.keys() == {"key"}
        name = fields[label] if isinstance(fields[label], str) else spell(fields[label])
        rest = [(key, value) for key, value in item if key.lower() != label]
        pairs += [(f"{name}" if key.lower() == "value" else f"{name}.{key}", value) for key, value in rest]
    return pairs if has_value else items


def _kind(value: object, leaves: Leaves) -> pa.DataType:
    if not leaves:
        return pa.null()
    if any(key for key, _ in leaves):
        return _PAIRS
    if isinstance(value, list):
        return _TEXTS
    if isinstance(value, bool):
        return pa.bool_()
    whole = isinstance(value, int | float) and abs(value) < 1 << 63 and value == int(value)
    return pa.int64() if whole else pa.string()


def _widen(known: pa.DataType, new: pa.DataType) -> pa.DataType | None:
    """The type that holds both, if there is one."""
    if new in (known, pa.null()):
        return known
    if known == pa.null():
        return new
    if _PAIRS in (known, new):
        return None
    return _TEXTS if _TEXTS in (known, new) else pa.string()


def _typed(value: Any, leaves: Leaves, kind: pa.DataType) -> object:
    if not leaves or kind == _PAIRS:
        return leaves or None
    if kind == _TEXTS:
        return [text for _, text in leaves]
    if kind == pa.int64():
        return int(value)
    return leaves[0][1] if kind == pa.string() else value
