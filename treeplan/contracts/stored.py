"""Reading an output folder that a run has finished."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from treeplan import storage
from treeplan.contracts.manifest import Manifest, OutputFile
from treeplan.errors import UsageError
from treeplan.inference.rows import DESCRIPTION, column_name
from treeplan.older.outputs import with_source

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
    name: str = DESCRIPTION
    """The output that the columns asked for are of."""

    @classmethod
    def open(cls, url: str) -> "StoredOutput":
        url = storage.expand(url)
        manifest = read_manifest(url)
        if manifest.settings.limit is None and not is_committed(url):
            raise UsageError(f"{url} has no {SUCCESS}: its run has not finished.", "Let it finish, or run it again.")
        return cls(url, manifest)

    def of(self, name: str) -> "StoredOutput":
        """The folder as if that output were its only one."""
        if name not in (names := self.manifest.output_names):
            raise UsageError(f"{self.url} has no output {name!r:.80}.", f"Name one of {', '.join(names)}.")
        return replace(self, manifest=self.manifest.of(name), name=name)

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """Those columns of every row, always in the same order."""
        for file in self.manifest.files:
            yield from self.batches_of(file, columns)

    def batches_of(self, file: OutputFile, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """The same for one file. One with no rows gives an empty table."""
        (fs, path), url = storage.resolve(self.url), storage.join(self.url, file.name)
        cache = "readahead" if columns else "all"  # A file that is read whole takes one request.
        stored = [column_name(self.name, column) for column in columns] if columns else None
        with storage.reaching(url), fs.open(storage.join(path, file.name), cache_type=cache) as stream:
            try:
                parquet = pq.ParquetFile(stream, page_checksum_verification=True, pre_buffer=False)
                if parquet.metadata.num_rows != file.rows:
                    raise self.damaged(file, f"it does not have the {file.rows:,} rows that its manifest lists")
                lacks_source = "source" not in parquet.schema_arrow.names
                read = None if lacks_source else stored
                batches = parquet.iter_batches(_BATCH_ROWS, columns=read, use_threads=False)
                for table in map(pa.table, batches) if file.rows else [parquet.read()]:
                    table = with_source(table) if lacks_source else table
                    yield table.select(stored).rename_columns(list(columns)) if columns else table
            except (pa.ArrowException, KeyError, OSError) as error:
                if isinstance(error, OSError) and error.errno:  # The storage's. Arrow's own have no number.
                    raise
                raise self.damaged(file, str(error).strip().rstrip(".")) from None

    def damaged(self, file: OutputFile, cause: str) -> UsageError:
        return UsageError(
            f"{storage.join(self.url, file.name)} is damaged: {cause}.", "Restore the folder, or name another."
        )
