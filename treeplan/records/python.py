"""Python values and JSON text as records."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from treeplan.records.batch import Records
from treeplan.records.flatten import Flattener, Part, Text
from treeplan.records.infobox import Rejection
from treeplan.records.layout import PAIR_NAMES
from treeplan.records.values import TOO_LARGE, UNREADABLE, decode, spell_key, spell_lines


class JsonObject(list[tuple[Any, object]]):
    """A JSON object as its pairs, so that a repeated key keeps both values."""


def json_fraction(digits: str) -> str | float:
    """`12.50` is somebody's spelling and stays. `1987.0` and `1e3` are how programs write floats."""
    return float(digits) if digits.endswith(".0") or "e" in digits or "E" in digits else digits


_MOST_JSON = 16 << 20
_JSON = json.JSONDecoder(object_pairs_hook=JsonObject, parse_float=json_fraction, parse_int=str, strict=False)


def read_values(values: Iterable[object], used: frozenset[str] | None = None) -> Records:
    """Each value is a mapping, a sequence of key/value pairs, or JSON text of either. Any other is rejected.

    With `used`, a bad value under any other key does not reject its record.
    """
    parsed = (_parse(value, used is not None) if isinstance(value, str | bytes) else value for value in values)
    return Flattener(split_values, used=used).records(list(map(as_pairs, parsed)))


def split_values(column: list[object]) -> Iterator[Part]:
    plain: list[tuple[int, object]] = []
    items: list[tuple[int, object]] = []
    fields: list[tuple[int, object, object]] = []
    for owner, value in enumerate(column):
        if type(value) is str or isinstance(value, Rejection):
            plain.append((owner, value))
        elif isinstance(value, JsonObject | Mapping):
            fields += [(owner, key, item) for key, item in (value.items() if isinstance(value, Mapping) else value)]
        elif isinstance(value, list | tuple | Set) or (isinstance(value, np.ndarray) and value.ndim):
            items += [(owner, item) for item in (sorted(value, key=repr) if isinstance(value, Set) else value)]
        elif value is not None:
            plain.append((owner, value[()] if isinstance(value, np.ndarray) else value))
    if plain:
        owners, values = zip(*plain, strict=True)
        yield Part(np.array(owners), *_spell_distinct(values, spell_lines))
    if items:
        owners, values = zip(*items, strict=True)
        is_nested = np.array([type(item) is not str and isinstance(item, Mapping | list) for item in values])
        yield Part.of_lists(np.array(owners), list(values), is_nested)
    if fields:
        owners, keys, values = zip(*fields, strict=True)
        yield Part(np.array(owners), *_spell_distinct(keys, spell_key), list(values))


def as_pairs(record: object) -> object:
    """A sequence of `(key, value)` or of `{"key" or "name": ..., "value": ...}` as an object."""
    if record is None or isinstance(record, JsonObject | Mapping | Rejection):
        return record
    if isinstance(record, str) or not isinstance(record, Iterable) or getattr(record, "ndim", 1) == 0:
        return UNREADABLE
    pairs = [_pair(item) for item in record if item is not None]
    return JsonObject(filter(None, pairs)) if all(pairs) else UNREADABLE


def _pair(item: object) -> tuple[object, object] | None:
    if isinstance(item, JsonObject | Mapping):
        fields = {str(name).lower(): field for name, field in dict(item).items()}
        name = next((name for name in PAIR_NAMES if {name} <= fields.keys() <= {name, "value"}), None)
        return name and (fields[name], fields.get("value"))  # type: ignore[return-value]
    return (item[0], item[1]) if isinstance(item, list | tuple) and len(item) == 2 else None


def _parse(raw: str | bytes, by_value: bool) -> object:
    """`by_value` leaves it to each value to be too large, or not Unicode."""
    text = decode(raw)
    if by_value and isinstance(text, Rejection) and len(raw) <= _MOST_JSON:
        text = raw if isinstance(raw, str) else raw.decode(errors="surrogateescape")
    try:
        return text if isinstance(text, Rejection) else _JSON.decode(text.removeprefix("\ufeff").strip() or "null")
    except (RecursionError, ValueError) as error:
        return TOO_LARGE if isinstance(error, RecursionError) else UNREADABLE


def _spell_distinct(values: tuple[object, ...], speller: Callable[[object], Text]) -> tuple[np.ndarray, list[Text]]:
    marks = [value if type(value) is str else id(value) for value in values]
    distinct = dict(zip(marks, values, strict=True))
    codes = {mark: code for code, mark in enumerate(distinct)}
    return np.array([codes[mark] for mark in marks]), list(map(speller, distinct.values()))
