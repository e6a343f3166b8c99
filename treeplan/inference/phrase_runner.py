"""Run a network whose steps are whole phrases: each key is one slot, and nothing is copied."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from treeplan.inference.masks import NO_GROUP, Allowance, StepMask
from treeplan.inference.phrase_input import KindInput, PhraseRequest
from treeplan.inference.tree import joins, with_none_alone
from treeplan.model.batch import Batch
from treeplan.model.decoder import Memory
from treeplan.model.layers import Cursor, argmax, bias
from treeplan.model.linear import standard_rows
from treeplan.model.network import TreePlan
from treeplan.model.planner import AT_WILL, Ending
from treeplan.phrases.ban import without_banned_pairs
from treeplan.phrases.grammar import Grammar
from treeplan.phrases.language import PhraseLanguage
from treeplan.text.vocabulary import END, START

ENDING = Ending(least=5, sure=0.9)
"""A plan that chooses has the subject and four keys at the least. In doubt it goes on, lest the text be thin."""
_SHED = 0.8
"""Finished rows leave the batch once no more than this share is still writing."""


class Written(NamedTuple):
    steps: tuple[int, ...]
    plan: list[int]
    score: float


class Search(NamedTuple):
    plan_BT: Tensor
    ties_BLAA: Tensor
    joined_BT: Tensor | None
    """Whether each key of the plan is to share a sentence with the next."""
    tokens_BT: Tensor
    """As the mask numbers them."""
    total_B: Tensor
    """Their log-probability."""


class PhraseRunner:
    """For one kind of record, of the language's own file or of an edited one."""

    def __init__(self, network: TreePlan, language: PhraseLanguage, grammar: Grammar) -> None:
        self.network, self.language, self.automaton = network, language, grammar.automaton
        self.device = network.words.weight.device
        self.input = KindInput(language, self.automaton, grammar.check.required_K)
        self.mask = StepMask(self.automaton, without_banned_pairs(self.automaton), self.input.tokens, self.device)

    def run(self, requests: Sequence[PhraseRequest]) -> list[Written]:
        search, written = self.write(requests), []
        for tokens, plan, total in zip(
            search.tokens_BT.tolist(), search.plan_BT.tolist(), search.total_B.tolist(), strict=True
        ):
            steps = self.steps_of(tokens)
            written.append(Written(steps, [choice - 1 for choice in plan if choice], total / (len(steps) + 1)))
        return written

    def steps_of(self, tokens: Sequence[int]) -> tuple[int, ...]:
        return tuple(step for token in tokens if (step := self.mask.steps[token]) is not None)

    def coded(self, requests: Sequence[PhraseRequest]) -> list[np.ndarray]:
        """For `collate`."""
        return [np.array([self.input.key_ids[list(each.keys)], each.seen]).T for each in requests]

    def write(self, requests: Sequence[PhraseRequest], temperature: float = 0.0) -> Search:
        network, batch = self.network, collate(self.coded(requests), self.language, self.device)
        encoded, openings = network.represent(batch), [request.opening for request in requests]
        due_BA = batch.real_BA & self._padded(requests, self.input.is_due_K, False)
        ending = ENDING if self.language.chooses else AT_WILL
        plan_BT, _ = network.plan(batch, encoded, openings, due_BA, temperature, ending)
        memory, ties_BLAA = network.tune(batch, encoded, plan_BT)
        joined_BT = joins(ties_BLAA, plan_BT, temperature) if network.ties_sentences else None
        if joined_BT is not None and self.language.chooses:
            # Such a text keeps only a part of each sentence that it was taught by, and would come out choppy.
            joined_BT = with_none_alone(joined_BT, ties_BLAA, plan_BT)
        allowance = self.allowance(requests, plan_BT, joined_BT)
        steps = self._most_steps(requests)
        return Search(plan_BT, ties_BLAA, joined_BT, *self._decode(memory, allowance, steps, temperature))

    def allowance(self, requests: Sequence[PhraseRequest], plan_BT: Tensor, joined_BT: Tensor | None) -> Allowance:
        """What the texts may say: the keys of their plans, in the sentences of their trees."""
        allowance = self.mask.start([request.entitled for request in requests], [request.order for request in requests])
        chooses, spare = self.language.chooses and self.network.planner, len(self.automaton.keys)
        if not chooses and joined_BT is None:
            return allowance
        place_BC = nn.functional.pad(self._padded(requests, np.arange(spare), spare), (1, 0), value=spare)
        group_BT = torch.zeros_like(plan_BT) if joined_BT is None else nn.functional.pad((~joined_BT).cumsum(1), (1, 0))
        group_BK = plan_BT.new_full((len(requests), spare + 1), NO_GROUP).scatter_(
            1, place_BC.gather(1, plan_BT), group_BT
        )[:, :spare]
        if chooses:
            allowance = self.mask.keep_to_plan(allowance, group_BK != NO_GROUP)
        return allowance if joined_BT is None else self.mask.keep_to_tree(allowance, group_BK)

    def _padded(self, requests: Sequence[PhraseRequest], array_K: np.ndarray, filler: int) -> Tensor:
        """BA: the array at each request's keys."""
        count_B = np.array([len(request.keys) for request in requests])
        array_BA = np.full((len(requests), count_B.max()), filler, array_K.dtype)
        array_BA[np.arange(count_B.max()) < count_B[:, None]] = array_K[[key for each in requests for key in each.keys]]
        return torch.from_numpy(array_BA).to(self.device)

    def _decode(self, memory: Memory, allowance: Allowance, steps: int, temperature: float) -> tuple[Tensor, Tensor]:
        """A CPU sheds the rows that have ended. A GPU keeps its shapes, since a look would wait for the device."""
        decoder, words = self.network.decoder, self.network.words
        caches, step_T = decoder.new_caches(memory, 1, steps), torch.arange(steps, device=self.device)
        last_B, total_B = torch.full_like(memory.token_BN[:, 0], START), torch.zeros_like(memory.bias_B1N[:, 0, 0])
        row_B, tokens_BT = torch.arange(len(last_B), device=self.device), last_B.new_full((len(last_B), steps), END)
        token_V = torch.arange(len(self.mask.steps), device=self.device)
        for step in range(steps):
            allowed_BV, tokens = self.mask.after(allowance, last_B), token_V
            if last_B.is_cpu:
                if not (size := standard_rows(int((~allowed_BV[:, END]).sum()))):
                    return tokens_BT[:, : max(step, 1)], total_B
                if size <= _SHED * len(row_B) and not temperature:
                    kept = allowed_BV[:, END].byte().argsort(stable=True)[:size]
                    memory, allowance = memory.select(kept), allowance.select(kept)
                    row_B, last_B, allowed_BV = row_B[kept], last_B[kept], allowed_BV[kept]
                    caches = [cache[kept] for cache in caches]
                tokens = token_V if temperature else allowed_BV.any(0).nonzero()[:, 0]
            at = Cursor(step_T[step : step + 1], step + 1, None)
            x_B1D = decoder.states(memory, words(self.mask.token_V[last_B][:, None]), caches, at)
            logits_BV = decoder.logits(x_B1D, memory.gist_B1D, words, self.mask.token_V[tokens])[:, 0].float()
            logprobs_BV = (logits_BV + bias(allowed_BV[:, tokens])).log_softmax(-1)
            noise_BV = -temperature * torch.empty_like(logprobs_BV).exponential_().log() if temperature else 0
            choice_B = argmax(logprobs_BV + noise_BV)
            total_B.index_add_(0, row_B, logprobs_BV.gather(1, choice_B[:, None])[:, 0])
            tokens_BT[row_B, step] = last_B = tokens[choice_B]
        return tokens_BT, total_B

    def _most_steps(self, requests: Sequence[PhraseRequest]) -> int:
        """An opening and a phrase for each fact, and the end."""
        keyless = len(self.automaton.facts) - int((self.automaton.fact_K >= 0).sum())
        return min(self.language.max_words, 2 * (max(len(request.keys) for request in requests) + keyless) + 2)


def collate(coded: Sequence[np.ndarray], language: PhraseLanguage, device: torch.device) -> Batch:
    """Each record has a row for each key: the network's number for it, and what it sees of it."""
    count_B = np.array(list(map(len, coded)))
    real_BA = np.arange(count_B.max()) < count_B[:, None]
    coded_BA3, (key_N, seen_N) = np.zeros((*real_BA.shape, 3), np.int64), np.concatenate(coded).T
    coded_BA3[real_BA] = np.stack([key_N, *np.divmod(seen_N - 1, 2)], axis=1)
    key_BA, word_BA, list_BA = torch.from_numpy(coded_BA3).to(device).unbind(2)
    zero_BA, real = torch.zeros_like(key_BA), torch.from_numpy(real_BA).to(device)
    owner_BA = zero_BA + torch.arange(real_BA.shape[1], device=device)
    token_BA = owner_BA + language.vocabulary.writable
    return Batch(word_BA, list_BA, zero_BA, zero_BA, owner_BA, token_BA, real, key_BA, zero_BA, real)
