"""Align texts to their records: which words state which attribute, and which state something else."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treeplan.paper.align.cues import EDGE, OTHER, VALUE, Cues, Floats, Ints
from treeplan.paper.align.facts import Facts
from treeplan.paper.align.lexicon import Lexicon
from treeplan.paper.align.quotes import Alignment, Mention, find_quotes
from treeplan.text.tokens import is_stop

CLAIM = 0.3
"""A word makes a claim about a key when the cues give that key this much."""
SURE = 0.8
"""With this much, from a strong anchor, the claim can hold a text."""
LIKELY = 0.3
"""A claim fits the values that are at least this likely, next to the likeliest, and that one's synonyms."""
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


def align(lexicon: Lexicon, records: Sequence[Facts], texts: Sequence[str]) -> list[Alignment]:
    alignments = [find_quotes(facts, text) for facts, text in zip(records, texts, strict=True)]
    if alignments and (lexicon.cues.classes or lexicon.roles.keys):
        strip = lay_out(lexicon, alignments)
        if lexicon.cues.classes:
            _read_cues(lexicon.cues, strip, alignments)
        if lexicon.roles.keys:
            _read_roles(lexicon, strip, alignments)
    return alignments


def lay_out(lexicon: Lexicon, alignments: Sequence[Alignment]) -> Strip:
    context, closed = lexicon.context_ids, lexicon.cues.keys
    ids, sizes = [], []
    for alignment in alignments:
        row = [EDGE, *[context.get(word) or (EDGE if is_stop(word) else OTHER) for word in alignment.words], EDGE]
        for start, end, index, _ in alignment.mentions:
            fact = alignment.facts[index]
            if fact.cue < 0:
                row[start + 1 : end + 1] = [OTHER if fact.key in closed else VALUE] + [-1] * (end - start - 1)
        ids += row
        sizes.append(len(row))
    all_ids = np.array(ids, np.intp)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    words = np.arange(len(ids)) - (np.cumsum(sizes) - sizes)[rows] - 1
    kept = all_ids >= 0
    return Strip(all_ids[kept], rows[kept], words[kept])


class Statements(NamedTuple):
    """The runs of words that make a claim about a closed key. Shapes: S statements, C classes."""

    row_S: Ints
    start_S: Ints
    end_S: Ints
    key_S: Ints
    sure_S: NDArray[np.bool_]
    """Clear enough to hold a text for."""
    fit_SC: Floats
    """How well each value of the key explains the words, next to the value that explains them best."""


def statements(cues: Cues, strip: Strip) -> Statements:
    centres = np.flatnonzero(cues.is_anchor_W[strip.ids])
    probs_MC = cues.probabilities(strip.ids, centres)
    mass_MK = probs_MC @ np.eye(len(cues.keys), dtype=np.float32)[cues.key_C]
    claims = mass_MK.max(axis=1, initial=0) >= CLAIM
    centres, probs_MC, mass_MK = centres[claims], probs_MC[claims], mass_MK[claims]
    keys = mass_MK.argmax(axis=1)
    if not len(centres):
        return Statements(centres, centres, centres, centres, claims[:0], probs_MC)
    # A sentence's end or a quoted value also ends a statement.
    clause_M = np.cumsum((strip.ids == EDGE) | (strip.ids == VALUE))[centres]
    joins = (keys[1:] == keys[:-1]) & (np.diff(centres) <= GAP) & (np.diff(clause_M) == 0)
    first = np.flatnonzero(np.r_[True, ~joins])
    last = np.r_[first[1:], len(centres)] - 1
    likelihood_SC = np.where(cues.key_C == keys[first, None], np.add.reduceat(probs_MC, first) / cues.prior_C, 0)
    sure_M = (mass_MK.max(axis=1) >= SURE) & cues.strong_WK[strip.ids[centres], keys]
    return Statements(
        strip.row[centres[first]],
        strip.word[centres[first]],
        strip.word[centres[last]] + 1,
        keys[first],
        np.logical_or.reduceat(sure_M, first),
        likelihood_SC / likelihood_SC.max(axis=1, keepdims=True),
    )


def _read_cues(cues: Cues, strip: Strip, alignments: Sequence[Alignment]) -> None:
    found = statements(cues, strip)
    fits_SC = (found.fit_SC >= LIKELY) | (cues.synonyms_CC[found.fit_SC.argmax(axis=1)] > 0)
    # Words that fit every value of their key state none.
    own_SC = cues.key_C == found.key_S[:, None]
    vague_S = (fits_SC | ~own_SC).all(axis=1) & (own_SC.sum(axis=1) > 1)
    # The sure statements come first: one that is not counts only where nothing else states the value.
    order = np.argsort(~found.sure_S, kind="stable")
    columns = [column[order].tolist() for column in (*found[:5], vague_S, fits_SC)]
    for row, start, end, key, sure, vague, fits in zip(*columns, strict=True):
        _judge(cues, alignments[row], start, end, cues.keys[key], sure and not vague, None if vague else fits)
    for alignment in alignments:
        _adopt_literals(alignment)
        alignment.mentions.sort()


def _judge(
    cues: Cues, alignment: Alignment, start: int, end: int, key: str, sure: bool, fits: list[bool] | None
) -> None:
    own = [index for index, fact in enumerate(alignment.facts) if fact.key == key]
    for index in own:
        cue = alignment.facts[index].cue
        if cue < 0:
            # Words beside a new value, quoted whole, are its frame: "a rating of ...".
            is_beside = any(m.fact == index and m.start - GAP < end and start < m.end + GAP for m in alignment.mentions)
            if is_beside and not (sure and _quotes_a_known_value(cues, alignment, start, end, key)):
                return
        elif fits and fits[cue]:
            quote = -1
            for literal in alignment.literals:
                if literal.fact == index and literal.start <= end and start <= literal.end:
                    start, end, quote = min(start, literal.start), max(end, literal.end), literal.start
                    break
            mention = Mention(start, end, index, quote)
            # A hint counts only where nothing plainer states the value, so that it is not taken for a repetition.
            earlier = next((m for m in alignment.mentions if m.fact == index), None)
            if earlier and not (sure and _is_plain(mention)):
                return
            if earlier and not _is_plain(earlier):
                alignment.mentions.remove(earlier)
            alignment.mentions.append(mention)
            alignment.taken[start:end] = [True] * (end - start)
            return
    if sure:
        alignment.faults.append(("contradicted" if own else "unsupported", key))
        alignment.literals = [m for m in alignment.literals if m.end <= start or end <= m.start]


def _quotes_a_known_value(cues: Cues, alignment: Alignment, start: int, end: int, key: str) -> bool:
    """Such words are no frame: "a cheap price range of ..."."""
    free = " ".join("" if alignment.taken[place] else alignment.words[place] for place in range(start, end))
    return any(own == key and f" {value} " in f" {free} " for own, value in cues.classes)


def _is_plain(mention: Mention) -> bool:
    return mention.quote >= 0 or mention.end - mention.start > 1


def _adopt_literals(alignment: Alignment) -> None:
    """A value's own words state it, unless the cues have given them to something else."""
    stated = {mention.fact for mention in alignment.mentions}
    for literal in alignment.literals:
        start, end, index, _ = literal
        if index not in stated and not any(m.start < end and start < m.end for m in alignment.mentions):
            stated.add(index)
            alignment.mentions.append(literal)
            alignment.taken[start:end] = [True] * (end - start)


def role_places(lexicon: Lexicon, strip: Strip, alignments: Sequence[Alignment]) -> tuple[Ints, Ints, list[Alignment]]:
    """Where the quoted values that have a role stand, the number of each one's key, and its text's alignment."""
    roles = lexicon.roles.index
    found = [
        (row, start, roles[fact.key])
        for row, alignment in enumerate(alignments)
        for start, _, index, _ in alignment.mentions
        if (fact := alignment.facts[index]).cue < 0 and fact.key in roles
    ]
    rows, starts, keys = zip(*found, strict=True) if found else ((), (), ())
    return strip.places(rows, starts).astype(np.intp), np.array(keys, np.intp), [alignments[row] for row in rows]


def _read_roles(lexicon: Lexicon, strip: Strip, alignments: Sequence[Alignment]) -> None:
    centres, keys, owners = role_places(lexicon, strip, alignments)
    for found in np.flatnonzero(lexicon.roles.doubt(strip.ids, centres, keys) > MISPLACED):
        alignment, key = owners[found], lexicon.roles.keys[keys[found]]
        # Where two keys hold the same words, either may be meant.
        own = [fact.telling for fact in alignment.facts if fact.key == key]
        if not any(fact.key != key and any(words <= fact.telling for words in own) for fact in alignment.facts):
            alignment.faults.append(("contradicted", key))
