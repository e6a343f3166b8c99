"""The way of a batch: records, shapes, candidates, check, fill in, Arrow. The API and the nightly job both take it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from treeplan.collector import collector_paused
from treeplan.inference.batching import Search
from treeplan.inference.candidates import Candidate, Choices, Offers, Source, Verdict
from treeplan.inference.card import ModelCard
from treeplan.inference.rows import ROW_SCHEMA, Output, Row, to_rows
from treeplan.inference.shapes import Shapes
from treeplan.records.batch import Records
from treeplan.records.infobox import Record
from treeplan.records.python import read_values
from treeplan.settings import Steering

_CHUNK_ROWS = {"cpu": 4096, "cuda": 16_384}
"""Bounds the Python objects that are held at once. A GPU needs the larger batches."""


class Explanation(NamedTuple):
    row: Row
    keys: list[str]
    ties: list[list[list[float]]]
    """The merging attention of each layer, over `keys`."""


class SeenValue(NamedTuple):
    key: str
    value: str
    treatment: str
    is_known: bool


class Engine(ABC):
    """A subclass for each wording says what a shape is, how a candidate is checked, and how it is filled in."""

    card: ModelCard
    device: str
    sources: list[Source]
    """In order of preference."""

    def describe(self, records: Records, steering: Steering = Steering()) -> pa.Table:
        """One row of `ROW_SCHEMA` for each record, in order."""
        size = _CHUNK_ROWS[self.device]
        chunks = (records[at : at + size] for at in range(0, len(records) or 1, size))
        return pa.concat_tables(self._describe(chunk, steering, self.sources) for chunk in chunks)

    def describe_values(self, values: Iterable[object], steering: Steering = Steering()) -> list[Row]:
        """The same, from and to Python values."""
        return to_rows(self.describe(read_values(values), steering))

    def variants(self, value: object, count: int, steering: Steering = Steering()) -> list[Row]:
        """Passing texts that differ in wording and in plan. The first is the one that `describe` gives."""
        record, chosen = read_values([value]), list[Row]()
        others, source = self._other_plans(self.shapes(record, steering), 4 * count)
        copies = Records(record.table.take(pa.array([0] * others, pa.int32())))
        for row in to_rows(
            pa.concat_tables([self.describe(record, steering), self._describe(copies, steering, [source])])
        ):
            if row.description and all(row.description != old.description and row.plan != old.plan for old in chosen):
                chosen.append(row)
        return chosen[:count]

    def explain(self, value: object, steering: Steering = Steering()) -> Explanation:
        record = read_values([value])
        shapes = self.shapes(record, steering)
        choices = self.choose(shapes, self.sources)
        [row] = to_rows(self._table(record, shapes, choices))
        return Explanation(row, *self._ties(shapes, choices[0][0])) if choices else Explanation(row, [], [])

    def check(self, value: object, text: str, steering: Steering = Steering()) -> list[str]:
        """The issues that would hold this text of the record."""
        record = read_values([value])
        shapes = self.shapes(record, steering)
        return self._check_text(shapes, text) if shapes.described else [record.rejections[0] or "empty"]

    def _describe(self, records: Records, steering: Steering, sources: Sequence[Source]) -> pa.Table:
        with collector_paused():
            shapes = self.shapes(records, steering)
            return self._table(records, shapes, self.choose(shapes, sources))

    def choose(self, shapes: Shapes, sources: Sequence[Source]) -> Choices:
        choices = Choices()
        for source in sources:
            for offers in source(shapes, choices):
                for row, verdict in zip(offers, self._check(shapes, offers), strict=True):
                    choices.consider(row, offers[row], verdict)
        return choices

    def output(self, facts: Any, candidate: Candidate, verdict: Verdict) -> Output:
        text, spans, issues = self._fill(facts, candidate, verdict)
        return Output(
            "held" if verdict.faults else "ok",
            None if verdict.faults else text,
            text if verdict.faults else None,
            issues,
            candidate.plan,
            list(dict.fromkeys([key for _, _, key in spans])),
            spans,
            candidate.tree,
            candidate.score,
            self.card.model_id,
            candidate.source,
        )

    def _table(self, records: Records, shapes: Shapes, choices: Choices) -> pa.Table:
        rows = [
            self.output(facts, *choices[row]) if row in choices else Output.rejected(rejection, self.card.model_id)
            for row, (facts, rejection) in enumerate(zip(shapes.facts, records.rejections, strict=True))
        ]
        return pa.Table.from_struct_array(pa.array(rows, pa.struct(ROW_SCHEMA)))

    @abstractmethod
    def share(self, search: Search) -> None:
        """From now on, `search` finds what the engine does not remember. One steering only may be used with it."""

    @abstractmethod
    def shapes(self, records: Records, steering: Steering) -> Shapes: ...

    @abstractmethod
    def _check(self, shapes: Shapes, offers: Offers) -> list[Verdict]: ...

    @abstractmethod
    def _fill(
        self, facts: Any, candidate: Candidate, verdict: Verdict
    ) -> tuple[str, Sequence[tuple[int, int, str]], list[str]]:
        """One row's text, spans and issues."""

    @abstractmethod
    def _check_text(self, shape: Shapes, text: str) -> list[str]: ...

    @abstractmethod
    def _other_plans(self, shape: Shapes, most: int) -> tuple[int, Source]:
        """How many other plans a record has, and a source that writes one for each copy of the record."""

    @abstractmethod
    def _ties(self, shape: Shapes, candidate: Candidate) -> tuple[list[str], list[list[list[float]]]]: ...

    @abstractmethod
    def view(self, record: Record) -> list[SeenValue]:
        """The values that the model takes from a record."""

    @abstractmethod
    def treatment(self, key: str) -> str:
        """How the model deals with a key, in a user's words."""

    @abstractmethod
    def stated_keys(self, record: Record, texts: Sequence[str]) -> list[list[str]]:
        """For each reference text, the canonical keys that it states, in its order."""
