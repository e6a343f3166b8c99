"""Read a text from anywhere back into steps. They count only if the writer makes that very text of them."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from treeplan.phrases.articles import ARTICLES
from treeplan.phrases.automaton import DOES, MORE, OPTIONAL, START, Automaton
from treeplan.phrases.book import Slot
from treeplan.phrases.cells import Cells
from treeplan.phrases.expansion import Optional, Piece, Words
from treeplan.phrases.writer import without_verb

MOST_PARSES = 256
_MOST_VISITS = 20_000
"""Bounds the time that an ambiguous file can take."""

Match = tuple[int, tuple[int, ...]]
"""Where it ends, and its steps."""


class Parser:
    """For one text of one row. It heeds neither spaces nor case, and lets pass whatever the writer may suit."""

    def __init__(self, automaton: Automaton, cells: Cells, row: int, text: str) -> None:
        self._automaton, self._cells, self._row, self._text = automaton, cells, row, _bare(text)
        self._entitled_P, style = cells.entitled_PR[:, row], automaton.book.style
        self._prepositions = tuple(map(_bare, style.date_prepositions))
        self._joints = {_bare(each) for each in (style.comma, style.conjunction, style.last_conjunction)}
        self._stop, self._ending = _bare(style.stop), _bare(style.ending)
        self._forms, self._clauses = cache(self._forms_of), cache(self._clauses_after)

    def parses(self) -> list[tuple[int, ...]]:
        """Rows of entitled phrases that may write the text. A key may stand twice in one."""
        found: dict[tuple[int, ...], None] = {}
        waiting: list[Match] = [(0, ())]
        for _ in range(_MOST_VISITS):
            if not waiting or len(found) == MOST_PARSES:
                break
            place, steps = waiting.pop()
            if steps and self._text[place:] in ("", self._ending, self._ending[1:]):
                found[steps] = None
            if len(steps) <= 2 * len(self._automaton.facts) + 4:
                waiting += [(end, steps + more) for end, more in self._clauses(steps[-1] if steps else START, place)][
                    ::-1
                ]
        return list(found)

    def _clauses_after(self, last: int, place: int) -> list[Match]:
        automaton, matches = self._automaton, list[Match]()
        for step in np.flatnonzero(
            self._entitled_P & automaton.follows_PP[last] & (automaton.role_P != OPTIONAL)
        ).tolist():
            role, pieces = automaton.role_P[step], automaton.phrases[step].pieces
            if last == START or role == MORE or automaton.opens_P[last]:
                joints = {""}
            else:
                joints = (
                    self._joints
                    if role == DOES
                    else {self._stop, ""}
                    if not self._text[place - 1].isalnum()
                    else {self._stop}
                )
            wordings = [pieces]
            if (verb := automaton.verbs[step]) and last != START and verb == automaton.verbs[automaton.line_P[last]]:
                wordings.append(tuple(without_verb(pieces, verb)))
            starts = (place + len(joint) for joint in sorted(joints) if self._text.startswith(joint, place))
            matches += [
                (end, (step, *inner)) for at in starts for each in wordings for end, inner in self._match(each, at)
            ]
        return list(dict.fromkeys(matches))

    def _match(self, pieces: Sequence[Piece], place: int) -> list[Match]:
        matches: list[Match] = [(place, ())]
        for piece in pieces:
            matches = [(end, steps + more) for at, steps in matches for end, more in self._piece(piece, at)]
            if not (matches := list(dict.fromkeys(matches))[:MOST_PARSES]):
                break
        return matches

    def _piece(self, piece: Piece, place: int) -> Iterator[Match]:
        if isinstance(piece, Optional):
            for phrase in piece.phrases:
                if self._entitled_P[step := self._automaton.numbers[phrase]]:
                    yield from ((end, (step, *inner)) for end, inner in self._match(phrase.pieces, place))
            yield place, ()
            return
        for before, words, after in self._forms(piece):
            if self._text.startswith(words, place) and self._text.endswith(before, 0, place):
                yield from [(place + len(words), ())] * self._text.startswith(after, place + len(words))

    def _forms_of(self, piece: Words | Slot) -> list[tuple[str, str, tuple[str, ...]]]:
        """Each way to write it, between what must stand before it and what must follow."""
        if isinstance(piece, Slot):
            text = self._cells.words(self._automaton.keys.index(piece.key), piece, self._row)
            first, _, rest = text.partition(" ")
            return [("", _bare(each), ("",)) for each in ([text, rest] if first in ("a", "an") else [text])]
        words = piece.text.casefold().split()
        forms: list[tuple[str, str, tuple[str, ...]]] = [("", "".join(words), ("",))]
        for echo, own in (("", words), ("".join(words[:1]), words[1:])) if words else ():
            whole, head = "".join(own), "".join(own[:-1])
            forms += [(echo, whole, ("",)), (echo, head, (*own[-1:], *ARTICLES * (words[-1] in ARTICLES)))]
            for choices in ("a", "an"), self._prepositions:
                for old in (each for each in choices if whole.endswith(each) and each.endswith(words[-1].lstrip("("))):
                    forms += [(echo, whole.removesuffix(old) + new, ("",)) for new in choices]
                    forms.append((echo, whole.removesuffix(old), ("c.",)))
        return list(dict.fromkeys(forms))


def _bare(text: str) -> str:
    return "".join(text.casefold().split())
