"""Rows of text cells under a header, as a CSV file or a sheet holds them."""

import re
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Iterator

import pyarrow as pa

from treeplan.errors import UsageError
from treeplan.records.layout import PANDAS_INDEX
from treeplan.records.values import clean_text
from treeplan.tables.limits import MAX_ROW, check_columns
from treeplan.tables.streams import in_groups

_SAMPLE_ROWS = 200
_LAST_ROWS = 4
_NUMBER = re.compile(r"[-+]?[\d.,]+")

Line = tuple[int, list[str]]
"""The number of the line on which a row starts, and its cells."""


class Grid(ABC):
    """A table whose header has been found, and whose rows all fit that header."""

    unit = "Line"
    """What the user counts."""
    name: str
    header_line: int
    dropped: frozenset[int] = frozenset()
    """The lines that are no records."""

    @abstractmethod
    def _from_header(self) -> Iterator[Line]:
        """The header, and the rows below it that hold anything."""

    @abstractmethod
    def _misfit(self, number: int, cells: list[str]) -> UsageError:
        """For a row with too few or too many cells."""

    def rows(self) -> Iterator[dict[str, object]]:
        """An empty cell is null. Columns that share a name become one list."""
        for _, cells in self.body():
            yield {
                column: [cells[place] for place in places if cells[place]] if places[1:] else cells[places[0]] or None
                for column, places in self._places.items()
            }

    def body(self) -> Iterator[Line]:
        """The rows below the header. Files joined end to end repeat it."""
        lines, self._repeats = self._from_header(), list[int]()
        _, header = next(lines)
        for number, cells in lines:
            if cells == header:
                self._repeats.append(number)
            elif len(cells) < self.width or filled(cells[self.width :]):
                raise self._misfit(number, cells)
            elif number not in self.dropped:
                yield number, cells[: self.width]

    def notes(self) -> Iterator[str]:
        if self._repeats:
            more = f", as were {len(self._repeats) - 1:,} more" if self._repeats[1:] else ""
            yield f"{self.unit} {self._repeats[0]} repeats the header, and was left out{more}."

    def _find_header(self, sample: list[Line], given: int | None) -> list[str]:
        """Set `header_line` to the first row after any title and notes, and give its cells."""
        if not sample:
            raise UsageError(
                f"There are no rows in {self.name} from {self.unit.lower()} {given or 1} on.",
                "Give it a header and some rows.",
            )
        usual = Counter(len(cells) for _, cells in reversed(sample)).most_common(1)[0][0]
        width = max(filled(cells) for _, cells in sample)
        if usual > 1 or len(sample[-1][1]) == 1:
            width = min(width, usual)
        self.header_line, cells = next((line for line in sample if given or not _is_title(line[1], width)), sample[0])
        if not given and _NUMBER.fullmatch(cells[0].strip()):
            raise UsageError(
                f"{self.unit} {self.header_line} of {self.name} starts with {cells[0]!r:.80}, which looks like data "
                "and not like a header.",
                f"Add a row of column names. If there is one, give its {self.unit.lower()} with --header-line.",
            )
        return cells

    def _check(self) -> None:
        """Name the columns, and refuse a row that does not fit them."""
        header = [clean_text(cell) for cell in next(self._from_header())[1]]
        self.width = max((place for place, column in enumerate(header) if column), default=0) + 1
        check_columns(self.width, self.name)
        nameless = [place for place in range(1, self.width) if not header[place]]
        self.last_rows = deque[Line](maxlen=_LAST_ROWS)
        self._places: dict[str, list[int]] = {}
        for number, cells in self.body():
            for place in nameless:
                if cells[place].strip():
                    raise self._nameless(place)
            if not header[0] and cells[0].strip():  # pandas writes its index with no name.
                header[0] = f"{PANDAS_INDEX}0__"
            self.last_rows.append((number, cells))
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


def filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))
