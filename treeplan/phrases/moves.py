"""The moves of the plain writer, and which it prefers. M counts moves, and O the keys of a forced order.

A move is a line, with the start of a sentence before it if it needs one.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from treeplan.phrases.automaton import DOES, MORE, OPENING, OPTIONAL, SENTENCE, Automaton
from treeplan.phrases.ban import without_banned_pairs

Move = tuple[int, ...]
_MOST_ORDERED_PARTS = 4


class Moves:
    """The keys of `order` come first, after the subject."""

    def __init__(self, automaton: Automaton, order: Sequence[str] = ()) -> None:
        self.automaton, self._order = automaton, [key for key in order if key in automaton.facts]
        self.ordered = list(map(automaton.facts.index, self._order))
        self.follows_PP = without_banned_pairs(automaton)
        self.rivals = list(map(automaton.rivals, range(len(automaton.phrases))))
        self.steps = [move for move in self._all() if self._keeps_order(move)]
        count, width = len(self.steps), max(map(len, self.steps), default=1)
        padded = [move + move[-1:] * (width - len(move)) for move in self.steps]
        self.steps_JM = np.array(padded, np.int64).reshape(count, width).T
        self.marks = list(map(self._marks, self.steps))
        self.fact_M = np.array(list(map(min, self.marks)), np.int64)
        self.role_M = automaton.role_P[self.steps_JM[0]]
        self.waits_MO = np.array(list(map(self._waits_for, self.steps)), bool).reshape(count, len(self._order))
        ranks = [[self._rank(move, is_long) for move in self.steps] for is_long in (False, True)]
        self.by_rank_2M = np.array([sorted(range(count), key=each.__getitem__) for each in ranks], np.int64)
        """The moves in order of preference: in a short sentence, and in a long one."""
        self.rank_M2 = self.by_rank_2M.argsort(1).T
        self.paragraph_M = automaton.paragraph_P[self.steps_JM].max(0, initial=0)
        is_named_P = np.array([automaton.book.subject in phrase.keys for phrase in automaton.phrases], bool)
        is_start_P = automaton.opens_P & (automaton.role_P == SENTENCE)
        self.has_pronoun_M = (is_start_P & ~is_named_P & (is_start_P & is_named_P).any())[self.steps_JM[0]]
        """Whether it starts a sentence without the subject, though the file could name it."""
        # A move waits for the turn of its first fact, unless it must come early.
        is_early = [
            role == OPENING or not {*marks}.isdisjoint(self.ordered)
            for role, marks in zip(self.role_M, self.marks, strict=True)
        ]
        self.turn_M = np.where(is_early, 0, self.fact_M + 1)
        self.turns: list[list[int]] = [[] for _ in range(len(automaton.facts) + 1)]
        for move, turn in enumerate(self.turn_M.tolist()):
            self.turns[turn].append(move)

    def can_add(self, move: int, optional: int) -> bool:
        """Whether an optional part can join the move with no harm to the order."""
        if not self._order:
            return True
        steps, line_P = self.steps[move], self.automaton.line_P
        longer = sorted({*steps, *self.automaton.path(optional)}, key=lambda step: (line_P[step] != steps[0], step))
        return self._keeps_order(longer) and {*self.automaton.marks[optional]}.isdisjoint(self.ordered)

    def _all(self) -> Iterator[Move]:
        automaton = self.automaton
        lines = np.flatnonzero(automaton.role_P != OPTIONAL).tolist()
        wordings = {line: list(self._with_ordered_parts(line)) for line in lines}
        for line in lines:
            if not automaton.opens_P[line]:
                yield from wordings[line]
                continue
            for does in np.flatnonzero(self.follows_PP[line] & (automaton.role_P == DOES)).tolist():
                yield from filter(self._repeats_nothing, (a + b for a in wordings[line] for b in wordings[does]))

    def _with_ordered_parts(self, line: int) -> Iterator[Move]:
        """The line, with each choice of those optional parts that state a key of the order."""
        automaton = self.automaton
        parts = [step for step in automaton.tree(line)[1:] if not {*automaton.marks[step]}.isdisjoint(self.ordered)]
        for size in range(min(len(parts), _MOST_ORDERED_PARTS) + 1):
            for chosen in combinations(parts, size):
                steps = sorted({line, *(step for part in chosen for step in automaton.path(part))})
                if not chosen or (self._repeats_nothing(steps) and automaton.follows_PP[steps[:-1], steps[1:]].all()):
                    yield tuple(steps)

    def _marks(self, steps: Sequence[int]) -> list[int]:
        return [fact for step in steps for fact in self.automaton.marks[step]]

    def _repeats_nothing(self, steps: Sequence[int]) -> bool:
        return len({*(marks := self._marks(steps))}) == len(marks)

    def _places(self, steps: Sequence[int]) -> list[int]:
        """In the order, of each key that the steps state. Other keys come last."""
        keys = (
            (key for key in self.automaton.keys_in(steps) if key != self.automaton.book.subject) if self._order else ()
        )
        return [self._order.index(key) if key in self._order else len(self._order) for key in keys]

    def _keeps_order(self, steps: Sequence[int]) -> bool:
        return (places := self._places(steps)) == sorted(places)

    def _waits_for(self, move: Move) -> list[bool]:
        """For each key of the order, whether it must have been said by then."""
        places = self._places(move)
        return [place < max(places, default=0) and place not in places for place in range(len(self._order))]

    def _rank(self, move: Move, is_long: bool) -> tuple[int, ...]:
        """Among the moves for one fact. A long sentence ends if it can, and a pronoun is better than the name again."""
        automaton = self.automaton
        first, last, role = move[0], automaton.line_P[move[-1]], automaton.role_P[move[0]]
        section = 3 * is_long if role == DOES else 1 if role == MORE else 2
        repeats_name = automaton.book.subject in automaton.phrases[first].keys
        if automaton.book.prefer == "first":
            return last, section, repeats_name, first, -len(move)
        return section, repeats_name, first if automaton.opens_P[first] else len(automaton.phrases), last, -len(move)
