"""A wording is a text with its values blanked."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

import regex

from treeplan.text.tokens import is_stop

_TOKEN = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Greek}]+|\S")
"""Other scripts may have no spaces, so each of their characters is a token."""
_ARTICLES = {"a", "the"}
_LONGEST_GUESS = 24
"""In tokens."""


class Wording:
    """`value_spans` are the places where a value may stand, and may overlap. None: it may stand anywhere."""

    def __init__(self, text: str, value_spans: Iterable[tuple[int, int]] | None) -> None:
        matches = list(_TOKEN.finditer(text))
        words = (match[0].casefold() for match in matches)
        self._tokens = ["a" if word == "an" else word for word in words]
        self._blanks: dict[int, set[int]] = defaultdict(set)
        """For a token that may start a value, the places after its last."""
        starts, ends = [match.start() for match in matches], [match.end() for match in matches]
        if value_spans is None:
            value_spans = [(start, end) for at, start in enumerate(starts) for end in ends[at : at + _LONGEST_GUESS]]
        for start, end in value_spans:
            first, after = bisect_right(ends, start), bisect_left(starts, end)
            if first < after:
                self._blanks[first].add(after)

    def is_same(self, other: "Wording") -> bool:
        """Whether both can be read to their ends in step: equal tokens together, and blanks together."""
        waiting, reached = [(0, 0)], {(0, 0)}
        while waiting:
            found = set(self._steps(other, *waiting.pop())) - reached
            reached |= found
            waiting += found
        return (len(self._tokens), len(other._tokens)) in reached

    def _steps(self, other: "Wording", ours: int, theirs: int) -> Iterator[tuple[int, int]]:
        if ours == len(self._tokens) or theirs == len(other._tokens):
            return
        if self._tokens[ours] == other._tokens[theirs]:
            yield ours + 1, theirs + 1
        starts = [(ours, theirs)]
        if _gives_way(self._tokens[ours], other._tokens[theirs]):
            starts += [(ours + 1, theirs), (ours, theirs + 1)]
        for our_start, their_start in starts:
            for our_end in self._blanks.get(our_start, ()):
                for their_end in other._blanks.get(their_start, ()):
                    yield from self._after_blanks(other, our_end, their_end)

    def _after_blanks(self, other: "Wording", ours: int, theirs: int) -> Iterator[tuple[int, int]]:
        yield ours, theirs
        if ours < len(self._tokens) and _gives_way(self._tokens[ours], other._tokens[theirs - 1]):
            yield ours + 1, theirs
        if theirs < len(other._tokens) and _gives_way(other._tokens[theirs], self._tokens[ours - 1]):
            yield ours, theirs + 1


def _gives_way(word: str, edge_of_value: str) -> bool:
    """A writer drops a word that the value beside it brings: "the" before "The Mill", the stop after "Mill St."."""
    both = {word, edge_of_value}
    return len(both) == 1 or both <= _ARTICLES or all(map(is_stop, both))
