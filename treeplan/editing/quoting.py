"""Whether a text outlasts one number or date replacing another. In doubt it does not."""

import calendar
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

import regex

_AMOUNT = regex.compile(
    r"(?P<before>\p{Lu}{0,2}\p{Sc} ?|\p{Lu}{3} )?(?P<sign>[-−+]?)(?P<digits>[0-9]+(?:[.,' ][0-9]+){0,9})"
    r"(?P<after> ?(?:\p{Sc}|[\p{L}%°]{1,4}))?"
)
_DATE_FORMATS = "%Y-%m", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %B %Y", "%B %d, %Y", "%B %Y"
_ZERO_DATES = datetime.min, datetime(1970, 1, 1)
_LONGEST_VALUE = 60
_NUMERAL = re.compile(r"\d{1,30}(?:[.,'’ ]\d{1,30}){0,9}")
_SCALES = [Decimal(1000) ** power for power in (1, -1, 2, 3)]
"""1.3k for 1,299, and kilograms for grams."""

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {word: number for number, word in enumerate([*_UNITS.split(), "seventeen", "eighteen", "nineteen"])}
_NUMBER_WORDS |= {word: 10 * number for number, word in enumerate(_TENS.split(), 2)}
_NUMBER_WORDS |= {"first": 1, "second": 2, "third": 3, "fifth": 5, "eighth": 8, "ninth": 9, "twelfth": 12}
_NUMBER_WORDS |= dict.fromkeys(("single", "once", "sole", "solo"), 1) | dict.fromkeys(("triple", "trio", "thrice"), 3)
_NUMBER_WORDS |= dict.fromkeys(("both", "couple", "double", "dual", "duo", "pair", "twice", "twin"), 2)
_NUMBER_WORDS |= {"quad": 4, "quartet": 4, "fiver": 5, "tenner": 10, "decade": 10, "fortnight": 14}
_MULTIPLIERS = {"dozen": 12, "hundred": 100, "thousand": 10**3, "grand": 10**3, "million": 10**6, "billion": 10**9}
_FRACTIONS = re.compile(r"\b(half|halves|quarters?|point)\b|⁄")
_BOUND = re.compile(r"(?:\b(?:under|below|over|above|than|up to|least|most|before|after)\b|[<>≤≥])\s*(\S+ ?\S*)", re.I)
_TIMES_OF_YEAR = {"spring", "summer", "autumn", "fall", "winter", "century", "millennium", "today", "tomorrow"}
_ROMAN = re.compile(r"\b(?=[IVXLCDM]{2})M{0,3}(?:C[MD]|D?C{0,3})(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3})\b")
_ROMAN_DIGITS = dict(zip("IVXLCDM", (1, 5, 10, 50, 100, 500, 1000), strict=True))


def is_replacement(old: str, new: str) -> bool:
    """Whether both are dates, or both are numbers with the same sign and unit, and neither is zero."""
    if _dates(old) or _dates(new):
        return all(dates and dates[0] not in _ZERO_DATES for dates in (_dates(old), _dates(new)))
    first, second = _amount(old), _amount(new)
    if not (first and second):
        return False
    is_zero = any(not amount["digits"].strip("0.,' ") for amount in (first, second))
    return not is_zero and all(first[part] == second[part] for part in ("before", "sign", "after"))


def may_quote(text: str, value: str, spellings: Iterable[str], *, is_english: bool) -> bool:
    """Whether a text may state a value: in one of the model's `spellings` or, for a number or a date, in any."""
    text = unicodedata.normalize("NFKC", text)
    if any(re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text, re.IGNORECASE) for words in (value, *spellings)):
        return True
    if dates := _dates(value):  # The names of months are known only in English.
        return not is_english or any(_quotes_date(text, date) for date in dates)
    if amount := _amount(value):
        return any(_quotes_number(text, number, is_english) for number in _readings(amount["digits"]))
    return False


def passes_a_bound(text: str, old: str, new: str) -> bool:
    """Whether the text names a bound, as in "under 20" or "before 2000", that lies between two numbers or dates."""
    numbers = [number for value in (old, new) for number in _magnitudes(value)]
    bounds = (number for words in _BOUND.findall(text) for number in _numbers_in(words))
    return any(min(numbers) <= bound * scale <= max(numbers) for bound in bounds for scale in (Decimal(1), *_SCALES))


def _magnitudes(value: str) -> set[Decimal]:
    """A date's year, or each reading of a number."""
    amount = _amount(value)
    return {Decimal(date.year) for date in _dates(value)} or (_readings(amount["digits"]) if amount else set())


def _amount(value: str) -> regex.Match[str] | None:
    return _AMOUNT.fullmatch(value) if len(value) <= _LONGEST_VALUE else None


def _dates(value: str) -> list[datetime]:
    """Each date that a value can be read as."""
    if len(value) > _LONGEST_VALUE or not re.search(r"\d{4}", value) or value.isdigit():
        return []
    found = []
    with suppress(ValueError):
        found += [datetime.fromisoformat(value)] if value[4:5] == "-" else []
    for date_format in _DATE_FORMATS:
        with suppress(ValueError):
            found.append(datetime.strptime(value, date_format))
    return found


def _quotes_date(text: str, date: datetime) -> bool:
    """Any part of it counts: its year, decade, month, day, weekday or hour."""
    names = calendar.month_name[date.month], calendar.day_name[date.weekday()]
    spelled = {name[:length].lower() for name in names for length in (3, 4, None)}
    if not (spelled | _TIMES_OF_YEAR).isdisjoint(_words(text)):
        return True
    parts = {date.day, int(f"{date:%Y%m%d}"), *((date.hour, date.hour % 12 or 12) if date.hour else ())}
    return not parts.isdisjoint(_numbers_in(text)) or _quotes_year(text, date.year)


def _quotes_year(text: str, year: int) -> bool:
    decade = year - year % 10
    return not {year, year % 100, decade, decade % 100}.isdisjoint(_numbers_in(text))


def _quotes_number(text: str, number: Decimal, is_english: bool) -> bool:
    is_whole = number == int(number)
    if not is_english and is_whole and _significant_digits(number) <= 2:  # It may stand there as a word.
        return True
    if not is_whole and _FRACTIONS.search(text.lower()):
        return True
    if is_whole and 1000 <= number <= 2100 and _quotes_year(text, int(number)):
        return True
    for found in _numbers_in(text):
        is_percent_or_cents = found == 100 * number and not is_whole
        if _rounds_to(number, found) or is_percent_or_cents:
            return True
        scaled = [found * scale for scale in _SCALES]
        if number in scaled or (_significant_digits(found) > 1 and any(_rounds_to(number, each) for each in scaled)):
            return True
    return False


def _rounds_to(number: Decimal, rounded: Decimal) -> bool:
    """Up or down, at the last digit that `rounded` gives: 1,299 to 1,300, and 12.5 to 12."""
    step = Decimal(10) ** int(rounded.normalize().as_tuple().exponent)
    return abs(number - rounded) < min(step, max(number / 4, Decimal(1)))


def _significant_digits(number: Decimal) -> int:
    return len(number.normalize().as_tuple().digits)


def _numbers_in(text: str) -> set[Decimal]:
    """Every number that the text can be read to have."""
    found = set(map(Decimal, [*_in_words(text), *map(_roman, _ROMAN.findall(text))]))
    for numeral in _NUMERAL.findall(text):
        for part in {numeral, *numeral.split(), *re.findall(r"\d+", numeral)}:
            found |= _readings(part)
    return found | {Decimal(unicodedata.numeric(char)) for char in text if char.isnumeric() and not char.isdecimal()}


def _readings(numeral: str) -> set[Decimal]:
    """Its last mark is a decimal point, or with three digits after it perhaps a thousands separator."""
    *groups, last = re.split(r"\D", numeral)
    whole = {Decimal("".join(groups) + last)} if not groups or len(last) == 3 else set()
    return whole | ({Decimal(f"{''.join(groups)}.{last}")} if groups else set())


def _in_words(text: str) -> Iterator[int]:
    """Each English number word, and what the words up to it add up to. "twelve ninety-nine" gives 12 and 1299."""
    total = group = 0
    for word in _words(text):
        stems = word, word.removesuffix("th"), word.removesuffix("s"), re.sub("ie(s|th)$", "y", word)
        if multiplier := next((_MULTIPLIERS[stem] for stem in stems if stem in _MULTIPLIERS), 0):
            group = (group or 1) * multiplier
            if multiplier >= 1000:
                total, group = total + group, 0
            yield total + group
        elif number := next((_NUMBER_WORDS[stem] for stem in stems if stem in _NUMBER_WORDS), 0):
            starts_a_pair = number >= 10 and 0 < group < 100
            group = 100 * group + number if starts_a_pair else group + number
            yield from (number, total + group)
        elif word != "and":
            total = group = 0


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z]+", text.lower())


def _roman(numeral: str) -> int:
    digits = [_ROMAN_DIGITS[letter] for letter in numeral]
    return sum(-digit if digit < after else digit for digit, after in zip(digits, [*digits[1:], 0], strict=False))
