"""Numbers, counts, money and quantities."""

import re
import struct
from collections.abc import Collection
from datetime import date
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache
from typing import ClassVar, NamedTuple

from babel import Locale, numbers, units

from treeplan.phrases.book import Key
from treeplan.phrases.style import Style, babel_locale
from treeplan.phrases.syntax import Mistake
from treeplan.phrases.values.base import ValueType

PLURAL_FORMS = ("zero", "one", "two", "few", "many", "other")

_SPELLING = re.compile(r"1([., '’]?)234([.,])5")
AROUND_DIGITS = re.compile(
    r"(?P<sign>[-−+]?)(?P<before>[^\d.,+−-]*?) ?"
    r"(?P<digits>[-−]?[\d.,](?:[\d.,'’ ]*\d)?(?:[eE][-+]?\d{1,2})?)"
    r" ?(?P<after>.*)"
)
_MOST_DIGITS = 18
_NEVER_NEGATIVE = ("mass-", "area-", "volume-", "digital-")
_FLOAT_DIGITS = Context(prec=14)
"""Beyond these, the decimals of a float are noise."""


class Amount(NamedTuple):
    number: Decimal
    other_unit: str = ""
    """As the cell has it, if it is not the key's own."""

    def __str__(self) -> str:
        return f"{self.number.normalize():f} {self.other_unit}".strip()


class Number(ValueType):
    options: ClassVar[tuple[str, ...]] = ("number", "ordinal", "year")
    settings: ClassVar[tuple[str, ...]] = (
        "spelling",
        "min",
        "max",
        "above",
        "thousands",
        "point",
        "decimals",
        "round",
        "noun",
        "zero",
    )
    least: float | None = None
    """Unless the key has a `min`."""
    line_break = "\n"
    """Digits on two lines are two numbers."""

    def __init__(self, key: Key, style: Style, today: date) -> None:
        super().__init__(key, style, today)
        if not (marks := _SPELLING.fullmatch(key.spelling or "1234.5")) or marks[1] == marks[2]:
            fix = 'Show how the column writes 1234.5, such as "1,234.5", "1.234,5" or "1234,5".'
            raise Mistake(f'spelling is "{key.spelling}".', fix)
        if isinstance(key.min, str) or isinstance(key.max, str):
            raise Mistake("min or max is no number.", "Write it without quotes.")
        if not all(0 <= digits <= 9 for digits in (key.decimals or 0, key.round or 0)):
            raise Mistake("decimals or round is out of range.", "Give a number of digits from 0 to 9.")
        if key.noun and ("other" not in key.noun or not key.noun.keys() <= {*PLURAL_FORMS}):
            raise Mistake(f"noun is {key.noun}.", 'Write noun = { one = "pocket", other = "pockets" }.')
        self._group, self._point = marks[1], marks[2]
        grouped = rf"[1-9]\d{{0,2}}(?:{re.escape(self._group)}\d{{2,3}})*{re.escape(self._group)}\d{{3}}|" * bool(
            self._group
        )
        point = re.escape(self._point)
        self._digits = re.compile(rf"-?(?:(?:{grouped}\d+)(?:{point}\d+)?|{point}\d+)(?:[eE][-+]?\d+)?", re.ASCII)
        self._locale = style.babel

    def read(self, text: str) -> Amount | None:
        if not (parts := AROUND_DIGITS.fullmatch(text)):
            return None
        digits = (parts["sign"].strip("+") + parts["digits"]).replace("−", "-")
        if not self._digits.fullmatch(digits):
            return None
        number = _without_noise(Decimal(digits.replace(self._group, "").replace(self._point, ".")))
        if abs(number.adjusted()) > _MOST_DIGITS:
            return None
        amount = self.with_unit(number, parts["before"], parts["after"])
        return amount if amount and self._is_in_range(amount) else None

    def with_unit(self, number: Decimal, before: str, after: str) -> Amount | None:
        """Given what stands around the digits."""
        return Amount(number) if not before and after in ("", *self.key.noun.values()) else None

    def read_operand(self, text: str) -> Amount | None:
        return Amount(Decimal(text)) if re.fullmatch(r"-?\d+(\.\d+)?", text, re.ASCII) else None

    def bounds(self, value: Amount) -> tuple[Decimal, Decimal] | None:
        return None if value.other_unit else (value.number, value.number)

    def write(self, value: Amount, options: Collection[str]) -> str | None:
        number = self._rounded(value.number)
        if value.other_unit:
            return None if options else f"{self.digits(value.number, 0)} {value.other_unit}"
        if "ordinal" in options or "year" in options:
            return self._whole(number, is_ordinal="ordinal" in options)
        return self.digits(number, self.decimals(number)) if "number" in options else self.in_full(number)

    def in_full(self, number: Decimal) -> str:
        digits = self.key.zero if self.key.zero and not number else self.digits(number, self.decimals(number))
        return self.style.space.join(filter(None, [digits, self.plural(self.key.noun, number)]))

    def plural(self, forms: dict[str, str], number: Decimal) -> str:
        """ "1.0" takes the plural in English, so the digits that are written decide."""
        written = number.quantize(Decimal(10) ** -max(self.decimals(number), _places(number)))
        return forms.get(self._locale.plural_form(written), forms.get("other", ""))

    def decimals(self, number: Decimal) -> int:
        """The fewest that are written."""
        return self.key.decimals or 0

    def digits(self, number: Decimal, decimals: int) -> str:
        places = max(decimals, _places(number))
        whole = self._locale.decimal_formats[None].pattern.partition(".")[0]
        text = numbers.format_decimal(number, whole + ("." + "0" * places) * bool(places), self._locale)
        if self.key.thousands is None and self.key.point is None:
            return text
        group, point = numbers.get_group_symbol(self._locale), numbers.get_decimal_symbol(self._locale)
        own_point = self.key.point or (point if point != self.key.thousands else group)
        own_group = self.key.thousands if self.key.thousands is not None else group if group != own_point else point
        return text.translate({ord(group): own_group, ord(point): own_point})

    def _whole(self, number: Decimal, is_ordinal: bool) -> str | None:
        if number < 1 or _places(number):
            return None
        endings = self.style.ordinals
        ending = endings.get(self._locale.ordinal_form(int(number)), endings.get("other")) if is_ordinal else ""
        return None if ending is None else f"{int(number)}{ending}"

    def _rounded(self, number: Decimal) -> Decimal:
        """Nothing is rounded away to zero."""
        if self.key.round is None:
            return number
        return number.quantize(Decimal(10) ** -self.key.round, ROUND_HALF_UP) or number

    def _is_in_range(self, amount: Amount) -> bool:
        """Of an amount in another unit, only the sign can be judged."""
        number, key = float(amount.number), self.key
        least = self.least if key.min is None else float(key.min)
        if amount.other_unit:
            return number > 0 or (least is None and key.above is None)
        is_too_low = (least is not None and number < least) or (key.above is not None and number <= key.above)
        return not is_too_low and (key.max is None or number <= float(key.max))


class Count(Number):
    least = 0

    def with_unit(self, number: Decimal, before: str, after: str) -> Amount | None:
        return None if _places(number) else super().with_unit(number, before, after)


class Money(Number):
    """With no `currency`, the sign is the phrase's to write."""

    options = ("number",)
    settings = (*Number.settings, "currency")
    least = 0

    def __init__(self, key: Key, style: Style, today: date) -> None:
        super().__init__(key, style, today)
        if key.currency and not numbers.is_currency(key.currency):
            raise Mistake(f'currency is "{key.currency}".', 'Give its code, such as "EUR", "GBP" or "USD".')
        locales = (self._locale, babel_locale("en"), babel_locale("en-001")) if key.currency else ()
        self._signs = {key.currency, *(numbers.get_currency_symbol(key.currency, each) for each in locales)}
        self._cents = numbers.get_currency_precision(key.currency)

    def with_unit(self, number: Decimal, before: str, after: str) -> Amount | None:
        return Amount(number) if not before + after or before + after in self._signs else None

    def decimals(self, number: Decimal) -> int:
        """With `decimals = 0` a whole amount has none, and any other has all its cents."""
        if self.key.decimals is None:
            return self._cents
        return max(self.key.decimals, self._cents * bool(_places(number)))

    def in_full(self, number: Decimal) -> str:
        if not self.key.currency or (self.key.zero and not number):
            return super().in_full(number)
        one = numbers.format_currency(-1 if number < 0 else 1, self.key.currency, locale=self._locale)
        spaced = re.sub(r"(?<=[A-Z])(?=1)", "\xa0", one)
        return re.sub(r"1(?:\D0+)?", self.digits(abs(number), self.decimals(number)), spaced, count=1)


class Quantity(Number):
    """A `unit` is written as the file has it, unless it is the name of one, such as "mile", that Babel can inflect."""

    settings = (*Number.settings, "unit")

    def __init__(self, key: Key, style: Style, today: date) -> None:
        super().__init__(key, style, today)
        self._units = unit_names(style.locale)
        self._id = self._units.get(key.unit)
        self.least = 0 if str(self._id).startswith(_NEVER_NEGATIVE) else None
        self._is_named = bool(self._id) and str(self._id).partition("-")[2] == key.unit and key.unit != "percent"

    def with_unit(self, number: Decimal, before: str, after: str) -> Amount | None:
        found = self._units.get(after) or self._units.get(after.lower())
        if before or not (after or self.key.unit):
            return None
        if after.lower() in ("", self.key.unit.lower()) and found in (None, self._id):
            return Amount(number)
        if found and found == self._id:
            return Amount(number)
        is_alike = found and (not self.key.unit or str(self._id).partition("-")[0] == found.partition("-")[0])
        return Amount(number, after) if is_alike else None

    def in_full(self, number: Decimal) -> str:
        digits, unit = self.digits(number, self.decimals(number)), self.key.unit
        if self._is_named:
            return self.plural(dict(_patterns(self._locale, str(self._id), "long")), number).format(digits)
        return digits + self.style.space * unit[0].isalpha() + unit


@cache
def unit_names(locale: str) -> dict[str, str]:
    """Each way to write a unit, in the locale and in English, with Babel's id of that unit."""
    names: dict[str, str] = {}
    for each in babel_locale("en"), babel_locale(locale):
        for length in "long", "short":
            for unit in map(str, each.unit_display_names):
                spellings = [pattern.format("").strip() for pattern in _patterns(each, unit, length).values()]
                names = dict.fromkeys([unit.partition("-")[2], *spellings], unit) | names
    return names | {"lbs": "mass-pound", "l": "volume-liter", "ml": "volume-milliliter", "m": "length-meter"}


def _patterns(locale: Locale, unit: str, length: str) -> dict[str, str]:
    """By plural form."""
    samples = {locale.plural_form(number): number for number in map(Decimal, ("1.5", "0", "11", "5", "3", "2", "1"))}
    written = {form: units.format_unit(number, unit, length, "#.#", locale) for form, number in samples.items()}  # type: ignore[arg-type]
    return {form: re.sub(r"\d+(?:[.,]\d)?", "{}", text, count=1) for form, text in written.items()}


def _places(number: Decimal) -> int:
    return max(0, -int(number.normalize().as_tuple().exponent))


def _without_noise(number: Decimal) -> Decimal:
    """3.3000000000000003 is 3.3, and 2.299999952316284 is 2.3 as a float of 32 bits."""
    if _places(number) < 8 or abs(number.adjusted()) > _MOST_DIGITS:
        return number + 0
    short = Decimal(f"{number:.6g}")
    [as_float32] = struct.unpack("f", struct.pack("f", float(short)))
    return short if as_float32 == float(number) else _FLOAT_DIGITS.plus(number)
