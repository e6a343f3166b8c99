"""Read a text from anywhere back into steps. It passes the check only if those steps write that very text."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from treeplan.phrases.automaton import START, Automaton, Fault, Fields, members
from treeplan.phrases.realize import realize, say, space_before, stop_after

MOST_PARSES = 64
_MOST_VISITS = 20_000
"""Bounds the time that an ambiguous file can take."""


def check(
    automaton: Automaton, fields: Fields, text: str, required: Collection[str], order: Sequence[str] = ()
) -> list[Fault]:
    """The faults of the best parse."""
    found = (
        automaton.faults(steps, fields, required, order)
        for steps in islice(parses(automaton, fields, text), MOST_PARSES)
    )
    if (faults := min(found, key=len, default=None)) is not None:
        return faults
    if not text:
        return automaton.faults((), fields, required, order)
    lacks_stop = any(parses(automaton, fields, text + automaton.book.stop.rstrip()))
    return [("unfinished" if lacks_stop else "unsupported", "")]


def parses(automaton: Automaton, fields: Fields, text: str) -> Iterator[tuple[int, ...]]:
    """Each row of entitled phrases that writes the text. A key may stand twice in it."""
    book, entitled = automaton.book, automaton.entitled(fields)
    said = {step: say(book, automaton.phrases[step], fields)[0] for step in members(entitled)}
    waiting: list[tuple[int, tuple[int, ...]]] = [(0, ())]
    for _ in range(_MOST_VISITS):
        if not waiting:
            return
        place, steps = waiting.pop()
        stop = stop_after(book, text[place - 1 : place]) if steps else ""
        if steps and len(text) == place + len(stop.rstrip()) and realize(automaton, steps, fields)[0] == text:
            yield steps
        if len(steps) > 2 * len(fields) + 4:
            continue
        last = steps[-1] if steps else START
        for step in members(entitled & automaton.follows[last]):
            phrase = automaton.phrases[step]
            joints = {stop} if phrase.section == "sentences" else {space_before(book, phrase)}
            if phrase.section == "does" and not automaton.phrases[last].opens:
                joints = {book.comma, book.conjunction, book.last_conjunction or book.conjunction}
            fitting = (words for joint in sorted(joints) if text.startswith(words := joint + said[step], place))
            waiting += [(place + len(words), (*steps, step)) for words in fitting]
