"""A column of text: what it looks like, what parts its lists, and its own placeholders."""

import re
from collections.abc import Iterable
from typing import Literal

from treeplan.mining.profile.column import NEARLY_ALL, Column
from treeplan.phrases.style import babel_locale
from treeplan.phrases.values.lists import split_outside_brackets
from treeplan.phrases.values.texts import CODE

Look = Literal["", "row number", "code", "file name", "address", "prose"]
"""What no text should quote. An address is one for the web or for mail."""

_ADDRESS = re.compile(r"\w+://|^www\.|^\S+@\S+\.\w+$|^[\w.-]+\.(com|org|net|io)(/\S*)?$")
_FILE = re.compile(r"\w\.(jpe?g|png|gif|svg|webp|tiff?|pdf|docx?|xlsx?|csv|txt|mp[34]|html?|json|xml|zip)$|^/\w", re.I)
_SERIAL = re.compile(r"(?=\S*\d)(?=\S*[A-Z])[A-Z\d]+([-_./:#][A-Za-z\d]+)*|0\d{2,}|\d+([-.]\d+){3,}")
_NOT_GIVEN = re.compile(
    r"(not|non?|un)[ -]?(available|applicable|specified|stated|given|listed|provided|recorded|reported|set|defined"
    r"|identified|assigned|data|info|information|value)|invalid date|n[./ ][ad]\.?|\?+"
    r"|[(\[<](none|null|blank|empty|unknown|not set)[)\]>]|\[object object\]",
    re.IGNORECASE,
)
_NOT_GIVEN_IF_REPEATED = re.compile(r"missing|x{3,}|(unknown|unidentified) \w+|\w+ unknown", re.IGNORECASE)
"""Once, it may be a title."""
_PROSE_WORDS = 14


def look_of(column: Column, rows: int) -> Look:
    """`rows` is the number of records that have a value."""
    if column.share(_ADDRESS.search) > 0.5:
        return "address"
    if column.share(_FILE.search) > 0.5:
        return "file name"
    if column.share(lambda text: text.count(" ") >= _PROSE_WORDS) > 0.3:
        return "prose"
    is_unique = len(column.values) >= NEARLY_ALL * column.values.total()
    if all(text.isascii() and text.isdigit() and len(text) < 19 for text in column.values):
        numbers = sorted(map(int, column.values))
        if is_unique and len(numbers) >= 3 and numbers[0] <= 1 and numbers[-1] <= rows:
            return "row number"
        is_padded = any(len(text) > 2 and text[0] == "0" for text in column.values)
        is_one_length = len(numbers) >= 20 and len(str(numbers[0])) == len(str(numbers[-1])) >= 8
        return "code" if is_padded or (is_unique and is_one_length) else ""
    is_code = column.share(lambda text: CODE.fullmatch(text) or (is_unique and _SERIAL.fullmatch(text)))
    return "code" if is_code >= NEARLY_ALL and column.share(str.isdigit) < 0.5 else ""


def separators_of(column: Column) -> list[str]:
    """The signs that part lists inside its cells."""
    found = [sign for sign in "|;" if column.share(lambda text, sign=sign: sign in text) >= 0.02]  # type: ignore[misc]
    may_be_decimals = column.share(lambda text: re.search(r"\d,\d", text))
    return found + [","] * (not found and not may_be_decimals and _commas_part_equals(column.values))


def _commas_part_equals(values: Iterable[str]) -> bool:
    """In a list an item may stand first or later. In "Kelby, Peru" and "Thorn, Nela" each has its place."""
    lists = [[item.strip() for item in split_outside_brackets(text, [","])] for text in values]
    lists = [items for items in lists if len(items) > 1]
    firsts = {items[0] for items in lists}
    later = [item for items in lists for item in items[1:]]
    return bool(later) and sum(item in firsts for item in later) >= 0.25 * len(later)


def placeholders_of(column: Column) -> list[str]:
    """Those beside the file's own: "not specified", or "No old price" under `old_price`."""
    no_name = "no " + re.sub(r"[\W_]+", " ", column.name).casefold()
    found = [text for text in column.values if _NOT_GIVEN.fullmatch(text) or text.casefold() == no_name]
    found += [text for text, count in column.values.items() if count > 1 and _NOT_GIVEN_IF_REPEATED.fullmatch(text)]
    return found[:20]


def has_country_codes(values: Iterable[str]) -> bool:
    others = {text for text in values if text != "NA"}
    countries = babel_locale("en").territories
    return bool(others) and sum(text.isalpha() and text in countries for text in others) >= NEARLY_ALL * len(others)
