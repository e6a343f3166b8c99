"""Files too large to hold: text read a line at a time, and Parquet written a batch at a time."""

import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from treeplan import storage
from treeplan.errors import UsageError

EXAMPLE_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "attributes": pa.list_(pa.struct({"key": pa.string(), "value": pa.string()})),
        "text": pa.list_(pa.string()),
    }
)
GROUP_ROWS = 10_000
_GROUP_SIZE = 32 << 20
_CHUNK_BYTES = 1 << 20

T = TypeVar("T")


def is_on_the_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


@contextmanager
def opened(url: str) -> Iterator[IO[bytes]]:
    fs, path = storage.resolve(url)
    # A web server need not answer range requests, so read from it in one pass.
    options = {"block_size": 0} if is_on_the_web(url) else {}
    with storage.reaching(url), fs.open(path, "rb", **options) as stream:
        yield stream


def read_chunks(url: str) -> Iterator[bytes]:
    with opened(url) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            yield chunk


def read_lines(url: str) -> Iterator[str]:
    """The lines of a UTF-8 file, each with its line feed. No other character ends a line."""
    try:
        with opened(url) as stream:
            yield from io.TextIOWrapper(stream, "utf-8-sig", newline="\n")
    except UnicodeDecodeError:
        raise UsageError(f"{url} is not UTF-8.", "Use the data set's original file.") from None


def in_groups(rows: Iterable[T], most_rows: int, most_size: int) -> Iterator[list[T]]:
    """A group ends early once its rows, written out, have `most_size` characters."""
    group, size = [], 0
    for row in rows:
        group.append(row)
        if (size := size + len(repr(row))) >= most_size or len(group) == most_rows:
            yield group
            group, size = [], 0
    if group:
        yield group


def write_rows(url: str, schema: pa.Schema, rows: Iterable[Mapping[str, object]]) -> int:
    """Write a Parquet file and count its rows. It takes its name only when it is whole."""
    fs, path = storage.resolve(url)
    with storage.reaching(url, "write"):
        if fs.isdir(path):
            raise UsageError(f"{url} is a folder.", "Name a file, such as records.parquet.")
    count = 0
    with storage.writing(url) as stream, pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        for group in in_groups(rows, GROUP_ROWS, _GROUP_SIZE):
            writer.write_table(pa.Table.from_pylist(group, schema))
            count += len(group)
    return count
