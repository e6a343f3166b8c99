"""A key of one record: from what its cells hold to typed values, and from those to the words of a slot."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

from treeplan.phrases.book import SAY, SAY_LAST, Key, Phrasebook, Slot, as_tuple
from treeplan.phrases.syntax import Mistake
from treeplan.phrases.values import markup
from treeplan.phrases.values.amounts import Count, Money, Number, Quantity
from treeplan.phrases.values.base import TRUTH, Flag, Marker, ValueType
from treeplan.phrases.values.dates import Dates, Periods
from treeplan.phrases.values.lists import list_in, split_outside_brackets
from treeplan.phrases.values.texts import CommonWords, Name, Place, Text
from treeplan.phrases.values.word_list import WordList
from treeplan.records.infobox import canonical_key
from treeplan.records.values import clean_text
from treeplan.text.banned import banned_in

MAX_CHARS = 1000
"""Of one value, and of all that one slot writes."""
TYPES: dict[str, type[ValueType]] = {
    "text": Text,
    "name": Name,
    "words": CommonWords,
    "place": Place,
    "flag": Flag,
    "marker": Marker,
    "number": Number,
    "count": Count,
    "money": Money,
    "quantity": Quantity,
    "date": Dates,
    "period": Periods,
}
_EMPTY_MARKS = ".,;:-–—…_/ "
"""Where "-" is a placeholder, so is any value that has only these."""
_INFINITE = ("inf", "+inf", "-inf", "-infinity", "+infinity")
_ABSENT, _UNKNOWN = "absent", "unknown"
_PLAIN = re.compile(r"[\w(][\w(),.-]*(?: [\w(),.-]+)*", re.ASCII)
"""A cell that is one value, with nothing to take out."""
_LINE_END = re.compile(f"[\n{markup.BREAK}]")
_BEFORE_ASIDE = re.compile(rf"[\n{markup.BREAK}]\s*(?=\()")
"""A line that is in brackets belongs to the one before it."""
_WITHIN_NAME = re.compile(rf"{markup.BREAK}(?=\s*[a-z]{{2,4}} )|(?:(?<= of)|(?<= the)|(?<= for)) ?{markup.BREAK}")
"""A break beside a small word, as in "Member of the<br>Senate<br>from Ohio"."""
_TWO_LINKS = re.compile(f"(?<={markup.LINK_END}) (?={markup.LINK})")


class Field(NamedTuple):
    """A key is present if it has values. Otherwise it is absent, or unknown."""

    values: tuple[Any, ...] = ()
    issue: str = ""
    """Why some or all of it is not said."""
    is_in_doubt: bool = False
    """Whether the record has more than these values, which could not be read."""

    @property
    def is_absent(self) -> bool:
        return not self.values and not self.is_in_doubt


ABSENT = Field()


def unknown(issue: str) -> Field:
    return Field((), issue, True)


@dataclass(frozen=True)
class _Reading:
    """The kinds and outputs that share a key read its cells alike, so each cell is read once for them all."""

    key: Key
    today: date
    reader: "FieldReader" = field(compare=False)


@lru_cache(maxsize=1 << 16)
def _read_once(reading: _Reading, cells: tuple[str, ...]) -> Field:
    return reading.reader.read_afresh(cells)


class FieldReader:
    """For one key of a phrasebook. Making one raises `Mistake` if the key's settings make no sense."""

    def __init__(self, book: Phrasebook, key: Key, today: date, ban: Sequence[str] = ()) -> None:
        self.key, self._style, self._ban = key, book.style, ban
        if key.words and key.words not in book.words:
            raise Mistake(f'there is no word list "{key.words}".', f"Add it as [words.{key.words}].")
        self.type = TYPES[key.type](key, book.style, today)
        self._markup = markup.Markup(book.templates, key.links)
        self._is_subject = canonical_key(key.name) == book.subject
        self.separators = tuple(each for each in as_tuple(key.split) if each != "\n")
        usual_break = "\n" if "\n" in as_tuple(key.split) else getattr(self.type, "line_break", " ")
        self._line_break = key.line_break or usual_break
        self._parts_links = (key.type == "name" and self._line_break == "\n") or key.type == "place"
        self._is_single = self._is_subject or (
            self.type.is_single and not (key.split or key.skip) if key.single is None else key.single
        )
        try:
            self._pattern = re.compile(key.pattern, re.DOTALL) if key.pattern else None
        except re.error as error:
            raise Mistake(
                f"pattern is no regular expression: {error}.", "Mend it, and put it in 'single quotes'."
            ) from None
        # A key's own list replaces the file's placeholders of both sorts.
        own = book.null_values + book.unknown_values if key.null_values is None else key.null_values
        doubts = {each.casefold() for each in book.unknown_values}
        self.placeholders = {each.casefold(): _UNKNOWN if each.casefold() in doubts else _ABSENT for each in own}
        self.placeholders |= dict.fromkeys(map(str.casefold, (*key.unknown_values, *_INFINITE)), _UNKNOWN)
        self.entries = WordList(book.words.get(key.words), key, self.type)
        self.forms = self.entries.forms
        self._reading = _Reading(key, today, self)

    def read(self, cells: Sequence[str]) -> Field:
        return _read_once(self._reading, tuple(cells))

    def read_afresh(self, cells: Sequence[str]) -> Field:
        if isinstance(self.type, Marker):
            return self._marker(cells)
        items = [item for cell in cells for item in self._items(cell)]
        read = [self._value(item) for item in items]
        values = tuple(value for value, _ in read if value is not None)
        issue = next((issue for _, issue in read if issue and issue not in (_ABSENT, _UNKNOWN)), "")
        is_in_doubt = any(each == _UNKNOWN for _, each in read)
        if issue and not (self.key.skip and values):
            return unknown("truncated" if max(map(len, cells)) > markup.MAX_MARKUP else issue)
        if not values:
            return Field((), "null", is_in_doubt)
        if len(values) > 1 and self.key.join is None and len({self.type.identity(value) for value in values}) == 1:
            values = values[:1]
        if len(values) > 1 and (self._is_single or _is_yes_and_no(values)):
            return unknown("contradicted" if len(cells) > 1 else "invalid")
        return Field(values, "truncated" if issue else "", is_in_doubt or bool(issue))

    def write(self, values: Sequence[Any], slot: Slot) -> str | None:
        """All that the slot says, or None if the values do not fit it."""
        if len(values) == 1:
            text = self.write_one(values[0], slot.options)
            return text if text and len(text) <= MAX_CHARS else None
        values = values[: slot.first]
        if len(values) > 1 and self.key.order:
            order = [each.casefold() for each in self.key.order]
            values = sorted(values, key=lambda value: [*order, str(value).casefold()].index(str(value).casefold()))
        words, meanings = [], dict[str, Hashable]()
        for place, value in enumerate(values, 1):
            if not (own := self.write_one(value, slot.options, is_last=place == len(values))):
                return None
            # Two values that come to the same words are said once.
            identity = self.type.identity(value)
            is_again = own in meanings and (meanings[own] != identity or self.key.type == "words")
            words += [] if is_again else [own]
            meanings.setdefault(own, identity)
        text = self._style.listed(words) if self.key.join is None else self.key.join.join(words)
        return text if len(text) <= MAX_CHARS else None

    def write_one(self, value: Any, options: Sequence[str], is_last: bool = True) -> str | None:
        entry = self.entries.find(value)
        if not entry and self.entries.has_patterns:
            entry = self.entries.by_pattern(self.type.write(value, options) or "")
        form = next((each for each in options if each in self.forms), None)
        if form:
            words = entry.get(form)
        elif "bare" in options or not entry or (isinstance(self.type, Text) and not self.type.fits(value, options)):
            words = None
        else:
            words = (is_last and entry.get(SAY_LAST)) or entry.get(SAY)
        if form or (words and not self._is_banned(words, value)):
            return None if words and self._is_banned(words, value) else words
        words = self.type.write(value, [each for each in options if each != "bare"])
        return None if words and self._is_banned(words, value) else words

    def shown(self, cell: str) -> str:
        """The cell without its markup, or as it is if that cannot be taken out."""
        text = self._markup.shown(cell)
        return cell if markup.DOUBT in text else clean_text(text.replace(markup.LINK, "").replace(markup.LINK_END, ""))

    def means_none(self, cell: str) -> bool:
        return self._placeholder(cell) == _ABSENT

    def _is_banned(self, words: str, value: Any) -> bool:
        """A record's own words may be banned ones."""
        return bool(self._ban) and not banned_in(words, self._ban) <= banned_in(
            value if isinstance(value, str) else "", self._ban
        )

    def _items(self, cell: str) -> Iterator[str]:
        if (_PLAIN.fullmatch(cell) and not self.separators) or self._placeholder(cell):
            yield cell
            return
        for each in (not self._is_subject and list_in(cell, bool(self.key.split))) or [cell]:
            text = _BEFORE_ASIDE.sub(" ", self._markup.shown(each))
            if self._parts_links:  # They may be one name, or two with nothing to part them.
                text = _TWO_LINKS.sub(markup.DOUBT, text)
            elif self.key.type == "name":
                text = _WITHIN_NAME.sub(" ", text)
            items = [text.replace(markup.ITEM, markup.BREAK)] if self.key.pick else text.split(markup.ITEM)
            for line in (line for item in items for line in self._lines(item)):
                for piece in split_outside_brackets(line, self.separators):
                    yield " ".join(piece.replace(markup.LINK, "").replace(markup.LINK_END, "").split())

    def _lines(self, item: str) -> list[str]:
        """Each is a value, or several with a separator between them."""
        lines = [line.strip() for line in _LINE_END.split(item) if line.strip()]
        if self._line_break == "\n":
            return lines
        if markup.BREAK in item and len(lines) > 1 and not (self.key.line_break or self.key.pick):
            return [markup.DOUBT]  # It may part two values, or two halves of one.
        joint = "; " if self.key.pick else self._line_break
        return [joint.join(line.rstrip(joint) for line in lines)]

    def _value(self, item: str) -> tuple[Any, str]:
        """The value, or None and the reason."""
        if len(item) <= MAX_CHARS and (placeholder := self._placeholder(item)):
            return None, placeholder
        if markup.DOUBT in item:
            return None, "markup"
        if len(item) > (self.key.longest or MAX_CHARS):
            return None, "truncated"
        if self._pattern:
            if not (found := self._pattern.fullmatch(item)):
                return None, "invalid"
            item = next(filter(None, found.groups()), item)
        value = self.type.read(item)
        return (None, "invalid") if value is None or (self.key.listed and not self.entries.has(value)) else (value, "")

    def _placeholder(self, text: str) -> str:
        if not text or ("-" in self.placeholders and not text.strip(_EMPTY_MARKS + "?")):
            return _UNKNOWN if "?" in text else _ABSENT
        folded = text.casefold()
        whole = folded.rstrip("0").removesuffix(".") if "." in folded and folded[-1] == "0" else folded
        return self.placeholders.get(folded) or self.placeholders.get(whole, "")

    def _marker(self, cells: Sequence[str]) -> Field:
        """Its `pattern` is looked for in the markup too, but not in comments and references."""
        if self._pattern:
            return Field((True,)) if any(map(self._pattern.search, map(markup.without_asides, cells))) else ABSENT
        found = {self._placeholder(item) for cell in cells for item in self._items(cell)}
        return Field((True,)) if "" in found else Field((), "", _UNKNOWN in found)


def _is_yes_and_no(values: Sequence[Any]) -> bool:
    return {
        TRUTH.get(value.casefold()) if isinstance(value, str) and value.isalpha() else None for value in values
    } == {True, False}
