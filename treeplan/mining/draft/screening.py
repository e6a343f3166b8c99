"""The columns that no text should state, and why."""

import re
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple, cast

from treeplan.mining.draft.knowledge import data
from treeplan.mining.draft.names import words_of
from treeplan.mining.draft.topic import Topic, find_topic
from treeplan.mining.profile import ColumnProfile
from treeplan.records.infobox import canonical_key

Reason = Literal[
    "private", "partition", "empty", "row number", "code", "file name", "address", "prose", "bookkeeping",
    "repeated", "unit", "not understood",
]  # fmt: skip

_CONTACT = re.compile(r"\S+@\S+\.\w+|^(\+\d|\(\d{3}\))[\d ()./-]{7,}$|^\d{3}-\d{2,3}-\d{4}$")
_PHONE_WORDS = {"phone", "mobile", "cell"}
_FEW = 10


class Off(NamedTuple):
    reason: Reason
    why: str = ""
    """A question for the user, if an answer would switch it on."""


def screen(
    columns: Mapping[str, ColumnProfile], partitions: Collection[str] = (), topic: Topic | None = None
) -> dict[str, Off]:
    """By canonical key. The subject is never off."""
    topic = topic or find_topic(columns)
    reasons = {key: _reason(column, topic) for key, column in columns.items()}
    for key in map(canonical_key, partitions):
        if key in reasons and reasons[key] != "private":
            reasons[key] = "partition"
    return {key: Off(reason) for key, reason in reasons.items() if reason and key not in topic.naming}


def _reason(column: ColumnProfile, topic: Topic) -> Reason | None:
    name = " ".join(words_of(column.name))
    found = [reason for reason, pattern in data("names")["off"].items() if re.search(pattern, name, re.VERBOSE)]
    tables = [each.table for each in topic.domain.lineage]
    if topic.is_surely_a_thing and any(each.public and re.search(each.public, name) for each in tables):
        found = [reason for reason in found if reason != "private"]
    if _has_contacts(column, name) or any(each.private and re.search(each.private, name) for each in tables):
        return "private"
    if found:
        return cast(Reason, found[0])
    if not column.rows:
        return "empty"
    return None if column.look == "row number" and column.distinct < _FEW else column.look or None


def _has_contacts(column: ColumnProfile, name: str) -> bool:
    """In a table of phones, `phone` is none."""
    if any(_CONTACT.search(value) and "://" not in value for value in column.values):
        return True
    is_number = re.compile(r"(\D{0,3}\d){7}").match
    return not _PHONE_WORDS.isdisjoint(name.split()) and any(map(is_number, column.values))
