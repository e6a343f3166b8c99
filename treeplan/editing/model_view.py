"""All that a night and the editors' tools ask of a model about a record. Only this file knows the model's wording."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import cache, cached_property

import numpy as np
import pyarrow as pa

from treeplan import storage
from treeplan.contracts.manifest import Dependencies, ModelInfo, Placeholders
from treeplan.editing.dependencies import dependencies_of, merged, telling_words
from treeplan.inference.card import ModelCard, model_keys
from treeplan.inference.engine import Engine
from treeplan.inference.rows import BEHAVIOUR_VERSION, DESCRIPTION, Span
from treeplan.phrases.articles import article_before, with_article
from treeplan.phrases.expansion import Phrase
from treeplan.phrases.grammar import Grammars
from treeplan.phrases.one_record import OneRecord
from treeplan.phrases.reading import TextReader
from treeplan.phrases.values.fields import MAX_CHARS, FieldReader
from treeplan.phrases.watch import timed_keys
from treeplan.records.batch import Records
from treeplan.records.flatten import _UNREAD
from treeplan.records.infobox import Record, canonical_key
from treeplan.records.python import read_values
from treeplan.settings import Steering

Values = dict[str, tuple[str, ...]]
"""By canonical key, in the record's order."""


class ModelView:
    """One output of a model, under one steering: `description`, or another from `by_output`.

    `describe`, `recheck` and the spellings of free wording need the loaded `engine`.
    """

    def __init__(
        self, card: ModelCard, steering: Steering = Steering(), engine: Engine | None = None, today: date | None = None
    ) -> None:
        self._card, self._book, self._steering, self._engine = card, card.book, steering, engine
        self._today = today or storage.today()
        self.model_id = card.model_id
        self.keys = model_keys(card, steering)
        self.key_names = card.key_names
        self.subject = card.subject
        self.has_phrases = card.book is not None
        self.output, self._main, self.by_output = DESCRIPTION, self, {DESCRIPTION: self}
        for name, own in card.outputs.items():
            view = self.by_output[name] = ModelView(own, steering.for_outputs(), engine and engine.outputs[name], today)
            view.output, view._main, view.by_output, view.keys = name, self, self.by_output, self.keys

    def info(self, path: str) -> ModelInfo:
        """The model as a manifest names it."""
        return ModelInfo(
            path=path,
            model_id=self.model_id,
            behaviour_version=BEHAVIOUR_VERSION,
            wording="phrases" if self._book else "free",
            keys=sorted(self.keys.known),
            has_kinds=self.dependencies.other_keys,
            dependencies=self.dependencies,
            outputs=list(self._card.outputs),
        )

    @cached_property
    def dependencies(self) -> Dependencies:
        """What of a record the text of any output can depend on."""
        whole = merged([view.own_dependencies for view in self.by_output.values()])
        return whole.model_copy(update={"placeholders": list(self._placeholders())})

    @cached_property
    def own_dependencies(self) -> Dependencies:
        if not self._book:
            return Dependencies(values=sorted(self.keys.known - self.keys.dropped), search=True)
        return dependencies_of(self._book, self._steering, self._today)

    @cached_property
    def judged_keys(self) -> frozenset[str]:
        """The keys that the text of any output can depend on by name."""
        return frozenset([*self.dependencies.values, *self.dependencies.presence])

    @cached_property
    def own_keys(self) -> frozenset[str]:
        return frozenset([*self.own_dependencies.values, *self.own_dependencies.presence])

    def hints_at(self, text: str, key: str) -> bool:
        """Whether a text has a word of a key's name, or of a phrase that hangs on the key."""
        return any(word in text.casefold() for word in self._main._telling_words.get(key, ()))

    @property
    def writes_english(self) -> bool:
        return not self._book or self._book.style.conjunction.strip() == "and"

    def values(self, record: Record) -> Values:
        """The known keys' values, without markup and without placeholders."""
        found = defaultdict(list)
        for label, value in record:
            key = canonical_key(label)
            if key in self.key_names and not self._is_placeholder(key, value):
                found[key].append(self._readers[key][0].shown(value) if key in self._readers else value)
        return {key: tuple(values) for key, values in found.items()}

    def written(self, key: str, record: Record) -> str | None:
        """A known key's value as a text has it. None if it is absent or unusable."""
        own = tuple(attribute for attribute in record if canonical_key(attribute[0]) == key)
        was_not_read = key not in self.keys.used and any(value == _UNREAD for _, value in own)
        if was_not_read or key in self.keys.dropped or not (own or self._book):
            return None
        if not self._book:
            words = ", ".join(each.value for each in self._engine.view(own)) if self._engine else own[0][1]
        else:
            found = (OneRecord(view._grammars, record).written(key) for view in (self, self._main))
            words = next(filter(None, found), "")
        return words if 0 < len(words) <= MAX_CHARS else None

    def join(self, text: str, value: str) -> str:
        """A written value after a text, whose last "a" or "an" is made to suit it."""
        if not self._book or not self._book.style.articles:
            return text + value
        return with_article(text, article_before(value, self._book.style), opens_sentence=True) + value

    def spellings(self, key: str, record: Record) -> set[str]:
        """Every way in which a text may have a key's values."""
        values = self.values(tuple(each for each in record if canonical_key(each[0]) == key)).get(key, ())
        found = {*values, self.written(key, record) or ""}
        for view in self.by_output.values() if self._book else ():
            found.update(OneRecord(view._grammars, record).spellings(key))
        return found - {""}

    def test_results(self, record: Record, day: date | None = None) -> object:
        """Equal for two records if every test of every phrase has the same result on both. By default, for tonight."""
        results = list[object]()
        for view in self.by_output.values() if self._book else ():
            grammars = view._grammars_on(day or self._today)
            # Only the reader of batches tests a key's company.
            batches = grammars.read(read_values([record])) if grammars.book.has_company else ()
            results += [OneRecord(grammars, record).answers(), *(batch.cells.entitled_PR.tolist() for batch in batches)]
        return results

    @cached_property
    def timed_keys(self) -> frozenset[str]:
        """The keys of which the day decides a test."""
        keys = (key for view in self.by_output.values() if view._book for key in timed_keys(view._book))
        return frozenset(canonical_key(name) for key in keys for name in key.columns)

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
        kinds = self._book.kinds.values() if self._book else ()
        stated = (
            (kind.keys[key], key in {slot.key for slot in line.slots})
            for kind in kinds
            for line in kind.all_lines()
            for key in line.keys
        )
        return frozenset(canonical_key(name) for key, is_quoted in stated if not is_quoted for name in key.columns)

    def phrases_in(self, text: str, record: Record) -> list[str]:
        """The lines of the phrasebook that a text is made of. Empty if it is not made of them."""
        return [phrase.say for phrase in self._parse(text, record)]

    def gist(self, text: str, record: Record) -> frozenset[str]:
        """Under `vary`, what all variants of a text share: its keys, and the tests behind its phrases. Else empty."""
        phrases = self._parse(text, record) if self._book and self._book.vary else ()
        tests = (phrase.line.conditions for phrase in phrases if not phrase.line.opens)
        return frozenset([*(key for phrase in phrases for key in phrase.keys), *tests])

    def can_recheck(self, writer: ModelInfo) -> bool:
        """Whether this model's check can vouch for the texts of another on a changed record."""
        return self.has_phrases and promises_phrases(writer)

    def describe(self, records: Records) -> pa.Table:
        assert self._engine
        return self._engine.describe(records, self._steering)

    def recheck(self, records: Records, texts: Sequence[str]) -> tuple[np.ndarray, pa.Table]:
        """The rows whose text passes the check, and their table."""
        assert self._engine
        return self._engine.recheck(records, texts, self._steering)

    def _parse(self, text: str, record: Record) -> list[Phrase]:
        for grammar, _, cells, _ in self._grammars.read(read_values([record])):
            if found := TextReader(grammar).parse(cells, 0, text):
                return [grammar.automaton.phrases[step] for step in found[0]]
        return []

    @cached_property
    def _telling_words(self) -> dict[str, set[str]]:
        return telling_words(self._book) if self._book else {}

    @property
    def _grammars(self) -> Grammars:
        return self._grammars_on(self._today)

    @cached_property
    def _grammars_on(self) -> Callable[[date], Grammars]:
        book = self._book
        assert book
        return cache(lambda day: Grammars(book, day, self._steering))

    @cached_property
    def _readers(self) -> dict[str, list[FieldReader]]:
        """By key of the input, those of the file's keys that are read from it."""
        readers, book = defaultdict(list), self._main._book
        for key in book.all_keys if book else ():
            for name in key.columns if book else ():
                readers[canonical_key(name)].append(FieldReader(book, key, self._today))  # type: ignore[arg-type]
        return dict(readers)

    def _is_placeholder(self, key: str, value: str) -> bool:
        """One that means "none", to every key that reads it."""
        return key in self._readers and all(reader.means_none(value) for reader in self._readers[key])

    def _placeholders(self) -> Iterator[Placeholders]:
        keys_by_list = defaultdict(list)
        for key, readers in self._readers.items():
            keys_by_list[tuple(value for value in readers[0].placeholders if self._is_placeholder(key, value))].append(
                key
            )
        return (Placeholders(keys=keys, values=list(values)) for values, keys in keys_by_list.items())


def promises_phrases(model: ModelInfo) -> bool:
    """Whether the model of a night wrote only the phrases of a file."""
    return model.wording == "phrases"
