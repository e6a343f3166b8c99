"""Keep a wording from the records for which it had many chances and no use."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from treeplan.mining.align.spelling import TEXTS
from treeplan.mining.lexicon import stem
from treeplan.mining.propose.patterns import Pattern
from treeplan.mining.thresholds import ALWAYS, ENOUGH, MOST, NOISE, PLENTY, SUSPECT
from treeplan.mining.verify.evidence import Evidence, Mask
from treeplan.mining.verify.odds import Test, is_surely_rare
from treeplan.mining.verify.wording import Wording
from treeplan.mining.verify.words import WordStudy
from treeplan.text.tokens import folded_words


class GapFinder:
    def __init__(self, evidence: Evidence, study: WordStudy, patterns: Sequence[Pattern]) -> None:
        self._evidence, self._study = evidence, study
        self._hosts = defaultdict[tuple[str, ...], set[int]](set)
        for pattern in (each for each in patterns if each.role in ("clause", "sentence")):
            self._hosts[pattern.uses[0].frame].update(use.row for use in pattern.uses)
        self._defining = evidence.rows(use.row for each in patterns if each.uses[0].defines for use in each.uses)
        self._of_word = cache(self._find_of_word)

    def chances(self, wording: Wording, any_value: bool = False) -> Mask:
        """The pairs in which it could have stood, given the tests and, unless `any_value`, the forms that it has."""
        evidence, chances = self._evidence, self._evidence.present(*wording.keys)
        if frames := {use.host.frame for use in wording.uses if use.host}:
            chances &= evidence.rows(row for frame in frames for row in self._hosts[frame])
        return chances & evidence.passing_all([*wording.tests, *(() if any_value else wording.form_tests())])

    def cases(self, pattern: Pattern) -> list[tuple[Test, ...]]:
        """If only lamps have a mount, and all had the same, a lamp with another may be called something else."""
        evidence, noun = self._evidence, pattern.items[-1].key
        for key in (each for each in evidence.keys if noun and pattern.uses[0].defines and each != noun):
            if len(evidence.labels[key]) == 1 and evidence.corpus.spellings[key].type == "words":
                same, present = Test(key, "=", tuple(evidence.labels[key])), evidence.present(key)
                nouns = {evidence.label(noun, row) for row in present.nonzero()[0].tolist()}
                is_silent = evidence.share(evidence.quoting(key), present) < 1 - MOST
                if is_silent and len(nouns) == 1 and not present.all() and (evidence.passing(same) == present).all():
                    return [(Test(key, "is absent"),), (same,)]
        return [()]

    def add_tests(self, wording: Wording) -> None:
        evidence, items, is_open = self._evidence, wording.pattern.items, ~self._echoing(wording)

        def explain(uses: Mask, keys: set[str], among: Mask = is_open) -> None:
            wording.tests += evidence.explain(uses, self.chances(wording) & among, SUSPECT, keys, wording.keys)

        own = {key for key in wording.keys if evidence.corpus.spellings[key].type in TEXTS}
        formed = {items[at].key for at in wording.forms}
        may_claim = wording.content or wording.defines or wording.role == "start" or _translates(wording)
        explain(wording.said, ({*evidence.keys} if may_claim else own) - formed | {evidence.kind})
        for key in sorted(own):
            wording.tests += evidence.favourites(key, wording.said, self.chances(wording) & is_open)
        if not may_claim:  # Its words may still have to agree with something.
            rivals = evidence.rows(use.row for each in self._study.inflections(wording.pattern) for use in each.uses)
            explain(wording.said, {*evidence.keys}, is_open & (rivals | wording.said))
        for word in sorted(wording.content) if wording.keys else ():  # All the phrases with its words show more.
            wording.tests += self._of_word(stem(word), wording.keys, frozenset(formed))
        is_first = all(use.is_first for use in wording.uses) and not evidence.corpus.lexicon.has_participles
        is_governed = any(evidence.corpus.lexicon.is_preposition(item.word) for item in items[1:])
        if wording.keys and (wording.defines or (is_first and items[-1].key and not is_governed)):
            self._add_other_nouns(wording)

    def _find_of_word(self, word: str, keys: tuple[str, ...], formed: frozenset[str]) -> list[Test]:
        evidence, others = self._evidence, {*self._evidence.keys} - formed - {self._evidence.kind}
        uses = self._study.beside(word, keys)
        of_kinds = evidence.explain(uses, evidence.present(*keys), SUSPECT, [evidence.kind], ())
        chances = evidence.present(*keys) & evidence.passing_all(of_kinds)
        found = evidence.explain(uses, chances, SUSPECT, others, keys)
        # Which of its own values suit a phrase is judged phrase by phrase.
        return [test for test in found if test.key not in keys or test.operator in ("<", "<=", ">=")]

    def _add_other_nouns(self, wording: Wording) -> None:
        """Where texts call some lamps a chandelier, and its tests do not leave those out, it fits no lamp."""
        evidence, key = self._evidence, wording.keys[-1]
        chances = evidence.present(key) & (self._defining if wording.defines else evidence.everywhere)
        called = chances & evidence.quoting(key)
        for label in evidence.labels[key] if evidence.is_closed(key) else ():
            rows = chances & evidence.passing(Test(key, "=", (label,))) & evidence.passing_all(wording.tests)
            is_own_word = all(form.get(label, label) == label for form in wording.forms.values())
            # Only many pairs would have shown a key that accounts for the other noun.
            share = 1 - MOST if is_own_word and evidence.count(rows) >= PLENTY / 2 else NOISE
            if not is_surely_rare(evidence.count(rows & ~called), evidence.count(rows), share):
                wording.tests.append(Test(key, "!=", (label,)))

    def add_kinds(self, wording: Wording, has_unit: bool) -> None:
        """It is for the kinds whose texts use it. It is for any kind if nearly all do, and it has no unit."""
        evidence, kind = self._evidence, self._evidence.kind
        sizes, used, chances = (
            evidence.by_label(kind, each) for each in (evidence.everywhere, wording.said, self.chances(wording))
        )
        kinds = tuple(each for each in sizes if used[each] > (chances[each] >= ENOUGH and bool(wording.content)))
        is_shared = len(kinds) > 1 and sum(sizes[each] for each in kinds) >= ALWAYS * sum(sizes.values())
        if has_unit or not is_shared:
            wording.tests.append(Test(kind, "=", kinds))

    def _echoing(self, wording: Wording) -> Mask:
        """The pairs whose value ends with the word after its slot, which the writer says once: "fast food"."""
        tests = (
            Test(slot.key, "unless", (label,))
            for slot, after in pairwise(wording.pattern.items)
            for label in self._evidence.labels.get(slot.key, ())
            if isinstance(label, str) and folded_words(label)[1:][-1:] == [after.word]
        )
        return ~self._evidence.passing_all(tests)


def _translates(wording: Wording) -> bool:
    """Whether it has words for a value that are no form of it, and so may say more: "Rotwein" for red."""
    entries = (each for form in wording.forms.values() for each in form.items())
    return any(stem(str(value).casefold()) != stem(words.casefold()) for value, words in entries)
