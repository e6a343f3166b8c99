"""Python values and JSON text as records."""

import json
from collections.abc import Iterable, Mapping, Set
from functools import lru_cache

import numpy as np

from treeplan.records.infobox import Attribute, Record, Rejection
from treeplan.records.values import (
    EMPTY,
    MAX_ATTRIBUTES,
    MAX_BYTES,
    MAX_DEPTH,
    TOO_LARGE,
    UNREADABLE,
    decode,
    spell,
    spell_key,
    utf8_size,
)

_SHORT = 80
"""Longer strings seldom repeat, and would make the cache of attributes large."""


class JsonObject(list[tuple[str, object]]):
    """A JSON object as its pairs, so that a repeated key keeps both values."""


def json_fraction(digits: str) -> str | float:
    """`12.50` is somebody's spelling and stays. `1987.0` and `1e3` are how programs write floats."""
    return float(digits) if digits.endswith(".0") or "e" in digits or "E" in digits else digits


_JSON = json.JSONDecoder(object_pairs_hook=JsonObject, parse_float=json_fraction, parse_int=str, strict=False)


class _Refused(Exception):
    def __init__(self, rejection: Rejection) -> None:
        self.rejection = rejection


def read_record(value: object) -> Record | Rejection:
    """Read a mapping, a sequence of key/value pairs, or JSON text of either. Never raises."""
    reader = _Reader()
    try:
        reader.add_pairs("", _pairs(_parse(value) if isinstance(value, str | bytes) else value), depth=1)
    except _Refused as refused:
        return refused.rejection
    return tuple(reader.attributes) or EMPTY


def make_attribute(key: str, text: str | Rejection) -> tuple[Attribute | Rejection | None, int]:
    """The attribute for a spelled value (None if absent), and the bytes it adds to its record."""
    if isinstance(text, Rejection):
        return Rejection(text.code, key), 0
    return ((key, text), utf8_size(key) + utf8_size(text)) if text else (None, 0)


@lru_cache(maxsize=1 << 14)
def _short_attribute(key: str, value: str) -> tuple[Attribute | Rejection | None, int]:
    spelled = spell_key(key)
    return make_attribute(spelled, spell(value)) if isinstance(spelled, str) else (spelled, 0)


def _parse(source: str | bytes) -> object:
    text = decode(source)
    if isinstance(text, Rejection):
        raise _Refused(text)
    try:
        return _JSON.decode(text.removeprefix("\ufeff").strip() or "null")
    except RecursionError:
        raise _Refused(TOO_LARGE) from None
    except ValueError:
        raise _Refused(UNREADABLE) from None


def _pairs(record: object) -> Iterable[tuple[object, object]]:
    if isinstance(record, JsonObject):
        return record
    if isinstance(record, Mapping):
        return record.items()
    if record is None:
        return ()
    if isinstance(record, Iterable) and not isinstance(record, str):
        return (_pair(item) for item in record if item is not None)
    raise _Refused(UNREADABLE)


def _pair(item: object) -> tuple[object, object]:
    if isinstance(item, JsonObject | Mapping):
        fields = {str(name).lower(): field for name, field in _pairs(item)}
        if "key" in fields and fields.keys() <= {"key", "value"}:
            return fields["key"], fields.get("value")
    elif isinstance(item, list | tuple) and len(item) == 2:
        return item[0], item[1]
    raise _Refused(UNREADABLE)


class _Reader:
    """Flattens nested values into attributes, and stops at the first fault or limit."""

    def __init__(self) -> None:
        self.attributes: list[Attribute] = []
        self.size = 0

    def add_pairs(self, prefix: str, pairs: Iterable[tuple[object, object]], depth: int) -> None:
        for key, value in pairs:
            if type(key) is str and type(value) is str and len(prefix) + len(key) + len(value) < _SHORT:
                self._keep(*_short_attribute(prefix + key, value))
            elif value is not None:
                spelled = spell_key(key)
                if isinstance(spelled, Rejection):
                    raise _Refused(spelled)
                self._add(prefix + spelled, value, depth)

    def _add(self, key: str, value: object, depth: int) -> None:
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value[()]
        if not isinstance(value, Mapping | list | tuple | Set | np.ndarray):
            self._keep(*make_attribute(key, spell(value)))
        elif depth >= MAX_DEPTH:
            raise _Refused(TOO_LARGE)
        elif isinstance(value, JsonObject | Mapping):
            self.add_pairs(key + ".", _pairs(value), depth + 1)
        else:
            for item in sorted(value, key=repr) if isinstance(value, Set) else value:
                self._add(key, item, depth + 1)

    def _keep(self, attribute: Attribute | Rejection | None, size: int) -> None:
        if isinstance(attribute, Rejection):
            raise _Refused(attribute)
        if attribute:
            self.attributes.append(attribute)
            self.size += size
            if self.size > MAX_BYTES or len(self.attributes) > MAX_ATTRIBUTES:
                raise _Refused(TOO_LARGE)
