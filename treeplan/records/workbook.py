"""One sheet of an Excel workbook as text cells. openpyxl reads it, a row at a time."""

import json
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import IO, Any
from xml.etree.ElementTree import Element, iterparse
from zipfile import BadZipFile, ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from treeplan.errors import UsageError
from treeplan.records.grid import Grid, Line, filled, first_rows
from treeplan.records.limits import MAX_ROW, MAX_SHARED_TEXT, MAX_UNPACKED, check_columns, check_unpacked, too_long
from treeplan.records.number_formats import DIGITS, show_date, show_number

_XML = f"{{{SHEET_MAIN_NS}}}"
_LAST_ROW = 1 << 20
_MOST_STYLES = 16 << 20


class Sheet(Grid):
    """The sheet is unpacked once, into `spool`: XML is slow to read again."""

    unit = "Row"

    def __init__(self, file: IO[bytes], spool: IO[str], url: str, sheet: str | None, header_line: int | None) -> None:
        self._spool, self._width = spool, 0
        with _damage_named(url):
            self._book = _Book(file, url)
            title = self._book.choose(sheet)
            self.name = f'sheet "{title}" of {url}'
            for number, cells in self._book.lines(title):
                if sum(map(len, cells)) > MAX_ROW:  # A short row may repeat one long shared text.
                    raise too_long(f"Row {number} of {self.name}")
                self._width = max(self._width, len(cells))
                spool.write(json.dumps([number, cells]) + "\n")
        sample = first_rows(self._lines(header_line or 1))
        if not sample:
            raise UsageError(f"There are no rows in {self.name} from row {header_line or 1} on.", "Give it some.")
        self.header_line = (sample[0] if header_line else self._find_header(sample))[0]
        self._check()

    def notes(self) -> Iterator[str]:
        if missing := self._book.missing:
            more = f" and {len(missing) - 1:,} more" if missing[1:] else ""
            yield f"Cells that show #N/A were read as empty: {missing[0]}{more}."
        if self._book.hidden:
            yield f"Hidden rows were read like the others: {self._book.hidden:,}."
        yield from super().notes()

    def _lines(self, first: int) -> Iterator[Line]:
        self._spool.seek(0)
        for number, cells in map(json.loads, self._spool):
            if number >= first:
                yield number, cells + [""] * (self._width - len(cells))

    def _from_header(self) -> Iterator[Line]:
        """A cell that is merged down over several rows stands in each."""
        spanning: dict[int, tuple[int, str]] = {}
        for number, cells in self._lines(self.header_line):
            for place, (last, text) in spanning.items():
                cells[place] = text if number <= last else cells[place]
            for place, last in self._book.merged.get(number, ()) if number > self.header_line else ():
                if place < len(cells):
                    spanning[place] = last, cells[place]
            yield number, cells

    def _misfit(self, number: int, cells: int, named: int) -> UsageError:
        _, row = next(self._lines(number))
        return self._nameless(next(place for place in range(named, cells) if row[place].strip()))


class _Book:
    """`load_workbook` is not used: it takes an uncalculated formula for an empty cell, and sets memory no bound."""

    def __init__(self, file: IO[bytes], url: str) -> None:
        self._url, self._reader = url, ExcelReader(file, read_only=True, keep_links=False)
        self._reader.archive = self._archive = _Archive(file, url)
        self._reader.read_manifest()
        self._reader.read_workbook()
        apply_stylesheet(self._archive, book := self._reader.wb)
        formats = BUILTIN_FORMATS | dict(enumerate(book._number_formats, BUILTIN_FORMATS_MAX_SIZE))  # type: ignore[attr-defined]
        self._formats = [formats.get(style.numFmtId, "General") for style in book._cell_styles]  # type: ignore[attr-defined]
        self._sheets = {
            sheet.name: (link.target, sheet.state)
            for sheet, link in self._reader.parser.find_sheets()
            if link.Type.endswith("/worksheet")
        }
        table = self._reader.package.find(SHARED_STRINGS)
        items = self._archive.elements(table.PartName[1:], MAX_SHARED_TEXT, "si") if table else ()
        self._texts = list(map(_text, items))

    def choose(self, sheet: str | None) -> str:
        """The sheet of that name, or else the only one that is shown and holds anything."""
        if sheet is None:
            shown = [name for name, (_, state) in self._sheets.items() if state == "visible"]
            found = (shown[1:] and [name for name in shown if next(self.lines(name, str), None)]) or shown[:1]
        else:
            found = [name for name in self._sheets if name.casefold() == sheet.casefold()]
        if len(found) == 1:
            return found[0]
        names = ", ".join(f'"{name}"' for name in (found or list(self._sheets))[:20])
        cause = f'has no sheet "{sheet}"; it has' if sheet is not None else "has the sheets"
        raise UsageError(f"{self._url} {cause} {names}.", "Name the one to read with --sheet.")

    def lines(self, title: str, show: Callable[[Any], str] | None = None) -> Iterator[Line]:
        """The rows that hold anything, each as far as its last filled cell."""
        book: Any = self._reader.wb
        parser: Any = WorkSheetParser(None, self._texts, True, book.epoch, book._date_formats, book._timedelta_formats)  # type: ignore[arg-type]
        self._title, self.hidden = title, 0
        self.missing: list[str] = []
        self.merged: dict[int, list[tuple[int, int]]] = {}
        """By first row: the column and the last row of each merged range."""
        for element in self._archive.elements(self._sheets[title][0], MAX_UNPACKED, "row", "mergeCell"):
            if element.tag == f"{_XML}mergeCell":
                left, top, _, bottom = map(int, range_boundaries(element.attrib["ref"]))  # type: ignore[arg-type]
                self.merged.setdefault(top, []).append((left - 1, bottom))
                continue
            before = parser.row_counter
            parser.row_counter, parser.col_counter = int(float(element.get("r", before + 1))), 0
            if not before < parser.row_counter <= _LAST_ROW:
                raise ValueError(f"it has a row {parser.row_counter:,} after row {before:,}")
            cells: list[str] = []
            for each in element.iterfind(f"{_XML}c"):
                if (inline := each.find(f"{_XML}is")) is not None:
                    each.remove(inline)  # openpyxl is slow with it, and leaves its escapes.
                cell = parser.parse_cell(each) | ({} if inline is None else {"value": _text(inline)})
                if text := show(cell["value"] or "") if show else self._show(cell, each):
                    check_columns(cell["column"], self._url)
                    cells += [""] * (cell["column"] - len(cells))
                    cells[cell["column"] - 1] = text
            if filled(cells):
                self.hidden += element.get("hidden") in ("1", "true")
                yield parser.row_counter, cells

    def _show(self, cell: dict[str, Any], element: Element) -> str:
        value, kind = cell["value"], cell["data_type"]
        if value is None:
            if element.find(f"{_XML}f") is not None and kind != "str":  # A formula may give an empty text.
                raise self._bad(cell, "holds a formula with no result", "Open the workbook in Excel and save it.")
            return ""
        if kind == "e":
            if value != "#N/A":
                raise self._bad(cell, f"shows the error {value:.20}", "Correct or clear the cell.")
            self.missing.append(_address(cell))
            return ""
        if isinstance(value, str | bool):
            return value if isinstance(value, str) else str(value).lower()
        code = self._formats[cell["style_id"] or 0]
        if kind == "d":
            return show_date(value, code)
        if abs(value) >= 10**DIGITS and "E+" not in code.upper():
            raise self._bad(
                cell,
                f"is a number of more than {DIGITS} digits, and a spreadsheet keeps only the first {DIGITS}",
                "Format the column as Text, and enter its values again from their source.",
            )
        return show_number(value, code)

    def _bad(self, cell: dict[str, Any], fault: str, fix: str) -> UsageError:
        return UsageError(f'Cell {_address(cell)} in sheet "{self._title}" of {self._url} {fault}.', fix)


class _Archive(ZipFile):
    """Refuses a part that would take too much memory."""

    def __init__(self, file: IO[bytes], url: str) -> None:
        super().__init__(file)
        self._url = url

    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        self._check_size(name, _MOST_STYLES)
        with self.open(name) as part:
            return part.read(_MOST_STYLES)

    def elements(self, name: str, most: int, *tags: str) -> Iterator[Element]:
        """The elements with these tags. Each is forgotten when the next is asked for."""
        self._check_size(name, most)
        wanted, parents, done = {_XML + tag for tag in tags}, list[Element](), 0
        with self.open(name) as part:

            def read(size: int) -> bytes:
                if part.tell() - done > MAX_ROW:
                    raise too_long(f"A row or a cell of {self._url}")
                return part.read(size)

            for event, element in iterparse(SimpleNamespace(read=read), ("start", "end")):
                if event == "start":
                    parents.append(element)
                    continue
                parents.pop()
                if element.tag in wanted:
                    yield element
                if parents and (element.tag in wanted or (len(parents) < 3 and parents[-1].tag not in wanted)):
                    del parents[-1][:]
                    done = part.tell()

    def _check_size(self, name: str, most: int) -> None:
        part = self.getinfo(name)
        check_unpacked(part.file_size, part.compress_size, f"{name} in {self._url}", most)


def _text(item: Element) -> str:
    """A text with its runs of formatting joined, and without the guide to its pronunciation."""
    runs = (item, *item.iterfind(f"{_XML}r"))
    text = "".join(run.findtext(f"{_XML}t") or "" for run in runs)
    if "_x" in text:  # Excel writes a control character as _x000D_, and other programs also half an emoji.
        text = unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def _address(cell: dict[str, Any]) -> str:
    return f"{get_column_letter(cell['column'])}{cell['row']}"


@contextmanager
def _damage_named(url: str) -> Iterator[None]:
    with warnings.catch_warnings(action="ignore"):  # Of styles and extensions that openpyxl would not save again.
        try:
            yield
        except UsageError:
            raise
        except (
            *(ArithmeticError, AttributeError, BadZipFile, EOFError, LookupError, RuntimeError),
            *(SyntaxError, TypeError, ValueError, zlib.error, OSError),
        ) as error:
            if getattr(error, "errno", None):
                raise
            raise UsageError(
                f"{url} is damaged, or is not an .xlsx workbook: {error!s:.200}.", "Save it again as an Excel Workbook."
            ) from None
