"""From a column's name to the attributes that it may be, and the unit that it gives."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from treeplan.mining.draft.knowledge import Attribute, Domain, data, listed, plural, short_form

MONEY = "money"
"""The measure whose units are currencies."""
Words = tuple[str, ...]

_SIGNS = str.maketrans({"%": " percent ", "$": " usd ", "€": " eur ", "£": " gbp ", "₹": " inr ", "#": " number "})
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_ADJECTIVE = re.compile(r"\w{3,}(able|ible|proof|less)|\w+ (free|friendly|resistant|safe|ready|certified|compatible)")
_NOT_BY = ("created", "added", "entered", "checked", "approved", "reviewed", "submitted", "uploaded", "ordered")


class Match(NamedTuple):
    attribute: Attribute
    label: str
    """The attribute's name that the column has."""
    unit: str = ""
    """As a text writes it, if the column's name gives one."""


def words_of(name: str) -> Words:
    """`hwyMPG`, `hwy_mpg` and `Highway (mpg)` are all "highway mpg"."""
    short = data("names")["abbreviations"]
    words = re.findall(r"[^\W_]+", _HUMP.sub(" ", name).translate(_SIGNS).lower())
    return tuple(" ".join(short.get(word, word) for word in words).split())


def joined(name: str) -> str:
    """One spelling for `wheel_base` and `wheelbase`."""
    return "".join(words_of(name))


def shortenings(name: str, prefixes: Collection[str] = ()) -> list[Words]:
    """Its words, and then without each outer key or first word that adds nothing."""
    containers = {*listed(data("names")["containers"]), *prefixes}
    steps, found = name.split("."), [words_of(name)]
    while len(steps) > 1 and (steps[0].isspace() or {*words_of(steps[0])} <= containers):
        found.append(words_of(".".join(steps := steps[1:])))
    while len(found[-1]) > 1 and found[-1][0] in (*listed(data("names")["prefixes"]), *prefixes):
        found.append(found[-1][1:])
    return [each for each in found if each]


@cache
def units_of(measure: str) -> dict[str, str]:
    """Each spelling, and the unit as a text writes it."""
    table = data("names")["currencies"] if measure == MONEY else data("names")["units"].get(measure, {})
    return {spelling: unit for unit, spellings in table.items() for spelling in listed(spellings)}


def measure_of(attribute: Attribute) -> str:
    return MONEY if attribute.type == MONEY else attribute.measure


def matches(name: str, domain: Domain, prefixes: Collection[str] = (), *, by_pattern: bool = False) -> Iterator[Match]:
    """The likeliest first. The values decide among them."""
    readings = shortenings(name, prefixes)
    for words in readings:
        for attribute, label in _index(domain).get("".join(words), ()):
            yield Match(attribute, label, attribute.unit)
        for measure in (MONEY, *data("names")["units"]):
            for rest, unit in _without_unit(words, measure):
                known = _index(domain).get("".join(rest), ())
                yield from (Match(each, label, unit) for each, label in known if measure_of(each) == measure)
    if by_pattern and readings and not domain.is_a("person"):
        yield from _by_pattern(readings[-1], domain)


@cache
def _index(domain: Domain) -> dict[str, list[tuple[Attribute, str]]]:
    forms, index = data("names")["forms"], defaultdict(list)
    for attribute in domain.attributes:
        is_amount = attribute.type in ("number", "money", "quantity")
        for form in forms.get("amount" if is_amount else attribute.type, forms["text"]):
            for name in attribute.names:
                index[joined(form.replace("{s}", plural(name)).replace("{}", name))].append((attribute, name))
    return index


@cache
def _unit_words(measure: str) -> dict[str, str]:
    return {joined(spelling): unit for spelling, unit in units_of(measure).items()}


def _without_unit(words: Words, measure: str) -> Iterator[tuple[Words, str]]:
    """A unit may stand last, as in `weight in kg`, or first, as in `mpg city`."""
    units = _unit_words(measure)
    for cut in range(max(1, len(words) - 3), len(words)):
        if unit := units.get("".join(words[cut:])):
            yield words[: cut - 1] if cut > 1 and words[cut - 1] == "in" else words[:cut], unit
    if len(words) > 1 and len(words[0]) > 2 and words[0] in units and words[0] != "min":
        yield words[1:], units[words[0]]


def _by_pattern(words: Words, domain: Domain) -> Iterator[Match]:
    """What the form of a name shows of a column that the data does not list."""
    for measure, heads in data("names")["measures"].items():
        for rest, unit in (*_without_unit(words, measure), (words, "")):
            if rest[-1] in listed(heads) and (label := _label(rest)):
                yield Match(Attribute((label,), label, say=f"has a {label} of {{}}", measure=measure), label, unit)
    if not (label := _label(words)):
        return
    first, _, tail = label.partition(" ")
    is_plural = re.search(r"[^sui]s$", label) and "per" not in words
    if first == "number" and is_plural:
        things = tail.removeprefix("of ")
        noun = re.sub("(?<=[sx])es$|(?<=[cs]h)es$|s$", "", re.sub("ies$", "ys", things))
        if plural(noun) == things and noun not in domain.nouns and things != tail:
            yield Match(short_form("amounts", noun, noun), label)
    if first == "has" and is_plural:
        yield Match(short_form("features", tail, tail), label)
    if _ADJECTIVE.fullmatch(quality := label.removeprefix("is ")) and quality != "available":
        yield Match(short_form("qualities", quality, quality), label)
    if tail == "by" and first.endswith("ed") and first not in _NOT_BY:
        yield Match(Attribute((label,), label, "name", f"is {label} {{}}", is_list=True), label)
    for type, heads in ("words", "lower_case_labels"), ("name", "labels"):
        if words[-1] in listed(data("english")[heads]) and (tail or type == "words"):
            yield Match(Attribute((label,), label, type, f"Its {label} is {{}}", is_label=True), label)


def _label(words: Sequence[str]) -> str:
    """The name as a text can say it, or "" if it has a digit or an abbreviation that is not known."""
    initials = {each.lower(): each for each in listed(data("english")["initials"])}
    words = list(dict.fromkeys(words))
    is_word = re.compile(r"is|of|by|(?=.*[aeiouy])[a-z]{3,}").fullmatch
    if len(words) > 4 or not all(word in initials or is_word(word) for word in words):
        return ""
    return " ".join(initials.get(word, "minimum" if word == "min" else word) for word in words)
