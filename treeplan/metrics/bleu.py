"""Corpus BLEU by sacrebleu: lower-cased, with all the references of a record scored together."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal

import numpy as np
from sacrebleu.metrics import BLEU

from treeplan.errors import UsageError

Tokenize = Literal["13a", "none"]


@dataclass(frozen=True)
class Bleu:
    score: float
    """From 0 to 100."""
    signature: str
    statistics: np.ndarray = field(repr=False, compare=False)
    """A row of counts for each text. `bleu_of` scores any selection of them."""

    @property
    def precision(self) -> float:
        """The score without its brevity penalty."""
        return bleu_of(np.c_[self.statistics[:, [0, 0]], self.statistics[:, 2:]])


def bleu(texts: Sequence[str], references: Sequence[Sequence[str]], tokenize: Tokenize = "13a") -> Bleu:
    """Score `texts[i]` against `references[i]`."""
    if not texts or len(texts) != len(references) or not all(references):
        raise UsageError("BLEU needs at least one text, and one or more references for each.")
    metric = BLEU(lowercase=True, tokenize=tokenize, force=True)
    streams = list(zip_longest(*references))  # Padded with None: padding with "" would remove the brevity penalty.
    statistics = np.array(metric._extract_corpus_statistics(texts, streams))
    return Bleu(bleu_of(statistics), str(metric.get_signature()), statistics)


def bleu_of(statistics: np.ndarray) -> float:
    """BLEU of the texts whose rows of `Bleu.statistics` these are."""
    text_length, reference_length, *counts = statistics.sum(axis=0).tolist()
    return BLEU.compute_bleu(counts[:4], counts[4:], text_length, reference_length, smooth_method="exp").score
