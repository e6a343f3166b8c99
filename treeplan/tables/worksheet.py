"""One sheet of a workbook as text cells, each as Excel shows it."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element

from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter

from treeplan.errors import UsageError
from treeplan.records.infobox import canonical_key
from treeplan.tables.grid import Grid, Line, filled, first_rows
from treeplan.tables.limits import MAX_COLUMNS, MAX_ROW, check_columns, too_long
from treeplan.tables.number_formats import DIGITS, is_date, show_date, show_number
from treeplan.tables.workbook import TRUE, XML, Workbook, damage_named

_PICTURE_FORMULA = re.compile(r"(_xlfn\.)?(IMAGE|DISPIMG)\(", re.IGNORECASE)
_LAST_ROW = 1 << 20


class Worksheet(Grid):
    """The sheet is unpacked once, into `spool`, as XML is slow. With `id_column`, other hidden columns are left out."""

    unit = "Row"

    def __init__(
        self, file: IO[bytes], spool: IO[str], url: str, sheet: str | None, header: int | None, id_column: str | None
    ) -> None:
        self._spool, self._longest, self._hidden_rows = spool, 0, 0
        self._hidden_columns: set[int] = set()
        self._left_out: dict[int, str] = {}
        self._faults: dict[int, UsageError] = {}  # The first of each column. It matters only if the column is read.
        self._emptied: dict[str, list[str]] = defaultdict(list)  # The addresses of cells, by what they hold.
        self._merged: dict[int, list[tuple[int, int]]] = defaultdict(list)  # By first row: column and last row.
        with damage_named(url):
            self._book = Workbook(file, url)
            title = self._book.choose(sheet)
            self.name = f'sheet "{title}" of {url}'
            self._unpack(title)
        names = self._find_header(first_rows(self._lines(header or 1)), header)
        for place, name in enumerate(names):
            if id_column and place in self._hidden_columns and canonical_key(name) != canonical_key(id_column):
                self._left_out[place] = name or get_column_letter(place + 1)
        for place, fault in self._faults.items():
            if place not in self._left_out:
                raise fault
        if not next(self._lines(self.header_line), None):
            raise UsageError(f"Every column of {self.name} is hidden.", "Unhide those that texts may state.")
        self._check()

    def notes(self) -> Iterator[str]:
        for what, cells in self._emptied.items():
            more = f" and {len(cells) - 1:,} more" if cells[1:] else ""
            yield f"Cells that {what} were read as empty: {cells[0]}{more}."
        if names := ", ".join(self._left_out.values()):
            yield f"Hidden columns were left out: {names}. Unhide one to read it, or name the ids with --id-column."
        if self._hidden_rows:
            yield f"Hidden rows were read like the others: {self._hidden_rows:,}."
        yield from super().notes()

    def _unpack(self, title: str) -> None:
        number = 0
        for element in self._book.elements(title, "col", "row", "mergeCell"):
            if element.tag == f"{XML}row":
                before, number = number, int(float(element.get("r", number + 1)))
                if not before < number <= _LAST_ROW:
                    raise ValueError(f"it has a row {number:,} after row {before:,}")
                if filled(cells := self._cells(element, number)):
                    self._hidden_rows += element.get("hidden") in TRUE
                    self._longest = max(self._longest, len(cells))
                    self._spool.write(json.dumps([number, cells]) + "\n")
            elif element.tag == f"{XML}mergeCell":
                corners = [coordinate_to_tuple(corner) for corner in element.attrib["ref"].split(":")]
                (top, left), (bottom, _) = corners[0], corners[-1]
                self._merged[top].append((left - 1, bottom))
            elif element.get("hidden") in TRUE or float(element.get("width", 1)) == 0:
                first, last = int(element.attrib["min"]), int(element.attrib["max"])
                self._hidden_columns.update(range(MAX_COLUMNS)[first - 1 : last])

    def _cells(self, row: Element, number: int) -> list[str]:
        """A row as far as its last filled cell."""
        cells, column = list[str](), 0
        for cell in row.iterfind(f"{XML}c"):
            column = coordinate_to_tuple(cell.attrib["r"])[1] if cell.get("r") else column + 1
            address = f"{get_column_letter(column)}{number}"
            try:
                text = self._show(cell, address)
            except UsageError as fault:
                cause = f"Cell {address} in {self.name} {fault.cause}"
                self._faults.setdefault(column - 1, UsageError(cause, fault.fix))
                text = "#"
            if text:
                check_columns(column, self.name)
                cells += [""] * (column - len(cells))
                cells[column - 1] = text
        if sum(map(len, cells)) > MAX_ROW:  # A short row may repeat one long shared text.
            raise too_long(f"Row {number} of {self.name}")
        return cells

    def _show(self, cell: Element, address: str) -> str:
        kind, value, formula = cell.get("t", "n"), self._book.value(cell), cell.findtext(f"{XML}f")
        # For programs that know no pictures, Excel stores an error, and points to the picture with `vm`.
        if (kind == "e" and cell.get("vm")) or _PICTURE_FORMULA.match(formula or ""):
            self._emptied["hold a picture or linked data"].append(address)
            return ""
        is_stand_in = self._book.is_uncalculated and kind != "b" and value in ("0", "0.0")
        if formula is not None and (is_stand_in or (not value and kind != "str")):
            raise UsageError("holds a formula with no result.", "Open the workbook in Excel and save it.")
        if not value or kind in ("s", "str", "inlineStr"):
            return value
        if kind == "b":
            return "true" if value in TRUE else "false"
        if kind == "e":
            if value != "#N/A":
                raise UsageError(f"shows the error {value:.20}.", "Correct or clear the cell.")
            self._emptied["show #N/A"].append(address)
            return ""
        code = self._book.formats[int(cell.get("s") or 0)]
        if kind == "d" or is_date(code):
            try:
                return show_date(value, code, self._book.epoch)
            except (OverflowError, ValueError):
                raise UsageError(f"shows {value:.30} as a date, which it cannot be.", "Correct its format.") from None
        if abs(float(value)) >= 10**DIGITS and "E+" not in code.upper():
            raise UsageError(
                f"is a number of more than {DIGITS} digits, and a spreadsheet keeps only the first {DIGITS}.",
                "Format the column as Text, and enter its values again from their source.",
            )
        return show_number(float(value), code)

    def _lines(self, first: int) -> Iterator[Line]:
        self._spool.seek(0)
        for number, cells in map(json.loads, self._spool):
            cells += [""] * (self._longest - len(cells))
            for place in self._left_out:
                cells[place] = ""
            if number >= first and filled(cells):
                yield number, cells

    def _from_header(self) -> Iterator[Line]:
        """A cell that is merged down over several rows stands in each."""
        spanning: dict[int, tuple[int, str]] = {}
        for number, cells in self._lines(self.header_line):
            for place, (last, text) in spanning.items():
                if number <= last:
                    cells[place] = text
            for place, last in self._merged.get(number, ()):
                if number > self.header_line and place < len(cells):
                    spanning[place] = last, cells[place]
            yield number, cells

    def _misfit(self, number: int, cells: list[str]) -> UsageError:
        return self._nameless(next(place for place in range(self.width, len(cells)) if cells[place].strip()))
