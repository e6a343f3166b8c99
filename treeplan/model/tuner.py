"""Step 3, tune: related attributes merge layer by layer, like a tree, and pass what they learn to their words."""

import torch
from torch import Tensor, nn

from treeplan.model.batch import Batch
from treeplan.model.encoder import Encoded
from treeplan.model.layers import Embedding, FeedForward, Heads, Pooling, SelfAttention, bias, softmax, within_values
from treeplan.model.linear import Linear
from treeplan.settings import ModelSettings

EPS = 1e-9
_LIST_REST = 3


class TuningLayer(nn.Module):
    def __init__(self, settings: ModelSettings, dropout: float) -> None:
        super().__init__()
        width = settings.width
        self.heads = Heads(settings)
        self.affinity = Linear(width, width, bias=False)
        self.query = Linear(width, width)
        self.key = Linear(width, self.heads.key_width)
        self.gate = Linear(2 * width, 1)
        self.attention = SelfAttention(settings, dropout)
        self.feed_forward = FeedForward(settings, dropout)
        self.norm = nn.LayerNorm(width)
        self.pool = Pooling(settings)

    def merge(self, attrs_BAD: Tensor, keys_BAD: Tensor, ties_BAA: Tensor, others_BAA: Tensor) -> Tensor:
        """Tie related attributes closer. A tie never loosens, so the layers form a tree."""
        scores_BAA = (self.affinity(attrs_BAD) @ keys_BAD.mT).float() * attrs_BAD.shape[-1] ** -0.5
        wants_BAA = softmax(scores_BAA + bias(others_BAA))
        # EPS: sqrt has no gradient at 0. The mask empties the row of an attribute that has no others.
        mutual_BAA = (wants_BAA * wants_BAA.mT + EPS).sqrt().clamp(max=1) * (others_BAA & ~_itself(others_BAA))
        return ties_BAA + (1 - ties_BAA) * mutual_BAA

    def mix(self, attrs_BAD: Tensor, keys_BAD: Tensor, ties_BAA: Tensor, real_BA: Tensor) -> Tensor:
        """Each attribute attends to the others only as far as it is tied to them."""
        heads, (records, attributes, width) = self.heads, attrs_BAD.shape
        scores_BGQA = heads.split(self.query(attrs_BAD)) @ heads.split(self.key(keys_BAD)).mT * heads.scale
        weights_BGQA = softmax(scores_BGQA + heads.per_query(bias(real_BA[:, None]))) * heads.per_query(ties_BAA)
        weights_BHAA = weights_BGQA.unflatten(2, (attributes, -1)).transpose(2, 3).flatten(1, 2)
        attrs_BHAE = attrs_BAD.unflatten(2, (-1, heads.width)).transpose(1, 2)
        return (weights_BHAA @ attrs_BHAE).transpose(1, 2).reshape(records, attributes, width)

    def forward(self, batch: Batch, encoded: Encoded, ties_BAA: Tensor, others_BAA: Tensor) -> tuple[Encoded, Tensor]:
        words_BND, attrs_BAD, keys_BAD, _ = encoded
        ties_BAA = self.merge(attrs_BAD, keys_BAD, ties_BAA, others_BAA)
        mixed_BND = batch.to_slots(self.mix(attrs_BAD, keys_BAD, ties_BAA + _itself(ties_BAA), batch.real_BA))
        words_BND = words_BND + self.gate(torch.cat([words_BND, mixed_BND], dim=-1)).sigmoid() * mixed_BND
        words_BND = self.norm(self.feed_forward(within_values(batch, self.attention, words_BND)))
        return encoded._replace(words_BND=words_BND, attrs_BAD=self.pool(words_BND, batch)), ties_BAA


class Tuner(nn.Module):
    """`in_plan_order`, an attribute can be tied only to its neighbours in the plan, so a group can be a sentence."""

    def __init__(self, settings: ModelSettings, keys: int, dropout: float, *, in_plan_order: bool) -> None:
        super().__init__()
        self.in_plan_order = in_plan_order
        self.rank = Embedding(settings.max_attributes + 2, settings.width)
        self.next_key = Embedding(keys + 1, settings.width)
        self.list_rest = Embedding(_LIST_REST + 1, settings.width)
        layers = settings.tuning_layers if settings.tuner else 0
        self.layers = nn.ModuleList(TuningLayer(settings, dropout) for _ in range(layers))

    def forward(self, batch: Batch, encoded: Encoded, rank_BA: Tensor) -> tuple[Encoded, Tensor]:
        """The tuned encoding, and the merging attention BLAA. The plan enters as an embedding of each rank."""
        rank_BAD = self.rank(rank_BA)
        place_BAD = rank_BAD + self._what_follows(batch.key_BA, rank_BA)
        encoded = encoded._replace(
            words_BND=encoded.words_BND + batch.to_slots(place_BAD), attrs_BAD=encoded.attrs_BAD + place_BAD
        )
        ties = [torch.zeros(*rank_BA.shape, rank_BA.shape[1], device=rank_BA.device)]
        others_BAA = self._others(batch.real_BA, rank_BA)
        for layer in self.layers:
            encoded, ties_BAA = layer(batch, encoded, ties[-1], others_BAA)
            ties.append(ties_BAA)
        return encoded._replace(keys_BAD=encoded.keys_BAD + rank_BAD), torch.stack(ties, dim=1)[:, 1:]

    def _others(self, real_BA: Tensor, rank_BA: Tensor) -> Tensor:
        """BAA: what each attribute may want. Among its neighbours it may want itself, and so stay alone."""
        if self.in_plan_order:
            is_planned_BAA = (rank_BA > 0)[:, None] & (rank_BA > 0)[..., None]
            return is_planned_BAA & ((rank_BA[:, None] - rank_BA[..., None]).abs() <= 1)
        real_BAA = real_BA[:, None] & real_BA[..., None]
        return real_BAA & ~_itself(real_BAA)

    def _what_follows(self, key_BA: Tensor, rank_BA: Tensor) -> Tensor:
        """The next key in the plan, and how much of a list is to come: what decides between ",", "and" and "."."""
        ahead_BAA = (rank_BA[:, None] - rank_BA[..., None]) * (rank_BA > 0)[..., None]
        next_BA = ((ahead_BAA == 1) * (key_BA[:, None] + 1)).sum(-1)
        rest_BA = ((ahead_BAA > 0) & (key_BA[:, None] == key_BA[..., None])).sum(-1)
        return self.next_key(next_BA) + self.list_rest(rest_BA.clamp(max=_LIST_REST))


def links(ties_BLAA: Tensor, plan_BT: Tensor) -> Tensor:
    """How closely the last layer ties each attribute of the plan to the next: one column fewer than the plan has."""
    index_BT = (plan_BT - 1).clamp(min=0)
    return ties_BLAA[:, -1].flatten(1).gather(1, index_BT[:, :-1] * ties_BLAA.shape[-1] + index_BT[:, 1:])


def _itself(like_BAA: Tensor) -> Tensor:
    return torch.eye(like_BAA.shape[-1], dtype=torch.bool, device=like_BAA.device)
