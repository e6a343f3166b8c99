"""PARENT (Dhingra et al. 2019) with word overlap: a text earns credit from its record as well as its references."""

import math
from collections.abc import Sequence
from statistics import fmean, geometric_mean

from treeplan.metrics.overlap import Ngrams, f_score, lcs_length, ngrams

Words = Sequence[str]

_ORDERS = (1, 2, 3, 4)
_FLOOR = 1e-5


def parent(text: Words, references: Sequence[Words], values: Sequence[Words]) -> float:
    """F of one text against its closest reference, from 0 to 1. `values` are the record's."""
    known = {word for value in values for word in value}
    table_recall = max(_FLOOR, fmean([lcs_length(value, text) / len(value) for value in values if value] or [0]))
    said = [ngrams(text, order) for order in _ORDERS]
    best = 0.0
    for reference in references:
        pairs = [(own, ngrams(reference, order)) for own, order in zip(said, _ORDERS, strict=True)]
        precision = _over_orders([_precision(own, wanted, known) for own, wanted in pairs])
        reference_recall = _over_orders([_recall(own, wanted, known) for own, wanted in pairs]) or _FLOOR
        best = max(best, f_score(precision, math.sqrt(reference_recall * table_recall)))
    return best


def _weight(ngram: tuple[str, ...], known: set[str]) -> float:
    return sum(map(known.__contains__, ngram)) / len(ngram)


def _precision(said: Ngrams, wanted: Ngrams, known: set[str]) -> float:
    unmatched = said - wanted
    lost = sum(count * (1 - _weight(ngram, known)) for ngram, count in unmatched.items())
    return 1 - lost / said.total() if said else 0.0


def _recall(said: Ngrams, wanted: Ngrams, known: set[str]) -> float:
    possible = sum(count * _weight(ngram, known) for ngram, count in wanted.items())
    earned = sum(count * _weight(ngram, known) for ngram, count in (said & wanted).items())
    return earned / possible if possible else 1.0


def _over_orders(scores: list[float]) -> float:
    first, *higher = scores
    return geometric_mean([first, *(score or _FLOOR for score in higher)]) if first else 0.0
