"""A column of dates or periods: the order of its fields, and the days that stand for "no date"."""

import re
from collections import Counter
from statistics import median

from treeplan.mining.profile.column import Column, Reading, Settings
from treeplan.phrases.values.dates import TODAY, Date

DATE_TYPES = ("date", "period")
_IN_DIGITS = re.compile(r"\d{1,4}([-/]|\. ?)\d\d?\1\d{1,4}")
_ORDERS = (("31", "12", "1999"), ("12", "31", "1999"), ("1999", "12", "31"))
_EPOCHS = (Date(1753, 1, 1), Date(1899, 12, 31), Date(1900, 1, 1), Date(1904, 1, 1), Date(1970, 1, 1))
"""What systems make of an empty date."""
_YEARS = range(1000, 2101)


def read_dates(column: Column, type: str, least: float) -> Reading | None:
    marks = Counter(found[1] for found in map(_IN_DIGITS.match, column.values) if found)
    spellings = ["", *(mark.join(order) for mark, _ in marks.most_common(1) for order in _ORDERS)]
    readings = {each: column.read({"type": type, "spelling": each}) for each in spellings}
    spelling = max(readings, key=lambda each: len(readings[each]))
    read = readings[spelling]
    if (stand_ins := column.unread(read, least)) is None:
        return None

    days = {text: value if type == "date" else value.start for text, value in read.items()}
    settings: Settings = {"type": type}
    if type == "date" and all(day.bounds[0] <= column.today for day in days.values()):
        settings["max"] = TODAY
    if unknown := stand_ins + [text for text, day in days.items() if _is_epoch(column, text, days)]:
        settings["unknown_values"] = unknown
    if not spelling:
        return Reading(settings)
    # The other order fits as well, or the column mixes the two.
    for rival, own in readings.items():
        if rival not in ("", spelling) and (own.keys() - read.keys() or len(own) == len(read)):
            example = next(text for text in own if text not in readings[""])
            doubt = f'Does "{example}" begin with the day? Set spelling = "{spelling}" or "{rival}".'
            return Reading(settings, doubt)
    return Reading(settings | {"spelling": spelling})


def may_be_amounts(column: Column) -> bool:
    """Bare numbers are years only if nearly all could be, and they lie close together or the name says so."""
    numbers = [float(text) for text in column.values if re.fullmatch(r"-?\d+(\.\d+)?", text, re.ASCII)]
    if 2 * len(numbers) <= len(column.values):
        return False
    if re.search(r"(?i:(?<![a-z])year(?![a-z]))|Year(?![a-z])", column.name):
        return int(median(numbers)) not in _YEARS
    return not all(1700 <= number < _YEARS.stop for number in numbers)


def _is_epoch(column: Column, text: str, days: dict[str, Date]) -> bool:
    """It is one if it comes again and again, or lies before all the others."""
    if days[text] not in _EPOCHS:
        return False
    others = [day.year for day in days.values() if day not in _EPOCHS]
    return column.values[text] > 2 or days[text].year + 10 < min(others, default=0)
