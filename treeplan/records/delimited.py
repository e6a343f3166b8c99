"""CSV and TSV as people save them. Every cell stays text, exactly as typed."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO

from treeplan.errors import UsageError
from treeplan.records.grid import SAMPLE_ROWS, Grid, Line, filled

_SEPARATORS = ",;\t|"
_LONGEST_CELL = 1 << 30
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
        try:
            self._check()
        except UsageError:
            if dialect.separator != "\t":
                raise
            self.dialect = replace(self.dialect, quoted=False)  # In many TSV files a quotation mark is plain text.
            self._check()

    def _from_header(self) -> Iterator[Line]:
        return self._lines(self.dialect)

    def _misfit(self, number: int, cells: int, named: int) -> UsageError:
        return UsageError(
            f"Line {number} of {self.name} has {cells} cells; the header on line {self.header_line} "
            f"has {named}, separated by {self.dialect.separator!r}.",
            "Mend or remove that line, and quote cells that hold the separator or a line break. "
            "If the header or the separator is wrong, give --header-line or --separator.",
        )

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
                if filled(cells):
                    yield number, cells
                number = dialect.first_line + reader.line_num
        except csv.Error as error:
            raise UsageError(
                f"The quotation marks in the row on line {number} of {self.name} do not pair up ({error}).",
                'Put the cell in quotes, and write a quotation mark inside it as "".',
            ) from None

    def _sample(self, dialect: _Dialect) -> list[Line]:
        return list(islice(self._lines(dialect, strict=False), SAMPLE_ROWS))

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
