"""A batch of records, in Arrow. Every input becomes one, and it stays one until its rows are written."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.records.infobox import Attribute, Record, Rejection

SCHEMA = pa.schema(
    {
        "attributes": pa.list_(pa.struct({"key": pa.large_string(), "value": pa.large_string()})),
        "rejection": pa.large_string(),  # The issue of a row that could not be read. It has no attributes.
    }
)


class Coded(NamedTuple):
    """Row `owners[i]` has the attribute `codes[i]`. Owners never fall."""

    owners: np.ndarray
    codes: np.ndarray
    key_of: np.ndarray
    """For each distinct attribute, its place in `keys`."""
    value_of: np.ndarray
    keys: list[str]
    values: pa.Array


class Records:
    """Wraps a table with the columns of `SCHEMA`. Its keys and values are clean, and may be dictionary-coded."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table.select(SCHEMA.names)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: slice) -> "Records":
        return Records(self.table[rows])

    def __iter__(self) -> Iterator[Record | Rejection]:
        """Each row as Python values, for code that looks at one record at a time."""
        owners, codes, distinct = self.coded
        for attributes, issue in zip(by_row(len(self), owners, distinct, codes), self.rejections, strict=True):
            yield Rejection(*issue.split(":", 1)) if issue else attributes  # type: ignore[arg-type]

    @property
    def rejections(self) -> list[str | None]:
        return self.table["rejection"].to_pylist()

    @cached_property
    def columns(self) -> Coded:
        table = self.table if len(self) else SCHEMA.empty_table()  # pyarrow 24 cannot make an empty dictionary.
        owners, pairs = explode(table["attributes"].combine_chunks())
        keys, values = map(pc.dictionary_encode, pairs.flatten())
        codes, key_codes, value_codes = distinct_pairs(keys.indices.to_numpy(), values.indices.to_numpy())
        used, key_codes = np.unique(key_codes, return_inverse=True)
        return Coded(owners, codes, key_codes, value_codes, keys.dictionary.take(used).to_pylist(), values.dictionary)

    @cached_property
    def coded(self) -> tuple[np.ndarray, np.ndarray, list[Attribute]]:
        """`owners, codes, distinct`: the same, with the distinct attributes as Python values."""
        owners, codes, key_of, value_of, keys, values = self.columns
        pairs = zip(np.array(keys, object)[key_of].tolist(), values.take(value_of).to_pylist(), strict=True)
        return owners, codes, list(pairs)

    def plain(self, **columns: object) -> pa.Table:
        """The table with more columns and no dictionaries, so that a slice of it weighs only its own rows."""
        return pa.table(columns | dict(zip(SCHEMA.names, self.table.cast(SCHEMA).columns, strict=True)))


def by_row(rows: int, owners: np.ndarray, items: list, codes: np.ndarray | slice = slice(None)) -> list[tuple]:
    """For each row, the `items[codes[i]]` whose `owners[i]` it is."""
    flat = tuple(np.fromiter(items, object, len(items))[codes])
    return [flat[start:end] for start, end in pairwise(np.searchsorted(owners, np.arange(rows + 1)).tolist())]


def explode(lists: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """For each item of all the lists, the list that it came from; and the items."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return np.repeat(np.arange(len(lists)), lengths), lists.flatten()


def distinct_pairs(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`codes, lefts, rights`: pair `i` is `lefts[codes[i]], rights[codes[i]]`."""
    encoded = pa.array(left.astype(np.int64) << 32 | right).dictionary_encode()
    distinct = encoded.dictionary.to_numpy()
    return encoded.indices.to_numpy(), distinct >> 32, distinct & 0xFFFFFFFF
