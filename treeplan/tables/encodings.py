"""Bytes as text, in the encoding that the user names or that chardet finds."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

import chardet

from treeplan.errors import UsageError

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_BLOCK_BYTES = 1 << 20
_NAME_IT = "Name its encoding with --encoding, such as cp1250 or shift_jis, or save it as UTF-8."


@contextmanager
def as_text(file: IO[bytes], name: str, encoding: str | None, note: Callable[[str], object]) -> Iterator[IO[str]]:
    try:
        codec = codecs.lookup(encoding or _detect(file, name, note)).name
        file.seek(0)
        text = io.TextIOWrapper(file, "utf-8-sig" if codec == "utf-8" else codec)
    except (LookupError, ValueError):
        raise UsageError(f"--encoding {encoding} is not known.", "Give a name such as utf-8 or cp1250.") from None
    try:
        yield text
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 30) : error.end + 10].decode(codec, "replace")
        raise UsageError(f"{name} does not read as {codec}, or mixes encodings, at {near!r}.", _NAME_IT) from None
    except UnicodeError as error:
        raise UsageError(f"{name} does not read as {codec}: {error}.", _NAME_IT) from None


def _detect(file: IO[bytes], name: str, note: Callable[[str], object]) -> str:
    """A file may be too large to hold, so chardet gets the first block that is not all ASCII."""
    file.seek(0)
    blocks = iter(partial(file.read, _BLOCK_BYTES), b"")
    block = next((block for block in blocks if b"\0" in block or not block.isascii()), b"")
    guess = chardet.detect(block, include_encodings=_ENCODINGS, max_bytes=_BLOCK_BYTES, no_match_encoding=None)
    if guess["encoding"] == "Windows-1252" and (accent := re.search(rb".{0,60}[\x80-\xff].{0,60}", block)):
        shown = accent[0].decode("cp1252").strip()
        note(f"{name} is not UTF-8 and was read as Windows-1252: {shown!r}. If that looks wrong, give --encoding.")
    return guess["encoding"] or "utf-8"
