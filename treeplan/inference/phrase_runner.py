"""Run a network whose steps are whole phrases: each key is one slot, and nothing is copied."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from treeplan.inference.masks import Allowance, StepMask
from treeplan.inference.tree import components
from treeplan.model.batch import Batch
from treeplan.model.decoder import Memory
from treeplan.model.layers import Cursor, argmax, bias
from treeplan.model.linear import standard_rows
from treeplan.model.network import TreePlan
from treeplan.phrases.automaton import Automaton, Field, Fields
from treeplan.phrases.language import PhraseLanguage, value_token
from treeplan.text.vocabulary import END, START, UNKNOWN

_SHED = 0.8
"""Finished rows leave the batch once no more than this share is still writing."""


class PhraseRequest(NamedTuple):
    """All that the network and its mask see of a record."""

    keys: tuple[str, ...]
    values: tuple[tuple[int, int], ...]
    """For each key: the token of its value, if the wording may depend on it, and whether it is a list."""
    entitled: int
    order: tuple[str, ...] = ()
    opening: tuple[int, ...] = ()
    """The plan's first choices: i + 1 is `keys[i]`."""


class Written(NamedTuple):
    steps: tuple[int, ...]
    plan: list[int]
    components: list[list[int]]
    score: float


class PhraseRunner:
    """`automaton` is of the language's own file, or of an edited one."""

    def __init__(self, network: TreePlan, language: PhraseLanguage, automaton: Automaton) -> None:
        self.network, self.language, self.automaton = network, language, automaton
        self.device = network.words.weight.device
        steps = language.steps_in(automaton)
        self.mask = StepMask(automaton, steps, self.device)
        self.known = sum(1 << step for step in steps if step is not None)
        """The phrases that the network has a token for."""

    def sees(self, field: Field) -> tuple[int, int]:
        if len(field.values) != 1:
            return UNKNOWN, True
        return self.language.vocabulary.ids.get(value_token(field.key, field.values[0]), UNKNOWN), False

    def request(self, fields: Fields, entitled: int, order: Sequence[str] = ()) -> PhraseRequest:
        stating, subject = self.automaton.stating, self.automaton.book.subject
        keys = tuple(key for key in fields if key == subject or stating.get(key, 0) & entitled)
        order = tuple(key for key in order if key in keys and key != subject)
        opening = tuple(keys.index(key) + 1 for key in (subject, *order)) if order else ()
        return PhraseRequest(keys, tuple(self.sees(fields[key]) for key in keys), entitled, order, opening)

    def collate(self, requests: Sequence[PhraseRequest]) -> Batch:
        ids, count_B = self.language.vocabulary.key_ids, np.array([len(request.keys) for request in requests])
        real_BA = np.arange(count_B.max()) < count_B[:, None]
        coded_BA3 = np.zeros((*real_BA.shape, 3), np.int64)
        coded_BA3[real_BA] = [
            (ids.get(key, 0), *seen) for each in requests for key, seen in zip(each.keys, each.values, strict=True)
        ]
        key_BA, word_BA, list_BA = torch.from_numpy(coded_BA3).to(self.device).unbind(2)
        zero_BA, real = torch.zeros_like(key_BA), torch.from_numpy(real_BA).to(self.device)
        owner_BA = zero_BA + torch.arange(real_BA.shape[1], device=self.device)
        return Batch(
            word_BA,
            list_BA,
            zero_BA,
            zero_BA,
            owner_BA,
            owner_BA + self.language.vocabulary.writable,
            real,
            key_BA,
            zero_BA,
            real,
        )

    def run(self, requests: Sequence[PhraseRequest]) -> list[Written]:
        plan_BT, ties_BLAA, tokens_BT, total_B = self.write(requests)
        parts = (tokens_BT, plan_BT, components(ties_BLAA), total_B)
        written = []
        for tokens, plan, layers, total in zip(*(part.tolist() for part in parts), strict=True):
            steps = self.steps_of(tokens)
            written.append(Written(steps, [choice - 1 for choice in plan if choice], layers, total / (len(steps) + 1)))
        return written

    def steps_of(self, tokens: Sequence[int]) -> tuple[int, ...]:
        return tuple(step for token in tokens if (step := self.mask.steps[token]) is not None)

    def write(
        self, requests: Sequence[PhraseRequest], temperature: float = 0.0
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The plan BT, the merging attention BLAA, the tokens BT and their log-probability B. Greedy by default."""
        network, batch = self.network, self.collate(requests)
        encoded, openings = network.represent(batch), [request.opening for request in requests]
        plan_BT, _ = network.plan(batch, encoded, openings, batch.real_BA, temperature)
        memory, ties_BLAA = network.tune(batch, encoded, plan_BT)
        return plan_BT, ties_BLAA, *self._decode(memory, requests, temperature)

    def _decode(self, memory: Memory, requests: Sequence[PhraseRequest], temperature: float) -> tuple[Tensor, Tensor]:
        """A CPU sheds the rows that have ended. A GPU keeps its shapes, since a look would wait for the device."""
        decoder, words, steps = self.network.decoder, self.network.words, self._most_steps(requests)
        allowance = self.mask.start([request.entitled for request in requests], [request.order for request in requests])
        caches, step_T = decoder.new_caches(memory, 1, steps), torch.arange(steps, device=self.device)
        last_B, total_B = torch.full_like(memory.token_BN[:, 0], START), torch.zeros_like(memory.bias_B1N[:, 0, 0])
        row_B, tokens_BT = torch.arange(len(last_B), device=self.device), last_B.new_full((len(last_B), steps), END)
        token_V = torch.arange(decoder.writable, device=self.device)
        for step in range(steps):
            allowed_BV, tokens = self.mask.after(allowance, last_B), token_V
            if last_B.is_cpu:
                if not (size := standard_rows(int((~allowed_BV[:, END]).sum()))):
                    return tokens_BT[:, : max(step, 1)], total_B
                if size <= _SHED * len(row_B) and not temperature:
                    kept = allowed_BV[:, END].byte().argsort(stable=True)[:size]
                    memory, allowance = memory.select(kept), Allowance(*(part[kept] for part in allowance))
                    row_B, last_B, allowed_BV = row_B[kept], last_B[kept], allowed_BV[kept]
                    caches = [cache[kept] for cache in caches]
                tokens = token_V if temperature else allowed_BV.any(0).nonzero()[:, 0]
            at = Cursor(step_T[step : step + 1], step + 1, None)
            x_B1D = decoder.states(memory, words(last_B[:, None]), caches, at)
            logits_BV = decoder.logits(x_B1D, memory.gist_B1D, words, tokens)[:, 0].float()
            logprobs_BV = (logits_BV + bias(allowed_BV[:, tokens])).log_softmax(-1)
            noise_BV = -temperature * torch.empty_like(logprobs_BV).exponential_().log() if temperature else 0
            choice_B = argmax(logprobs_BV + noise_BV)
            total_B.index_add_(0, row_B, logprobs_BV.gather(1, choice_B[:, None])[:, 0])
            tokens_BT[row_B, step] = last_B = tokens[choice_B]
        return tokens_BT, total_B

    def _most_steps(self, requests: Sequence[PhraseRequest]) -> int:
        """An opening and a phrase for each key, and the end."""
        return min(self.language.max_words, 2 * max(len(request.keys) for request in requests) + 2)
