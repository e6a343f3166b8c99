"""The one flattener: a column of nested values becomes keys and values, a level at a time.

A list repeats its key, and nested keys join with a full stop. A kind of input only says how to split one level.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.records.batch import Records, distinct_pairs
from treeplan.records.infobox import ITEMS, Rejection, canonical_key
from treeplan.records.values import EMPTY, MAX_ATTRIBUTES, MAX_BYTES, MAX_DEPTH, TOO_LARGE

Text = str | Rejection | None
"""A spelled key or value, why it cannot be spelled, or nothing."""

_UNREAD = "unread"
"""Stands for the values of an unused key in a row that they might have spoilt."""


class Part(NamedTuple):
    """Some of a column, one level down. Element `owners[i]` holds the value `texts[codes[i]]`.

    With `children`, it holds `children[i]` under that key.
    """

    owners: np.ndarray
    codes: np.ndarray
    texts: Sequence[Text]
    children: pa.Array | list[object] | None = None

    @classmethod
    def of_lists(cls, owners: np.ndarray, items: pa.Array | list[object], is_nested: np.ndarray) -> "Part":
        """Items have no key, unless their list has several that are nested, whose values are about to be mixed."""
        has_several = np.bincount(owners, is_nested)[owners] > 1
        return cls(owners, has_several.astype(int), [None, ITEMS], items)


class Flattener:
    """`split` gives the parts of a column. A row may have `most_nested` lists and objects on one level.

    With `used`, only what stands under those canonical keys can reject a row.
    """

    def __init__(
        self,
        split: Callable[[Any], Iterable[Part]],
        most_nested: float = MAX_ATTRIBUTES,
        used: frozenset[str] | None = None,
    ) -> None:
        self._split, self._most_nested, self._used = split, most_nested, used
        self._codes: dict[Text, int] = {None: 0, TOO_LARGE: 1, _UNREAD: 2}

    def cells(self, column: pa.Array | list[object]) -> tuple[np.ndarray, list[Any]]:
        """For each value in order: its row, and the places of its key and of itself in the list of texts."""
        return self._walk(column, np.arange(len(column)), np.zeros(len(column), int), 0), list(self._codes)

    def records(self, column: pa.Array | list[object]) -> Records:
        """A row with a bad cell, or past a limit, is rejected. It harms no other."""
        cells, texts = self.cells(column)
        dictionary = pa.array([text if isinstance(text, str) else None for text in texts], pa.large_string())
        is_text, dictionary = np.asarray(dictionary.is_valid()), dictionary.fill_null("")
        sizes = pc.binary_length(dictionary).to_numpy()

        def judge(rows: np.ndarray, keys: np.ndarray, values: np.ndarray) -> np.ndarray:
            counts, weights = (np.bincount(rows, each, len(column)) for each in (None, sizes[keys] + sizes[values]))
            issues = np.where((counts > MAX_ATTRIBUTES) | (weights > MAX_BYTES), TOO_LARGE.issue, None)  # type: ignore[call-overload]
            bad = np.flatnonzero(~(is_text[keys] & is_text[values]))
            for cell in bad[np.unique(rows[bad], return_index=True)[1]]:
                key, value = texts[keys[cell]], texts[values[cell]]
                fault = key if isinstance(key, Rejection) else value._replace(key=key or value.key)
                issues[rows[cell]] = fault.issue
            return issues

        issues = judge(*cells)
        if self._used is not None and issues.any():
            # Such a row keeps only the presence of its unused keys, which may tell its kind.
            spare = np.flatnonzero(issues.astype(bool)[cells[0]] & self._unused(cells[1], whole=False))
            issues, cells[2, spare] = judge(*np.delete(cells, spare, 1)), self._codes[_UNREAD]
            firsts = np.unique(cells[0, spare] << 32 | cells[1, spare], return_index=True)[1]
            cells = np.delete(cells, np.delete(spare, firsts), 1)
        rows, keys, values = cells
        counts = np.bincount(rows, None, len(column))
        issues[counts == 0] = EMPTY.issue

        readable = ~issues.astype(bool)
        fields = (pa.DictionaryArray.from_arrays(codes[readable[rows]], dictionary) for codes in (keys, values))
        pairs = pa.StructArray.from_arrays(fields, ["key", "value"])
        attributes = pa.ListArray.from_arrays(np.r_[0, np.cumsum(counts * readable)], pairs)
        return Records(pa.table({"attributes": attributes, "rejection": pa.array(issues, pa.large_string())}))

    def _walk(self, column: pa.Array | list[object], rows: np.ndarray, keys: np.ndarray, depth: int) -> np.ndarray:
        """Element `i` of the column belongs to row `rows[i]` and stands under `keys[i]`."""
        if depth > MAX_DEPTH:
            present = column.is_valid() if isinstance(column, pa.Array) else [item is not None for item in column]
            return self._too_large(np.flatnonzero(present), keys)
        found = [np.empty((3, 0), int)]
        for owners, codes, texts, children in self._split(column):
            codes = self._intern(texts)[codes]
            if children is None:
                found.append(np.stack([owners, keys[owners], codes]).compress(codes > 0, 1))
                continue
            # Python values can hold each other, and would multiply on every level.
            if isinstance(children, list) and (crowded := self._crowded(owners, rows, keys)).any():
                found.append(self._too_large(owners[crowded], keys))
                children = [None if skip else child for child, skip in zip(children, crowded, strict=True)]
            below = self._walk(children, rows[owners], self._join(keys[owners], codes), depth + 1)
            below[0] = owners[below[0]]
            found.append(below)
        cells = np.concatenate(found, axis=1)
        return cells if (np.diff(cells[0]) >= 0).all() else cells.take(np.argsort(cells[0], kind="stable"), 1)

    def _crowded(self, owners: np.ndarray, rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """What is unused is counted apart, so that it crowds out nothing else."""
        holders = np.unique(owners)
        crowded = np.bincount(rows[holders])[rows[owners]] > self._most_nested
        if crowded.any():
            groups = 2 * rows + self._unused(keys)
            crowded = np.bincount(groups[holders])[groups[owners]] > self._most_nested
        return crowded

    def _too_large(self, owners: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """A cell for each of the elements that are not looked into. It keeps only an unused key."""
        return np.stack([owners, keys[owners] * self._unused(keys[owners]), np.ones_like(owners)])

    def _unused(self, keys: np.ndarray, whole: bool = True) -> np.ndarray:
        """Whether each key is not used, and with `whole` nor is any that could be nested in it."""
        (distinct, codes), texts = np.unique(keys, return_inverse=True), list(self._codes)
        return np.array([self._is_unused(texts[code], whole) for code in distinct], bool)[codes]

    def _is_unused(self, key: Text, whole: bool = True) -> bool:
        if self._used is None or not isinstance(key, str):
            return False
        name = canonical_key(key)
        return name not in self._used and not (whole and any(used.startswith(name) for used in self._used))

    def _join(self, outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
        if not (outer.any() and inner.any()):
            return outer + inner
        (codes, outers, inners), texts = distinct_pairs(outer, inner), list(self._codes)
        joined = ((texts[a], _joined(texts[a], texts[b])) for a, b in zip(outers, inners, strict=True))
        keys = [above if isinstance(key, Rejection) and self._is_unused(above) else key for above, key in joined]
        return self._intern(keys)[codes]

    def _intern(self, texts: Sequence[Text]) -> np.ndarray:
        return np.array([self._codes.setdefault(text, len(self._codes)) for text in texts], int)


def _joined(outer: Text, inner: Text) -> Text:
    if outer is None or isinstance(inner, Rejection):
        return inner
    if inner is None or isinstance(outer, Rejection):
        return outer
    return f"{outer}.{inner}" if len(outer) <= MAX_BYTES // MAX_ATTRIBUTES else TOO_LARGE  # Each inner key copies it.
