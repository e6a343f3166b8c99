"""Bytes as text, in the encoding that the user names or that `charset_normalizer` finds."""

import codecs
import io
import math
from collections.abc import Callable
from functools import partial
from typing import IO

import charset_normalizer

from treeplan.errors import UsageError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252"]
"""Left open, the library takes a short Windows-1252 file for any other code page."""
_SAMPLE_BYTES = 1 << 18
_MOST_MESS = 0.35
_NAME_IT = "Name its encoding with --encoding, such as cp1250 or shift_jis, or save it as UTF-8."


def as_text(file: IO[bytes], name: str, given: str | None, note: Callable[[str], object]) -> IO[str]:
    encoding = given or _guess(_sample(file), name, note)
    file.seek(0)
    try:
        return io.TextIOWrapper(file, "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding)
    except (LookupError, ValueError):
        raise UsageError(f"--encoding {given} is not known.", "Give a name such as utf-8 or cp1250.") from None


def undecodable(name: str, error: UnicodeError) -> UsageError:
    if not isinstance(error, UnicodeDecodeError):
        return UsageError(f"{name} is not in that encoding: {error}.", _NAME_IT)
    near = error.object[max(0, error.start - 30) : error.end + 10].decode(error.encoding, "replace")
    return UsageError(f"{name} is not all {error.encoding}, or mixes encodings, at {near!r}.", _NAME_IT)


def _guess(sample: bytes, name: str, note: Callable[[str], object]) -> str:
    # With its usual threshold it drops sound UTF-8 that has many signs, such as "£12,85 m²", for a wrong reading.
    matches = charset_normalizer.from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    tables = [match for match in matches if match.encoding == "utf_8" or match.bom or _breaks(str(match)) > 0]
    match = min(tables, key=lambda match: (-_breaks(str(match)), _ENCODINGS.index(match.encoding)), default=None)
    if match is None or (match.encoding == "cp1252" and match.chaos > _MOST_MESS):
        raise UsageError(f"{name} does not read as UTF-8, UTF-16, UTF-32 or Windows-1252.", _NAME_IT)
    if match.encoding != "utf_8" and not match.bom:
        lines = str(match).splitlines()
        line = next((line for line in lines if not line.isascii()), lines[0])
        start = max(0, next((place for place, char in enumerate(line) if not char.isascii()), 0) - 60)
        guessed = match.encoding.replace("cp", "Windows-").replace("utf_16_", "UTF-16 ")
        shown = line[start : start + 120]
        note(f"{name} is not UTF-8 and was read as {guessed}: {shown!r}. If that looks wrong, give --encoding.")
    return match.encoding


def _breaks(text: str) -> int:
    """Any bytes can pass for UTF-16, but only the right reading has the lines and cells of a table."""
    return sum(map(text.count, '\n\r\t,;|"')) - text.count("\0")


def _sample(file: IO[bytes]) -> bytes:
    """The first stretch that is not ASCII, since that tells nothing. It ends between two characters."""
    file.seek(0)
    chunks = iter(partial(file.read, _SAMPLE_BYTES), b"")
    first = next(chunks, b"")
    sample = first if b"\0" in first or not first.isascii() else next((c for c in chunks if not c.isascii()), first)
    sample += file.read(_SAMPLE_BYTES)
    if not file.read(1):
        return sample
    return sample[: next((end for end in range(len(sample), 4, -4) if sample[end - 2 : end].isascii()), None)]
