"""The engine of a model of free wording: the network may write any word, and a learnt check looks for faults."""

from collections.abc import Iterator, Sequence

from treeplan.inference.batching import Search
from treeplan.inference.candidates import Candidate, Choices, Offers, Source, Verdict
from treeplan.inference.card import ModelCard
from treeplan.inference.collate import Collator
from treeplan.inference.engine import Engine, SeenValue
from treeplan.inference.fill import fill
from treeplan.inference.network_source import NetworkSource
from treeplan.inference.rows import Span
from treeplan.inference.runner import Runner
from treeplan.inference.shapes import Constraints, Shapes, find_shapes
from treeplan.model.network import TreePlan
from treeplan.paper.align.aligner import align, stated_keys
from treeplan.paper.align.check import check
from treeplan.paper.align.facts import Facts
from treeplan.paper.align.lexicon import Lexicon
from treeplan.paper.language import Language
from treeplan.records.batch import Records
from treeplan.records.infobox import Record
from treeplan.settings import SearchSettings, Steering


class FreeEngine(Engine):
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
        self.device, self.sources = self.runner.device.type, [self._network]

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
        return stated_keys(self.lexicon, record, texts)

    def shapes(self, records: Records, steering: Steering) -> Shapes:
        self.card.check_steering(steering)
        return find_shapes(records, self.lexicon, Constraints.of(steering, self.lexicon.required), self._signature)

    def _check(self, shapes: Shapes, offers: Offers) -> list[Verdict]:
        return check_offers(self.lexicon, shapes, offers)

    def _fill(self, facts: Facts, candidate: Candidate, verdict: Verdict) -> tuple[str, list[Span], list[str]]:
        issues = [self.lexicon.issue(*fault, facts) for fault in verdict.faults]
        return fill(candidate.template, facts, self.lexicon), list(verdict.spans), [*issues, *candidate.notes]

    def _check_text(self, shape: Shapes, text: str) -> list[str]:
        [verdict] = self._check(shape, {0: Candidate((" ".join(text.split()),))})
        return [self.lexicon.issue(*fault, shape.facts[0]) for fault in verdict.faults]

    def _other_plans(self, shape: Shapes, most: int) -> tuple[int, Source]:
        request = self.collator.request(shape.facts[0], shape.constraints)
        openings = self.runner.other_openings([request], most)[0] if request.coded else []

        def source(_: Shapes, choices: Choices) -> Iterator[Offers]:
            requests = {row: request._replace(opening=opening) for row, opening in enumerate(openings)}
            return self._network.beams(requests, self._network.search.retry_beams, choices)

        return len(openings), source

    def _ties(self, shape: Shapes, candidate: Candidate) -> tuple[list[str], list[list[list[float]]]]:
        request = self.collator.request(shape.facts[0], shape.constraints)
        return [each.fact.label for each in request.coded], self.runner.ties(
            request, candidate.planned
        ) if request.coded else []


def check_offers(lexicon: Lexicon, shapes: Shapes, offers: Offers) -> list[Verdict]:
    """Free wording is checked row by row, on the very text that would be published."""
    records = [shapes.facts[row] for row in offers]
    texts = [fill(each.template, facts, lexicon) for each, facts in zip(offers.values(), records, strict=True)]
    verdicts = []
    for candidate, text, found in zip(offers.values(), texts, align(lexicon, records, texts), strict=True):
        faults = check(lexicon, found, shapes.constraints.required, shapes.constraints.order)
        faults += shapes.constraints.broken_by(text, (fact.text for fact in found.facts))
        if not candidate.finished and ("unfinished", "") not in faults:
            faults.append(("unfinished", ""))
        spans = [Span(found.start(m.start), found.ends[m.end - 1], found.facts[m.fact].label) for m in found.mentions]
        verdicts.append(Verdict(faults, spans))
    return verdicts
