"""From records to checked rows: draft, check, and search more widely for the rows that fail."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

import torch

from treeplan.align.aligner import align
from treeplan.align.language import Language
from treeplan.errors import UsageError
from treeplan.inference.attempts import Attempt, Case, Judge, Rules
from treeplan.inference.card import ModelCard
from treeplan.inference.collate import Collator
from treeplan.inference.folder import load_model
from treeplan.inference.rows import Row
from treeplan.inference.runner import Runner
from treeplan.model.network import TreePlan
from treeplan.records.infobox import Record, Rejection
from treeplan.settings import SearchSettings, Steering

_CHUNK = 4096
"""Records in hand at once."""
_UNSTEERED = Steering()
_DEFAULT_SEARCH = SearchSettings()


class Explanation(NamedTuple):
    row: Row
    keys: list[str]
    values: list[str]
    ties: list[list[list[float]]]
    """The merging attention of each layer, over `keys`."""


class SeenAttribute(NamedTuple):
    key: str
    value: str
    treatment: str
    seen: bool
    """False for a value that training did not meet, under a key whose values it knows."""


class Engine:
    def __init__(
        self,
        card: ModelCard,
        language: Language,
        network: TreePlan,
        *,
        reuse: bool = True,
        search: SearchSettings = _DEFAULT_SEARCH,
        graphs: bool | None = None,
    ) -> None:
        self.card, self.language, self.search = card, language, search
        collator = Collator(language.vocabulary, card.settings)
        graphs = network.words.weight.is_cuda if graphs is None else graphs
        self.runner = Runner(network, collator, language.max_words, reuse=reuse, graphs=graphs)
        self.judge = Judge(language.lexicon, collator, card.model_id)

    @classmethod
    def open(
        cls,
        model: str,
        *,
        device: Literal["cpu", "cuda"] = "cpu",
        reuse: bool = True,
        search: SearchSettings = _DEFAULT_SEARCH,
    ) -> "Engine":
        if device not in ("cpu", "cuda"):
            raise UsageError(f"The device is {device!r}.", 'Use "cpu" or "cuda".')
        if device == "cuda" and not torch.cuda.is_available():
            raise UsageError("A GPU was asked for, but torch finds none.", "Use the CPU, or install a CUDA build.")
        card, language, network = load_model(model)
        return cls(card, language, network.to(device), reuse=reuse, search=search)

    def describe(self, records: Sequence[Record | Rejection], steering: Steering = _UNSTEERED) -> list[Row]:
        rules = self._rules(steering)
        rows = []
        for start in range(0, len(records), _CHUNK):
            with _collector_paused():
                rows += self._rows(records[start : start + _CHUNK], rules)
        return rows

    def variants(self, record: Record | Rejection, count: int, steering: Steering = _UNSTEERED) -> list[Row]:
        """Passing texts that differ in wording and in plan. The first is the one that `describe` gives."""
        case = self.judge.case(record, self._rules(steering))
        if not isinstance(case, Case):
            return []
        [openings] = self.runner.other_openings([case.request], 4 * count)
        others = [case.opening_with(opening) for opening in openings]
        chosen: list[Attempt] = []
        for attempt in self._best([case]) + self._attempt(others, self.search.retry_beams):
            if not attempt.faults and all(attempt.differs_from(other) for other in chosen):
                chosen.append(attempt)
        return [self.judge.row(attempt) for attempt in chosen[:count]]

    def explain(self, record: Record | Rejection, steering: Steering = _UNSTEERED) -> Explanation:
        case = self.judge.case(record, self._rules(steering))
        if not isinstance(case, Case):
            return Explanation(self.judge.row(case), [], [], [])
        [attempt] = self._best([case])
        facts = [coded.fact for coded in case.request.coded]
        ties = self.runner.ties(case.request, attempt.draft.plan)
        return Explanation(self.judge.row(attempt), [f.label for f in facts], [f.text for f in facts], ties)

    def stated_order(self, record: Record, text: str) -> list[str]:
        """The keys that a text states, in its order."""
        lexicon = self.language.lexicon
        [alignment] = align(lexicon, [lexicon.facts(record)], [" ".join(text.split())])
        return list(dict.fromkeys(alignment.facts[index].label for index in alignment.stated()))

    def view(self, record: Record) -> list[SeenAttribute]:
        lexicon = self.language.lexicon
        return [
            SeenAttribute(fact.label, fact.text, lexicon.treatment(fact.key), self.judge.collator.knows(fact))
            for fact in lexicon.facts(record)
        ]

    def _rules(self, steering: Steering) -> Rules:
        self.card.check_steering(steering)
        return Rules.of(steering, self.language.lexicon)

    def _rows(self, records: Sequence[Record | Rejection], rules: Rules) -> list[Row]:
        cases = [self.judge.case(record, rules) for record in records]
        attempts = iter(self._best([case for case in cases if isinstance(case, Case)]))
        return [self.judge.row(next(attempts) if isinstance(case, Case) else case) for case in cases]

    def _best(self, cases: list[Case]) -> list[Attempt]:
        """Each case's first attempt that passes; failing that, the one with the fewest faults."""
        best = self._attempt(cases, self.search.beams)

        def retry(numbers: list[int], again: list[Case]) -> list[int]:
            for number, attempt in zip(numbers, self._attempt(again, self.search.retry_beams), strict=True):
                if len(attempt.faults) < len(best[number].faults):
                    best[number] = attempt
            return [number for number in numbers if best[number].faults]

        failing = [number for number, attempt in enumerate(best) if attempt.faults]
        if not failing or not self.search.retry_plans:
            return best
        failing = retry(failing, [cases[number] for number in failing])
        openings = self.runner.other_openings(
            [cases[number].request for number in failing], self.search.retry_plans - 1
        )
        waiting = {n: best[n].safer_openings() + found for n, found in zip(failing, openings, strict=True)}
        for turn in range(self.search.retry_plans - 1):
            failing = [number for number in failing if turn < len(waiting[number])]
            failing = retry(failing, [cases[number].opening_with(waiting[number][turn]) for number in failing])
        return best

    def _attempt(self, cases: list[Case], beams: int) -> list[Attempt]:
        """For each case, the best of its beams."""
        drafts = self.runner.draft([case.request for case in cases], beams)
        best = self.judge.attempts(cases, [found[0] for found in drafts])
        for beam in range(1, beams):
            failing = [number for number, attempt in enumerate(best) if attempt.faults and beam < len(drafts[number])]
            attempts = self.judge.attempts([cases[number] for number in failing], [drafts[n][beam] for n in failing])
            for number, attempt in zip(failing, attempts, strict=True):
                if len(attempt.faults) < len(best[number].faults):
                    best[number] = attempt
        return best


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
