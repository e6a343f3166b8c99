"""The plain writer: each key in its commonest phrase, with no network. The file lists the commonest first."""

import random
from collections.abc import Iterator, Sequence

from treeplan.phrases.automaton import KIND, START, Automaton, members

CLAUSES = 3
"""In a sentence, if another can be opened."""


def write_plainly(
    automaton: Automaton, entitled: int, order: Sequence[str] = (), rng: random.Random | None = None
) -> tuple[int, ...]:
    """Steps that state all that can be stated, with the keys of `order` first but for the subject.

    With `rng` the choices vary, which gives a network something to learn where there are no texts.
    """
    steps: list[int] = []
    order = [key for key in order if automaton.stating.get(key, 0) & entitled]
    whole = sum(1 << step for step in members(entitled) if automaton.phrases[step].section != "more")
    while True:
        keys = automaton.sayable(entitled)
        moves = [
            move for move in moves_after(automaton, steps, entitled) if _keeps_to(automaton, [*steps, *move], order)
        ]
        if not moves:
            return tuple(steps)
        start = max((at for at, step in enumerate(steps) if automaton.phrases[step].section == "sentences"), default=0)
        is_long = sum(automaton.phrases[step].section == "does" for step in steps[start:]) >= CLAUSES - bool(
            rng and rng.random() < 0.4
        )
        ranks = []
        for move in moves:
            first, marks = automaton.phrases[move[0]], [key for step in move for key in automaton.marks[step]]
            # A key that only `more` can state must be taken while its place is open.
            is_last_chance = first.section == "more" and not any(automaton.stating[key] & whole for key in marks)
            repeats_name = bool(steps) and automaton.book.subject in first.keys
            section = {"does": 3 * is_long, "more": 1, "sentences": 2}[first.section]
            wording = rng.random() * (move[-1] + 1) ** 0.5 if rng else move[-1]
            opening = move[0] if first.opens else len(automaton.phrases) * (first.section == "sentences")
            ranks.append(
                (not is_last_chance, min(map(keys.index, marks)), section, repeats_name, opening, wording, move)
            )
        for step in min(ranks)[-1]:
            steps.append(step)
            entitled = automaton.without_repeats(entitled, step)


def moves_after(automaton: Automaton, steps: Sequence[int], entitled: int) -> Iterator[tuple[int, ...]]:
    """Each way to go on and state something: a phrase, or a sentence's opening with its first `does`."""
    for step in members(entitled & automaton.follows[steps[-1] if steps else START]):
        if automaton.phrases[step].opens:
            yield from (
                (step, does) for does in members(automaton.without_repeats(entitled, step) & automaton.follows[step])
            )
        else:
            yield (step,)


def _keeps_to(automaton: Automaton, steps: Sequence[int], order: Sequence[str]) -> bool:
    stated = (key for step in steps for key in automaton.marks[step] if key != KIND)
    return all(map(str.__eq__, stated, order))
