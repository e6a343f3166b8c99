"""Batches and rollouts for a network whose steps are whole phrases."""

import random
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import nn

from treeplan import storage
from treeplan.inference.phrase_input import PhraseRequest, hidden
from treeplan.inference.phrase_runner import PhraseRunner, collate
from treeplan.model.network import TreePlan
from treeplan.phrases.automaton import Steps
from treeplan.phrases.grammar import Grammars
from treeplan.phrases.language import PhraseLanguage
from treeplan.records.batch import Records
from treeplan.text.vocabulary import END, START
from treeplan.training.batches import HOST, TrainingBatch, pad, same_record
from treeplan.training.reinforce import ROLLOUTS, TEMPERATURE, References

_HIDE_VALUE, _HIDE_ALL_VALUES, _HIDE_KEY = 0.07, 0.04, 0.03
"""How often, so that the network can do with a new value, a new kind and a new key."""


class Lesson(NamedTuple):
    """A row of `retelling.pairs.PAIR_SCHEMA`, as far as the network learns from it."""

    keys: list[int]
    seen: list[int]
    plan: list[int]
    joined: list[bool]
    choices: list[list[int]]


class PhraseLessons:
    """The pairs of one record lie side by side in the table."""

    def __init__(self, language: PhraseLanguage, table: pa.Table, network: TreePlan) -> None:
        self._language, self._network = language, network
        self._lessons = table.select(Lesson._fields).combine_chunks()
        self._pairs = table.drop_columns(list(Lesson._fields)).filter(table["text"].is_valid()).combine_chunks()
        self.slots, self.lengths = (pc.list_value_length(table[name]).to_numpy() for name in ("keys", "choices"))
        self._runner = cache(lambda grammar: PhraseRunner(network, language, grammar))

    def batch(self, indices: Sequence[int], rng: random.Random) -> TrainingBatch:
        lessons = [Lesson(**row) for row in self._lessons.take(np.asarray(indices)).to_pylist()]
        for lesson in lessons:
            share = 1 if rng.random() < _HIDE_ALL_VALUES else _HIDE_VALUE
            lesson.seen[:] = (hidden(each % 2 == 0) if rng.random() < share else each for each in lesson.seen)
            if self._language.chooses:
                lesson.keys[:] = (key * (rng.random() >= _HIDE_KEY) for key in lesson.keys)
        return self._batch(lessons)

    @torch.no_grad()
    def rollouts(self, records: int, rng: random.Random) -> tuple[TrainingBatch, list[float]]:
        hashes, lessons, rewards = self._pairs["record_hash"].to_numpy(), list[Lesson](), list[float]()
        groups = [same_record(hashes, rng.randrange(len(hashes))) for _ in range(records)]
        for grammar, rows, cells, _ in self._grammars.read(Records(self._pairs.take([group[0] for group in groups]))):
            runner, copies = self._runner(grammar), np.repeat(np.arange(len(rows)), ROLLOUTS)
            requests = runner.input.requests(runner.input.shapes(cells), copies)
            own, steps = _sample(runner, requests)
            texts = grammar.writer.write(cells.take(copies), Steps.of(steps)).texts.to_pylist()
            references = [References(self._pairs["text"].take(groups[row]).to_pylist()) for row in rows.tolist()]
            for lesson, own_steps, text, row in zip(own, steps, texts, copies.tolist(), strict=True):
                is_short = len(grammar.automaton.keys_in(own_steps)) < len(lesson.plan)
                rewards.append(references[row].reward(text, is_faulty=is_short))
            lessons += own
        return self._batch(lessons).to(self._network.words.weight.device), rewards

    @cached_property
    def _grammars(self) -> Grammars:
        return Grammars(self._language.book, storage.today(), named=self._language.named_values)

    def _batch(self, lessons: Sequence[Lesson]) -> TrainingBatch:
        target_BT = pad([[own[0] for own in lesson.choices] + [END] for lesson in lessons], END, HOST)
        last_BT = nn.functional.pad(target_BT[:, :-1], (1, 0), value=START)
        allowed_BTV = np.zeros((*target_BT.shape, self._language.vocabulary.writable), bool)
        allowed_BTV[..., END] = target_BT.numpy() == END
        for row, lesson in enumerate(lessons):
            for step, tokens in enumerate(lesson.choices):
                allowed_BTV[row, step, tokens] = True
        plan_BT = pad([[*lesson.plan, 0] for lesson in lessons], 0, HOST)
        joined_BT = pad([[*lesson.joined, False] for lesson in lessons], False, HOST)
        inputs = collate([np.array([lesson.keys, lesson.seen]).T for lesson in lessons], self._language, HOST)
        batch = TrainingBatch(inputs, plan_BT, last_BT, target_BT, last_BT != END, plan_BT)
        return batch._replace(allowed_BTV=torch.from_numpy(allowed_BTV), joined_BT=joined_BT)


def _sample(runner: PhraseRunner, requests: Sequence[PhraseRequest]) -> tuple[list[Lesson], list[tuple[int, ...]]]:
    """A text of the network's own for each request: as a lesson, and as steps."""
    plan_BT, _, joined_BT, tokens_BT, _ = runner.write(requests, TEMPERATURE)
    allowance, last_BT = (
        runner.allowance(requests, plan_BT, joined_BT),
        nn.functional.pad(tokens_BT[:, :-1], (1, 0), value=START),
    )
    allowed_BTV = torch.stack([runner.mask.after(allowance, last_B) for last_B in last_BT.T], dim=1).cpu().numpy()
    joins = (plan_BT if joined_BT is None else joined_BT).bool().tolist()
    token_V, lessons, steps = runner.mask.token_V.cpu().numpy(), [], []
    for request, plan, joined, tokens, allowed_TV in zip(
        requests, plan_BT.tolist(), joins, tokens_BT.tolist(), allowed_BTV, strict=True
    ):
        choices = [
            [token_V[token], *token_V[allowed_V]]
            for token, allowed_V in zip(tokens, allowed_TV, strict=True)
            if token != END
        ]
        keys, plan = runner.input.key_ids[list(request.keys)].tolist(), list(filter(None, plan))
        lessons.append(Lesson(keys, list(request.seen), plan, joined[: max(0, len(plan) - 1)], choices))
        steps.append(runner.steps_of(tokens))
    return lessons, steps
