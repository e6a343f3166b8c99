"""Step 5: the planner's loss L1, the writer's loss L2, and the two together."""

from typing import Literal

import torch
from torch import Tensor, nn

from treeplan.model.network import TreePlan
from treeplan.model.planner import ranks
from treeplan.training.batches import Batch

Stage = Literal["planner", "writer", "joint"]

SMOOTHING = 0.1
TREE_WEIGHT = 0.1
BREAK_EVEN = 0.4
"""A tie pays when its attributes stand near each other more often than this."""


class Objective(nn.Module):
    """The loss is a module's `forward` because DDP keeps ranks in step only for what runs through it."""

    def __init__(self, network: TreePlan, plan_weight: float) -> None:
        super().__init__()
        self.network = network
        self.plan_weight = plan_weight

    def forward(self, batch: Batch, stage: Stage) -> Tensor:
        network, boxes = self.network, batch.boxes
        encoded = network.represent(boxes)
        losses = []
        if network.planner and stage != "writer":
            chances_BTC = network.planner(network.planner.options(encoded.attrs_BAD, boxes.real_BA), batch.plan_BT)
            real_BT = nn.functional.pad(batch.plan_BT[:, :-1] > 0, (1, 0), value=True)
            losses.append(-_mean(chances_BTC.gather(2, batch.plan_BT[..., None])[..., 0], real_BT))
        if stage != "planner":
            memory, ties_BLAA = network.tune(boxes, encoded, batch.plan_BT)
            mixture = network.write(memory, batch.last_BT)
            likelihood_BT = mixture.log_likelihood(boxes.token_BN, batch.target_BT)
            # Only where a word is written: smoothing a copy would teach the model to invent one in its place.
            likelihood_BT = likelihood_BT + SMOOTHING * mixture.spread() * (batch.target_BT < network.decoder.writable)
            losses.append(TREE_WEIGHT * tree_loss(ties_BLAA, batch.plan_BT) - _mean(likelihood_BT, batch.real_BT))
        return losses[0] if len(losses) == 1 else self.plan_weight * losses[0] + (1 - self.plan_weight) * losses[1]


def tree_loss(ties_BLAA: Tensor, plan_BT: Tensor) -> Tensor:
    """Not in the paper, whose trees came out arbitrary: layer l earns by tying attributes stated at most l apart."""
    _, layers, attributes, _ = ties_BLAA.shape
    rank_BA = ranks(plan_BT, attributes)
    stated_B1AA = ((rank_BA > 0)[:, :, None] & (rank_BA > 0)[:, None])[:, None]
    apart_B1AA = (rank_BA[:, :, None] - rank_BA[:, None]).abs()[:, None]
    near_BLAA = apart_B1AA <= torch.arange(1, layers + 1, device=plan_BT.device)[:, None, None]
    gained_BLAA = ties_BLAA - nn.functional.pad(ties_BLAA.detach(), (0, 0, 0, 0, 1, 0))[:, :-1]
    return -(gained_BLAA * (near_BLAA.float() - BREAK_EVEN) * stated_B1AA).sum() / (rank_BA > 0).sum().clamp(min=1)


def _mean(values: Tensor, real: Tensor) -> Tensor:
    return (values * real).sum() / real.sum()
