"""A network's choice of phrases for a batch. It searches once for each shape: rows that it cannot tell apart."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch

from treeplan.inference.batching import InBatches, Memo
from treeplan.inference.engine import Search
from treeplan.inference.phrase_input import PhraseRequest, Shapes
from treeplan.inference.phrase_rows import Proposal
from treeplan.inference.phrase_runner import PhraseRunner, Written
from treeplan.model.network import TreePlan
from treeplan.phrases.automaton import Steps
from treeplan.phrases.cells import Cells
from treeplan.phrases.columns import distinct_rows, spread_lists
from treeplan.phrases.grammar import Grammar
from treeplan.phrases.language import PhraseLanguage


class Choice(NamedTuple):
    """For one shape. Each list of numbers is kept as bytes, which are small and quick to join."""

    steps: bytes
    plan: bytes
    score: float


class PhraseNetwork:
    def __init__(self, language: PhraseLanguage, network: TreePlan, *, reuse: bool = True) -> None:
        self.named_values, self._language, self._network, self._reuse = language.named_values, language, network, reuse
        self.chooses = language.chooses
        self._runners: WeakKeyDictionary[Grammar, PhraseRunner] = WeakKeyDictionary()
        self._in_batches, self._memo = InBatches(network.words.weight.device), Memo()

    def afresh(self) -> "PhraseNetwork":
        return PhraseNetwork(self._language, self._network, reuse=self._reuse)

    def share(self, search: Search) -> None:
        self._memo.search = search

    def propose(self, grammar: Grammar, cells: Cells, order: Sequence[str]) -> Proposal | None:
        runner = self._runner(grammar)
        shapes = runner.input.shapes(cells)
        if not len(rows := np.flatnonzero(runner.input.can_write(shapes))):
            return None

        def search(requests: list[PhraseRequest]) -> list[Choice]:
            found = self._in_batches(runner.run, requests, [len(each.keys) for each in requests])
            return [_choice(request.keys, written) for request, written in zip(requests, found, strict=True)]

        if self._reuse:
            signatures, firsts, codes = _distinct(shapes, rows)
            automaton = grammar.automaton
            setting = repr((automaton.kind.name, order, automaton.ban, automaton.keys, runner.input.is_due_K.tobytes()))
            names = [(setting, each) for each in signatures]
            new = [place for place, name in enumerate(names) if name not in self._memo]
            requests = dict(zip(new, runner.input.requests(shapes, firsts[new], order), strict=True))
            choices = self._memo.results(names, list(map(requests.get, range(len(names)))), search)  # type: ignore[arg-type]
        else:
            choices, codes = search(runner.input.requests(shapes, rows, order)), np.arange(len(rows))
        all_steps, plans, scores = zip(*choices, strict=True)
        sizes, steps = _expand(all_steps, codes)
        texts = Steps(np.repeat(np.arange(len(rows)), sizes), steps)
        return Proposal(rows, texts, np.array(scores, np.float32)[codes], *_expand(plans, codes))

    def ties(self, grammar: Grammar, cells: Cells) -> tuple[list[int], list[list[list[float]]]]:
        runner = self._runner(grammar)
        [request] = runner.input.requests(runner.input.shapes(cells), np.zeros(1, np.int64), grammar.order)
        with torch.inference_mode():
            return list(request.keys), runner.write([request]).ties_BLAA[0].tolist()

    def _runner(self, grammar: Grammar) -> PhraseRunner:
        if grammar not in self._runners:
            self._runners[grammar] = PhraseRunner(self._network, self._language, grammar)
        return self._runners[grammar]


def _distinct(shapes: Shapes, rows: np.ndarray) -> tuple[list[bytes], np.ndarray, np.ndarray]:
    """The signatures of these rows' distinct shapes, a row of each, and which of them each row has."""
    seen_RB = np.ascontiguousarray(shapes.seen_KR.T).view(np.uint8)
    signatures, codes = distinct_rows(np.concatenate([shapes.packed_RB, seen_RB], axis=1)[rows])
    firsts = np.zeros(len(signatures), np.int64)
    firsts[codes] = rows
    return signatures, firsts, codes


def _choice(keys: Sequence[int], written: Written) -> Choice:
    plan = [keys[place] for place in written.plan]
    return Choice(array("h", written.steps).tobytes(), array("h", plan).tobytes(), written.score)


def _expand(lists: Sequence[bytes], codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The size of each list that the codes name, and those lists end to end."""
    sizes, flat = np.fromiter(map(len, lists), np.int64, len(lists)) // 2, np.frombuffer(b"".join(lists), np.int16)
    return sizes[codes], flat[spread_lists(sizes, codes)[0]].astype(np.int64)
