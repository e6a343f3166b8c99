"""A batch of records as columns: for each key, its distinct contents, and which of them each row has."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.records.batch import Records
from treeplan.records.infobox import canonical_key

Content = str | tuple[str, ...]
"""What one row has under one key: a value, or several."""


class Columns:
    """A content has a number. The last stands for none, so -1 does too."""

    def __init__(self, records: Records, keys: Sequence[str]) -> None:
        owners, codes, label_of, value_of, self.labels, self.values = records.columns
        self.value_lengths = pc.utf8_length(self.values).to_numpy()
        self.rows, self._places = len(records), {key: place for place, key in enumerate(keys)}
        column_of = np.array([self._places.get(canonical_key(each), -1) for each in self.labels], np.int64)[label_of]
        if (column_of < 0).any():
            owners, codes = (each[column_of[codes] >= 0] for each in (owners, codes))
        cells = column_of[codes] * self.rows + owners
        self._numbers = np.full((len(keys), self.rows), -1, np.int32)
        self._numbers.ravel()[cells] = codes
        texts = self.values.take(value_of).to_numpy(zero_copy_only=False)

        lists: dict[tuple[int, ...], int] = {}
        is_listed = self._numbers.ravel()[cells] != codes
        if np.count_nonzero(self._numbers >= 0) < len(cells):
            is_listed = np.bincount(cells)[cells] > 1
            order = np.argsort(cells[is_listed], kind="stable")
            listed, flat = cells[is_listed][order], codes[is_listed][order].tolist()
            bounds = np.flatnonzero(np.diff(listed, prepend=-1, append=-1)).tolist()
            own = (tuple(flat[start:end]) for start, end in pairwise(bounds))
            self._numbers.ravel()[listed[bounds[:-1]]] = [
                lists.setdefault(each, len(texts) + len(lists)) for each in own
            ]
        firsts = np.array([each[0] for each in lists], np.int64)
        several = np.fromiter((tuple(texts[list(each)]) for each in lists), object, len(lists))
        self.contents = np.concatenate([texts, several])
        self.label_of = np.concatenate([label_of, label_of[firsts]])
        self.value_of = np.concatenate([value_of, np.full(len(lists) + 1, -1)])
        """Its place among `values`, or -1 for a list."""

        is_used = np.r_[np.bincount(codes[~is_listed], minlength=len(texts)) > 0, np.ones(len(lists), bool)]
        used = np.flatnonzero(is_used)
        columns = np.concatenate([column_of, column_of[firsts]])[used]
        order = np.argsort(columns.astype(np.int16 if len(keys) < 1 << 15 else np.int64), kind="stable")
        self._distinct, self._bounds = used[order], np.searchsorted(columns[order], np.arange(len(keys) + 1)).tolist()

    def __getitem__(self, key: str) -> "Column":
        place = self._places[key]
        return Column(self._distinct[self._bounds[place] : self._bounds[place + 1]], self._numbers[place])


class Column(NamedTuple):
    distinct: np.ndarray
    """The numbers of its contents."""
    number_R: np.ndarray


def spread_lists(sizes: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of lists that stand end to end, the codes name some. For each of their items: its place, and that of its code."""
    own_sizes = sizes.take(codes)
    owners = np.repeat(np.arange(len(codes)), own_sizes)
    shifts = running_sum(sizes).take(codes) - running_sum(own_sizes)[:-1]
    return np.arange(len(owners)) + shifts.take(owners), owners


def running_sum(sizes: np.ndarray) -> np.ndarray:
    """Where each starts, and where the last ends."""
    sums = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=sums[1:])
    return sums


def starts_run(numbers: np.ndarray) -> np.ndarray:
    """Whether each differs from the one before."""
    differs = np.ones(len(numbers), bool)
    np.not_equal(numbers[1:], numbers[:-1], out=differs[1:])
    return differs


def distinct(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`values, codes`, with `values[codes]` the numbers. It hashes, where NumPy would sort."""
    encoded = pa.array(numbers.astype(np.int64, copy=False)).dictionary_encode()
    return encoded.dictionary.to_numpy(), encoded.indices.to_numpy()


def distinct_rows(matrix: np.ndarray) -> tuple[list[bytes], np.ndarray]:
    """The same for the rows of a matrix, each as its bytes."""
    content = pa.py_buffer(np.ascontiguousarray(matrix))
    rows = pa.Array.from_buffers(pa.binary(matrix.shape[1] * matrix.itemsize), len(matrix), [None, content])
    encoded = rows.dictionary_encode()
    return encoded.dictionary.cast(pa.binary()).to_numpy(zero_copy_only=False).tolist(), encoded.indices.to_numpy()


def by_size(lists: Sequence[Sequence[int]]) -> list[tuple[list[int], np.ndarray]]:
    """For each size: which lists have it, and a matrix with a column for each of them."""
    numbers: dict[int, list[int]] = {}
    for number, own in enumerate(lists):
        numbers.setdefault(len(own), []).append(number)
    return [(own, np.array([lists[number] for number in own], np.int64).T) for own in numbers.values()]


def offsets(rows: np.ndarray, count: int) -> np.ndarray:
    """Where the items of each row start, and where the last ends."""
    return running_sum(np.bincount(rows, minlength=count))
