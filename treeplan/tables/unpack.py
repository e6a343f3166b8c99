"""A user's file, unpacked, as a local copy or a stream. Its first bytes tell how, whatever its name."""

import bz2
import gzip
import io
import lzma
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import indexed_bzip2
import pyarrow as pa

from treeplan import storage
from treeplan.errors import TreeplanError, UsageError
from treeplan.tables.limits import check_unpacked
from treeplan.tables.streams import is_on_the_web, opened, read_chunks

ZIP = b"PK\x03\x04"
_BZIP2 = rb"BZh[1-9](1AY&SY|\x17rE8P)"
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    _BZIP2: bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
    rb"\x04\x22\x4d\x18": lambda file: pa.CompressedInputStream(file, "lz4"),
}
_CHUNK_BYTES = 1 << 20


@contextmanager
def local_copy(url: str) -> Iterator[IO[bytes]]:
    """A table is read several times, and may be remote or a pipe. A workbook stays the zip archive that it is."""
    with tempfile.TemporaryFile() as copy, tempfile.TemporaryFile() as unpacked:
        with storage.reaching(tempfile.gettempdir(), "write to"):
            copy.writelines(read_chunks(url))
            size = copy.tell()
            for chunk in _unpack(copy, url):
                check_unpacked(unpacked.tell() + len(chunk), size, url)
                unpacked.write(chunk)
        file = unpacked if unpacked.tell() else copy
        file.seek(0)
        yield file


def unpacked_chunks(url: str) -> Iterator[bytes]:
    """The content of a file that is read once, and may be too large to copy."""
    file = io.BufferedReader(_Chunks(read_chunks(url)))
    try:
        head = file.peek(16)
        if re.match(_BZIP2, head) and not is_on_the_web(url):
            yield from _fast_bzip2_chunks(url)
        else:
            yield from iter(partial((_unpacker(file, head) or file).read, _CHUNK_BYTES), b"")
    except (EOFError, OSError, RuntimeError, lzma.LZMAError, zlib.error) as error:
        raise UsageError(f"{url} is cut off or damaged: {error}.", "Download or write it again.") from None


def _fast_bzip2_chunks(url: str) -> Iterator[bytes]:
    """Several times as fast as `bz2`, but it would hold in memory the whole of a file that cannot seek."""
    with opened(url) as file:
        try:
            with indexed_bzip2.open(file, parallelization=1) as stream:
                yield from iter(partial(stream.read, _CHUNK_BYTES), b"")
        except (ValueError, IndexError) as error:
            if str(error).startswith("Python call failed"):  # How it passes on whatever `file` raised.
                raise TreeplanError(f"Cannot read {url}: {error}.", "Check the storage, and run again.") from None
            raise RuntimeError(error) from None


class _Chunks(io.RawIOBase):
    """Chunks as a file. A storage fault is by then a TreeplanError, and so is not taken for damage."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._chunk = chunks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._chunk.readinto(buffer):
            return count
        self._chunk = io.BytesIO(next(self._chunks, b""))
        return self._chunk.readinto(buffer)


def _unpacker(file: IO[bytes], head: bytes) -> Any:
    return next((unpacker(file) for magic, unpacker in _UNPACKERS.items() if re.match(magic, head)), None)


def _unpack(file: IO[bytes], url: str) -> Iterator[bytes]:
    """The content of a packed file, and nothing for any other."""
    file.seek(0)
    head = file.read(16)
    file.seek(0)
    try:
        stream = _unpacker(file, head)
        if head.startswith(ZIP):
            stream = _member(ZipFile(file), url)
        if stream:
            yield stream.read(_CHUNK_BYTES) or b"\n"  # An empty table is still not the packed file.
            yield from iter(partial(stream.read, _CHUNK_BYTES), b"")
    except (BadZipFile, EOFError, OSError, RuntimeError, lzma.LZMAError, zlib.error) as error:
        what = "a zip archive or workbook" if head.startswith(ZIP) else "a compressed file"
        raise UsageError(
            f"{url} is {what} that is damaged, cut off or locked: {error}.", "Get or write it again."
        ) from None


def _member(archive: ZipFile, url: str) -> IO[bytes] | None:
    """The one file in an archive, or None for a workbook."""
    names = archive.namelist()
    if "xl/workbook.bin" in names or {"mimetype", "content.xml"} <= set(names):
        raise UsageError(f"{url} is an .xlsb or .ods workbook.", "Save it as an Excel Workbook (.xlsx).")
    if "[Content_Types].xml" in names:
        return None
    names = [name for name in names if not re.search(r"/$|(^|/)(\.|__MACOSX/)", name)]
    if len(names) != 1:
        raise UsageError(f"{url} holds {len(names)} files: {', '.join(names[:5])!r}.", "Unpack it, and name one.")
    return archive.open(names[0])
