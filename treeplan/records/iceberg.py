"""The current snapshot in an Iceberg table's metadata, as `pyiceberg` plans it."""

import gzip
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from pyiceberg.io import FileIO, InputFile
from pyiceberg.io.fsspec import FsspecInputFile
from pyiceberg.io.pyarrow import _read_all_delete_files, schema_to_pyarrow
from pyiceberg.manifest import DataFile as LoggedFile
from pyiceberg.manifest import FileFormat
from pyiceberg.schema import Schema, index_by_id
from pyiceberg.table import DataScan, FileScanTask
from pyiceberg.table.metadata import TableMetadata, TableMetadataUtil
from pyiceberg.table.name_mapping import MappedField
from pyiceberg.transforms import IdentityTransform, VoidTransform
from pyiceberg.typedef import EMPTY_DICT, Properties
from pyiceberg.utils.properties import get_first_property_value, property_as_bool

from treeplan import storage
from treeplan.errors import TreeplanError, UsageError
from treeplan.records import layout
from treeplan.records.contents import Contents, DataFile, Snapshot
from treeplan.records.view import TableSchema, View, pack_deleted

_EXPORT = "Export a snapshot as Parquet."


def read_metadata_file(url: str) -> Contents:
    """The metadata has whole paths, but a table that was copied or mounted elsewhere is read where it now is."""
    with decoding(url):
        metadata = TableMetadataUtil.parse_raw(unpacked(storage.read_bytes(url)).decode())
    folder, parent, _ = url.rsplit("/", 2)
    return read_snapshot(metadata, url, StorageIO(moved=(metadata.location, folder) if parent == "metadata" else None))


def read_snapshot(metadata: TableMetadata, url: str, files: "StorageIO") -> Contents:
    """`url` is that of the metadata file."""
    url = storage.absolute(_plain(url))
    options = files.options(url)
    fs = storage.resolve(url, **options)[0]
    root = fs._strip_protocol(files.locate(storage.join(metadata.location, "")))
    with decoding(url):
        schema, defaults = _table_schema(metadata), _defaults(metadata.schema(), url)
        tasks = _plan(metadata, url, files)
        deletes, partitions, found = _read_all_delete_files(files, tasks), _Partitions(metadata), []
        for file in (task.file for task in tasks):
            if file.file_format != FileFormat.PARQUET:
                raise UsageError(f"{file.file_path} is {file.file_format.name}, and only Parquet can be read.", _EXPORT)
            columns = _identity_columns(metadata, file.spec_id)
            values = defaults | {name: file.partition[place] for name, place in columns.items()}
            gone = np.concatenate([np.zeros(0, int), *(each.to_numpy() for each in deletes.get(file.file_path, ()))])
            view = View(schema, values, pack_deleted(gone[(gone >= 0) & (gone < file.record_count)]))
            path = fs._strip_protocol(files.locate(file.file_path))
            found.append(DataFile(path.removeprefix(storage.join(root, "")), path, view, partitions.of(file)))
    version = metadata.current_snapshot_id
    snapshot = Snapshot("iceberg", None if version is None else str(version), metadata.current_schema_id)
    return Contents(url, sorted(found, key=lambda file: file.name), snapshot, schema, storage_options=options)


def unpacked(content: bytes) -> bytes:
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


@contextmanager
def decoding(url: str) -> Iterator[None]:
    """pyiceberg has no kind of error of its own for what it cannot decode."""
    try:
        yield
    except (TreeplanError, MemoryError):
        raise
    except Exception as error:
        raise UsageError(
            f"{url}, or a file that it lists, is damaged or too new for pyiceberg: {reason_of(error)}.",
            "Restore the table's metadata, or export a snapshot as Parquet.",
        ) from None


def reason_of(error: Exception) -> str:
    """On one line, and without the password of any URL in it."""
    reason = re.sub(r"://[^/\s:]*:\S*@", "://", " ".join(str(error).split()))
    return reason[:400].rstrip(".") or type(error).__name__


def _plan(metadata: TableMetadata, url: str, files: FileIO) -> list[FileScanTask]:
    try:
        return list(DataScan(metadata, files).plan_files())
    except ValueError as error:
        if "equality deletes" not in str(error):
            raise
        raise UsageError(
            f"The table of {url} has equality deletes, which cannot be read.", "Run rewrite_data_files on the table."
        ) from None


def _table_schema(metadata: TableMetadata) -> TableSchema:
    keys = _identity_columns(metadata, metadata.default_spec_id)
    fields = (layout.as_partition(each) if each.name in keys else each for each in schema_to_pyarrow(metadata.schema()))
    return TableSchema(pa.schema(fields), by_id=True, names=dict(_mapped_names(metadata.name_mapping() or ())))


def _defaults(schema: Schema, url: str) -> dict[str, object]:
    """The values of columns in the files that were written before those columns were added."""
    columns = {each.field_id for each in schema.fields}
    for id, each in index_by_id(schema).items():
        if id not in columns and each.initial_default is not None:
            raise UsageError(f'The nested field "{each.name}" in {url} has a default, which cannot be read.', _EXPORT)
    return {each.name: each.initial_default for each in schema.fields if each.initial_default is not None}


def _identity_columns(metadata: TableMetadata, spec_id: int) -> dict[str, int]:
    """The columns whose values a partition spec logs unchanged, with their places in it."""
    names = {each.field_id: each.name for each in metadata.schema().fields}
    return {
        names[each.source_id]: place
        for place, each in enumerate(metadata.specs()[spec_id].fields)
        if isinstance(each.transform, IdentityTransform) and each.source_id in names
    }


def _mapped_names(fields: Iterable[MappedField]) -> Iterator[tuple[bytes, list[str]]]:
    for each in fields:
        yield str(each.field_id).encode(), each.names
        yield from _mapped_names(each.fields)


class _Partitions:
    """A file's partition values, under each name that a folder of the table has had for them."""

    def __init__(self, metadata: TableMetadata) -> None:
        self._specs, self._columns = metadata.specs(), index_by_id(metadata.schema())
        self._fields = {  # Where a name has been used for two things, today's wins.
            each.name: each
            for spec in (*metadata.partition_specs, metadata.spec())
            for each in spec.fields
            if each.source_id in self._columns and not isinstance(each.transform, VoidTransform)
        }

    def of(self, file: LoggedFile) -> dict[str, object]:
        fields = self._specs[file.spec_id].fields
        logged = {(each.source_id, str(each.transform)): file.partition[place] for place, each in enumerate(fields)}
        values: dict[str, object] = {}
        for name, each in self._fields.items():
            if (source := (each.source_id, str(each.transform))) in logged:
                kind = self._columns[each.source_id].field_type
                if isinstance(each.transform, IdentityTransform):
                    values[name] = pa.scalar(logged[source], schema_to_pyarrow(kind)).as_py()
                else:
                    values[name] = each.transform.to_human_string(kind, logged[source])
        return values


class StorageIO(FileIO):
    """A table's files through `storage`, so that they have the credentials and the retries of every other input."""

    def __init__(self, properties: Properties = EMPTY_DICT, moved: tuple[str, str] | None = None) -> None:
        """`properties` are a catalog's. `moved` is the folder that the metadata names, and the one that it lies in."""
        super().__init__(properties)
        self._moved = moved

    def locate(self, url: str) -> str:
        url = _plain(url)
        if self._moved and url.startswith(old := storage.join(_plain(self._moved[0]), "")):
            return storage.join(self._moved[1], url.removeprefix(old))
        return url

    def options(self, url: str) -> dict[str, Any]:
        """The catalog's settings for S3, as s3fs names them."""
        if not url.startswith("s3://"):
            return {}

        def setting(name: str) -> str | None:
            return get_first_property_value(self.properties, f"s3.{name}", f"client.{name}")

        options = {
            "endpoint_url": setting("endpoint"),
            "key": setting("access-key-id"),
            "secret": setting("secret-access-key"),
            "token": setting("session-token"),
            "profile": setting("profile-name"),
            "anon": property_as_bool(self.properties, "s3.anonymous", False),
            "client_kwargs": setting("region") and {"region_name": setting("region")},
        }
        return {name: value for name, value in options.items() if value}

    def new_input(self, location: str) -> InputFile:
        url = self.locate(location)
        return _Input(url, storage.resolve(url, **self.options(url))[0])

    def new_output(self, location: str) -> Any:
        raise NotImplementedError

    def delete(self, location: Any) -> None:
        raise NotImplementedError


class _Input(FsspecInputFile):
    def open(self, seekable: bool = True) -> Any:
        with storage.reaching(self.location):
            return io.BytesIO(self._fs.cat_file(self.location))


def _plain(url: str) -> str:
    """Without Hadoop's spellings of a scheme."""
    return re.sub("^s3[an]:", "s3:", re.sub("^file:(//)?", "", url))
