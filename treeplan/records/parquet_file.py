"""One Parquet file of an input: its footer, and its rows a batch at a time."""

import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem

from treeplan import storage
from treeplan.errors import TreeplanError, UsageError
from treeplan.records import layout
from treeplan.records.contents import Contents, DataFile
from treeplan.records.ids import as_digits
from treeplan.records.view import FIELD_ID, Column, View, keep_rows
from treeplan.settings import Columns

BATCH_ROWS = 8192
BATCH_BYTES = 32 << 20
_READ_BUFFER = 1 << 20


@dataclass(frozen=True)
class TableFile:
    root: str
    """A path or URL in its file system."""
    path: str
    """As the file system names it, with no protocol."""
    name: str
    """As messages name it: relative to the input folder."""
    size: int
    version: str
    """Changes when the file is written again."""
    row_groups: tuple[int, ...]
    """The rows in each, without those that the table has deleted."""
    ctimes: dict[str, object] = field(default_factory=dict, compare=False)
    """The file's ctime, by the name of the host that made the survey. Another host may have a copy with its own."""
    view: View = field(default=View(), compare=False)
    storage_options: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def fs(self) -> AbstractFileSystem:
        return storage.resolve(self.root, **self.storage_options)[0]

    @property
    def rows(self) -> int:
        return sum(self.row_groups)

    @property
    def url(self) -> str:
        return self.fs.unstrip_protocol(self.path).removeprefix("file://")


class Footer(NamedTuple):
    file: TableFile
    schema: pa.Schema
    """As the table has it."""
    filled: dict[str, int]
    """For some columns, how many rows are not null."""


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
    # Rows are held until the file is seen to be unchanged. Each check is a request, so small batches share one.
    held, size = [], 0
    with _open(file) as parquet:
        found = file.view.columns(parquet.schema_arrow)
        if only is None:
            schema = pa.schema(each.field for each in found)
            attributes = [schema.names[i] for i in layout.attribute_columns(schema, columns)]
            only = [columns.id_column, *attributes, *([columns.text_column] if texts else [])]
        found = sorted((each for each in found if each.field.name in only), key=lambda c: only.index(c.field.name))
        names = list(dict.fromkeys(each.stored for each in found if each.stored is not None))
        kept = _kept(parquet, file.view)
        for group in range(parquet.num_row_groups) if row_groups is None else row_groups:
            # A group at a time: Arrow cannot join nested dictionary columns across groups.
            stored, start = parquet.metadata.row_group(group), 0
            rows = max(1, min(BATCH_ROWS, BATCH_BYTES * stored.num_rows // max(1, stored.total_byte_size)))
            for batch in parquet.iter_batches(rows, [group], names, use_threads=False):
                table = file.view.show(batch, found)
                if kept:
                    table = keep_rows(table, kept[group][start : start + len(batch)])
                start += len(batch)
                place = table.schema.get_field_index(columns.id_column)
                if file.view.id_digits and place >= 0:
                    table = table.set_column(place, columns.id_column, as_digits(table.column(place), file.name))
                if len(table):
                    held.append(table)
                size += batch.nbytes
                if size > _READ_BUFFER:
                    _check_unchanged(file)
                    yield from held
                    held, size = [], 0
    _check_unchanged(file)
    yield from held


def read_footer(contents: Contents, listed: DataFile, counted: Callable[[pa.Field], bool]) -> Footer:
    """`counted` says for which columns the nulls are wanted."""
    root, options = contents.location, contents.storage_options
    fs, _ = storage.resolve(root, **options)
    name, path, view, _ = listed
    with storage.reaching(fs.unstrip_protocol(path).removeprefix("file://")):
        info = fs.info(path)
    if info["size"] == 0:
        raise UsageError(f"{name} has zero bytes: its writer did not finish.", "Write it again, or remove it.")
    ctimes = {platform.node(): info.get("created")}
    file = TableFile(root, path, name, info["size"], storage.version(info), (), ctimes, view, options)
    with _open(file) as parquet:
        stored, table = parquet.schema_arrow, view.schema
        if table and table.by_id and not table.names and not any(FIELD_ID in (each.metadata or ()) for each in stored):
            raise UsageError(f"{name} has no field ids, and its table no name mapping.", "Rewrite the table's files.")
        groups = [int(kept.sum()) for kept in _kept(parquet, view)] or _group_rows(parquet)
        columns = view.columns(stored)
        leaves = {parquet.schema.column(leaf).path: leaf for leaf in range(parquet.metadata.num_columns)}
        filled = {c.field.name: min(sum(groups), _filled(parquet, leaves, c)) for c in columns if counted(c.field)}
        return Footer(replace(file, row_groups=tuple(groups)), pa.schema(each.field for each in columns), filled)


def fits_int64(file: TableFile, column: str) -> bool:
    """Whether a column of decimals fits in int64. The values are read only if the footer has no statistics."""
    with _open(file) as parquet:
        stored = next(each.stored for each in file.view.columns(parquet.schema_arrow) if each.field.name == column)
        leaves = [leaf for leaf in range(parquet.metadata.num_columns) if parquet.schema.column(leaf).path == stored]
        known = [
            parquet.metadata.row_group(g).column(n).statistics for g in range(parquet.num_row_groups) for n in leaves
        ]
        bounds = [(each.min, each.max) if each and each.has_min_max else None for each in known]
    if not (bounds and all(bounds)):
        tables = read_batches(file, Columns(), only=[column])
        bounds = [tuple(pc.min_max(table[column]).as_py().values()) for table in tables]
    return all(-(1 << 63) <= (bound or 0) < 1 << 63 for pair in bounds for bound in pair or ())


def _group_rows(parquet: pq.ParquetFile) -> list[int]:
    return [parquet.metadata.row_group(group).num_rows for group in range(parquet.num_row_groups)]


def _kept(parquet: pq.ParquetFile, view: View) -> list[np.ndarray]:
    """For each row group, which of its rows the table still has. An empty list if no row of the file is deleted."""
    if not view.deleted:
        return []
    kept = view.kept(parquet.metadata.num_rows)
    return [kept[start:stop] for start, stop in pairwise(accumulate(_group_rows(parquet), initial=0))]


def _filled(parquet: pq.ParquetFile, leaves: dict[str, int], column: Column) -> int:
    """How many rows are not null. Where the footer does not count the nulls, all rows."""
    metadata = parquet.metadata
    if column.stored is None or pa.types.is_null(column.field.type):
        return 0 if column.value is None else metadata.num_rows
    groups = range(metadata.num_row_groups) if column.stored in leaves else ()
    known = (metadata.row_group(group).column(leaves[column.stored]).statistics for group in groups)
    return metadata.num_rows - sum(each.null_count or 0 for each in known if each)


@contextmanager
def _open(file: TableFile) -> Iterator[pq.ParquetFile]:
    # Arrow takes turns among the columns of a large group, so what is read ahead would be fetched again and again.
    cache = "readahead" if file.size < _READ_BUFFER * len(file.row_groups) else "none"
    try:
        with storage.reaching(file.url), file.fs.open(file.path, block_size=_READ_BUFFER, cache_type=cache) as stream:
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
                if "decrypt" in str(error).lower() or "encrypted" in str(error).lower():
                    raise UsageError(
                        f"{file.name} is encrypted Parquet, and treeplan takes no keys.", "Give a decrypted copy."
                    ) from None
                raise UsageError(
                    f"{file.name} is damaged, cut off or not Parquet: {str(error).strip()}",
                    "Write it again or move it away. `treeplan prepare table` converts CSV, JSON and workbooks.",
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
    with storage.reaching(file.url), suppress(FileNotFoundError):
        info = file.fs.info(file.path)
        # A file that is copied over this one may keep its mtime, but not its ctime.
        touched = file.ctimes.get(platform.node(), info.get("created")) != info.get("created")
        if (info["size"], storage.version(info)) == (file.size, file.version) and not touched:
            return
    raise TreeplanError(
        f"{file.name} was rewritten or removed: the input changed during the run.",
        "Run the same command again once its writer has finished.",
    )
