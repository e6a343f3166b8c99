"""Pairs, batches and rollouts for a network whose steps are whole phrases."""

import copy
import random
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import nn

from treeplan import storage
from treeplan.inference.phrase_runner import PhraseRequest, PhraseRunner, hidden
from treeplan.model.network import TreePlan
from treeplan.phrases.automaton import Automaton, Steps
from treeplan.phrases.grammar import Grammar, Grammars
from treeplan.phrases.language import PhraseLanguage
from treeplan.records.batch import Records
from treeplan.text.vocabulary import END, START
from treeplan.training.batches import HOST, TrainingBatch, pad, same_record
from treeplan.training.reinforce import ROLLOUTS, TEMPERATURE, References

_CUT_SHORT = 0.15
"""How often a text is cut after some phrase, and its record to what is left. It teaches short records."""
_HIDE_VALUE = 0.1


class Lesson(NamedTuple):
    """One record for the network, with a plan and a text as the kind's mask numbers its tokens."""

    request: PhraseRequest
    plan: list[int]
    tokens: list[int]
    stated: list[int]
    """The plan that the tuner's ties are taught by."""


class _Kind:
    """A runner makes its tensors where its network is. Batches are made on the host, so as not to wait for a GPU."""

    def __init__(self, language: PhraseLanguage, grammar: Grammar, network: TreePlan, on_host: TreePlan) -> None:
        self.grammar, self.automaton = grammar, grammar.automaton
        self.runner = PhraseRunner(network, language, self.automaton, self.automaton.follows_PP)
        self.on_host = PhraseRunner(on_host, language, self.automaton, self.automaton.follows_PP)
        self.tokens = {step: token for token, step in enumerate(self.runner.mask.steps)}

    def steps(self, places: Sequence[int]) -> list[int]:
        """Of phrases in the token table."""
        return [step for place in places if (step := self.runner.steps[place]) is not None]

    def plan(self, request: PhraseRequest, steps: Sequence[int]) -> list[int]:
        places = map(self.automaton.keys.index, self.automaton.keys_in(steps))
        return [*(request.keys.index(place) + 1 for place in places if place in request.keys), 0]


class PhraseLessons:
    """Over a table of `study.PAIR_SCHEMA`, with the pairs of one record side by side."""

    def __init__(self, language: PhraseLanguage, table: pa.Table, network: TreePlan) -> None:
        self._language, self._table = language, table.combine_chunks()
        self._record_hashes = table["record_hash"].to_numpy()
        self._grammars, on_host = (
            Grammars(language.book, storage.today(), named=language.named_values),
            copy.deepcopy(network).to(HOST),
        )
        self._kind = cache(lambda grammar: _Kind(language, grammar, network, on_host))
        self._device = network.words.weight.device
        self.slots = self.lengths = pc.list_value_length(table["steps"]).to_numpy()

    def batch(self, indices: Sequence[int], rng: random.Random) -> TrainingBatch:
        pairs, lessons = self._table.take(np.asarray(indices)), list[tuple[_Kind, list[Lesson]]]()
        places = pairs["steps"].to_pylist()
        for grammar, rows, cells, _ in self._grammars.read(Records(pairs)):
            kind, automaton = self._kind(grammar), grammar.automaton
            texts = [_perhaps_cut(automaton, kind.steps(places[row]), rng) for row in rows.tolist()]
            # A text ends only when it has nothing left to say, so its record is shown without what it leaves out.
            is_unsaid_FR = np.array([~automaton.marks_PF[steps].any(0) for steps in texts]).T
            entitled_PR = cells.entitled_PR & ~(automaton.marks_PF @ is_unsaid_FR)
            own = []
            for request, steps in zip(
                kind.runner.requests(kind.runner.shapes(cells, entitled_PR), np.arange(len(rows))), texts, strict=True
            ):
                seen = tuple(hidden(each % 2 == 0) if rng.random() < _HIDE_VALUE else each for each in request.seen)
                plan = kind.plan(request, steps)
                own.append(Lesson(request._replace(seen=seen), plan, [*map(kind.tokens.__getitem__, steps), END], plan))
            lessons.append((kind, own))
        return self._batch(lessons)

    @torch.no_grad()
    def rollouts(self, records: int, rng: random.Random) -> tuple[TrainingBatch, list[float]]:
        groups = [same_record(self._record_hashes, rng.randrange(len(self._table))) for _ in range(records)]
        lessons, rewards = list[tuple[_Kind, list[Lesson]]](), list[float]()
        for grammar, rows, cells, _ in self._grammars.read(Records(self._table.take([group[0] for group in groups]))):
            kind, copies, own = self._kind(grammar), np.repeat(np.arange(len(rows)), ROLLOUTS), []
            requests = kind.runner.requests(kind.runner.shapes(cells), copies)
            plan_BT, _, tokens_BT, _ = kind.runner.write(requests, TEMPERATURE)
            plans, tokens = plan_BT.tolist(), tokens_BT.tolist()
            steps = list(map(kind.runner.steps_of, tokens))
            texts = grammar.writer.write(cells.take(copies), Steps.of(steps)).texts.to_pylist()
            pairs = [self._table.take(groups[row]) for row in rows.tolist()]
            references = [References(each["text"].to_pylist()) for each in pairs]
            for number, (request, row) in enumerate(zip(requests, copies.tolist(), strict=True)):
                is_short = len(grammar.automaton.keys_in(steps[number])) < len(request.keys)
                rewards.append(references[row].reward(texts[number], is_faulty=is_short))
                stated = kind.plan(request, kind.steps(rng.choice(pairs[row]["steps"].to_pylist())))
                own.append(Lesson(request, plans[number], tokens[number], stated))
            lessons.append((kind, own))
        return self._batch(lessons).to(self._device), rewards

    def _batch(self, by_kind: Sequence[tuple[_Kind, list[Lesson]]]) -> TrainingBatch:
        lessons = [lesson for _, own in by_kind for lesson in own]
        target_BT = pad([lesson.tokens for lesson in lessons], END, HOST)
        last_BT = nn.functional.pad(target_BT[:, :-1], (1, 0), value=START)
        allowed_BTV = torch.zeros(*target_BT.shape, self._language.vocabulary.writable, dtype=torch.bool, device=HOST)
        coded, done = [], 0
        for kind, own in by_kind:
            mask, requests, rows = (
                kind.on_host.mask,
                [lesson.request for lesson in own],
                slice(done, done := done + len(own)),
            )
            allowance = mask.start([request.entitled for request in requests], [()] * len(own))
            allowed_BTV[rows, :, mask.token_V] = torch.stack(
                [mask.after(allowance, last_B) for last_B in last_BT[rows].T], dim=1
            )
            target_BT[rows], last_BT[rows] = mask.token_V[target_BT[rows]], mask.token_V[last_BT[rows]]
            coded += kind.on_host.coded(requests)
        plan_BT, stated_BT = (
            pad([each.plan for each in lessons], 0, HOST),
            pad([each.stated for each in lessons], 0, HOST),
        )
        allowed_BTV.scatter_(2, target_BT[..., None], True)
        records = by_kind[0][0].on_host.collate(coded)
        return TrainingBatch(records, plan_BT, last_BT, target_BT, last_BT != END, stated_BT, allowed_BTV=allowed_BTV)


def _perhaps_cut(automaton: Automaton, steps: list[int], rng: random.Random) -> list[int]:
    ends = [at + 1 for at, step in enumerate(steps) if not automaton.opens_P[step]]
    return steps[: rng.choice(ends)] if rng.random() < _CUT_SHORT and ends else steps
