"""Reading an output folder that a run has finished."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import ValidationError

from treeplan import storage
from treeplan.contracts.manifest import Manifest
from treeplan.errors import UsageError

MANIFEST, SUCCESS = "_manifest.json", "_SUCCESS"
_BATCH_ROWS = 16_384


def is_committed(url: str) -> bool:
    return storage.exists(storage.join(url, SUCCESS))


def read_manifest(url: str) -> Manifest:
    path = storage.join(url, MANIFEST)
    if not storage.exists(path):
        raise UsageError(f"{url} has no {MANIFEST}, so it is not an output of treeplan.", "Name another folder.")
    try:
        return Manifest.model_validate(storage.read_json(path))
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["loc"] == ("format_version",):
            raise UsageError(f"{path} has format version {fault['input']}.", "Upgrade treeplan to read it.") from None
        where = ".".join(map(str, fault["loc"]))
        raise UsageError(
            f"{path} is damaged: {where}: {fault['msg']}.", "Restore it, or name another folder."
        ) from None


@dataclass(frozen=True)
class StoredOutput:
    """A committed output, or a trial."""

    url: str
    manifest: Manifest

    @classmethod
    def open(cls, url: str) -> "StoredOutput":
        url = storage.expand(url)
        manifest = read_manifest(url)
        if manifest.settings.limit is None and not is_committed(url):
            raise UsageError(f"{url} has no {SUCCESS}: its run has not finished.", "Let it finish, or run it again.")
        return cls(url, manifest)

    def batches(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """Those columns of every row, always in the same order."""
        fs, path = storage.resolve(self.url)
        for file in self.manifest.files:
            url, fix = storage.join(self.url, file.name), "Restore the folder, or name another."
            with storage.reaching(url), fs.open(storage.join(path, file.name)) as stream:
                try:
                    parquet = pq.ParquetFile(stream, page_checksum_verification=True, pre_buffer=False)
                    if parquet.metadata.num_rows != file.rows:
                        raise UsageError(f"{url} does not have the {file.rows:,} rows that its manifest lists.", fix)
                    is_first_format = "source" in columns and "source" not in parquet.schema_arrow.names
                    names = sorted({*columns, "status"} - {"source"}) if is_first_format else list(columns)
                    for batch in parquet.iter_batches(_BATCH_ROWS, columns=names, use_threads=False):
                        table = pa.Table.from_batches([batch])
                        yield (with_source(table) if is_first_format else table).select(list(columns))
                except (pa.ArrowException, KeyError, OSError) as error:
                    if isinstance(error, OSError) and error.errno:  # The storage's. Arrow's own have no number.
                        raise
                    raise UsageError(f"{url} is damaged: {str(error).strip()}", fix) from None


def with_source(table: pa.Table) -> pa.Table:
    """Rows of format 1, in which the network wrote every text."""
    return table.append_column("source", pc.if_else(pc.equal(table["status"], "rejected"), None, "model"))
