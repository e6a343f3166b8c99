"""What two sequences of words have in common."""

from collections import Counter
from collections.abc import Sequence

Ngrams = Counter[tuple[str, ...]]


def ngrams(words: Sequence[str], order: int) -> Ngrams:
    return Counter(zip(*(words[start:] for start in range(order)), strict=False))


def lcs_length(left: Sequence[str], right: Sequence[str]) -> int:
    """The length of the longest common subsequence, with a row of the usual table held in the bits of one integer."""
    places: dict[str, int] = {}
    for place, word in enumerate(left):
        places[word] = places.get(word, 0) | 1 << place
    row = everything = (1 << len(left)) - 1
    for word in right:
        matched = row & places.get(word, 0)
        row = ((row + matched) | (row - matched)) & everything
    return len(left) - row.bit_count()


def f_score(precision: float, recall: float, beta: float = 1.0) -> float:
    return (1 + beta**2) * precision * recall / (recall + beta**2 * precision) if precision and recall else 0.0
