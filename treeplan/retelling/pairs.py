"""Retell pairs in the steps of a phrasebook, and code them as its network's numbers."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from treeplan import storage
from treeplan.collector import collector_paused
from treeplan.inference.phrase_input import KindInput
from treeplan.phrases.automaton import DOES, Automaton
from treeplan.phrases.cells import Cells
from treeplan.phrases.grammar import Grammar, Grammars
from treeplan.phrases.language import PhraseLanguage
from treeplan.records.batch import SCHEMA
from treeplan.records.examples import record_digest
from treeplan.records.infobox import Example, Record, Rejection
from treeplan.records.python import read_values
from treeplan.retelling.mentions import MentionFinder
from treeplan.retelling.retell import Reteller, bits
from treeplan.retelling.words import Reference
from treeplan.text.vocabulary import SPECIALS

_COLUMNS = {
    "text": pa.large_string(),
    "keys": pa.list_(pa.int32()),
    "seen": pa.list_(pa.int32()),
    "plan": pa.list_(pa.int16()),  # i + 1 is keys[i].
    "joined": pa.list_(pa.bool_()),  # Whether each key of the plan shares a sentence with the next.
    "choices": pa.list_(pa.list_(pa.int32())),  # For each step, its token and then those that it was chosen from.
    "record_hash": pa.int64(),
    "pair_hash": pa.int64(),
}
PAIR_SCHEMA = pa.unify_schemas([SCHEMA, pa.schema(_COLUMNS)])

_CUT_SHORT = 0.15
"""How often a text is cut after some phrase, and its record to what is left. It teaches short records."""
_STANDING_IN = 0.15
"""How often half of a text's phrases go by their stand-ins, which teaches those."""


class Told(NamedTuple):
    """Pairs of one kind, each with the steps that retell it. There may be none."""

    grammar: Grammar
    cells: Cells
    pairs: list[tuple[Record, str]]
    steps: list[list[int]]
    is_made_up: bool = False


def pairs_of(examples: Sequence[Example]) -> list[tuple[Record, str]]:
    return [
        (each.record, text) for each in examples if not isinstance(each.record, Rejection) for text in each.references
    ]


def retold(grammars: Grammars, pairs: Sequence[tuple[Record, str]]) -> Iterator[Told]:
    for grammar, rows, cells, _ in grammars.read(read_values(record for record, _ in pairs)):
        if not grammar.can_start:
            continue
        (find, retell), own, steps = _readers(grammar), [pairs[row] for row in rows.tolist()], []
        sayable_RF, is_fit_R = grammar.automaton.sayable(cells.entitled_PR).T, np.asarray(~cells.unfit_KR.any(0))
        for row, (_, text) in enumerate(own):
            reference = Reference.of(text)
            mentions = find(reference, cells, row, np.flatnonzero(sayable_RF[row]).tolist()) if is_fit_R[row] else []
            steps.append(retell(reference, mentions, bits(cells.entitled_PR[:, row])))
        yield Told(grammar, cells, own, steps)


def code(language: PhraseLanguage, told: Sequence[Told], keep_every: int = 1) -> pa.Table:
    """Only polishing needs records and texts. They take the most room, so one in `keep_every` is kept."""
    rows = [row for each in told for row in _rows(language, each, keep_every)]
    return pa.Table.from_struct_array(pa.array(rows, pa.struct(PAIR_SCHEMA)))


@dataclass(frozen=True)
class PairCoder:
    """Codes a block of a training input that is too large to be studied whole."""

    language: PhraseLanguage
    keep_every: int

    @collector_paused()
    def __call__(self, examples: Sequence[Example]) -> pa.Table:
        told = list(retold(_grammars(self), pairs_of(examples)))
        return code(self.language, told, self.keep_every)

    def __hash__(self) -> int:
        return hash(self.language.toml)

    def __eq__(self, other: object) -> bool:
        """Each task gets a copy, and those of one process share their grammars."""
        return isinstance(other, PairCoder) and other.language.toml == self.language.toml


@lru_cache(maxsize=1)
def _grammars(coder: PairCoder) -> Grammars:
    return Grammars(coder.language.book, storage.today(), named=coder.language.named_values)


@lru_cache(maxsize=1 << 10)
def _readers(grammar: Grammar) -> tuple[MentionFinder, Reteller]:
    return MentionFinder(grammar), Reteller(grammar.automaton)


def _rows(language: PhraseLanguage, told: Told, keep_every: int) -> Iterator[tuple[object, ...]]:
    automaton, reteller = told.grammar.automaton, _readers(told.grammar)[1]
    view = KindInput(language, automaton, told.grammar.check.required_K)
    seen_RK, stand_ins = view.shapes(told.cells).seen_KR.T, language.tokens.stand_ins(automaton)
    for row, ((record, text), steps) in enumerate(zip(told.pairs, told.steps, strict=True)):
        digest = record_digest(record)
        record_hash, pair_hash = (
            int.from_bytes(each[:8], signed=True) for each in (digest, blake2b(digest + text.encode()).digest())
        )
        rng, places = random.Random(pair_hash + row * told.is_made_up), view.tokens
        if not language.chooses:
            steps = _perhaps_cut(automaton, steps, rng)
        elif rng.random() < _STANDING_IN:
            places = [rng.choice(both) for both in zip(places, stand_ins, strict=True)]
        # A text cannot end before it has stated the keys that are due, so it is shown none that it leaves out.
        sentences = sentences_of(automaton, steps)
        keys = [key for key in np.flatnonzero(seen_RK[row]).tolist() if key in sentences or not view.is_due_K[key]]
        if (
            not steps
            or len(keys) > language.most_keys
            or len(steps) >= language.max_words
            or not seen_RK[row, list(sentences)].all()
        ):
            continue
        choices = reteller.choices(steps, bits(told.cells.entitled_PR[:, row]))
        tokens = [
            list(
                dict.fromkeys(len(SPECIALS) + place for each in (step, *others) if (place := places[each]) is not None)
            )
            for step, others in zip(steps, choices, strict=True)
        ]
        numbers, is_kept = list(sentences.values()), record_hash % keep_every == 0
        yield (
            record if is_kept else None,
            None,
            text if is_kept else None,
            view.key_ids[keys].tolist(),
            seen_RK[row, keys].tolist(),
            [keys.index(key) + 1 for key in sentences],
            [one == other for one, other in pairwise(numbers)],
            tokens,
            record_hash,
            pair_hash,
        )


def sentences_of(automaton: Automaton, steps: Sequence[int]) -> dict[int, int]:
    """The keys that the steps state, in the order of their text, each with the number of its sentence."""
    starts = [at for at, step in enumerate(steps) if automaton.role_P[step] < DOES]
    found: dict[int, int] = {}
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(steps)], strict=False)):
        for key in automaton.keys_in(steps[start:end]):
            found.setdefault(automaton.keys.index(key), number)
    return found


def _perhaps_cut(automaton: Automaton, steps: list[int], rng: random.Random) -> list[int]:
    ends = [at + 1 for at, step in enumerate(steps) if not automaton.opens_P[step]]
    return steps[: rng.choice(ends)] if rng.random() < _CUT_SHORT and ends else steps
