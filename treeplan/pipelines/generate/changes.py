"""`_meta/changed.parquet`: the ids whose published text is not the previous night's. Each output has such a feed.

A published text is remembered in 16 bytes: the digest of its id, as in its fingerprint, and its own.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.contracts.fingerprints import Fingerprints, digests, halves, locate
from treeplan.inference.rows import DESCRIPTION

CHANGES = pa.array(["new", "different", "withdrawn"])
_SAME = len(CHANGES)


def feed_name(output: str) -> str:
    return "_meta/changed.parquet" if output == DESCRIPTION else f"_meta/changed_{output}.parquet"


def published(rows: pa.Table, fingerprints: Fingerprints) -> bytes:
    """For each of the rows that has a published text, the two digests."""
    has_text = np.asarray(rows["description"].is_valid())
    return np.stack([halves(fingerprints)[has_text, 0], digests(rows["description"].drop_null())], axis=1).tobytes()


class Before:
    """The texts that the previous night published, less those that this run has carried."""

    def __init__(self, texts: list[bytes]) -> None:
        joined = np.frombuffer(b"".join(texts), np.uint64).reshape(-1, 2)
        order = np.argsort(joined[:, 0])
        self._ids, self._texts = joined[order, 0], joined[order, 1]

    def changes(self, rows: pa.Table, fingerprints: Fingerprints) -> pa.StructArray:
        """The `id` of each changed row, and its `change` as a place in `CHANGES`."""
        places, had_text = locate(self._ids, halves(fingerprints)[:, 0])
        has_text = np.asarray(rows["description"].is_valid())
        change, both = np.select([has_text, had_text], [0, 2], _SAME).astype(np.int8), has_text & had_text
        change[both] = np.where(digests(rows["description"].filter(both)) == self._texts[places[both]], _SAME, 1)
        columns = rows["id"].combine_chunks(), pa.array(change)
        return pa.StructArray.from_arrays(columns, ["id", "change"]).filter(change != _SAME)


def changed_table(found: list[pa.StructArray]) -> pa.Table:
    ids = pa.chunked_array([each.field("id") for each in found])
    return pa.table(
        {"id": ids, "change": pa.chunked_array([pc.take(CHANGES, each.field("change")) for each in found], pa.string())}
    )
