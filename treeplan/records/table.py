"""A user's own text table: CSV, TSV or JSON Lines."""

import io
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from treeplan.errors import UsageError
from treeplan.records.delimited import Delimited
from treeplan.records.encodings import find_encoding
from treeplan.records.json_lines import JsonLines
from treeplan.records.streams import read_chunks

JSON_ENDINGS = (".jsonl", ".ndjson", ".json")
_TAB_NAMES = ("tab", "\\t")


@contextmanager
def open_table(
    url: str,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    header_line: int | None = None,
    note: Callable[[str], object] = lambda message: None,
) -> Iterator[Delimited | JsonLines]:
    """The table's `.schema` and `.rows()`, checked from end to end. `note` hears of each thing that was assumed."""
    separator = "\t" if separator in _TAB_NAMES else separator
    if separator is not None and (len(separator) != 1 or separator in '"\r\n '):
        raise UsageError(f"--separator cannot be {separator!r}.", 'Give one character, such as ";", or the word tab.')
    if header_line is not None and header_line < 1:
        raise UsageError(f"--header-line cannot be {header_line}.", "Lines count from 1.")

    with tempfile.TemporaryFile() as copy:  # It is read several times, and may be remote or a pipe.
        copy.writelines(read_chunks(url))
        found = find_encoding(copy, url, encoding)
        if not encoding and not found.startswith("utf"):
            note(f"{url} is not UTF-8 and was read as Windows-1252. If accents look wrong, give --encoding.")
        copy.seek(0)
        text = io.TextIOWrapper(copy, "utf-8-sig" if found.lower() in ("utf-8", "utf8") else found)
        try:
            start = "".join(text.read(4096).split())
            if not separator and (url.lower().endswith(JSON_ENDINGS) or start.startswith(('{"', "{}", "[{", "[]"))):
                table: Delimited | JsonLines = JsonLines(text, url)
            else:
                table = Delimited(text, url, separator, header_line)
                if table.header_line > 1 and not header_line:
                    note(f"Line {table.header_line} was taken as the header, and the lines above it were left out.")
                for number in table.odd_lines():
                    note(f"Line {number} is emptier than the others, and was kept. Remove it if it is units or totals.")
        except UnicodeError as error:
            raise UsageError(f"{url} is not valid {found}: {error}.", "Name its encoding with --encoding.") from None
        if not table.schema.names:
            raise UsageError(f"{url} has no columns.", "Give it named columns and some rows.")
        yield table
