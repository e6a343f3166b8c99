"""A text that the network offers for a shape, and what it becomes for one row: filled in, and checked."""

from collections.abc import Sequence
from typing import NamedTuple

from treeplan.inference.constraints import Constraints
from treeplan.inference.rows import Origin, Span
from treeplan.paper.align.aligner import align
from treeplan.paper.align.check import Fault, check
from treeplan.paper.align.facts import Facts
from treeplan.paper.align.lexicon import Lexicon
from treeplan.text.articles import agree

Template = tuple[str | int, ...]
"""Text, then in turn a fact's index and more text."""


class Candidate(NamedTuple):
    template: Template
    origin: Origin = Origin()
    finished: bool = True
    notes: Sequence[str] = ()
    """Issues that do not hold the text."""
    planned: Sequence[int] = ()
    """The plan as places in the network's request."""


class Checked(NamedTuple):
    """It passes if it has no faults."""

    candidate: Candidate
    text: str
    faults: list[Fault]
    spans: list[Span]


def check_candidates(
    lexicon: Lexicon, constraints: Constraints, records: Sequence[Facts], candidates: Sequence[Candidate]
) -> list[Checked]:
    """Row by row, on the very text that would be published."""
    texts = [fill(each.template, facts, lexicon) for each, facts in zip(candidates, records, strict=True)]
    checked = []
    for candidate, text, found in zip(candidates, texts, align(lexicon, records, texts), strict=True):
        faults = check(lexicon, found, constraints.required, constraints.order)
        faults += constraints.broken_by(text, (fact.text for fact in found.facts))
        if not candidate.finished and ("unfinished", "") not in faults:
            faults.append(("unfinished", ""))
        spans = [Span(found.start(m.start), found.ends[m.end - 1], found.facts[m.fact].label) for m in found.mentions]
        checked.append(Checked(candidate, text, faults, spans))
    return checked


def fill(template: Template, facts: Facts, lexicon: Lexicon) -> str:
    parts = [facts[part].text if isinstance(part, int) else part for part in template]
    if lexicon.articles:
        for place in range(1, len(parts), 2):
            parts[place - 1] = agree(parts[place - 1], parts[place])
    text = "".join(parts)
    # A copied word may open the text. A name keeps its own case, as "iFold" and "e e cummings" must.
    if lexicon.cased and text[:1].islower() and len(text[0].upper()) == 1:
        names = tuple(fact.text for fact in facts if fact.key not in lexicon.cues.keys)
        return text if text.startswith(names) else text[0].upper() + text[1:]
    return text
