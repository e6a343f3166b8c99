"""Pairs, batches and rollouts for a network whose steps are whole phrases."""

import copy
import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor, nn

from treeplan.inference.phrase_runner import PhraseRequest, PhraseRunner
from treeplan.model.network import TreePlan
from treeplan.phrases.automaton import Fields
from treeplan.phrases.language import PhraseLanguage
from treeplan.phrases.realize import realize
from treeplan.records.batch import Records
from treeplan.text.vocabulary import END, START, UNKNOWN
from treeplan.training.batches import HOST, TrainingBatch, pad, same_record
from treeplan.training.reinforce import ROLLOUTS, TEMPERATURE, References

_CUT_SHORT = 0.15
"""How often a text is cut after some phrase, and its record to what is left. It teaches short records."""
_HIDE_VALUE = 0.1


class PhrasePair(NamedTuple):
    fields: Fields
    steps: list[int]
    text: str


class PhraseLessons:
    """Over a table of `study.PAIR_SCHEMA`, with the pairs of one record side by side."""

    def __init__(self, language: PhraseLanguage, table: pa.Table, network: TreePlan) -> None:
        self._steps = language.steps_in(language.automaton)
        if lost := {place for place, step in enumerate(self._steps) if step is None}:
            table = table.filter([lost.isdisjoint(places) for places in table["steps"].to_pylist()])
        self._table, self._automaton = table.combine_chunks(), language.automaton
        self._record_hashes = table["record_hash"].to_numpy()
        self._runner = PhraseRunner(network, language, language.automaton)
        # A runner makes its tensors where its network is. Batches are made on the host, so as not to wait for a GPU.
        self._on_host = PhraseRunner(copy.deepcopy(network).to(HOST), language, language.automaton)
        self._tokens = {step: token for token, step in enumerate(self._runner.mask.steps)}
        self.slots = self.lengths = pc.list_value_length(table["steps"]).to_numpy()

    def batch(self, indices: Sequence[int], rng: random.Random) -> TrainingBatch:
        automaton, requests, plans, targets = self._automaton, [], [], []
        for fields, steps, _ in self._take(indices):
            if rng.random() < _CUT_SHORT:
                ends = [at + 1 for at, step in enumerate(steps) if not automaton.phrases[step].opens]
                steps = steps[: rng.choice(ends)]
            # A text ends only when it has nothing left to say, so its record is shown without what it leaves out.
            entitled, marks = automaton.entitled(fields), {key for step in steps for key in automaton.marks[step]}
            for key in {*automaton.sayable(entitled)} - marks:
                entitled &= ~automaton.stating[key]
            request = self._runner.request(fields, entitled)
            values = tuple(
                (UNKNOWN if rng.random() < _HIDE_VALUE else word, is_list) for word, is_list in request.values
            )
            requests.append(request._replace(values=values))
            plans.append(self._plan(request, steps))
            targets.append([*(self._tokens[step] for step in steps), END])
        plan_BT = pad(plans, 0, HOST)
        return self._batch(requests, plan_BT, pad(targets, END, HOST), plan_BT)

    @torch.no_grad()
    def rollouts(self, records: int, rng: random.Random) -> tuple[TrainingBatch, list[float]]:
        automaton, runner = self._automaton, self._runner
        groups = [self._take(same_record(self._record_hashes, rng.randrange(len(self._table)))) for _ in range(records)]
        own = [runner.request(group[0].fields, automaton.entitled(group[0].fields)) for group in groups]
        requests = [request for request in own for _ in range(ROLLOUTS)]
        plan_BT, _, target_BT, _ = runner.write(requests, TEMPERATURE)
        plan_BT, target_BT = plan_BT.to(HOST), target_BT.to(HOST)
        references, rewards = [References(pair.text for pair in group) for group in groups], []
        for row, tokens in enumerate(target_BT.tolist()):
            fields, steps = groups[row // ROLLOUTS][0].fields, runner.steps_of(tokens)
            is_short = len(automaton.stated(steps)) < len(requests[row].keys)
            text = realize(automaton, steps, fields)[0]
            rewards.append(references[row // ROLLOUTS].reward(text, is_faulty=is_short))
        orders = [
            self._plan(request, rng.choice(groups[row // ROLLOUTS]).steps) for row, request in enumerate(requests)
        ]
        return self._batch(requests, plan_BT, target_BT, pad(orders, 0, HOST)).to(runner.device), rewards

    def _take(self, indices: Sequence[int] | np.ndarray) -> list[PhrasePair]:
        rows = self._table.take(np.asarray(indices))
        records: Any = Records(rows)
        steps: list[Any] = [[self._steps[place] for place in places] for places in rows["steps"].to_pylist()]
        return list(map(PhrasePair, map(self._automaton.fields, records), steps, rows["text"].to_pylist()))

    def _plan(self, request: PhraseRequest, steps: Sequence[int]) -> list[int]:
        return [*(request.keys.index(key) + 1 for key in self._automaton.stated(steps)), 0]

    def _batch(
        self, requests: list[PhraseRequest], plan_BT: Tensor, target_BT: Tensor, stated_BT: Tensor
    ) -> TrainingBatch:
        mask, last_BT = self._on_host.mask, nn.functional.pad(target_BT[:, :-1], (1, 0), value=START)
        allowance = mask.start([request.entitled for request in requests], [()] * len(requests))
        allowed_BTV = torch.stack([mask.after(allowance, last_B) for last_B in last_BT.T], dim=1).scatter_(
            2, target_BT[..., None], True
        )
        return TrainingBatch(
            self._on_host.collate(requests),
            plan_BT,
            last_BT,
            target_BT,
            last_BT != END,
            stated_BT,
            allowed_BTV=allowed_BTV,
        )
