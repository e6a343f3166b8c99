"""From a teacher's answer to the tables of a phrasebook that has no mistake."""

import re
from collections.abc import Collection, Iterator
from copy import deepcopy
from typing import Any

from treeplan.errors import UsageError
from treeplan.phrases.book import DOES, SECTIONS, Phrasebook, as_tuple
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.mistakes import take_out
from treeplan.phrases.source import FileMistake, Source
from treeplan.phrases.syntax import slot_names
from treeplan.phrases.writing import to_toml
from treeplan.records.infobox import canonical_key
from treeplan.teacher.request import Json
from treeplan.teacher.table import Table

Place = tuple[str, ...]

_OF_THE_FIRST_ANSWER = ("locale", "stop", "space", "subject", "kind", "vary", "max_chars")
_OF_A_SUBJECT = ("from", "type", "pattern", "brackets", "longest", "unknown_values")
_LONGEST_PATTERN = 300
_REPEATED_REPEAT = re.compile(r"[*+}|][^()]*\)+[*+{]")
_LITERAL = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]")


def merged(old: Json, new: Json) -> Json:
    """Lists grow, and of two settings the old one stays."""
    whole = dict(old)
    for name, value in new.items():
        if isinstance(value, dict) and isinstance(whole.get(name), dict):
            whole[name] = merged(whole[name], value)
        elif isinstance(value, list) and isinstance(whole.get(name), list):
            whole[name] = whole[name] + [each for each in value if each not in whole[name]]
        else:
            whole.setdefault(name, value)
    return whole


def book_of(table: Json) -> Phrasebook:
    return parse_phrasebook(Source.of(to_toml(table)))


def scopes(table: Json) -> Iterator[tuple[Place, Json]]:
    """The top of the file, and each kind."""
    yield (), table
    yield from ((("kinds", name), kind) for name, kind in table.get("kinds", {}).items())


def lists_of_lines(table: Json) -> Iterator[tuple[Place, Json, str]]:
    """The place of each, the table that has it, and its name there."""
    for place, scope in scopes(table):
        outputs = [((*place, "outputs", name), output) for name, output in scope.get("outputs", {}).items()]
        for own_place, own in [(place, scope), *outputs]:
            yield from (((*own_place, name), own, name) for name in SECTIONS if name in own)


def as_entry(line: str | Json) -> Json:
    return {"say": line} if isinstance(line, str) else line


def says(table: Json) -> Iterator[tuple[Place, str]]:
    for place, owner, section in lists_of_lines(table):
        yield from ((place, say) for line in owner[section] for say in as_tuple(as_entry(line)["say"]))


def additions(answer: Json, before: Json, table: Table, asked: Collection[str]) -> tuple[Json, list[str]]:
    """What an answer adds to the file so far, and what was wrong with the rest. It changes nothing of that file."""
    new = deepcopy({name: value for name, value in answer.items() if value and name not in ("left_out", "questions")})
    if before:
        new = {name: value for name, value in new.items() if name not in _OF_THE_FIRST_ANSWER}
    else:
        new.setdefault("subject", table.subject)
    faults = list(_keep_what_stands(new, before))
    for place, scope in scopes(new):
        faults += _complete_keys(scope.get("keys", {}), canonical_key((before or new)["subject"]), table)
        if place and not scope.get("match") and place[1] in before.get("kinds", {}):
            scope.pop("match", None)
    for _, owner, section in lists_of_lines(new):
        if section == "openings":  # Each is checked by itself, so it may stand in where an earlier one is in doubt.
            owner[section] = [as_entry(line) | {"neutral": True} for line in owner[section]]
    keys = new.pop("keys", {})
    known = {*map(canonical_key, keys), *(book_of(before).names if before else ())}
    wanted = {*asked, *(canonical_key(name) for _, say in says(new) for name in slot_names(say))} - known
    keys |= {column.name: column.settings for key, column in table.columns.items() if key in wanted}
    for name in () if before else ("subject", "kind"):
        if name in new and canonical_key(new[name]) not in {*map(canonical_key, keys), *table.columns}:
            faults.append(f'The {name} "{new.pop(name)}" is no column or key.')
            new |= {"subject": table.subject} if name == "subject" else {}
    for name in (name for name in keys if canonical_key(name) == canonical_key(new.get("subject", ""))):
        keys[name].pop("split", None)  # A title with a semicolon is no list.
    new["keys"] = keys
    return new, faults + mend(new, before)


def mend(new: Json, before: Json) -> list[str]:
    """Take out of `new` each thing that is a mistake in the whole file, and say what those were."""
    faults, has_fallback = list[str](), set[Place]()
    while True:
        whole = merged(before, new)
        try:
            book_of(whole)
            return faults
        except FileMistake as mistake:
            place, cause = mistake.place, re.split(r", line \d+: ", mistake.cause, maxsplit=1)[-1]
            if cause.endswith("can start.") and place not in has_fallback:
                has_fallback.add(place)
                _add_bare_start(new, whole["subject"], place)
                faults.append(f"{'.'.join(place)}: {cause}")
            elif place and take_out(new, place):
                faults.append(f"{'.'.join(place)}: {cause} {mistake.fix}")
            else:
                raise UsageError(f"The teacher's phrases make no phrasebook: {cause}", "Try another teacher.") from None


def _add_bare_start(new: Json, subject: str, place: Place) -> None:
    """It has no words of its own, and so claims nothing."""
    if place[0] == "outputs":
        new["outputs"][place[1]].setdefault("openings", []).append(f"{{{subject}}}")
    else:
        new.setdefault("sentences", []).append(f"{{{subject}}} {DOES}")


def _keep_what_stands(new: Json, before: Json) -> Iterator[str]:
    """A line that was checked, or edited, must not come to read other rows or other values."""
    standing = {place: {*map(canonical_key, scope.get("keys", {}))} for place, scope in scopes(before)}
    used = book_of(before).names.keys() if before else set()
    of_top = used - {key for place, keys in standing.items() if place for key in keys}
    for place, scope in scopes(new):
        for name in list(scope.get("keys", {})):
            if canonical_key(name) in (used if place in standing else of_top):
                del scope["keys"][name]
                yield f'The key "{name}" is in the file already. For other settings, add a key with "from".'
        if place and place in standing:
            scope["match"] = []
    for name, output in new.get("outputs", {}).items():
        for setting in ("max_chars", "ending") if name in before.get("outputs", {}) else ():
            output.pop(setting, None)


def _complete_keys(keys: Json, subject: str, table: Table) -> Iterator[str]:
    """The teacher's settings go over those that the column's values show, such as its spelling and range."""
    for name, given in list(keys.items()):
        column = table.columns.get(canonical_key(given.get("from", name)))
        if column is None or (not re.fullmatch(r"[\w .-]+", name) and canonical_key(name) not in table.columns):
            del keys[name]
            yield f'The key "{name}" needs a plain name, and the name of one of the columns in "from".'
            continue
        if _may_never_end(given.get("pattern", "")):
            yield f'The pattern of "{name}" is too long, or repeats a group that has a repeat or a | in it.'
            given["pattern"] = "(?!)"
        if canonical_key(name) == subject:
            given = {setting: value for setting, value in given.items() if setting in _OF_A_SUBJECT}
        shown: dict[str, Any] = {}
        if "pattern" not in given or column.doubt:
            given.pop("spelling", None)
            reading = column.as_type(given["type"], least=0.5)
            shown = reading.settings if reading else {}
        shown = {setting: value for setting, value in column.settings.items() if setting.endswith("_values")} | shown
        if "zero" in given or "min" in given:
            shown.pop("above", None)
        if "split" in given and not as_tuple(given["split"] or ()):
            del given["split"]
            shown.pop("split", None)
        if unknown := [*shown.get("unknown_values", ()), *given.get("unknown_values", ())]:
            given["unknown_values"] = list(dict.fromkeys(unknown))
        keys[name] = {"type": given["type"]} | shown | given


def _may_never_end(pattern: str) -> bool:
    return len(pattern) > _LONGEST_PATTERN or bool(_REPEATED_REPEAT.search(_LITERAL.sub("x", pattern)))
