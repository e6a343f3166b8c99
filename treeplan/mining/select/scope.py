"""Which wordings serve one kind of record, or every record."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from treeplan.mining.lexicon import stem
from treeplan.mining.propose.patterns import Words
from treeplan.mining.thresholds import ENOUGH, LEAST, MOST, NOISE, PLENTY, RARE
from treeplan.mining.verify.evidence import Evidence, Mask
from treeplan.mining.verify.odds import Test
from treeplan.mining.verify.wording import Wording


class Scope:
    """With no `kind`, it has only the wordings that hold for every kind."""

    def __init__(self, evidence: Evidence, wordings: Sequence[Wording], kind: Any) -> None:
        self.evidence, self.kind = evidence, kind
        self.rows = evidence.everywhere if kind is None else evidence.passing(Test(evidence.kind, "=", (kind,)))
        self.fits, self.uses = cache(self._fits), cache(self._uses)
        self.doubted = [each for each in wordings if each.doubt]
        wordings = [each for each in wordings if not each.doubt]
        self._said = defaultdict[Words, Mask](lambda: ~evidence.everywhere)
        for wording in wordings:
            self._said[self._gist(wording)] |= wording.said
        usable = sorted(filter(self._is_usable, wordings), key=self.uses, reverse=True)
        by_fact = defaultdict[str, list[Wording]](list)
        for wording in usable:
            for fact in wording.facts:
                by_fact[fact].append(wording)
        self._meanings = {fact: self._meaning(fact, own) for fact, own in by_fact.items()}
        self.wordings = [each for each in usable if each.is_proved or self._means_the_same(each)]
        """The most used come first."""
        self.passed_over = {*usable} - {*self.wordings}

    def with_frame(self, frame: Words) -> list[Wording]:
        return [each for each in self.wordings if each.uses[0].frame == frame]

    def cover(self, wordings: Iterable[Wording], others: int = 0) -> list[Wording]:
        """Those that it takes to serve every record, and so many `others` that texts often use beside them."""
        served, taken = ~self.rows, list[Wording]()
        for wording in wordings:
            is_needed = not taken or self._serves_more(wording, served)
            if is_needed or (others and self._is_other_wording(wording, taken)):
                taken.append(wording)
                served, others = served | self.fits(wording), others - (not is_needed)
        return taken

    def _serves_more(self, wording: Wording, served: Mask) -> bool:
        """A rare wording does not get the records that texts prefer to say nothing about."""
        count, rest = self.evidence.count, self.fits(wording) & ~served
        return bool(rest.any()) and count(wording.said & rest) >= min(LEAST, RARE * count(rest))

    def _is_other_wording(self, wording: Wording, taken: Sequence[Wording]) -> bool:
        """One that differs only in its grammar or by a missing end is a slip of the texts."""
        gists = list(map(self._gist, (wording, *taken)))
        count = self.evidence.count(wording.said)
        is_common = count >= PLENTY or (count >= 2 * LEAST and self.uses(wording) >= NOISE * self.uses(taken[0]))
        is_cut_short = any(each[: len(gists[0])] == gists[0] for each in gists[1:])
        return is_common and not is_cut_short and any(word[0] != "{" for word in gists[0])

    def _meaning(self, fact: str, wordings: list[Wording]) -> frozenset[str]:
        """The words that texts usually state the key in. Any other may say more than the key does."""
        evidence, served, words = self.evidence, ~self.rows, frozenset[str]()
        plain = max((self.uses(each) for each in wordings if not each.content), default=0)
        for wording in wordings:
            fits, is_small = self.fits(wording), evidence.corpus.lexicon.is_small
            verb = next((word for word in wording.pattern.words[:2] if not is_small(word)), "")
            stating = fits if fact in wording.implies else fits & evidence.quoting(fact)
            is_needless = len(wording.content - {verb}) > 1 and plain >= (1 - MOST) * self.uses(wording)
            if is_needless or evidence.share(wording.said, stating) < RARE / (1 if words and wording.keys else 2):
                continue
            is_for_the_rest = evidence.share(~served, wording.said & fits) >= MOST
            is_common = self.uses(wording) >= (1 - MOST) * self.uses(wordings[0])
            is_other_verb = wording.content == {verb} and evidence.count(wording.said) >= ENOUGH
            is_sure = not wording.keys and evidence.count(wording.said) >= PLENTY / 2
            if is_for_the_rest or is_sure or (is_common and (is_other_verb or (fits & ~served).any())):
                words, served = words | wording.content, served | fits
        return words

    def lacks_its_words(self, wording: Wording, head: Wording) -> bool:
        """As "in {birthplace}" lacks "born", unless the head that it stands in has that word."""
        usual = self._usual_words(wording)
        return bool(self.is_bare(wording) and usual and usual.isdisjoint(head.pattern.words))

    def is_bare(self, wording: Wording) -> bool:
        """It has values, and no word but those of grammar."""
        is_small = self.evidence.corpus.lexicon.is_small
        return bool(wording.keys) and all(word[0] in "{<" or is_small(word) for word in wording.pattern.words)

    def _usual_words(self, wording: Wording) -> frozenset[str]:
        return frozenset[str]().union(*map(self._meanings.__getitem__, wording.facts))

    def _means_the_same(self, wording: Wording) -> bool:
        """It has no word beyond the usual ones, and a rare clause does not lack them all."""
        if wording.role == "clause" and not wording.defines and self.lacks_its_words(wording, wording):
            return (
                self.evidence.share(wording.said, self.fits(wording) & self.evidence.quoting(wording.keys[0])) >= NOISE
            )
        return not wording.facts or wording.content <= self._usual_words(wording)

    def _is_usable(self, wording: Wording) -> bool:
        """One that states a key in few of its records has mostly met its value by chance."""
        evidence = self.evidence
        kinds = [test.operands for test in wording.tests if test.key == evidence.kind and test.operator == "="]
        if not all(self.kind in each for each in kinds) or not self.fits(wording).any():
            return False
        if self.kind is None and any(test.key == evidence.kind for test in wording.tests):
            return False
        own = (test for test in wording.tests if test.key in (*wording.keys, evidence.kind))
        present = evidence.present(*wording.keys) & evidence.passing_all(own)
        is_vague = (
            wording.role == "clause" and not wording.defines and self.is_bare(wording) and evidence.corpus.lexicon.owner
        )
        least = RARE if is_vague else NOISE**2 / 2
        if wording.is_proved or not wording.keys:
            return True
        return evidence.share(wording.said, present) >= least and not self._is_for_some_only(wording, present)

    def _is_for_some_only(self, wording: Wording, present: Mask) -> bool:
        """Where values are typed freely or records are of untold kinds, texts suit their words to each.

        Rare words then suit only a few: a hall "is located in" its country, and a dish is not.
        """
        evidence, corpus, said = self.evidence, self.evidence.corpus, self._said[self._gist(wording)]
        is_varied = corpus.is_freely_typed or evidence.has_untold_kinds
        free = [key for key in wording.keys if corpus.spellings[key].pattern or is_varied]
        shares = [evidence.share(said, present & evidence.quoting(key)) for key in free]
        names = " ".join(corpus.spellings[key].name for key in wording.keys).casefold()
        own = [word for word in wording.pattern.words if word.isalpha() and not corpus.lexicon.is_small(word)]
        is_true_of_all = evidence.has_untold_kinds and own and all(word in names for word in own)
        uses = said.sum() if wording.role == "sentence" else len(wording.uses)  # "Her height was" counts with "is".
        if corpus.is_freely_typed and not evidence.has_untold_kinds and uses < 2 * ENOUGH:
            return True
        return said.sum() < PLENTY and min(shares, default=1) < (RARE if is_true_of_all else 2 * RARE)

    def _gist(self, wording: Wording) -> Words:
        """Its words with any article, auxiliary and ending."""
        lexicon = self.evidence.corpus.lexicon
        slips = lexicon.definite, lexicon.indefinite, lexicon.verbs
        words = (word for word in wording.pattern.words if not any(word in each for each in slips))
        return tuple(stem(word) if word.isalpha() else word for word in words)

    def _fits(self, wording: Wording) -> Mask:
        tests = [*wording.tests, *wording.form_tests()]
        return self.rows & self.evidence.present(*wording.keys) & self.evidence.passing_all(tests)

    def _uses(self, wording: Wording) -> float:
        """Those in other kinds break a tie, and a wording with a twin yields to one that has about as many."""
        uses = self.evidence.count(wording.said & self.rows) + NOISE**3 * self.evidence.count(wording.said)
        return uses * (NOISE * 2 if wording.has_twin else 1)
