"""Write a review sheet, as a workbook or as CSV. Every cell is text, and none can be a formula."""

import csv
import io
import re
from collections.abc import Sequence
from typing import NamedTuple

from treeplan import storage
from treeplan.editing.spreadsheet import guard, spell_id
from treeplan.editing.tickets import SHEET_NAME, Ticket
from treeplan.errors import UsageError
from treeplan.inference.rows import DESCRIPTION
from treeplan.records.extras import needs_extra
from treeplan.records.infobox import Record, flat
from treeplan.reports.terminal import shorten

_UNUSED = "not used by the model"
_WIDTHS = {"id": 22, "output": 12, "record": 44, _UNUSED: 30, "text": 56, "verdict": 11, "description": 56, "note": 36}
_FOR_THE_EDITOR = {
    "verdict": "good: it could be published as it is. bad: it is taken down, unless you write a better text.",
    "description": "A better text, which is published unchecked. A key in braces, such as {price}, is its value.",
}
_LONGEST_CELL = 16_000
"""Excel's limit is 32,767 UTF-16 units."""
_LONGEST_VALUE = 2000
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class SheetRow(NamedTuple):
    id: str
    record: Record
    unused: Record
    """The attributes that the model does not use."""
    text: str
    note: str
    facts: str
    ticket: Ticket


def sheet_url(output: str) -> str:
    """Where `--output` goes, if a sheet can be written there."""
    url = storage.expand(output)
    if not url.lower().endswith((".xlsx", ".csv")):
        raise UsageError(f"--output cannot be {output!r}.", "Name a file that ends in .xlsx or .csv.")
    if storage.exists(url):
        raise UsageError(f"{url} is there already, and may hold an editor's work.", "Name another file, or delete it.")
    if url.lower().endswith(".xlsx"):
        with needs_extra("excel", f"{url} is a workbook"):
            import openpyxl  # noqa: F401
    return url


def write_sheet(url: str, rows: Sequence[SheetRow]) -> None:
    is_csv = url.lower().endswith(".csv")
    joint = " | " if is_csv else "\n"
    columns = {
        "id": [spell_id(row.id, is_csv=is_csv) for row in rows],
        "record": [_listed(row.record, joint) for row in rows],
        _UNUSED: [_listed(row.unused, joint) for row in rows],
        "output": [row.ticket.output for row in rows],
        "text": [shorten(row.text, _LONGEST_CELL) for row in rows],
        "verdict": [""] * len(rows),
        "description": [""] * len(rows),
        "note": [shorten(row.note.replace("\n", joint), _LONGEST_CELL) for row in rows],
        "facts": [row.facts for row in rows],
        "ticket": [str(row.ticket) for row in rows],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells) or name not in (_UNUSED, "note")}
    if {*columns["output"]} == {DESCRIPTION}:
        del columns["output"]
    storage.write_bytes(url, _csv(columns) if is_csv else _workbook(columns))


def _listed(record: Record, joint: str) -> str:
    """All in one cell, so that no key can be taken for one of the sheet's columns."""
    lines = (f"{' '.join(key.split())}: {shorten(value, _LONGEST_VALUE)}" for key, value in map(flat, record))
    return shorten(joint.join(lines), _LONGEST_CELL)


def _csv(columns: dict[str, list[str]]) -> bytes:
    text = io.StringIO()
    guarded = [cells if name == "id" else map(guard, cells) for name, cells in columns.items()]
    csv.writer(text).writerows([list(columns), *zip(*guarded, strict=True)])
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel does not take it for UTF-8.


def _workbook(columns: dict[str, list[str]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = SHEET_NAME, "B2"
    for place, (name, cells) in enumerate(columns.items(), 1):
        letter, is_ours = get_column_letter(place), name not in _WIDTHS
        sheet.column_dimensions[letter].width = _WIDTHS.get(name, 9)
        alignment = Alignment(horizontal="fill" if is_ours else None, vertical="top", wrap_text=not is_ours)
        for number, text in enumerate([name, *cells], 1):
            cell = sheet.cell(number, place, _NOT_XML.sub(lambda char: f"_x{ord(char[0]):04X}_", text) or None)
            cell.data_type, cell.alignment = "s" if text else "n", alignment
            if number == 1 or is_ours:
                cell.font = Font(name="Calibri", size=11, bold=number == 1, color="999999" if is_ours else None)
            if name in _FOR_THE_EDITOR:
                cell.fill = PatternFill("solid", fgColor="FFF8DC")
            if name in ("id", "description"):  # What is typed there stays text.
                cell.number_format = "@"
            elif guard(text) != text:  # So does this, when the editor enters the cell.
                cell.quotePrefix = True
        if name in ("id", "description"):
            sheet.column_dimensions[letter].number_format = "@"
        if prompt := _FOR_THE_EDITOR.get(name):
            choices = {"type": "list", "formula1": '"good,bad"'} if name == "verdict" else {}
            cells_range = f"{letter}2:{letter}{len(cells) + 1}"
            rule = DataValidation(sqref=cells_range, prompt=prompt, showInputMessage=True, allow_blank=True, **choices)  # type: ignore[arg-type]
            sheet.add_data_validation(rule)
    sheet.auto_filter.ref = sheet.dimensions
    book.save(content := io.BytesIO())
    return content.getvalue()
