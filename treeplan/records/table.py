"""A user's own table: CSV, TSV, JSON or a workbook."""

import io
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from treeplan.errors import UsageError
from treeplan.records.delimited import Delimited
from treeplan.records.encodings import find_encoding
from treeplan.records.extras import needs_extra
from treeplan.records.grid import Grid
from treeplan.records.json_lines import JsonLines
from treeplan.records.streams import read_chunks

WORKBOOK_ENDINGS = (".xlsx", ".xlsm")
JSON_ENDINGS = (".jsonl", ".ndjson", ".json")
_TAB_NAMES = ("tab", "\\t")


@contextmanager
def open_table(
    url: str,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
    note: Callable[[str], object] = lambda message: None,
) -> Iterator[Grid | JsonLines]:
    """The table's `.schema` and `.rows()`, checked from end to end. `note` hears of each thing that was assumed."""
    separator = "\t" if separator in _TAB_NAMES else separator
    if separator is not None and (len(separator) != 1 or separator in '"\r\n '):
        raise UsageError(f"--separator cannot be {separator!r}.", 'Give one character, such as ";", or the word tab.')
    if header_line is not None and header_line < 1:
        raise UsageError(f"--header-line cannot be {header_line}.", "Lines count from 1.")

    with ExitStack() as stack:
        copy = stack.enter_context(tempfile.TemporaryFile())  # It is read several times, and may be remote or a pipe.
        copy.writelines(read_chunks(url))
        copy.seek(0)
        table: Grid | JsonLines
        if copy.read(4) == b"PK\x03\x04":
            with needs_extra("excel", f"{url} is a workbook"):
                from treeplan.records.workbook import Sheet
            table = Sheet(copy, stack.enter_context(tempfile.TemporaryFile("w+")), url, sheet, header_line)
        elif sheet is not None:
            raise UsageError(f"{url} is not a workbook, so it has no sheets.", "Leave out --sheet.")
        else:
            table = _open_text(copy, url, encoding, separator, header_line, note)
        if not table.schema.names:
            raise UsageError(f"{url} has no columns.", "Give it named columns and some rows.")
        if isinstance(table, Grid):
            if table.header_line > 1 and not header_line:
                note(f"{table.unit} {table.header_line} was taken as the header, and what is above it was left out.")
            for said in table.notes():
                note(said)
        yield table


def _open_text(
    file: IO[bytes],
    url: str,
    encoding: str | None,
    separator: str | None,
    header_line: int | None,
    note: Callable[[str], object],
) -> Delimited | JsonLines:
    found = find_encoding(file, url, encoding)
    if not encoding and not found.startswith("utf"):
        note(f"{url} is not UTF-8 and was read as Windows-1252. If accents look wrong, give --encoding.")
    file.seek(0)
    text = io.TextIOWrapper(file, "utf-8-sig" if found.lower() in ("utf-8", "utf8") else found)
    try:
        start = "".join(text.read(4096).split())
        if not separator and (url.lower().endswith(JSON_ENDINGS) or start.startswith(('{"', "{}", "[{", "[]"))):
            return JsonLines(text, url)
        return Delimited(text, url, separator, header_line)
    except UnicodeError as error:
        raise UsageError(f"{url} is not valid {found}: {error}.", "Name its encoding with --encoding.") from None
