"""Run a network of free wording, whose steps are words and copies."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from treeplan.inference.batching import InBatches, Memo
from treeplan.inference.rows import Group, Origin
from treeplan.inference.tree import components, groups
from treeplan.model.batch import Batch
from treeplan.model.decoder import Memory
from treeplan.model.encoder import Encoded
from treeplan.model.layers import NEVER
from treeplan.model.network import TreePlan
from treeplan.paper.candidates import Candidate
from treeplan.paper.collate import Collator, Request
from treeplan.paper.decoding import Found, State, beam_search, greedy, sample
from treeplan.paper.graphs import FixedSteps
from treeplan.text.vocabulary import END

T = TypeVar("T")


class Runner:
    """With `reuse`, a request that has been searched is not searched again. A GPU has `graphs` by default."""

    def __init__(self, network: TreePlan, collator: Collator, *, reuse: bool, graphs: bool | None) -> None:
        self.network, self.collator, self.max_words = network, collator, collator.language.max_words
        self.device = network.words.weight.device
        self.fixed_steps = FixedSteps(network) if (self.device.type == "cuda" if graphs is None else graphs) else None
        self.batches = InBatches(self.device, self.fixed_steps.clear) if self.fixed_steps else InBatches(self.device)
        self.memo = Memo() if reuse else None

    def run(self, requests: Sequence[Request], beams: int) -> list[list[Candidate]]:
        """For each request, its candidates from best to worst."""
        search = partial(self._in_batches, partial(self._search, beams=beams), beams=beams)
        if self.memo is None:
            return search(requests)
        return self.memo.results([(beams, request.signature) for request in requests], requests, search)

    def other_openings(self, requests: Sequence[Request], count: int) -> list[list[tuple[int, ...]]]:
        """For each request, the `count` cheapest ways to leave its best plan."""
        if not self.network.planner or not count:
            return [[] for _ in requests]
        return self._in_batches(lambda chunk: self._deviate(chunk, count), requests, 1)

    @torch.inference_mode()
    def ties(self, request: Request, plan: Sequence[int]) -> list[list[list[float]]]:
        batch = self.collator.collate([request.coded], self.device)
        plan_1T = torch.tensor([[*(place + 1 for place in plan), 0]], device=self.device)
        return self.network.tune(batch, self.network.represent(batch), plan_1T)[1][0].tolist()

    def _in_batches(
        self, work: Callable[[Sequence[Request]], list[T]], requests: Sequence[Request], beams: int
    ) -> list[T]:
        sizes = [sum([len(coded.pieces) for coded in request.coded]) for request in requests]
        return self.batches(work, requests, sizes, beams)

    def sample(self, requests: Sequence[Request], temperature: float) -> tuple[Batch, Tensor, Tensor]:
        """The network's input, and a plan BT and tokens BT that are drawn at random."""
        batch, encoded, plan_BT, _ = self._plan(requests, temperature)
        state = State.start(self.network, self.network.tune(batch, encoded, plan_BT)[0], None, 1, self.max_words)
        return batch, plan_BT, sample(self.network, state, temperature)

    def _plan(
        self, requests: Sequence[Request], temperature: float = 0
    ) -> tuple[Batch, Encoded, Tensor, Tensor | None]:
        batch = self.collator.collate([request.coded for request in requests], self.device)
        encoded, openings = self.network.represent(batch), [request.opening for request in requests]
        required_BA = _mask([request.required for request in requests], batch.key_BA.shape[1], self.device)
        return batch, encoded, *self.network.plan(batch, encoded, openings, required_BA, temperature)

    def _search(self, requests: Sequence[Request], beams: int) -> list[list[Candidate]]:
        batch, encoded, plan_BT, _ = self._plan(requests)
        memory, ties_BLAA = self.network.tune(batch, encoded, plan_BT)
        tokens_BKT, total_BK = self._write(memory, [request.banned for request in requests], beams)
        length_BK = (tokens_BKT != END).sum(-1)
        score_BK = total_BK / (length_BK + 1).clamp(max=self.max_words)
        tokens_BKT = tokens_BKT[..., : int(length_BK.max())]
        parts = (plan_BT, components(ties_BLAA), tokens_BKT, length_BK, score_BK)
        results = []
        for request, choices, layers, *found in zip(requests, *(part.tolist() for part in parts), strict=True):
            planned = [choice - 1 for choice in choices if choice]
            labels = [coded.fact.label for coded in request.coded]
            plan = list(dict.fromkeys([labels[place] for place in planned]))
            tree = list(map(Group._make, groups(labels, planned, layers)))
            candidates = []
            for beam, (tokens, length, score) in enumerate(zip(*found, strict=True)):
                if not beam or score > NEVER / 1e4:
                    template, origin = self.collator.detokenize(request, tokens[:length]), Origin(plan, tree, score)
                    candidates.append(Candidate(template, origin, length < self.max_words, request.notes, planned))
            results.append(candidates)
        return results

    def _write(self, memory: Memory, banned: list[tuple[int, ...]], beams: int) -> Found:
        width = self.collator.vocabulary.writable + memory.token_BN.shape[1]
        allowed_B1X = (~_mask(banned, width, self.device)).float()[:, None] if any(banned) else None
        if beams == 1 and self.fixed_steps:
            return self.fixed_steps.greedy(memory, allowed_B1X, self.max_words)
        state = State.start(self.network, memory, allowed_B1X, beams, self.max_words)
        return greedy(self.network, state) if beams == 1 else beam_search(self.network, state)

    def _deviate(self, requests: Sequence[Request], count: int) -> list[list[tuple[int, ...]]]:
        _, _, plan_BT, logprobs_BTC = self._plan(requests)
        assert logprobs_BTC is not None
        loss_BTC = logprobs_BTC - logprobs_BTC.gather(2, plan_BT[..., None])
        loss_BTC.scatter_(2, plan_BT[..., None], NEVER)
        for row, (request, length) in enumerate(zip(requests, (plan_BT > 0).sum(1).tolist(), strict=True)):
            loss_BTC[row, : len(request.opening)] = NEVER
            loss_BTC[row, length + 1 :] = NEVER
        choices = loss_BTC.shape[2]
        losses, places = loss_BTC.flatten(1).topk(min(count, loss_BTC[0].numel()))
        return [
            [
                (*plan[: place // choices], place % choices)
                for loss, place in zip(*best, strict=True)
                if loss > NEVER / 2
            ]
            for plan, *best in zip(plan_BT.tolist(), losses.tolist(), places.tolist(), strict=True)
        ]


def _mask(rows: list[tuple[int, ...]], width: int, device: torch.device) -> Tensor:
    """True in the columns that each row lists."""
    marks = np.zeros((len(rows), width), bool)
    marks[np.repeat(np.arange(len(rows)), list(map(len, rows))), [column for row in rows for column in row]] = True
    return torch.from_numpy(marks).to(device)
