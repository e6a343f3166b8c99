"""Parquet input: which files there are, whether they fit together, and their rows."""

import posixpath
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.records import layout
from treeplan.records.arrow import optional_ids, read_records
from treeplan.records.infobox import Record, Rejection, canonical_key
from treeplan.settings import Columns

BATCH_ROWS = 8192
BATCH_BYTES = 32 << 20
_FOOTER_READERS = 16
_READ_BUFFER = 1 << 20


@dataclass(frozen=True)
class InputFile:
    path: str
    """As the file system names it, with no protocol."""
    name: str
    """As messages name it: relative to the input folder."""
    size: int
    version: str
    """Changes when the file is written again."""
    row_groups: tuple[int, ...]
    """The rows in each."""

    @property
    def rows(self) -> int:
        return sum(self.row_groups)


@dataclass(frozen=True)
class Source:
    """An input whose footers have all been checked."""

    url: str
    columns: Columns
    files: tuple[InputFile, ...]
    id_type: pa.DataType | None
    """string or int64; None for training or evaluation data without ids."""
    texts: bool
    """Whether the reference texts are read too."""

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    def batches(self) -> Iterator[pa.Table]:
        fs, _ = storage.resolve(self.url)
        for file in self.files:
            yield from read_batches(fs, file, self.columns, texts=self.texts)

    def records(self) -> Iterator[tuple[str | int | None, Record | Rejection]]:
        """Every row's id, if it has one, and record."""
        for table in self.batches():
            yield from zip(optional_ids(table, self.columns), read_records(table, self.columns), strict=True)

    def find(self, wanted: str) -> Record | Rejection | None:
        """The first record whose id is spelled `wanted`. Only the ids are read until its row group is found."""
        fs, _ = storage.resolve(self.url)
        for file in self.files:
            for group in range(len(file.row_groups)):
                tables = read_batches(fs, file, self.columns, row_groups=[group], only=[self.columns.id_column])
                if any(wanted in self._spelled_ids(table) for table in tables):
                    for table in read_batches(fs, file, self.columns, row_groups=[group]):
                        if wanted in (ids := self._spelled_ids(table)):
                            return read_records(table.slice(ids.index(wanted), 1), self.columns)[0]
        return None

    def _spelled_ids(self, table: pa.Table) -> list[str | None]:
        return [id if id is None else str(id) for id in optional_ids(table, self.columns)]


def survey(url: str, columns: Columns, *, ids: bool = True, texts: bool = False) -> Source:
    """List a file, folder or glob and check every footer. `ids` and `texts` say which columns must be there."""
    footers = read_footers(url)
    # Writers give an empty part whatever schema they please, and it has no row to misread.
    filled = [(file, schema) for file, schema in footers if file.rows]
    for file, schema in filled:
        layout.check_attributes(schema, columns, file.name)
        if texts:
            layout.check_texts(schema, columns, file.name)
    _check_same_keys(filled, columns)

    named = columns.id_column != Columns.id_column or any(columns.id_column in s.names for _, s in filled)
    if filled:
        kind = _common_id_type(filled, columns) if ids or named else None
    else:
        kind = _id_type_of_empty(footers[0][1], columns)
    return Source(url, columns, tuple(file for file, _ in footers), kind, texts)


def read_footers(url: str) -> list[tuple[InputFile, pa.Schema]]:
    """Every data file at a URL, in order of name, with its schema."""
    fs, root = storage.resolve(url)
    listed = _list_files(fs, root, url)
    with ThreadPoolExecutor(_FOOTER_READERS) as pool:
        return list(pool.map(lambda name: _read_footer(fs, name, listed[name]), sorted(listed)))


def read_batches(
    fs: AbstractFileSystem,
    file: InputFile,
    columns: Columns,
    *,
    row_groups: Sequence[int] | None = None,
    texts: bool = False,
    only: Sequence[str] | None = None,
    batch_rows: int = BATCH_ROWS,
) -> Iterator[pa.Table]:
    """A file's ids and attributes (and `texts`), or `only` the named columns, a bounded batch at a time."""
    if not file.rows:
        return
    with _open(fs, file.path, file.name) as parquet:
        schema = parquet.schema_arrow
        if only is None:
            attributes = [schema.names[i] for i in layout.attribute_columns(schema, columns)]
            only = [columns.id_column, *attributes, *([columns.text_column] if texts else [])]
        names = [name for name in dict.fromkeys(only) if name in schema.names]
        for group in range(parquet.num_row_groups) if row_groups is None else row_groups:
            # A group at a time: Arrow cannot join nested dictionary columns across groups.
            stored = parquet.metadata.row_group(group)
            rows = max(1, min(batch_rows, BATCH_BYTES * stored.num_rows // max(1, stored.total_byte_size)))
            for batch in parquet.iter_batches(rows, [group], names, use_threads=False):
                yield pa.Table.from_batches([batch])


@contextmanager
def _open(fs: AbstractFileSystem, path: str, name: str) -> Iterator[pq.ParquetFile]:
    with storage.reaching(path), fs.open(path, "rb") as stream:
        try:
            # In nanoseconds, the default, a Spark timestamp outside 1677 to 2262 wraps round to another date.
            yield pq.ParquetFile(
                stream,
                coerce_int96_timestamp_unit="us",
                page_checksum_verification=True,
                buffer_size=_READ_BUFFER,
                pre_buffer=False,
            )
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            # Arrow reports damage as a bare OSError. One with a number or a subclass comes from the storage.
            from_storage = isinstance(error, OSError) and (error.errno or type(error) is not OSError)
            if from_storage or isinstance(error, MemoryError):
                raise
            raise UsageError(
                f"{name} is damaged, cut off or not Parquet: {str(error).strip()}",
                "Write it again or move it away. `treeplan prepare table` converts CSV, TSV and JSON Lines.",
            ) from None


def _list_files(fs: AbstractFileSystem, root: str, url: str) -> dict[str, dict[str, Any]]:
    """Data files by name. As in Spark and Hive, a name that starts with `_` or `.` is not data."""
    with storage.reaching(url):
        if "*" not in root:
            if (info := fs.info(root))["type"] == "file":
                return {posixpath.basename(root): info | {"name": root}}
            found = fs.find(root, detail=True)
        else:
            found = {}
            for path in fs.glob(root):
                found |= fs.find(path, detail=True)
            root = posixpath.dirname(root[: root.index("*")])
        found = {path: fs.info(path) if info.get("islink") else info for path, info in found.items()}
    files = {
        name: info
        for path, info in found.items()
        if info["type"] == "file" and _is_data(name := path.removeprefix(root).lstrip("/"))
    }
    if not files:
        raise UsageError(f"{url} holds no data files.", "Name a Parquet file, or a folder of them.")
    return files


def _is_data(name: str) -> bool:
    hidden = any(part.startswith(("_", ".")) and "=" not in part for part in name.split("/"))
    return bool(name) and not hidden and not name.endswith(("/", ".crc", "_$folder$"))


def _read_footer(fs: AbstractFileSystem, name: str, info: dict[str, Any]) -> tuple[InputFile, pa.Schema]:
    if info["size"] == 0:
        raise UsageError(f"{name} has zero bytes: its writer did not finish.", "Write it again, or remove it.")
    with _open(fs, info["name"], name) as parquet:
        groups = tuple(parquet.metadata.row_group(i).num_rows for i in range(parquet.num_row_groups))
        return InputFile(info["name"], name, info["size"], storage.version(info), groups), parquet.schema_arrow


def _check_same_keys(footers: list[tuple[InputFile, pa.Schema]], columns: Columns) -> None:
    """A column that some files lack was renamed or lost; read as nulls it would silently thin their records."""
    keys = [{canonical_key(key): key for key in layout.fixed_keys(schema, columns)} for _, schema in footers]
    for before, ((file, _), own) in enumerate(zip(footers, keys, strict=True)):
        lacks = [key for canonical, key in keys[0].items() if canonical not in own]
        adds = [key for canonical, key in own.items() if canonical not in keys[0]]
        others = f"the {before} files before it" if before > 1 else footers[0][0].name
        verb = "do" if before > 1 else "does"
        if lacks:
            instead = f' (it has "{adds[0]}")' if adds else ""
            raise UsageError(
                f'{file.name} has no column "{lacks[0]}"{instead}; {others} {verb}.',
                "Rename or add the column, or leave the file out of the input.",
            )
        if adds:
            raise UsageError(
                f'{file.name} has a column "{adds[0]}"; {others} {verb} not.',
                "Give every file the same columns, or leave the odd ones out of the input.",
            )


def _common_id_type(footers: list[tuple[InputFile, pa.Schema]], columns: Columns) -> pa.DataType:
    first, *kinds = (layout.id_type(schema, columns, file.name) for file, schema in footers)
    for (file, _), kind in zip(footers[1:], kinds, strict=True):
        if kind != first:
            raise UsageError(
                f"The ids in {file.name} are {kind}, and those in {footers[0][0].name} are {first}.",
                "Store the ids as the same type in every file.",
            )
    return first


def _id_type_of_empty(schema: pa.Schema, columns: Columns) -> pa.DataType:
    found = schema.get_all_field_indices(columns.id_column)
    return pa.int64() if found and pa.types.is_integer(schema.field(found[0]).type) else pa.string()
