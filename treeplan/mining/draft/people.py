"""A person's pronoun and tense, from the record alone."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from treeplan.mining.draft.knowledge import data, english, listed
from treeplan.mining.draft.names import joined, words_of
from treeplan.mining.draft.statements import Statement, key_name
from treeplan.mining.profile import ColumnProfile, Settings

Entry = dict[str, Any]

_LONGEST_LIFE = 110


class Tense(NamedTuple):
    is_or_was: list[Entry]
    """The wordings of the part `<is>`."""
    while_lasting: Entry
    """The tests for a clause in the present tense."""
    keys: dict[str, Settings]
    """Those that are only tested."""


def pronouns(statements: Sequence[Statement]) -> dict[str, str]:
    """The test for each that the table's values call for. With no column for it, there are none."""
    gender = next((each for each in statements if each.attribute.type == "gender" and not each.off), None)
    if not gender:
        return {}
    seen, found = {value.casefold() for value in gender.column.values}, {}
    for pronoun, values in data("english")["pronouns"].items():
        usual, *others = listed(values)
        found[pronoun] = f"{gender.name} = {' or '.join([usual, *(each for each in others if each in seen)])}"
    return found


def tense(columns: Mapping[str, ColumnProfile], statements: Sequence[Statement], today: date) -> Tense:
    """Any column may tell that a person has died or left, whether or not a text states it."""
    stated = {each.column.name: each for each in statements if not each.off}
    ended, lacks, unless, keys = list[str](), list[str](), dict[str, Any](), dict[str, Settings]()
    may_end = []
    for column in columns.values():
        name, words = key_name(column, columns), set(words_of(column.name))
        has_left = not {*words, joined(column.name)}.isdisjoint(english("gone")) and not words & {"footed", "handed"}
        tells_end = not words.isdisjoint(english("dead")) or (has_left and column.type in ("date", "flag"))
        statuses = [value for value in column.values if value.casefold() in english("dead") + english("gone")]
        if column.type == "flag" and (tells_end or not words.isdisjoint(english("lasting"))):
            settings, unless[name] = column.settings, tells_end
            ended.append(f"{name} = {'yes' if tells_end else 'no'}")
        elif tells_end and column.type == "date" and "max" not in column.settings:  # A contract's end may lie ahead.
            settings = column.settings
            ended.append(f"{name} is past")
            may_end.append(name)
        elif tells_end:
            settings = {"type": "marker"}
            ended.append(f"{name} is present")
            lacks.append(name)
        elif "status" in words and statuses:
            settings, unless[name] = {}, statuses
            ended.append(f"{name} = {' or '.join(statuses)}")
        else:
            continue
        if column.name not in stated:
            keys[name] = settings | ({"from": column.name} if name != column.name else {})
    if born := next((each for each in stated.values() if each.attribute.id == "born"), None):
        ended.append(f"{born.name} < {today.year - _LONGEST_LIFE}")

    def tests(absent: list[str]) -> Entry:
        return ({"lacks": absent} if absent else {}) | ({"unless": unless} if unless else {})

    was = [{"say": "was", "if": test, "neutral": True} for test in ended]
    return Tense([*was, {"say": "is", **tests(lacks), "neutral": True}] if was else [], tests(lacks + may_end), keys)
