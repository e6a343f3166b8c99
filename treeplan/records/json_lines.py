"""JSON Lines, or one JSON array of objects, as columns. A number keeps the digits that it was written with."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import pyarrow as pa

from treeplan.errors import UsageError
from treeplan.records.python import JsonObject, json_fraction
from treeplan.records.values import MAX_DEPTH, spell

_JSON = json.JSONDecoder(object_pairs_hook=JsonObject, parse_float=json_fraction, strict=False)
_TEXTS = pa.list_(pa.string())
_PAIRS = pa.map_(pa.string(), pa.string())


class JsonLines:
    """A column for each top-level key: integers, booleans, text, a list of texts, or a map for nested objects."""

    def __init__(self, text: IO[str], name: str) -> None:
        self.text, self.name = text, name
        kinds: dict[str, pa.DataType] = {}
        for where, row in self._objects():
            for key, value in row.items():
                kind = _widen(kinds.get(key, pa.null()), _kind(value))
                if kind is None:
                    raise UsageError(
                        f'"{key}" is an object in some rows of {name} and a plain value in others; see {where}.',
                        "Give the key the same shape in every row.",
                    )
                kinds[key] = kind
        self.schema = pa.schema({key: pa.string() if kind == pa.null() else kind for key, kind in kinds.items()})

    def rows(self) -> Iterator[dict[str, object]]:
        kinds = {field.name: field.type for field in self.schema}
        for _, row in self._objects():
            yield {key: _cell(value, kinds[key]) for key, value in row.items()}

    def _objects(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for where, value in self._values():
            if not isinstance(value, JsonObject):
                raise UsageError(f"In {self.name}, {where} is not a JSON object.", "Write one object for each record.")
            values: dict[str, list[object]] = {}
            for key, item in value:
                values.setdefault(key, []).append(item)
            try:
                "".join(chain(values, *_leaves("", value))).encode()
            except ValueError as error:
                fault = "holds half a surrogate pair" if isinstance(error, UnicodeError) else error
                raise UsageError(f"In {self.name}, {where} {fault}.", "Mend or remove that record.") from None
            yield where, {key: items if items[1:] else items[0] for key, items in values.items()}

    def _values(self) -> Iterator[tuple[str, object]]:
        self.text.seek(0)
        lines = ((number, line) for number, line in enumerate(self.text, 1) if line.strip())
        for number, line in lines:
            if line.lstrip().startswith("["):
                items = self._parse(line + self.text.read(), number)
                yield from ((f"item {place}", item) for place, item in enumerate(items, 1))
            else:
                yield f"line {number}", self._parse(line.strip(), number)

    def _parse(self, source: str, number: int) -> Any:
        try:
            return _JSON.decode(source)
        except (ValueError, RecursionError) as error:
            raise UsageError(
                f"Line {number + getattr(error, 'lineno', 1) - 1} of {self.name} is not valid JSON "
                f"({getattr(error, 'msg', 'it is too deep or too long')}).",
                "Write one whole object on each line, or one array of objects.",
            ) from None


def _leaves(key: str, value: object, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Every plain value as text, under its keys joined with full stops."""
    if depth > MAX_DEPTH:
        raise ValueError("is nested too deeply")
    if isinstance(value, JsonObject):
        for name, item in value:
            yield from _leaves(f"{key}.{name}" if key else name, item, depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(key, item, depth + 1)
    elif isinstance(value, str):
        yield key, value
    elif not isinstance(text := spell(value), str):
        raise ValueError("holds a number that is infinite or too long")
    elif text:
        yield key, text


def _kind(value: object) -> pa.DataType:
    keys = [key for key, _ in _leaves("", value)]
    if not keys:
        return pa.null()
    if any(keys):
        return _PAIRS
    if isinstance(value, list):
        return _TEXTS
    if isinstance(value, bool):
        return pa.bool_()
    whole = isinstance(value, int | float) and abs(value) < 1 << 63 and value == int(value)
    return pa.int64() if whole else pa.string()


def _widen(known: pa.DataType, new: pa.DataType) -> pa.DataType | None:
    if new in (known, pa.null()):
        return known
    if known == pa.null():
        return new
    if _PAIRS in (known, new):
        return None
    return _TEXTS if _TEXTS in (known, new) else pa.string()


def _cell(value: Any, kind: pa.DataType) -> object:
    if kind == _PAIRS:
        return list(_leaves("", _key_value_list(value) or value)) or None
    texts = [text for _, text in _leaves("", value)]
    if not texts:
        return None
    if kind == _TEXTS:
        return texts
    if kind == pa.int64():
        return int(value)
    return texts[0] if kind == pa.string() else value


def _key_value_list(value: Any) -> JsonObject | None:
    """`[{"key": "a", "value": 1}]` as `{"a": 1}`."""
    if type(value) is not list or not all(isinstance(item, JsonObject) for item in value):
        return None
    fields = [dict(item) for item in value]
    if all(isinstance(field.get("key"), str) and field.keys() <= {"key", "value"} for field in fields):
        return JsonObject((field["key"], field.get("value")) for field in fields)
    return None
