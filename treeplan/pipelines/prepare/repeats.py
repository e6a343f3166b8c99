"""Pages that stand in several files, as when exports overlap. Each keeps the row of its latest revision."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from treeplan import storage
from treeplan.errors import UsageError

INDEX_SCHEMA = pa.schema({"id": pa.int64(), "title": pa.string(), "revised": pa.string()})
"""An index lies beside each part, with a row for each of its rows."""


def outdated_rows(indexes: Mapping[str, tuple[str, str]]) -> dict[str, list[int]]:
    """The places of the rows to leave out, by part. `indexes` has each part's dump, and the URL of its index."""
    ids = np.concatenate([read_table(url, ["id"])["id"].to_numpy() for _, url in indexes.values()])
    ids.sort()
    repeated = pa.array(ids[1:][ids[1:] == ids[:-1]])
    if not len(repeated):
        return {}

    outdated: dict[str, list[int]] = {}
    latest: dict = {}
    rows = pa.concat_tables(_rows_of(repeated, indexes)).sort_by([("id", "ascending"), ("revised", "descending")])
    for row in (row for batch in rows.to_batches(10_000) for row in batch.to_pylist()):
        if row["id"] != latest.get("id"):
            latest = row
        elif row["title"] == latest["title"]:
            outdated.setdefault(row["part"], []).append(row["place"])
        else:
            one, other = (f'"{each["title"]}" in {indexes[each["part"]][0]}' for each in (latest, row))
            raise UsageError(
                f"The page id {row['id']} is both {one} and {other}.",
                "Prepare exports of different wikis or dates into folders of their own.",
            )
    return outdated


def read_table(url: str, columns: list[str] | None = None) -> pa.Table:
    fs, path = storage.resolve(url)
    with storage.reaching(url), fs.open(path) as stream:
        return pq.ParquetFile(stream).read(columns)


def _rows_of(ids: pa.Array, indexes: Mapping[str, tuple[str, str]]) -> Iterator[pa.Table]:
    for part, (_, url) in indexes.items():
        index = read_table(url)
        index = index.append_column("part", pa.repeat(part, len(index)).dictionary_encode())
        index = index.append_column("place", pa.array(np.arange(len(index))))
        yield index.filter(pc.is_in(index["id"], ids))
