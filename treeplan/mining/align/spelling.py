"""How texts write each key: of all the settings that its column allows, those that give the texts' own words."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import msgspec
from babel import numbers

from treeplan import storage
from treeplan.mining.align.corpus import Cells
from treeplan.mining.lexicon import Lexicon, stem
from treeplan.mining.profile import ColumnProfile, Settings, profile
from treeplan.mining.thresholds import ALWAYS, LEAST, MOST, NOISE, RARE
from treeplan.phrases.book import Key, Phrasebook, Slot, as_tuple
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.source import Source
from treeplan.phrases.style import babel_locale
from treeplan.phrases.values.amounts import Amount, unit_names
from treeplan.phrases.values.fields import FieldReader
from treeplan.phrases.values.texts import without_aside
from treeplan.phrases.writing import to_toml
from treeplan.records.infobox import Record, without_items
from treeplan.text.tokens import folded_words

Uses = Sequence[tuple[tuple[str, ...], str]]
"""Cells of one key, each with a text about its record."""

AMOUNTS, TEXTS = ("number", "count", "money", "quantity"), ("text", "name", "words", "place")
_USES = 80
_MARKS = (("", "."), ("", ","), (",", "."), (".", ","), (" ", ","), ("\xa0", ","), ("'", "."))
_DATES = ("{day} {month} {year}", "{month} {day}, {year}", "{year}-{month}-{day}", "{day}.{month}.{year}")
_CURRENCIES = ("USD", "EUR", "GBP", "JPY", "INR", "CZK", "PLN", "CHF", "BRL", "RUB")


class Spelling:
    """One key's settings, and the ways in which a text may write its values."""

    def __init__(self, book: Phrasebook, name: str, settings: Settings, doubt: str = "") -> None:
        self.book, self.name, self.settings, self.doubt = book, name, settings, doubt
        self.reader = FieldReader(book, msgspec.convert({"name": name, **settings}, Key), storage.today())
        self.type = self.reader.key.type
        self.read, self.ways = cache(self.reader.read), cache(self._ways)
        self._written = cache(lambda cells: self.reader.write(self.read(cells).values, Slot("")) or "")
        self.options: list[str] = []
        """Those that each of its slots takes, such as `first 3`."""
        self.shown_unit = ""
        """The unit that its cells have."""
        self.families: dict[str, str] = {}
        """A word list that gives names their "the"."""
        self.pattern = ""
        """What the values that suit a slot match. Mining itself reads them all."""
        self.is_reworded = False
        """Whether texts take hardly any shape of its values as it stands."""

    def but(self, **settings: Any) -> "Spelling":
        return Spelling(self.book, self.name, self.settings | settings, self.doubt)

    def write(self, value: Any, *options: str) -> str:
        return self.reader.write_one(value, options) or ""

    def matches(self, uses: Uses) -> int:
        """How many of the texts hold exactly what a slot would write."""
        written = ((self._written(cells), text) for cells, text in uses)
        return sum(
            bool(_find(words.replace(", and ", " and "), text.replace(", and ", " and "))) for words, text in written
        )

    @property
    def unit(self) -> str:
        """What its slot writes beside a number."""
        return self.settings.get("unit") or self.settings.get("currency") or ""

    def _ways(self, value: Any) -> list[tuple[str, str]]:
        """Words, each with the option of the slot that gives them. The first that a text has counts."""
        ways = [(self.write(value), "")]
        if self.type in AMOUNTS:
            option = "number" * bool(self.unit or "noun" in self.settings)
            ways += [(self.write(value, "number"), option), (str(value), option)]
        elif self.type == "date":
            ways += [(each.write(value), "") for each in self._other_dates] if value.day else []
            ways += [(str(value), ""), (self.write(value, "year"), "year")]
        elif self.type == "period":
            ways += [(self.write(value, "range"), "range")]
        elif self.type in TEXTS:
            ways += [(value, ""), (without_aside(value), ""), (value.partition(", ")[0], "")]
        return [each for each in dict.fromkeys(ways) if each[0]]

    @property
    @cache  # noqa: B019
    def _other_dates(self) -> list["Spelling"]:
        return [self.but(date=each) for each in _DATES]


def learn_spellings(
    records: Sequence[Record],
    rows: Sequence[tuple[Cells, str]],
    subject: str,
    lexicon: Lexicon,
    null_values: Sequence[str] | None,
) -> dict[str, Spelling]:
    columns = profile(records, null_values, lexicon.locale)
    empty: Settings = {"locale": lexicon.locale, "subject": columns[subject].name, "openings": ["-"]}
    is_lower = sum(text.islower() for _, text in rows) >= ALWAYS * len(rows)
    if is_lower and any(each.type == "date" for each in columns.values()):
        empty["months"] = [each.lower() for each in babel_locale(lexicon.locale).months["format"]["wide"].values()]
    book = parse_phrasebook(Source.of(to_toml(empty)), null_values=null_values)
    uses = defaultdict[str, list[tuple[tuple[str, ...], str]]](list)
    for cells, text in rows:
        for key, own in cells.items():
            uses[key].append((own, text))
    spellings = {key: _spelling(book, each, uses[key], lexicon, key == subject) for key, each in columns.items()}
    for key, spelling in spellings.items():
        spelling.shown_unit = columns[key].unit
    return spellings


def _spelling(book: Phrasebook, column: ColumnProfile, uses: Uses, lexicon: Lexicon, is_subject: bool) -> Spelling:
    with_commas = [each for each in uses if ", " in each[0][0] and not is_subject][:_USES]
    uses = uses[:_USES]

    def best(candidates: Iterable[Spelling]) -> Spelling:
        return _best(candidates, uses)

    settings = {"type": "name" if column.type == "name" else "text"} if is_subject else column.settings
    spelling = _with_stated_placeholders(Spelling(book, without_items(column.name), settings, column.doubt), uses)
    if spelling.type == "flag" and (count := column.as_type("count")):
        counted = Spelling(book, spelling.name, count.settings)
        spelling = counted if counted.matches(uses) > MOST * len(uses) else spelling
    if spelling.type in AMOUNTS:
        spelling = best([spelling, *(spelling.but(decimals=digits) for digits in (2, 1) if spelling.type != "count")])
        spelling = best([spelling, *(spelling.but(thousands=group, point=point) for group, point in _MARKS)])
        spelling = best([spelling, spelling.but(decimals=2), spelling.but(decimals=0)])
        if (
            spelling.matches(uses) < RARE * len(uses) and spelling.type == "count"
        ):  # It is only tested, and 0 may be what counts.
            return Spelling(
                book, spelling.name, {"type": "count"} | {k: v for k, v in settings.items() if k == "spelling"}
            )
        spelling = _with_its_word(spelling, column, uses, lexicon)
    elif spelling.type == "date":
        spelling = best([spelling, *(spelling.but(date=each) for each in _DATES)])
    if spelling.type not in TEXTS:  # Texts may copy the cell, in a spelling that no type has.
        copied = Spelling(book, spelling.name, {"type": "name"})
        is_copied = MOST * copied.matches(uses) > max(LEAST, spelling.matches(uses))
        return copied if is_copied and spelling.type != "flag" else spelling
    kept = spelling.but(case="keep")
    # Values that never had a capital do not show that texts would take one off.
    is_untried = spelling.type == "words" and all(text == text.lower() for text in column.values)
    spelling = kept if is_untried else best([spelling, kept, spelling.but(case="lower")])
    spelling = best([spelling, spelling.but(brackets=False)])
    return _with_lists_in_cells(
        spelling, [each for each in with_commas if not spelling.read(each[0]).values[1:]], lexicon
    )


def _with_lists_in_cells(spelling: Spelling, uses: Uses, lexicon: Lexicon) -> Spelling:
    """Texts that copy a list's commas also put an "and" in now and then. They never do in "Kelby, Peru"."""
    parted = spelling.but(split=[",", *as_tuple(spelling.settings.get("split", ()))])
    countries = {name.casefold() for name in spelling.book.style.babel.territories.values()}
    if sum(cells[0].rpartition(", ")[2].casefold() in countries for cells, _ in uses) >= RARE * len(uses):
        return spelling
    runs_on = sum(
        any(lexicon.is_small(each.split()[0]) for each in cells[0].split(", ")[1:] if each.strip()) for cells, _ in uses
    )
    is_list = (spelling.type == "words" and runs_on <= NOISE * len(uses)) or parted.matches(uses) >= max(
        2, RARE * spelling.matches(uses)
    )
    return parted.but(split=[f", {lexicon.conjunction} ", *parted.settings["split"]]) if is_list else spelling


def _best(candidates: Iterable[Spelling], uses: Uses) -> Spelling:
    """The first of those that match the most texts. Later ones are not tried once one matches all."""
    scored = []
    for candidate in candidates:
        scored.append((candidate.matches(uses), candidate))
        if scored[-1][0] == len(uses):
            break
    return max(scored, key=lambda each: each[0])[1]


def _with_stated_placeholders(spelling: Spelling, uses: Uses) -> Spelling:
    """A risk of "None" is a value, if texts say so."""
    placeholders = spelling.book.null_values + spelling.book.unknown_values
    said = defaultdict[str, list[bool]](list)
    for (cell, *_), text in uses:
        if cell.isalpha() and cell.casefold() in spelling.reader.placeholders:
            said[cell.casefold()].append(bool(_find(cell.casefold(), text.casefold())))
    meant = {cell for cell, each in said.items() if len(each) >= LEAST and sum(each) > MOST * len(each)}
    if not meant or spelling.type not in TEXTS:
        return spelling
    return spelling.but(null_values=[each for each in placeholders if each.casefold() not in meant])


def _with_its_word(spelling: Spelling, column: ColumnProfile, uses: Uses, lexicon: Lexicon) -> Spelling:
    """With the currency, unit or noun that the texts give every one of its numbers."""
    followed: list[tuple[Amount, str]] = []
    for cells, text in uses if not spelling.unit else ():
        for value in spelling.read(cells).values[:1]:
            if end := _find(spelling.write(value), text):
                followed.append((value, re.match(r"\s?(%|\w*)", text[end:])[1]))  # type: ignore[index]
    if len(followed) < LEAST:
        return spelling
    # A rival word, even a rare one, is left for verifying to explain.
    candidates = _with_words(spelling, column, uses, followed, lexicon)
    return next((each for each in candidates if each.matches(uses) >= len(followed)), spelling)


def _with_words(
    spelling: Spelling, column: ColumnProfile, uses: Uses, followed: Sequence[tuple[Amount, str]], lexicon: Lexicon
) -> Iterator[Spelling]:
    marks = {name: value for name, value in spelling.settings.items() if name in ("thousands", "point", "decimals")}

    def retyped(type: str, **settings: Any) -> Iterator[Spelling]:
        if reading := column.as_type(type):
            yield Spelling(spelling.book, spelling.name, reading.settings | settings, reading.doubt)

    signs = {unit_of(word, lexicon) for word in folded_words(" ".join(text for _, text in uses[: 2 * LEAST]))}
    for currency in (each for each in _CURRENCIES if each in signs):
        yield from retyped("money", currency=currency, **{"decimals": 0} | marks)
    [(word, count)] = Counter(word for _, word in followed).most_common(1)
    if spelling.type == "count" and word.isalpha() and not lexicon.is_small(word) and len(word) > len(stem(word)) - 1:
        nouns = _nouns(followed, spelling.book.style.babel.plural_form, lexicon)
        if len(set(nouns.values())) > 1 and len({each[: len(stem(word)) - 1] for each in nouns.values()}) == 1:
            zero = {"zero": "no"} if lexicon.locale == "en" and word not in unit_names("en") else {}
            kept = {name: value for name, value in spelling.settings.items() if not (zero and name == "above")}
            yield Spelling(spelling.book, spelling.name, kept | {"noun": nouns} | zero)
    if count >= ALWAYS * len(followed) and unit_of(word, lexicon) and not word.istitle():
        yield from retyped("quantity", unit=word, **marks)


def _nouns(followed: Sequence[tuple[Amount, str]], plural_form: Callable[[Any], str], lexicon: Lexicon) -> dict:
    words = defaultdict[str, Counter[str]](Counter)
    for value, word in followed:
        words[plural_form(value.number)][word] += 1
    nouns = {form: counts.most_common(1)[0][0] for form, counts in sorted(words.items())}
    return nouns | {"other": nouns.get("other") or nouns.get("many") or next(iter(nouns.values()))}


def unit_of(word: str, lexicon: Lexicon) -> str:
    """One name for all spellings of a unit or a currency, and none for any other word."""
    return "" if word.isalpha() and word in lexicon.small_words else _units(lexicon.locale).get(word.casefold(), "")


def is_measure(unit: str) -> bool:
    """As "mass-gram" is, and no currency."""
    return "-" in unit


@cache
def _units(locale: str) -> dict[str, str]:
    names = unit_names("en-GB" if locale == "en" else locale)
    units = {name.casefold(): unit for name, unit in sorted(names.items())}
    for currency in reversed(_CURRENCIES):
        words = [numbers.get_currency_name(currency, count, locale).rpartition(" ")[2] for count in (1, 5)]
        signs = [currency, numbers.get_currency_symbol(currency, locale), numbers.get_currency_symbol(currency, "en")]
        units = dict.fromkeys(map(str.casefold, words), currency) | units
        units |= dict.fromkeys(map(str.casefold, signs), currency)
    return units


def _find(words: str, text: str) -> int:
    """Where these whole words end in the text, or 0."""
    words, text, at = words.replace("\xa0", " "), f" {text}  ".replace("\xa0", " "), 0
    while words and (at := text.find(words, at + 1)) > 0:
        end = at + len(words)
        before, after = text[max(0, at - 2) : at], text[end : end + 2]
        is_in_number = re.fullmatch(r"\d[.,]", before) or re.fullmatch(r"[.,]\d", after)
        is_in_word = any(char.isalnum() and ord(char) < 0x2E80 for char in (before[-1], after[0]))
        if not is_in_word and not is_in_number:
            return end - 1
    return 0
