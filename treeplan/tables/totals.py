"""Rows of a table that are no records: units below the header, and totals at the end."""

import math
import re
from collections.abc import Callable, Iterable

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


def is_units(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row has no number, and has units above columns of numbers."""
    cells = [cell.strip() for cell in row]
    if any(map(_NUMBER.fullmatch, cells)):
        return False
    above_numbers = [cell for place, cell in enumerate(cells) if _are_numbers([other[place] for other in below])]
    if any(map(_UNIT.fullmatch, above_numbers)):
        return True
    # Any word may be a unit in a row that names nothing.
    words = [cell for cell in cells if not _NO_VALUE.fullmatch(cell)]
    return bool(words) and all(word in above_numbers for word in words) and cells[0] not in words


def is_totals(row: list[str], lacks: list[int], above: Callable[[], Iterable[list[str]]]) -> bool:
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
    return bool(is_suspect) and _has_sum({place: cells[place] for place in numbers if place}, above())


def _are_numbers(column: list[str]) -> bool:
    values = [cell.strip() for cell in column if not _NO_VALUE.fullmatch(cell)]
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
