"""Polishing: the model writes each record several times, and learns from which of its own texts were better."""

import copy
import math
import random
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from treeplan.align.language import Language
from treeplan.inference.attempts import Attempt, Case, Judge, Rules
from treeplan.inference.collate import Collator
from treeplan.inference.decoding import State, sample
from treeplan.inference.runner import Draft, mask
from treeplan.model.batch import Batch
from treeplan.model.network import TreePlan
from treeplan.model.planner import FREE
from treeplan.settings import Steering
from treeplan.text.tokens import fold, piece
from treeplan.text.vocabulary import END, START
from treeplan.training.batches import TrainingBatch, pad
from treeplan.training.loss import text_likelihood
from treeplan.training.pairs import Pair, same_record

RECORDS = 12
"""In a step, over all workers."""
TRIALS = 6
TEMPERATURE = 0.7
FAULT = 0.15
"""What failing the check costs, where a text that equals a reference earns 1."""
DRIFT = 0.03
"""What a text pays for each nat by which polishing has made it likelier. Else overlap is bought with bad grammar."""


class Rollouts:
    def __init__(self, network: TreePlan, language: Language, collator: Collator) -> None:
        self.network, self.collator, self.max_words = network, collator, language.max_words
        self.unpolished = copy.deepcopy(network).eval().requires_grad_(False)
        self.judge = Judge(language.lexicon, collator, "")
        self.rules = Rules.of(Steering(), language.lexicon)

    @torch.no_grad()
    def batch(self, pairs: Sequence[bytes], records: int, rng: random.Random, device: torch.device) -> TrainingBatch:
        groups = [same_record(pairs, rng.randrange(len(pairs))) for _ in range(records)]
        # The shortest record is the user's own; the others have had values added from their text.
        found = [self.judge.case(min((pair.record for pair in group), key=len), self.rules) for group in groups]
        cases = [case for case in found for _ in range(TRIALS) if isinstance(case, Case)]
        inputs = self.collator.collate([case.request.coded for case in cases], device)
        plan_BT, target_BT = self._write(inputs, cases)
        drafts = [Draft([], (), [t for t in tokens if t != END], 0, END in tokens) for tokens in target_BT.tolist()]
        attempts = self.judge.attempts(cases, drafts)
        rewards = [
            _rewards(attempts[n * TRIALS : (n + 1) * TRIALS], [[fold(piece(t)[0]) for t in p.tokens] for p in group])
            for n, group in enumerate(groups)
        ]
        last_BT = nn.functional.pad(target_BT[:, :-1], (1, 0), value=START)
        orders = [self._stated(case, rng.choice(groups[n // TRIALS])) for n, case in enumerate(cases)]
        batch = TrainingBatch(inputs, plan_BT, last_BT, target_BT, last_BT != END, pad(orders, 0, device))
        now_B, before_B = (text_likelihood(n, batch, n.represent(inputs))[0] for n in (self.network, self.unpolished))
        reward_RK = torch.tensor(rewards, device=device) - DRIFT * (now_B - before_B).view(records, TRIALS)
        return batch._replace(reward_RK=reward_RK)

    def _stated(self, case: Case, pair: Pair) -> list[int]:
        """The order of a pair's text, as a plan for the case."""
        facts = self.judge.lexicon.facts(pair.record)
        choices = {(each.fact.key, each.fact.text): choice for choice, each in enumerate(case.request.coded, 1)}
        stated = dict.fromkeys((facts[mention.fact].key, facts[mention.fact].text) for mention in pair.mentions)
        return [*(choices[name] for name in stated if name in choices), 0]

    def _write(self, inputs: Batch, cases: list[Case]) -> tuple[Tensor, Tensor]:
        encoded, planner = self.network.represent(inputs), self.network.planner
        plan_BT = torch.zeros_like(inputs.key_BA[:, :1])
        if planner:
            required_BA = mask([case.request.required for case in cases], inputs.key_BA.shape[1], plan_BT.device)
            options = planner.options(encoded.attrs_BAD, inputs.real_BA)
            plan_BT, _ = planner.choose(options, torch.full_like(inputs.key_BA, FREE), required_BA, TEMPERATURE)
        memory, _ = self.network.tune(inputs, encoded, plan_BT)
        return plan_BT, sample(self.network, State.start(self.network, memory, None, 1, self.max_words), TEMPERATURE)


def _rewards(attempts: list[Attempt], references: list[list[str]]) -> list[float]:
    allowed: Counter[tuple[str, ...]] = Counter()
    for reference in references:
        allowed |= _phrases(reference)
    lengths = [len(reference) for reference in references]
    return [_overlap(each.alignment.words, allowed, lengths) - FAULT * bool(each.faults) for each in attempts]


def _phrases(words: list[str]) -> Counter[tuple[str, ...]]:
    return Counter(tuple(words[at : at + size]) for size in range(1, 5) for at in range(len(words) - size + 1))


def _overlap(words: list[str], allowed: Counter[tuple[str, ...]], lengths: list[int]) -> float:
    """BLEU of one text, with one added to every count."""
    matched: Counter[int] = Counter()
    for phrase, count in (_phrases(words) & allowed).items():
        matched[len(phrase)] += count
    precision = math.prod((matched[size] + 1) / (max(0, len(words) - size + 1) + 1) for size in range(1, 5)) ** 0.25
    nearest = min(lengths, key=lambda length: (abs(length - len(words)), length))
    return float(precision * math.exp(min(0, 1 - nearest / max(1, len(words)))))
