"""The Transformer parts that the encoder, planner, tuner and decoder share."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from treeplan.model.batch import Batch
from treeplan.model.linear import Linear
from treeplan.settings import ModelSettings

NEVER = -1e9


def bias(mask: Tensor) -> Tensor:
    return (~mask).float() * NEVER


def softmax(scores: Tensor) -> Tensor:
    """Over the last dimension. On a CPU, torch's own is five times slower on rows shorter than a vector register."""
    if scores.shape[-1] >= 16 or scores.is_cuda:
        return scores.softmax(-1)
    odds = (scores - scores.detach().amax(-1, keepdim=True)).clamp_(min=-40).exp_()
    return odds / odds.sum(-1, keepdim=True)


def argmax(scores: Tensor) -> Tensor:
    """Over the last dimension. On a CPU, NumPy's is ten times as fast as torch's."""
    return torch.from_numpy(scores.detach().numpy().argmax(-1)) if scores.is_cpu else scores.argmax(-1)


class Embedding(nn.Embedding):
    """Small weights, scaled up on the way in: they learn quickly, and the word table can double as the output layer."""

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=self.embedding_dim**-0.5)

    def forward(self, ids: Tensor) -> Tensor:
        return super().forward(ids).mul_(0.5 * self.embedding_dim**0.5)


class Heads:
    """Splits vectors into heads. The heads of a set share their keys and values, which keeps the cache small."""

    def __init__(self, settings: ModelSettings) -> None:
        self.sets = settings.key_heads
        self.per_set = settings.heads // settings.key_heads
        self.width = settings.width // settings.heads
        self.key_width = self.sets * self.width
        self.scale = self.width**-0.5

    def split(self, x_BTD: Tensor) -> Tensor:
        """Queries become BGQE, with the heads of one step side by side; keys and values become BGTE."""
        records, steps, _ = x_BTD.shape
        return x_BTD.view(records, steps, self.sets, -1).transpose(1, 2).reshape(records, self.sets, -1, self.width)

    def merge(self, x_BGQE: Tensor) -> Tensor:
        records, _, queries, _ = x_BGQE.shape
        steps = queries // self.per_set
        return x_BGQE.view(records, self.sets, steps, -1).transpose(1, 2).reshape(records, steps, -1)

    def per_query(self, x_BTS: Tensor) -> Tensor:
        """A mask or weight for each step, made to fit scores of shape BGQS."""
        return (x_BTS if x_BTS.shape[1] == 1 else x_BTS.repeat_interleave(self.per_set, dim=1))[:, None]

    def attend(self, queries_BGQE: Tensor, keys_BGSE: Tensor, values_BGSE: Tensor, bias_BTS: Tensor | None) -> Tensor:
        scores_BGQS = (queries_BGQE @ keys_BGSE.mT).mul_(self.scale)
        if bias_BTS is not None:
            scores_BGQS = scores_BGQS + self.per_query(bias_BTS)
        return self.merge(softmax(scores_BGQS) @ values_BGSE)


class Cursor(NamedTuple):
    """Where a cached step stands."""

    step_1: Tensor
    reach: int
    """How much of the cache is read: the steps so far, or all of it where shapes must stay fixed."""
    bias_11T: Tensor | None
    """Hides the steps within reach that are still to come."""


class SelfAttention(nn.Module):
    def __init__(self, settings: ModelSettings, dropout: float) -> None:
        super().__init__()
        self.heads = Heads(settings)
        self.norm = nn.LayerNorm(settings.width)
        self.query = Linear(settings.width, settings.width)
        self.key_value = Linear(settings.width, 2 * self.heads.key_width)
        self.out = Linear(settings.width, settings.width)
        self.dropout = nn.Dropout(dropout)

    def new_cache(self, rows: int, steps: int, like: Tensor) -> Tensor:
        return like.new_zeros(rows, self.heads.sets, steps, 2 * self.heads.width)

    def forward(
        self, x_BTD: Tensor, bias_BTT: Tensor | None, cache: Tensor | None = None, at: Cursor | None = None
    ) -> Tensor:
        """With a cache, `x` holds one step of each row, which attends to that row's steps so far."""
        heads, normed_BTD = self.heads, self.norm(x_BTD)
        if at is not None:
            normed_BTD = normed_BTD.flatten(0, 1)[:, None]
        both = self.key_value(normed_BTD).unflatten(2, (heads.sets, -1)).transpose(1, 2)
        if cache is not None and at is not None:
            both, bias_BTT = cache.index_copy_(2, at.step_1, both.to(cache.dtype))[:, :, : at.reach], at.bias_11T
        keys_BGSE, values_BGSE = both.chunk(2, dim=-1)
        attended = heads.attend(heads.split(self.query(normed_BTD)), keys_BGSE, values_BGSE, bias_BTT)
        return x_BTD + self.dropout(self.out(attended)).view_as(x_BTD)

    def alone(self, x_BTD: Tensor) -> Tensor:
        """The same where each step can attend only to itself, which needs no query."""
        values_BTG1E = self.key_value(self.norm(x_BTD)).unflatten(2, (self.heads.sets, 2, -1))[:, :, :, 1:]
        return x_BTD + self.dropout(self.out(values_BTG1E.expand(-1, -1, -1, self.heads.per_set, -1).flatten(2)))


class FeedForward(nn.Module):
    def __init__(self, settings: ModelSettings, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(settings.width)
        self.up = Linear(settings.width, settings.feed_forward)
        self.down = Linear(settings.feed_forward, settings.width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x_BTD: Tensor) -> Tensor:
        return x_BTD + self.dropout(self.down(self.up(self.norm(x_BTD)).relu_()))


class Pooling(nn.Module):
    """An attribute is the weighted sum of its words, with weights `softmax(u · tanh(W v + b))`."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.hidden = Linear(settings.width, settings.width // settings.heads)
        self.context = Linear(settings.width // settings.heads, 1, bias=False)

    def forward(self, words_BND: Tensor, batch: Batch) -> Tensor:
        if batch.is_flat:
            return words_BND
        scores_B1N = self.context(self.hidden(words_BND).tanh_()).mT
        return softmax(scores_B1N + bias(batch.members())) @ words_BND


def within_values(batch: Batch, attention: SelfAttention, words_BND: Tensor) -> Tensor:
    return attention.alone(words_BND) if batch.is_flat else attention(words_BND, bias(batch.siblings()))


def causal_bias(steps: int, device: torch.device) -> Tensor:
    return bias(torch.ones(1, steps, steps, dtype=torch.bool, device=device).tril())
