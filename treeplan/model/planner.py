"""Step 2, plan: a pointer network puts the attributes in the order in which the text will state them.

A plan is a row of choices: 0 is the end, i + 1 is attribute i. It is padded with zeros.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from treeplan.model.layers import Cursor, Embedding, FeedForward, Heads, SelfAttention, argmax, bias, causal_bias
from treeplan.model.linear import Linear
from treeplan.settings import ModelSettings

FREE = -1
"""In a forced plan: the planner chooses."""


class Ending(NamedTuple):
    """When a plan may end, while it could still go on."""

    least: int = 1
    """Choices."""
    sure: float = 0.0
    """The least probability of the end. It is one option among many, and else would win while most plans go on."""


AT_WILL = Ending()


class Options(NamedTuple):
    """What the planner can point at. C is the end and the attributes."""

    vectors_BCD: Tensor
    keys_BGCE: Tensor
    values_BGCE: Tensor
    real_BC: Tensor


class Planner(nn.Module):
    def __init__(self, settings: ModelSettings, dropout: float) -> None:
        super().__init__()
        width = settings.width
        self.heads = Heads(settings)
        self.end = Embedding(1, width)
        self.encode_attention = SelfAttention(settings, dropout)
        self.encode_feed_forward = FeedForward(settings, dropout)
        self.encode_norm = nn.LayerNorm(width)
        self.step = Embedding(settings.max_attributes + 1, width)
        self.attention = SelfAttention(settings, dropout)
        self.look_norm = nn.LayerNorm(width)
        self.look_query = Linear(width, width)
        self.look_key_value = Linear(width, 2 * self.heads.key_width)
        self.look_out = Linear(width, width)
        self.feed_forward = FeedForward(settings, dropout)
        self.norm = nn.LayerNorm(width)
        self.pointer = Linear(width, width, bias=False)

    def options(self, attrs_BAD: Tensor, real_BA: Tensor) -> Options:
        """No positions are added: the attributes are a set."""
        x_BCD = torch.cat([self.end(real_BA.new_zeros(len(real_BA), 1, dtype=torch.long)), attrs_BAD], dim=1)
        real_BC = nn.functional.pad(real_BA, (1, 0), value=True)
        x_BCD = self.encode_norm(self.encode_feed_forward(self.encode_attention(x_BCD, bias(real_BC[:, None]))))
        keys, values = (self.heads.split(part.contiguous()) for part in self.look_key_value(x_BCD).chunk(2, dim=-1))
        return Options(x_BCD, keys, values, real_BC)

    def _point(self, options: Options, x_BTD: Tensor, open_BTC: Tensor) -> Tensor:
        """Log-probabilities of the next choice. The planner looks at what is still open, and points at one of them."""
        bias_BTC = bias(open_BTC)
        queries = self.heads.split(self.look_query(self.look_norm(x_BTD)))
        x_BTD = x_BTD + self.look_out(self.heads.attend(queries, options.keys_BGCE, options.values_BGCE, bias_BTC))
        scores_BTC = self.pointer(self.norm(self.feed_forward(x_BTD))) @ options.vectors_BCD.mT
        return (scores_BTC.float() * x_BTD.shape[-1] ** -0.5 + bias_BTC).log_softmax(-1)

    def forward(self, options: Options, plan_BT: Tensor) -> Tensor:
        """Log-probabilities BTC of each choice, given the choices of `plan` before it."""
        steps = plan_BT.shape[1]
        last_BT = nn.functional.pad(plan_BT[:, :-1], (1, 0))
        choice_C = torch.arange(options.real_BC.shape[1], device=plan_BT.device)
        last_BTC = last_BT[..., None] == choice_C
        open_BTC = options.real_BC[:, None] & ((last_BTC.cumsum(1) == 0) | (choice_C == 0))
        x_BTD = last_BTC.to(options.vectors_BCD.dtype) @ options.vectors_BCD + self.step(
            torch.arange(steps, device=plan_BT.device)
        )
        return self._point(options, self.attention(x_BTD, causal_bias(steps, plan_BT.device)), open_BTC)

    def choose(
        self,
        options: Options,
        forced_BT: Tensor,
        required_BA: Tensor,
        temperature: float = 0.0,
        ending: Ending = AT_WILL,
    ) -> tuple[Tensor, Tensor]:
        """The plan BT, greedy without a temperature, and the log-probabilities BTC of the choices on the way."""
        records, steps = forced_BT.shape
        row_B, step_T = torch.arange(records, device=forced_BT.device), torch.arange(steps, device=forced_BT.device)
        cache = self.attention.new_cache(records, steps, options.vectors_BCD)
        open_BC, last_B = options.real_BC.clone(), torch.zeros_like(row_B)
        plan, logprobs, is_enough_B = [], [], torch.zeros_like(open_BC[:, 0])
        for step in range(steps):
            x_B1D = (options.vectors_BCD[row_B, last_B] + self.step(step_T[step]))[:, None]
            x_B1D = self.attention(x_B1D, None, cache, Cursor(step_T[step : step + 1], step + 1, None))
            logprobs_BC = self._point(options, x_B1D, open_BC[:, None])[:, 0]
            is_enough_B |= (logprobs_BC[:, 0].exp() >= ending.sure) & (step >= ending.least)
            may_end_B = (is_enough_B & ~(open_BC[:, 1:] & required_BA).any(1)) | ~open_BC[:, 1:].any(1)
            logprobs_BC[:, 0] += bias(may_end_B)
            if ending.sure:  # A plan that has had enough takes only what it must.
                logprobs_BC[:, 1:] += bias(required_BA | ~is_enough_B[:, None])
            if temperature:
                logprobs_BC -= temperature * torch.empty_like(logprobs_BC).exponential_().log()
            choice_B = torch.where(forced_BT[:, step] == FREE, argmax(logprobs_BC), forced_BT[:, step])
            last_B = choice_B if step == 0 else choice_B * (last_B > 0)
            open_BC.scatter_(1, last_B[:, None], (last_B == 0)[:, None])
            plan.append(last_B)
            logprobs.append(logprobs_BC)
            # Looking at the result costs a GPU more than the steps that it would save.
            if last_B.device.type == "cpu" and not last_B.any():
                break
        return torch.stack(plan, dim=1), torch.stack(logprobs, dim=1)


def ranks(plan_BT: Tensor, attributes: int) -> Tensor:
    """Each attribute's place in the plan, from 1. All appended attributes share rank 0, so input order cannot leak."""
    place_BT = torch.arange(1, plan_BT.shape[1] + 1, device=plan_BT.device).expand_as(plan_BT)
    return plan_BT.new_zeros(len(plan_BT), attributes + 1).scatter_(1, plan_BT, place_BT)[:, 1:]
