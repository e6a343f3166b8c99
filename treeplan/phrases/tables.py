"""The tables of a phrasebook's file as typed settings. A mistake gets its line, its cause and the fix."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, TypeVar, get_args

import msgspec
from msgspec import Struct, field

from treeplan.phrases.book import EVERY_RECORD, NULL_VALUES, UNKNOWN_VALUES
from treeplan.phrases.source import Source
from treeplan.phrases.style import JOINTS, Style

Names = str | tuple[str, ...]
Values = str | bool | int | float | tuple[str | bool | int | float, ...]
Weight = Annotated[float, msgspec.Meta(gt=0, le=1e12)]
Length = Annotated[int, msgspec.Meta(ge=1)]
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
    weight: Weight | tuple[Weight, ...] = 1


class Phrases(Struct):
    """What makes one text. The top of the file, a kind and an output can each have it."""

    openings: tuple[Any, ...] = ()
    sentences: tuple[Any, ...] = ()
    does: tuple[Any, ...] = ()
    more: tuple[Any, ...] = ()
    parts: dict[str, Any] = {}
    order: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    only_if: Names = ()
    paragraphs: tuple[tuple[str, ...], ...] = ()


class OutputPhrases(Phrases):
    keys: tuple[str, ...] | None = None


class OutputTable(OutputPhrases):
    max_chars: Length | None = None
    vary: bool | None = None


class Scope(Phrases):
    keys: dict[str, Any] = {}
    outputs: dict[str, Any] = {}


class KindTable(Scope):
    extends: Names = ()
    match: Names = ()


class Top(Scope):
    format: int = 1
    subject: str = ""
    kind: str = ""
    kinds: dict[str, Any] = {}
    claims: dict[str, Any] = {}
    types: dict[str, Any] = {}
    words: dict[str, Any] = {}
    templates: dict[str, Any] = {}
    null_values: tuple[str, ...] = NULL_VALUES
    unknown_values: tuple[str, ...] = UNKNOWN_VALUES
    prefer: Literal["first", "clauses"] = "first"
    max_held: float | None = None
    min_keys: int = 0
    max_chars: Length | None = None
    vary: bool = False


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


def read_outputs(source: Source, scopes: Mapping[str, Scope]) -> dict[str, dict[str, OutputPhrases]]:
    """For each output, its table at the top of the file, and those of the kinds that have one."""
    outputs: dict[str, dict[str, OutputPhrases]] = {}
    for name, table in scopes[EVERY_RECORD].outputs.items():
        if not re.fullmatch("[a-z][a-z0-9_]*", name) or name == "description":
            fix = 'Use lower-case letters, digits and _. The phrases at the top of the file are the "description".'
            source.fail(("outputs", name), f'an output cannot be named "{name}".', fix)
        outputs[name] = {EVERY_RECORD: convert(source, ("outputs", name), table, OutputTable, beside=JOINTS)}
    for kind, scope in scopes.items():
        for name, table in scope.outputs.items() if kind else ():
            place = "kinds", kind, "outputs", name
            if name not in outputs:
                fix = suggest(name, outputs) or f"Add [outputs.{name}] to the file."
                source.fail(place, f'there is no output "{name}".', fix)
            if misplaced := sorted({*check(source, place, table, dict)} & {"max_chars", "vary", *JOINTS}):
                source.fail(
                    (*place, misplaced[0]), f"{misplaced[0]} is no setting here.", f"Move it to [outputs.{name}]."
                )
            outputs[name][kind] = convert(source, place, table, OutputPhrases)
    return outputs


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
    if re.match(r"Expected `\w+` [<>]", str(error)):
        return "Give a number above 0."
    if expected := re.match(r"Expected `([^`]*)`", str(error)):
        kinds = [_EXPECTED[each] for each in expected[1].split(" | ") if each in _EXPECTED]
        is_item = str(error).endswith("]`")
        return f"Make {'each of its values' if is_item else 'it'} {' or '.join(kinds)}."
    choices = [each for option in (declared, *get_args(declared)) for each in get_args(option) if isinstance(each, str)]
    return f"Write one of {', '.join(choices)}."
