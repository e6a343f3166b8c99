"""Aligned pairs in storage, and each worker's share of them.

Ray Train's own shards differ from one start to the next, and a resumed run must see what the first would have seen.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from treeplan import storage
from treeplan.training.pairs import SOURCE


def stage_pairs(pairs: Sequence[bytes], folder: str) -> str:
    """Write a file of pairs. It is named after its content, so a task that runs twice leaves one file."""
    keys = b"".join(hashlib.blake2b(pair, digest_size=8).digest() for pair in pairs)
    sources = np.frombuffer(b"".join(pair[SOURCE] for pair in pairs), "<i8")
    table = pa.table({"source": sources, "key": np.frombuffer(keys, "<i8"), "pair": pa.array(pairs, pa.large_binary())})
    content = pa.BufferOutputStream()
    pq.write_table(table, content, compression="zstd", use_dictionary=False, write_statistics=False)
    url = storage.join(folder, f"{hashlib.blake2b(keys, digest_size=16).hexdigest()}.parquet")
    storage.write_bytes(url, content.getvalue().to_pybytes())
    return url


@dataclass(frozen=True)
class StagedPairs:
    files: tuple[str, ...]
    count: int

    def share(self, rank: int, workers: int) -> Sequence[bytes]:
        """An equal part of the pairs in order of hash, whichever files they are in. Those of a record are together."""
        keys, sources = ([_read(url, column).to_numpy() for url in self.files] for column in ("key", "source"))
        order = np.array_split(np.lexsort((np.concatenate(keys), np.concatenate(sources))), workers)[rank]
        mine = np.zeros(self.count, bool)
        mine[order] = True
        masks = np.split(mine, np.cumsum([len(part) for part in keys[:-1]], dtype=int))
        parts = [_read(url, "pair").filter(mask) for url, mask in zip(self.files, masks, strict=True)]
        return _Packed(pa.concat_arrays(parts), np.searchsorted(np.flatnonzero(mine), order))


class _Packed(Sequence[bytes]):
    """Pairs in one buffer, in place of a Python object each."""

    def __init__(self, pairs: pa.Array, order: np.ndarray) -> None:
        self._pairs, self._order = pairs, order

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Packed(self._pairs, self._order[index])
        return self._pairs[self._order[index]].as_py()


def _read(url: str, column: str) -> pa.Array:
    fs, path = storage.resolve(url)
    with storage.reaching(url), fs.open(path, "rb") as file:
        return pq.ParquetFile(file).read([column])[column].combine_chunks()
