"""Group a batch into shapes for a phrasebook, on columns. A cell is one key of one row, with its values."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.phrases.gaps import Gaps
from treeplan.records.batch import Records
from treeplan.records.infobox import canonical_key

_REJECTED = b"\xff" * 4
"""Starts the signature of a rejected row, and is no likeness."""
_LEAST_COLUMN = 24
"""Fewer values of a key are read sooner one by one."""


@dataclass
class Cells:
    """Row `r` has the cells `codes[starts[r] : starts[r + 1]]`, in the order of their keys."""

    starts: np.ndarray
    codes: np.ndarray
    words: pa.Array
    fills: np.ndarray
    """For each cell and cut, where `words` has what fills its gap."""
    shapes: np.ndarray
    """For each row, its place among the `signatures`."""
    signatures: list[bytes]

    @cached_property
    def first_rows(self) -> np.ndarray:
        """Of each shape."""
        return np.unique(self.shapes, return_index=True)[1]

    def fill(self, rows: np.ndarray, gaps: np.ndarray) -> pa.Array:
        """A gap is a cell's place in its row, times the number of cuts, plus the cut."""
        places, cuts = np.divmod(gaps, self.fills.shape[1])
        return self.words.take(self.fills[self.codes[self.starts[rows] + places], cuts]).cast(pa.string())

    def of_row(self, row: int) -> list[str]:
        """What fills each of its gaps."""
        return self._listed[self.codes[self.starts[row] : self.starts[row + 1]]].ravel().tolist()

    @cached_property
    def _listed(self) -> np.ndarray:
        return self.words.to_numpy(zero_copy_only=False)[self.fills]


class CellReader:
    """Numbers each likeness that it meets. A row's signature is those of its cells, and holds for later batches."""

    def __init__(self, gaps: Gaps, *, minds_other_keys: bool) -> None:
        self._gaps, self._minds_other_keys = gaps, minds_other_keys
        self._numbers: dict[Hashable, int] = {}
        self._keys: list[str] = []
        """Of each likeness that leaves a gap."""

    def __len__(self) -> int:
        return len(self._keys)

    def open_keys(self, signature: bytes) -> dict[str, int]:
        """The canonical keys whose values leave a gap, each with its place in the row."""
        numbers = () if signature.startswith(_REJECTED) else memoryview(signature).cast("i")
        return {key: place for place, number in enumerate(numbers) if (key := self._keys[number])}

    def read(self, records: Records) -> Cells:
        owners, codes, label_of, value_of, labels, values = records.columns
        keys = list(map(canonical_key, labels))
        wanted = sorted({key for key in keys if key in self._gaps.keys or self._minds_other_keys})
        rank_of = {key: rank for rank, key in enumerate(wanted)}
        ranks = np.array([rank_of.get(key, -1) for key in keys], np.int64)[label_of][codes]
        places, codes = (owners << 32 | ranks)[ranks >= 0], codes[ranks >= 0]
        order = np.argsort(places, kind="stable")
        places, codes = places[order], codes[order]
        bounds = np.flatnonzero(np.diff(places, prepend=-1, append=-1))

        # A cell with one value has its attribute's code. Each distinct list gets a code after those.
        lists, cells = dict[tuple[int, ...], int](), codes[bounds[:-1]].astype(np.int64)
        if len(longer := np.flatnonzero(np.diff(bounds) > 1)):
            flat, spans = codes.tolist(), zip(bounds[longer].tolist(), bounds[longer + 1].tolist(), strict=True)
            cells[longer] = [lists.setdefault(tuple(flat[a:b]), len(label_of) + len(lists)) for a, b in spans]
        found = _Found(len(label_of) + len(lists), len(self._gaps.cuts))
        singles = np.flatnonzero(np.bincount(cells, minlength=len(label_of))[: len(label_of)])
        singles = singles[np.argsort(label_of[singles], kind="stable")]
        for own in np.split(singles, np.flatnonzero(np.diff(label_of[singles])) + 1) if len(singles) else ():
            self._read_column(labels[label_of[own[0]]], values.take(value_of[own]), own, found)
        for listed, code in lists.items():
            attributes = [records.coded[2][each] for each in listed]
            found.put(code, *self._read(attributes[0][0], *[value for _, value in attributes]))

        starts = np.searchsorted(places[bounds[:-1]] >> 32, np.arange(len(records) + 1))
        buffers = [None, pa.py_buffer(4 * starts), pa.py_buffer(found.numbers[cells])]
        signed = pa.Array.from_buffers(pa.large_binary(), len(records), buffers)
        issues = records.table["rejection"].combine_chunks().cast(pa.large_binary())
        shapes = pc.coalesce(pc.binary_replace_slice(issues, 0, 0, _REJECTED), signed).dictionary_encode()
        signatures = shapes.dictionary.to_numpy(zero_copy_only=False).tolist()
        return Cells(starts, cells, *found.words(), shapes.indices.to_numpy(), signatures)

    def _read_column(self, label: str, values: pa.Array, codes: np.ndarray, found: "_Found") -> None:
        """The distinct values of one key. Python reads one of each look, and those that leave no gap."""
        key, settled = self._gaps.keys.get(canonical_key(label)), np.zeros(len(values), bool)
        if key is None:
            found.numbers[codes] = self._read(label)[0]
            return
        if len(values) >= _LEAST_COLUMN:
            looks, words = key.looks(values)
            distinct, firsts, looks = np.unique(looks, return_index=True, return_inverse=True)
            read = [self._read(label, value) for value in values.take(firsts).to_pylist()]
            settled = ((distinct >= 0) & [bool(fills[0]) for _, fills in read])[looks]
            found.put_column(codes, np.array([number for number, _ in read])[looks], words)
        for code, value in zip(codes[~settled].tolist(), values.filter(~settled).to_pylist(), strict=True):
            found.put(code, *self._read(label, value))

    def _read(self, label: str, *values: str) -> tuple[int, Sequence[str]]:
        gaps = self._gaps.keys.get(key := canonical_key(label))
        likeness, words = gaps.read(label, *values) if gaps else (key, [""] * len(self._gaps.cuts))
        if (number := self._numbers.setdefault(likeness, len(self._keys))) == len(self._keys):
            self._keys.append(key if words[0] else "")
        return number, words


class _Found:
    """The number of each cell's likeness, and its words for each cut."""

    def __init__(self, cells: int, cuts: int) -> None:
        self.numbers, self._fills = np.zeros(cells, np.int32), np.zeros((cells, cuts), np.int64)
        self._columns, self._size = [pa.array([""], pa.large_string())], 1
        self._codes, self._words = list[int](), list[str]()

    def put_column(self, codes: np.ndarray, numbers: np.ndarray, words: pa.Array) -> None:
        self.numbers[codes], self._fills[codes] = numbers, self._size + np.arange(len(codes))[:, None]
        self._columns.append(words)
        self._size += len(words)

    def put(self, code: int, number: int, words: Sequence[str]) -> None:
        self.numbers[code] = number
        self._codes.append(code)
        self._words += words

    def words(self) -> tuple[pa.Array, np.ndarray]:
        self._fills[self._codes] = self._size + np.arange(len(self._words)).reshape(-1, self._fills.shape[1])
        return pa.concat_arrays([*self._columns, pa.array(self._words, pa.large_string())]), self._fills
