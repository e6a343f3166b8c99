"""Dates, known to the day, the month or the year; and the periods between them."""

import calendar
import re
from collections.abc import Collection
from datetime import date
from functools import cache
from typing import ClassVar, NamedTuple

from babel import dates

from treeplan.phrases.book import Key
from treeplan.phrases.style import Style, babel_locale
from treeplan.phrases.syntax import Mistake
from treeplan.phrases.values.base import ValueType

PRECISIONS = ("day", "month", "year")
ABOUT = "about"
TODAY = "today"

_YEAR, _MONTH, _DAY = r"(?P<year>\d{3,4})", r"(?P<month>[^\W\d]+)\.?", r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_TIME = r"(?:[T ]\d\d?:\d\d[\d:.]* ?(?:Z|UTC|[AP]M|[-+][\d:]+)?)?"
_UNMISTAKABLE = [
    rf"\+?{_YEAR}(?:\.0|-(?P<month>\d\d?|[^\W\d]+)(?:-(?P<day>\d\d?){_TIME})?)?",
    rf"(?:{_DAY}[ -](?:of |de )?)?{_MONTH},?[ -](?:de )?{_YEAR}",
    rf"{_MONTH} {_DAY}(?: ?, ?| ){_YEAR}",
    rf"(?P<year>\d{{4}})/(?P<month>\d\d?)/(?P<day>\d\d?){_TIME}",
]
_SPELLING = {"1999": r"(?P<year>\d{4})", "12": r"(?P<month>\d\d?)", "31": r"(?P<day>\d\d?)"}
_CIRCA = re.compile(r"(?:c\.|ca\.|circa |c |~) ?", re.IGNORECASE)
_CIRCA_YEARS = 5
_DASH = re.compile(r" ?[–—−] ?| - | to |(?<=^\d{4}) ?- ?(?=\d{4}$|\d\d$|[^\W\d]+$|$)")
_ONLY_HYPHEN = re.compile(r"([^-]+?) ?- ?([^-]+)")
_LAST_YEAR = re.compile(r"\d{3,4}$")
_YEAR_OR_ISO = re.compile(r"(?<![\w#$£€])\d{4}(?:-\w+-\d\d?)?(?!\w|\.\d)")
_FIELD = re.compile(r"\{\w*\}")
_NAMED_MONTH = re.compile(r"(?:^| )\{month\}(?:$| |,)")


class Date(NamedTuple):
    year: int
    month: int = 0
    day: int = 0
    is_about: bool = False

    @property
    def bounds(self) -> tuple[date, date]:
        """Raises ValueError if there is no such date."""
        if self.is_about:
            return date(self.year - _CIRCA_YEARS, 1, 1), date(self.year + _CIRCA_YEARS, 12, 31)
        last_day = self.day or calendar.monthrange(self.year, self.month or 12)[1]
        return date(self.year, self.month or 1, self.day or 1), date(self.year, self.month or 12, last_day)

    def __str__(self) -> str:
        return "-".join(f"{part:02}" for part in self[:3] if part)

    def cut(self, options: Collection[str]) -> "Date":
        return (
            self._replace(month=0, day=0) if "year" in options else self._replace(day=0) if "month" in options else self
        )


class Period(NamedTuple):
    start: Date
    end: Date | None
    """None while it lasts."""


class Dates(ValueType):
    options = PRECISIONS
    settings: ClassVar[tuple[str, ...]] = ("spelling", "min", "max", "date", "pick")

    def __init__(self, key: Key, style: Style, today: date) -> None:
        super().__init__(key, style, today)
        if key.date and sorted(_FIELD.findall(key.date)) != ["{day}", "{month}", "{year}"]:
            raise Mistake(f'date is "{key.date}".', "Give {day}, {month} and {year}, once each.")
        fields = re.split("(1999|12|31)", key.spelling)
        if key.spelling and sorted(fields[1::2]) != ["12", "1999", "31"]:
            fix = 'Show how the column writes the last day of 1999, such as "31/12/1999" or "12/31/1999".'
            raise Mistake(f'spelling is "{key.spelling}".', fix)
        own = "".join(_SPELLING.get(each, re.escape(each)) for each in fields) + _TIME
        self._patterns = [re.compile(each) for each in [own] * bool(key.spelling) + _UNMISTAKABLE]
        self._earliest, self._latest = self._limit(key.min, date.min)[0], self._limit(key.max, date.max)[1]

    def read(self, text: str) -> Date | None:
        value = self.read_operand(text) or (self._earliest_in(text) if self.key.pick else None)
        return value if value and value.bounds[1] >= self._earliest and value.bounds[0] <= self._latest else None

    def _earliest_in(self, text: str) -> Date | None:
        """Of the dates among other words. Each run of four digits must be the year of one."""
        found = []
        for years in re.finditer(r"\d{4}", text):
            before = re.split(r"[(;:]|\d{4}", text[: years.start()])[-1].split()[-2:]
            if not (year := _YEAR_OR_ISO.match(text, years.start())):
                return None
            spellings = (" ".join([*before[start:], year[0]]) for start in range(len(before) + 1))
            found.append(next(filter(None, map(self.read_operand, spellings)), None))
        dates = list(filter(None, found))
        return min(dates, key=lambda each: each.bounds[0]) if dates and len(dates) == len(found) else None

    def read_operand(self, text: str) -> Date | None:
        about = _CIRCA.match(text)
        bare = text[about.end() :] if about else text
        if not (found := next(filter(None, (pattern.fullmatch(bare) for pattern in self._patterns)), None)):
            return None
        month = found["month"] or "0"
        number = int(month) if month.isdecimal() else _month_numbers(self.style.locale).get(month.casefold(), -1)
        value = Date(int(found["year"]), number, int(found["day"] or 0), bool(about))
        # Systems write the first and the last year that they can hold for "no date".
        if not 100 <= value.year < 9000 or (value.day and not value.month) or value[:3] == (1899, 12, 30):
            return None
        try:
            return value if value._replace(is_about=False).bounds else None
        except ValueError:
            return None

    def bounds(self, value: Date) -> tuple[date, date]:
        return value.bounds

    def precision(self, value: Date, options: Collection[str]) -> str:
        value = value.cut(options)
        return ABOUT if value.is_about else "day" if value.day else "month" if value.month else "year"

    def write(self, value: Date, options: Collection[str]) -> str | None:
        """Where no preposition can be suited to it, a date needs the precision that its slot was written for."""
        is_exact = bool(options) or not self.style.date_prepositions
        wanted = next((each for each in PRECISIONS if each in options), "day")
        return None if is_exact and self.precision(value, options) != wanted else self.spell(value.cut(options))

    def spell(self, value: Date) -> str:
        day, locale = date(value.year, value.month or 1, value.day or 1), self.style.babel
        if value.is_about:
            return "c. " + self.spell(value._replace(is_about=False))
        if not value.month:
            return _year(value.year, self.style.locale)
        if not value.day and self.style.months:
            return f"{self.style.months[value.month - 1]} {value.year}"
        if not value.day:
            return dates.format_skeleton("yMMMM", day, locale=locale)
        if not self.key.date:
            return dates.format_date(day, "long", locale)
        month = dates.format_date(day, "MMMM" if _NAMED_MONTH.search(self.key.date) else "MM", locale)
        fields = {
            "{year}": str(value.year),
            "{month}": self.style.months[value.month - 1] if self.style.months else month,
            "{day}": self.style.days[value.day - 1] if self.style.days else str(value.day),
        }
        return _FIELD.sub(lambda name: fields[name[0]], self.key.date)

    def _limit(self, given: float | str | None, default: date) -> tuple[date, date]:
        if given is None or given == TODAY:
            return (default, default) if given is None else (self.today, self.today)
        if not (value := self.read_operand(str(given))):
            raise Mistake(f"min or max is {given!r}.", f'Give a year, a date such as "1999-12-31", or "{TODAY}".')
        return value.bounds


class Periods(ValueType):
    options = ("start", "end", "range", "year")
    settings = ("spelling", "min", "max", "date")

    def __init__(self, key: Key, style: Style, today: date) -> None:
        super().__init__(key, style, today)
        self._dates = Dates(key, style, today)

    def read(self, text: str) -> Period | None:
        first, *rest = _DASH.split(text)
        if len(rest) > 1:
            return None
        period = self._between(first, rest[0] if rest else first)
        halves = not period and not rest and _ONLY_HYPHEN.fullmatch(text)
        return self._between(halves[1], halves[2]) if halves else period

    def _between(self, first: str, last: str) -> Period | None:
        first, last = _completed(first, last)
        if not (start := self._dates.read(first)):
            return None
        if last.casefold() in ("", *self.style.until_now):
            return Period(start, None)
        end = self._dates.read(str(start.year)[:-2] + last if len(last) == 2 and not start.month else last)
        return Period(start, end) if end and end.bounds[1] >= start.bounds[0] else None

    def bounds(self, value: Period) -> tuple[date, date]:
        return value.start.bounds[0], value.end.bounds[1] if value.end else date.max

    def precision(self, value: Period, options: Collection[str]) -> str:
        own = value.start if "start" in options else value.end if "end" in options else None
        return self._dates.precision(own, options) if own else ""

    def write(self, value: Period, options: Collection[str]) -> str | None:
        start, end = (each and self._dates.spell(each.cut(options)) for each in value)
        if "start" in options or "end" in options:
            return start if "start" in options else end
        if "range" in options:
            return end and (start if start == end else f"{start}{' – ' if ' ' in f'{start}{end}' else '–'}{end}")
        if not end:
            return self.style.period[1].format(start)
        if start != end:
            return self.style.period[0].format(_without_shared_end(str(start), end), end)
        if value.start.is_about:
            return start
        prepositions = dict(zip(PRECISIONS, self.style.date_prepositions, strict=False))
        preposition = prepositions.get(self._dates.precision(value.start, options))
        return f"{preposition} {start}" if preposition else None


def _completed(first: str, last: str) -> tuple[str, str]:
    """Each end of "18-23 August 1945" or "February 14-15, 1967" takes what it lacks from the other."""
    if re.search(r"\d{3}", first) or not (year := _LAST_YEAR.search(last)) or " " not in last:
        return first, last
    if re.fullmatch(_DAY, first):
        return f"{first} {last.partition(' ')[2]}", last
    lacks_month = re.fullmatch(rf"{_DAY},? \d+", last)
    return f"{first} {year[0]}", f"{first.partition(' ')[0]} {last}" if lacks_month else last


def _without_shared_end(start: str, end: str) -> str:
    """The start of "from 18 to 23 August 1945"."""
    own, other = start.split(" "), end.split(" ")
    while len(own) == len(other) > 1 and own[-1] == other[-1] and "c." not in (own[0], other[0]):
        own.pop(), other.pop()
    return " ".join(own).removesuffix(",").removesuffix(" de")


@cache
def _year(year: int, locale: str) -> str:
    return dates.format_skeleton("y", date(year, 1, 1), locale=babel_locale(locale))


@cache
def _month_numbers(locale: str) -> dict[str, int]:
    """By name, in English and in the locale."""
    return {
        name.casefold().rstrip("."): number
        for each in (babel_locale("en-GB"), babel_locale("en"), babel_locale(locale))
        for context in ("format", "stand-alone")
        for width in ("abbreviated", "wide")
        for number, name in each.months[context][width].items()
    }
