"""Polishing by REINFORCE: the model writes each record several times, and learns from its better texts."""

import copy
import math
import random
from collections import Counter
from operator import itemgetter

import torch
from torch import Tensor, nn

from treeplan.inference.candidates import Candidate
from treeplan.inference.collate import Collator, Request
from treeplan.inference.decoding import State, sample
from treeplan.inference.fill import fill
from treeplan.inference.free_engine import check_offers
from treeplan.inference.runner import mask
from treeplan.inference.shapes import Constraints, Shapes
from treeplan.metrics.overlap import ngrams
from treeplan.model.batch import Batch
from treeplan.model.network import TreePlan
from treeplan.model.planner import FREE
from treeplan.settings import Steering
from treeplan.text.tokens import folded_words
from treeplan.text.vocabulary import END, START
from treeplan.training.batches import TrainingBatch, pad
from treeplan.training.dataset import Dataset, Pair
from treeplan.training.loss import represent_once, text_likelihood

ROLLOUTS = 6
"""Texts drawn for each record."""
TEMPERATURE = 0.7
FAULT = 0.15
"""What failing the check costs, where a text that equals a reference earns 1."""


class Rollouts:
    def __init__(self, network: TreePlan, collator: Collator) -> None:
        self.network, self.collator, self.lexicon = network, collator, collator.language.lexicon
        self.unpolished = copy.deepcopy(network).eval().requires_grad_(False)
        self.constraints = Constraints.of(Steering(), self.lexicon.required)

    @torch.no_grad()
    def batch(self, pairs: Dataset, records: int, rng: random.Random, device: torch.device) -> TrainingBatch:
        groups = [pairs.same_record(rng.randrange(len(pairs))) for _ in range(records)]
        # The shortest record is the user's own; the others have had values added from their text.
        facts = [min((pair.facts for pair in group), key=len) for group in groups for _ in range(ROLLOUTS)]
        requests = [self.collator.request(each, self.constraints) for each in facts]
        inputs = self.collator.collate([request.coded for request in requests], device)
        plan_BT, target_BT = self._write(inputs, requests)
        offers = {
            row: Candidate(
                self.collator.detokenize(requests[row], [t for t in tokens if t != END]), finished=END in tokens
            )
            for row, tokens in enumerate(target_BT.tolist())
        }
        verdicts = check_offers(self.lexicon, Shapes(facts, list(offers), self.constraints, list(offers)), offers)
        references = [References([folded_words(pair.text) for pair in group]) for group in groups]
        texts = (fill(offer.template, facts[row], self.lexicon) for row, offer in offers.items())
        rewards = [
            references[row // ROLLOUTS].bleu(folded_words(text)) - FAULT * bool(verdicts[row].faults)
            for row, text in enumerate(texts)
        ]
        last_BT = nn.functional.pad(target_BT[:, :-1], (1, 0), value=START)
        orders = [_stated(request, rng.choice(groups[row // ROLLOUTS])) for row, request in enumerate(requests)]
        batch = TrainingBatch(inputs, plan_BT, last_BT, target_BT, last_BT != END, pad(orders, 0, device))
        return with_rewards(batch, rewards, self.unpolished)

    def _write(self, inputs: Batch, requests: list[Request]) -> tuple[Tensor, Tensor]:
        encoded, planner = self.network.represent(inputs), self.network.planner
        plan_BT = torch.zeros_like(inputs.key_BA[:, :1])
        if planner:
            required_BA = mask([request.required for request in requests], inputs.key_BA.shape[1], plan_BT.device)
            options = planner.options(encoded.attrs_BAD, inputs.real_BA)
            plan_BT, _ = planner.choose(options, torch.full_like(inputs.key_BA, FREE), required_BA, TEMPERATURE)
        memory, _ = self.network.tune(inputs, encoded, plan_BT)
        state = State.start(self.network, memory, None, 1, self.collator.language.max_words)
        return plan_BT, sample(self.network, state, TEMPERATURE)


def _stated(request: Request, pair: Pair) -> list[int]:
    """The order of a pair's text, as a plan for the request."""
    choices = {(each.fact.key, each.fact.text): choice for choice, each in enumerate(request.coded, 1)}
    stated = dict.fromkeys((pair.facts[mention.fact].key, pair.facts[mention.fact].text) for mention in pair.mentions)
    return [*(choices[name] for name in stated if name in choices), 0]


def with_rewards(batch: TrainingBatch, rewards: list[float], unpolished: TreePlan) -> TrainingBatch:
    reward_RK = torch.tensor(rewards, device=batch.plan_BT.device).view(-1, ROLLOUTS)
    unpolished_B, _ = text_likelihood(unpolished, batch, represent_once(unpolished, batch.inputs, ROLLOUTS))
    return batch._replace(reward_RK=reward_RK, unpolished_B=unpolished_B)


class References:
    def __init__(self, texts: list[list[str]]) -> None:
        self._lengths = list(map(len, texts))
        self._ngrams = [_most_of_each([ngrams(text, size) for text in texts]) for size in range(1, 5)]

    def bleu(self, words: list[str]) -> float:
        """Of one text, with one added to every count."""
        precision = 1.0
        for size, allowed in enumerate(self._ngrams, 1):
            precision *= ((ngrams(words, size) & allowed).total() + 1) / (max(0, len(words) - size + 1) + 1)
        nearest = min(self._lengths, key=lambda length: (abs(length - len(words)), length))
        return float(precision**0.25 * math.exp(min(0, 1 - nearest / max(1, len(words)))))


def _most_of_each(counters: list[Counter]) -> Counter:
    """Their union. `|` would walk through all that it holds for each counter."""
    return Counter(dict(sorted((item for counter in counters for item in counter.items()), key=itemgetter(1))))
