"""Two linear classifiers over the words around a place in a text.

Cues tell which known value a word states ("kids" after "not"). Roles tell which key a quoted value stands for
(a name after "near"). Both run over all texts of a batch at once.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.intp]

EDGE, OTHER, VALUE = range(3)
"""Context ids of a sentence's end, a rare word and a quoted value. Context words follow."""
FIRST_WORD = 3
REACH = 4
OFFSETS = np.array([offset for offset in range(-REACH, REACH + 1) if offset])


def windows(ids: Ints, centres: Ints) -> Ints:
    """The ids around each centre, as far as its sentence goes. `ids` starts and ends with an EDGE."""
    sentence = np.cumsum(ids == EDGE)
    around = np.clip(centres[:, None] + OFFSETS, 0, len(ids) - 1)
    return np.where(sentence[around] == sentence[centres, None], ids[around], EDGE)


def _logits(weights: Floats, around: Ints) -> Floats:
    logits = weights[0, around[:, 0]]
    for offset in range(1, len(OFFSETS)):
        logits += weights[offset, around[:, offset]]
    return logits


def _empty() -> Floats:
    return np.zeros((0,), np.float32)


@dataclass(frozen=True, eq=False)
class Cues:
    """Shapes: W context ids, C classes, K their keys, O offsets."""

    classes: list[tuple[str, str]] = field(default_factory=list)
    """Each a key and the folded words of a value; those of one key stand together."""
    prior_C: Floats = field(default_factory=_empty)
    anchor_WC: Floats = field(default_factory=_empty)
    """A word's own vote; minus infinity for the keys that it never states."""
    context_OWC: Floats = field(default_factory=_empty)
    strong_WK: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))
    """The words that state a key often and plainly enough to raise a fault."""
    synonyms_CC: Floats = field(default_factory=_empty)
    """1 where texts often state the second value as the first: "high" for "5 out of 5"."""

    @cached_property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for key, _ in self.classes))

    @cached_property
    def key_C(self) -> Ints:
        return np.array([self.keys.index(key) for key, _ in self.classes], np.intp)

    @cached_property
    def is_anchor_W(self) -> NDArray[np.bool_]:
        return np.asarray(np.isfinite(self.anchor_WC).any(axis=-1))

    def probabilities(self, ids: Ints, centres: Ints) -> Floats:
        """For each centre, the chance that it states each class. What is left of 1 states nothing."""
        odds = np.exp(np.minimum(self.anchor_WC[ids[centres]] + _logits(self.context_OWC, windows(ids, centres)), 40))
        return odds / (1 + odds.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Roles:
    """Shapes: W context ids, K keys, O offsets."""

    keys: list[str] = field(default_factory=list)
    context_OWK: Floats = field(default_factory=_empty)

    @cached_property
    def index(self) -> dict[str, int]:
        return {key: number for number, key in enumerate(self.keys)}

    def doubt(self, ids: Ints, centres: Ints, keys: Ints) -> Floats:
        """For each centre, the log-odds of the key that fits it best against the key that stands there."""
        logits = _logits(self.context_OWK, windows(ids, centres))
        return logits.max(axis=1) - logits[np.arange(len(keys)), keys]
