"""Find the anchors: the words that state a known value, in its own words or in others."""

from typing import NamedTuple

import numpy as np

from treeplan.paper.align.aligner import Strip
from treeplan.paper.align.cues import FIRST_WORD, Cues, Floats, Ints
from treeplan.paper.align.lexicon import Lexicon

# Shapes: R texts, M those that use a word, P places in the strip, W context ids, C classes.
SIGNIFICANT = 7.0
"""The log-likelihood that a word must gain from a key."""
LEFT_OVER = 0.08
"""A word may have another meaning if this share of its uses is still unexplained."""
MOST = 0.6
"""The share of its uses that an anchor's meanings must explain together."""
STRONG = 0.3
_ENOUGH_USES = 2000


class _Meaning(NamedTuple):
    share_C: Floats
    """The share of a word's uses that state each class of one key."""
    gain: float
    value_gain: float
    """How much of the gain comes from which value the record has, and not merely from its having the key."""


def find_anchors(lexicon: Lexicon, strip: Strip, has_RC: Floats) -> Floats:
    """WC: the share of each word's uses that state each class; nothing for words that are no anchors."""
    cues = lexicon.cues
    prior_C = has_RC.mean(axis=0).clip(min=1e-4)
    share_WC = np.zeros((FIRST_WORD + len(lexicon.context), len(cues.classes)), np.float32)
    booleans = [lexicon.keys[key].spelling.boolean for key in cues.keys]
    for word in range(FIRST_WORD, len(share_WC)):
        share_C = _explain(cues, booleans, has_RC[np.unique(strip.row[strip.ids == word])[:_ENOUGH_USES]], prior_C)
        share_WC[word] = share_C * (share_C.sum() >= MOST) / max(1.0, share_C.sum())
    for key in np.flatnonzero(np.bincount(cues.key_C) == 2):
        _add_frame(np.flatnonzero(cues.key_C == key), strip, has_RC, share_WC)
    return share_WC


def _explain(cues: Cues, booleans: list[bool], has_MC: Floats, prior_C: Floats) -> Floats:
    """A word's meanings, the best first. The next has only the uses left over, which explains correlations away."""
    share_C = np.zeros(len(cues.classes), np.float32)
    uses = len(has_MC)
    while len(has_MC) >= max(3, LEFT_OVER * uses):
        meanings = {}
        for key, boolean in enumerate(booleans):
            own_C = cues.key_C == key
            if share_C[own_C].any():
                continue
            meaning = _meaning(has_MC[:, own_C], prior_C[own_C])
            # "Rating" states no value. "Family" does: yes, unless the words around it say no.
            says_yes = boolean and meaning.share_C.sum() >= 0.85 and meaning.gain >= SIGNIFICANT + 0.1 * len(has_MC)
            if says_yes or meaning.value_gain >= max(SIGNIFICANT + own_C.sum() / 2, 0.12 * len(has_MC)):
                meanings[key] = meaning
        if not meanings:
            break
        key = max(meanings, key=lambda key: meanings[key].gain)
        share_C[cues.key_C == key] = meanings[key].share_C * len(has_MC) / uses + 0.01
        has_MC = has_MC[~has_MC[:, cues.key_C == key][:, meanings[key].share_C >= 0.05].any(axis=1)]
    return share_C


def _meaning(has_MC: Floats, prior_C: Floats) -> _Meaning:
    share_C, gain = _mixture(has_MC / prior_C)
    _, key_gain = _mixture(has_MC.sum(axis=1, keepdims=True) / prior_C.sum())
    return _Meaning(share_C, gain, gain - key_gain)


def _mixture(lift_MC: Floats) -> tuple[Floats, float]:
    """By expectation-maximisation over the distinct rows, which are few: a record has one value of the key."""
    _, first_M, count_M = np.unique(lift_MC.argmax(axis=1) + lift_MC.any(axis=1), return_index=True, return_counts=True)
    lift_MC = lift_MC[first_M]
    share_C = np.full(lift_MC.shape[1], 0.5 / lift_MC.shape[1])
    for _ in range(50):
        likelihood_M = 1 - share_C.sum() + lift_MC @ share_C + 1e-9
        share_C *= (count_M / likelihood_M) @ lift_MC / count_M.sum()
    return share_C.astype(np.float32), float(count_M @ np.log(likelihood_M))


def _add_frame(pair: Ints, strip: Strip, has_RC: Floats, share_WC: Floats) -> None:
    """Give anchors to two values that texts tell apart by a word that has other uses too: "dogs are (not) allowed".

    Where every record has the key, "allowed" tells nothing by itself. But it does together with the word beside it.
    """
    anchored = [np.bincount(strip.row, share_WC[strip.ids, value] >= STRONG, len(has_RC)) > 0 for value in pair]
    if all(found[has_RC[:, value] > 0].mean() >= 0.8 for value, found in zip(pair, anchored, strict=True)):
        return
    _, phrase_P, uses = np.unique(strip.ids[:-1] * len(share_WC) + strip.ids[1:], False, True, True)
    telling_P = np.zeros(len(phrase_P), bool)
    for value in pair:
        hits = np.bincount(phrase_P, has_RC[strip.row[:-1], value])
        telling_P |= ((hits >= 0.95 * uses) & (-hits * np.log(has_RC[:, value].mean()) >= 2 * SIGNIFICANT))[phrase_P]
    within_W = np.bincount(strip.ids, np.r_[telling_P, False] | np.r_[False, telling_P], len(share_WC))
    frame_W = (within_W > 0.8 * np.bincount(strip.ids, minlength=len(share_WC))) & ~share_WC.any(axis=1)
    frame_W[:FIRST_WORD] = False
    share_WC[np.ix_(frame_W, pair)] = 0.45
