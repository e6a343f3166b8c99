"""Batches and rollouts for a network of free wording."""

import random

import pyarrow as pa
import torch
from torch import nn

from treeplan.inference.constraints import Constraints
from treeplan.model.network import TreePlan
from treeplan.paper.batcher import Batcher
from treeplan.paper.candidates import Candidate, check_candidates
from treeplan.paper.collate import Collator, Request
from treeplan.paper.dataset import Pair
from treeplan.paper.language import FreeLanguage
from treeplan.paper.runner import Runner
from treeplan.settings import ModelSettings, Steering
from treeplan.text.vocabulary import END, START
from treeplan.training.batches import TrainingBatch, pad, same_record
from treeplan.training.reinforce import ROLLOUTS, TEMPERATURE, References


class FreeLessons(Batcher):
    def __init__(self, language: FreeLanguage, table: pa.Table, network: TreePlan, model: ModelSettings) -> None:
        super().__init__(table, Collator(language, model))
        self._constraints = Constraints.of(Steering(), self._lexicon.required)
        self._runner = Runner(network, self.collator, reuse=False, graphs=False)

    @torch.no_grad()
    def rollouts(self, records: int, rng: random.Random) -> tuple[TrainingBatch, list[float]]:
        groups = [self.take(same_record(self.record_hashes, rng.randrange(len(self)))) for _ in range(records)]
        # The shortest record is the user's own; the others have had values added from their text.
        facts = [min((pair.facts for pair in group), key=len) for group in groups for _ in range(ROLLOUTS)]
        requests = [self.collator.request(each, self._constraints) for each in facts]
        inputs, plan_BT, target_BT = self._runner.sample(requests, TEMPERATURE)
        candidates = [
            Candidate(self.collator.detokenize(request, [t for t in tokens if t != END]), finished=END in tokens)
            for request, tokens in zip(requests, target_BT.tolist(), strict=True)
        ]
        references = [References(pair.text for pair in group) for group in groups]
        rewards = [
            references[row // ROLLOUTS].reward(checked.text, is_faulty=bool(checked.faults))
            for row, checked in enumerate(check_candidates(self._lexicon, self._constraints, facts, candidates))
        ]
        last_BT = nn.functional.pad(target_BT[:, :-1], (1, 0), value=START)
        orders = [_stated(request, rng.choice(groups[row // ROLLOUTS])) for row, request in enumerate(requests)]
        stated_BT = pad(orders, 0, self._runner.device)
        return TrainingBatch(inputs, plan_BT, last_BT, target_BT, last_BT != END, stated_BT), rewards


def _stated(request: Request, pair: Pair) -> list[int]:
    """The order of a pair's text, as a plan for the request."""
    choices = {(each.fact.key, each.fact.text): choice for choice, each in enumerate(request.coded, 1)}
    stated = dict.fromkeys((pair.facts[mention.fact].key, pair.facts[mention.fact].text) for mention in pair.mentions)
    return [*(choices[name] for name in stated if name in choices), 0]
