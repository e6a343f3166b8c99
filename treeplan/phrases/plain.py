"""The plain writer, which needs no network: it goes through the facts in order, and takes each one's first phrase.

It works on all rows at once, and what one row takes never depends on another.
"""

import numpy as np

from treeplan.phrases.automaton import DOES, MORE, OPTIONAL, START, Steps
from treeplan.phrases.moves import Moves
from treeplan.phrases.room import Budget, Room

CLAUSES = 3
"""In a sentence, if another can be opened."""
_NEVER = np.iinfo(np.int64).max
_MOST_TIED, _MOST_WASTE = 7, 4095
_PASSED_OVER = 0.3
"""How often a random writer passes over a wording."""


def write_plainly(
    moves: Moves, entitled_PR: np.ndarray, budget: Budget | None = None, rng: np.random.Generator | None = None
) -> Steps:
    """With `rng` the wordings vary, which gives a network something to learn where there are no texts."""
    return _Pass(moves, entitled_PR, budget, rng).run()


class _Pass:
    def __init__(
        self, moves: Moves, entitled_PR: np.ndarray, budget: Budget | None, rng: np.random.Generator | None
    ) -> None:
        automaton, count = moves.automaton, entitled_PR.shape[1]
        self._moves, self._automaton, self._rng = moves, automaton, rng
        self._open_PR, self._unsaid_FR = entitled_PR.copy(), automaton.sayable(entitled_PR)
        self._last_R, self._clauses_R = np.full(count, START), np.zeros(count, np.int64)
        self._room = Room(automaton, entitled_PR, budget) if budget else None
        self._taken: list[tuple[int, int, np.ndarray]] = []
        """The number of a clause, a step, and the rows that take it."""
        self._rounds = 0

        # A fact that only `more` can state must be taken while its place is open.
        self._urgent: dict[int, np.ndarray] = {}
        if len(more := np.flatnonzero(moves.role_M == MORE).tolist()):
            whole_FR = automaton.sayable(entitled_PR & (automaton.role_P != MORE)[:, None])
            urgent = {move: entitled_PR[moves.steps[move][0]] & ~whole_FR[moves.marks[move]].any(0) for move in more}
            if self._room:  # It is also the shortest way to say most facts.
                urgent = {move: rows | self._room.saves(moves.steps[move][0]) for move, rows in urgent.items()}
            self._urgent = {move: rows for move, rows in urgent.items() if rows.any()}
        # So must a fact that is only ever stated beside another, before that other is.
        is_alone_P = (automaton.marks_PF.sum(1) == 1) & ~automaton.opens_P & (automaton.role_P != OPTIONAL)
        self._tied_FR = self._unsaid_FR & ~automaton.sayable(entitled_PR & is_alone_P[:, None])
        self._ever_tied = set(np.flatnonzero(self._tied_FR.any(1)).tolist())

    def run(self) -> Steps:
        waiting, is_sayable = list(self._urgent), np.r_[True, self._unsaid_FR.any(1)].tolist()
        for turn, due in enumerate(self._moves.turns):
            if due and is_sayable[turn]:
                waiting = self._exhaust(np.array(sorted({*waiting, *due})), turn)
        self._taken.sort(key=lambda each: each[:2])
        rows = np.concatenate([np.zeros(0, np.int64), *(each[2] for each in self._taken)])
        steps = np.repeat(np.array([each[1] for each in self._taken], np.int64), [len(each[2]) for each in self._taken])
        order = np.argsort(rows.astype(np.min_scalar_type(len(self._last_R))), kind="stable")
        return Steps(rows[order], steps[order])

    def _exhaust(self, moves: np.ndarray, turn: int) -> list[int]:
        """Make these moves until no row can. Those that some row still has open may become possible later."""
        while True:
            open_MR = np.logical_and.reduce(self._open_PR[self._moves.steps_JM[:, moves]])
            is_open = open_MR.any(1)
            if not is_open.any():
                return []
            moves, open_MR = moves[is_open], open_MR[is_open]
            rows = np.flatnonzero(open_MR.any(0))
            rows, chosen = self._choose(moves, open_MR.take(rows, 1), rows, turn)
            if not len(rows):
                return moves.tolist()
            for move in np.flatnonzero(np.bincount(chosen)).tolist():
                self._make(move, rows[chosen == move])
            self._rounds += 1

    def _choose(
        self, moves: np.ndarray, can_MR: np.ndarray, rows: np.ndarray, turn: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows that can make one of the moves, and the best for each."""
        table, numbers, facts = self._moves, moves.tolist(), len(self._automaton.facts)
        can_MR &= table.follows_PP[:, table.steps_JM[0, moves]].T.take(self._last_R[rows], 1)
        if table.ordered:
            can_MR &= ~(table.waits_MO[moves] @ self._unsaid_FR[table.ordered].take(rows, 1))

        # The least cost wins. Its digits are, in turn: not urgent, the fact, few tied facts, waste, and the rank.
        cost_MR = np.broadcast_to(table.fact_M[moves, None] + facts, can_MR.shape).copy()
        for place, move in enumerate(numbers) if self._urgent else ():
            is_urgent = self._urgent[move][rows] if move in self._urgent else False
            cost_MR[place] -= facts * is_urgent
            can_MR[place] &= is_urgent | (table.turn_M[move] <= turn)
        cost_MR *= _MOST_TIED + 1
        for place, move in enumerate(numbers) if self._ever_tied else ():
            for fact in [each for each in table.marks[move] if each in self._ever_tied][:_MOST_TIED]:
                cost_MR[place] -= self._tied_FR[fact, rows]
        cost_MR *= _MOST_WASTE + 1
        is_long = self._clauses_R[rows] >= CLAUSES
        if self._room:
            steps = [table.steps[move] for move in numbers]
            fits_MR, waste_MR = self._room.weigh(steps, rows, self._clauses_R[rows], self._last_R[rows] == START)
            can_MR &= fits_MR
            cost_MR += (waste_MR + _MOST_WASTE // 2).clip(0, _MOST_WASTE)
        elif self._automaton.has_paragraphs:  # A new one names the subject again.
            is_new_MR = table.paragraph_M[moves, None] > self._automaton.paragraph_P[self._last_R[rows]]
            cost_MR += is_new_MR & table.has_pronoun_M[moves, None]
        if self._rng:
            cost_MR += self._rng.random(can_MR.shape) < _PASSED_OVER
        cost_MR *= len(table.steps)
        cost_MR += table.rank_M2[moves].take(is_long.view(np.uint8), 1)

        least = np.where(can_MR, cost_MR, _NEVER).min(0)
        can = least < _NEVER
        return rows[can], table.by_rank_2M[is_long[can].view(np.uint8), least[can] % len(table.steps)]

    def _make(self, move: int, rows: np.ndarray) -> None:
        automaton, steps = self._automaton, self._moves.steps[move]
        if self._room:
            self._room.spend(steps, rows, self._clauses_R[rows], self._last_R[rows] == START)
        lines = [step for step in steps if automaton.parents[step] == step]
        for step in steps:
            self._take(step, rows, lines.index(automaton.line_P[step]))
        is_does = automaton.role_P[lines[-1]] == DOES
        self._clauses_R[rows] = is_does if automaton.role_P[lines[0]] < DOES else self._clauses_R[rows] + is_does
        for place, line in enumerate(lines):
            self._last_R[rows] = self._with_optional_parts(move, line, rows, place)

    def _with_optional_parts(self, move: int, line: int, rows: np.ndarray, place: int) -> np.ndarray | int:
        """Take each that fits and has something new to say. Returns the last step of the clause."""
        automaton, table = self._automaton, self._moves
        if line + 1 == len(automaton.parents) or automaton.parents[line + 1] != line:
            return line
        last = np.full(len(rows), line)
        is_free = ~self._unsaid_FR[table.ordered].take(rows, 1).any(0)
        for step in automaton.tree(line)[1:]:
            if step in table.steps[move]:
                last[:] = step
            elif table.can_add(move, step):
                takes = self._open_PR[step, rows] & table.follows_PP[last, step] & is_free
                if self._room:
                    takes &= self._room.weigh([(step,)], rows)[0][0]
                    self._room.spend((step,), rows[takes])
                if takes.any():
                    self._take(step, rows[takes], place)
                    last[takes] = step
        return last

    def _take(self, step: int, rows: np.ndarray, place: int) -> None:
        self._taken.append((2 * self._rounds + place, step, rows))
        for fact in self._automaton.marks[step]:
            self._unsaid_FR[fact, rows] = False
        for rival in self._moves.rivals[step]:
            self._open_PR[rival, rows] = False
