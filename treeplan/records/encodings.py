"""Which encoding a text file is in. Only what can be told for sure, or nearly, is assumed."""

import codecs
import re
from typing import IO

import charset_normalizer

from treeplan.errors import UsageError

_MARKS = {  # UTF-32's little-endian mark starts with UTF-16's, so it comes first.
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_NOT_TEXT = {
    b"PK\x03\x04": ("a workbook or a zip archive", "Save the sheet as CSV UTF-8, or unpack the archive."),
    b"\xd0\xcf\x11\xe0": ("an Excel workbook", "Save the sheet as CSV UTF-8."),
    b"\x1f\x8b": ("compressed with gzip", "Unpack it first."),
    b"PAR1\x15": ("Parquet already", "Give it to the other commands as it is."),
}
_SAMPLE_BYTES = 1 << 16

# What other code pages, and UTF-8, look like when read as Windows-1252.
_LETTER = "A-Za-zÀ-ÖØ-öø-ÿ"
_NOT_WESTERN = re.compile(
    f"[^\x00-\x7f{_LETTER}\xa0£€¥¢°©®™§·×½¼¾²³ºªµ¡¿«»‘’“”„–—…•œŒ]|[ðþýÐÞÝ]|[ÂÃ][^A-Z]|[À-ÿ]{{3}}|[a-z][À-Þ]"
    f"|[ìùò][{_LETTER}]|[£¥³½¼¾¢§][{_LETTER}]{{2}}|[{_LETTER}][£¥³¿¡«»©®™°“”„•][{_LETTER}]|[{_LETTER}]{{3}}³"
)


def find_encoding(file: IO[bytes], name: str, given: str | None = None) -> str:
    """`given` if there is one; else UTF-8, 16 or 32, or Windows-1252 for a file that reads as Western text in it."""
    file.seek(0)
    head = file.read(_SAMPLE_BYTES)
    for magic, (what, fix) in _NOT_TEXT.items():
        if head.startswith(magic):
            raise UsageError(f"{name} is {what}, not a text table.", fix)
    if given:
        try:
            "".encode(given)
        except (LookupError, ValueError):
            raise UsageError(f"--encoding {given} is not known.", "Give a name such as utf-8 or cp1250.") from None
        return given
    if marked := next((encoding for mark, encoding in _MARKS.items() if head.startswith(mark)), None):
        return marked
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 > min(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    file.seek(0)
    if all(_reads_as(line, "utf-8") is not None for line in file):
        return "utf-8"
    file.seek(0)
    for number, line in enumerate(file, 1):
        if not line.isascii():
            text = _reads_as(line, "cp1252")
            if text is None or _NOT_WESTERN.search(text) or _reads_as(line, "utf-8") is not None:
                raise _ambiguous(name, number, line, head)
    return "cp1252"


def _reads_as(line: bytes, encoding: str) -> str | None:
    try:
        return line.decode(encoding)
    except UnicodeDecodeError:
        return None


def _ambiguous(name: str, number: int, line: bytes, head: bytes) -> UsageError:
    if _reads_as(line, "utf-8") is not None:
        return UsageError(
            f"{name} mixes encodings: line {number} is UTF-8, and other lines are not.", "Save all of it as UTF-8."
        )
    guesses = [match.encoding for match in charset_normalizer.from_bytes(head + line)][:3]
    start = max(0, next(place for place, byte in enumerate(line) if byte > 127) - 12)
    readings = {
        text[start : start + 32].strip(): encoding
        for encoding in ("mac_roman", "cp850", "cp1251", "cp1250", *reversed(guesses), "cp1252")
        if (text := _reads_as(line, encoding))
    }
    shown = "".join(f"\n  {encoding}: {text}" for text, encoding in readings.items())
    return UsageError(
        f"{name} is not UTF-8, and its encoding is ambiguous. Line {number} could read:{shown}",
        "Name the right one with --encoding, or save the file as UTF-8.",
    )
