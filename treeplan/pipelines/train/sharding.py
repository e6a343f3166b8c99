"""Coded pairs in storage, and each worker's shard of them.

Ray Train's own shards differ from one start to the next, and a resumed run must see what the first would have seen.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from treeplan import storage

_ORDER = {"record_hash": "ascending", "pair_hash": "ascending"}


def stage_pairs(pairs: pa.Table, folder: str) -> str:
    """Write a file of pairs. It is named after its content, so a task that runs twice leaves one file."""
    sink = pa.BufferOutputStream()
    pq.write_table(pairs, sink, compression="zstd", write_statistics=False)
    content = sink.getvalue().to_pybytes()
    url = storage.join(folder, f"{hashlib.blake2b(content, digest_size=16).hexdigest()}.parquet")
    storage.write_bytes(url, content)
    return url


@dataclass(frozen=True)
class StagedPairs:
    files: tuple[str, ...]
    """Those that this run wrote. Whatever else an earlier run left in their folder is never read."""
    count: int

    def to_json(self) -> dict[str, object]:
        """Without the folder, since a run may be moved."""
        return {"files": [url.rpartition("/")[2] for url in self.files], "count": self.count}

    @classmethod
    def find(cls, stored: dict[str, Any], folder: str) -> "StagedPairs | None":
        """The pairs that `to_json` named, if all their files are in `folder`."""
        if storage.listing(folder).keys() >= set(stored["files"]):
            return cls(tuple(storage.join(folder, name) for name in stored["files"]), stored["count"])
        return None

    def shard(self, rank: int, workers: int) -> pa.Table:
        """An equal part of the pairs in order of hash, whichever files they are in. Those of a record are together."""
        hashes = [_read(url, list(_ORDER)) for url in self.files]
        order = pc.sort_indices(pa.concat_tables(hashes), list(_ORDER.items())).to_numpy()
        mine = np.zeros(self.count, bool)
        mine[np.array_split(order, workers)[rank]] = True
        masks = np.split(mine, np.cumsum(list(map(len, hashes)))[:-1])
        parts = (_read(url).filter(mask) for url, mask in zip(self.files, masks, strict=True))
        return pa.concat_tables(parts).sort_by(list(_ORDER.items()))


def _read(url: str, columns: list[str] | None = None) -> pa.Table:
    fs, path = storage.resolve(url)
    with storage.reaching(url), fs.open(path, "rb") as file:
        return pq.ParquetFile(file).read(columns)
