"""The shortest text for each subset of a record's few facts, found for all subsets at once.

A subset is a number, whose highest bit is the first fact. S counts subsets, and E the entitled steps. A text is in a
state: what may follow its last step, and how many clauses its sentence has.
"""

from typing import NamedTuple

import numpy as np

from treeplan.phrases.automaton import DOES, MORE, OPTIONAL, START
from treeplan.phrases.moves import Moves

MOST_FACTS = 8
NEVER = 1 << 20
"""The length of a text that cannot be written."""
_CHAR = 1 << 8
"""A character outweighs all that is charged for more sentences, and for facts out of the file's order."""
_CLAUSES = 4
"""From so many on, one more clause always adds a comma."""
_CHOICE_BITS = 24


class Shortest(NamedTuple):
    lengths_S: np.ndarray
    steps_ST: np.ndarray
    """Padded with -1 at the start."""


def shortest_texts(moves: Moves, lengths_P: np.ndarray) -> Shortest:
    """A phrase that the record is not entitled to has the length `NEVER`."""
    automaton, steps_E = moves.automaton, np.flatnonzero(lengths_P < NEVER)
    facts = np.flatnonzero(automaton.marks_PF[steps_E].any(0))
    bits = 1 << np.arange(len(facts))[::-1]
    bits_E, subsets = automaton.marks_PF[np.ix_(steps_E, facts)] @ bits, np.arange(1 << len(facts))
    follows_CE, class_E = np.unique(
        moves.follows_PP[np.ix_(np.r_[steps_E, START], steps_E)], axis=0, return_inverse=True
    )
    costs_JE, next_JE = _costs(moves, steps_E, lengths_P)
    costs_CJE = np.where(follows_CE[:, None], costs_JE, NEVER * _CHAR)
    states = len(follows_CE) * _CLAUSES
    next_XE = np.tile(class_E[:-1] * _CLAUSES + next_JE, (len(follows_CE), 1))

    # An entry holds the least cost of a subset in a state, and below that the state and the step that led there.
    later_SE = np.bitwise_count(subsets[:, None] & (bits_E & -bits_E) - 1) * (bits_E > 0)
    can_SE = (subsets[:, None] & bits_E == 0) & _keeps_order(
        moves, steps_E, dict(zip(facts.tolist(), bits, strict=True))
    )
    best_SX = np.full((len(subsets), states), NEVER * _CHAR << _CHOICE_BITS)
    best_SX[0, class_E[-1] * _CLAUSES] = 0
    sizes = np.bitwise_count(subsets)
    for size in range(len(facts)):
        for taken in np.flatnonzero(bits_E == 0), np.flatnonzero(bits_E):  # The start of a sentence states nothing.
            own, state = np.nonzero((sizes == size)[:, None] & (best_SX < NEVER * _CHAR << _CHOICE_BITS))
            costs = (best_SX[own, state] >> _CHOICE_BITS)[:, None] + costs_CJE.reshape(states, -1)[state][:, taken]
            costs += later_SE[own][:, taken]
            ways, at = np.nonzero(can_SE[own][:, taken] & (costs < NEVER * _CHAR))
            own, state, step = own[ways], state[ways], taken[at]
            entries = costs[ways, at] << _CHOICE_BITS | state * len(steps_E) + step
            np.minimum.at(best_SX, (own | bits_E[step], next_XE[state, step]), entries)

    can_end_X = np.isin(np.arange(states) // _CLAUSES, class_E[:-1][~automaton.opens_P[steps_E]])
    state_S = np.where(can_end_X, best_SX, np.iinfo(np.int64).max).argmin(1)
    lengths_S = (best_SX[subsets, state_S] >> _CHOICE_BITS) // _CHAR
    lengths_S[(subsets == 0) | ~can_end_X[state_S]] = NEVER
    trail, subsets, is_open_S = [], subsets.copy(), lengths_S < NEVER
    while (is_open_S := is_open_S & (best_SX[subsets, state_S] > 0)).any():
        state, step = np.divmod(best_SX[subsets, state_S] & (1 << _CHOICE_BITS) - 1, len(steps_E))
        trail.append(np.where(is_open_S, steps_E[step], -1))
        subsets, state_S = subsets ^ bits_E[step] * is_open_S, np.where(is_open_S, state, state_S)
    return Shortest(lengths_S.astype(np.int32), np.array(trail[::-1], np.int16).reshape(-1, len(subsets)).T)


def _costs(moves: Moves, steps_E: np.ndarray, lengths_P: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """JE: what each step costs after so many clauses, and how many there are then."""
    style, role_E, clauses_J1 = (
        moves.automaton.book.style,
        moves.automaton.role_P[steps_E],
        np.arange(_CLAUSES)[:, None],
    )
    roles = [role_E == DOES, role_E == MORE, role_E == OPTIONAL]
    joints_JE = np.select(roles, [np.array(style.joint_lengths)[clauses_J1], len(style.space), 0], len(style.stop))
    next_JE = np.select(roles, [np.minimum(clauses_J1 + 1, _CLAUSES - 1), clauses_J1, clauses_J1], 0)
    return (joints_JE + lengths_P[steps_E]) * _CHAR + (role_E < DOES) * MOST_FACTS, next_JE


def _keeps_order(moves: Moves, steps_E: np.ndarray, bits: dict[int, int]) -> np.ndarray:
    """SE: whether the step, taken after the subset, leaves no key of a forced order behind."""
    automaton, order = moves.automaton, [fact for fact in moves.ordered if fact in bits]
    needs_E = np.zeros(len(steps_E), np.int64)
    for place, step in enumerate(steps_E.tolist()) if order else ():
        facts = [fact for fact in automaton.marks[step] if automaton.facts[fact] in automaton.keys]
        turns = [order.index(fact) if fact in order else len(order) for fact in facts]
        needs = sum(bits[fact] for fact in order[: max(turns, default=0)] if fact not in facts)
        needs_E[place] = needs if turns == sorted(turns) else -1
    return np.arange(1 << len(bits))[:, None] & needs_E == needs_E
