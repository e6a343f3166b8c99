"""Whether a text names a unit or a currency, in any of its spellings."""

import re
from collections import defaultdict
from functools import cache

from babel import numbers

from treeplan.phrases.style import babel_locale
from treeplan.phrases.values.amounts import unit_names

_ALSO_A_WORD = 2
"""A spelling of no more letters, such as "in" or "m", counts only after a digit or at the end of a name."""
_PLAIN_IN_A_BRIEF = ("kg", "mg", "cm", "mm", "km", "ml", "cl", "lb", "oz", "ft", "hp", "kW", "GB", "MB", "TB")


def names_unit(text: str, unit: str, locale: str) -> bool:
    """`unit` is any spelling of one, or a currency's code."""
    return bool(_mention(unit, locale).search(text))


def is_unit(words: str, locale: str) -> bool:
    return words in _meanings(locale)


@cache
def _mention(unit: str, locale: str) -> re.Pattern[str]:
    meanings = _meanings(locale)
    own = meanings.get(unit) or meanings.get(unit.lower(), set())
    spellings = {unit, *(spelling for spelling, others in meanings.items() if own & others)}
    return re.compile("|".join(map(_pattern, sorted(spellings))))


def _pattern(spelling: str) -> str:
    letter, words = r"[^\W\d_]", re.escape(spelling)
    if not any(map(str.isalpha, spelling)):
        return words
    if len(spelling) > _ALSO_A_WORD or spelling in _PLAIN_IN_A_BRIEF:
        return rf"(?<!{letter})(?i:{words})(?!{letter})"
    return rf"\d ?{words}(?!{letter})|(?<!{letter})(?i:{words})(?=[.,;)]|$)"


@cache
def _meanings(locale: str) -> dict[str, set[str]]:
    """Each spelling, in the locale and in English, with the units and currencies that it can stand for."""
    found = defaultdict[str, set[str]](set)
    for spelling, unit in [*unit_names("en-GB").items(), *unit_names(locale).items()]:
        found[spelling].add(unit)
    lands = map(str, babel_locale("en").territories)
    in_use = {code for land in lands for code in numbers.get_territory_currencies(land)}
    for each in babel_locale("en"), babel_locale(locale):
        for code in in_use:
            names = [numbers.get_currency_name(code, count, each) for count in (1, 2)]
            nouns = [re.split("[ -]", name)[0 if name[0].islower() else -1] for name in names if "(" not in name]
            for spelling in code, numbers.get_currency_symbol(code, each), *nouns:
                found[spelling].add(code)
    return {spelling: own for spelling, own in found.items() if spelling}
