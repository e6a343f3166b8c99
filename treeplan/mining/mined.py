"""The phrases that mining finds, and the table of a phrasebook that holds them."""

import json
import re
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, NamedTuple

from treeplan.phrases import format1
from treeplan.phrases.values import markup
from treeplan.phrases.writing import Noted
from treeplan.records.infobox import canonical_key

NULL_VALUES = ("N/A", "#N/A", "null", "None", "NaN", "nil", "unknown", "\\N", "-", "--", "–", "—", "?")
DOES = "<does>"
NUMBER = "number"

Section = Literal["sentences", "does", "more"]
SECTIONS: tuple[Section, ...] = ("sentences", "does", "more")
Conditions = dict[str, tuple[str | bool, ...]]

_MARKUP = re.compile(r"(\{\{|\}\}|\[\[|\]\])|\{([^{}]*)\}|\[([^\[\]]*)\]|([{}\[\]])")
_FIRST = re.compile(r"first ([1-9]\d{0,2})")


class Slot(NamedTuple):
    """`{key}`, or `{key|number}`, `{key|first 3}` or `{key|FORM}`, in any combination."""

    key: str
    form: str = ""
    is_number: bool = False
    first: int | None = None


class Claim(NamedTuple):
    """`[word]`: said only if the file's `[claims]` switches it on."""

    words: str


@dataclass(frozen=True, eq=False)
class Phrase:
    """Keys are canonical everywhere but in `say`."""

    section: Section
    say: str
    when: Conditions = field(default_factory=dict)
    """The values that it is for. It states these keys."""
    unless: Conditions = field(default_factory=dict)
    has: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    """Under `more`: the keys that it may follow. Empty means any."""
    joins: bool = True
    """Under `does`: whether it may stand after a comma or an "and"."""
    neutral: bool = False
    """It fits any kind of record, whatever company its keys keep."""
    on: bool = True

    @property
    def opens(self) -> bool:
        """Whether it is the start of a sentence that `does` phrases finish."""
        return self.say.endswith(DOES)

    @cached_property
    def parts(self) -> tuple[str | Slot | Claim, ...]:
        """Raises ValueError for a bracket that does not pair up."""
        say, parts, done = self.say.removesuffix(DOES), list[str | Slot | Claim]([""]), 0
        for match in _MARKUP.finditer(say):
            doubled, slot, claim, stray = match.groups()
            if stray:
                raise ValueError(stray)
            parts[-1] = f"{parts[-1]}{say[done : match.start()]}{(doubled or ' ')[1:]}"
            parts += [] if doubled else [Claim(claim) if slot is None else _slot(slot), ""]
            done = match.end()
        return tuple(filter(None, [*parts[:-1], f"{parts[-1]}{say[done:]}"]))

    @cached_property
    def slots(self) -> list[Slot]:
        return [part for part in self.parts if isinstance(part, Slot)]

    @cached_property
    def paraphrased(self) -> list[str]:
        """The keys that its own words state. A sentence's opening may depend on a value without stating it."""
        return [] if self.opens else [key for key in self.when if all(slot.key != key for slot in self.slots)]

    @cached_property
    def paraphrase_place(self) -> int:
        """Those words are taken to be the longest stretch between its slots."""
        return max(range(len(self.parts)), key=lambda at: len(part) if isinstance(part := self.parts[at], str) else -1)

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """The keys that it states, in its order."""
        placed = [(place, part.key) for place, part in enumerate(self.parts) if isinstance(part, Slot)]
        placed += [(self.paraphrase_place, key) for key in self.paraphrased]
        return tuple(dict.fromkeys(key for _, key in sorted(placed)))


@dataclass(frozen=True, eq=False)
class KeyStyle:
    """How the values of one key are written."""

    name: str
    case: Literal["keep", "lower"] = "keep"
    say: dict[str, str] = field(default_factory=dict)
    """Other words for known values."""
    say_last: dict[str, str] = field(default_factory=dict)
    """The same, where the value stands alone or ends a list."""
    forms: dict[str, dict[str, str]] = field(default_factory=dict)
    """By form, the only values that have it."""
    brackets: bool = True
    bare_numbers: bool = True
    """False where a number means nothing without its unit."""
    date: str = ""
    thousands: str = ""
    point: str = "."
    join: str | None = None
    """Between the values of a list, in place of commas and an "and"."""
    order: tuple[str, ...] = ()
    null_values: tuple[str, ...] | None = None
    company: tuple[str, ...] = ()
    """The keys that records with this one had in training, if the table has several kinds of record."""


@dataclass(frozen=True, eq=False)
class Phrasebook:
    subject: str
    phrases: tuple[Phrase, ...]
    keys: dict[str, KeyStyle]
    """Every key that it mentions, in the order in which the plain writer states them."""
    required: tuple[str, ...] = ()
    claims: dict[str, bool] = field(default_factory=dict)
    stop: str = ". "
    comma: str = ", "
    conjunction: str = " and "
    last_conjunction: str | None = None
    """In a list of three or more, if it differs."""
    space: str = " "
    capitals: bool = True
    articles: bool = True
    """Whether English "a" and "an" are made to suit the next word."""
    months: tuple[str, ...] = ()
    days: tuple[str, ...] = ()
    null_values: tuple[str, ...] = NULL_VALUES

    @property
    def names(self) -> dict[str, str]:
        return {key: style.name for key, style in self.keys.items()}

    def table(self, notes: Mapping[Phrase, str]) -> dict[str, Any]:
        names = self.names
        table = {"subject": names[self.subject]} | _changed(self, "subject", "phrases", "keys", "claims", "required")
        table |= {"required": [names[key] for key in self.required], "order": list(names.values())}
        table |= {each: [entry(p, names) for p in self.phrases if p.section == each] for each in SECTIONS}
        styles = {style.name: _changed(style, "name") for style in self.keys.values()}
        table |= {"claims": self.claims, "keys": {name: style for name, style in styles.items() if style}}
        table = json.loads(json.dumps(table))
        format1.migrate(table, is_stored=True)
        for section in SECTIONS:
            own = [notes.get(phrase, "") for phrase in self.phrases if phrase.section == section]
            table[section] = list(map(Noted, table[section], own))
        return table


def without_markup(value: str) -> str | None:
    shown = " ".join(re.sub(r"[\x02\x03]", "", markup.Markup({}).shown(value)).strip("\x1d\x1e").split(" ")).strip()
    return None if re.search(r"[\x1a\x1d\x1e]", shown) or len(shown) > 1000 else " ".join(shown.split())


def entry(phrase: Phrase, names: Mapping[str, str]) -> Any:
    options = _changed(phrase, "section", "say")
    for name in {"when", "unless"} & options.keys():
        options[name] = {names[key]: list(own) if own[1:] else own[0] for key, own in options[name].items()}
    for name in {"has", "lacks", "after"} & options.keys():
        options[name] = [names[key] for key in options[name]]
    return {"say": phrase.say} | options if options else phrase.say


def _changed(settings: Any, *skipped: str) -> dict[str, Any]:
    """The fields that differ from their defaults."""
    defaults: dict[str, Any] = {each.name: {} if each.default is MISSING else each.default for each in fields(settings)}
    return {
        name: getattr(settings, name)
        for name in defaults
        if name not in skipped and getattr(settings, name) != defaults[name]
    }


def _slot(text: str) -> Slot:
    key, *options = (word.strip() for word in text.split("|"))
    first = next((int(match[1]) for option in options if (match := _FIRST.fullmatch(option))), None)
    form = next((option for option in options if option != NUMBER and not _FIRST.fullmatch(option)), "")
    return Slot(canonical_key(key), form, NUMBER in options, first)
