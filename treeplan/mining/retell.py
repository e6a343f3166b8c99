"""Say again what a reference text says, in its order and as nearly in its words as the phrasebook allows."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from treeplan.mining.patterns import Pattern
from treeplan.phrases.automaton import KIND, Automaton
from treeplan.phrases.plain import moves_after
from treeplan.text.tokens import join


class Reteller:
    def __init__(self, automaton: Automaton) -> None:
        self._automaton = automaton
        self._words = [_bag(phrase.say) for phrase in automaton.phrases]
        self._likeness, self._within = cache(self._measure), cache(self._stating_only)
        self._best, self._bag_of = cache(self._best_move), cache(lambda pattern: _bag(join(pattern.words)))

    def __call__(self, patterns: Sequence[Pattern], entitled: int) -> list[int]:
        """What no phrase can state is left out. So a text is only ever cut at the border of a phrase."""
        automaton, steps = self._automaton, list[int]()
        opening: Pattern | None = None
        wanted = set[str]()
        for pattern in patterns:
            wanted |= pattern.keys or ({KIND} if pattern.has and not pattern.doubt else set())
            if pattern.section == "sentences":
                opening = pattern
            if pattern.opens:
                continue
            while (allowed := entitled & self._within(frozenset(wanted))) and (
                move := self._best(tuple(steps[-1:]), allowed, opening, pattern)
            ):
                for step in move:
                    steps.append(step)
                    entitled = automaton.without_repeats(entitled, step)
                    wanted -= {*automaton.marks[step]}
                opening = None
        return steps

    def _best_move(
        self, last: tuple[int, ...], allowed: int, opening: Pattern | None, pattern: Pattern
    ) -> tuple[int, ...]:
        moves = moves_after(self._automaton, last, allowed)
        return max(moves, key=lambda move: self._merit(move, opening, pattern), default=())

    def _merit(self, move: tuple[int, ...], opening: Pattern | None, pattern: Pattern) -> tuple[float, ...]:
        first = self._automaton.phrases[move[0]]
        stated = sum(len(self._automaton.marks[step]) for step in move)
        likeness = self._likeness(pattern, move[-1]) + (
            self._likeness(opening, move[0]) / 2 if opening and first.opens else 0
        )
        return (
            (first.section == "sentences") == bool(opening),
            stated,
            likeness + (first.section == pattern.section) / 4,
            -move[-1],
        )

    def _measure(self, pattern: Pattern, step: int) -> float:
        own = self._bag_of(pattern)
        return len(own & self._words[step]) / len(own | self._words[step])

    def _stating_only(self, keys: frozenset[str]) -> int:
        return sum(1 << step for step, marks in enumerate(self._automaton.marks) if keys.issuperset(marks))


def _bag(say: str) -> frozenset[str]:
    """Its words and its pairs of words, with every slot alike."""
    words = re.findall(r"\w+|\S", re.sub(r"\{.*?\}", "_", re.sub(r"\[.*?\]", "", say.casefold())))
    return frozenset([*words, *map(" ".join, pairwise(words))])
