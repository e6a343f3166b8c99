"""Pairs into tensors, varied at random so that the model copes with records unlike the training set's."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from treeplan.align.facts import Fact
from treeplan.align.language import Language
from treeplan.align.quotes import Mention
from treeplan.inference.collate import Coded, Collator
from treeplan.model.batch import Batch
from treeplan.text.tokens import fold, piece
from treeplan.text.vocabulary import END, START, UNKNOWN
from treeplan.training.excerpts import Excerpts
from treeplan.training.pairs import Pair

EXCERPT = 0.25
"""How often a text is cut to a part of it, and its record to what that part states."""
HIDE_VALUE = 0.12
"""How often a known value that the text quotes whole is shown as a new one."""
HIDE_WORD = 0.15
"""How often a word of an open-ended value is shown as unknown."""
_SORTED_BATCHES = 48
_SAMPLE = 5000


class TrainingBatch(NamedTuple):
    inputs: Batch
    plan_BT: Tensor
    """The gold plan, with its end."""
    last_BT: Tensor
    target_BT: Tensor
    real_BT: Tensor
    stated_BT: Tensor
    """The order of a reference text. It is the plan, unless the plan is the model's own."""
    reward_RK: Tensor | None = None
    """When the plans and texts are the model's own, K for each of R records: how good each was."""


class _Lesson(NamedTuple):
    coded: list[Coded]
    plan: list[int]
    tokens: list[int]
    """Vocabulary ids, with `-1 - n` for a copy of slot n."""


def plan_epoch(pairs: Sequence[bytes], size: int, steps: int, rng: random.Random) -> list[list[int]]:
    """Exactly `steps` batches, however many pairs this worker has. Pairs of like size go together."""
    order: list[int] = []
    while len(order) < size * steps:
        order += rng.sample(range(len(pairs)), len(pairs))
    batches = []
    for start in range(0, size * steps, size * _SORTED_BATCHES):
        pool = order[start : min(start + size * _SORTED_BATCHES, size * steps)]
        pool.sort(key=lambda index: pairs[index][:2])
        for first in range(0, len(pool), 6 * size):
            alike = sorted(pool[first : first + 6 * size], key=lambda index: pairs[index][2:4])
            batches += [alike[first : first + size] for first in range(0, len(alike), size)]
    rng.shuffle(batches)
    return batches


class Batcher:
    def __init__(self, language: Language, collator: Collator, pairs: Sequence[bytes]) -> None:
        self.language = language
        self.collator = collator
        sample = (Pair.unpack(pairs[index]) for index in range(0, len(pairs), 1 + len(pairs) // _SAMPLE))
        self.excerpts = Excerpts(language.lexicon, sample)

    def batch(self, pairs: Sequence[Pair], rng: random.Random, device: torch.device) -> TrainingBatch:
        lessons = [self._lesson(pair, rng) for pair in pairs]
        inputs = self.collator.collate([lesson.coded for lesson in lessons], device)
        plan_BT = pad([[*lesson.plan, 0] for lesson in lessons], 0, device)
        tokens_BT = pad([lesson.tokens for lesson in lessons], END, device)
        tokens_BT = torch.where(tokens_BT < 0, inputs.token_BN.gather(1, (-1 - tokens_BT).clamp(min=0)), tokens_BT)
        return TrainingBatch(inputs, plan_BT, tokens_BT[:, :-1], tokens_BT[:, 1:], tokens_BT[:, :-1] != END, plan_BT)

    def _lesson(self, pair: Pair, rng: random.Random) -> _Lesson:
        facts = self.language.lexicon.facts(pair.record)
        part = self.excerpts.draw(pair, rng) if rng.random() < EXCERPT else pair
        tokens, mentions = part.tokens, part.mentions
        stated = dict.fromkeys(mention.fact for mention in mentions)
        # A required attribute that the text skips is taken out of the record, or the model would learn to skip it.
        skipped = {i for i, fact in enumerate(facts) if _needs_stating(fact)}
        if part is not pair:
            skipped.update(range(len(facts)) if rng.random() < 0.5 else (m.fact for m in pair.mentions))
        shown = [i for i in range(len(facts)) if i in stated or i not in skipped] or list(range(len(facts)))
        coded = [self._code(facts[i], [m for m in mentions if m.fact == i], rng) for i in shown]
        kept = self.collator.fit(coded, {facts[i].key for i in stated})
        place = {shown[old]: new for new, old in enumerate(kept)}
        coded = [coded[old] for old in kept]
        mentions = [mention._replace(fact=place[mention.fact]) for mention in mentions if mention.fact in place]
        targets = [START + pair.grade, *self._targets(coded, tokens, mentions), END]
        return _Lesson(coded, [place[i] + 1 for i in stated if i in place], targets[: self.language.max_words + 1])

    def _code(self, fact: Fact, mentions: list[Mention], rng: random.Random) -> Coded:
        if fact.unit or fact.cue >= 0:
            quoted = mentions and all(mention.quote >= 0 for mention in mentions)
            if quoted and not fact.profile.anonymous and rng.random() < HIDE_VALUE:
                return self.collator.code_hiding(replace(fact, unit=True), [0])
        elif hidden := [p for p, word in enumerate(fact.words) if word in fact.telling and rng.random() < HIDE_WORD]:
            return self.collator.code_hiding(fact, hidden)
        return self.collator.code(fact)

    def _targets(self, coded: list[Coded], tokens: list[str], mentions: list[Mention]) -> list[int]:
        first_slots = np.cumsum([0, *(len(each.pieces) for each in coded)]).tolist()
        slots = [
            {} if each.fact.unit else {word: first + p for p, word in enumerate(each.fact.words[: len(each.pieces)])}
            for each, first in zip(coded, first_slots, strict=False)
        ]
        anywhere = {word: slot for of_fact in slots for word, slot in of_fact.items()}
        owners = {place: mention.fact for mention in mentions for place in range(mention.start, mention.end)}
        units = {m.quote: m.fact for m in mentions if m.quote >= 0 and coded[m.fact].fact.unit}
        writable = self.language.vocabulary.writable_ids

        targets = []
        place = 0
        while place < len(tokens):
            if place in units:
                targets.append(-1 - first_slots[units[place]])
                place += len(coded[units[place]].fact.words)
                continue
            token = tokens[place]
            word = fold(piece(token)[0])
            owner = owners.get(place)
            slot = None if owner is None else slots[owner].get(word)
            if owner is not None and slot is not None:
                copied = coded[owner].fact.cue < 0 and coded[owner].pieces[slot - first_slots[owner]] == piece(token)
                targets.append(-1 - slot if copied else writable.get(token, -1 - slot))
            else:
                targets.append(writable.get(token, -1 - anywhere[word] if word in anywhere else UNKNOWN))
            place += 1
        return self.language.vocabulary.with_ngrams(targets)


def _needs_stating(fact: Fact) -> bool:
    """Of word-by-word values one may cover another, as a title does a name; such a fact stays in the record."""
    return fact.profile.required and (fact.unit or fact.cue >= 0)


def pad(rows: list[list[int]], filler: int, device: torch.device) -> Tensor:
    longest = max(map(len, rows))
    return torch.from_numpy(np.array([row + [filler] * (longest - len(row)) for row in rows])).to(device)
