"""Sets of a batch's rows as Python integers, with a bit for each row.

An operation on one takes a fraction of a microsecond, for one row or for thousands. NumPy takes several for any.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_

import numpy as np

RowSet = int


def row_set(is_in_R: np.ndarray) -> RowSet:
    return int.from_bytes(np.packbits(is_in_R, bitorder="little").tobytes(), "little")


def row_sets(is_in_NR: np.ndarray) -> list[RowSet]:
    size, packed = (is_in_NR.shape[1] + 7) // 8, np.packbits(is_in_NR, axis=1, bitorder="little").tobytes()
    return [int.from_bytes(packed[size * at : size * (at + 1)], "little") for at in range(len(is_in_NR))]


def as_flags(sets: Sequence[RowSet], count: int) -> np.ndarray:
    """NR: whether each set has each of so many rows."""
    size = (count + 7) // 8
    packed = np.frombuffer(b"".join([rows.to_bytes(size, "little") for rows in sets]), np.uint8)
    return np.unpackbits(packed.reshape(len(sets), size), axis=1, count=count, bitorder="little").view(bool)


def union(sets: Iterable[RowSet]) -> RowSet:
    return reduce(or_, sets, 0)


def first_row(rows: RowSet) -> int:
    return (rows & -rows).bit_length() - 1
