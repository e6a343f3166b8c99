"""What the jobs, the editors' tools and the reports may ask of a model, whatever its wording. It needs no torch."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from treeplan.errors import UsageError
from treeplan.inference.card import ModelCard
from treeplan.inference.rows import DESCRIPTION, Row, to_rows
from treeplan.records.batch import Records
from treeplan.records.infobox import Record
from treeplan.records.python import read_values
from treeplan.settings import Steering

R = TypeVar("R")
T = TypeVar("T")


class Search(Protocol):
    def __call__(self, names: Sequence[Hashable], requests: Sequence[R], work: Callable[[list[R]], list[T]]) -> list[T]:
        """The result of each request: from `work`, or from another process that had a request of the same name."""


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


class Engine(Protocol):
    """Every table that it returns has `ROW_SCHEMA`. A `record` is a batch of one."""

    card: ModelCard

    @property
    def outputs(self) -> Mapping[str, "Engine"]:
        """One for each further text of a row."""
        return {}

    def describe(self, records: Records, steering: Steering = Steering()) -> pa.Table:
        """One row for each record, in order."""

    def check(self, records: Records, texts: Sequence[str], steering: Steering = Steering()) -> list[list[str]]:
        """For each record, the issues that would hold its text."""

    def recheck(self, records: Records, texts: Sequence[str], steering: Steering) -> tuple[np.ndarray, pa.Table]:
        """The rows whose text the check can vouch for, and their table."""

    def other_plans(self, record: Records, most: int, steering: Steering) -> pa.Table:
        """A row for each of some other orders in which the record could be told."""

    def explain(self, record: Records, steering: Steering = Steering()) -> Explanation: ...

    def share(self, search: Search) -> None:
        """From now on, `search` finds what the engine does not remember. One steering only may be used with it."""

    def view(self, record: Record) -> list[SeenValue]:
        """The values that the model takes from a record."""

    def treatment(self, key: str) -> str:
        """How the model deals with a key, in a user's words."""

    def stated_keys(self, record: Record, texts: Sequence[str]) -> list[list[str]]:
        """For each reference text, the canonical keys that it states, in its order."""

    def describe_values(self, values: Iterable[object], steering: Steering = Steering()) -> list[Row]:
        """`describe`, from and to Python values."""
        return to_rows(self.describe(read_values(values), steering))

    def variants(self, record: Records, count: int, steering: Steering = Steering()) -> list[Row]:
        """Passing texts that differ in wording and in plan. The first is the one that `describe` gives."""
        chosen: list[Row] = []
        for row in to_rows(self.describe(record, steering)) + to_rows(self.other_plans(record, 4 * count, steering)):
            if row.description and all(row.description != old.description and row.plan != old.plan for old in chosen):
                chosen.append(row)
        return chosen[:count]


def for_output(engine: Engine, steering: Steering, output: str) -> tuple[Engine, Steering]:
    """The engine that writes one output of a model, and the steering that concerns it."""
    if output == DESCRIPTION:
        return engine, steering
    if output not in engine.outputs:
        names = ", ".join([DESCRIPTION, *engine.outputs])
        raise UsageError(f"The model has no output {output!r:.80}.", f"Name one of {names}.")
    return engine.outputs[output], steering.for_outputs()
