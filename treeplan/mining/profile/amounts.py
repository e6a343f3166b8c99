"""A column of numbers: its spelling, its unit or currency, its range and its sentinels."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import ROUND_UP, Context, Decimal

from babel.numbers import is_currency

from treeplan.mining.profile.column import NEARLY_ALL, Column, Reading, Settings
from treeplan.phrases.values.amounts import AROUND_DIGITS, unit_names

AMOUNT_TYPES = ("count", "number", "money", "quantity")
PLAIN = "1234.5"
_SPELLINGS = {".": (PLAIN, "1,234.5", "1 234.5", "1'234.5", "1’234.5"), ",": ("1234,5", "1.234,5", "1 234,5")}
"""By decimal mark."""
_CURRENCIES = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR", "₩": "KRW", "R$": "BRL", "A$": "AUD"}
"""Each is written with the same sign again in English."""
_EITHER_WAY = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_NO_MARKS = "[^.,]*"
_NINES = re.compile(r"-?9+(\.9)?|2147483647|4294967295")
_HEADROOM = 1000
"""The next product may be this many times dearer than the dearest so far."""
_ONE_DIGIT = Context(prec=1, rounding=ROUND_UP)


def shown_point(column: Column) -> str:
    """The decimal mark that most of the telling values have, or "" if none tells."""
    digits = Counter(parts["digits"] for parts in _parts(column))
    telling = [text for text in digits if not text.isdigit() and not _EITHER_WAY.fullmatch(text)]
    votes = Counter[str]()
    for point, spellings in _SPELLINGS.items() if telling else ():
        readers = [column.reader({"type": "number", "spelling": each}).type.read for each in spellings]
        votes[point] = sum(any(read(text) for read in readers) for text in telling)
    return max(votes, key=votes.__getitem__) if len(set(votes.values())) > 1 else ""


def shown_unit(column: Column) -> str:
    """The unit or sign that nearly every number of the column has."""
    units = Counter(parts["before"] + parts["after"] for parts in _parts(column))
    unit, count = units.most_common(1)[0] if units else ("", 0)
    return unit if count >= NEARLY_ALL * units.total() else ""


def read_amounts(column: Column, type: str, table_point: str, least: float) -> Reading | None:
    """`table_point` is the decimal mark of the table's other columns, if they agree."""
    unit = _unit_settings(column, type)
    if unit is None:
        return None
    settings: Settings = {"type": type, **unit}
    either_way = [parts[0] for parts in _parts(column) if _EITHER_WAY.fullmatch(parts["digits"])]
    point = shown_point(column) or (_point_beside_groups(column, either_way) or table_point if either_way else ".")
    spellings = _SPELLINGS[point] if point else (*_SPELLINGS["."], *_SPELLINGS[","])
    if not any(re.search(r"\d[, '’]\d", text) for text in column.values) and point == ".":
        spellings = (PLAIN,)
    # A unit that the cells do not give is the caller's to add.
    trial = settings | {"type": "number"} if type == "quantity" and not _has_units(column) else settings
    readings = {each: column.read(trial | {"spelling": each, "min": float("-inf")}) for each in spellings}
    spelling = max(readings, key=lambda each: len(readings[each]))
    if (stand_ins := column.unread(readings[spelling], least)) is None:
        return None

    limits, sentinels = _range([amount.number for amount in readings[spelling].values()], type)
    settings |= limits | ({"unknown_values": stand_ins + sentinels} if stand_ins + sentinels else {})
    if point:
        return Reading(settings | ({"spelling": spelling} if spelling != PLAIN else {}))
    doubt = f'Does "{either_way[0]}" have decimals or thousands? Put spelling = "1,234.5" or "1.234,5" for its pattern.'
    return Reading(settings | {"pattern": _NO_MARKS}, doubt)


def _parts(column: Column) -> Iterable[re.Match[str]]:
    return filter(None, map(AROUND_DIGITS.fullmatch, column.values))


def _has_units(column: Column) -> bool:
    return 2 * sum(bool(parts["after"]) for parts in _parts(column)) > len(column.values)


def _unit_settings(column: Column, type: str) -> Settings | None:
    """None if the cells have a sign or word that the type cannot take."""
    unit = shown_unit(column)
    currency = _CURRENCIES.get(unit, unit if is_currency(unit) else "")
    if type == "money":
        return {"currency": currency} if currency else {}
    if type != "quantity" or not unit:
        return {}
    is_unit = unit in unit_names(column.book.style.locale) or re.fullmatch(r"[^\W\d_][^\W_]{0,3}(/\w{1,3})?", unit)
    return {"unit": unit} if is_unit and not currency else None


def _point_beside_groups(column: Column, either_way: list[str]) -> str:
    """A column that wrote 1,250 for one and a quarter would write 950 as 950,000. And dollars have two decimals."""
    marks = {"," if "," in text else "." for text in either_way}
    whole = [len(parts["digits"]) for parts in _parts(column) if parts["digits"].isdigit()]
    has_groups = max(whole, default=0) == 3 and any(re.search(r"[.,]\d\d0", text) for text in either_way)
    if marks == {","} and (has_groups or shown_unit(column) in ("$", "£")):
        return "."
    return "," if marks == {"."} and has_groups else ""


def _range(numbers: list[Decimal], type: str) -> tuple[Settings, list[str]]:
    """The limits, and the sentinels that lie within them."""
    nines = {number for number in numbers if _NINES.fullmatch(_spelled(number)) and not -9 < number < 999}
    usual = [number for number in numbers if number not in nines and number != -1]
    largest = max(map(abs, usual), default=Decimal(0))
    sentinels = {number for number in nines if abs(number) > 10 * largest > 0}
    largest = max([largest, *(nines - sentinels)])
    most = int(_ONE_DIGIT.multiply(max(largest, Decimal(1)), _HEADROOM))
    most = most * 9 // 10 if str(most)[0] == "1" else most  # 10,000 would let 9999 in.

    limits: Settings = {}
    if has_negatives := min(usual, default=0) < 0:
        limits["min"] = -most
        sentinels |= {number for number in map(Decimal, (-999, -9999)) if -number > 10 * largest}
    elif 0 not in usual or not any(0 < number <= 2 for number in usual):  # A zero far from the rest stands for "none".
        limits["above"] = 0
    elif type in ("number", "quantity"):
        limits["min"] = 0
    if largest and most < 10**9:
        limits["max"] = most
    within = [number for number in sorted(sentinels) if abs(number) <= limits.get("max", abs(number))]
    return limits, [_spelled(number) for number in within if number > 0 or has_negatives]


def _spelled(number: Decimal) -> str:
    return f"{number.normalize():f}"
