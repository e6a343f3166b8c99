"""The engine of a model with a phrasebook: the network and then the plain writer, both held to the file."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, islice, permutations
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch

from treeplan.collector import collector_paused
from treeplan.inference.batching import CHUNK_ROWS, InBatches, Memo, in_chunks
from treeplan.inference.card import ModelCard
from treeplan.inference.constraints import Constraints
from treeplan.inference.engine import Engine, Explanation, Search, SeenValue
from treeplan.inference.known_shapes import KnownShapes
from treeplan.inference.phrase_runner import PhraseRequest, PhraseRunner, Written
from treeplan.inference.rows import Group, Origin, Output, to_rows, to_table
from treeplan.inference.tree import groups
from treeplan.model.network import TreePlan
from treeplan.phrases import parse
from treeplan.phrases.automaton import START, Automaton, Fault, Fields
from treeplan.phrases.ban import without_joins, without_words
from treeplan.phrases.gaps import Gaps
from treeplan.phrases.language import PhraseLanguage
from treeplan.phrases.plain import write_plainly
from treeplan.phrases.realize import realize
from treeplan.phrases.shorten import Shortener, Steps
from treeplan.records.batch import Records
from treeplan.records.infobox import Record, Rejection
from treeplan.settings import Steering
from treeplan.text.banned import banned_in

_LEAST_COLUMN_ROWS = 32
"""Below this, setting up the columns costs more than they save."""
_COLUMN_ROWS = 16_384


class Choice(NamedTuple):
    """A row's text. It passes if it has no faults."""

    steps: Steps
    origin: Origin
    faults: list[Fault]
    notes: Sequence[str] = ()


class PhraseEngine(Engine):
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
        self._memo, self._in_batches = Memo(), InBatches(self.runner.device)
        self._write_plainly = lru_cache(maxsize=1 << 14)(
            lambda entitled, order: write_plainly(self._writing, entitled, order)
        )
        self._ban = ban
        self._banning: PhraseEngine | None = None
        self._known: tuple[Steering, KnownShapes] | None = None

    def with_card(self, card: ModelCard) -> "PhraseEngine":
        return PhraseEngine(card, self.language, self.runner.network, reuse=self._reuse)

    def share(self, search: Search) -> None:
        self._memo.search = search

    def describe(self, records: Records, steering: Steering = Steering()) -> pa.Table:
        engine = self._under(steering)
        with collector_paused():
            if self._reuse and len(records) >= _LEAST_COLUMN_ROWS:
                chunks = in_chunks(records, _COLUMN_ROWS)
                return pa.concat_tables(engine._known_shapes(steering).describe(chunk) for chunk in chunks)
            chunks = in_chunks(records, CHUNK_ROWS[self.runner.device.type])
            return pa.concat_tables(engine._row_by_row(chunk, steering) for chunk in chunks)

    def recheck(self, records: Records, texts: Sequence[str], steering: Steering) -> tuple[np.ndarray, pa.Table]:
        with collector_paused():
            return self._under(steering)._known_shapes(steering).recheck(records, texts)

    def check(self, records: Records, texts: Sequence[str], steering: Steering = Steering()) -> list[list[str]]:
        limits, banning, checked = self.constraints(steering), self._under(steering), []
        described, under_ban = self.read(records, limits), banning.read(records, limits)
        for row, (text, rejection) in enumerate(zip(texts, records.rejections, strict=True)):
            if row not in described:
                checked.append([rejection or "empty"])
                continue
            issues = self._check_text(described[row], text, limits._replace(ban=()))
            if limits.ban and "unsupported" not in issues:
                issues += ["banned"] * (banning._check_text(under_ban[row], text, limits) != issues)
            checked.append(issues)
        return checked

    def other_plans(self, record: Records, most: int, steering: Steering) -> pa.Table:
        engine, limits = self._under(steering), self.constraints(steering)
        fields = engine.read(record, limits).get(0)
        if not fields or not (request := engine._request(fields, limits)):
            return to_table([])
        free = [key for key in request.keys if key not in (self.card.subject, *request.order)]
        orders = islice(chain(permutations(free, 1), permutations(free, 2)), most)
        requests = [engine.runner.request(fields, request.entitled, (*request.order, *order)) for order in orders]
        choices = map(partial(engine._by_network, fields, limits), requests, engine._run(requests))
        return to_table([engine.output(fields, engine._within_length(fields, limits, each)) for each in choices])

    def explain(self, record: Records, steering: Steering = Steering()) -> Explanation:
        engine, limits = self._under(steering), self.constraints(steering)
        [row], fields = to_rows(self.describe(record, steering)), engine.read(record, limits).get(0)
        if row.source != "model" or not fields or not (request := engine._request(fields, limits)):
            return Explanation(row, row.plan, [])
        with torch.inference_mode():
            ties = engine.runner.write([request])[1][0].tolist()
        return Explanation(row, [fields[key].label for key in request.keys], ties)

    def read(self, records: Records, limits: Constraints) -> dict[int, Fields]:
        """The rows that are readable and have a key that the file knows."""
        readable = ((row, record) for row, record in enumerate(records) if not isinstance(record, Rejection))
        found = ((row, self.automaton.fields(record, limits.dropped)) for row, record in readable)
        return {row: fields for row, fields in found if fields.nulls or self.automaton.book.keys.keys() & fields.keys()}

    def choose(self, described: dict[int, Fields], limits: Constraints) -> dict[int, Choice]:
        """The network's text, unless the plain writer's has fewer faults."""
        requests = {row: request for row, fields in described.items() if (request := self._request(fields, limits))}
        written, choices = dict(zip(requests, self._run(list(requests.values())), strict=True)), {}
        for row, fields in described.items():
            offers = [self._by_network(fields, limits, requests[row], written[row])] if row in requests else []
            if not offers or offers[0].faults:
                steps = self._write_plainly(self.automaton.entitled(fields), limits.order)
                offers.append(self._unplanned(fields, steps, self._faults(steps, fields, limits)))
            choices[row] = self._within_length(fields, limits, min(offers, key=lambda offer: len(offer.faults)))
        return choices

    def output(self, fields: Fields, choice: Choice) -> Output:
        issues = [self._issue(fields, *fault) for fault in choice.faults]
        issues += [f"{each.issue}:{each.label}" for each in fields.values() if each.issue not in ("", "contradicted")]
        issues += [*(f"null:{label}" for label in fields.nulls), *choice.notes]
        text, spans = realize(self.automaton, choice.steps, fields)
        return Output.written(text, spans, issues, choice.origin, self.card.model_id, is_held=bool(choice.faults))

    def _row_by_row(self, records: Records, steering: Steering) -> pa.Table:
        limits = self.constraints(steering)
        described = self.read(records, limits)
        choices, model_id = self.choose(described, limits), self.card.model_id
        rows = [
            self.output(described[row], choices[row]) if row in choices else Output.rejected(rejection, model_id)
            for row, rejection in enumerate(records.rejections)
        ]
        return to_table(rows)

    def _within_length(self, fields: Fields, limits: Constraints, choice: Choice) -> Choice:
        """A text that passes, but is too long, gives way to a shorter one."""
        fits = partial(self._fits, fields, limits)
        if not limits.max_chars or choice.faults or fits(choice.steps):
            return choice
        steps = self.shortener(fields, limits).fit(fits)
        return self.shorter(fields, steps, limits, fits(steps))

    def shortener(self, fields: Fields, constraints: Constraints) -> Shortener:
        return Shortener(self._writing, fields, self.gaps.open_keys(fields), constraints.required, constraints.order)

    def shorter(self, fields: Fields, steps: Steps, limits: Constraints, fits: bool) -> Choice:
        faults = self._faults(steps, fields, limits) + [("too_long", "")] * (not fits)
        return self._with_omissions(fields, steps, faults)

    def parse(self, fields: Fields, text: str, constraints: Constraints) -> Choice | None:
        """The choice that writes this text, if one passes the check. Its length is not looked at."""
        parses = islice(parse.parses(self.automaton, fields, text), parse.MOST_PARSES)
        passing = (steps for steps in parses if not self._faults(steps, fields, constraints))
        return next((self._with_omissions(fields, steps, []) for steps in passing), None)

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

    def _check_text(self, fields: Fields, text: str, limits: Constraints) -> list[str]:
        faults = parse.check(self.automaton, fields, text, limits.required, limits.order)
        if not faults and limits.ban and not self.parse(fields, text, limits):
            faults = [("banned", "")]
        return [self._issue(fields, *fault) for fault in faults + limits._replace(ban=()).broken_by(text, ())]

    def _request(self, fields: Fields, limits: Constraints) -> PhraseRequest | None:
        """None for a record that is longer than any in training, or has a key that only an edited file can state."""
        automaton = self.automaton
        entitled = automaton.entitled(fields)
        if not entitled & self.runner.known & automaton.follows[START]:
            return None
        request = self.runner.request(fields, entitled, limits.order)
        is_known = automaton.sayable(entitled) == automaton.sayable(entitled & self.runner.known)
        return request if is_known and len(request.keys) <= self.language.most_keys else None

    def constraints(self, steering: Steering) -> Constraints:
        self.card.check_steering(steering)
        constraints = Constraints.of(steering, self.automaton.book.required)
        return constraints._replace(required=constraints.required - constraints.dropped)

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
        if not self._known or self._known[0] != steering or self._known[1].is_full:
            self._known = steering, KnownShapes(self, steering)
        return self._known[1]

    def _faults(self, steps: Steps, fields: Fields, constraints: Constraints) -> list[Fault]:
        faults = self.automaton.faults(steps, fields, constraints.required, constraints.order)
        # No phrase has a banned word, but several may make banned words between them.
        if not faults and constraints.ban and banned_in(self.gaps.own_words(steps, fields), constraints.ban):
            return [("banned", "")]
        return faults

    def _fits(self, fields: Fields, constraints: Constraints, steps: Steps) -> bool:
        return len(realize(self.automaton, steps, fields)[0]) <= (constraints.max_chars or 0)

    def _unplanned(self, fields: Fields, steps: Steps, faults: list[Fault]) -> Choice:
        plan = [fields[key].label for key in self.automaton.stated(steps)]
        return Choice(steps, Origin(plan, [Group(1, plan)] if plan else [], source="plain"), faults)

    def _with_omissions(self, fields: Fields, steps: Steps, faults: list[Fault]) -> Choice:
        left_out = {*self.automaton.sayable(self.automaton.entitled(fields))} - {*self.automaton.stated(steps)}
        notes = [f"left_out:{field.label}" for key, field in fields.items() if key in left_out]
        return self._unplanned(fields, steps, faults)._replace(notes=notes)

    def _issue(self, fields: Fields, code: str, key: str) -> str:
        return f"{code}:{fields[key].label if key in fields else self.automaton.book.keys[key].name}" if key else code

    def _run(self, requests: list[PhraseRequest]) -> list[Written]:
        def run(new: list[PhraseRequest]) -> list[Written]:
            return self._in_batches(self.runner.run, new, [len(request.keys) for request in new])

        return self._memo.results(requests, requests, run) if self._reuse else run(requests)

    def _by_network(self, fields: Fields, limits: Constraints, request: PhraseRequest, written: Written) -> Choice:
        labels = [fields[key].label for key in request.keys]
        plan, tree = [labels[place] for place in written.plan], groups(labels, written.plan, written.components)
        return Choice(written.steps, Origin(plan, tree, written.score), self._faults(written.steps, fields, limits))
