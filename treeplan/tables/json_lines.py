"""JSON records as columns. A number keeps the digits that it was written with."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import IO, Any

import pyarrow as pa

from treeplan.errors import UsageError
from treeplan.records.flatten import Flattener
from treeplan.records.infobox import Rejection
from treeplan.records.python import JsonObject, split_values
from treeplan.records.values import spell
from treeplan.tables.json_stream import read_json
from treeplan.tables.limits import MAX_ROW, check_columns
from treeplan.tables.streams import in_groups

_TEXTS = pa.list_(pa.string())
_PAIRS = pa.map_(pa.string(), pa.string())
_AS_TYPED = partial(split_values, speller=lambda value: value if isinstance(value, str) else spell(value))

Leaves = list[tuple[str, str]]
"""The plain values inside a JSON value, as text, each with its key."""


class JsonLines:
    """A column for each top-level key: integers, booleans, text, a list of texts, or a map for nested objects."""

    def __init__(self, text: IO[str], name: str, path: str) -> None:
        self.text, self.name, self._path = text, name, path
        kinds: dict[str, pa.DataType] = {}
        for where, row in self._objects():
            for key, cell in row.items():
                kind = _widen(kinds.get(key, pa.null()), _kind(*cell))
                if kind is None:
                    raise UsageError(
                        f'"{key}" is an object in some rows of {name} and a plain value in others; see {where}.',
                        "Give the key the same form in every row.",
                    )
                kinds[key] = kind
            check_columns(len(kinds), name)
        self.schema = pa.schema({key: pa.string() if kind == pa.null() else kind for key, kind in kinds.items()})

    def rows(self) -> Iterator[dict[str, object]]:
        kinds = {field.name: field.type for field in self.schema}
        for _, row in self._objects():
            yield {key: _typed(*cell, kinds[key]) for key, cell in row.items()}

    def _objects(self) -> Iterator[tuple[str, dict[str, tuple[object, Leaves]]]]:
        rows = ((where, self._columns(where, value)) for where, value in read_json(self.text, self.name, self._path))
        for chunk in in_groups(rows, 1000, MAX_ROW):
            values = [value for _, row in chunk for value in row.values()]
            cells, texts = Flattener(_AS_TYPED, math.inf).cells(values)
            leaves: list[list[Any]] = [[] for _ in values]
            for owner, key, value in cells.T.tolist():
                leaves[owner].append((texts[key] or "", texts[value]))
            found = zip(values, leaves, strict=True)
            for where, row in chunk:
                row = dict(zip(row, found, strict=False))
                self._check(where, [*row, *chain.from_iterable(leaf for _, own in row.values() for leaf in own)])
                yield where, row

    def _columns(self, where: str, value: object) -> dict[str, Any]:
        if not isinstance(value, JsonObject):
            raise UsageError(f"In {self.name}, {where} is not a JSON object.", "Write one object for each record.")
        values: dict[str, list[object]] = {}
        for key, item in value:
            values.setdefault(key, []).append(item)
        return {key: items if items[1:] else items[0] for key, items in values.items()}

    def _check(self, where: str, texts: list[Any]) -> None:
        try:
            "".join(texts).encode()
        except (TypeError, UnicodeError):
            too_large = Rejection("too_large") in texts
            fault = "is nested too deeply, or too long" if too_large else "holds an infinite number or a lone surrogate"
            raise UsageError(f"In {self.name}, {where} {fault}.", "Mend or remove that record.") from None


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
