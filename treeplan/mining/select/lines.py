"""The lines of one kind: each head with its optional parts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from treeplan.mining.propose.patterns import Use, Words
from treeplan.mining.select.heads import heads, starts
from treeplan.mining.select.places import Guests, Place
from treeplan.mining.select.scope import Scope
from treeplan.mining.thresholds import RARE, WORDINGS
from treeplan.mining.verify.wording import Wording


@dataclass
class Line:
    head: Wording
    modifiers: list[Place] = field(default_factory=list)
    relative: Wording | None = None
    """A clause about the head's noun. It is no optional part, since nothing may come between the two."""
    tails: list[Place] = field(default_factory=list)

    def wordings(self) -> Iterator[Wording]:
        yield from filter(None, (self.head, self.relative))
        for place in (*self.modifiers, *self.tails):
            yield from (wording for each in (place, *place.inner) for wording in each.wordings)


def lines_of(scope: Scope) -> list[Line]:
    relatives, hosted = (
        scope.evidence.corpus.lexicon.relatives,
        defaultdict[tuple[str, Words], dict[Use, Wording]](dict),
    )
    for wording in scope.wordings:
        for use in wording.uses:
            if use.host:
                hosted[use.role, use.host.frame][use] = wording
    guests = cache(lambda role, frame: Guests(scope, role, frame, hosted[role, frame]))

    lines = [Line(start) for start in starts(scope)]
    for head in heads(scope):
        before, after = (guests(role, head.uses[0].frame) for role in ("modifier", "tail"))
        modifiers, tails = before.usual(head), after.usual(head)
        clauses = [each for each in tails if not relatives.isdisjoint(each.pattern.words[:2])]
        others = [each for each in tails if each not in clauses]
        common = [each for each in clauses if head.defines and after.directly_after(each) >= RARE / 2 * len(head.uses)]
        for first in (None, *common[:WORDINGS]):
            places = before.modifiers(
                [each for each in modifiers if not first or {*each.facts}.isdisjoint(first.facts)]
            )
            lines.append(Line(head, places, first, after.tails(others, first)))
    return lines


def can_start(subject: str, lines: Sequence[Line]) -> bool:
    """Whether they make a sentence that names the subject."""
    named = {line.head.role for line in lines if line.head.quotes(subject)}
    return "sentence" in named or ("start" in named and any(line.head.role == "clause" for line in lines))
