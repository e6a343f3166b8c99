"""What a draft knows, from the files in data/: domains with their attributes, units, and English words."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

import msgspec
from msgspec import Struct, field

from treeplan.phrases.book import as_tuple

_DOMAIN_FILES = ("things", "works", "places", "people")


class Attribute(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """An entry of a domain's `columns`. Its lists are written with commas, and "a|b" is a wording and its other name.

    In a wording, {} is the value, {label} the name that the column has, and {ID} another attribute's value.
    One that starts with a capital is a sentence, and any other a clause.
    """

    names: tuple[str, ...]
    id: str
    """Its first name, unless given. A draft says one column for each."""
    type: str = "quantity"
    """A type of the phrasebook; or `kind`, `role`, `gender` or `language`."""
    say: str | tuple[str, ...] = ()
    several: str = ""
    future: str = ""
    no: str = ""
    """These three are wordings for several values, a date to come, and a flag that is no."""
    last: bool = False
    """Whether it is said after the others."""
    lasts: bool = False
    """Whether it cannot be said of the dead, even in the past tense."""
    is_a: str = ""
    """The noun for a record with this flag."""

    measure: str = ""
    unit: str = ""
    """The one that the name itself gives."""
    noun: str = ""
    zero: str = ""
    whole: bool = False
    round: int | None = None
    max: int | None = None
    reaches: int = 0
    """A column that never reaches this is something else: `ratings` up to 5 are no count."""

    is_list: bool = field(name="list", default=False)
    most: int = 0
    values: str = ""
    """All that it can have."""
    reword: str = ""
    excluded: str = field(name="except", default="")
    pattern: str = ""
    brackets: bool = True
    is_label: bool = False
    """Whether it is known only by the last word of its name."""
    institution: bool = False
    """Whether a value such as "University of Kelby" takes "the"."""


class _DomainTable(Struct, forbid_unknown_fields=True):
    extends: str = ""
    signs: str = ""
    """Columns that point to this domain."""
    proofs: str = ""
    """Those that leave no doubt, so that its `noun` can be said of every record."""
    noun: str = ""
    nouns: str = ""
    """What its records may be."""
    opening: str = ""
    """What follows "is a"."""
    byline: str = ""
    """What follows the name, where many makers use one name."""
    parts: dict[str, list[str]] = {}
    """Of the opening. The first wording for which the table has a column is used."""
    pronoun: bool = True
    private: str = ""
    public: str = ""
    """Patterns of names, beside and against those of names.toml."""
    columns: dict[str, dict[str, Any]] = {}

    # Short forms of `columns`.
    counts: str = ""
    """"has 2 pockets", "has no pockets"."""
    amounts: str = ""
    """"has 320 pages", where zero stands for "not known"."""
    features: str = ""
    """"has a garden"."""
    qualities: str = ""
    """"is organic"."""
    sorts: str = ""
    """"is a minivan"."""
    events: str = ""
    """"was built in 1902"."""


@dataclass(frozen=True, eq=False)
class Domain:
    name: str
    table: _DomainTable
    parent: "Domain | None"

    @cached_property
    def lineage(self) -> list["Domain"]:
        return [self, *(self.parent.lineage if self.parent else ())]

    @cached_property
    def attributes(self) -> list[Attribute]:
        """Its own come first."""
        return [*_own_attributes(self.table), *(self.parent.attributes if self.parent else ())]

    @cached_property
    def nouns(self) -> dict[str, str]:
        """Its own, by their lower case."""
        return {noun.casefold(): noun for noun in listed(self.table.nouns)}

    @cached_property
    def family_nouns(self) -> dict[str, "Domain"]:
        """With those of the domains below and above it."""
        family = [each for each in domains().values() if self in each.lineage] + self.lineage[1:]
        return {noun: each for each in reversed(family) for noun in each.nouns}

    def is_a(self, name: str) -> bool:
        return any(each.name == name for each in self.lineage)


@cache
def data(name: str) -> dict[str, Any]:
    return tomllib.loads((files("treeplan.mining.draft") / "data" / f"{name}.toml").read_text("utf-8"))


@cache
def domains() -> dict[str, Domain]:
    found: dict[str, Domain] = {}
    for name, given in (entry for file in _DOMAIN_FILES for entry in data(file).items()):
        table = msgspec.convert(given, _DomainTable)
        found[name] = Domain(name, table, found[table.extends] if table.extends else None)
    return found


@cache
def listed(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(",") if item.strip())


def english(name: str) -> tuple[str, ...]:
    return listed(data("english")[name])


def wordings(text: str) -> dict[str, str]:
    """Of "manual, automatic|auto": each value, and how it is said."""
    return {value: item.partition("|")[0] for item in listed(text) for value in item.split("|")}


def plural(noun: str) -> str:
    if irregular := data("english")["plurals"].get(noun):
        return irregular
    if noun.endswith("y") and noun[-2:-1] not in "aeou":
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def _own_attributes(table: _DomainTable) -> Iterator[Attribute]:
    for names, settings in table.columns.items():
        yield msgspec.convert({"names": listed(names), "id": listed(names)[0]} | settings, Attribute)
    for form in "sorts", "events", "counts", "amounts", "features", "qualities":
        for item in listed(getattr(table, form)):
            words, *others = item.split("|")
            yield short_form(form, words, (words.removeprefix("a ").removeprefix("an "), *others))


def short_form(form: str, words: str, names: str | tuple[str, ...]) -> Attribute:
    settings: dict[str, Any] = {
        "counts": {"type": "count", "noun": words, "zero": "no", "say": "has {}"},
        "amounts": {"type": "count", "noun": words, "say": "has {}"},
        "features": {"type": "flag", "say": f"has {words}"},
        "qualities": {"type": "flag", "say": f"is {words}"},
        "sorts": {"type": "flag", "is_a": words},
        "events": {"type": "date", "say": f"was {words} on {{}}"},
    }[form]
    return Attribute(as_tuple(names), as_tuple(names)[0], **settings)
