"""The records of rows that hold their attributes in more than one place."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.records.batch import SCHEMA, Records, explode
from treeplan.records.infobox import canonical_key
from treeplan.records.values import EMPTY


def join_records(first: Records, second: Records, *, first_wins: bool) -> Records:
    """Row by row, the attributes of both. With `first_wins`, the second adds only keys that the first's row lacks."""
    tables = [records.table.cast(SCHEMA).combine_chunks() for records in (first, second)]
    parts = [explode(table["attributes"].chunk(0)) for table in tables]
    owners, pairs = np.concatenate([own for own, _ in parts]), pa.concat_arrays([own for _, own in parts])

    faults = [pc.if_else(pc.equal(table["rejection"], EMPTY.issue), None, table["rejection"]) for table in tables]
    fault = pc.coalesce(*faults)
    keep = fault.is_null().to_numpy()[owners]
    if first_wins:
        labels, split = pairs.field("key").dictionary_encode(), len(parts[0][0])
        keys = pa.array(map(canonical_key, labels.dictionary.to_pylist()), pa.large_string()).dictionary_encode()
        row_keys = owners << 32 | keys.indices.to_numpy()[labels.indices.to_numpy()]
        keep[split:] &= ~np.isin(row_keys[split:], row_keys[:split])

    places = np.flatnonzero(keep)
    counts = np.bincount(owners[places], minlength=len(first))
    ordered = pairs.take(places[np.argsort(owners[places], kind="stable")])
    empty = pa.array(np.where(counts == 0, EMPTY.issue, None), pa.large_string())  # type: ignore[call-overload]
    attributes = pa.ListArray.from_arrays(np.r_[0, np.cumsum(counts)], ordered)
    return Records(pa.table({"attributes": attributes, "rejection": pc.coalesce(fault, empty)}))
