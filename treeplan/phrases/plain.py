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
    # A key that only `more` can state must be taken while its place is open.
    urgent = sum(
        1 << s
        for s in members(entitled & ~whole)
        if not any(automaton.stating[key] & whole for key in automaton.marks[s])
    )
    # So must a key that is only ever stated beside another, before that other is.
    alone = {automaton.marks[s] for s in members(entitled & ~automaton.openers)}
    tied = {key for key in automaton.sayable(entitled) if (key,) not in alone and key != automaton.book.subject}
    while True:
        keys = automaton.sayable(entitled)
        choices = (
            _moves_with(automaton, steps, entitled, each, order)
            for each in (urgent, *map(automaton.stating.__getitem__, keys))
        )
        if not (moves := next(filter(None, choices), None)):
            return tuple(steps)
        start = max((at for at, step in enumerate(steps) if automaton.phrases[step].section == "sentences"), default=0)
        is_long = sum(automaton.phrases[step].section == "does" for step in steps[start:]) >= CLAUSES - bool(
            rng and rng.random() < 0.4
        )
        ranks = []
        for move in moves:
            first, marks = automaton.phrases[move[0]], [key for step in move for key in automaton.marks[step]]
            repeats_name = bool(steps) and automaton.book.subject in first.keys
            section = {"does": 3 * is_long, "more": 1, "sentences": 2}[first.section]
            wording = rng.random() * (move[-1] + 1) ** 0.5 if rng else move[-1]
            opening = move[0] if first.opens else len(automaton.phrases) * (first.section == "sentences")
            ranks.append(
                (
                    min(map(keys.index, marks)),
                    -len(tied.intersection(marks)),
                    section,
                    repeats_name,
                    opening,
                    wording,
                    move,
                )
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


def _moves_with(
    automaton: Automaton, steps: Sequence[int], entitled: int, wanted: int, order: Sequence[str]
) -> list[tuple[int, ...]]:
    """Those that take one of the wanted phrases, and keep to the order."""
    near = entitled if wanted & automaton.openers else entitled & (wanted | automaton.openers)
    moves = (move for move in moves_after(automaton, steps, near) if any(wanted >> step & 1 for step in move))
    return [move for move in moves if not order or _keeps_to(automaton, [*steps, *move], order)]


def _keeps_to(automaton: Automaton, steps: Sequence[int], order: Sequence[str]) -> bool:
    stated = (key for step in steps for key in automaton.marks[step] if key != KIND)
    return all(map(str.__eq__, stated, order))
