"""One sheet of an Excel workbook as text cells. openpyxl reads it, a row at a time."""

import json
import re
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import IO, Any
from xml.etree.ElementTree import Element, iterparse
from zipfile import BadZipFile, ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS_MAX_SIZE
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from treeplan.errors import UsageError
from treeplan.records.infobox import canonical_key
from treeplan.tables.grid import Grid, Line, Trim, filled, first_rows
from treeplan.tables.limits import (
    MAX_COLUMNS,
    MAX_ROW,
    MAX_SHARED_TEXT,
    MAX_UNPACKED,
    check_columns,
    check_unpacked,
    too_long,
)
from treeplan.tables.number_formats import BUILT_IN, DIGITS, is_date, show_date, show_number

_XML = f"{{{SHEET_MAIN_NS}}}"
_LAST_ROW = 1 << 20
_MOST_STYLES = 16 << 20
_STRICT = b"http://purl.oclc.org/ooxml/spreadsheetml/main"
_PICTURE_FORMULA = re.compile(r"(_xlfn\.)?(IMAGE|DISPIMG)\(", re.IGNORECASE)
_TRUE = ("1", "true")


class Sheet(Grid):
    """The sheet is unpacked once, into `spool`: XML is slow to read again."""

    unit = "Row"

    def __init__(
        self, file: IO[bytes], spool: IO[str], url: str, sheet: str | None, header_line: int | None, trim: Trim | None
    ) -> None:
        self._spool, self._width = spool, 0
        self._left_out: dict[int, str] = {}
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
        self.header_line, header = sample[0] if header_line else self._find_header(sample)
        if trim:
            hidden = {place: header[place] for place in range(self._width) if place in self._book.hidden_columns}
            id_key = canonical_key(trim.id_column)
            self._left_out = {place: name for place, name in hidden.items() if canonical_key(name) != id_key}
        for place, fault in self._book.hidden_faults.items():
            if place < self._width and place not in self._left_out:
                raise fault
        if not next(self._lines(self.header_line), None):
            raise UsageError(f"Every column of {self.name} is hidden.", "Unhide those that texts may state.")
        self._check()

    def notes(self) -> Iterator[str]:
        for what, cells in self._book.emptied.items():
            more = f" and {len(cells) - 1:,} more" if cells[1:] else ""
            yield f"Cells that {what} were read as empty: {cells[0]}{more}."
        if self._left_out:
            names = ", ".join(name or get_column_letter(place + 1) for place, name in self._left_out.items())
            yield f"Hidden columns were left out: {names}. Unhide one to read it, or name the ids with --id-column."
        if self._book.hidden_rows:
            yield f"Hidden rows were read like the others: {self._book.hidden_rows:,}."
        yield from super().notes()

    def _lines(self, first: int) -> Iterator[Line]:
        self._spool.seek(0)
        for number, cells in map(json.loads, self._spool):
            cells += [""] * (self._width - len(cells))
            for place in self._left_out:
                cells[place] = ""
            if number >= first and any(map(str.strip, cells)):
                yield number, cells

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
        part = self._reader.parser.workbook_part_name
        if _STRICT in self._archive.read(part):
            raise UsageError(
                f"{url} is a Strict Open XML Spreadsheet, which cannot be read.",
                "In Excel, choose Save As and the type Excel Workbook (.xlsx).",
            )
        # Programs that cannot calculate store 0 for each formula, and ask Excel to calculate when it opens the file.
        settings = self._archive.elements(part, _MOST_STYLES, "calcPr")
        self._is_uncalculated = any(each.get("fullCalcOnLoad") in _TRUE for each in settings)
        apply_stylesheet(self._archive, book := self._reader.wb)
        formats = BUILT_IN | dict(enumerate(book._number_formats, BUILTIN_FORMATS_MAX_SIZE))  # type: ignore[attr-defined]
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
        parser: Any = WorkSheetParser(None, self._texts, data_only=True)  # type: ignore[arg-type]
        self._title, self.hidden_rows = title, 0
        self.hidden_columns: set[int] = set()
        self.hidden_faults: dict[int, UsageError] = {}
        """The first bad cell of each hidden column. It matters only if that column is read."""
        self.emptied: dict[str, list[str]] = {}
        """The cells that were read as empty, by what they hold."""
        self.merged: dict[int, list[tuple[int, int]]] = {}
        """By first row: the column and the last row of each merged range."""
        for element in self._archive.elements(self._sheets[title][0], MAX_UNPACKED, "col", "row", "mergeCell"):
            if element.tag == f"{_XML}col":
                if element.get("hidden") in _TRUE or float(element.get("width", 1)) == 0:
                    self.hidden_columns.update(
                        range(MAX_COLUMNS)[int(element.attrib["min"]) - 1 : int(element.attrib["max"])]
                    )
                continue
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
                if text := show(cell["value"] or "") if show else self._show_or_defer(cell, each):
                    check_columns(cell["column"], self._url)
                    cells += [""] * (cell["column"] - len(cells))
                    cells[cell["column"] - 1] = text
            if filled(cells):
                self.hidden_rows += element.get("hidden") in _TRUE
                yield parser.row_counter, cells

    def _show_or_defer(self, cell: dict[str, Any], element: Element) -> str:
        try:
            return self._show(cell, element)
        except UsageError as fault:
            if cell["column"] - 1 not in self.hidden_columns:
                raise
            self.hidden_faults.setdefault(cell["column"] - 1, fault)
            return "#"

    def _show(self, cell: dict[str, Any], element: Element) -> str:
        value, kind, formula = cell["value"], cell["data_type"], element.findtext(f"{_XML}f")
        # For programs that know no pictures, Excel stores an error, and points to the picture with `vm`.
        if (kind == "e" and element.get("vm")) or _PICTURE_FORMULA.match(formula or ""):
            self.emptied.setdefault("hold a picture or linked data", []).append(_address(cell))
            return ""
        lacks_result = value is None and kind != "str"  # A formula may give an empty text.
        if formula is not None and (lacks_result or (self._is_uncalculated and kind != "b" and value in (0, "0"))):
            raise self._bad(cell, "holds a formula with no result", "Open the workbook in Excel and save it.")
        if value is None:
            return ""
        if kind == "e":
            if value != "#N/A":
                raise self._bad(cell, f"shows the error {value:.20}", "Correct or clear the cell.")
            self.emptied.setdefault("show #N/A", []).append(_address(cell))
            return ""
        if isinstance(value, str):
            return _unescaped(value) if element.get("t") == "str" else value
        if isinstance(value, bool):
            return str(value).lower()
        code = self._formats[cell["style_id"] or 0]
        if kind == "d" or is_date(code):
            try:
                return show_date(value, code, self._reader.wb.epoch)
            except (OverflowError, ValueError):
                raise self._bad(cell, f"shows {value} as a date, which it cannot be", "Correct its format.") from None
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
    return _unescaped("".join(run.findtext(f"{_XML}t") or "" for run in runs))


def _unescaped(text: str) -> str:
    """Excel writes a control character as _x000D_, and other programs also half an emoji."""
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace") if "_x" in text else text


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
