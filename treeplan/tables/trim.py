"""Rows of a table that are no records: units below the header, and totals at the end."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from treeplan.errors import UsageError
from treeplan.tables.grid import Grid, Line, filled, first_rows

_NUMBER = re.compile(r"\W{0,3}\d[\d.,'\s]*\W{0,3}")
_TOTAL = re.compile(
    r"(grand |sub-? ?)?(total(s|e|es|t)?|sum|average|mean|summe|gesamt(summe|ergebnis)?|insgesamt|ergebnis|somme|suma"
    r"|summa|totaal|razem|celkem|toplam|итого|всего|合計|合计|总计|합계)\b",
    re.IGNORECASE,
)
_UNIT = re.compile(
    r"(in |[(\[])?([mck]?(g|m[²³23]?|l)|lbs?|oz|ft|inch(es)?|pcs|h|min|years|k?Wh?|V|mAh|[kMG]Hz|[MGT]B|°[CF]"
    r"|[%$€£¥]|EUR|USD|GBP|CHF)(/\w+)?[)\]]?"
)
_NO_VALUE = re.compile(r"\W*(n/?a|nan|null|none|unknown)?\W*", re.IGNORECASE)


@dataclass(frozen=True)
class Trim:
    """How to leave out what is no part of the records. A row that needs a choice and has none is refused."""

    id_column: str = "id"
    """The one column that is read even if it is hidden."""
    drop_units: bool | None = None
    drop_totals: bool | None = None


def trim_rows(grid: Grid, choices: Trim) -> Iterator[str]:
    """Drop or keep a row of units and the totals, and give the notes on that."""
    sample = first_rows(grid.body())
    if not sample[1:]:
        return
    units = sample[:1] if _is_units(sample[0][1], [cells for _, cells in sample[1:]]) else []
    yield from _settle(grid, units, "units", choices.drop_units)
    totals = _find_totals(grid, sample[len(units) :])
    yield from _settle(grid, totals, "totals", choices.drop_totals)
    records = [line for line in sample if line not in units + totals]
    for line in sample[0], grid.last_rows[-1]:
        if line not in units + totals and len(_lacks(line, [other for other in records if other != line])) > 1:
            yield f"{grid.unit} {line[0]} is emptier than the others, and was kept. Remove it if it is no record."


def _settle(grid: Grid, lines: list[Line], what: str, drop: bool | None) -> Iterator[str]:
    if not lines or drop is False:
        return
    (number, cells), below = lines[0], f" and the {len(lines) - 1} below it" if lines[1:] else ""
    if drop is None:
        shown = " | ".join(filter(str.strip, cells))
        raise UsageError(
            f"{grid.unit} {number} of {grid.name} looks like {what}, and not like a record: {shown!r:.200}.",
            f"Give --drop-{what} to leave out that row{below}, or --keep-{what} if it is a record.",
        )
    grid.dropped |= {number for number, _ in lines}
    yield f"Left out as {what}: {grid.unit.lower()} {number}{below}."


def _find_totals(grid: Grid, sample: list[Line]) -> list[Line]:
    """The row of totals, with any further totals and short remarks below it."""
    last, totals = list(grid.last_rows), []
    for index, (number, cells) in reversed(list(enumerate(last))):
        above = [line for line in sample if line[0] < number]
        all_above = (other for line, other in grid.body() if line < number)
        if above and _is_totals(cells, _lacks(last[index], above), all_above):
            totals = last[index:]
        elif filled(cells) > min(2, grid.width - 1):
            break
    return totals


def _lacks(line: Line, others: list[Line]) -> list[int]:
    """The columns in which only this row is empty."""
    empty = [place for place, cell in enumerate(line[1]) if not cell.strip()]
    return [place for place in empty if others and all(cells[place].strip() for _, cells in others)]


def _is_units(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row has no number, and has units above columns of numbers."""
    cells = [cell.strip() for cell in row]
    if any(map(_NUMBER.fullmatch, cells)):
        return False
    above_numbers = [cell for place, cell in enumerate(cells) if _are_numbers(below, place)]
    if any(map(_UNIT.fullmatch, above_numbers)):
        return True
    # Any word or dash may stand for a unit in a row that names nothing.
    words = [cell for cell in cells if not _NO_VALUE.fullmatch(cell)]
    return any(above_numbers) and all(word in above_numbers for word in words) and cells[0] not in words


def _is_totals(row: list[str], lacks: list[int], above: Iterable[list[str]]) -> bool:
    """Whether a row sums up those above it. It `lacks` a cell in these columns, which all of them fill.

    One sign is never enough: a product may be called Total, lack a cell, or cost as much as the others together.
    """
    cells = [cell.strip() for cell in row]
    numbers = [place for place, cell in enumerate(cells) if _NUMBER.fullmatch(cell)]
    words = [place for place, cell in enumerate(cells) if cell[:1].isalpha() and not _NO_VALUE.fullmatch(cell)]
    if not numbers:
        return False
    if not words:
        return bool(lacks) and lacks[0] < numbers[0] and not cells[0]
    only_label = len(words) == 1 and words[0] < numbers[0]
    if only_label and _TOTAL.fullmatch(cells[words[0]].partition("(")[0].rstrip(": ")):
        return True
    is_suspect = _TOTAL.match(cells[words[0]]) or (only_label and lacks)
    return bool(is_suspect) and _has_sum({place: cells[place] for place in numbers if place}, above)


def _are_numbers(rows: list[list[str]], place: int) -> bool:
    values = [row[place].strip() for row in rows if not _NO_VALUE.fullmatch(row[place])]
    return 2 * sum(bool(_NUMBER.fullmatch(value)) for value in values) > len(values)


def _has_sum(cells: dict[int, str], rows: Iterable[list[str]]) -> bool:
    """Whether one of the cells is the sum of two or more in its column, with either decimal mark."""
    sums = {(place, mark): 0.0 for place in cells for mark in ".,"}
    terms = dict.fromkeys(sums, 0)
    for row in rows:
        for place, mark in sums:
            amount = _amount(row[place], mark)
            sums[place, mark] += amount
            terms[place, mark] += amount != 0
    return any(
        terms[place, mark] > 1 and math.isclose(total, _amount(cells[place], mark), abs_tol=0.011)
        for (place, mark), total in sums.items()
    )


def _amount(cell: str, decimal_mark: str) -> float:
    try:
        return float(re.sub(rf"[^-\d{decimal_mark}]", "", cell).replace(",", "."))
    except ValueError:
        return 0
