"""The tables of a phrasebook's file as typed settings. A mistake gets its line, its cause and the fix."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar, get_args

import msgspec
from msgspec import Struct, field

from treeplan.phrases.book import NULL_VALUES, UNKNOWN_VALUES
from treeplan.phrases.source import Source
from treeplan.phrases.style import Style

Names = str | tuple[str, ...]
Values = str | bool | int | float | tuple[str | bool | int | float, ...]
S = TypeVar("S", bound=Struct)

_EXPECTED = {
    "str": "a text in quotes",
    "array": "a list in [ ]",
    "bool": "true or false",
    "object": "a table",
    "int": "a whole number",
    "float": "a number",
}


class Entry(Struct):
    """One item of a list of phrases."""

    say: Names
    tests: Names = field(name="if", default=())
    when: dict[str, Any] = {}
    unless: dict[str, Any] = {}
    has: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    fact: str = ""
    joins: bool = True
    neutral: bool = False
    on: bool = True


class Scope(Struct):
    """What the top of the file and a kind can both have."""

    openings: tuple[Any, ...] = ()
    sentences: tuple[Any, ...] = ()
    does: tuple[Any, ...] = ()
    more: tuple[Any, ...] = ()
    parts: dict[str, Any] = {}
    keys: dict[str, Any] = {}
    order: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    only_if: Names = ()


class KindTable(Scope):
    extends: Names = ()
    match: Names = ()


class Top(Scope):
    format: int = 1
    subject: str = ""
    kind: str = ""
    kinds: dict[str, Any] = {}
    claims: dict[str, Any] = {}
    words: dict[str, Any] = {}
    templates: dict[str, Any] = {}
    null_values: tuple[str, ...] = NULL_VALUES
    unknown_values: tuple[str, ...] = UNKNOWN_VALUES
    prefer: Literal["first", "clauses"] = "first"
    max_held: float | None = None


TOP_SETTINGS = (*Top.__struct_encode_fields__, *Style.__struct_encode_fields__)
MOVE_IT = "Move it above the first [table] of the file."


def convert(source: Source, place: Sequence[str], table: object, settings: type[S], beside: Sequence[str] = ()) -> S:
    """`beside` names the settings of the table that are somebody else's to read."""
    table = check(source, place, table, dict)
    own = dict(zip(settings.__struct_encode_fields__, settings.__struct_fields__, strict=True))
    for name in table:
        if name not in own and name not in beside:
            known = [each for each in (*own, *beside) if each != "name"]
            fix = MOVE_IT if name in TOP_SETTINGS else suggest(name, known) or f"Use one of {', '.join(known)}."
            source.fail((*place, name), f"{name} is no setting here.", fix)
    given = {name: value for name, value in table.items() if name in own}
    try:
        return msgspec.convert(given, settings)
    except msgspec.ValidationError as error:
        name = re.findall(r"`\$\.(\w+)", str(error))[-1]
        [declared] = (each.type for each in msgspec.structs.fields(settings) if each.encode_name == name)
        source.fail((*place, name), f"{name} is {given[name]!r:.80}.", _fix(error, declared))


def check(source: Source, place: Sequence[str], value: object, expected: Any) -> Any:
    try:
        return msgspec.convert(value, expected)
    except msgspec.ValidationError as error:
        is_misplaced = len(place) > 1 and place[-1] in TOP_SETTINGS
        source.fail(place, f"{place[-1]} is {value!r:.80}.", MOVE_IT if is_misplaced else _fix(error, expected))


def check_each(source: Source, place: Sequence[str], table: Mapping[str, object], expected: Any) -> dict[str, Any]:
    return {name: check(source, (*place, name), value, expected) for name, value in table.items()}


def suggest(name: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(choices), 1)
    return f"Did you mean {close[0]}?" if close else ""


def _fix(error: msgspec.ValidationError, declared: Any) -> str:
    if expected := re.match(r"Expected `([^`]*)`", str(error)):
        kinds = [_EXPECTED[each] for each in expected[1].split(" | ") if each in _EXPECTED]
        is_item = str(error).endswith("]`")
        return f"Make {'each of its values' if is_item else 'it'} {' or '.join(kinds)}."
    choices = [each for option in (declared, *get_args(declared)) for each in get_args(option) if isinstance(each, str)]
    return f"Write one of {', '.join(choices)}."
