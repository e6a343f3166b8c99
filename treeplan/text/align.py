"""Align texts to their records: which words state which attribute, and which state something else."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treeplan.text.facts import Fact
from treeplan.text.lexicon import Lexicon
from treeplan.text.quotes import Mention, Reading, find_quotes
from treeplan.text.tokens import is_stop
from treeplan.text.windows import EDGE, OTHER, VALUE, Cues, Floats, Ints

CLAIM = 0.5
"""A word makes a claim about a key when the cues give that key this much."""
PLAUSIBLE = 0.12
"""A claim fits the values that are at least this likely, next to the likeliest: "high" fits "5 out of 5"."""
LIKELY = 0.35
"""The same for a key with two values, which are opposites and never synonyms."""
GAP = 4
"""Claims about one key that stand this close are one statement."""
MISPLACED = 5.0
"""A quote is in another key's role when that key fits better by these log-odds."""


class Strip(NamedTuple):
    """The texts of a batch, end to end, as context ids. Each quoted value takes one place, whatever its length."""

    ids: Ints
    row: Ints
    word: Ints
    """The index of each place's first word in its own text."""

    def places(self, rows: Sequence[int], words: Sequence[int]) -> Ints:
        return np.searchsorted((self.row << 32) + self.word, (np.array(rows, np.intp) << 32) + words, "right") - 1


def align(lexicon: Lexicon, records: Sequence[list[Fact]], texts: Sequence[str]) -> list[Reading]:
    readings = [find_quotes(facts, text) for facts, text in zip(records, texts, strict=True)]
    if readings and (lexicon.cues.classes or lexicon.roles.keys):
        strip = lay_out(lexicon, readings)
        if lexicon.cues.classes:
            _read_cues(lexicon.cues, strip, readings)
        if lexicon.roles.keys:
            _read_roles(lexicon, strip, readings)
    return readings


def lay_out(lexicon: Lexicon, readings: Sequence[Reading]) -> Strip:
    context, closed = lexicon.context_ids, lexicon.cues.keys
    ids, sizes = [], []
    for reading in readings:
        row = [EDGE, *[context.get(word) or (EDGE if is_stop(word) else OTHER) for word in reading.words], EDGE]
        for start, end, index, _ in reading.mentions:
            fact = reading.facts[index]
            if fact.cue < 0:
                row[start + 1 : end + 1] = [OTHER if fact.key in closed else VALUE] + [-1] * (end - start - 1)
        ids += row
        sizes.append(len(row))
    all_ids = np.array(ids, np.intp)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    words = np.arange(len(ids)) - (np.cumsum(sizes) - sizes)[rows] - 1
    kept = all_ids >= 0
    return Strip(all_ids[kept], rows[kept], words[kept])


def _read_cues(cues: Cues, strip: Strip, readings: Sequence[Reading]) -> None:
    centres = np.flatnonzero(cues.is_anchor_W[strip.ids])
    chances_MC = cues.probabilities(strip.ids, centres)
    mass_MK = chances_MC @ np.eye(len(cues.keys), dtype=np.float32)[cues.key_C]
    claims = mass_MK.max(axis=1, initial=0) >= CLAIM
    centres, keys = centres[claims], mass_MK[claims].argmax(axis=1)
    if len(centres):
        # A sentence's end or a quoted value also ends a statement.
        stretch = np.cumsum((strip.ids == EDGE) | (strip.ids == VALUE))[centres]
        joins = (keys[1:] == keys[:-1]) & (np.diff(centres) <= GAP) & (np.diff(stretch) == 0)
        first = np.flatnonzero(np.r_[True, ~joins])
        last = np.r_[first[1:], len(centres)] - 1
        fit_SC = _fit(cues, np.add.reduceat(chances_MC[claims], first), keys[first])
        # Words that fit every value of their key state none.
        values_S = np.bincount(cues.key_C)[keys[first]]
        vague = (np.where(cues.key_C == keys[first, None], fit_SC, 1).min(axis=1) >= LIKELY) & (values_S > 1)
        fits_SC = fit_SC >= np.where(values_S == 2, LIKELY, PLAUSIBLE)[:, None]
        rows, starts, ends = strip.row[centres[first]], strip.word[centres[first]], strip.word[centres[last]] + 1
        columns = (rows, starts, ends, keys[first], vague, fits_SC)
        for row, start, end, key, is_vague, fits in zip(*(column.tolist() for column in columns), strict=True):
            _judge(readings[row], start, end, cues.keys[key], is_vague, fits)
    for reading in readings:
        _adopt_literals(reading)
        reading.mentions.sort()


def _fit(cues: Cues, chances_SC: Floats, key_S: Ints) -> Floats:
    """How well each value of a statement's key explains it, next to the value that explains it best."""
    likelihood_SC = np.where(cues.key_C == key_S[:, None], chances_SC / cues.prior_C, 0)
    return np.asarray(likelihood_SC / likelihood_SC.max(axis=1, keepdims=True), np.float32)


def _judge(reading: Reading, start: int, end: int, key: str, vague: bool, fits: list[bool]) -> None:
    own = [index for index, fact in enumerate(reading.facts) if fact.key == key]
    for index in own:
        cue = reading.facts[index].cue
        if cue < 0:
            # Words beside a new value, quoted whole, are its frame: "a rating of ...".
            if any(m.fact == index and m.start - GAP < end and start < m.end + GAP for m in reading.mentions):
                return
            continue
        quote = next((m for m in reading.literals if m.fact == index and m.start <= end and start <= m.end), None)
        if fits[cue] and (quote or not vague):
            start, end = (min(start, quote.start), max(end, quote.end)) if quote else (start, end)
            reading.mentions.append(Mention(start, end, index, quote.start if quote else -1))
            reading.taken[start:end] = [True] * (end - start)
            return
    if not vague:
        reading.faults.append(("contradicted" if own else "unsupported", key))
        reading.literals = [m for m in reading.literals if m.end <= start or end <= m.start]


def _adopt_literals(reading: Reading) -> None:
    """A value's own words state it, unless the cues have given them to something else."""
    stated = {mention.fact for mention in reading.mentions}
    for literal in reading.literals:
        start, end, index, _ = literal
        if index not in stated and not any(m.start < end and start < m.end for m in reading.mentions):
            stated.add(index)
            reading.mentions.append(literal)
            reading.taken[start:end] = [True] * (end - start)


def role_places(lexicon: Lexicon, strip: Strip, readings: Sequence[Reading]) -> tuple[Ints, Ints, list[Reading]]:
    """Where the quoted values that have a role stand, the number of each one's key, and its reading."""
    roles = lexicon.roles.index
    found = [
        (row, start, roles[fact.key])
        for row, reading in enumerate(readings)
        for start, _, index, _ in reading.mentions
        if (fact := reading.facts[index]).cue < 0 and fact.key in roles
    ]
    rows, starts, keys = zip(*found, strict=True) if found else ((), (), ())
    return strip.places(rows, starts).astype(np.intp), np.array(keys, np.intp), [readings[row] for row in rows]


def _read_roles(lexicon: Lexicon, strip: Strip, readings: Sequence[Reading]) -> None:
    centres, keys, owners = role_places(lexicon, strip, readings)
    for found in np.flatnonzero(lexicon.roles.doubt(strip.ids, centres, keys) > MISPLACED):
        reading, key = owners[found], lexicon.roles.keys[keys[found]]
        # Where two keys hold the same words, either may be meant.
        own = [fact.telling for fact in reading.facts if fact.key == key]
        if not any(fact.key != key and any(words <= fact.telling for words in own) for fact in reading.facts):
            reading.faults.append(("contradicted", key))
