"""Rows of an output that is too large to hold. A first pass keeps a few bytes of each, and a second fetches some."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike

from treeplan.contracts.fingerprints import digests
from treeplan.contracts.stored import StoredOutput
from treeplan.inference.rows import Span
from treeplan.records.batch import explode

Row = dict[str, Any]
"""Columns of an output row, by name."""


def id_hashes(ids: pa.ChunkedArray, seed: int = 0) -> np.ndarray:
    """64 bits for each id, as it is spelled. Their order is a random one that does not depend on the files'."""
    return digests(pc.binary_replace_slice(ids.cast(pa.large_string()), 0, 0, f"{seed} "))


def joined(arrays: Iterable[np.ndarray], dtype: DTypeLike) -> np.ndarray:
    return np.concatenate([np.empty(0, dtype), *arrays])


def numbered(output: StoredOutput, columns: Sequence[str]) -> Iterator[tuple[int, pa.Table]]:
    """Each batch, after the number of its first row."""
    first = 0
    for table in output.batches(columns):
        yield first, table
        first += len(table)


def fetch(output: StoredOutput, numbers: Iterable[int], columns: Sequence[str]) -> dict[int, Row]:
    wanted, rows = np.unique(np.fromiter(numbers, np.int64)), dict[int, Row]()
    for first, table in numbered(output, columns) if len(wanted) else ():
        own = wanted[slice(*np.searchsorted(wanted, [first, first + len(table)]))]
        rows.update(zip(own.tolist(), table.take(own - first).to_pylist(), strict=True))
    return rows


def spans_of(column: pa.ChunkedArray) -> list[list[Span]]:
    """Several times as fast as `to_pylist`."""
    owners, spans = explode(column.combine_chunks())
    starts, ends, keys = spans.flatten()
    keys = keys.dictionary_encode()
    labels = np.array(keys.dictionary.to_pylist(), object)[keys.indices.to_numpy()]
    flat: list[Any] = list(zip(starts.to_numpy().tolist(), ends.to_numpy().tolist(), labels, strict=True))
    return [flat[a:b] for a, b in pairwise(accumulate(np.bincount(owners, minlength=len(column)).tolist(), initial=0))]
