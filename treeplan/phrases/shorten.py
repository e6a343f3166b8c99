"""Make a text fit a length: first with the shortest wording, then with fewer optional keys. Nothing is cut off."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import NamedTuple

from treeplan.phrases.automaton import KIND, START, Automaton, Fields, members
from treeplan.phrases.realize import say, space_before

Steps = tuple[int, ...]

_GAP_CHARS = 12
"""What a gap is taken to need. Any wording of a key has its gap once, so the wording is the same for a whole shape."""
_EXACT_KEYS, _EXACT_WIDTH, _WIDTH = 8, 512, 24
"""The search goes on from so many texts of each number of keys. With few keys that is all of them."""
_CHAR = 1 << 10
"""A character outweighs all that is charged for keys that stand out of the file's order."""
_RARITY = _CHAR // 2
"""Charged at first for each line that a phrase stands further down the file: the very shortest are often clumsy."""


class _Move(NamedTuple):
    step: int
    keys: int
    """With a bit for each."""
    cost: int


class Shortener:
    """For the rows of one shape. `open_keys` are those that leave a gap."""

    def __init__(
        self,
        automaton: Automaton,
        fields: Fields,
        open_keys: Collection[str],
        required: Collection[str],
        order: Sequence[str],
    ) -> None:
        self._automaton, entitled = automaton, automaton.entitled(fields)
        self._bits = {key: 1 << place for place, key in enumerate(automaton.sayable(entitled))}
        self._order = [key for key in order if key in self._bits]
        self._required = sum(bit for key, bit in self._bits.items() if key in required)
        self._costs = {step: self._cost(step, fields, open_keys) for step in members(entitled)}
        self._found: dict[tuple[int, int], Steps] = {}

    def fit(self, fits: Callable[[Steps], bool]) -> Steps:
        """A text to which no key can be added, taken in the file's order. If none fits, that of the required keys."""

        def fitting(keys: int, rarity: int = 0) -> Steps:
            return steps if (steps := self._shortest(keys, rarity)) and fits(steps) else ()

        everything, wanted = sum(self._bits.values()), self._required
        if steps := fitting(everything, _RARITY) or fitting(everything):
            return steps
        if wanted and not fitting(wanted):
            return self._shortest(wanted, 0)
        for bit in self._bits.values():
            wanted |= bit if fitting(wanted | bit) else 0
        return fitting(wanted, _RARITY) or self._shortest(wanted, 0)

    def _cost(self, step: int, fields: Fields, open_keys: Collection[str]) -> int:
        book, phrase = self._automaton.book, self._automaton.phrases[step]
        text, places = say(book, phrase, fields)
        gaps = {fields[key].label for key in open_keys}
        chars = len(text) + sum(_GAP_CHARS - (end - start) for start, end, label in places if label in gaps)
        chars -= sum(bool(slot.first) for slot in phrase.slots)
        if phrase.section == "sentences":  # Of two texts of one length, that with fewer sentences wins.
            return _CHAR * (chars + len(book.stop)) + 1
        return _CHAR * (chars + len(space_before(book, phrase)))

    def _shortest(self, wanted: int, rarity: int) -> Steps:
        if (wanted, rarity) not in self._found:
            self._found[wanted, rarity] = self._search(wanted, self._moves(rarity))
        return self._found[wanted, rarity]

    def _moves(self, rarity: int) -> list[_Move]:
        """Of the phrases that can take each other's place, only the cheapest."""
        automaton, cheapest, ranks = self._automaton, dict[object, _Move](), Counter[str]()
        for step, phrase in enumerate(automaton.phrases):
            ranks[phrase.section] += 1
            if step in self._costs:
                keys = sum(map(self._bits.__getitem__, automaton.marks[step]))
                move = _Move(step, keys, self._costs[step] + rarity * ranks[phrase.section])
                role = keys, automaton.follows[step], automaton.leaders[step], phrase.section, phrase.keys
                cheapest[role] = min(cheapest.get(role, move), move, key=lambda each: each.cost)
        return sorted(cheapest.values())

    def _search(self, wanted: int, allowed: list[_Move]) -> Steps:
        """A* for a text that states at least these keys. It has no steps if there is none."""
        automaton, book = self._automaton, self._automaton.book
        joints = [_CHAR * len("".join(book.joints(clauses))) for clauses in range(5)]
        shares = {
            bit: min(move.cost // (move.keys & wanted).bit_count() for move in allowed if move.keys & bit)
            for bit in self._bits.values()
            if bit & wanted
        }
        least = cache(lambda keys: sum(share for bit, share in shares.items() if bit & keys))
        moves = cache(lambda follows: [move for move in allowed if follows >> move.step & 1])
        width, visits = _EXACT_WIDTH if len(self._bits) <= _EXACT_KEYS else _WIDTH, Counter[int]()
        waiting, best = [(least(wanted), 0, Steps(), 0, 0)], dict[tuple[int, int, int], int]()
        while waiting:
            _, cost, steps, stated, clauses = heapq.heappop(waiting)
            cost, last, is_open = -cost, steps[-1] if steps else START, steps and automaton.phrases[steps[-1]].opens
            if stated and not wanted & ~stated and not is_open:
                return steps
            visits[depth := 2 * stated.bit_count() + bool(is_open)] += 1
            if visits[depth] > width or best.get((stated, automaton.follows[last], clauses), cost) < cost:
                continue
            for step, keys, more in moves(automaton.follows[last]):
                if keys & stated or (self._order and not self._keeps_order((*steps, step))):
                    continue
                section = automaton.phrases[step].section
                count = clauses + (section == "does") if section != "sentences" else 0
                skipped = keys and (wanted & ~stated & (keys & -keys) - 1).bit_count()
                total = cost + more + max(0, joints[count] - joints[clauses]) + skipped
                state = stated | keys, automaton.follows[step], min(count, 3)
                if total < best.get(state, total + 1):
                    best[state] = total
                    heapq.heappush(waiting, (total + least(~state[0]), -total, (*steps, step), state[0], state[2]))
        return ()

    def _keeps_order(self, steps: Steps) -> bool:
        stated = (key for step in steps for key in self._automaton.marks[step] if key != KIND)
        return all(map(str.__eq__, stated, self._order))
