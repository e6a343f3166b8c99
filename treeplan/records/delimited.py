"""CSV and TSV as people save them. Every cell stays text, exactly as typed."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO

import pyarrow as pa

from treeplan.errors import UsageError
from treeplan.records.layout import PANDAS_INDEX
from treeplan.records.values import clean_text

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 200
_LONGEST_CELL = 1 << 30
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]+")

Line = tuple[int, list[str]]
"""The number of the line on which a row starts, and its cells."""


@dataclass(frozen=True)
class _Dialect:
    separator: str
    first_line: int
    quoted: bool = True
    padded: bool = False
    """A space follows each separator."""


class Delimited:
    """A file whose separator and header have been found, and whose rows all fit that header."""

    def __init__(self, text: IO[str], name: str, separator: str | None = None, header_line: int | None = None) -> None:
        csv.field_size_limit(_LONGEST_CELL)
        self.text, self.name = text, name
        text.seek(0)
        hint = _EXCEL_HINT.fullmatch(text.readline())
        first_line = header_line or (2 if hint else 1)
        dialect = _Dialect(separator or (hint[1] if hint else self._find_separator(first_line)), first_line)

        sample = self._sample(dialect)
        if not sample:
            raise UsageError(f"{name} has no rows from line {first_line} on.", "Give it a header and some rows.")
        self.header_line, header = sample[0] if header_line else self._find_header(sample)
        padded = all(cell.startswith(" ") for cell in header[1:] if cell)
        self.dialect = replace(dialect, first_line=self.header_line, padded=padded)
        self.header = [clean_text(cell) for cell in next(self._lines(self.dialect, strict=False))[1]]
        try:
            unnamed_first = self._check()
        except UsageError:
            if dialect.separator != "\t":
                raise
            self.dialect = replace(self.dialect, quoted=False)  # In many TSV files a quotation mark is plain text.
            unnamed_first = self._check()

        self.places: dict[str, list[int]] = {f"{PANDAS_INDEX}0__": [0]} if unnamed_first else {}
        for place, column in enumerate(self.header):
            if column:
                self.places.setdefault(column, []).append(place)
        self.schema = pa.schema(
            {column: pa.list_(pa.string()) if places[1:] else pa.string() for column, places in self.places.items()}
        )

    def rows(self) -> Iterator[dict[str, object]]:
        """An empty cell is null. Columns that share a name become one list."""
        for _, cells in self._body():
            yield {
                column: [cells[place] for place in places if cells[place]] if places[1:] else cells[places[0]] or None
                for column, places in self.places.items()
            }

    def odd_lines(self) -> list[int]:
        """The first and last rows, if they lack several cells that all others have, as units and totals do."""
        gaps: Counter[int] = Counter()
        ends: list[tuple[int, list[int]]] = []
        for number, cells in self._body():
            empty = [places[0] for places in self.places.values() if not cells[places[0]].strip()]
            gaps.update(empty)
            ends[1:] = [(number, empty)]
        return [number for number, empty in ends if sum(gaps[place] == 1 for place in empty) > 1]

    def _lines(self, dialect: _Dialect, strict: bool = True) -> Iterator[Line]:
        """The rows that hold anything."""
        self.text.seek(0)
        reader = csv.reader(
            islice(self.text, dialect.first_line - 1, None),
            delimiter=dialect.separator,
            quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
            skipinitialspace=dialect.padded,
            strict=strict,
        )
        number = dialect.first_line
        try:
            for cells in reader:
                if _filled(cells):
                    yield number, cells
                number = dialect.first_line + reader.line_num
        except csv.Error as error:
            raise UsageError(
                f"The quotation marks in the row on line {number} of {self.name} do not pair up ({error}).",
                'Put the cell in quotes, and write a quotation mark inside it as "".',
            ) from None

    def _sample(self, dialect: _Dialect) -> list[Line]:
        return list(islice(self._lines(dialect, strict=False), _SAMPLE_ROWS))

    def _find_separator(self, first_line: int) -> str:
        """The one that cuts the most rows into the same number of cells."""
        fits = {}
        for separator in _SEPARATORS:
            widths = [len(cells) for _, cells in self._sample(_Dialect(separator, first_line, padded=True))]
            if split := Counter(width for width in widths if width > 1):
                width, rows = split.most_common(1)[0]
                fits[separator] = ((rows + split.total()) / len(widths), width)
        ranked = sorted(fits, key=fits.__getitem__, reverse=True) or [","]
        if ranked[1:] and fits[ranked[0]][0] == fits[ranked[1]][0]:
            raise UsageError(
                f"The cells of {self.name} could be separated by {ranked[0]!r} or by {ranked[1]!r}.",
                "Name the right one with --separator.",
            )
        return ranked[0]

    def _find_header(self, sample: list[Line]) -> Line:
        """The first row after any title and notes."""
        usual = Counter(len(cells) for _, cells in reversed(sample)).most_common(1)[0][0]
        width = max(_filled(cells) for _, cells in sample)
        if usual > 1 or len(sample[-1][1]) == 1:
            width = min(width, usual)
        number, cells = next((line for line in sample if not _is_title(line[1], width)), sample[0])
        if _NUMBER.fullmatch(cells[0].strip()):
            raise UsageError(
                f"Line {number} of {self.name} starts with {cells[0]!r}, which looks like data and not like a header.",
                "Add a row of column names. If there is one, give its line with --header-line.",
            )
        return number, cells

    def _body(self) -> Iterator[Line]:
        """The rows below the header. Files joined end to end repeat it."""
        lines = self._lines(self.dialect)
        _, header = next(lines)
        return (line for line in lines if line[1] != header)

    def _check(self) -> bool:
        """Refuse a row that does not fit. True if the first column has cells but no name, as pandas' index does."""
        named = max(place for place, column in enumerate(self.header) if column or not place) + 1
        nameless = [place for place in range(1, named) if not self.header[place]]
        unnamed_first = False
        for number, cells in self._body():
            if len(cells) < named or _filled(cells[named:]):
                raise UsageError(
                    f"Line {number} of {self.name} has {len(cells)} cells; the header on line {self.header_line} "
                    f"has {named}, separated by {self.dialect.separator!r}.",
                    "Mend or remove that line, and quote cells that hold the separator or a line break. "
                    "If the header or the separator is wrong, give --header-line or --separator.",
                )
            for place in nameless:
                if cells[place].strip():
                    raise UsageError(
                        f"Column {place + 1} of {self.name} has cells but no name on line {self.header_line}.",
                        "Name the column. If that line is not the header, give the right one with --header-line.",
                    )
            unnamed_first |= not self.header[0] and bool(cells[0].strip())
        return unnamed_first


def _is_title(cells: list[str], width: int) -> bool:
    """One cell, a comment, or a label and its value at the start of a much wider table."""
    filled = _filled(cells)
    short = filled == 1 or (filled <= width / 2 and filled == _filled(cells[:filled]))
    return width > 1 and (short or cells[0].startswith("# "))


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
