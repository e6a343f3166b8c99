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
from treeplan.phrases.automaton import START as FIRST
from treeplan.phrases.automaton import Automaton
from treeplan.phrases.cells import Cell, Cells
from treeplan.phrases.language import PhraseLanguage, value_token
from treeplan.text.vocabulary import END, START, UNKNOWN

_SHED = 0.8
"""Finished rows leave the batch once no more than this share is still writing."""


class Shapes(NamedTuple):
    """All that the network and its mask see of a batch."""

    entitled_PR: np.ndarray
    packed_RB: np.ndarray
    """The same, as bits."""
    seen_KR: np.ndarray
    """0 for a key that is not to be stated. Else 1, plus twice the token of its value, plus whether it is a list."""


class PhraseRequest(NamedTuple):
    """One row of those."""

    keys: tuple[int, ...]
    """Places among the automaton's keys."""
    seen: tuple[int, ...]
    entitled: bytes
    order: tuple[str, ...] = ()
    opening: tuple[int, ...] = ()
    """The plan's first choices: i + 1 is `keys[i]`."""


class Written(NamedTuple):
    steps: tuple[int, ...]
    plan: list[int]
    components: list[list[int]]
    score: float


class PhraseRunner:
    """For one kind of record, of the language's own file or of an edited one."""

    def __init__(
        self, network: TreePlan, language: PhraseLanguage, automaton: Automaton, follows_PP: np.ndarray
    ) -> None:
        self.network, self.language, self.automaton = network, language, automaton
        self.device = network.words.weight.device
        self.steps = language.steps_in(automaton)
        """For each phrase of the token table."""
        self.mask = StepMask(automaton, follows_PP, self.steps, self.device)
        self._known_P = np.isin(np.arange(len(automaton.phrases)), [step for step in self.steps if step is not None])
        self._key_ids = np.array([language.vocabulary.key_ids.get(key, 0) for key in automaton.keys])
        self._subject = automaton.keys.index(automaton.book.subject)
        self._with_tokens = {token.partition(" ")[0] for token in language.tokens.values}

    def shapes(self, cells: Cells, entitled_PR: np.ndarray | None = None) -> Shapes:
        automaton, entitled_PR = self.automaton, cells.entitled_PR if entitled_PR is None else entitled_PR
        is_stated_KR = automaton.sayable(entitled_PR)[automaton.fact_K] & (automaton.fact_K >= 0)[:, None]
        is_stated_KR[self._subject] = True
        seen_C = [seen for place, key in enumerate(automaton.keys) for seen in self._seen(key, cells.of_key(place))]
        packed_RB = np.packbits(np.ascontiguousarray(entitled_PR.T), axis=1)
        return Shapes(entitled_PR, packed_RB, np.array(seen_C, np.int32)[cells.cell_KR] * is_stated_KR)

    def can_write(self, shapes: Shapes) -> np.ndarray:
        """Not a record that is longer than any in training, or has a fact that only an edited file can state."""
        automaton, known_PR = self.automaton, shapes.entitled_PR & self._known_P[:, None]
        can_R = known_PR[automaton.follows_PP[FIRST]].any(0)
        if not self._known_P.all():
            can_R &= (automaton.sayable(known_PR) == automaton.sayable(shapes.entitled_PR)).all(0)
        return can_R & ((shapes.seen_KR > 0).sum(0) <= self.language.most_keys)

    def requests(self, shapes: Shapes, rows: np.ndarray, order: Sequence[str] = ()) -> list[PhraseRequest]:
        names, requests = self.automaton.keys, []
        for seen_K, packed in zip(shapes.seen_KR.T[rows].tolist(), shapes.packed_RB[rows], strict=True):
            keys = tuple(key for key, seen in enumerate(seen_K) if seen)
            own = tuple(key for key in order if seen_K[names.index(key)])
            opening = tuple(keys.index(key) + 1 for key in (self._subject, *map(names.index, own))) if own else ()
            requests.append(PhraseRequest(keys, tuple(filter(None, seen_K)), packed.tobytes(), own, opening))
        return requests

    def _seen(self, key: str, cells: Sequence[Cell]) -> list[int]:
        ids, lists = self.language.vocabulary.ids, (cell.field.values for cell in cells)
        if key not in self._with_tokens:
            return [hidden(len(values) != 1) for values in lists]
        return [
            hidden(True) if len(values) != 1 else 1 + 2 * ids.get(value_token(key, values[0]), UNKNOWN)
            for values in lists
        ]

    def coded(self, requests: Sequence[PhraseRequest]) -> list[np.ndarray]:
        """For each request, its keys as the network numbers them, and what it sees of each."""
        return [np.array([self._key_ids[list(each.keys)], each.seen]).T for each in requests]

    def collate(self, coded: Sequence[np.ndarray]) -> Batch:
        count_B = np.array(list(map(len, coded)))
        real_BA = np.arange(count_B.max()) < count_B[:, None]
        coded_BA3, (key_N, seen_N) = np.zeros((*real_BA.shape, 3), np.int64), np.concatenate(coded).T
        coded_BA3[real_BA] = np.stack([key_N, *np.divmod(seen_N - 1, 2)], axis=1)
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
        """The plan BT, the merging attention BLAA, the mask's tokens BT and their log-probability B."""
        network, batch = self.network, self.collate(self.coded(requests))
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
        token_V = torch.arange(len(self.mask.steps), device=self.device)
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


def hidden(is_list: bool) -> int:
    """What the network sees of a value that it has no token for."""
    return 1 + 2 * UNKNOWN + is_list
