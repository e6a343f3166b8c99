"""Which attribute each column is. One that is none, or lacks a unit, becomes a question."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any

from treeplan.mining.draft.knowledge import Attribute, Domain, data, english, listed
from treeplan.mining.draft.names import MONEY, Match, joined, matches, measure_of, units_of, words_of
from treeplan.mining.draft.screening import Off
from treeplan.mining.draft.topic import nouns_in
from treeplan.mining.draft.values import in_lower_case, lacks_unit, read_as
from treeplan.mining.profile import ColumnProfile, Settings
from treeplan.records.infobox import Record, canonical_key, without_items

_PLAIN_NAME = re.compile(r"(?!.* (is|and|or|includes|contains|does) )\w([\w .()/%-]*[\w)%])?")
_COMPARED_ROWS = 2000


@dataclass
class Statement:
    """A column, as the attribute that it is."""

    column: ColumnProfile
    name: str
    """Its key in the file."""
    match: Match
    settings: Settings
    doubt: str = ""
    tests: list[str] = field(default_factory=list)
    qualifier: tuple[str, Settings] | None = None
    """The name and settings of a key that may take back what it says."""
    unit_key: tuple[str, Settings] | None = None
    """The name and settings of the key that gives its unit, row by row."""
    off: Off | None = None

    @property
    def attribute(self) -> Attribute:
        return self.match.attribute

    @property
    def helpers(self) -> list[str]:
        """The other columns that it reads."""
        return [settings["from"] for _, settings in filter(None, [self.unit_key, self.qualifier])]

    @property
    def has_nouns(self) -> bool:
        """Whether some of its values can follow "is a"."""
        return "noun" in self.settings.get("forms", ())

    def conditions(self, *tests: str) -> dict[str, Any]:
        """For a line that states it, with that line's own `tests`."""
        tests = (*self.tests, *tests)
        found: dict[str, Any] = {"if": tests[0] if len(tests) == 1 else list(tests)} if tests else {}
        return found | ({"unless": {self.qualifier[0]: "after"}} if self.qualifier else {})

    @property
    def keys(self) -> dict[str, Settings]:
        source = {"from": self.column.name} if self.name != self.column.name else {}
        return {self.name: self.settings | source} | dict(filter(None, [self.unit_key, self.qualifier]))


def key_name(column: ColumnProfile, columns: Mapping[str, ColumnProfile]) -> str:
    """The column's own name, unless a slot or a test would misread it."""
    if _PLAIN_NAME.fullmatch(column.name):
        return column.name
    name = "_".join(words_of(column.name)) or "column"
    others = [each for each in columns.values() if each is not column]
    is_taken = any(canonical_key(name) in (canonical_key(each.name), joined(each.name)) for each in others)
    return f"{name}_column_{list(columns.values()).index(column) + 1}" if is_taken else name


def find_statements(
    columns: Mapping[str, ColumnProfile], wanted: Collection[str], domain: Domain, prefixes: Collection[str]
) -> dict[str, Statement]:
    """For those of the `wanted` keys that are understood, in the order of the domain's attributes."""
    found = {key: each for key in columns if key in wanted and (each := _statement(key, columns, domain, prefixes))}
    places = {attribute: place for place, attribute in enumerate(domain.attributes)}
    ranked = sorted(found.values(), key=lambda each: (bool(each.off), not each.has_nouns, -each.column.rows))
    firsts: dict[str, Statement] = {}
    for each in ranked:
        if (first := firsts.setdefault(each.attribute.id, each)) is not each:
            each.off = Off("repeated", f'Does it say more than "{first.column.name}"?')
    return dict(sorted(found.items(), key=lambda item: places.get(item[1].attribute, len(places))))


def avoid_repeated_places(statements: Sequence[Statement], records: Sequence[Record]) -> None:
    """No text may say "in Berlin, Berlin", or "in Kelby, Peru, Peru"."""
    places = [each for each in statements if each.attribute.type == "place" and not each.off]
    rows = [{without_items(name): value.casefold() for name, value in record} for record in records[:_COMPARED_ROWS]]
    for narrow, wide in permutations(places, 2):
        both = [(row.get(narrow.column.name), row.get(wide.column.name)) for row in rows]
        within = [outer in re.split(", ?", inner) for inner, outer in both if inner and outer]
        if places.index(narrow) > places.index(wide) or not any(within) or narrow.attribute.last != wide.attribute.last:
            continue
        if sum(within) > 0.9 * len(within):
            wide.off = Off("repeated", f'Does it say more than "{narrow.column.name}"?')
        else:
            wide.tests.append(f"{narrow.name} does not contain {{{wide.name}}}")


def _statement(
    key: str, columns: Mapping[str, ColumnProfile], domain: Domain, prefixes: Collection[str]
) -> Statement | None:
    """The first attribute that its values suit. One with a unit goes before any without."""
    column = columns[key]
    candidates = list(_candidates(column, columns, domain, prefixes))
    return min(candidates, key=lambda each: bool(each.off), default=None)


def _candidates(
    column: ColumnProfile, columns: Mapping[str, ColumnProfile], domain: Domain, prefixes: Collection[str]
) -> Iterator[Statement]:
    for match in matches(column.name, domain, prefixes, by_pattern=not column.is_list or column.separators == [","]):
        attribute = match.attribute
        if not (reading := read_as(match, column)):
            continue
        statement = Statement(column, key_name(column, columns), match, dict(reading.settings), reading.doubt)
        if not attribute.is_list and column.is_list and (column.separators != [","] or attribute.type == "kind"):
            statement.tests.append(f"{statement.name} is one")
            statement.settings |= {} if "split" in statement.settings else {"single": False}
        if attribute.type == "kind" and (nouns := nouns_in(column, domain)):
            forms = {value: own.nouns.get(value.casefold()) or in_lower_case(value) for value, own in nouns.items()}
            statement.settings["forms"] = {"noun": forms}
        if attribute.type == "name" and attribute.is_list:
            statement.qualifier = _qualifier(column, columns)
        if lacks_unit(reading, column):
            _take_unit_from_another(statement, columns)
        yield statement
        if not statement.off:
            return


def _qualifier(column: ColumnProfile, columns: Mapping[str, ColumnProfile]) -> tuple[str, Settings] | None:
    """Any value but a maker's role is unknown, so that no test passes on it."""
    owner = re.sub(r"(?i)[\W_]*((full|display)[\W_]*)?names?$", "", column.name)
    names = {joined(f"{owner} {word}") for word in listed(data("names")["qualifiers"])} | {"attribution"}
    other = next((each for each in columns.values() if joined(each.name) in names and each.rows), None)
    if not other:
        return None
    roles = {role: role for role in english("makers")}
    return f"{joined(owner)} as", {"from": other.name, "type": "words", "listed": True, "say": roles}


def _take_unit_from_another(statement: Statement, columns: Mapping[str, ColumnProfile]) -> None:
    """Such as `weight_unit`, `dimensions.unit` or `currency`. With none, the statement is off."""
    name, measure = statement.column.name, measure_of(statement.attribute)
    endings = ("currency", "currency code") if measure == MONEY else ("unit", "units", "uom")
    owners = [name, name.rpartition(".")[0], re.sub(r"(?i)[\W_]*(value|amount)$", "", name)]
    owners += [""] if measure == MONEY else ["dimension", "dimensions"] * (measure == "length")
    names = {joined(f"{owner} {ending}") for owner in owners if owner or measure == MONEY for ending in endings}
    units = units_of(measure)
    for other in columns.values():
        if joined(other.name) not in names or other.is_list or statement.column.is_list:
            continue
        if say := {value: units[value.lower()] for value in other.values if value.lower() in units}:
            # The cell's own word for a unit such as "inch" has the right number more often.
            say = {value: value if len(unit) > 3 and unit.isalpha() else unit for value, unit in say.items()}
            statement.unit_key = f"{statement.name} in", {"from": other.name, "listed": True, "say": say}
            statement.settings |= {} if measure == MONEY else {"type": "number"}
            return
    if measure == MONEY:
        question = 'In which currency is it? Give its key one, as in currency = "EUR", and switch its line on.'
    else:
        example = next(iter(units.values()))
        question = f'In which unit is it? Give its key one, as in unit = "{example}", and switch its line on.'
    statement.off = Off("unit", question)
