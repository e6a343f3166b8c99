"""Which wordings serve one kind of record, or every record."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from treeplan.mining.thresholds import ENOUGH, LEAST, MOST, NOISE
from treeplan.mining.verify.evidence import Evidence, Mask, Test
from treeplan.mining.verify.wording import Wording


class Scope:
    """With no `kind`, it has only the wordings that hold for every kind."""

    def __init__(self, evidence: Evidence, wordings: Sequence[Wording], kind: Any) -> None:
        self.evidence, self.kind = evidence, kind
        self.rows = evidence.everywhere if kind is None else evidence.passing(Test(evidence.kind, "=", (kind,)))
        self.fits, self.uses = cache(self._fits), cache(self._uses)
        usable = sorted(
            (each for each in wordings if self._is_for_kind(each) and self.fits(each).any()), key=self.uses
        )[::-1]
        by_fact = defaultdict[str, list[Wording]](list)
        for wording in usable:
            for fact in wording.facts:
                by_fact[fact].append(wording)
        meanings = {fact: self._meaning(fact, own) for fact, own in by_fact.items()}
        self.wordings = [each for each in usable if each.is_proved or self._adds_nothing(each, meanings)]
        """The most used come first."""
        self.passed_over = [each for each in usable if each not in self.wordings]

    def tests(self, wording: Wording) -> list[Test]:
        """Less those that the kind settles."""
        return [test for test in wording.tests if test.key != self.evidence.kind or self.kind is None]

    def cover(self, wordings: Iterable[Wording], others: int = 0) -> list[Wording]:
        """Those that it takes to serve every record, and so many `others` that texts often use beside them."""
        evidence, served, taken = self.evidence, ~self.rows, list[Wording]()
        for wording in wordings:
            is_common = not taken or self.uses(wording) >= NOISE * self.uses(taken[0])
            is_common &= all(self._gist(each) != self._gist(wording) for each in taken)
            if self._serves_more(wording, served):
                taken.append(wording)
            elif others and is_common and evidence.count(wording.said) >= 2 * LEAST:
                taken.append(wording)
                others -= 1
            else:
                continue
            served = served | self.fits(wording)
        return taken

    def _gist(self, wording: Wording) -> list[str]:
        lexicon = self.evidence.corpus.lexicon
        return [
            word for word in wording.pattern.words if word not in lexicon.definite | lexicon.indefinite | lexicon.verbs
        ]

    def _serves_more(self, wording: Wording, served: Mask) -> bool:
        """A rare wording does not get the records that texts prefer to say nothing about."""
        evidence, rest = self.evidence, self.fits(wording) & ~served
        if not rest.any():
            return False
        is_first = not (served & self.rows).any()
        return is_first or evidence.count(wording.said & rest) >= min(LEAST, NOISE * evidence.count(rest))

    def _meaning(self, fact: str, wordings: list[Wording]) -> frozenset[str]:
        """The words that texts usually state the key in. Any other may say more than the key does."""
        evidence, served, words = self.evidence, ~self.rows, frozenset[str]()
        plain = next((each for each in wordings if not each.content), None)
        for wording in wordings:
            rest = self.fits(wording) & ~served
            is_for_rest = evidence.share(rest, wording.said & self.rows) >= MOST
            is_common = self.uses(wording) >= (1 - MOST) * self.uses(wordings[0])
            is_other_verb = wording.content == {wording.pattern.words[0]} and evidence.count(wording.said) >= ENOUGH
            is_usual = (
                evidence.share(
                    wording.said,
                    self.fits(wording) & (evidence.quoting(fact) | wording.said | (fact in wording.implies)),
                )
                >= NOISE / 2
            )
            is_wordy = len(wording.content - {wording.pattern.words[0]}) > 1
            is_needless = plain and is_wordy and self.uses(plain) >= NOISE * self.uses(wording)
            if (is_for_rest or (is_common and (rest.any() or is_other_verb))) and is_usual and not is_needless:
                words |= wording.content
                served = served | self.fits(wording)
        return words

    def _adds_nothing(self, wording: Wording, meanings: dict[str, frozenset[str]]) -> bool:
        return wording.content <= frozenset().union(*(meanings[fact] for fact in wording.facts)) or not wording.facts

    def _is_for_kind(self, wording: Wording) -> bool:
        return self.kind is not None or all(test.key != self.evidence.kind for test in wording.tests)

    def _fits(self, wording: Wording) -> Mask:
        evidence, items = self.evidence, wording.pattern.items
        fits = self.rows & evidence.present(*wording.keys) & evidence.passing_all(wording.tests)
        for at, form in wording.forms.items() if fits.any() else ():
            fits &= evidence.passing(Test(items[at].key, "in", tuple(form)))
        return fits

    def _uses(self, wording: Wording) -> float:
        """Those in other kinds break a tie."""
        return self.evidence.count(wording.said & self.rows) + NOISE**3 * self.evidence.count(wording.said)
