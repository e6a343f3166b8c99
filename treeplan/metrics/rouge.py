"""ROUGE of one text, from 0 to 1, over lower-cased words without punctuation. Nothing is stemmed."""

from collections.abc import Sequence

import regex

from treeplan.metrics.overlap import f_score, lcs_length, ngrams

# As in the Penn Treebank tokens of the E2E scorer, "family-friendly" and "4.5" are one word each.
_WORD = regex.compile(r"\p{Sc}|\w+(?:-\w+|(?<=\d)[.,]\d+)*")
_BETA = 1.2


def rouge_l(text: str, references: Sequence[str]) -> float:
    """F of the best precision and the best recall, which may come from different references."""
    said = _words(text)
    precision = recall = 0.0
    for reference in map(_words, references):
        if common := lcs_length(said, reference):
            precision, recall = max(precision, common / len(said)), max(recall, common / len(reference))
    return f_score(precision, recall, _BETA)


def rouge_4(text: str, references: Sequence[str]) -> float:
    """F of the 4-gram overlap with the closest reference."""
    said = ngrams(_words(text), 4)
    best = 0.0
    for reference in references:
        wanted = ngrams(_words(reference), 4)
        if common := (said & wanted).total():
            best = max(best, f_score(common / said.total(), common / wanted.total()))
    return best


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())
