"""Group a batch into shapes for a phrasebook, on columns. A cell is one key of one row, with its values."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.phrases.gaps import Gaps
from treeplan.records.batch import Records
from treeplan.records.infobox import canonical_key

_REJECTED = b"\xff" * 4
"""Starts the signature of a rejected row, and is no likeness."""


class Cells:
    """Row `r` has the cells `codes[starts[r] : starts[r + 1]]`, in the order of their keys."""

    def __init__(self, starts: np.ndarray, codes: np.ndarray, words: list[str], cuts: int, signed: pa.Array) -> None:
        self.starts, self.codes, self.cuts, self.words = starts, codes, cuts, words
        """What fills the gap of a cell is `words[code * cuts + cut]`."""
        encoded = signed.dictionary_encode()
        self.shapes: np.ndarray = encoded.indices.to_numpy()
        """For each row, its place among the `signatures`."""
        self.signatures: list[bytes] = encoded.dictionary.to_numpy(zero_copy_only=False).tolist()

    @cached_property
    def first_rows(self) -> np.ndarray:
        """Of each shape."""
        return np.unique(self.shapes, return_index=True)[1]

    def places(self, rows: np.ndarray | int, gaps: np.ndarray) -> np.ndarray:
        """Where `words` has what fills each gap. A gap is a cell's place in its row, times `cuts`, plus the cut."""
        return self.codes[self.starts[rows] + gaps // self.cuts] * self.cuts + gaps % self.cuts

    def of_row(self, row: int) -> list[str]:
        """By gap."""
        codes = self.codes[self.starts[row] : self.starts[row + 1]].tolist()
        return [words for code in codes for words in self.words[code * self.cuts : (code + 1) * self.cuts]]


class CellReader:
    """Numbers each likeness that it meets. A row's signature is those of its cells, and holds for later batches."""

    def __init__(self, gaps: Gaps, *, minds_other_keys: bool) -> None:
        self._gaps, self._minds_other_keys = gaps, minds_other_keys
        self._numbers: dict[Hashable, int] = {}
        self._keys: list[str] = []

    def __len__(self) -> int:
        return len(self._keys)

    def keys(self, signature: bytes) -> list[str]:
        """The canonical key of each cell."""
        return [] if signature.startswith(_REJECTED) else [self._keys[each] for each in memoryview(signature).cast("i")]

    def read(self, records: Records) -> Cells:
        owners, codes, distinct = records.coded
        keys = {label: canonical_key(label) for label in dict(distinct)}
        wanted = sorted({key for key in keys.values() if key in self._gaps.keys or self._minds_other_keys})
        rank_of = {key: rank for rank, key in enumerate(wanted)}
        rank_of = {label: rank_of.get(key, -1) for label, key in keys.items()}
        ranks = np.fromiter([rank_of[label] for label, _ in distinct], np.int64, len(distinct))[codes]
        places, codes = (owners << 32 | ranks)[ranks >= 0], codes[ranks >= 0]
        order = np.argsort(places, kind="stable")
        places, codes = places[order], codes[order]
        bounds = np.flatnonzero(np.diff(places, prepend=-1, append=-1))

        # A cell with one value has its attribute's code. Each distinct list gets a code after those.
        lists, cells = dict[tuple[int, ...], int](), codes[bounds[:-1]].astype(np.int64)
        if len(longer := np.flatnonzero(np.diff(bounds) > 1)):
            flat, spans = codes.tolist(), zip(bounds[longer].tolist(), bounds[longer + 1].tolist(), strict=True)
            cells[longer] = [lists.setdefault(tuple(flat[a:b]), len(distinct) + len(lists)) for a, b in spans]
        used, cells = _compact(cells, len(distinct) + len(lists))
        listed, numbers, words = list(lists), list[int](), list[str]()
        readers = {label: self._gaps.keys.get(key) for label, key in keys.items()}
        for code in used.tolist():
            label, value = distinct[code if code < len(distinct) else listed[code - len(distinct)][0]]
            found: tuple[Hashable, Sequence[str]]
            if (reader := readers[label]) is None:
                found = keys[label], [""] * len(self._gaps.cuts)
            elif code < len(distinct):
                found = reader.read_one(label, value)
            else:
                found = reader.read(label, *[distinct[each][1] for each in listed[code - len(distinct)]])
            numbers.append(number := self._numbers.setdefault(found[0], len(self._keys)))
            if number == len(self._keys):
                self._keys.append(keys[label])
            words += found[1]

        starts = np.searchsorted(places[bounds[:-1]] >> 32, np.arange(len(records) + 1))
        buffers = [None, pa.py_buffer(4 * starts), pa.py_buffer(np.array(numbers, np.int32)[cells])]
        signed = pa.Array.from_buffers(pa.large_binary(), len(records), buffers)
        issues = records.table["rejection"].combine_chunks().cast(pa.large_binary())
        rejected = pc.binary_replace_slice(issues, 0, 0, _REJECTED)
        return Cells(starts, cells, words, len(self._gaps.cuts), pc.coalesce(rejected, signed))


def _compact(codes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with its inverse, for codes below `size`, without sorting."""
    is_used = np.bincount(codes, minlength=size) > 0
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[codes]
