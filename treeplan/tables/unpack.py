"""A local copy of a user's file, unpacked. Its first bytes tell how, whatever its name."""

import lzma
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
from fsspec.compression import compr

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.tables.limits import check_unpacked
from treeplan.tables.streams import read_chunks

ZIP = b"PK\x03\x04"
_PACKED = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9](1AY&SY|\x17rE8P)": "bz2",
    rb"\xfd7zXZ\0": "xz",
    rb"\x28\xb5\x2f\xfd": "zstd",
    rb"\x04\x22\x4d\x18": "lz4",
    ZIP: "zip",
}
_CHUNK_BYTES = 1 << 20


@contextmanager
def local_copy(url: str) -> Iterator[IO[bytes]]:
    """A table is read several times, and may be remote or a pipe. A workbook stays the zip archive that it is."""
    with tempfile.TemporaryFile() as copy, tempfile.TemporaryFile() as unpacked:
        with storage.reaching(tempfile.gettempdir(), "write to"):
            copy.writelines(read_chunks(url))
            size = copy.tell()
            copy.seek(0)
            head = copy.read(16)
            how = next((how for magic, how in _PACKED.items() if re.match(magic, head)), None)
            for chunk in _unpack(copy, how, url) if how else ():
                check_unpacked(unpacked.tell() + len(chunk), size, url)
                unpacked.write(chunk)
        file = unpacked if how and (how != "zip" or unpacked.tell()) else copy
        file.seek(0)
        yield file


def _unpack(file: IO[bytes], how: str, url: str) -> Iterator[bytes]:
    try:
        options = {}
        if how == "zip":
            if (member := _member(file, url)) is None:
                return
            options["filename"] = member
        file.seek(0)
        # fsspec needs another package for these two, and its zstd takes a cut-off file for a whole one.
        by_arrow = how in ("zstd", "lz4")
        stream = pa.CompressedInputStream(file, how) if by_arrow else compr[how](file, mode="rb", **options)
        while chunk := stream.read(_CHUNK_BYTES):
            yield chunk
    except (BadZipFile, EOFError, OSError, RuntimeError, lzma.LZMAError, zlib.error) as error:
        what = "a zip archive or workbook" if how == "zip" else f"a {how} file"
        raise UsageError(
            f"{url} is {what} that is damaged, cut off or locked: {error}.", "Get or write it again."
        ) from None


def _member(file: IO[bytes], url: str) -> str | None:
    """The one file in an archive, or None for a workbook."""
    names = ZipFile(file).namelist()
    if "xl/workbook.bin" in names or {"mimetype", "content.xml"} <= set(names):
        raise UsageError(f"{url} is an .xlsb or .ods workbook.", "Save it as an Excel Workbook (.xlsx).")
    if "[Content_Types].xml" in names:
        return None
    names = [name for name in names if not re.search(r"/$|(^|/)(\.|__MACOSX/)", name)]
    if len(names) != 1:
        raise UsageError(f"{url} holds {len(names)} files: {', '.join(names[:5])!r}.", "Unpack it, and name one.")
    return names[0]
