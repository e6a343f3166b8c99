"""The way of a batch: records, shapes, candidates, check, fill in, Arrow. The API and the nightly job both take it."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa
import torch

from treeplan.align.language import Language
from treeplan.errors import UsageError
from treeplan.inference.candidates import Choices, Offers, Source
from treeplan.inference.card import ModelCard
from treeplan.inference.checker import check_offers
from treeplan.inference.collate import Collator
from treeplan.inference.fill import fill
from treeplan.inference.folder import load_model
from treeplan.inference.network_source import NetworkSource
from treeplan.inference.rows import ROW_SCHEMA, Row, to_rows
from treeplan.inference.runner import Runner
from treeplan.inference.shapes import Constraints, Shapes, find_shapes
from treeplan.model.network import TreePlan
from treeplan.records.batch import Records
from treeplan.records.python import read_values
from treeplan.settings import Device, SearchSettings, Steering

_CHUNK_ROWS = 4096
"""Bounds the Python objects that the check holds at once."""


class Explanation(NamedTuple):
    row: Row
    keys: list[str]
    ties: list[list[list[float]]]
    """The merging attention of each layer, over `keys`."""


class Engine:
    def __init__(
        self,
        card: ModelCard,
        language: Language,
        network: TreePlan,
        *,
        reuse: bool = True,
        search: SearchSettings = SearchSettings(),
        graphs: bool | None = None,
    ) -> None:
        self.card, self.lexicon, self.collator = card, language.lexicon, Collator(language, card.settings)
        self.runner = Runner(network, self.collator, reuse=reuse, graphs=graphs)
        self._signature = self.collator.signature if reuse else None
        self._network = NetworkSource(self.runner, search)
        self.sources: list[Source] = [self._network]
        """In order of preference."""

    @classmethod
    def open(
        cls, model: str, *, device: Device = "cpu", reuse: bool = True, search: SearchSettings = SearchSettings()
    ) -> "Engine":
        if device not in ("cpu", "cuda"):
            raise UsageError(f"The device is {device!r}.", 'Use "cpu" or "cuda".')
        if device == "cuda" and not torch.cuda.is_available():
            raise UsageError("A GPU was asked for, but torch finds none.", "Use the CPU, or install a CUDA build.")
        card, language, network = load_model(model)
        return cls(card, language, network.to(device), reuse=reuse, search=search)

    def describe(self, records: Records, steering: Steering = Steering()) -> pa.Table:
        """One row of `ROW_SCHEMA` for each record, in order."""
        tables = []
        for start in range(0, len(records) or 1, _CHUNK_ROWS):
            with _collector_paused():
                chunk = records[start : start + _CHUNK_ROWS]
                shapes = self._shapes(chunk, steering)
                tables.append(self._table(chunk, shapes, self._choose(shapes, self.sources)))
        return pa.concat_tables(tables)

    def describe_values(self, values: Iterable[object], steering: Steering = Steering()) -> list[Row]:
        """The same, from and to Python values."""
        return to_rows(self.describe(read_values(values), steering))

    def variants(self, value: object, count: int, steering: Steering = Steering()) -> list[Row]:
        """Passing texts that differ in wording and in plan. The first is the one that `describe` gives."""
        record = read_values([value])
        [facts], _, constraints = self._shapes(record, steering)
        request = self.collator.request(facts, constraints)
        openings = self.runner.other_openings([request], 4 * count)[0] if request.coded else []

        def other_plans(_: Shapes, choices: Choices) -> Iterator[Offers]:
            requests = {row: request._replace(opening=opening) for row, opening in enumerate(openings)}
            return self._network.beams(requests, self._network.search.retry_beams, choices)

        copies = Records(record.table.take(pa.array([0] * len(openings), pa.int32())))
        shapes, chosen = self._shapes(copies, steering), list[Row]()
        tables = self.describe(record, steering), self._table(copies, shapes, self._choose(shapes, [other_plans]))
        for row in to_rows(pa.concat_tables(tables)):
            if row.description and all(row.description != old.description and row.plan != old.plan for old in chosen):
                chosen.append(row)
        return chosen[:count]

    def explain(self, value: object, steering: Steering = Steering()) -> Explanation:
        record = read_values([value])
        shapes = self._shapes(record, steering)
        choices, request = (
            self._choose(shapes, self.sources),
            self.collator.request(shapes.facts[0], shapes.constraints),
        )
        [row] = to_rows(self._table(record, shapes, choices))
        ties = self.runner.ties(request, choices[0][0].plan) if request.coded else []
        return Explanation(row, [coded.fact.label for coded in request.coded], ties)

    def _shapes(self, records: Records, steering: Steering) -> Shapes:
        self.card.check_steering(steering)
        return find_shapes(records, self.lexicon, Constraints.of(steering, self.lexicon), self._signature)

    def _choose(self, shapes: Shapes, sources: Sequence[Source]) -> Choices:
        choices = Choices()
        for source in sources:
            for offers in source(shapes, choices):
                for row, verdict in zip(offers, check_offers(self.lexicon, shapes, offers), strict=True):
                    choices.consider(row, offers[row], verdict)
        return choices

    def _table(self, records: Records, shapes: Shapes, choices: Choices) -> pa.Table:
        """Each tuple has the columns of `ROW_SCHEMA`."""
        rows: list[tuple[object, ...]] = []
        for row, (facts, rejection) in enumerate(zip(shapes.facts, records.rejections, strict=True)):
            if row not in choices:
                rows.append(("rejected", None, None, [rejection or "empty"], [], [], [], [], None, self.card.model_id))
                continue
            candidate, (faults, spans) = choices[row]
            text = fill(candidate.template, facts, self.lexicon)
            issues = [self.lexicon.issue(*fault, facts) for fault in faults] + list(candidate.notes)
            plan = list(dict.fromkeys([facts[index].label for index in candidate.plan]))
            mentioned = list(dict.fromkeys([span.key for span in spans]))
            outcome = ("held", None, text) if faults else ("ok", text, None)
            rows.append((*outcome, issues, plan, mentioned, spans, candidate.tree, candidate.score, self.card.model_id))
        return pa.Table.from_struct_array(pa.array(rows, pa.struct(ROW_SCHEMA)))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Rows make many small objects and no cycles. Looking for cycles among them would take a fifth of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
