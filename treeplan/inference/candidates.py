"""Candidate texts: what a source of text offers, and how each row keeps its best."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from treeplan.inference.rows import Group, Span
from treeplan.inference.shapes import Shapes
from treeplan.paper.align.check import Fault

Template = tuple[Any, ...]
"""With a phrasebook, the steps. In free wording, text, then in turn a fact's index and more text."""


class Candidate(NamedTuple):
    """A text for any row of a shape. Only the template is needed; the rest is for the output's other columns."""

    template: Template
    plan: Sequence[str] = ()
    tree: Sequence[Group] = ()
    score: float | None = None
    source: str = "model"
    finished: bool = True
    notes: Sequence[str] = ()
    """Issues that do not hold the text."""
    planned: Sequence[int] = ()
    """The plan as places in the network's request."""


class Verdict(NamedTuple):
    """What the check found in a candidate, for one row. It passes if it has no faults."""

    faults: list[Fault]
    spans: Sequence[Span] = ()
    """If only the check can tell them."""


class Choices(dict[int, tuple[Candidate, Verdict]]):
    """By row: the first candidate that passed, or else the first with the fewest faults."""

    def unsettled(self, rows: Iterable[int]) -> list[int]:
        """Those of the rows for which nothing has passed yet."""
        return [row for row in rows if row not in self or self[row][1].faults]

    def consider(self, row: int, candidate: Candidate, verdict: Verdict) -> None:
        if row not in self or len(verdict.faults) < len(self[row][1].faults):
            self[row] = candidate, verdict


Offers = dict[int, Candidate]
"""One candidate each for some rows."""

Source = Callable[[Shapes, Choices], Iterator[Offers]]
"""A source of text. The engine checks each round of offers, and updates the choices, before it asks for the next."""
