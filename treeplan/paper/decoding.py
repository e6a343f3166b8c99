"""Greedy search, beam search and sampling over the decoder's cached step. Shapes: K beams, X words and slots."""

from typing import NamedTuple

import torch
from torch import Tensor

from treeplan.model.decoder import Memory
from treeplan.model.layers import NEVER, Cursor, argmax, bias
from treeplan.model.linear import standard_rows
from treeplan.model.network import TreePlan
from treeplan.paper.align.check import NGRAM
from treeplan.text.vocabulary import END, GRADES, START, UNKNOWN

_SHED = 0.8
"""Finished rows leave the batch once no more than this share is still writing."""
_PLAUSIBLE = 0.08
"""Sampling ignores a token that is less likely than this, next to the likeliest."""


class Found(NamedTuple):
    tokens_BKT: Tensor
    """Padded with END. A row without one ran out of steps."""
    total_BK: Tensor
    """The log-probability."""


class State(NamedTuple):
    """A search under way. A step changes these tensors in place and makes no others that outlive it."""

    memory: Memory
    allowed_B1X: Tensor | None
    caches: list[Tensor]
    last_BK: Tensor
    found: Found
    step_1: Tensor

    @classmethod
    def start(cls, network: TreePlan, memory: Memory, allowed_B1X: Tensor | None, beams: int, steps: int) -> "State":
        like, records = memory.token_BN, len(memory.token_BN)
        found = Found(like.new_full((records, beams, steps), END), memory.bias_B1N.new_zeros(records, beams))
        caches = network.decoder.new_caches(memory, beams, steps)
        return cls(memory, allowed_B1X, caches, like.new_full((records, beams), START), found, like.new_zeros(1))

    def select(self, rows: Tensor, reach: int | None = None) -> "State":
        """Only for one beam. With `reach`, only that many steps of the caches are kept."""
        allowed = None if self.allowed_B1X is None else self.allowed_B1X[rows]
        caches = _select_caches(self.caches, rows, reach)
        found = Found(*(part[rows] for part in self.found))
        return State(self.memory.select(rows), allowed, caches, self.last_BK[rows], found, self.step_1)

    def tensors(self) -> list[Tensor]:
        allowed = [] if self.allowed_B1X is None else [self.allowed_B1X]
        return [*self.memory, *allowed, *self.caches, self.last_BK, *self.found, self.step_1]


def _select_caches(caches: list[Tensor], rows: Tensor, reach: int | None) -> list[Tensor]:
    *layers, used = caches
    selected = [cache.new_empty(len(rows), *cache.shape[1:]) for cache in layers]
    for new, cache in zip(selected, layers, strict=True):
        new[:, :, :reach] = cache[:, :, :reach].index_select(0, rows)
    return [*selected, used.index_select(0, rows)]


def next_probs(network: TreePlan, state: State, reach: int | None) -> Tensor:
    """BKX. `reach` is the number of steps including this one; without it, every step has the same shapes."""
    steps = state.found.tokens_BKT.shape[2]
    if reach is None:
        at = Cursor(
            state.step_1, steps, bias(torch.arange(steps, device=state.step_1.device) <= state.step_1)[None, None]
        )
    else:
        at = Cursor(state.step_1, reach, None)
    probs_BKX = network.write(state.memory, state.last_BK, state.caches, at).probabilities(state.memory.token_BN)
    probs_BKX[..., UNKNOWN] = 0
    probs_BKX[..., START : START + GRADES] = 0
    return probs_BKX if state.allowed_B1X is None else probs_BKX.mul_(state.allowed_B1X)


def greedy_step(network: TreePlan, state: State, reach: int | None) -> None:
    probs_B1X = next_probs(network, state, reach)
    token_B1 = argmax(probs_B1X)
    prob_B1 = probs_B1X[:, 0].gather(1, token_B1)
    done_B1 = state.last_BK == END
    state.last_BK.copy_(token_B1.masked_fill(done_B1, END))
    state.found.total_BK.add_(prob_B1.log().masked_fill(done_B1, 0))
    state.found.tokens_BKT.index_copy_(2, state.step_1, state.last_BK[..., None])
    state.step_1.add_(1)


def greedy(network: TreePlan, state: State) -> Found:
    found = Found(*(part.clone() for part in state.found))
    rows = torch.arange(len(state.last_BK), device=state.last_BK.device)
    steps = found.tokens_BKT.shape[2]
    for step in range(steps):
        greedy_step(network, state, step + 1)
        done_B = state.last_BK[:, 0] == END
        size = standard_rows(len(rows) - int(done_B.sum()))
        if size <= _SHED * len(rows) or step == steps - 1:
            found.tokens_BKT[rows], found.total_BK[rows] = state.found
            if not size:
                break
            kept = done_B.byte().argsort(stable=True)[:size]
            rows, state = rows[kept], state.select(kept, step + 1)
    return found


def sample(network: TreePlan, state: State, temperature: float) -> Tensor:
    """Tokens BT, drawn at random from the plausible ones."""
    tokens = []
    for step in range(state.found.tokens_BKT.shape[2]):
        prob_BK, token_BK = next_probs(network, state, step + 1)[:, 0].topk(5)
        odds_BK = (prob_BK / prob_BK[:, :1]).nan_to_num(1)
        drawn_B1 = torch.multinomial((odds_BK * (odds_BK > _PLAUSIBLE)) ** (1 / temperature), 1)
        tokens.append(token_BK.gather(1, drawn_B1).masked_fill(state.last_BK == END, END))
        state = state._replace(last_BK=tokens[-1], step_1=state.step_1 + 1)
        if (tokens[-1] == END).all():
            break
    return torch.cat(tokens, dim=1)


def beam_search(network: TreePlan, state: State) -> Found:
    """Beams are ranked, and come back sorted, by their mean log-probability."""
    records, beams, steps = state.found.tokens_BKT.shape
    row_B1 = torch.arange(records, device=state.last_BK.device)[:, None]
    length_BK = torch.zeros_like(state.found.total_BK)
    state.found.total_BK[:, 1:] = NEVER
    for step in range(steps):
        (tokens_BKT, total_BK), done_BK = state.found, state.last_BK == END
        probs_BKX = next_probs(network, state, step + 1)
        _block_repeats(probs_BKX, tokens_BKT[..., :step], state.caches[-1].view(records, beams, -1))
        prob_BKK, token_BKK = probs_BKX.topk(beams)
        # A finished beam goes on as itself, once.
        gain_BKK = prob_BKK.log().clamp(min=NEVER).masked_fill(done_BK[..., None], NEVER)
        gain_BKK[..., 0].masked_fill_(done_BK, 0)
        total_BKK, length_BK = total_BK[..., None] + gain_BKK, length_BK + ~done_BK
        best_BK = (total_BKK / length_BK[..., None]).flatten(1).topk(beams).indices
        parent_BK = best_BK // beams
        last_BK = token_BKK.masked_fill(done_BK[..., None], END).flatten(1).gather(1, best_BK)
        found = Found(tokens_BKT[row_B1, parent_BK], total_BKK.flatten(1).gather(1, best_BK))
        found.tokens_BKT[..., step], length_BK = last_BK, length_BK.gather(1, parent_BK)
        caches = _select_caches(state.caches, (row_B1 * beams + parent_BK).flatten(), step + 1)
        state = state._replace(caches=caches, last_BK=last_BK, found=found, step_1=state.step_1 + 1)
        if (last_BK == END).all():
            break
    return state.found


def _block_repeats(probs_BKX: Tensor, tokens_BKT: Tensor, used_BKN: Tensor) -> None:
    """Rule out a slot that has been copied, and a token that would follow itself or complete a phrase again."""
    probs_BKX[..., -used_BKN.shape[2] :] *= used_BKN < 0.99
    if tokens_BKT.shape[2] < NGRAM:
        return
    probs_BKX.scatter_(2, tokens_BKT[..., -1:], 0)
    phrases_BKTP = tokens_BKT.unfold(2, NGRAM, 1)
    same_BKT = (phrases_BKTP[..., :-1] == tokens_BKT[:, :, None, 1 - NGRAM :]).all(-1)
    probs_BKX.scatter_(2, phrases_BKTP[..., -1].masked_fill(~same_BKT, UNKNOWN), 0)
