"""A first phrasebook for a table that has no texts, in English, from the names and values of its columns.

topic.py finds what the table is about, screening.py what must stay out, statements.py which attribute of data/ each
other column is, and scopes.py the lines. What is not understood is off, and a question at the top of the file.
"""

import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from treeplan.mining.draft.knowledge import Domain, english
from treeplan.mining.draft.places import with_article
from treeplan.mining.draft.scopes import Columns, kind_scope, top_scope
from treeplan.mining.draft.screening import Off, screen
from treeplan.mining.draft.statements import Statement, avoid_repeated_places, find_statements, key_name
from treeplan.mining.draft.topic import Topic, find_topic, nouns_in
from treeplan.mining.draft.values import PLACES
from treeplan.mining.draft.wording import merged_verbs
from treeplan.mining.profile import ColumnProfile, profile
from treeplan.phrases.book import parted
from treeplan.phrases.writing import to_toml
from treeplan.records.infobox import Record, canonical_key

MAX_KEYS = 1000
"""Of a wider table, only the fullest columns are looked at."""
_NOT_UNDERSTOOD = Off("not understood", "What does it mean? Reword its line, and switch it on.")
_MAY_BE_PEOPLE = Off(
    "not understood", 'Are the records things? Then add "It <does>" to sentences, and switch its line on.'
)


@dataclass(frozen=True)
class Draft:
    toml: str
    subject: str
    """As the table spells it."""
    columns: dict[str, ColumnProfile]
    off: dict[str, Off]
    """The columns that no text states, by canonical key."""
    questions: list[str]
    left_off: list[str]
    """A line for each reason that is no question, with its columns."""

    @property
    def private(self) -> set[str]:
        """The file holds none of their values."""
        return {key for key, off in self.off.items() if off.reason == "private"}

    @property
    def table(self) -> dict[str, Any]:
        return tomllib.loads(self.toml)


class _Kind(NamedTuple):
    domain: Domain
    values: list[str]
    statements: dict[str, Statement]


def draft(
    records: Iterable[Record],
    subject: str | None = None,
    null_values: Sequence[str] | None = None,
    partitions: Collection[str] = (),
) -> Draft:
    """`null_values` replaces the usual placeholders. The lines of the table's `partitions` are switched off."""
    records = list(records)
    columns = _fullest(profile(records, null_values), subject)
    topic = find_topic(columns, subject, partitions)
    screened = screen(columns, partitions, topic)
    wanted = [key for key in columns if key not in topic.naming and key not in screened]
    parted_by = [key for key, off in screened.items() if off.reason == "partition"]

    shared = find_statements(columns, wanted + parted_by, topic.domain, topic.prefixes)
    avoid_repeated_places(list(shared.values()), records)
    for key in shared.keys() & parted_by:
        shared[key].off = screened[key]
    kind_key = next((each for each in shared.values() if each.has_nouns and not each.off), None)
    kinds = list(_kinds(records, null_values, topic, kind_key, wanted, shared)) if kind_key else []
    of_kinds = {key: each for kind in kinds for key, each in kind.statements.items()}
    shared = {key: each for key, each in shared.items() if key not in of_kinds}
    statements = shared | of_kinds
    for each in () if topic.is_surely_a_thing else statements.values():
        each.off = each.off or (_MAY_BE_PEOPLE if each.attribute.say[:4] == "Its " else None)
    off = screened | _unanswered(wanted, statements)

    naming = columns[topic.naming[-1]]
    table: dict[str, Any] = {
        "subject": key_name(naming, columns),
        "vary": True,
        "verbs": merged_verbs(list(statements.values())),
    }
    if null_values is not None:
        table["null_values"], table["unknown_values"] = parted(null_values)
    table |= {"kind": kind_key.name} if kind_key and kinds else {}
    unsaid = [key for key in wanted + parted_by if key in off and key not in statements]
    table |= top_scope(topic, columns, list(shared.values()), unsaid)
    for domain, values, own in kinds:
        scope = kind_scope(topic, columns, domain, list(own.values()), list(shared.values()))
        table.setdefault("kinds", {})[domain.name] = {"match": values} | scope
    if places := [each.column for each in statements.values() if each.settings.get("words") == PLACES]:
        seen = (each.strip() for column in places for value in column.values for each in (value, *value.split(",")))
        table["words"] = {PLACES: with_article([*english("with_the"), *seen])}

    questions, left_off = list(_questions(columns, off, statements)), list(_left_off(columns, off))
    preface = ["Questions:"] * bool(questions) + [f"- {each}" for each in questions] + left_off
    return Draft(to_toml(table, preface), naming.name, columns, off, questions, left_off)


def _fullest(columns: Columns, subject: str | None) -> dict[str, ColumnProfile]:
    kept = {*sorted(columns, key=lambda key: -columns[key].rows)[:MAX_KEYS], canonical_key(subject or "")}
    return {key: column for key, column in columns.items() if key in kept}


def _kinds(
    records: Sequence[Record],
    null_values: Sequence[str] | None,
    topic: Topic,
    kind_key: Statement,
    wanted: Collection[str],
    shared: Mapping[str, Statement],
) -> Iterator[_Kind]:
    """Where the records are of several domains, a column that only one of them has is read as that domain reads it."""
    groups = defaultdict[Domain, list[str]](list)
    for value, domain in nouns_in(kind_key.column, topic.domain).items():
        groups[domain] += [value] * (domain not in topic.domain.lineage)
    for domain, values in filter(lambda group: group[1], groups.items()):
        cells = {(kind_key.column.name, value) for value in values}
        columns = profile((each for each in records if not cells.isdisjoint(each)), null_values)
        own = {
            key: each
            for key, each in find_statements(columns, wanted, domain, ()).items()
            if key not in shared
            or (each.attribute.say != shared[key].attribute.say and each.column.rows == shared[key].column.rows)
        }
        if own:
            yield _Kind(domain, values, own)


def _unanswered(wanted: Sequence[str], statements: Mapping[str, Statement]) -> dict[str, Off]:
    """A column that gives another's unit, or qualifies it, is no question."""
    units = {canonical_key(name) for each in statements.values() for name in each.helpers}
    found = {key: statements[key].off if key in statements else _NOT_UNDERSTOOD for key in wanted if key not in units}
    return {key: off for key, off in found.items() if off}


def _questions(columns: Columns, off: Mapping[str, Off], statements: Mapping[str, Statement]) -> Iterator[str]:
    """Each is asked once, for all its columns."""
    asked = defaultdict[str, list[str]](list)
    for key, column in columns.items():
        for question in filter(None, [key in off and off[key].why, key in statements and statements[key].doubt]):
            asked[str(question)].append(column.name)
    for question, names in asked.items():
        yield f"{', '.join(names)}: {question}"


def _left_off(columns: Columns, off: Mapping[str, Off]) -> Iterator[str]:
    names = defaultdict[str, list[str]](list)
    for key, each in off.items():
        names[each.reason] += [] if each.why else [columns[key].name]
    for reason in filter(names.get, names):
        yield f"Left off ({reason}): {', '.join(names[reason])}."
