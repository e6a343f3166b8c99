"""Rows of text cells under a header, as a CSV file or a sheet holds them."""

import re
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from treeplan.errors import UsageError
from treeplan.records.layout import PANDAS_INDEX
from treeplan.records.values import clean_text
from treeplan.tables.limits import MAX_ROW, check_columns
from treeplan.tables.streams import in_groups
from treeplan.tables.totals import is_totals, is_units

_SAMPLE_ROWS = 200
_FOOTER_ROWS = 4
_NUMBER = re.compile(r"[-+]?[\d.,]+")

Line = tuple[int, list[str]]
"""The number of the line on which a row starts, and its cells."""


@dataclass(frozen=True)
class Trim:
    """How to leave out what is no part of the records. A row that needs a choice and has none is refused."""

    id_column: str = "id"
    """The one column that is read even if it is hidden."""
    drop_units: bool | None = None
    drop_totals: bool | None = None


class Grid(ABC):
    """A table whose header has been found, and whose rows all fit that header."""

    unit = "Line"
    """What the user counts."""
    name: str
    header_line: int
    _dropped: frozenset[int] = frozenset()

    @abstractmethod
    def _from_header(self) -> Iterator[Line]:
        """The header, and the rows below it that hold anything."""

    @abstractmethod
    def _misfit(self, number: int, cells: int, named: int) -> UsageError:
        """For a row with too few or too many cells."""

    def rows(self) -> Iterator[dict[str, object]]:
        """An empty cell is null. Columns that share a name become one list."""
        for _, cells in self._body():
            yield {
                column: [cells[place] for place in places if cells[place]] if places[1:] else cells[places[0]] or None
                for column, places in self._places.items()
            }

    def notes(self) -> Iterator[str]:
        if self._repeats:
            yield f"{self.unit} {self._repeats[0]} repeats the header, and was left out" + (
                f", as were {len(self._repeats) - 1:,} more." if self._repeats[1:] else "."
            )

    def trim(self, choices: Trim) -> Iterator[str]:
        """Drop or keep a row of units and the totals, and say so."""
        first = [(number, cells[: self._named]) for number, cells in first_rows(self._body())]
        units = first[:1] if first and is_units(first[0][1], [cells for _, cells in first[1:]]) else []
        yield from self._settle(units, "units", choices.drop_units)
        totals = self._totals()
        yield from self._settle(totals, "totals", choices.drop_totals)
        for number, cells in dict([*first[:1], *list(self._last)[-1:]]).items():
            lacks = sum(self._empty[place] == 1 for place in _empty_places(cells))
            if lacks > 1 and first[1:] and (number, cells) not in units + totals:
                yield f"{self.unit} {number} is emptier than the others, and was kept. Remove it if it is no record."

    def _totals(self) -> list[Line]:
        """The row of totals, with any further totals and remarks below it."""
        last, start = list(self._last), len(self._last)
        empty = self._empty.copy()
        for index in reversed(range(1, len(last))):
            number, cells = last[index]
            empty.subtract(_empty_places(cells))
            lacks = [place for place in _empty_places(cells) if not empty[place]]
            if is_totals(cells, lacks, partial(self._above, number)):
                start = index
            elif filled(cells) > 2 or filled(cells) == self._named:
                break
        return last[start:]

    def _above(self, line: int) -> Iterator[list[str]]:
        return (cells for number, cells in self._body() if number < line)

    def _settle(self, lines: list[Line], what: str, drop: bool | None) -> Iterator[str]:
        if not lines or drop is False:
            return
        (number, cells), below = lines[0], f" and the {len(lines) - 1} below it" if lines[1:] else ""
        shown = " | ".join(filter(str.strip, cells))
        if drop is None:
            raise UsageError(
                f"{self.unit} {number} of {self.name} looks like {what}, and not like a record: {shown!r:.200}.",
                f"Give --drop-{what} to leave out that row{below}, or --keep-{what} if it is a record.",
            )
        self._dropped |= {number for number, _ in lines}
        if what == "units":
            self._empty.subtract(_empty_places(cells))
        yield f"Left out as {what}: {self.unit.lower()} {number}{below}."

    def _find_header(self, sample: list[Line]) -> Line:
        """The first row after any title and notes."""
        usual = Counter(len(cells) for _, cells in reversed(sample)).most_common(1)[0][0]
        width = max(filled(cells) for _, cells in sample)
        if usual > 1 or len(sample[-1][1]) == 1:
            width = min(width, usual)
        number, cells = next((line for line in sample if not _is_title(line[1], width)), sample[0])
        if _NUMBER.fullmatch(cells[0].strip()):
            raise UsageError(
                f"{self.unit} {number} of {self.name} starts with {cells[0]!r:.80}, which looks like data and not "
                "like a header.",
                f"Add a row of column names. If there is one, give its {self.unit.lower()} with --header-line.",
            )
        return number, cells

    def _body(self) -> Iterator[Line]:
        """The rows below the header. Files joined end to end repeat it."""
        lines, self._repeats = self._from_header(), list[int]()
        _, header = next(lines)
        for line in lines:
            if line[1] == header:
                self._repeats.append(line[0])
            elif line[0] not in self._dropped:
                yield line

    def _check(self) -> None:
        """Name the columns, and refuse a row that does not fit them."""
        header = [clean_text(cell) for cell in next(self._from_header())[1]]
        named = max(place for place, column in enumerate(header) if column or not place) + 1
        check_columns(named, self.name)
        nameless = {place for place in range(1, named) if not header[place]}
        self._named, self._empty, self._last, rows = named, Counter[int](), deque[Line](maxlen=_FOOTER_ROWS + 1), 0
        for rows, (number, cells) in enumerate(self._body(), 1):  # noqa: B007
            if len(cells) < named or filled(cells[named:]):
                raise self._misfit(number, len(cells), named)
            empty = _empty_places(cells)
            if nameless and (unnamed := nameless.difference(empty)):
                raise self._nameless(min(unnamed))
            self._empty.update(empty)
            self._last.append((number, cells[:named]))

        # pandas writes its index with no name.
        self._places = {f"{PANDAS_INDEX}0__": [0]} if not header[0] and self._empty[0] < rows else {}
        for place, column in enumerate(header):
            if column:
                self._places.setdefault(column, []).append(place)
        self.schema = pa.schema(
            {column: pa.list_(pa.string()) if places[1:] else pa.string() for column, places in self._places.items()}
        )

    def _nameless(self, place: int) -> UsageError:
        unit = self.unit.lower()
        return UsageError(
            f"Column {place + 1} of {self.name} has cells but no name on {unit} {self.header_line}.",
            f"Name the column. If that {unit} is not the header, give the right one with --header-line.",
        )


def first_rows(lines: Iterator[Line]) -> list[Line]:
    return next(in_groups(lines, _SAMPLE_ROWS, MAX_ROW), [])


def _is_title(cells: list[str], width: int) -> bool:
    """One cell, a comment, or a label and its value at the start of a much wider table."""
    count = filled(cells)
    short = count == 1 or (count <= width / 2 and count == filled(cells[:count]))
    return width > 1 and (short or cells[0].startswith("# "))


def _empty_places(cells: list[str]) -> list[int]:
    return [place for place, cell in enumerate(cells) if not cell.strip()]


def filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))
