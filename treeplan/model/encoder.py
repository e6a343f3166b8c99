"""Step 1, represent: words within their value, then each attribute as one vector."""

from typing import NamedTuple

from torch import Tensor, nn

from treeplan.model.batch import MAX_NTH, WORD_SHAPES, Batch
from treeplan.model.layers import Embedding, FeedForward, Pooling, SelfAttention, within_values
from treeplan.settings import ModelSettings


class Encoded(NamedTuple):
    words_BND: Tensor
    attrs_BAD: Tensor
    keys_BAD: Tensor
    word_keys_BND: Tensor
    """Key plus position."""


class ValueEncoder(nn.Module):
    def __init__(self, settings: ModelSettings, keys: int, dropout: float) -> None:
        super().__init__()
        self.key = Embedding(keys, settings.width)
        self.nth = Embedding(MAX_NTH, settings.width)
        self.shape = Embedding(WORD_SHAPES, settings.width)
        self.front = Embedding(settings.max_value_words, settings.width)
        self.back = Embedding(settings.max_value_words, settings.width)
        self.dropout = nn.Dropout(dropout)
        self.attention = SelfAttention(settings, dropout)
        self.feed_forward = FeedForward(settings, dropout)
        self.norm = nn.LayerNorm(settings.width)
        self.pool = Pooling(settings)

    def forward(self, batch: Batch, embedded_BND: Tensor) -> Encoded:
        keys_BAD = self.key(batch.key_BA) + self.nth(batch.nth_BA)
        # Positions count from both ends, so that the last word of a value is known to be the last.
        word_keys_BND = batch.to_slots(keys_BAD) + self.front(batch.front_BN) + self.back(batch.back_BN)
        words_BND = self.dropout(embedded_BND + self.shape(batch.word_shape_BN) + word_keys_BND)
        words_BND = self.norm(self.feed_forward(within_values(batch, self.attention, words_BND)))
        return Encoded(words_BND, self.pool(words_BND, batch), keys_BAD, word_keys_BND)
