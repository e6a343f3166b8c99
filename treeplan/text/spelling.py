"""Dates, numbers and yes/no values, respelled the way the training texts spell them."""

import re
from dataclasses import dataclass, field

DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[T ]00:00(?::00)?(?:Z|\+00:00)?)?", re.ASCII)
NUMBER = re.compile(r"(-?[1-9]\d*|-?0)(?:\.(\d+))?", re.ASCII)
TRUTH = {"yes": "yes", "true": "yes", "y": "yes", "no": "no", "false": "no", "n": "no"}
_TERSE_TRUTH = {"1": "yes", "t": "yes", "0": "no", "f": "no"}

YEAR, MONTH, DAY = "<year>", "<month>", "<day>"


@dataclass(frozen=True)
class Spelling:
    """How texts write the values of one key."""

    boolean: bool = False
    date: list[str] = field(default_factory=list)
    """Literal text between `YEAR`, `MONTH` and `DAY`; empty where dates stay as they are."""
    months: dict[str, str] = field(default_factory=dict)
    days: dict[str, str] = field(default_factory=dict)
    thousands: str = ""
    point: str = "."

    def apply(self, value: str) -> str:
        if self.boolean:
            return TRUTH.get(value.casefold()) or _TERSE_TRUTH.get(value.casefold(), value)
        if self.date and (date := DATE.fullmatch(value)) and date[2] in self.months:
            fields = {YEAR: date[1], MONTH: self.months[date[2]], DAY: self.days.get(date[3], str(int(date[3])))}
            return "".join(fields.get(part, part) for part in self.date)
        if (self.thousands or self.point != ".") and (number := NUMBER.fullmatch(value)):
            whole = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", self.thousands, number[1]) if len(value) < 40 else number[1]
            return whole + (self.point + number[2] if number[2] else "")
        return value
