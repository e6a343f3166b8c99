"""A user's own table: CSV, TSV, JSON or a workbook, compressed or not."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from treeplan.errors import UsageError
from treeplan.records.extras import needs_extra
from treeplan.tables.delimited import Delimited
from treeplan.tables.encodings import as_text
from treeplan.tables.grid import Grid
from treeplan.tables.json_table import JsonTable, find_records
from treeplan.tables.trim import Trim, trim_rows
from treeplan.tables.unpack import ZIP, local_copy

_PACKED = r"(\.(gz|bz2|xz|zst|lz4|zip))?$"
TABLE_NAME = re.compile(rf"\.(csv|tsv|txt|jsonl?|ndjson|xlsx|xlsm){_PACKED}", re.IGNORECASE)
_JSON_NAME = re.compile(rf"\.(jsonl?|ndjson){_PACKED}", re.IGNORECASE)
_JSON_START = re.compile(r'{\s*["}]|\[\s*[]{]')
_MARKUP = re.compile(r"<(\?xml|!doctype|!--|[a-z][\w:.-]*(\s[^<>]*)?>\s*<)", re.IGNORECASE)
_TAB_NAMES = ("tab", "\\t")
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": ("an .xls workbook, or one with a password", "Save it as .xlsx with no password."),
    rb"PAR1\x15|PARE.[\x00-\x1f]": ("Parquet already", "Give it to the other commands as it is."),
    rb".{257}ustar[ \0]|7z\xbc\xaf|Rar!\x1a|\x1f\x8b": ("an archive", "Unpack it, and name the table in it."),
    rb"%PDF-|SQLite format 3|Obj\x01|ARROW1\0": ("not a text table", "Export the table as CSV or Parquet."),
}


@contextmanager
def open_table(
    url: str,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
    quotes: bool | None = None,
    records: str | None = None,
    trim: Trim | None = None,
    note: Callable[[str], object] = lambda message: None,
) -> Iterator[Grid | JsonTable]:
    """The table's `.schema` and `.rows()`, checked from end to end. `note` hears of each thing that was assumed.

    Without `trim` every row and column is read, as a review sheet needs: its editor may hide columns.
    """
    separator = "\t" if separator in _TAB_NAMES else separator
    if separator is not None and (len(separator) != 1 or separator in '"\r\n '):
        raise UsageError(f"--separator cannot be {separator!r}.", 'Give one character, such as ";", or the word tab.')
    if header_line is not None and header_line < 1:
        raise UsageError(f"--header-line cannot be {header_line}.", "Lines count from 1.")

    with ExitStack() as stack:
        file = stack.enter_context(local_copy(url))
        head = file.read(512)
        for magic, (what, fix) in _OTHER_FORMATS.items():
            if re.match(magic, head, re.DOTALL):
                raise UsageError(f"{url} is {what}.", fix)
        table: Grid | JsonTable
        if head.startswith(ZIP):
            with needs_extra("excel", f"{url} is a workbook"):
                from treeplan.tables.worksheet import Worksheet
            spool = stack.enter_context(tempfile.TemporaryFile("w+"))
            table = Worksheet(file, spool, url, sheet, header_line, trim.id_column if trim else None)
        elif sheet is not None:
            raise UsageError(f"{url} is not a workbook, so it has no sheets.", "Leave out --sheet.")
        else:
            text = stack.enter_context(as_text(file, url, encoding, note))
            start, named = text.read(4096).strip(), _JSON_NAME.search(url)
            if _MARKUP.match(start) and not separator:
                raise UsageError(f"{url} is XML or HTML, which cannot be read.", "Convert it to CSV or JSON.")
            is_json = records or (not separator and (named or _JSON_START.match(start)))
            if is_json and (start or text.read(1)):  # The reader of CSV says that a file is empty.
                on_lines = bool(named and named[1].lower() != "json")
                table = JsonTable(text, url, records or find_records(text, url, on_lines, note))
            else:
                table = Delimited(text, url, separator, header_line, quotes)
        if not table.schema.names:
            raise UsageError(f"{url} has no columns.", "Give it named columns and some rows.")
        if isinstance(table, Grid):
            if table.header_line > 1 and not header_line:
                note(f"{table.unit} {table.header_line} was taken as the header, and what is above it was left out.")
            for said in [*table.notes(), *(trim_rows(table, trim) if trim else ())]:
                note(said)
        yield table
