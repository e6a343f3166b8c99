"""CSV and TSV as people save them. Every cell stays text, exactly as typed."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import IO

from treeplan.errors import UsageError
from treeplan.tables.grid import Grid, Line, first_rows
from treeplan.tables.limits import MAX_ROW, too_long

_SEPARATORS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)


@dataclass(frozen=True)
class _Dialect:
    separator: str
    first_line: int
    quoted: bool = True
    padded: bool = False
    """A space follows each separator."""


class Delimited(Grid):
    """A file whose separator and header have been found, and whose rows all fit that header."""

    def __init__(
        self,
        text: IO[str],
        name: str,
        separator: str | None = None,
        header_line: int | None = None,
        quotes: bool | None = None,
    ) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
        self.text, self.name, self._quotes = text, name, quotes
        text.seek(0)
        hint = _EXCEL_HINT.fullmatch(text.readline(16))
        first_line = header_line or (2 if hint else 1)
        separator = separator or (hint[1] if hint else self._find_separator(first_line))
        dialect = _Dialect(separator, first_line, quotes is not False)
        sample = self._sample(dialect)
        header = self._find_header(sample, header_line)
        self._sparse_columns = {place for _, cells in sample for place, cell in enumerate(cells) if not cell.strip()}
        padded = all(cell.startswith(" ") for cell in header[1:] if cell)
        self.dialect = replace(dialect, first_line=self.header_line, padded=padded)
        try:
            self._check()
        except UsageError:
            if dialect.separator != "\t" or quotes is not None:
                raise
            self.dialect = replace(self.dialect, quoted=False)  # In many TSV files a quotation mark is plain text.
            self._check()

    def notes(self) -> Iterator[str]:
        if not self.dialect.quoted and self._quotes is None:
            yield "The quotation marks do not enclose whole cells, so they were all read as text."
        if self._tall_rows and self._quotes is None:
            others = f" {self._tall_rows - 1:,} more rows span several lines." if self._tall_rows > 1 else ""
            yield f"Lines {self._first_tall} were read as one row, as a cell in quotation marks spans them.{others}"
        yield from super().notes()

    def _from_header(self) -> Iterator[Line]:
        self._tall_rows, self._first_tall = 0, ""
        for number, cells in self._lines(self.dialect):
            if more := "".join(cells).count("\n"):
                self._tall_rows += 1
                self._first_tall = self._first_tall or f"{number} to {number + more}"
                if self._quotes is None and any(self._holds_rows(cells, place) for place in range(len(cells))):
                    raise UsageError(
                        f"Lines {number} to {number + more} of {self.name} look like separate rows, but a quotation "
                        "mark on the first and one on the last make them one.",
                        "Give --no-quotes if the marks are plain text, or --quotes if the cell really has those lines.",
                    )
            yield number, cells

    def _holds_rows(self, cells: list[str], place: int) -> bool:
        """Whether, without the quotation marks around one cell, each of its lines would be a whole row."""
        cell, separator = cells[place], self.dialect.separator
        is_prose = f"{separator} " in cell and separator != "\t" and not self.dialect.padded
        if "\n" not in cell or is_prose:
            return False
        lines = (separator * place + cell + separator * (len(cells) - 1 - place)).split("\n")
        rows = [line.split(separator) for line in lines if line]
        if len(cells) < 2 or len(rows) < 2 or any(len(row) != len(cells) for row in rows):
            return False
        # Two lines may fit by chance, so they must also fill the columns that the other rows fill.
        inside = [*enumerate(rows[0])][place + 1 :] + [*enumerate(rows[-1])][:place]
        return len(rows) > 2 or all(text.strip() or column in self._sparse_columns for column, text in inside)

    def _misfit(self, number: int, cells: list[str]) -> UsageError:
        return UsageError(
            f"Line {number} of {self.name} has {len(cells)} cells; the header on line {self.header_line} "
            f"has {self.width}, separated by {self.dialect.separator!r}.",
            "Mend or remove that line, and quote cells that hold the separator or a line break. "
            "If the header or the separator is wrong, give --header-line or --separator.",
        )

    def _lines(self, dialect: _Dialect, strict: bool = True) -> Iterator[Line]:
        """The rows that hold anything."""
        self.text.seek(0)
        number, size = dialect.first_line, 0

        def lines() -> Iterator[str]:
            nonlocal size
            for line in islice(iter(partial(self.text.readline, MAX_ROW + 1), ""), dialect.first_line - 1, None):
                if (size := size + len(line)) > MAX_ROW:
                    raise too_long(f"The row on line {number} of {self.name}", "A quotation mark may lack its pair.")
                yield line

        reader = csv.reader(
            lines(),
            delimiter=dialect.separator,
            quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
            skipinitialspace=dialect.padded,
            strict=strict,
        )
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield number, cells
                number, size = dialect.first_line + reader.line_num, 0
        except csv.Error as error:
            raise UsageError(
                f"The quotation marks in the row on line {number} of {self.name} do not pair up ({error}).",
                'Put the cell in quotes, and write a quotation mark inside it as "". '
                "If all are plain text, give --no-quotes.",
            ) from None

    def _sample(self, dialect: _Dialect) -> list[Line]:
        return first_rows(self._lines(dialect, strict=False))

    def _find_separator(self, first_line: int) -> str:
        """The one that cuts the most rows into the same number of cells."""
        fits = {}
        for separator in _SEPARATORS:
            dialect = _Dialect(separator, first_line, self._quotes is not False, padded=True)
            widths = [len(cells) for _, cells in self._sample(dialect)]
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
