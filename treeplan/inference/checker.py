"""The check that a candidate must pass, whichever source offered it."""

from treeplan.align.aligner import align
from treeplan.align.check import check
from treeplan.align.lexicon import Lexicon
from treeplan.inference.candidates import Offers, Verdict
from treeplan.inference.fill import fill
from treeplan.inference.rows import Span
from treeplan.inference.shapes import Shapes


def check_offers(lexicon: Lexicon, shapes: Shapes, offers: Offers) -> list[Verdict]:
    """Free wording is checked row by row, on the very text that would be published."""
    records = [shapes.facts[row] for row in offers]
    texts = [fill(each.template, facts, lexicon) for each, facts in zip(offers.values(), records, strict=True)]
    verdicts = []
    for candidate, found in zip(offers.values(), align(lexicon, records, texts), strict=True):
        faults = check(lexicon, found, shapes.constraints.required, shapes.constraints.order)
        if not candidate.finished and ("unfinished", "") not in faults:
            faults.append(("unfinished", ""))
        spans = [Span(found.start(m.start), found.ends[m.end - 1], found.facts[m.fact].label) for m in found.mentions]
        verdicts.append(Verdict(faults, spans))
    return verdicts
