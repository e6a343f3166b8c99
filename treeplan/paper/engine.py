"""The engine of a model of free wording: the network may write any word, and a learnt check looks for faults."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from treeplan.collector import collector_paused
from treeplan.inference.batching import CHUNK_ROWS, in_chunks
from treeplan.inference.card import ModelCard
from treeplan.inference.constraints import Constraints
from treeplan.inference.engine import Engine, Explanation, Search, SeenValue
from treeplan.inference.rows import Output, to_rows, to_table
from treeplan.model.network import TreePlan
from treeplan.paper.align.aligner import align
from treeplan.paper.align.facts import Facts
from treeplan.paper.candidates import Candidate, Checked, check_candidates
from treeplan.paper.collate import Collator
from treeplan.paper.language import FreeLanguage
from treeplan.paper.runner import Runner
from treeplan.paper.search import TextSearch
from treeplan.records.batch import Records
from treeplan.records.infobox import Record, Rejection
from treeplan.settings import SearchSettings, Steering


class FreeEngine(Engine):
    def __init__(
        self,
        card: ModelCard,
        language: FreeLanguage,
        network: TreePlan,
        *,
        reuse: bool = True,
        search: SearchSettings = SearchSettings(),
        graphs: bool | None = None,
    ) -> None:
        self.card, self.lexicon, self.collator = card, language.lexicon, Collator(language, card.settings)
        self.runner = Runner(network, self.collator, reuse=reuse, graphs=graphs)
        self._settings = search

    def describe(self, records: Records, steering: Steering = Steering()) -> pa.Table:
        constraints, chunks = self._constraints(steering), in_chunks(records, CHUNK_ROWS[self.runner.device.type])
        with collector_paused():
            return pa.concat_tables(self._table(chunk, *self._search(chunk, constraints)) for chunk in chunks)

    def check(self, records: Records, texts: Sequence[str], steering: Steering = Steering()) -> list[list[str]]:
        constraints = self._constraints(steering)
        facts = self._facts(records, constraints)
        candidates = [Candidate((" ".join(text.split()),)) for text in texts]
        checked = check_candidates(self.lexicon, constraints, facts, candidates)
        return [
            self._issues(own, each) if own else [rejection or "empty"]
            for own, each, rejection in zip(facts, checked, records.rejections, strict=True)
        ]

    def recheck(self, records: Records, texts: Sequence[str], steering: Steering) -> tuple[np.ndarray, pa.Table]:
        """This check misses too much to vouch for a text that was written for another record."""
        return np.arange(0), to_table([])

    def other_plans(self, record: Records, most: int, steering: Steering) -> pa.Table:
        constraints = self._constraints(steering)
        [facts] = self._facts(record, constraints)
        request = self.collator.request(facts, constraints)
        openings = self.runner.other_openings([request], most)[0] if request.coded else []
        search = TextSearch(self.runner, self._settings, constraints, [facts] * len(openings))
        requests = {row: request._replace(opening=opening) for row, opening in enumerate(openings)}
        search.beams(requests, self._settings.retry_beams)
        return to_table([self._output(facts, checked) for checked in search.best.values()])

    def explain(self, record: Records, steering: Steering = Steering()) -> Explanation:
        constraints = self._constraints(steering)
        facts, best = self._search(record, constraints)
        [row], request = to_rows(self._table(record, facts, best)), self.collator.request(facts[0], constraints)
        ties = self.runner.ties(request, best[0].candidate.planned) if request.coded else []
        return Explanation(row, [each.fact.label for each in request.coded], ties)

    def share(self, search: Search) -> None:
        if self.runner.memo is not None:
            self.runner.memo.search = search

    def view(self, record: Record) -> list[SeenValue]:
        return [
            SeenValue(f.label, f.text, self.treatment(f.key), self.collator.knows(f))
            for f in self.lexicon.facts(record)
        ]

    def treatment(self, key: str) -> str:
        return self.lexicon.treatment(key)

    def stated_keys(self, record: Record, texts: Sequence[str]) -> list[list[str]]:
        alignments = align(self.lexicon, [self.lexicon.facts(record)] * len(texts), texts)
        return [list(dict.fromkeys(each.facts[mention.fact].key for mention in each.mentions)) for each in alignments]

    def _constraints(self, steering: Steering) -> Constraints:
        self.card.check_steering(steering)
        return Constraints.of(steering, self.lexicon.required)

    def _facts(self, records: Records, constraints: Constraints) -> list[Facts]:
        known = ([] if isinstance(record, Rejection) else self.lexicon.facts(record) for record in records)
        return [[fact for fact in facts if fact.key not in constraints.dropped] for facts in known]

    def _search(self, records: Records, constraints: Constraints) -> tuple[Sequence[Facts], dict[int, Checked]]:
        facts = self._facts(records, constraints)
        search = TextSearch(self.runner, self._settings, constraints, facts)
        search.run({row: self.collator.request(own, constraints) for row, own in enumerate(facts) if own})
        return facts, search.best

    def _table(self, records: Records, facts: Sequence[Facts], best: dict[int, Checked]) -> pa.Table:
        rows = [
            self._output(facts[row], best[row]) if row in best else Output.rejected(rejection, self.card.model_id)
            for row, rejection in enumerate(records.rejections)
        ]
        return to_table(rows)

    def _output(self, facts: Facts, checked: Checked) -> Output:
        candidate, text, faults, spans = checked
        issues = [*self._issues(facts, checked), *candidate.notes]
        return Output.written(text, spans, issues, candidate.origin, self.card.model_id, is_held=bool(faults))

    def _issues(self, facts: Facts, checked: Checked) -> list[str]:
        return [self.lexicon.issue(*fault, facts) for fault in checked.faults]
