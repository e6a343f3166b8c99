"""The moves of the plain writer, and which it prefers. A move is a line, after a sentence's start if it needs one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from treeplan.phrases.automaton import DOES, MORE, OPENING, OPTIONAL, SENTENCE, Automaton
from treeplan.phrases.ban import without_banned_pairs

Path = tuple[int, ...]
_MOST_ORDERED_PARTS = 4


@dataclass(frozen=True, eq=False, slots=True)
class Move:
    steps: Path
    lines: Path
    role: int
    """Of its first line."""
    facts: list[int]
    fact: int
    """The first of those."""
    turn: int
    """It waits for the turn of that fact, unless it must come early."""
    waits_for: list[int]
    """The facts of a forced order that must have been said."""
    places: frozenset[int]
    """Where it can stand."""
    places_to_name: frozenset[int]
    """Those of them at which it would open a paragraph without the subject, though the file could name it."""
    ranks: tuple[int, int]
    """Among all moves: in a short sentence, and in a long one. No two are equal."""


class Moves:
    """The keys of `order` come first, after the subject."""

    def __init__(self, automaton: Automaton, order: Sequence[str] = ()) -> None:
        self.automaton, self._order = automaton, [key for key in order if key in automaton.facts]
        self.ordered = list(map(automaton.facts.index, self._order))
        self.follows_PP = without_banned_pairs(automaton)
        self.rivals = list(map(automaton.rivals, range(len(automaton.phrases))))
        self._roles: list[int] = automaton.role_P.tolist()
        self.trees = {step: automaton.tree(step) for step, role in enumerate(self._roles) if role != OPTIONAL}
        self.stating_whole = [[step for step in own if self._roles[step] != MORE] for own in automaton.stating]
        self.stating_alone = [list(filter(self._stands_alone, own)) for own in automaton.stating]
        """For each fact, the lines that state no other."""

        # Steps leave a text in the same place if the same lines may follow them. The last step is `START`.
        paragraphs, numbers = [*automaton.paragraph_P.tolist(), 0], dict[tuple[bytes, int], int]()
        follows = map(np.ndarray.tobytes, self.follows_PP[:, list(self.trees)])
        self.places = [numbers.setdefault(place, len(numbers)) for place in zip(follows, paragraphs, strict=True)]
        self._place_steps = {place: step for step, place in enumerate(self.places)}
        self._place_paragraphs = [paragraph for _, paragraph in numbers]
        starts = [step for step in self.trees if automaton.opens_P[step] and self._roles[step] == SENTENCE]
        unnamed = {step for step in starts if not self._names_subject(step)}
        self._pronouns = unnamed if len(unnamed) < len(starts) else set()

        paths = [path for path in dict.fromkeys(self._paths()) if self._keeps_order(path)]
        short, long = (self._ranks(paths, is_long) for is_long in (False, True))
        moves = [self._move(path, (short[path], long[path])) for path in paths]
        self.more = [move for move in moves if move.role == MORE]
        self.turns: list[list[Move]] = [[] for _ in range(len(automaton.facts) + 1)]
        for move in moves:
            self.turns[move.turn].append(move)

    def can_add(self, move: Move, optional: int) -> bool:
        """Whether an optional part can join the move with no harm to the order."""
        if not self._order:
            return True
        steps, line_P = move.steps, self.automaton.line_P
        longer = sorted({*steps, *self.automaton.path(optional)}, key=lambda step: (line_P[step] != steps[0], step))
        return self._keeps_order(longer) and {*self.automaton.marks[optional]}.isdisjoint(self.ordered)

    def _move(self, path: Path, ranks: tuple[int, int]) -> Move:
        first, facts = path[0], self._marks(path)
        lines, role = tuple(step for step in path if step in self.trees), self._roles[first]
        turn = 0 if role == OPENING or not {*facts}.isdisjoint(self.ordered) else min(facts) + 1
        ranked = self._ranked(path)
        waits_for = [fact for at, fact in enumerate(self.ordered) if at < max(ranked, default=0) and at not in ranked]
        places = frozenset(place for place, step in self._place_steps.items() if self.follows_PP[step, first])
        paragraph = self.automaton.paragraph_P[lines[-1]] if first in self._pronouns else 0
        to_name = frozenset(place for place in places if 0 <= self._place_paragraphs[place] < paragraph)
        return Move(path, lines, role, facts, min(facts), turn, waits_for, places, to_name, ranks)

    def _paths(self) -> Iterator[Path]:
        automaton = self.automaton
        wordings = {line: list(self._with_ordered_parts(line)) for line in self.trees}
        for line in self.trees:
            if not automaton.opens_P[line]:
                yield from wordings[line]
                continue
            for does in np.flatnonzero(self.follows_PP[line] & (automaton.role_P == DOES)).tolist():
                yield from filter(self._repeats_nothing, (a + b for a in wordings[line] for b in wordings[does]))

    def _with_ordered_parts(self, line: int) -> Iterator[Path]:
        """The line, with each choice of those optional parts that state a key of the order."""
        automaton = self.automaton
        parts = [step for step in self.trees[line][1:] if not {*automaton.marks[step]}.isdisjoint(self.ordered)]
        for size in range(min(len(parts), _MOST_ORDERED_PARTS) + 1):
            for chosen in combinations(parts, size):
                steps = sorted({line, *(step for part in chosen for step in automaton.path(part))})
                if not chosen or (self._repeats_nothing(steps) and automaton.follows_PP[steps[:-1], steps[1:]].all()):
                    yield tuple(steps)

    def _marks(self, steps: Sequence[int]) -> list[int]:
        return [fact for step in steps for fact in self.automaton.marks[step]]

    def _repeats_nothing(self, steps: Sequence[int]) -> bool:
        return len({*(marks := self._marks(steps))}) == len(marks)

    def _stands_alone(self, step: int) -> bool:
        return len(self.automaton.marks[step]) == 1 and step in self.trees and not self.automaton.opens_P[step]

    def _names_subject(self, step: int) -> bool:
        return self.automaton.book.subject in self.automaton.phrases[step].keys

    def _ranked(self, steps: Sequence[int]) -> list[int]:
        """The place in the order of each key that the steps state. Other keys come last."""
        if not self._order:
            return []
        keys = (key for key in self.automaton.keys_in(steps) if key != self.automaton.book.subject)
        return [self._order.index(key) if key in self._order else len(self._order) for key in keys]

    def _keeps_order(self, steps: Sequence[int]) -> bool:
        return (ranked := self._ranked(steps)) == sorted(ranked)

    def _ranks(self, paths: Sequence[Path], is_long: bool) -> dict[Path, int]:
        ranked = sorted(paths, key=lambda path: self._preference(path, is_long))
        return {path: 2 * rank + is_long for rank, path in enumerate(ranked)}

    def _preference(self, path: Path, is_long: bool) -> tuple[int, ...]:
        """Among the moves for one fact. A long sentence ends if it can, and a pronoun is better than the name again."""
        automaton = self.automaton
        first, last, role = path[0], automaton.line_P[path[-1]], self._roles[path[0]]
        section, repeats_name = 3 * is_long if role == DOES else 1 if role == MORE else 2, self._names_subject(first)
        if automaton.book.prefer == "first":
            return last, section, repeats_name, first, -len(path)
        return section, repeats_name, first if automaton.opens_P[first] else len(automaton.phrases), last, -len(path)
