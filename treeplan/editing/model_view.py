"""All that a night and the editors' tools ask of a model about a record. Only this file knows the model's wording."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from treeplan.contracts.manifest import Dependencies, ModelInfo, Placeholders
from treeplan.inference.card import ModelCard, model_keys
from treeplan.inference.engine import Engine
from treeplan.inference.rows import BEHAVIOUR_VERSION, Span
from treeplan.phrases.automaton import Automaton
from treeplan.phrases.ban import without_words
from treeplan.phrases.book import Slot
from treeplan.phrases.parse import parses
from treeplan.phrases.values import MAX_CHARS, fits, without_markup, write
from treeplan.records.batch import Records
from treeplan.records.flatten import _UNREAD
from treeplan.records.infobox import Record, canonical_key
from treeplan.settings import Steering
from treeplan.text.articles import agree, article_by_sound

Values = dict[str, tuple[str, ...]]
"""By canonical key, in the record's order."""


class ModelView:
    """A model under one steering. Only `recheck`, and the spellings of free wording, need its loaded `engine`."""

    def __init__(self, card: ModelCard, steering: Steering = Steering(), engine: Engine | None = None) -> None:
        self._card, self._book, self._steering, self._engine = card, card.book, steering, engine
        self.keys = model_keys(card, steering)
        self.key_names = card.key_names
        self.subject = card.subject
        self.has_phrases = card.book is not None

    def info(self, path: str) -> ModelInfo:
        """The model as a manifest names it."""
        return ModelInfo(
            path=path,
            model_id=self._card.model_id,
            behaviour_version=BEHAVIOUR_VERSION,
            wording="phrases" if self._book else "free",
            keys=sorted(self.keys.known),
            has_kinds=self.dependencies.other_keys,
            dependencies=self.dependencies,
        )

    @cached_property
    def dependencies(self) -> Dependencies:
        """What of a record a text can depend on."""
        dropped = self.keys.dropped
        if not self._book:
            return Dependencies(values=sorted(self.keys.known - dropped), search=True)
        phrases, required = self._automaton.phrases, self._steering.require
        values = {self.subject, *(key for each in phrases for key in (*each.keys, *each.when, *each.unless))}
        presence = {key for each in phrases for key in (*each.has, *each.lacks)}
        presence.update(self._book.required if required is None else map(canonical_key, required))
        # A dropped key is unknown rather than absent, so it still rules out the phrases that a value of it could.
        barring = {key for each in phrases for key in (*each.lacks, *each.unless)}
        return Dependencies(
            values=sorted(values - dropped),
            presence=sorted((presence - values - dropped) | (barring & dropped)),
            other_keys=self._book.has_kinds,
            list_order=True,
            placeholders=list(self._placeholders()),
        )

    @cached_property
    def judged_keys(self) -> frozenset[str]:
        """The keys that a text can depend on by name."""
        return frozenset([*self.dependencies.values, *self.dependencies.presence])

    @property
    def writes_english(self) -> bool:
        return not self._book or self._book.conjunction.strip() == "and"

    def values(self, record: Record) -> Values:
        """The known keys' values, without markup and without placeholders."""
        found = defaultdict(list)
        for label, value in record:
            key = canonical_key(label)
            if key in self.key_names and not self._is_placeholder(key, value):
                found[key].append((self._book and without_markup(value)) or value)
        return {key: tuple(values) for key, values in found.items()}

    def written(self, key: str, record: Record) -> str | None:
        """A known key's value as a text has it. None if it is absent or unusable."""
        own = tuple(attribute for attribute in record if canonical_key(attribute[0]) == key)
        was_not_read = key not in self.keys.used and any(value == _UNREAD for _, value in own)
        if not own or was_not_read or key in self.keys.dropped:
            return None
        if not self._book:
            words = ", ".join(each.value for each in self._engine.view(own)) if self._engine else own[0][1]
        else:
            field = self._automaton.fields(record).get(key)
            is_usable = field and field.values and fits(self._book.keys[key], Slot(key), field.values)
            words = write(self._book, Slot(key), field.values) if field and is_usable else ""
        return words if 0 < len(words) <= MAX_CHARS else None

    def join(self, text: str, value: str) -> str:
        """A written value after a text, whose last "a" or "an" is made to suit it."""
        return (agree(text, value, article_by_sound) if self._book and self._book.articles else text) + value

    def spellings(self, key: str, record: Record) -> set[str]:
        """Every way in which a text may have a key's values."""
        values = self.values(tuple(each for each in record if canonical_key(each[0]) == key)).get(key, ())
        found = {*values, self.written(key, record) or ""}
        if self._book and values:
            slots = (slot for slot in self._slots[key] if fits(self._book.keys[key], slot, values[: slot.first]))
            found.update(write(self._book, slot, values) for slot in slots)
        return found - {""}

    def test_results(self, record: Record) -> object:
        """Equal for two records if every test of every phrase has the same result on both."""
        return self._book and self._automaton.entitled(self._automaton.fields(record, self.keys.dropped))

    def value_spans(self, text: str, spans: Sequence[Span], record: Record) -> list[tuple[int, int]]:
        """The places where a value may stand in a text of the record, which another model may have written."""
        found = [(start, end) for start, end, key in spans if canonical_key(key) not in self.paraphrased]
        for key in self.values(record):
            for words in self.spellings(key, record):
                pattern = rf"(?<![a-z]){re.escape(words)}(?![a-z])"  # Other scripts may have no spaces.
                found += [match.span() for match in re.finditer(pattern, text, re.IGNORECASE)]
        return found

    @cached_property
    def paraphrased(self) -> frozenset[str]:
        """The keys that some phrase states in its own words, so that their spans need not be values."""
        return (
            frozenset(key for phrase in self._book.phrases for key in phrase.paraphrased) if self._book else frozenset()
        )

    def phrases_in(self, text: str, record: Record) -> list[str]:
        """The lines of the phrasebook that a text is made of. Empty if it is not made of them."""
        automaton = self._automaton_with_ban
        steps = next(parses(automaton, automaton.fields(record, self.keys.dropped), text), ())
        return [automaton.phrases[step].say for step in steps]

    def can_recheck(self, writer: ModelInfo) -> bool:
        """Whether this model's check can vouch for the texts of another on a changed record."""
        return self.has_phrases and promises_phrases(writer)

    def recheck(self, records: Records, texts: Sequence[str]) -> tuple[np.ndarray, pa.Table]:
        """The rows whose text passes the check, and their table."""
        assert self._engine
        return self._engine.recheck(records, texts, self._steering)

    @cached_property
    def _automaton(self) -> Automaton:
        assert self._book
        return Automaton(self._book)

    @cached_property
    def _automaton_with_ban(self) -> Automaton:
        return Automaton(without_words(self._automaton.book, self._steering.ban))

    @cached_property
    def _slots(self) -> dict[str, set[Slot]]:
        slots = defaultdict(set)
        for phrase in self._automaton.phrases:
            for slot in phrase.slots:
                slots[slot.key].add(slot)
        return slots

    def _is_placeholder(self, key: str, value: str) -> bool:
        return self.has_phrases and self._automaton.field(key, key, value) is None

    def _placeholders(self) -> Iterator[Placeholders]:
        book, keys_by_list = self._automaton.book, defaultdict(list)
        for key, style in book.keys.items():
            listed = book.null_values if style.null_values is None else style.null_values
            keys_by_list[tuple(value for value in listed if self._is_placeholder(key, value))].append(key)
        return (Placeholders(keys=keys, values=list(values)) for values, keys in keys_by_list.items())


def promises_phrases(model: ModelInfo) -> bool:
    """Whether the model of a night wrote only the phrases of a file."""
    return model.wording == "phrases"
