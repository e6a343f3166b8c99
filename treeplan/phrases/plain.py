"""The plain writer, which needs no network: it goes through the facts in order, and takes each one's first phrase.

It works on sets of rows, and what one row takes never depends on another.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from treeplan.phrases.automaton import DOES, MORE, START, Steps
from treeplan.phrases.moves import Move, Moves
from treeplan.phrases.room import Budget, Room
from treeplan.phrases.row_sets import RowSet, as_flags, row_set, row_sets, union

CLAUSES = 3
"""In a sentence, if another can be opened."""
_PASSED_OVER = 0.3
"""How often a random writer passes over a wording."""


def write_plainly(
    moves: Moves, entitled_PR: np.ndarray, budget: Budget | None = None, rng: np.random.Generator | None = None
) -> Steps:
    """With `rng` the wordings vary, which gives a network something to learn where there are no texts."""
    return _Pass(moves, entitled_PR, budget, rng).run()


class _Offer(NamedTuple):
    """A move that some rows can make. A row takes its least offer."""

    can_wait: bool
    fact: int
    tied: int
    """Less than 0 by each fact that it states, and that no phrase could state alone."""
    waste: int
    rank: int
    move: Move
    rows: RowSet


class _Pass:
    def __init__(
        self, moves: Moves, entitled_PR: np.ndarray, budget: Budget | None, rng: np.random.Generator | None
    ) -> None:
        self._moves, self._automaton, self._rng, self._count = moves, moves.automaton, rng, entitled_PR.shape[1]
        everyone = (1 << self._count) - 1
        self._open = row_sets(entitled_PR)
        """For each step, the rows that may still take it."""
        self._unsaid = self._sayable(self._automaton.stating)
        self._places = {moves.places[START]: everyone}
        """The rows by what may follow their last step."""
        self._clauses = [everyone, *[0] * CLAUSES]
        """The rows by the number of clauses in their last sentence. The last has those with more, too."""
        self._unstarted = everyone
        self._room = Room(self._automaton, entitled_PR, budget) if budget else None
        self._too_long: dict[Move, RowSet] = {}
        self._taken: list[tuple[int, int, RowSet]] = []
        """The number of a clause, a step, and the rows that take it."""
        self._rounds = 0

        # A fact that only `more` can state must be taken while its place is open.
        whole = self._sayable(moves.stating_whole) if moves.more else []
        urgent = {move: self._urgent_rows(move, whole) for move in moves.more}
        self._urgent = {move: rows for move, rows in urgent.items() if rows}
        # So must a fact that is only ever stated beside another, before that other is.
        self._tied = [
            rows & ~alone for rows, alone in zip(self._unsaid, self._sayable(moves.stating_alone), strict=True)
        ]

    def run(self) -> Steps:
        waiting = list(self._urgent)
        for turn, (due, is_sayable) in enumerate(zip(self._moves.turns, [True, *self._unsaid], strict=True)):
            if due and is_sayable:
                waiting = self._exhaust(list(dict.fromkeys([*waiting, *due])), turn)
        self._taken.sort()
        is_taken_TR = as_flags([rows for _, _, rows in self._taken], self._count)
        rows, taken = np.divmod(np.flatnonzero(is_taken_TR.T), max(1, len(self._taken)))
        return Steps(rows, np.array([step for _, step, _ in self._taken], np.int64).take(taken))

    def _sayable(self, stating: Sequence[Sequence[int]]) -> list[RowSet]:
        return [union(map(self._open.__getitem__, steps)) for steps in stating]

    def _urgent_rows(self, more: Move, whole: Sequence[RowSet]) -> RowSet:
        rows = self._open[more.steps[0]] & ~union(whole[fact] for fact in more.facts)
        return rows | self._room.saves(more.steps[0]) if self._room else rows  # It is also the shortest way for most.

    def _exhaust(self, moves: list[Move], turn: int) -> list[Move]:
        """Make these moves until no row can. Those that some row still has open may become possible later."""
        while open_rows := {move: rows for move in moves if (rows := self._open_rows(move))}:
            moves, chosen, served = list(open_rows), dict[Move, RowSet](), 0
            for offer in sorted(each for move, rows in open_rows.items() for each in self._offers(move, rows, turn)):
                if rows := offer.rows & ~served:
                    chosen[offer.move], served = chosen.get(offer.move, 0) | rows, served | rows
            if not chosen:
                return moves
            for move, rows in chosen.items():
                self._make(move, rows)
            self._rounds += 1
        return []

    def _open_rows(self, move: Move) -> RowSet:
        rows = ~self._too_long.get(move, 0)
        for step in move.steps:
            rows &= self._open[step]
        return rows

    def _offers(self, move: Move, rows: RowSet, turn: int) -> Iterator[_Offer]:
        rows &= union([own for place, own in self._places.items() if place in move.places])
        for fact in move.waits_for:
            rows &= ~self._unsaid[fact]
        urgent, long = self._urgent.get(move, 0), self._clauses[CLAUSES]
        if not (rows := rows if move.turn <= turn else rows & urgent):
            return
        parts = self._wastes(move, rows)
        tied_parts = [(0, rows)]
        for tied in filter(None, map(self._tied.__getitem__, move.facts)):
            tied_parts = [(count - is_tied, own) for count, all_ in tied_parts for is_tied, own in _split(all_, tied)]
        for waste, with_waste in parts:
            for count, with_tied in tied_parts:
                for is_urgent, own in _split(with_waste & with_tied, urgent):
                    for is_long, final in _split(own, long):
                        yield _Offer(not is_urgent, move.fact, count, waste, move.ranks[is_long], move, final)

    def _wastes(self, move: Move, rows: RowSet) -> list[tuple[int, RowSet]]:
        """The rows that the move fits, by how much there is against it."""
        if self._room:
            joints = self._joints(move.role, rows)
            parts = [each for joint, own in joints for each in self._room.wastes(move.steps, joint, own)]
            self._too_long[move] = self._too_long.get(move, 0) | rows & ~union(own for _, own in parts)
            return parts
        # A new paragraph names the subject again.
        against = union([self._places.get(place, 0) for place in move.places_to_name])
        against |= row_set(np.less(self._rng.random(self._count), _PASSED_OVER)) if self._rng else 0
        return [*_split(rows, against)]

    def _joints(self, role: int, rows: RowSet) -> list[tuple[int, RowSet]]:
        """The rows by the characters that join a line of this role to their text."""
        style = self._automaton.book.style
        if role < DOES:
            return [(len(style.ending if first else style.stop), own) for first, own in _split(rows, self._unstarted)]
        if role == MORE:
            return [(len(style.space), rows)]
        return [
            (joint, rows & own) for joint, own in zip(style.joint_lengths, self._clauses, strict=True) if rows & own
        ]

    def _make(self, move: Move, rows: RowSet) -> None:
        for joint, own in self._joints(move.role, rows) if self._room else ():
            self._room.spend(move.steps, joint, own)  # type: ignore[union-attr]
        for step in move.steps:
            self._take(step, rows, int(step not in self._moves.trees[move.lines[0]]))
        self._count_clauses(move, rows)
        self._places = {place: rest for place, own in self._places.items() if (rest := own & ~rows)}
        lasts = [self._with_optional_parts(move, line, rows, clause) for clause, line in enumerate(move.lines)][-1]
        for last, own in lasts.items():
            place = self._moves.places[last]
            self._places[place] = self._places.get(place, 0) | own

    def _count_clauses(self, move: Move, rows: RowSet) -> None:
        self._unstarted &= ~rows
        if move.role != MORE:
            before, self._clauses = self._clauses, [own & ~rows for own in self._clauses]
            if move.role == DOES:
                for count, own in enumerate(before):
                    self._clauses[min(count + 1, CLAUSES)] |= own & rows
            else:
                self._clauses[len(move.lines) - 1] |= rows

    def _with_optional_parts(self, move: Move, line: int, rows: RowSet, clause: int) -> dict[int, RowSet]:
        """Take each that fits and has something new to say. Returns the rows by the last step of the clause."""
        lasts, table = {line: rows}, self._moves
        free = rows & ~union([self._unsaid[fact] for fact in table.ordered])
        for step in table.trees[line][1:]:
            if step in move.steps:
                lasts = {step: rows}
            elif (takes := self._open[step] & free) and table.can_add(move, step):
                takes &= union([own for last, own in lasts.items() if table.follows_PP[last, step]])
                if self._room and takes:
                    takes = self._room.fitting((step,), 0, takes)
                    self._room.spend((step,), 0, takes)
                if takes:
                    self._take(step, takes, clause)
                    lasts = {last: rest for last, own in lasts.items() if (rest := own & ~takes)} | {step: takes}
        return lasts

    def _take(self, step: int, rows: RowSet, clause: int) -> None:
        self._taken.append((2 * self._rounds + clause, step, rows))
        others = ~rows
        for fact in self._automaton.marks[step]:
            self._unsaid[fact] &= others
        for rival in self._moves.rivals[step]:
            self._open[rival] &= others


def _split(rows: RowSet, by: RowSet) -> Iterator[tuple[bool, RowSet]]:
    """Those that are in the other set and those that are not, if there are any."""
    inside = rows & by
    if inside:
        yield True, inside
    if inside != rows:
        yield False, rows ^ inside
