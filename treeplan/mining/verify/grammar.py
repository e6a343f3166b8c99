"""What keeps a wording from being a whole, plain phrase about the subject, and the tests that make its words agree."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean

from treeplan.mining.align.spelling import is_measure, unit_of
from treeplan.mining.propose.patterns import MODIFIERS, OWNER, Pattern
from treeplan.mining.thresholds import ENOUGH, LEAST, MOST, NOISE
from treeplan.mining.verify.evidence import Evidence
from treeplan.mining.verify.odds import Test
from treeplan.mining.verify.wording import Wording
from treeplan.mining.verify.words import WordStudy
from treeplan.phrases.values.texts import BARE_NUMBER


class GrammarCheck:
    def __init__(self, evidence: Evidence, study: WordStudy, patterns: Sequence[Pattern]) -> None:
        self._evidence, self._corpus, self._lexicon = evidence, evidence.corpus, evidence.corpus.lexicon
        self._study, verbs = study, Counter[bool]()
        for pattern in (each for each in patterns if each.role == "clause" and each.words[0] in self._lexicon.verbs):
            verbs[pattern.words[0] in self._lexicon.plural] += sum(use.is_sure for use in pattern.uses)
        self._is_plural = verbs[True] > verbs[False]
        self._measures = set(self._keys_with_units())

    def fault(self, wording: Wording) -> str:
        faults = (*self._of_words(wording), *self._of_subject(wording), *self._of_values(wording))
        return next(iter(faults), "")

    def number_tests(self, wording: Wording) -> Iterator[Test]:
        lexicon, items = self._lexicon, wording.pattern.items
        for at, (item, after) in enumerate(pairwise(items)):
            spelling = self._corpus.spellings.get(item.key)
            is_counted = spelling and spelling.type in ("count", "number") and "noun" not in spelling.settings
            # "{count} doors" is not said of one door, unless texts do so.
            if is_counted and after.word.isalpha() and len(after.word) > LEAST and not lexicon.is_small(after.word):
                ones = [use.items[at].quotes[0].value.number == 1 for use in wording.uses]
                if all(ones) or not any(ones):
                    yield Test(item.key, "=" if all(ones) else "!=", (1,))
            # "Her works are {works}" is not said of one work.
            if (
                wording.role == "sentence"
                and item.word in lexicon.verbs
                and lexicon.plural
                and after.key in wording.keys
            ):
                several = Test(after.key, "is several")
                if self._evidence.passing(several).any() or self._corpus.spellings[after.key].pattern:
                    yield several if item.word in lexicon.plural else Test(after.key, "is one")

    def _keys_with_units(self) -> Iterator[str]:
        with_unit, quoted = Counter[str](), Counter[str]()
        for items in (each.items for pair in self._corpus.pairs for each in pair.sentences):
            quoted.update(item.key for item in items)
            with_unit.update(
                slot.key
                for slot, after in pairwise(items)
                if slot.key and BARE_NUMBER.fullmatch(slot.quotes[-1].surface)
                if is_measure(unit_of(after.word, self._lexicon))
            )
        return (key for key, count in with_unit.items() if count >= max(LEAST, NOISE * quoted[key]))

    def _of_words(self, wording: Wording) -> Iterator[str]:
        lexicon, words = self._lexicon, wording.pattern.words
        yield from (f'"{word}" is an opinion' for word in words if word in wording.content & lexicon.opinions)
        if words.count("(") != words.count(")") or words.count('"') % 2 or {*"{}[]<>"} & {*words}:
            yield "its brackets do not close"
        if words[-1] in lexicon.indefinite | lexicon.definite | lexicon.joints and wording.role != "start":
            yield "it is half a phrase"
        if wording.role == "tail" and words[0] == lexicon.conjunction and not lexicon.has_participles:
            yield "it may be a clause whose verb must agree"
        if self._lacks_its_article(wording):
            yield "texts mostly have an article before its value"
        if words[-2:-1] == (MODIFIERS.word,) and wording.keys and not wording.forms:
            before_noun = self._study.patterns.get(("modifier", words[-1:]))
            if before_noun and len(before_noun.uses) > len(wording.uses):
                yield "texts mostly have a noun after it"

    def _lacks_its_article(self, wording: Wording) -> bool:
        """ "In riverside" is hasty. A name, or a value with a form, may do without what others need."""
        pattern, spelling = wording.pattern, self._corpus.spellings.get(wording.pattern.items[-1].key)
        fuller = ((pattern.role, (*pattern.words[:-1], each, pattern.words[-1])) for each in self._lexicon.definite)
        count = sum(len(self._study.patterns[each].uses) for each in fuller if each in self._study.patterns)
        return bool(spelling and spelling.type == "words" and not wording.forms and count >= len(pattern.uses))

    def _of_subject(self, wording: Wording) -> Iterator[str]:
        lexicon, (first, *rest), subject = self._lexicon, wording.pattern.items, self._corpus.subject
        tells_number = wording.role == "start" or (wording.role == "clause" and first.word in lexicon.verbs)
        if tells_number and first.word in lexicon.plural and not self._is_plural:
            yield "it is in the plural"
        if fmean(use.is_sure for use in wording.uses) < 1 - MOST:
            yield "it may not be about the subject"
        if any(wording.pattern.items[at].key == subject for at in wording.forms):
            yield "it inflects the subject"
        if wording.role != "sentence":
            return
        if any(len(each.uses) > len(wording.uses) for each in self._in_the_other_number(wording.pattern)):
            yield "its verb does not agree with its noun"
        opener = next((item for item in (first, *rest) if item.key or item.word.isalpha()), first)
        is_bare = opener.key != subject and not lexicon.is_small(opener.word) and first != OWNER
        if is_bare and lexicon.owner and (opener.key or (rest[:1] and rest[0].word in lexicon.verbs)):
            yield "it starts with a bare noun or value"
        is_before_noun = first.key == subject and rest and not lexicon.is_small(rest[0].word) and not rest[0].key
        if is_before_noun and any(item.word in lexicon.verbs for item in rest) and lexicon.names_have_capitals:
            yield "it has the subject before a noun"

    def _in_the_other_number(self, pattern: Pattern) -> Iterator[Pattern]:
        lexicon = self._lexicon
        for other in self._study.inflections(pattern):
            two = {*pattern.words} ^ {*other.words}
            if two <= lexicon.verbs and len(two & lexicon.plural) == 1:
                yield other

    def _of_values(self, wording: Wording) -> Iterator[str]:
        formed = [wording.pattern.items[at].key for at in wording.forms]
        if len(wording.uses) < ENOUGH and not all(map(self._evidence.is_closed, formed)):
            yield "too few texts show the forms of its values"
        if not all(wording.forms.values()):
            yield "no attribute decides between the forms of its values"
        if formed and wording.role == "tail" and not any(map(str.isalpha, wording.pattern.words)):
            yield "it has no word of its own, nor its value's"
        items = wording.pattern.items
        if items[-1].key in self._measures and not self._corpus.spellings[items[-1].key].unit:
            yield "texts often give its number a unit"
        if any(self._corpus.spellings[key].is_reworded for key in wording.keys if key not in formed):
            yield "texts mostly reword its values"
