"""Say again what a reference text says, in its order and as nearly in its words as the phrasebook allows."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from treeplan.mining.patterns import Pattern
from treeplan.phrases.automaton import OPTIONAL, START, Automaton
from treeplan.text.tokens import join

KIND = ""
"""Stands for the facts that are no key."""


class Reteller:
    def __init__(self, automaton: Automaton) -> None:
        self._automaton, self._follows = automaton, list(map(bits, automaton.follows_PP))
        self._marks = [
            {fact if fact in automaton.keys else KIND for fact in map(automaton.facts.__getitem__, own)}
            for own in automaton.marks
        ]
        self._rivals = [sum(1 << rival for rival in automaton.rivals(step)) for step in range(len(automaton.phrases))]
        self._opens, self._sections = (
            automaton.opens_P.tolist(),
            [each.line.section.replace("openings", "sentences") for each in automaton.phrases],
        )
        self._words = [_bag(phrase.say) for phrase in automaton.phrases]
        self._likeness, self._within = cache(self._measure), cache(self._stating_only)
        self._best, self._bag_of = cache(self._best_move), cache(lambda pattern: _bag(join(pattern.words)))

    def __call__(self, patterns: Sequence[Pattern], entitled: int) -> list[int]:
        """What no phrase can state is left out. So a text is only ever cut at the border of a phrase."""
        steps = list[int]()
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
                    entitled = entitled & ~self._rivals[step]
                    wanted -= self._marks[step]
                opening = None
        return steps

    def _best_move(
        self, last: tuple[int, ...], allowed: int, opening: Pattern | None, pattern: Pattern
    ) -> tuple[int, ...]:
        moves = self._moves_after(last[-1] if last else START, allowed)
        return max(moves, key=lambda move: self._merit(move, opening, pattern), default=())

    def _moves_after(self, last: int, allowed: int) -> Iterator[tuple[int, ...]]:
        """A phrase, or a sentence's opening with its first `does`."""
        for step in _members(allowed & self._follows[last]):
            if self._opens[step]:
                following = _members(allowed & ~self._rivals[step] & self._follows[step])
                yield from ((step, does) for does in following if self._automaton.role_P[does] != OPTIONAL)
            else:
                yield (step,)

    def _merit(self, move: tuple[int, ...], opening: Pattern | None, pattern: Pattern) -> tuple[float, ...]:
        section = self._sections[move[0]]
        stated = sum(len(self._automaton.marks[step]) for step in move)
        likeness = self._likeness(pattern, move[-1]) + (
            self._likeness(opening, move[0]) / 2 if opening and self._opens[move[0]] else 0
        )
        return (
            (section == "sentences") == bool(opening),
            stated,
            likeness + (section == pattern.section) / 4,
            -move[-1],
        )

    def _measure(self, pattern: Pattern, step: int) -> float:
        own = self._bag_of(pattern)
        return len(own & self._words[step]) / len(own | self._words[step])

    def _stating_only(self, keys: frozenset[str]) -> int:
        return sum(1 << step for step, marks in enumerate(self._marks) if keys.issuperset(marks))


def bits(is_in_P: np.ndarray) -> int:
    """A set of phrases as a number."""
    return int.from_bytes(np.packbits(is_in_P, bitorder="little").tobytes(), "little")


def _members(phrases: int) -> Iterator[int]:
    while phrases:
        yield (lowest := phrases & -phrases).bit_length() - 1
        phrases ^= lowest


def _bag(say: str) -> frozenset[str]:
    """Its words and its pairs of words, with every slot alike."""
    words = re.findall(r"\w+|\S", re.sub(r"\{.*?\}", "_", re.sub(r"\[.*?\]", "", say.casefold())))
    return frozenset([*words, *map(" ".join, pairwise(words))])
