"""Find the anchors: the words that state a known value, in its own words or in others."""

from typing import NamedTuple

import numpy as np

from treeplan.text.align import Strip
from treeplan.text.lexicon import Lexicon
from treeplan.text.windows import FIRST_WORD, Cues, Floats, windows

# Shapes: R readings, M those that use a word, W context ids, C classes.
SIGNIFICANT = 7.0
"""The log-likelihood that a word must gain from a key."""
SOLE = 0.85
"""A key that explains this share of a word's uses is its only meaning; other ties are the data set's accidents."""
MOST = 0.6
"""The share of its uses that an anchor's meanings must explain together."""
SOME = 0.15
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
        has_MC = has_RC[np.unique(strip.row[strip.ids == word])[:_ENOUGH_USES]]
        if len(has_MC) < 3:
            continue
        meanings = {}
        for key, boolean in enumerate(booleans):
            own_C = cues.key_C == key
            meaning = _meaning(has_MC[:, own_C], prior_C[own_C])
            # "Rating" states no value. "Family" does: yes, unless the words around it say no.
            says_yes = boolean and meaning.share_C.sum() >= SOLE and meaning.gain >= SIGNIFICANT + 0.1 * len(has_MC)
            if says_yes or meaning.value_gain >= max(SIGNIFICANT + own_C.sum() / 2, 0.12 * len(has_MC)):
                meanings[key] = meaning.share_C
        sole = [key for key, share_C in meanings.items() if share_C.sum() >= SOLE]
        for key in [max(sole, key=lambda key: meanings[key].sum())] if sole else meanings:
            if meanings[key].sum() >= SOME:
                share_WC[word, cues.key_C == key] = meanings[key] + 0.01
        total = share_WC[word].sum()
        share_WC[word] *= (total >= MOST) / max(1.0, total)
    for key in np.flatnonzero(np.bincount(cues.key_C) == 2):
        _add_frame(cues, key, strip, has_RC, share_WC)
    return share_WC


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


def _add_frame(cues: Cues, key: int, strip: Strip, has_RC: Floats, share_WC: Floats) -> None:
    """Give anchors to a value that texts state by leaving a word out: "dogs are (not) allowed".

    Where every record has the key, "dogs" tells nothing by itself. But it goes with the other value's anchors.
    """
    pair = np.flatnonzero(cues.key_C == key)
    for marked, plain in (pair, pair[::-1]):
        anchored_R = np.bincount(strip.row, share_WC[strip.ids, plain] >= 2 * SOME, len(has_RC)) > 0
        if anchored_R[has_RC[:, plain] > 0].mean() >= 0.8:
            continue
        centres = np.flatnonzero((share_WC[strip.ids, marked] >= 2 * SOME) & (has_RC[strip.row, marked] > 0))
        near_W = np.bincount(windows(strip.ids, centres)[:, 1:-1].ravel(), minlength=len(share_WC))
        marked_W, plain_W = (
            np.bincount(strip.ids, has_RC[strip.row, value], len(share_WC)) for value in (marked, plain)
        )
        frame_W = (near_W >= 0.8 * marked_W) & (np.minimum(marked_W, plain_W) >= 5) & ~share_WC.any(axis=1)
        frame_W[:FIRST_WORD] = False
        share_WC[np.ix_(frame_W, pair)] = 0.4
