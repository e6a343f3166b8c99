"""Coded pairs into tensors, varied at random so that the model copes with records unlike the training set's."""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa
import torch

from treeplan.paper.align.facts import Fact
from treeplan.paper.align.quotes import Mention
from treeplan.paper.collate import Coded, Collator
from treeplan.paper.dataset import Dataset, Pair
from treeplan.paper.excerpts import Excerpts
from treeplan.text.vocabulary import END, START
from treeplan.training.batches import HOST, TrainingBatch, pad

EXCERPT = 0.25
"""How often a text is cut to a part of it, and its record to what that part states."""
HIDE_VALUE = 0.12
"""How often a known value that the text quotes whole is shown as a new one."""
HIDE_WORD = 0.15
"""How often a word of an open-ended value is shown as unknown."""
_STUDIED_PAIRS = 5000


class _Sample(NamedTuple):
    coded: list[Coded]
    plan: list[int]
    tokens: list[int]
    """Vocabulary ids, with `-1 - n` for a copy of slot n."""


class Batcher(Dataset):
    def __init__(self, table: pa.Table, collator: Collator) -> None:
        super().__init__(table, collator.language.lexicon)
        self.collator = collator
        self.excerpts = Excerpts(collator.language, self.take(range(0, len(self), 1 + len(self) // _STUDIED_PAIRS)))

    def batch(self, indices: Sequence[int], rng: random.Random) -> TrainingBatch:
        samples = [self._sample(pair, rng) for pair in self.take(indices)]
        inputs = self.collator.collate([sample.coded for sample in samples], HOST)
        plan_BT = pad([[*sample.plan, 0] for sample in samples], 0, HOST)
        tokens_BT = pad([sample.tokens for sample in samples], END, HOST)
        tokens_BT = torch.where(tokens_BT < 0, inputs.token_BN.gather(1, (-1 - tokens_BT).clamp(min=0)), tokens_BT)
        return TrainingBatch(inputs, plan_BT, tokens_BT[:, :-1], tokens_BT[:, 1:], tokens_BT[:, :-1] != END, plan_BT)

    def _sample(self, pair: Pair, rng: random.Random) -> _Sample:
        facts = pair.facts
        part = self.excerpts.draw(pair, rng) if rng.random() < EXCERPT else pair
        stated = dict.fromkeys(mention.fact for mention in part.mentions)
        # A required attribute that the text skips is taken out of the record, or the model would learn to skip it.
        skipped = {i for i, fact in enumerate(facts) if _needs_stating(fact)}
        if part is not pair:
            skipped.update(range(len(facts)) if rng.random() < 0.5 else (m.fact for m in pair.mentions))
        shown = [i for i in range(len(facts)) if i in stated or i not in skipped] or list(range(len(facts)))
        coded = [self._code(facts[i], [m for m in part.mentions if m.fact == i], rng) for i in shown]
        kept = self.collator.fit(coded, {facts[i].key for i in stated})
        place = {shown[old]: new for new, old in enumerate(kept)}
        coded = [coded[old] for old in kept]
        targets = [START + pair.grade, *self._targets(dict(zip(place, coded, strict=True)), part), END]
        return _Sample(
            coded, [place[i] + 1 for i in stated if i in place], targets[: self.collator.language.max_words + 1]
        )

    def _code(self, fact: Fact, mentions: list[Mention], rng: random.Random) -> Coded:
        if fact.unit or fact.cue >= 0:
            quoted = mentions and all(mention.quote >= 0 for mention in mentions)
            if quoted and not fact.profile.anonymous and rng.random() < HIDE_VALUE:
                return self.collator.code_hiding(replace(fact, unit=True), [0])
        elif hidden := [p for p, word in enumerate(fact.words) if word in fact.telling and rng.random() < HIDE_WORD]:
            return self.collator.code_hiding(fact, hidden)
        return self.collator.code(fact)

    def _targets(self, shown: dict[int, Coded], pair: Pair) -> list[int]:
        """`shown` has the facts that the network gets, by their index in the pair."""
        first_slots = dict(
            zip(shown, accumulate((len(each.pieces) for each in shown.values()), initial=0), strict=False)
        )
        whole = {index for index, each in shown.items() if each.fact.unit}
        quotes = {mention.quote: mention.fact for mention in pair.mentions if mention.fact in whole}
        targets, place = [], 0
        while place < len(pair.tokens):
            word, fact, slot, *_ = pair.tokens[place]
            if place in quotes:
                targets.append(-1 - first_slots[quotes[place]])
                place += len(pair.facts[quotes[place]].words)
            else:
                targets.append(-1 - first_slots[fact] - slot if fact in shown and fact not in whole else word)
                place += 1
        return self.collator.vocabulary.with_ngrams(targets)


def _needs_stating(fact: Fact) -> bool:
    """Of word-by-word values one may cover another, as a title does a name; such a fact stays in the record."""
    return fact.profile.required and (fact.unit or fact.cue >= 0)
