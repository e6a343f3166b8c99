"""Parquet input: whether its files fit together, and their rows."""

import platform
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from treeplan import storage
from treeplan.errors import TreeplanError, UsageError
from treeplan.records import layout
from treeplan.records.arrow import optional_ids, read_records
from treeplan.records.infobox import Record, Rejection, canonical_key
from treeplan.records.listing import list_files
from treeplan.settings import Columns

BATCH_ROWS = 8192
BATCH_BYTES = 32 << 20
_FOOTER_READERS = 16
_READ_BUFFER = 1 << 20


@dataclass(frozen=True)
class TableFile:
    root: str
    """The URL of the input that it belongs to."""
    path: str
    """As the file system names it, with no protocol."""
    name: str
    """As messages name it: relative to the input folder."""
    size: int
    version: str
    """Changes when the file is written again."""
    row_groups: tuple[int, ...]
    """The rows in each."""
    ctimes: dict[str, object] = field(default_factory=dict, compare=False)
    """As the host that made the survey saw it, under that host's name."""

    @property
    def rows(self) -> int:
        return sum(self.row_groups)

    @property
    def url(self) -> str:
        return storage.resolve(self.root)[0].unstrip_protocol(self.path).removeprefix("file://")


@dataclass(frozen=True)
class InputTable:
    """An input whose footers have all been checked."""

    url: str
    columns: Columns
    files: tuple[TableFile, ...]
    id_type: pa.DataType | None
    """string or int64; None for training or evaluation data without ids."""
    texts: bool
    """Whether the reference texts are read too."""

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    def batches(self) -> Iterator[pa.Table]:
        for file in self.files:
            yield from read_batches(file, self.columns, texts=self.texts)

    def records(self) -> Iterator[tuple[str | int | None, Record | Rejection]]:
        """Every row's id, if it has one, and record."""
        for table in self.batches():
            yield from zip(optional_ids(table, self.columns), read_records(table, self.columns), strict=True)

    def find(self, wanted: str) -> Record | Rejection | None:
        """The first record whose id is spelled `wanted`. Only the ids are read until its row group is found."""
        for file in self.files:
            for group in range(len(file.row_groups)):
                tables = read_batches(file, self.columns, row_groups=[group], only=[self.columns.id_column])
                if any(wanted in self._spelled_ids(table) for table in tables):
                    for table in read_batches(file, self.columns, row_groups=[group]):
                        if wanted in (ids := self._spelled_ids(table)):
                            return next(iter(read_records(table.slice(ids.index(wanted), 1), self.columns)))
        return None

    def _spelled_ids(self, table: pa.Table) -> list[str | None]:
        return [id if id is None else str(id) for id in optional_ids(table, self.columns)]


def survey(url: str, columns: Columns, *, ids: bool = True, texts: bool = False) -> InputTable:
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
    return InputTable(url, columns, tuple(file for file, _ in footers), kind, texts)


def read_footers(url: str) -> list[tuple[TableFile, pa.Schema]]:
    """Every data file at a URL, in order of name, with its schema."""
    listed = list_files(url)
    with ThreadPoolExecutor(_FOOTER_READERS) as pool:
        return list(pool.map(lambda name: _read_footer(url, name, listed[name]), listed))


def read_batches(
    file: TableFile,
    columns: Columns,
    *,
    row_groups: Sequence[int] | None = None,
    texts: bool = False,
    only: Sequence[str] | None = None,
) -> Iterator[pa.Table]:
    """A file's ids and attributes (and `texts`), or `only` the named columns, a bounded batch at a time.

    Fails rather than give a row of a file that has changed since the survey.
    """
    if not file.rows:
        return
    # A table is handed on only once the file is seen to be unchanged. Small ones share a look, which is a request.
    held, size = [], 0
    with _open(file) as parquet:
        schema = parquet.schema_arrow
        if only is None:
            attributes = [schema.names[i] for i in layout.attribute_columns(schema, columns)]
            only = [columns.id_column, *attributes, *([columns.text_column] if texts else [])]
        names = [name for name in dict.fromkeys(only) if name in schema.names]
        for group in range(parquet.num_row_groups) if row_groups is None else row_groups:
            # A group at a time: Arrow cannot join nested dictionary columns across groups.
            stored = parquet.metadata.row_group(group)
            rows = max(1, min(BATCH_ROWS, BATCH_BYTES * stored.num_rows // max(1, stored.total_byte_size)))
            for batch in parquet.iter_batches(rows, [group], names, use_threads=False):
                held.append(pa.Table.from_batches([batch]))
                if (size := size + batch.nbytes) > _READ_BUFFER:
                    _check_unchanged(file)
                    yield from held
                    held, size = [], 0
    _check_unchanged(file)
    yield from held


@contextmanager
def _open(file: TableFile) -> Iterator[pq.ParquetFile]:
    # Arrow takes turns among the columns of a large group, so what is read ahead would be fetched again and again.
    cache = "readahead" if file.size < _READ_BUFFER * len(file.row_groups) else "none"
    fs, _ = storage.resolve(file.root)
    try:
        with storage.reaching(file.url), fs.open(file.path, block_size=_READ_BUFFER, cache_type=cache) as stream:
            try:
                # In nanoseconds, the default, a Spark timestamp outside 1677 to 2262 wraps round to another date.
                yield pq.ParquetFile(
                    _Stream(stream, file.url),
                    coerce_int96_timestamp_unit="us",
                    page_checksum_verification=True,
                    buffer_size=_READ_BUFFER,
                    pre_buffer=False,
                )
            except MemoryError:
                raise
            except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
                raise UsageError(
                    f"{file.name} is damaged, cut off or not Parquet: {str(error).strip()}",
                    "Write it again or move it away. `treeplan prepare table` converts CSV, TSV and JSON Lines.",
                ) from None
    except Exception:  # A file that changes under its reader may fail in any way.
        _check_unchanged(file)
        raise


class _Stream:
    """Names the storage's errors before Arrow sees them: both a refusal by GCS and damage are a bare OSError."""

    def __init__(self, stream: BinaryIO, url: str) -> None:
        self._stream, self._url = stream, url

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def read(self, size: int = -1) -> bytes:
        with storage.reaching(self._url):
            return self._stream.read(size)


def _check_unchanged(file: TableFile) -> None:
    if storage.is_uploaded(file.path):  # Each node's copy has its own times.
        return
    fs, _ = storage.resolve(file.root)
    with storage.reaching(file.url), suppress(FileNotFoundError):
        info = fs.info(file.path)
        # A copy may keep the original's mtime, but not its ctime. Another node may have a copy of its own.
        touched = file.ctimes.get(platform.node(), info.get("created")) != info.get("created")
        if (info["size"], storage.version(info)) == (file.size, file.version) and not touched:
            return
    raise TreeplanError(
        f"{file.name} was rewritten or removed: the input changed during the run.",
        "Run the same command again once its writer has finished.",
    )


def _read_footer(root: str, name: str, path: str) -> tuple[TableFile, pa.Schema]:
    fs, _ = storage.resolve(root)
    with storage.reaching(fs.unstrip_protocol(path).removeprefix("file://")):
        info = fs.info(path)
    if info["size"] == 0:
        raise UsageError(f"{name} has zero bytes: its writer did not finish.", "Write it again, or remove it.")
    file = TableFile(root, path, name, info["size"], storage.version(info), (), {platform.node(): info.get("created")})
    with _open(file) as parquet:
        groups = tuple(parquet.metadata.row_group(i).num_rows for i in range(parquet.num_row_groups))
        return replace(file, row_groups=groups), parquet.schema_arrow


def _check_same_keys(footers: list[tuple[TableFile, pa.Schema]], columns: Columns) -> None:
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


def _common_id_type(footers: list[tuple[TableFile, pa.Schema]], columns: Columns) -> pa.DataType:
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
