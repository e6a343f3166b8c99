"""Tree-PLAN: represent, plan, tune, generate."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from treeplan.model.batch import Batch
from treeplan.model.decoder import Decoder, Memory, Mixture
from treeplan.model.encoder import Encoded, ValueEncoder
from treeplan.model.layers import Cursor, Embedding
from treeplan.model.planner import AT_WILL, FREE, Ending, Planner, ranks
from treeplan.model.tuner import Tuner
from treeplan.settings import ModelSettings
from treeplan.text.vocabulary import Vocabulary


class Language(Protocol):
    """What was learnt from the pairs before the network."""

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def max_words(self) -> int: ...

    @property
    def summary(self) -> dict[str, float]: ...

    @property
    def ties_sentences(self) -> bool: ...


class TreePlan(nn.Module):
    def __init__(self, settings: ModelSettings, language: Language, dropout: float = 0.0) -> None:
        super().__init__()
        vocabulary = language.vocabulary
        self.words = Embedding(len(vocabulary.words), settings.width)
        self.encoder = ValueEncoder(settings, len(vocabulary.keys), dropout)
        self.planner = Planner(settings, dropout) if settings.planner else None
        self.ties_sentences = language.ties_sentences and settings.planner and settings.tuner
        self.tuner = Tuner(settings, len(vocabulary.keys), dropout, in_plan_order=self.ties_sentences)
        self.decoder = Decoder(settings, vocabulary.writable, language.max_words, dropout)

    def represent(self, batch: Batch) -> Encoded:
        return self.encoder(batch, self.words(batch.word_BN))

    def plan(
        self,
        batch: Batch,
        encoded: Encoded,
        openings: Sequence[tuple[int, ...]],
        required_BA: Tensor,
        temperature: float = 0.0,
        ending: Ending = AT_WILL,
    ) -> tuple[Tensor, Tensor | None]:
        """`Planner.choose`, after each record's forced first choices. Without a planner, every plan is empty."""
        if not self.planner:
            return torch.zeros_like(batch.key_BA[:, :1]), None
        forced = np.full(batch.key_BA.shape, FREE)
        for row, opening in enumerate(openings):
            if opening:
                forced[row, : len(opening)] = opening[: forced.shape[1]]
        forced_BT = torch.from_numpy(forced).to(required_BA.device)
        options = self.planner.options(encoded.attrs_BAD, batch.real_BA)
        return self.planner.choose(options, forced_BT, required_BA, temperature, ending)

    def tune(self, batch: Batch, encoded: Encoded, plan_BT: Tensor) -> tuple[Memory, Tensor]:
        """What the decoder reads, and the merging attention BLAA."""
        rank_BA = ranks(plan_BT, batch.key_BA.shape[1]) if self.planner else torch.zeros_like(batch.key_BA)
        tuned, ties_BLAA = self.tuner(batch, encoded, rank_BA)
        return self.decoder.remember(batch, tuned), ties_BLAA

    def write(
        self, memory: Memory, last_BT: Tensor, caches: Sequence[Tensor] = (), at: Cursor | None = None
    ) -> Mixture:
        return self.decoder(memory, self.words, last_BT, caches, at)
