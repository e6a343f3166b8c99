"""Names of places and languages as an English text says them."""

import re
from collections.abc import Collection, Iterable

from babel.core import get_global

from treeplan.mining.draft.knowledge import data, english
from treeplan.phrases.style import babel_locale


def with_article(values: Iterable[str]) -> dict[str, str]:
    """Those that take "the", with it."""
    is_like = re.compile(data("english")["with_the_like"]).fullmatch
    known = set(english("with_the"))
    found = {value: value for value in values if (value in known or is_like(value)) and value[:4].lower() != "the "}
    found |= {value: value[4:] for value in values if value[:4] == "The " and value[4:] in known}
    return {value: f"the {name}" for value, name in found.items()}


def are_countries(values: Collection[str]) -> bool:
    """Nearly all of them."""
    names = {*babel_locale("en").territories.values(), *english("with_the")}
    return sum(value in names for value in values) >= 0.8 * len(values)


def countries_by_code(values: Collection[str]) -> dict[str, str]:
    """Of ISO codes, with two letters or three."""
    names, aliases = babel_locale("en").territories, get_global("territory_aliases")
    codes = {value: value.upper() for value in values if value.isalpha() and len(value) in (2, 3)}
    codes = {value: aliases[code][0] if len(aliases.get(code, ())) == 1 else code for value, code in codes.items()}
    found = {value: names[code] for value, code in codes.items() if code in names and code not in ("ZZ", "XA", "XB")}
    return {value: with_article([name]).get(name, name) for value, name in found.items()}


def languages(values: Iterable[str]) -> dict[str, str]:
    """Of names, and of codes such as `en-GB` and `fre`."""
    names, aliases = babel_locale("en").languages, get_global("language_aliases")
    by_name = {name.casefold(): name for name in names.values()}
    found = {}
    for value in values:
        code = re.split("[-_]", value.lower())[0]
        name = by_name.get(value.casefold()) or names.get(aliases.get(code, code))
        if name and code not in ("und", "mul", "zxx"):
            found[value] = name
    return found
