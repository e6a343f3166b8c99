"""A value on its way into a text: without markup, and in the form that its key and its slot ask for."""

import html
import re
from collections.abc import Sequence
from contextlib import suppress

from treeplan.phrases.book import KeyStyle, Phrasebook, Slot
from treeplan.records.values import clean_text
from treeplan.text.spelling import DATE, Spelling

MAX_CHARS = 1000
"""Of all the values that one slot writes."""
BARE_NUMBER = re.compile(r"[-+−]?\d+(?:[.,]\d+)*")
TRUTH = dict.fromkeys(("yes", "true", "y", "t", "1", "1.0"), True) | dict.fromkeys(
    ("no", "false", "n", "f", "0", "0.0"), False
)
EMPTY_MARKS = ".,;:-–—…?_/ "
"""Where "-" is a placeholder, so is any value that has only these."""
MAYBE_MARKUP = re.compile("[<\\[\\]{}*#;\ufffdÂÃÄÅÐÑ€]|'''")
"""Every pattern below needs one of these."""

_ENTITY = re.compile(r"&#?\w{1,32};")
_INLINE_TAG = re.compile(r"</?(?:a|b|i|u|em|strong|span|font|small|abbr|cite)(?: [^<>]*=[^<>]*)?>", re.IGNORECASE)
_WIKI_LINK = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]|]*)\]\]")
_OTHER_MARKUP = re.compile(r"</?[A-Za-z][\w:-]*(?: [^<>]*=[^<>]*| ?/)?>|<!--|\[\[|\]\]|\{\{|\}\}|'''|\]\(|\*\*|\ufffd")
_CELL_ERROR = re.compile(r"#(?:DIV/0!|VALUE!|REF!|NUM!|NULL!|SPILL!|ERROR!|NAME\?|#{3,})")
_GARBLED = re.compile("[ÂÃ][\xa0-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]|â€|[ÄÅÐÑ][\xa1-\xbf™¡‚„€]")
_ASIDE = re.compile(r" ?\([^()]*\)$")


def without_markup(value: str) -> str | None:
    """None if the value is too long, or has markup that cannot be taken out without a guess."""
    if len(value) > MAX_CHARS or _CELL_ERROR.fullmatch(value):
        return None
    if not MAYBE_MARKUP.search(value):
        return value
    if _GARBLED.search(value):  # UTF-8 that was read as Windows-1252.
        with suppress(UnicodeError):
            value = value.encode("cp1252").decode()
    for _ in range(2):  # Feeds often escape twice.
        value = _ENTITY.sub(lambda entity: html.unescape(entity[0]), value)
    value = clean_text(_WIKI_LINK.sub(r"\1", _INLINE_TAG.sub("", value)))
    return None if _OTHER_MARKUP.search(value) or _GARBLED.search(value) else value


def without_aside(value: str) -> str:
    """`Mercury (planet)` is `Mercury`. The bracket after a number is its unit, and stays."""
    main = _ASIDE.sub("", value)
    return main if main and not BARE_NUMBER.fullmatch(main) else value


def spell(book: Phrasebook, style: KeyStyle, value: str, *, is_last: bool = True) -> str:
    """One value, in a slot that names no form."""
    if other := (is_last and style.say_last.get(value.casefold())) or style.say.get(value.casefold()):
        return other
    if not respells(style):
        return value
    if style.date and (date := DATE.fullmatch(value)) and 1 <= int(date[2]) <= 12 and 1 <= int(date[3]) <= 31:
        month, day = int(date[2]), int(date[3])
        fields = {"{year}": date[1], "{month}": book.months[month - 1] if book.months else date[2]}
        fields["{day}"] = book.days[day - 1] if book.days else str(day)
        return re.sub(r"\{\w+\}", lambda name: fields[name[0]], style.date)
    value = value if style.brackets else without_aside(value)
    if style.case == "lower":  # Initials and names such as "McRib" keep their capitals.
        value = re.sub(r"\b[^\W\d_]{2,}\b", lambda word: word[0].lower() if word[0].istitle() else word[0], value)
    return Spelling(thousands=style.thousands, point=style.point).apply(value)


def respells(style: KeyStyle) -> bool:
    """Whether `spell` may change a value that the style does not name."""
    return bool(style.date or not style.brackets or style.case != "keep" or style.thousands or style.point != ".")


def fits(style: KeyStyle, slot: Slot, values: Sequence[str]) -> bool:
    if slot.form:
        return all(value.casefold() in style.forms[slot.form] for value in values)
    numbers = [BARE_NUMBER.fullmatch(value) for value in values]
    return all(numbers) if slot.is_number else style.bare_numbers or not any(numbers)


def write(book: Phrasebook, slot: Slot, values: Sequence[str]) -> str:
    """All that a slot says, for values that fit it."""
    style, values = book.keys[slot.key], values[: slot.first]
    if len(values) > 1 and style.order:
        values = sorted(values, key=lambda value: [*style.order, value.casefold()].index(value.casefold()))
    if slot.form:
        words = [style.forms[slot.form][value.casefold()] for value in values]
    else:
        words = [spell(book, style, value, is_last=place == len(values)) for place, value in enumerate(values, 1)]
    words = list(dict.fromkeys(words))
    return "".join(map(str.__add__, book.joints(len(words)), words)) if style.join is None else style.join.join(words)
