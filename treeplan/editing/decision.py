"""One row of an editor's table, and whether it holds for a record."""

import re
from collections.abc import Collection, Mapping
from datetime import date
from functools import cached_property
from typing import Any

from treeplan.editing.better_text import BetterText, escape
from treeplan.editing.model_view import ModelView
from treeplan.editing.quoting import is_replacement, may_quote, passes_a_bound
from treeplan.editing.seen import DIGEST, Seen
from treeplan.editing.tickets import text_digest
from treeplan.editing.wording import Wording
from treeplan.older import sheets as older
from treeplan.records.infobox import Record, canonical_key

_DECIMAL = re.compile(r"-?\d+\.\d*0")


class Decision:
    """A verdict, a better text or both. `row` is from `read_overrides`, and `tonight` is the id's present record."""

    def __init__(self, row: Mapping[str, Any], tonight: Record, model: ModelView) -> None:
        self._model, self._tonight = model, tonight
        self.good: bool | None = row["good"]
        self.is_format_1: bool = row["is_format_1"]
        self.text_digest: str | None = row["text_digest"]
        self.seen = _seen(row, tonight, model)
        self.shown: str = (self.seen and self.seen.text) or row["text"] or ""
        """The text that the editor judged, if it is known."""
        self.better: BetterText | None = None
        if text := row["description"]:
            was_known = self.seen.knew if self.seen else lambda key: False
            self.better = BetterText(escape(text) if self.is_format_1 else text, model, was_known)
        self._words = self.better.own_words if self.better else self.shown
        self.day = date.fromisoformat(self.seen.date) if self.seen and self.seen.date else None
        self.is_override = self.better is not None or (self.good is False and not row["only_this_text"])
        """Whether it gives the row a text or withdraws it, rather than only judging a wording."""

    @cached_property
    def record(self) -> Record:
        """As the editor saw it."""
        return self.seen.record_then(self._tonight, self._model.judged_keys) if self.seen else self._tonight

    @cached_property
    def wording(self) -> Wording:
        spans = self.seen.spans if self.seen else ()
        values_are_known = self.seen and not any(value.startswith(DIGEST) for _, value in self.seen.record)
        can_be_found = spans or values_are_known
        return Wording(self.shown, self._model.value_spans(self.shown, spans, self.record) if can_be_found else None)

    @cached_property
    def gist(self) -> frozenset[str]:
        return self._model.gist(self.shown, self.record)

    def judged(self, text: str, wording: Wording) -> bool:
        """Whether its verdict is on that wording."""
        if self.shown:
            return self.wording.is_same(wording)
        # The sheet has only the digest of the text, so the values of that time are put back.
        as_it_was = text
        for key in self._model.values(self._tonight):
            now, then = (self._model.written(key, record) for record in (self._tonight, self.record))
            as_it_was = as_it_was.replace(now, then) if now and then else as_it_was
        return self.text_digest in (text_digest(text), text_digest(as_it_was))

    def stale_key(self, record: Record, day: date | None = None) -> str | None:
        """The canonical key that sets it aside for this record, on that day or else tonight. None if it holds."""
        if self.better and (key := self.better.unusable_key(record)):
            return key
        if not self.seen:
            return None
        if self.record == record:
            return self._key_of_a_changed_test(record, day, [])
        old, new = self._model.values(self.record), self._model.values(record)
        in_braces = self.better.keys if self.better else ()
        judged = sorted(self._model.judged_keys.intersection(old | new).difference(in_braces))
        changed = [key for key in judged if _spelled(old.get(key, ())) != _spelled(new.get(key, ()))]
        changed = [key for key in changed if self._concerns(key, old.get(key, ()), new.get(key, ()))]
        for key in changed:
            if not self._outlasts(key, old.get(key, ()), new.get(key, ())):
                return key
        if self._model.own_dependencies.other_keys:  # Even a key that no phrase names may count as company.
            changed += sorted((_keys(self.record) ^ _keys(record)) - self._model.judged_keys)
        return self._key_of_a_changed_test(record, day, changed)

    def _concerns(self, key: str, old: tuple[str, ...] = (), new: tuple[str, ...] = ()) -> bool:
        """A key that only other outputs use counts if the text may speak of it. So a title outlasts a sell-out."""
        if key in self._model.own_keys or self._model.hints_at(self._words, key):
            return True
        spellings = self._model.spellings(key, self.record)
        if any(may_quote(self._words, value, spellings, is_english=True) for value in old):
            return True
        return len(old) == len(new) == 1 and is_replacement(*old, *new) and passes_a_bound(self._words, *old, *new)

    def _outlasts(self, key: str, old: tuple[str, ...], new: tuple[str, ...]) -> bool:
        """Whether the text can stand with those new values, if no test changes its result."""
        if not (old and new) or key == self._model.subject or self._quotes(key, old):
            return False
        if key in self._model.own_dependencies.presence:
            return True
        return (
            len(old) == len(new) == 1 and is_replacement(old[0], new[0]) and not passes_a_bound(self._words, *old, *new)
        )

    def _key_of_a_changed_test(self, record: Record, day: date | None, changed: list[str]) -> str | None:
        """Compares the tests on the record with those on the editor's day, with the `changed` keys as they were."""
        timed = self._model.timed_keys & _keys(record)
        suspects = [*changed, *sorted(filter(self._concerns, timed))]
        if not suspects:
            return None
        then = *_without(record, changed), *_without(self.record, _keys(self.record).difference(changed))

        def agree_without(*keys: str) -> bool:
            results, ignored = self._model.test_results, timed.difference(suspects).union(keys)
            return results(_without(then, ignored), self.day or day) == results(_without(record, ignored), day)

        return None if agree_without() else next(filter(agree_without, suspects), suspects[0])

    def _quotes(self, key: str, values: tuple[str, ...]) -> bool:
        if not self._words or any(value.startswith(DIGEST) for value in values):
            return True
        spellings = self._model.spellings(key, self.record)
        return any(may_quote(self._words, value, spellings, is_english=self._model.writes_english) for value in values)


def _seen(row: Mapping[str, Any], tonight: Record, model: ModelView) -> Seen | None:
    if not (facts := row["facts"]):
        return None
    if facts.startswith(older.FACTS):
        return Seen(*older.read_facts(facts, row["record"] or "", tonight, model.key_names, DIGEST), others=None)
    return Seen.read(facts)


def _keys(record: Record) -> set[str]:
    return {canonical_key(label) for label, _ in record}


def _without(record: Record, keys: Collection[str]) -> Record:
    return tuple(attribute for attribute in record if canonical_key(attribute[0]) not in keys)


def _spelled(values: tuple[str, ...]) -> list[str]:
    return list(map(_plain, values))


def _plain(value: str) -> str:
    """As a typed column would spell it, so that `4.50` and `TRUE` in a CSV file are `4.5` and `true` in Parquet."""
    if _DECIMAL.fullmatch(value):
        return value.rstrip("0").removesuffix(".")
    return value.lower() if value in ("True", "TRUE", "False", "FALSE") else value
