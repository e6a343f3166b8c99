"""Values that are written as they stand: any text, names, common words and places."""

import re
from collections.abc import Collection, Hashable
from decimal import Decimal

from treeplan.phrases.values.base import ValueType

BARE_NUMBER = re.compile(r"[-+−]?\d+(?:[.,]\d+)*")
PLAIN_NUMBER = re.compile(r"(-?[1-9]\d*|-?0)(?:\.(\d+))?", re.ASCII)
CODE = re.compile(r"\w+://\S*|www\.\S+|\S+@\S+\.\w+|[A-Za-z]{0,4}[-_:#]?\d{5,}|(?=\D*\d)[0-9A-Fa-f-]{16,}")
"""An address, an id or a hash."""
POINTS = (".", ",", "·", "٫")
THOUSANDS = ("", ",", ".", " ", "\xa0", "\u2009", "\u202f", "'", "’", "_", "٬")
_ASIDE = re.compile(r" ?\([^()]*\)$")
_WORD = re.compile(r"(?<!\b[A-Z]['’])\b[^\W\d_]{2,}\b")


def without_aside(value: str) -> str:
    """`Mercury (planet)` is `Mercury`. The bracket after a number is its unit, and stays."""
    main = _ASIDE.sub("", value)
    return main if main and not BARE_NUMBER.fullmatch(main) else value


class Text(ValueType):
    options = ("number", "short", "last", "lower")
    settings = ("case", "brackets", "bare_numbers", "thousands", "point")
    is_single = False
    line_break = " "
    """What a line break in a cell reads as, unless the key is split there."""

    @property
    def is_lower(self) -> bool:
        return self.key.case == "lower"

    def read(self, text: str) -> str | None:
        return text

    def read_operand(self, text: str) -> str:
        return text

    def write(self, value: str, options: Collection[str]) -> str | None:
        if not self.fits(value, options):
            return None
        value = value if self.key.brackets else without_aside(value)
        value = value.partition(", ")[0] if "short" in options else value
        value = value.rpartition(" ")[2] if "last" in options else value
        if self.is_lower or "lower" in options:  # Initials and names such as "McRib" keep their capitals.
            value = _WORD.sub(lambda word: word[0].lower() if word[0].istitle() else word[0], value)
        if (self.key.thousands or self.key.point) and (number := PLAIN_NUMBER.fullmatch(value)):
            whole = f"{Decimal(number[1]):,}".replace(",", self.key.thousands or "")
            point = self.key.point or ("," if self.key.thousands == "." else ".")
            return whole + (point + number[2] if number[2] else "")
        return value

    def fits(self, value: str, options: Collection[str]) -> bool:
        is_number = bool(BARE_NUMBER.fullmatch(value))
        return is_number if "number" in options else self.key.bare_numbers or not is_number

    def identity(self, value: str) -> Hashable:
        return Decimal(value) if PLAIN_NUMBER.fullmatch(value) else value.casefold()

    def bounds(self, value: str) -> tuple[Decimal, Decimal] | None:
        return (Decimal(value), Decimal(value)) if PLAIN_NUMBER.fullmatch(value) else None


class Name(Text):
    def read(self, text: str) -> str | None:
        return text if any(map(str.isalnum, text)) and not CODE.fullmatch(text) else None


class Place(Name):
    line_break = ", "

    def read(self, text: str) -> str | None:
        return super().read(text) if any(map(str.isalpha, text)) else None


class CommonWords(Place):
    line_break = "\n"

    @property
    def is_lower(self) -> bool:
        return self.key.case != "keep"
