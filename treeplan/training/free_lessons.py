"""Batches and rollouts for a network of free wording."""

import random
from collections.abc import Sequence

import pyarrow as pa

from treeplan.inference.collate import Collator
from treeplan.model.network import TreePlan
from treeplan.paper.language import Language
from treeplan.settings import ModelSettings
from treeplan.training.batches import HOST, Batcher, TrainingBatch
from treeplan.training.dataset import Dataset
from treeplan.training.reinforce import Rollouts


class FreeLessons(Dataset):
    polish_records = 12
    """In a step, over all workers."""

    def __init__(self, language: Language, table: pa.Table, network: TreePlan, model: ModelSettings) -> None:
        super().__init__(table, language.lexicon)
        collator, self._device = Collator(language, model), network.words.weight.device
        self._batcher, self._rollouts = Batcher(collator, self), Rollouts(network, collator)
        self.unpolished = self._rollouts.unpolished

    def batch(self, indices: Sequence[int], rng: random.Random) -> TrainingBatch:
        return self._batcher.batch(self.take(indices), rng, HOST)

    def rollouts(self, records: int, rng: random.Random) -> TrainingBatch:
        return self._rollouts.batch(self, records, rng, self._device)
