"""The lines and keys of a draft: those at the top of the file, and those of a kind."""

from collections.abc import Mapping, Sequence
from typing import Any

from treeplan import storage
from treeplan.mining.draft import people
from treeplan.mining.draft.knowledge import Domain
from treeplan.mining.draft.names import words_of
from treeplan.mining.draft.statements import Statement, key_name
from treeplan.mining.draft.topic import Topic
from treeplan.mining.draft.wording import Wording, examples
from treeplan.mining.profile import ColumnProfile, Settings
from treeplan.phrases.book import DOES
from treeplan.phrases.writing import Noted

Columns = Mapping[str, ColumnProfile]


def top_scope(topic: Topic, columns: Columns, statements: Sequence[Statement], unsaid: Sequence[str]) -> dict[str, Any]:
    """Each of the `unsaid` keys gets a line that is off, for the user to reword."""
    tense = people.tense(columns, statements, storage.today()) if topic.domain.is_a("person") else None
    wording, name = Wording(topic.domain, statements, tense), _name(topic, columns)
    identity, lines = wording.identity(topic.noun), wording.lines(statements, topic.is_surely_a_thing)

    openings: list[Any]
    if topic.is_surely_a_thing:
        starts: list[Any] = [f"It {DOES}"]
        openings = [f"{name}{wording.byline()} {identity}"] if identity else []
    else:  # Where there is no pronoun, all must stand in the first sentence.
        pronouns = people.pronouns(statements)
        starts = [{"say": f"{pronoun} {DOES}", "if": test} for pronoun, test in pronouns.items()]
        openings = [{"say": f"{name} {identity}", "if": test} for test in pronouns.values() if identity]
        lines["does"][:0] = [Noted(identity, "")] if identity else []
    openings.append({"say": f"{name} {DOES}", "neutral": True} if openings else f"{name} {DOES}")

    keys: dict[str, Settings] = {}
    for key in topic.naming:  # Among names, an id is none.
        keys |= _key(columns, key, {"type": "name"} if columns[key].type in ("name", "words") else {})
    keys |= _keys(statements) | (tense.keys if tense else {})
    for key in unsaid:
        keys = keys | _key(columns, key, columns[key].settings) | keys
    does = lines["does"] + [_stand_in(columns, key) for key in unsaid]
    return _filled(openings=openings, does=does, sentences=starts + lines["sentences"], parts=wording.parts, keys=keys)


def kind_scope(
    topic: Topic, columns: Columns, domain: Domain, own: Sequence[Statement], shared: Sequence[Statement]
) -> dict[str, Any]:
    """`shared` are the statements at the top of the file."""
    wording = Wording(domain, [*own, *shared])
    identity = wording.identity("") if topic.is_surely_a_thing else ""
    is_new = identity and identity != Wording(topic.domain, shared).identity("")
    openings = [f"{_name(topic, columns)}{wording.byline()} {identity}"] if is_new else []
    return _filled(
        openings=openings, **wording.lines(own, topic.is_surely_a_thing), parts=wording.parts, keys=_keys(own)
    )


def _name(topic: Topic, columns: Columns) -> str:
    return " ".join(f"{{{key_name(columns[key], columns)}}}" for key in topic.naming)


def _keys(statements: Sequence[Statement]) -> dict[str, Settings]:
    return {name: settings for each in statements for name, settings in each.keys.items()}


def _key(columns: Columns, key: str, settings: Settings) -> dict[str, Settings]:
    name = key_name(columns[key], columns)
    return {name: settings | ({"from": columns[key].name} if name != columns[key].name else {})}


def _stand_in(columns: Columns, key: str) -> Noted:
    column = columns[key]
    name, label = key_name(column, columns), " ".join(words_of(column.name)) or "value"
    if column.type == "flag":
        return Noted({"say": f"is marked as {label}", "when": {name: True}, "on": False}, examples(column))
    return Noted({"say": f"has {{{name}}} as its {label}", "on": False}, examples(column))


def _filled(**sections: Any) -> dict[str, Any]:
    return {name: each for name, each in sections.items() if each}
