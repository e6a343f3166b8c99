"""Step 5: the planner's loss L1, the writer's loss L2, the two together, and the loss that polishes."""

from typing import Literal

import torch
from torch import Tensor, nn

from treeplan.model.batch import Batch
from treeplan.model.decoder import Memory
from treeplan.model.encoder import Encoded
from treeplan.model.layers import bias
from treeplan.model.network import TreePlan
from treeplan.model.planner import Options, Planner, ranks
from treeplan.model.tuner import links
from treeplan.training.batches import TrainingBatch, mapped

Stage = Literal["planner", "writer", "joint", "polish"]

SMOOTHING = 0.1
TREE_WEIGHT = 0.1
POLISH_TREE_WEIGHT = 0.3
BREAK_EVEN = 0.55
"""A tie pays when its attributes stand near each other more often than this."""
DRIFT = 0.03
"""What a text pays for each nat by which polishing has made it likelier. Else overlap is bought with bad grammar."""


class Objective(nn.Module):
    """The loss is a module's `forward` because DDP keeps ranks in step only for what runs through it."""

    def __init__(self, network: TreePlan, plan_weight: float) -> None:
        super().__init__()
        self.network = network
        self.plan_weight = plan_weight

    def forward(self, batch: TrainingBatch, stage: Stage) -> Tensor:
        network, inputs = self.network, batch.inputs
        if batch.reward_RK is not None and batch.unpolished_B is not None:
            return self._polish(batch, batch.reward_RK, batch.unpolished_B)
        encoded, losses = network.represent(inputs), []
        if network.planner and stage != "writer":
            options = network.planner.options(encoded.attrs_BAD, inputs.real_BA)
            losses.append(-_mean(*_plan_likelihood(network.planner, options, batch.plan_BT)))
        if stage != "planner":
            memory, ties_BLAA = network.tune(inputs, encoded, batch.plan_BT)
            likelihood_BT = _step_likelihood(network, memory, batch, SMOOTHING)
            if network.ties_sentences:
                loss = -_mean(*_join_likelihood(ties_BLAA, batch))
            else:
                loss = TREE_WEIGHT * tree_loss(ties_BLAA, batch.stated_BT)
            losses.append(loss - _mean(likelihood_BT, batch.real_BT))
        return losses[0] if len(losses) == 1 else self.plan_weight * losses[0] + (1 - self.plan_weight) * losses[1]

    def _polish(self, batch: TrainingBatch, reward_RK: Tensor, unpolished_B: Tensor) -> Tensor:
        """REINFORCE: each plan and text becomes likelier by as much as it beat the others of its record."""
        network, planner, texts = self.network, self.network.planner, reward_RK.shape[1]
        encoded = represent_once(network, batch.inputs, texts)
        likelihood_B, ties_BLAA = text_likelihood(network, batch, encoded)
        reward_RK = reward_RK - DRIFT * (likelihood_B.detach() - unpolished_B).view_as(reward_RK)
        if planner:
            once = planner.options(encoded.attrs_BAD[::texts], batch.inputs.real_BA[::texts])
            options = Options(*(part.repeat_interleave(texts, dim=0) for part in once))
            likelihood_B = likelihood_B + torch.mul(*_plan_likelihood(planner, options, batch.plan_BT)).sum(1)
        lead_B = (reward_RK - reward_RK.mean(1, keepdim=True)).flatten()
        loss = -(lead_B * likelihood_B).mean()
        if not network.ties_sentences:
            loss = POLISH_TREE_WEIGHT * tree_loss(ties_BLAA, batch.stated_BT) + loss
        # The gradient is that of `loss`, whose value means nothing. The value is the reward not yet earned.
        return loss - loss.detach() + 1 - reward_RK.mean()


def represent_once(network: TreePlan, inputs: Batch, copies: int) -> Encoded:
    """For a batch that has each record `copies` times in a row, and no dropout."""
    encoded = network.represent(mapped(lambda part: part[::copies], inputs))
    return Encoded(*(part.repeat_interleave(copies, dim=0) for part in encoded))


def text_likelihood(network: TreePlan, batch: TrainingBatch, encoded: Encoded) -> tuple[Tensor, Tensor]:
    """The log-probability B of each text, given its plan, and the merging attention BLAA."""
    memory, ties_BLAA = network.tune(batch.inputs, encoded, batch.plan_BT)
    likelihood_B = (_step_likelihood(network, memory, batch) * batch.real_BT).sum(1)
    if network.ties_sentences:
        likelihood_B = likelihood_B + torch.mul(*_join_likelihood(ties_BLAA, batch)).sum(1)
    return likelihood_B, ties_BLAA


def _step_likelihood(network: TreePlan, memory: Memory, batch: TrainingBatch, smoothing: float = 0) -> Tensor:
    decoder, words = network.decoder, network.words
    if batch.allowed_BTV is not None:  # A phrase is never copied, and never smoothed.
        x_BTD = decoder.states(memory, words(batch.last_BT), (), None)
        logits_BTV = decoder.logits(x_BTD, memory.gist_B1D, words, slice(decoder.writable)).float()
        return (logits_BTV + bias(batch.allowed_BTV)).log_softmax(-1).gather(2, batch.target_BT[..., None])[..., 0]
    mixture = network.write(memory, batch.last_BT)
    likelihood_BT = mixture.log_likelihood(batch.inputs.token_BN, batch.target_BT)
    if not smoothing:
        return likelihood_BT
    # Only where a word is written: smoothing a copy would teach the model to invent one in its place.
    return likelihood_BT + smoothing * mixture.spread() * (batch.target_BT < decoder.writable)


def _plan_likelihood(planner: Planner, options: Options, plan_BT: Tensor) -> tuple[Tensor, Tensor]:
    """BT: the log-probability of each choice of the plan, and which choices are real."""
    logprobs_BTC = planner(options, plan_BT)
    real_BT = nn.functional.pad(plan_BT[:, :-1] > 0, (1, 0), value=True)
    return logprobs_BTC.gather(2, plan_BT[..., None])[..., 0], real_BT


def _join_likelihood(ties_BLAA: Tensor, batch: TrainingBatch) -> tuple[Tensor, Tensor]:
    """BT: the log-probability of each sentence break or join between two keys of the plan, and which are real."""
    assert batch.joined_BT is not None
    link_BT = links(ties_BLAA, batch.plan_BT)
    return (torch.where(batch.joined_BT, link_BT, 1 - link_BT) + 1e-4).log(), batch.plan_BT[:, 1:] > 0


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
    return (values * real).sum() / real.sum().clamp(min=1)
