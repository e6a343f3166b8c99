"""Fill in each kind of a phrasebook with the lines, parts and keys that it takes from its parents."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from treeplan.phrases.book import (
    EVERY_RECORD,
    Key,
    Kind,
    Line,
    Test,
    match_key,
)
from treeplan.phrases.lines import KeyNames
from treeplan.phrases.source import Source
from treeplan.phrases.tables import (
    Top,
    convert,
    suggest,
)
from treeplan.phrases.values.fields import TYPES
from treeplan.phrases.values.texts import POINTS, THOUSANDS

_TYPED_SETTINGS = {name for each in TYPES.values() for name in each.settings}


class OwnScope(NamedTuple):
    """What one kind's table says, or the top of the file."""

    place: tuple[str, ...]
    extends: tuple[str, ...]
    match: tuple[str, ...]
    order: tuple[str, ...]
    keys: dict[str, dict[str, Any]]
    lines: list[Line]
    parts: dict[str, tuple[Line, ...]]
    required: tuple[str, ...]
    only_if: tuple[Test, ...]
    paragraphs: tuple[tuple[str, ...], ...]
    stated: tuple[str, ...] | None = None
    """The `keys` of an output."""


class Kinds:
    """`own` has the scope of each kind, and that of `EVERY_RECORD`."""

    def __init__(self, source: Source, top: Top, names: KeyNames, own: Mapping[str, OwnScope]) -> None:
        self._source, self._top, self._names, self._own = source, top, names, own
        self.key = cache(self._merged_key)
        self.places: dict[Key, tuple[str, ...]] = {}
        """Where the settings of each key stand."""

    def check(self) -> None:
        matched: dict[str, str] = {}
        for name, own in self._own.items():
            for parent in own.extends:
                if not parent or parent not in self._own:
                    fix = suggest(parent, self._own) or f"Add it as [kinds.{parent}]."
                    self._source.fail((*own.place, "extends"), f'there is no kind "{parent}".', fix)
            for value in own.match:
                if (other := matched.setdefault(match_key(value), name)) != name:
                    self._source.fail(
                        (*own.place, "match"), f'"{value}" is matched by {other} too.', "Keep one of the two."
                    )
            if name and not own.match and not any(name in each.extends for each in self._own.values()):
                fix = f'Give the values that it is for, as in match = ["{name}"].'
                self._source.fail(own.place, f"no record can be of the kind {name}.", fix)
        if matched and not self._top.kind:
            fix = 'Name it at the top of the file, as in kind = "category".'
            self._source.fail(["kinds"], "no key says which kind a record is.", fix)

    def _lineage(self, name: str, below: tuple[str, ...] = ()) -> list[str]:
        """The kind, then each parent before its own parents."""
        if name in below:
            self._source.fail((*self._own[name].place, "extends"), f"{name} extends itself.", "Take one link out.")
        above = [each for parent in self._own[name].extends for each in self._lineage(parent, (*below, name))]
        return list(dict.fromkeys(reversed([name, *above, EVERY_RECORD])))[::-1]

    def filled(self, scopes: Mapping[str, OwnScope]) -> dict[str, Kind]:
        return {name: self._kind(name, scopes) for name, own in scopes.items() if own.match or name == EVERY_RECORD}

    def _kind(self, name: str, all_scopes: Mapping[str, OwnScope]) -> Kind:
        lineage = self._lineage(name)
        scopes = [all_scopes[each] for each in lineage]
        lines = tuple(line for own in scopes for line in own.lines)
        parts = {part: wordings for own in reversed(scopes) for part, wordings in own.parts.items()}
        parts = _reached(lines, parts)
        order, required, only_if = (
            tuple(dict.fromkeys(each for own in scopes for each in getattr(own, setting)))
            for setting in ("order", "required", "only_if")
        )
        named = {self._names.add(self._top.subject), *order, *required, *tested_keys(only_if)}
        named.update(*map(_keys_in, [*lines, *(line for wordings in parts.values() for line in wordings)]))
        named.update(scopes[0].keys)
        keys = {
            key: self.key(key, tuple(each for each in lineage if key in self._own[each].keys))
            for key in self._names.spellings
            if key in named
        }
        order = tuple(keys) if self._top.prefer == "clauses" and not name else order
        paragraphs = next((own.paragraphs for own in scopes if own.paragraphs), ())
        listed = [own.stated for own in scopes if own.stated is not None]
        stated = frozenset[str]().union(*listed) if listed else None
        required = tuple(key for key in required if stated is None or key in stated)
        parents, match = tuple(lineage[1:-1]), scopes[0].match
        return Kind(name, parents, match, keys, lines, parts, order, required, only_if, paragraphs, stated)

    def _merged_key(self, key: str, lineage: tuple[str, ...]) -> Key:
        """A kind's settings go over its parents'. One that changes the type starts afresh."""
        settings: dict[str, Any] = {}
        for own in (self._own[each].keys.get(key, {}) for each in reversed(lineage)):
            if own.get("type", settings.get("type")) != settings.get("type", own.get("type")):
                settings = {name: value for name, value in settings.items() if name == "from"}
            settings = settings | own
        name, settings = self._names.spellings[key], with_own_type(settings, self._top.types)
        place = (*(self._own[lineage[0]].place if lineage else ()), "keys", name)
        merged = convert(self._source, place, settings | {"name": name}, Key)
        for setting in sorted(settings.keys() & _TYPED_SETTINGS - {*TYPES[merged.type].settings}):
            types = [each for each, known in TYPES.items() if setting in known.settings]
            fix = f"Give it a type that has: {', '.join(types)}."
            self._source.fail((*place, setting), f"{name} is of type {merged.type}, which has no {setting}.", fix)
        for setting, marks in ("point", POINTS), ("thousands", THOUSANDS):
            if settings.get(setting, ".") not in marks or (merged.point and merged.point == merged.thousands):
                fix = 'Give two different marks, such as thousands = "," and point = ".".'
                self._source.fail((*place, setting), f"{setting} is {settings[setting]!r}.", fix)
        for table in merged.say, merged.say_last, *merged.forms.values():
            for value in (value for value, words in table.items() if not words.strip()):
                fix = "Give some, or list the value under null_values."
                self._source.fail((*place, value), f'there are no words for "{value}".', fix)
        self.places[merged] = place
        return merged


def with_own_type(settings: dict[str, Any], types: Mapping[str, Any]) -> dict[str, Any]:
    """A key's settings over those of its type, if that is one of the file's own."""
    own = types.get(str(settings.get("type")))
    return settings if own is None else own | settings | {"type": own.get("type", "text")}


def _reached(lines: Sequence[Line], parts: Mapping[str, tuple[Line, ...]]) -> dict[str, tuple[Line, ...]]:
    """The parts that the lines use, or that those use."""
    reached, waiting = {}, list(lines)
    while waiting:
        for name in waiting.pop().parts:
            if name in parts and name not in reached:
                reached[name] = parts[name]
                waiting += parts[name]
    return reached


def tested_keys(tests: Sequence[Test]) -> set[str]:
    return {key for test in tests for key in (test.key, test.other) if key}


def _keys_in(line: Line) -> set[str]:
    return {slot.key for slot in line.slots} | tested_keys(line.tests) | {*line.after}
