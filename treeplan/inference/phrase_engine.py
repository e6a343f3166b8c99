"""The engine of a model with a phrasebook: the network and then the plain writer, both held to the file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, islice, permutations

import numpy as np
import pyarrow as pa
import torch

from treeplan.collector import collector_paused
from treeplan.inference.batching import InBatches, Memo, Search
from treeplan.inference.candidates import Candidate, Choices, Offers, Source, Verdict
from treeplan.inference.card import ModelCard
from treeplan.inference.engine import Engine, Explanation, SeenValue
from treeplan.inference.known_shapes import KnownShapes
from treeplan.inference.phrase_runner import PhraseRequest, PhraseRunner, Written
from treeplan.inference.rows import Group, Row
from treeplan.inference.shapes import Constraints, Shapes
from treeplan.inference.tree import groups
from treeplan.model.network import TreePlan
from treeplan.phrases import parse
from treeplan.phrases.automaton import START, Automaton, Fault, Fields
from treeplan.phrases.ban import without_joins, without_words
from treeplan.phrases.gaps import Gaps
from treeplan.phrases.language import PhraseLanguage
from treeplan.phrases.plain import write_plainly
from treeplan.phrases.realize import Place, realize
from treeplan.phrases.shorten import Shortener, Steps
from treeplan.records.batch import Records
from treeplan.records.infobox import Record, Rejection
from treeplan.settings import Steering
from treeplan.text.banned import banned_in

_LEAST_COLUMN_ROWS = 32
"""Below this, setting up the columns costs more than they save."""
_COLUMN_ROWS = 16_384


class PhraseEngine(Engine):
    """A candidate's template is its steps."""

    def __init__(
        self,
        card: ModelCard,
        language: PhraseLanguage,
        network: TreePlan,
        *,
        reuse: bool = True,
        ban: tuple[str, ...] = (),
    ) -> None:
        self.card, self.language, self._reuse = card, language, reuse
        self.automaton = Automaton(card.book) if card.book and card.edits_digest else language.automaton
        self._writing = without_joins(self.automaton.book, ban) if ban else self.automaton
        self.runner = PhraseRunner(network, language, self._writing)
        self.gaps = Gaps(self.automaton, language.tokens.values)
        self.device, self.sources = self.runner.device.type, [self.network_source, self.plain_source]
        self._memo, self._in_batches = Memo(), InBatches(self.runner.device)
        self._write_plainly = lru_cache(maxsize=1 << 14)(
            lambda entitled, order: write_plainly(self._writing, entitled, order)
        )
        self._ban = ban
        self._banning: PhraseEngine | None = None
        self._known: tuple[object, KnownShapes] | None = None

    def with_card(self, card: ModelCard) -> "PhraseEngine":
        return PhraseEngine(card, self.language, self.runner.network, reuse=self._reuse)

    def share(self, search: Search) -> None:
        self._memo.search = search

    def describe(self, records: Records, steering: Steering = Steering()) -> pa.Table:
        engine = self._under(steering)
        if not self._reuse or len(records) < _LEAST_COLUMN_ROWS:
            return Engine.describe(engine, records, steering)
        with collector_paused():
            chunks = (records[at : at + _COLUMN_ROWS] for at in range(0, len(records), _COLUMN_ROWS))
            return pa.concat_tables(engine._known_shapes(steering).describe(chunk) for chunk in chunks)

    def recheck(self, records: Records, texts: Sequence[str], steering: Steering) -> tuple[np.ndarray, pa.Table]:
        """The rows whose given text passes the check, and their table."""
        with collector_paused():
            return self._under(steering)._known_shapes(steering).recheck(records, texts)

    def variants(self, value: object, count: int, steering: Steering = Steering()) -> list[Row]:
        return Engine.variants(self._under(steering), value, count, steering)

    def explain(self, value: object, steering: Steering = Steering()) -> Explanation:
        return Engine.explain(self._under(steering), value, steering)

    def check(self, value: object, text: str, steering: Steering = Steering()) -> list[str]:
        issues = super().check(value, text, replace(steering, ban=()))
        is_banned = steering.ban and Engine.check(self._under(steering), value, text, steering) != issues
        return [*issues, "banned"] if is_banned and "unsupported" not in issues else issues

    def network_source(self, shapes: Shapes, choices: Choices) -> Iterator[Offers]:
        requests = {row: each for row in choices.unsettled(shapes.described) if (each := self._request(shapes, row))}
        found = zip(requests.items(), self._run(list(requests.values())), strict=True)
        yield {row: self._candidate(shapes.facts[row], request, written) for (row, request), written in found}

    def plain_source(self, shapes: Shapes, choices: Choices) -> Iterator[Offers]:
        facts, order = shapes.facts, shapes.constraints.order
        yield {
            row: self._unplanned(facts[row], self._write_plainly(self.automaton.entitled(facts[row]), order))
            for row in choices.unsettled(shapes.described)
        }

    def choose(self, shapes: Shapes, sources: Sequence[Source]) -> Choices:
        """A text that passes, but is too long, gives way to a shorter one."""
        choices, limits = super().choose(shapes, sources), shapes.constraints
        for row, (candidate, verdict) in choices.items() if limits.max_chars else ():
            fits = partial(self._fits, fields := shapes.facts[row], limits)
            if not verdict.faults and not fits(candidate.template):
                steps = self.shortener(fields, limits).fit(fits)
                choices[row] = self.shorter(fields, steps, limits, fits(steps))
        return choices

    def shortener(self, fields: Fields, constraints: Constraints) -> Shortener:
        return Shortener(self._writing, fields, self.gaps.open_keys(fields), constraints.required, constraints.order)

    def shorter(self, fields: Fields, steps: Steps, limits: Constraints, fits: bool) -> tuple[Candidate, Verdict]:
        faults = self._faults(steps, fields, limits) + [("too_long", "")] * (not fits)
        return self._with_omissions(fields, steps), Verdict(faults)

    def parse(self, fields: Fields, text: str, constraints: Constraints) -> Candidate | None:
        """The candidate that writes this text, if one passes the check. Its length is not looked at."""
        parses = islice(parse.parses(self.automaton, fields, text), parse.MOST_PARSES)
        passing = (steps for steps in parses if not self._faults(steps, fields, constraints))
        return next((self._with_omissions(fields, steps) for steps in passing), None)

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
        [fields], limits = shape.facts, shape.constraints
        faults = parse.check(self.automaton, fields, text, limits.required, limits.order)
        if not faults and limits.ban and not self.parse(fields, text, limits):
            faults = [("banned", "")]
        return [self._issue(fields, *fault) for fault in faults + limits._replace(ban=()).broken_by(text, ())]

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

    def constraints(self, steering: Steering) -> Constraints:
        self.card.check_steering(steering)
        constraints = Constraints.of(steering, self.automaton.book.required)
        return constraints._replace(required=constraints.required - constraints.dropped)

    def shapes(self, records: Records, steering: Steering) -> Shapes:
        """Each row stands for a shape of its own: `KnownShapes` has done the grouping, if the batch was worth it."""
        constraints, keys = self.constraints(steering), self.automaton.book.keys.keys()
        facts = [
            Fields() if isinstance(each, Rejection) else self.automaton.fields(each, constraints.dropped)
            for each in records
        ]
        described = [row for row, fields in enumerate(facts) if fields.nulls or not keys.isdisjoint(fields)]
        return Shapes(facts, list(range(len(facts))), constraints, described)

    def _under(self, steering: Steering) -> "PhraseEngine":
        """The engine whose phrasebook lacks the banned words."""
        if steering.ban == self._ban:
            return self
        if not self._banning or self._banning._ban != steering.ban:
            book = without_words(self.automaton.book, steering.ban)
            card = replace(self.card, book=book, edits_digest="ban")
            self._banning = PhraseEngine(card, self.language, self.runner.network, reuse=self._reuse, ban=steering.ban)
            self._banning._memo.search = self._memo.search
        return self._banning

    def _known_shapes(self, steering: Steering) -> KnownShapes:
        name = steering, *self.sources
        if not self._known or self._known[0] != name or self._known[1].is_full:
            self._known = name, KnownShapes(self, steering)
        return self._known[1]

    def _check(self, shapes: Shapes, offers: Offers) -> list[Verdict]:
        return [
            Verdict(self._faults(each.template, shapes.facts[row], shapes.constraints)) for row, each in offers.items()
        ]

    def _faults(self, steps: Steps, fields: Fields, constraints: Constraints) -> list[Fault]:
        faults = self.automaton.faults(steps, fields, constraints.required, constraints.order)
        # No phrase has a banned word, but several may make banned words between them.
        if not faults and constraints.ban and banned_in(self.gaps.own_words(steps, fields), constraints.ban):
            return [("banned", "")]
        return faults

    def _fits(self, fields: Fields, constraints: Constraints, steps: Steps) -> bool:
        return len(realize(self.automaton, steps, fields)[0]) <= (constraints.max_chars or 0)

    def _fill(self, fields: Fields, candidate: Candidate, verdict: Verdict) -> tuple[str, list[Place], list[str]]:
        issues = [self._issue(fields, *fault) for fault in verdict.faults]
        issues += [
            f"{field.issue}:{field.label}" for field in fields.values() if field.issue not in ("", "contradicted")
        ]
        issues += [f"null:{label}" for label in fields.nulls]
        return *realize(self.automaton, candidate.template, fields), [*issues, *candidate.notes]

    def _unplanned(self, fields: Fields, steps: Steps) -> Candidate:
        plan = [fields[key].label for key in self.automaton.stated(steps)]
        return Candidate(steps, plan, [Group(1, plan)] if plan else [], source="plain")

    def _with_omissions(self, fields: Fields, steps: Steps) -> Candidate:
        left_out = {*self.automaton.sayable(self.automaton.entitled(fields))} - {*self.automaton.stated(steps)}
        notes = [f"left_out:{field.label}" for key, field in fields.items() if key in left_out]
        return self._unplanned(fields, steps)._replace(notes=notes)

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
