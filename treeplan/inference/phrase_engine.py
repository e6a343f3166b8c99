"""The engine of a model with a phrasebook: the network and then the plain writer, both held to the file."""

from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, islice, permutations

import torch

from treeplan.inference.batching import InBatches, Memo
from treeplan.inference.candidates import Candidate, Choices, Offers, Source, Verdict
from treeplan.inference.card import ModelCard
from treeplan.inference.engine import Engine, SeenValue
from treeplan.inference.phrase_runner import PhraseRequest, PhraseRunner, Written
from treeplan.inference.rows import Group, Span
from treeplan.inference.shapes import Constraints, Shapes
from treeplan.inference.tree import groups
from treeplan.model.network import TreePlan
from treeplan.phrases import parse
from treeplan.phrases.automaton import START, Automaton, Fields
from treeplan.phrases.language import PhraseLanguage
from treeplan.phrases.plain import write_plainly
from treeplan.phrases.realize import realize
from treeplan.records.batch import Records
from treeplan.records.infobox import Record, Rejection
from treeplan.settings import Steering


class PhraseEngine(Engine):
    """A candidate's template is its steps."""

    def __init__(self, card: ModelCard, language: PhraseLanguage, network: TreePlan, *, reuse: bool = True) -> None:
        self.card, self.language, self._reuse = card, language, reuse
        self.automaton = Automaton(card.book) if card.book and card.edits_digest else language.automaton
        self.runner = PhraseRunner(network, language, self.automaton)
        self.sources = [self.network_source, self.plain_source]
        self._memo, self._in_batches = Memo(), InBatches(self.runner.device)
        self._write_plainly = lru_cache(maxsize=1 << 14)(
            lambda entitled, order: write_plainly(self.automaton, entitled, order)
        )

    def with_card(self, card: ModelCard) -> "PhraseEngine":
        return PhraseEngine(card, self.language, self.runner.network, reuse=self._reuse)

    def network_source(self, shapes: Shapes, choices: Choices) -> Iterator[Offers]:
        rows = choices.unsettled(shapes.described)
        requests = {
            first: request
            for first in {shapes.first_row[row] for row in rows}
            if (request := self._request(shapes, first))
        }
        found = dict(zip(requests, self._run(list(requests.values())), strict=True))
        offers = {first: self._candidate(shapes.facts[first], requests[first], found[first]) for first in requests}
        yield {row: offers[shapes.first_row[row]] for row in rows if shapes.first_row[row] in offers}

    def plain_source(self, shapes: Shapes, choices: Choices) -> Iterator[Offers]:
        rows, offers = choices.unsettled(shapes.described), {}
        for first in {shapes.first_row[row] for row in rows}:
            fields = shapes.facts[first]
            steps = self._write_plainly(self.automaton.entitled(fields), shapes.constraints.order)
            plan = [fields[key].label for key in self.automaton.stated(steps)]
            offers[first] = Candidate(steps, plan, [Group(1, plan)] if plan else [], source="plain")
        yield {row: offers[shapes.first_row[row]] for row in rows}

    def view(self, record: Record) -> list[SeenValue]:
        fields = self.automaton.fields(record)
        sayable = [self.automaton.book.subject, *self.automaton.sayable(self.automaton.entitled(fields))]
        return [
            SeenValue(
                field.label,
                ", ".join(field.values),
                self.treatment(key) if key in sayable and field.values else field.issue or "no phrase fits",
                key in sayable,
            )
            for key, field in fields.items()
            if key in self.card.keys
        ]

    def treatment(self, key: str) -> str:
        phrases = self.automaton.stating[key].bit_count()
        return (
            "the subject" if key == self.automaton.book.subject else f"{phrases or 'no'} phrase{'s' * (phrases != 1)}"
        )

    def stated_keys(self, record: Record, texts: Sequence[str]) -> list[list[str]]:
        """A reference seldom parses, so this goes by the values that it quotes."""
        fields = self.automaton.fields(record)
        places = (
            {key: text.casefold().find(f.values[0].casefold()) for key, f in fields.items() if f.values}
            for text in texts
        )
        return [sorted((key for key in each if each[key] >= 0), key=each.__getitem__) for each in places]

    def _check_text(self, shape: Shapes, text: str) -> list[str]:
        [fields], (order, required, _) = shape.facts, shape.constraints
        return [self._issue(fields, *fault) for fault in parse.check(self.automaton, fields, text, required, order)]

    def _other_plans(self, shape: Shapes, most: int) -> tuple[int, Source]:
        [fields], request = shape.facts, self._request(shape, 0)
        requests = []
        if request:
            free = [key for key in request.keys if key not in (self.automaton.book.subject, *request.order)]
            orders = islice(chain(permutations(free, 1), permutations(free, 2)), most)
            requests = [self.runner.request(fields, request.entitled, (*request.order, *order)) for order in orders]
        offers = dict(enumerate(map(partial(self._candidate, fields), requests, self._run(requests))))
        return len(offers), lambda *_: iter([offers])

    def _ties(self, shape: Shapes, candidate: Candidate) -> tuple[list[str], list[list[list[float]]]]:
        if candidate.source != "model" or not (request := self._request(shape, 0)):
            return list(candidate.plan), []
        with torch.inference_mode():
            return [shape.facts[0][key].label for key in request.keys], self.runner.write([request])[1][0].tolist()

    def _request(self, shapes: Shapes, row: int) -> PhraseRequest | None:
        """None for a record that is longer than any in training, or has a key that only an edited file can state."""
        fields, automaton = shapes.facts[row], self.automaton
        entitled = automaton.entitled(fields)
        if not entitled & self.runner.known & automaton.follows[START]:
            return None
        request = self.runner.request(fields, entitled, shapes.constraints.order)
        is_known = automaton.sayable(entitled) == automaton.sayable(entitled & self.runner.known)
        return request if is_known and len(request.keys) <= self.language.most_keys else None

    def _shapes(self, records: Records, steering: Steering) -> Shapes:
        self.card.check_steering(steering)
        constraints, firsts = Constraints.of(steering, self.automaton.book.required), dict[Hashable, int]()
        constraints = constraints._replace(required=constraints.required - constraints.dropped)
        facts = [
            Fields() if isinstance(each, Rejection) else self.automaton.fields(each, constraints.dropped)
            for each in records
        ]
        first_row = [
            firsts.setdefault(self._signature(fields) if self._reuse else row, row) for row, fields in enumerate(facts)
        ]
        described = [
            row
            for row, fields in enumerate(facts)
            if fields.nulls or not self.automaton.book.keys.keys().isdisjoint(fields)
        ]
        return Shapes(facts, first_row, constraints, described)

    def _signature(self, fields: Fields) -> Hashable:
        return tuple([(field.label, field.allows, field.issue, self.runner.sees(field)) for field in fields.values()])

    def _check(self, shapes: Shapes, offers: Offers) -> list[Verdict]:
        """Once for each shape: its rows pass the same tests."""
        required, order = shapes.constraints.required, shapes.constraints.order
        names = [(shapes.first_row[row], candidate.template) for row, candidate in offers.items()]
        verdicts = {
            name: Verdict(self.automaton.faults(name[1], shapes.facts[name[0]], required, order)) for name in set(names)
        }
        return [verdicts[name] for name in names]

    def _fill(self, fields: Fields, candidate: Candidate, verdict: Verdict) -> tuple[str, list[Span], list[str]]:
        text, places = realize(self.automaton, candidate.template, fields)
        issues = [self._issue(fields, *fault) for fault in verdict.faults]
        issues += [
            f"{field.issue}:{field.label}" for field in fields.values() if field.issue not in ("", "contradicted")
        ]
        return text, [Span(*place) for place in places], issues + [f"null:{label}" for label in fields.nulls]

    def _issue(self, fields: Fields, code: str, key: str) -> str:
        return f"{code}:{fields[key].label if key in fields else self.automaton.book.keys[key].name}" if key else code

    def _run(self, requests: list[PhraseRequest]) -> list[Written]:
        def run(new: list[PhraseRequest]) -> list[Written]:
            return self._in_batches(self.runner.run, new, [len(request.keys) for request in new])

        return self._memo.results(requests, requests, run) if self._reuse else run(requests)

    def _candidate(self, fields: Fields, request: PhraseRequest, written: Written) -> Candidate:
        labels = [fields[key].label for key in request.keys]
        return Candidate(
            written.steps,
            [labels[place] for place in written.plan],
            groups(labels, written.plan, written.components),
            written.score,
        )
