"""A sheet in an editor's hands."""

import csv
import re

import openpyxl


def read(path):
    """The cells as they are shown, with "" for an empty one."""
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    header, *rows = openpyxl.load_workbook(path).active.values
    return [{name: cell or "" for name, cell in zip(header, row, strict=True)} for row in rows]


def save(path, rows, **dialect):
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, **dialect).writerows([list(rows[0]), *(row.values() for row in rows)])
        return path
    book = openpyxl.Workbook()
    book.active.title = "review"
    for cells in [list(rows[0]), *(list(row.values()) for row in rows)]:
        book.active.append([cell or None for cell in cells])
    for cell in (cell for row in book.active for cell in row if isinstance(cell.value, str)):
        cell.data_type = "s"
    book.create_sheet("My sums")["A1"] = "Total"
    book.save(path)
    return path


def as_excel_reads(cell):
    """What is left of a CSV file's cell once Excel has opened and saved it."""
    if re.fullmatch(r"\s*\d+(E\+\d+)?\s*", cell):
        return f"{float(cell):.5E}" if float(cell) >= 1e11 else f"{float(cell):.0f}"
    if re.fullmatch(r"\d+-\d+|(?i:mar)\d+", cell):
        return "03-Apr"
    return "#NAME?" if cell.startswith(("=", "+", "-", "@")) else cell
