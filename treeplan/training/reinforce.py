"""Polishing by REINFORCE: the model writes each record several times, and learns from its better texts."""

import math
from collections import Counter
from collections.abc import Iterable
from operator import itemgetter

import torch

from treeplan.metrics.overlap import ngrams
from treeplan.model.network import TreePlan
from treeplan.text.tokens import folded_words
from treeplan.training.batches import TrainingBatch
from treeplan.training.loss import represent_once, text_likelihood

ROLLOUTS = 6
"""Texts drawn for each record."""
TEMPERATURE = 0.7
FAULT = 0.15
"""What failing the check costs, where a text that equals a reference earns 1."""


@torch.no_grad()
def with_rewards(batch: TrainingBatch, rewards: list[float], unpolished: TreePlan) -> TrainingBatch:
    reward_RK = torch.tensor(rewards, device=batch.plan_BT.device).view(-1, ROLLOUTS)
    unpolished_B, _ = text_likelihood(unpolished, batch, represent_once(unpolished, batch.inputs, ROLLOUTS))
    return batch._replace(reward_RK=reward_RK, unpolished_B=unpolished_B)


class References:
    def __init__(self, references: Iterable[str]) -> None:
        texts = list(map(folded_words, references))
        self._lengths = list(map(len, texts))
        self._ngrams = [_most_of_each([ngrams(text, size) for text in texts]) for size in range(1, 5)]

    def reward(self, text: str, *, is_faulty: bool) -> float:
        """The text's BLEU, with one added to every count, less the cost of a fault."""
        words, precision = folded_words(text), 1.0
        for size, allowed in enumerate(self._ngrams, 1):
            precision *= ((ngrams(words, size) & allowed).total() + 1) / (max(0, len(words) - size + 1) + 1)
        nearest = min(self._lengths, key=lambda length: (abs(length - len(words)), length))
        return float(precision**0.25 * math.exp(min(0, 1 - nearest / max(1, len(words))))) - FAULT * is_faulty


def _most_of_each(counters: list[Counter]) -> Counter:
    """Their union. `|` would walk through all that it holds for each counter."""
    return Counter(dict(sorted((item for counter in counters for item in counter.items()), key=itemgetter(1))))
