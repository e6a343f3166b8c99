"""The current snapshot of an Iceberg table, as `pyiceberg` plans it. No catalog is asked."""

import gzip
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyiceberg.io import FileIO, InputFile
from pyiceberg.io.pyarrow import _read_all_delete_files, schema_to_pyarrow
from pyiceberg.manifest import FileFormat
from pyiceberg.schema import index_by_id
from pyiceberg.table import DataScan
from pyiceberg.table.metadata import TableMetadataUtil
from pyiceberg.table.name_mapping import MappedField
from pyiceberg.transforms import IdentityTransform

from treeplan import storage
from treeplan.errors import TreeplanError, UsageError
from treeplan.records import layout
from treeplan.records.contents import Contents, DataFile, Snapshot
from treeplan.records.view import TableSchema, View, pack_deleted

_NUMBERED = re.compile(r"v?(\d+)[-.].*metadata\.json(\.gz)?")
_NAME_IT = "Give the current one as the input. The table's catalog has it as metadata_location."


def read_iceberg(folder: str, metadata: str | None) -> Contents:
    metadata = metadata or _current_metadata(storage.join(folder, "metadata"))
    try:
        return _read(folder, metadata)
    except (TreeplanError, MemoryError):
        raise
    except Exception as error:  # It has no kind of its own for what it cannot decode.
        reason = " ".join(str(error).split())[:400].rstrip(".") or type(error).__name__
        raise UsageError(
            f"pyiceberg cannot read {metadata}: {reason}.",
            "For equality deletes, run rewrite_data_files on the table. Otherwise export a snapshot as Parquet.",
        ) from None


def _current_metadata(folder: str) -> str:
    """The hint is written after the commit and may lag, so the highest number counts."""
    numbered: dict[int, list[str]] = {}
    for name in storage.listing(folder):
        if match := _NUMBERED.fullmatch(name):
            numbered.setdefault(int(match[1]), []).append(name)
    if not numbered:
        raise UsageError(f"The metadata files in {folder} are not numbered.", _NAME_IT)
    # A commit that failed leaves a twin of the one that won, and a table that was made again starts a second series.
    if len(newest := numbered[max(numbered)]) > 1 or len(firsts := numbered.get(0, [])) > 1:
        twins = newest if newest[1:] else firsts
        raise UsageError(f"{folder} has both {twins[0]} and {twins[1]}, so the current file cannot be told.", _NAME_IT)
    return storage.join(folder, newest[0])


def _read(folder: str, url: str) -> Contents:
    content = storage.read_bytes(url)
    metadata = TableMetadataUtil.parse_raw(
        (gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content).decode()
    )
    files, schema = (
        _Files(metadata.location, folder if url.rsplit("/", 2)[1] == "metadata" else None),
        metadata.schema(),
    )
    tasks = list(DataScan(metadata, files).plan_files())
    deletes = _read_all_delete_files(files, tasks)

    columns = {each.field_id: each for each in schema.fields}
    defaults = {each.name: each.initial_default for each in schema.fields if each.initial_default is not None}
    for id, each in index_by_id(schema).items():
        if id not in columns and each.initial_default is not None:
            raise NotImplementedError(f'the nested field "{each.name}" has a default value')
    identities = {
        spec.spec_id: {
            columns[each.source_id].name: place
            for place, each in enumerate(spec.fields)
            if isinstance(each.transform, IdentityTransform) and each.source_id in columns
        }
        for spec in metadata.partition_specs
    }
    keys = identities[metadata.default_spec_id]
    fields = (layout.as_partition(each) if each.name in keys else each for each in schema_to_pyarrow(schema))
    table = TableSchema(pa.schema(fields), by_id=True, names=dict(_mapped_names(metadata.name_mapping() or ())))

    found, root = [], storage.resolve(folder)[1]
    for file in (task.file for task in tasks):
        if file.file_format != FileFormat.PARQUET:
            raise NotImplementedError(f"{file.file_path} is {file.file_format.name}, and only Parquet can be read")
        values = defaults | {name: file.partition[place] for name, place in identities[file.spec_id].items()}
        positions = np.concatenate([np.zeros(0, int), *(each.to_numpy() for each in deletes.get(file.file_path, ()))])
        path = storage.resolve(folder)[0]._strip_protocol(files.locate(file.file_path))
        view = View(table, values, pack_deleted(positions[(positions >= 0) & (positions < file.record_count)]))
        found.append(DataFile(path.removeprefix(f"{root}/"), path, view))
    version = metadata.current_snapshot_id
    snapshot = Snapshot("iceberg", None if version is None else str(version), schema.schema_id)
    return Contents(sorted(found, key=lambda file: file.name), snapshot, table)


def _mapped_names(fields: Iterable[MappedField]) -> Iterator[tuple[bytes, list[str]]]:
    for each in fields:
        yield str(each.field_id).encode(), each.names
        yield from _mapped_names(each.fields)


class _Files(FileIO):
    """The table's files through fsspec, so that it has the credentials and the retries of every other input."""

    def __init__(self, location: str, folder: str | None) -> None:
        super().__init__()
        self._location, self._folder = _plain(location).rstrip("/") + "/", folder

    def locate(self, url: str) -> str:
        """The metadata has whole paths. A table that was copied or mounted elsewhere is read where it now is."""
        url = _plain(url)
        if self._folder and url.startswith(self._location):
            return storage.join(self._folder, url.removeprefix(self._location))
        return url

    def new_input(self, location: str) -> InputFile:
        return _Input(self.locate(location))

    def new_output(self, location: str) -> Any:
        raise NotImplementedError

    def delete(self, location: Any) -> None:
        raise NotImplementedError


class _Input(InputFile):
    def __len__(self) -> int:
        return len(storage.read_bytes(self.location))

    def exists(self) -> bool:
        return storage.exists(self.location)

    def open(self, seekable: bool = True) -> Any:
        return io.BytesIO(storage.read_bytes(self.location))


def _plain(url: str) -> str:
    """Without Hadoop's spellings of a scheme."""
    return re.sub("^s3[an]:", "s3:", re.sub("^file:(//)?", "", url))
