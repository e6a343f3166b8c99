"""Step 4, generate: a Transformer decoder with dual attention, which writes a word or copies one."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from treeplan.model.batch import Batch
from treeplan.model.encoder import Encoded
from treeplan.model.layers import Cursor, Embedding, FeedForward, Heads, SelfAttention, bias, causal_bias, softmax
from treeplan.model.linear import Linear, linear
from treeplan.settings import ModelSettings
from treeplan.text.vocabulary import UNKNOWN

SCORE_LIMIT = 25.0


class Memory(NamedTuple):
    """A record, projected once for all steps and beams. Every tensor has the records first."""

    token_BN: Tensor
    gist_B1D: Tensor
    """Which keys the record has, and their ranks. Attention finds what is there; this also tells what is not."""
    fed_BND: Tensor
    """What the decoder is told about a slot that it has just copied."""
    copy_keys_BNE: Tensor
    continues_B1N: Tensor
    """1 where a slot goes on with the value of the slot before it."""
    bias_B1N: Tensor
    bias_B1A: Tensor
    members_BAN: Tensor
    keys_BLGSE: Tensor
    """For each decoder layer; S is the attributes, then the slots."""
    values_BLGNE: Tensor

    def select(self, rows: Tensor) -> "Memory":
        return Memory(*(part.index_select(0, rows) for part in self))


class Mixture(NamedTuple):
    """The distribution of the next token, in fp32: rounding would lose the small terms of the sum."""

    logits_BTV: Tensor
    copy_BTN: Tensor
    gate_BT1: Tensor
    """The log-odds of copying."""

    def log_likelihood(self, token_BN: Tensor, target_BT: Tensor) -> Tensor:
        size = self.logits_BTV.shape[-1]
        written_BT = self.logits_BTV.log_softmax(-1).gather(2, target_BT.clamp(max=size - 1)[..., None])[..., 0].exp()
        copied_BT = (self.copy_BTN * (token_BN[:, None] == target_BT[..., None])).sum(-1)
        gate_BT = self.gate_BT1[..., 0]
        return ((-gate_BT).sigmoid() * written_BT * (target_BT < size) + gate_BT.sigmoid() * copied_BT + 1e-12).log()

    def spread(self) -> Tensor:
        """BT: the mean log-probability of all words, which label smoothing rewards."""
        return self.logits_BTV.mean(-1) - self.logits_BTV.logsumexp(-1)

    def probabilities(self, token_BN: Tensor) -> Tensor:
        """Over the V words, then the N slots."""
        written_BTV = self.logits_BTV.softmax(-1).mul_((-self.gate_BT1).sigmoid())
        copied_BTN = self.copy_BTN * self.gate_BT1.sigmoid()
        both = torch.cat([written_BTV, torch.zeros_like(copied_BTN)], dim=-1)
        return both.scatter_add_(2, token_BN[:, None].expand_as(copied_BTN), copied_BTN)


class DualAttention(nn.Module):
    """A softmax over the attributes, times a softmax over the words within each attribute."""

    def __init__(self, settings: ModelSettings, dropout: float) -> None:
        super().__init__()
        width = settings.width
        self.heads = Heads(settings)
        self.norm = nn.LayerNorm(width)
        self.query = Linear(width, width)
        self.attr_key = Linear(width, self.heads.key_width, bias=False)
        self.word_key = Linear(width, self.heads.key_width, bias=False)
        self.value = Linear(width, self.heads.key_width)
        self.out = Linear(width, width)
        self.dropout = nn.Dropout(dropout)

    def project(self, attr_keys_BAD: Tensor, word_keys_BND: Tensor, words_BND: Tensor) -> tuple[Tensor, Tensor]:
        keys_BSE = torch.cat([self.attr_key(attr_keys_BAD), self.word_key(word_keys_BND)], dim=1) * self.heads.scale
        return self.heads.split(keys_BSE), self.heads.split(self.value(words_BND))

    def forward(self, x_BTD: Tensor, memory: Memory, layer: int) -> Tensor:
        members_B1AN, attributes = memory.members_BAN[:, None], memory.members_BAN.shape[1]
        scores_BGQS = (self.heads.split(self.query(self.norm(x_BTD))) @ memory.keys_BLGSE[:, layer].mT).float()
        attrs_BGQA = softmax(scores_BGQS[..., :attributes] + memory.bias_B1A[:, None])
        # All the softmaxes within attributes at once. The limit stands in for subtracting each one's maximum.
        odds_BGQN = scores_BGQS[..., attributes:].clamp(-SCORE_LIMIT, SCORE_LIMIT).exp()
        weights_BGQN = odds_BGQN * ((attrs_BGQA / (odds_BGQN @ members_B1AN.mT + 1e-14)) @ members_B1AN)
        return x_BTD + self.dropout(self.out(self.heads.merge(weights_BGQN @ memory.values_BLGNE[:, layer])))


class DecoderLayer(nn.Module):
    def __init__(self, settings: ModelSettings, dropout: float) -> None:
        super().__init__()
        self.attention = SelfAttention(settings, dropout)
        self.dual = DualAttention(settings, dropout)
        self.feed_forward = FeedForward(settings, dropout)


class Decoder(nn.Module):
    def __init__(self, settings: ModelSettings, writable: int, max_words: int, dropout: float) -> None:
        super().__init__()
        width = settings.width
        self.writable = writable
        self.copy_width = width // 2
        self.position = Embedding(max_words + 1, width)
        self.feed = Linear(width, width)
        self.dropout = nn.Dropout(dropout)
        self.blocks = [DecoderLayer(settings, dropout) for _ in range(settings.decoder_layers)]
        self.layers = nn.ModuleList(self.blocks)
        self.norm = nn.LayerNorm(width)
        self.word_bias = nn.Parameter(torch.zeros(writable))
        self.copy_key = Linear(width, self.copy_width, bias=False)
        self.copy_query = Linear(width, self.copy_width + 3)

    def remember(self, batch: Batch, encoded: Encoded) -> Memory:
        # The paper's keys are the attribute's key, and key plus position. We add the tuned encodings to them.
        attr_keys_BAD, word_keys_BND = encoded.keys_BAD + encoded.attrs_BAD, encoded.word_keys_BND + encoded.words_BND
        projected = [layer.dual.project(attr_keys_BAD, word_keys_BND, encoded.words_BND) for layer in self.blocks]
        real_B1A = batch.real_BA[:, None].float()
        return Memory(
            batch.token_BN,
            (real_B1A * real_B1A.sum(-1, keepdim=True).rsqrt()) @ encoded.keys_BAD,
            self.feed(encoded.words_BND),
            self.copy_key(word_keys_BND) * self.copy_width**-0.5,
            (batch.front_BN > 0).float()[:, None],
            bias(batch.real_BN[:, None]),
            bias(batch.real_BA[:, None]),
            batch.members().float(),
            *(torch.stack(parts, dim=1) for parts in zip(*projected, strict=True)),
        )

    def new_caches(self, memory: Memory, beams: int, steps: int) -> list[Tensor]:
        """The keys and values of each layer, then how often each slot has been written."""
        records, slots = memory.token_BN.shape
        caches = [layer.attention.new_cache(records * beams, steps, memory.fed_BND) for layer in self.blocks]
        return [*caches, memory.bias_B1N.new_zeros(records * beams, slots)]

    def forward(
        self, memory: Memory, words: Embedding, last_BT: Tensor, caches: Sequence[Tensor] = (), at: Cursor | None = None
    ) -> Mixture:
        """What follows each token of `last`. With caches, T counts the beams of one step instead of steps.

        `words` is shared by the input and the output.
        """
        source_BTN = (memory.token_BN[:, None] == last_BT[..., None]).float()
        source_BTN = source_BTN / source_BTN.sum(-1, keepdim=True).clamp(min=1)
        x_BTD = words(torch.where(last_BT < self.writable, last_BT, UNKNOWN)) + source_BTN @ memory.fed_BND
        x_BTD = self.states(memory, x_BTD, caches, at)
        logits_BTV = self.logits(x_BTD, memory.gist_B1D, words, slice(self.writable))
        query_BTE, scalars_BT3 = self.copy_query(x_BTD).split([self.copy_width, 3], dim=-1)
        gate_BT1, onward_BT1, again_BT1 = scalars_BT3.float().split(1, dim=-1)
        # The word after the one just copied gets a lead, so that long values come out in order, and once.
        follows_BTN = source_BTN.roll(1, dims=-1) * memory.continues_B1N
        used_BTN = caches[-1].view_as(source_BTN).add_(source_BTN) if at else source_BTN.cumsum(1)
        scores_BTN = (query_BTE @ memory.copy_keys_BNE.mT).float() + memory.bias_B1N
        scores_BTN = scores_BTN + (onward_BT1 + 2) * follows_BTN + (again_BT1 - 3) * used_BTN.clamp(max=2)
        return Mixture(logits_BTV.float(), softmax(scores_BTN), gate_BT1)

    def states(self, memory: Memory, x_BTD: Tensor, caches: Sequence[Tensor], at: Cursor | None) -> Tensor:
        """From the embedded tokens through all layers."""
        step_T = at.step_1 if at else torch.arange(x_BTD.shape[1], device=x_BTD.device)
        x_BTD = self.dropout(x_BTD + self.position(step_T) + memory.gist_B1D)
        bias_1TT = None if at else causal_bias(len(step_T), x_BTD.device)
        for number, layer in enumerate(self.blocks):
            x_BTD = layer.attention(x_BTD, bias_1TT, caches[number] if at else None, at)
            x_BTD = layer.feed_forward(layer.dual(x_BTD, memory, number))
        return self.norm(x_BTD)

    def logits(self, x_BTD: Tensor, gist_B1D: Tensor, words: Embedding, tokens: Tensor | slice) -> Tensor:
        """The output layer, for only these tokens."""
        return linear(x_BTD + 0.5 * self.dropout(gist_B1D), words.weight[tokens], self.word_bias[tokens])
