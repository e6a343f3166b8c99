"""Judge each wording against the pairs in which it could have stood."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from statistics import fmean

from treeplan.mining.align.corpus import Corpus
from treeplan.mining.align.spelling import TEXTS, is_measure
from treeplan.mining.propose.patterns import Pattern
from treeplan.mining.thresholds import ALWAYS, ENOUGH, LEAST, MOST, SURE, SUSPECT
from treeplan.mining.verify.choices import NOUN, UNIT, Choices
from treeplan.mining.verify.evidence import Evidence, Mask
from treeplan.mining.verify.forms import Forms
from treeplan.mining.verify.gaps import GapFinder
from treeplan.mining.verify.grammar import GrammarCheck
from treeplan.mining.verify.odds import Test
from treeplan.mining.verify.wording import Wording
from treeplan.mining.verify.words import WordStudy
from treeplan.text.tokens import folded_words

_NO_ATTRIBUTE = "no attribute supports it"


class Judge:
    def __init__(self, evidence: Evidence, patterns: Sequence[Pattern]) -> None:
        self._evidence, self._corpus = evidence, evidence.corpus
        self._study, self._choices = WordStudy(evidence, patterns), Choices(evidence, patterns)
        self._grammar = GrammarCheck(evidence, self._study, patterns)
        self._gaps = GapFinder(evidence, self._study, patterns)
        self.forms = Forms(evidence, patterns, self._choices.genders())
        self._is_loose = _is_loose(self._corpus, patterns)

    def wordings(self, pattern: Pattern) -> Iterator[Wording]:
        subject = self._corpus.subject
        keys = tuple(dict.fromkeys(item.key for item in pattern.items if item.key not in ("", subject)))
        for (uses, tests, forms), case in product(self.forms.variants(pattern), self._gaps.cases(pattern)):
            passing = self._evidence.passing_all(case)
            if own := [use for use in uses if passing[use.row]]:
                said, content = self._evidence.rows(use.row for use in own), self._study.content(pattern, keys)
                yield Wording(pattern, own, said, keys, content, [*tests, *case], forms)

    def doubt(self, wording: Wording) -> str:
        """Give it its tests. Returns why it is off, if it is."""
        if fault := self._grammar.fault(wording):
            if wording.role == "start" and len(wording.pattern.words) == 1:
                wording.tests += (gender := self._choices.plural_gender(wording.pattern.words[0]))
                wording.is_owner_only = bool(gender)
            return fault
        if self._is_loose and self._says_what_it_is(wording):
            return "the texts quote too little of their records to show what one is now"
        choices = [*self._choices.of(wording.pattern), *self._choices.tense_of(wording.pattern)]
        for tests, doubt in map(self._choices.judge, choices):
            if doubt:
                return doubt
            wording.tests += tests
        wording.tests += self._choices.while_it_lasts(wording.pattern)
        if any(choice.family == NOUN and not choice.place for choice in choices):
            wording.is_proved, wording.implies = True, self._unquoted(wording)
        elif doubt := self._prove(wording):
            return doubt
        if wording.is_claim:
            return ""
        if wording.keys or (wording.content and not wording.is_proved):
            self._gaps.add_tests(wording)
            wording.is_proved |= self._evidence.count(wording.said) >= ENOUGH and self._is_the_rule(wording)
        if self._evidence.kind:
            self._gaps.add_kinds(wording, any(each.family == UNIT and is_measure(each.word) for each in choices))
        wording.tests += self._grammar.number_tests(wording)
        return self._weakness(wording)

    def compare(self, wordings: Sequence[Wording]) -> None:
        """The doubts that show only among all the wordings that have none so far."""
        paraphrases = [each for each in wordings if each.implies and not each.is_proved]
        for wording in paraphrases:
            if not self._is_usual_paraphrase(
                wording, [each for each in paraphrases if each.implies == wording.implies]
            ):
                wording.doubt = "most texts about such records do not say it"
        alike = defaultdict[tuple, list[Wording]](list)
        for wording in (each for each in wordings if len(each.keys) == 1):
            is_text = self._corpus.spellings[wording.keys[0]].type in TEXTS
            words = tuple(item.word if not item.key else "{}" for item in wording.pattern.items)
            alike[words, is_text or self._corpus.spellings[wording.keys[0]].type].append(wording)
        for own in alike.values():
            for wording in own:
                wording.has_twin = any(each.keys != wording.keys for each in own) and bool(wording.content)
                if other := next((each for each in own if self._yields_to(wording, each)), None):
                    wording.doubt = f"texts have the same words for {self._corpus.spellings[other.keys[0]].name}"

    def _says_what_it_is(self, wording: Wording) -> bool:
        """Any noun or present tense but for "is a {key}", and words of its own that are no clause's."""
        lexicon, (verb, *rest) = self._corpus.lexicon, wording.pattern.words
        if wording.role != "clause":
            return wording.role != "start" and bool(wording.content)
        has_noun = not lexicon.indefinite.isdisjoint(rest[:1])
        is_quoted = wording.defines and wording.keys and not wording.forms
        return not is_quoted and (has_noun or bool(lexicon.is_present(verb) and verb not in lexicon.past))

    def _prove(self, wording: Wording) -> str:
        """Words that quote nothing, or that texts can do without, need an attribute that accounts for them."""
        evidence, chances = self._evidence, self._gaps.chances(wording)
        if wording.role == "start" and not wording.keys:
            if not wording.content:
                return ""
            wording.tests += evidence.explain(wording.said, chances, SUSPECT, evidence.keys, ())
            return "" if evidence.share(wording.said, self._gaps.chances(wording)) >= ALWAYS else _NO_ATTRIBUTE
        shorter = self._study.without_added_words(wording)
        if wording.keys and shorter is None:
            return ""
        is_usual = evidence.share(wording.said, chances) >= MOST
        if plainer := self._study.patterns.get((wording.pattern.role, shorter or ())):
            chances &= wording.said | evidence.rows(use.row for use in plainer.uses)
        if self._find_cause(wording, chances) and (wording.is_proved or {*wording.implies} - {evidence.kind}):
            return ""
        if wording.role == "modifier" and not wording.keys and is_usual:
            wording.is_claim = wording.is_proved = True
            return ""
        return _NO_ATTRIBUTE

    def _find_cause(self, wording: Wording, chances: Mask) -> bool:
        evidence, names_key = self._evidence, self._study.names_key
        tests = evidence.explain(wording.said, chances, SURE, evidence.keys, wording.keys)
        tests = [self._one_of_a_flag(test, wording) for test in tests]
        if not any(test.operator == "=" for test in tests) and not wording.keys and wording.role != "modifier":
            tests = self._cause_of_a_word(wording, chances) or tests
        if not tests:
            return False
        # Once it is known to be a claim, a weaker sign is reason enough to ask for more.
        tests += evidence.explain(wording.said, chances & evidence.passing_all(tests), SUSPECT, evidence.keys, ())
        if not evidence.kind:
            tests += self._key_of_its_sort(wording.said & chances, chances, tests)
        before, wording.tests = wording.tests, wording.tests + tests
        wording.implies = self._unquoted(wording)
        named = tuple(key for key in wording.implies if any(names_key(word, [key]) for word in wording.content))
        wording.content = frozenset(word for word in wording.content if not names_key(word, named))
        if named and not wording.content:  # Its words are those of the key, so no other key can be their cause.
            wording.tests = before + [test for test in tests if test.key in (*named, *wording.keys, evidence.kind)]
            wording.implies = named
        wording.is_proved = self._is_the_rule(wording)
        return True

    def _key_of_its_sort(self, uses: Mask, chances: Mask, tests: Sequence[Test]) -> list[Test]:
        """It may be for one sort of record, which only a key of that sort shows. What is "light" nearly always is."""
        evidence = self._evidence
        odds = SUSPECT / 2 if any(test.operator in ("<=", ">=") for test in tests) else SUSPECT
        keys = {*evidence.keys} - {test.key for test in tests}
        gaps = (each for key in sorted(keys) for each in evidence.gaps(uses, chances, odds, [key], ()))
        return [gap.test for gap in sorted(gaps, key=lambda gap: -gap.odds) if gap.test.operator == "is present"][:1]

    def _one_of_a_flag(self, test: Test, wording: Wording) -> Test:
        """No words stand for both yes and no. A few uses for the other value are slips."""
        if test.operator not in ("=", "is present") or self._corpus.spellings[test.key].type != "flag":
            return test
        counts = self._evidence.by_label(test.key, wording.said)
        usual = [value for value, count in counts.items() if count >= (MOST + ALWAYS) / 2 * sum(counts.values())]
        return Test(test.key, "=", tuple(usual)) if len(usual) == 1 else Test(test.key, "is present")

    def _cause_of_a_word(self, wording: Wording, chances: Mask) -> list[Test]:
        """Where many phrases have "children", a rare one of them gets the value that they stand for."""
        evidence = self._evidence
        for word in sorted(wording.content) if evidence.count(wording.said) < 2 * ENOUGH else ():
            uses = self._study.in_the_same_sense(word, wording.pattern)
            flags = [key for key in evidence.keys if self._corpus.spellings[key].type == "flag"]
            tests = evidence.explain(uses, chances, SURE, flags, ())
            is_value = any(test.operator == "=" for test in tests)
            if is_value and evidence.share(evidence.passing_all(tests), wording.said) >= (MOST + ALWAYS) / 2:
                return tests
        return []

    def _is_the_rule(self, wording: Wording) -> bool:
        """Whether texts always say it where some value passes its tests."""
        tests = (each for each in wording.tests if each.key != self._evidence.kind)
        is_telling = any(each.operator in ("=", "<=", ">=", "<") for each in tests)
        return is_telling and self._evidence.share(wording.said, self._gaps.chances(wording)) >= ALWAYS

    def _unquoted(self, wording: Wording) -> tuple[str, ...]:
        """The keys whose values its tests ask for, and which the texts do not quote where they use it."""
        evidence, spellings = self._evidence, self._corpus.spellings
        tests = (test for test in wording.tests if test.operator == "=" and {*test.operands} != {True, False})
        tested = (test.key for test in tests if test.key not in wording.keys)
        return tuple(
            key
            for key in dict.fromkeys(tested)
            if spellings[key].type != "date" and evidence.share(evidence.quoting(key), wording.said) < 1 - MOST
        )

    def _weakness(self, wording: Wording) -> str:
        evidence, chances = self._evidence, self._gaps.chances(wording)
        uses, rate = evidence.count(wording.said & chances), evidence.share(wording.said, chances)
        subjects = {self._corpus.pairs[use.row].values.get(self._corpus.subject) for use in wording.uses}
        if uses < (1 if wording.forms else LEAST) or len(subjects) < 2:
            return "too few texts have it"
        if wording.implies and not wording.keys:
            return ""
        # With few uses a condition would not show, unless it is used at nearly every chance.
        rare = [word for word in wording.content if evidence.count(self._study.beside(word, wording.keys)) < ENOUGH]
        if not self._corpus.lexicon.is_known and wording.uses[0].is_first and uses < ENOUGH:  # It may have a noun.
            any_value = self._gaps.chances(wording, any_value=True)
            if any(evidence.share(evidence.saying(word), any_value) < ALWAYS for word in wording.content):
                return "too few texts have it to show where it fits"
        is_usual = evidence.share(wording.said, self._gaps.chances(wording, any_value=True)) >= MOST
        if rare and uses < ENOUGH and not is_usual:
            return "too few texts have it to show where it fits"
        name = self._name_in(wording)
        return f'no attribute supports "{name}"' if name and rate < ALWAYS and not wording.implies else ""

    def _name_in(self, wording: Wording) -> str:
        """A number or a proper name among its own words."""
        has_capitals = self._corpus.lexicon.names_have_capitals
        items = wording.pattern.items[wording.role in ("start", "sentence") :]
        tokens = (each.token for each in items if each.word in wording.content)
        return next((each for each in tokens if each[0].isdigit() or (has_capitals and each.istitle())), "")

    def _is_usual_paraphrase(self, wording: Wording, siblings: Sequence[Wording]) -> bool:
        """Words stand for a value if they name its key, or are what texts mostly have for that value."""
        evidence = self._evidence
        inside = evidence.passing_all(wording.tests) & evidence.present(*wording.keys)
        commoner = (each for each in siblings if len(each.uses) > len(wording.uses) and each.role == wording.role)
        if any(evidence.share(each.said, wording.said) > 1 - MOST for each in commoner):
            return False  # A text states a value once, so words that come on top of others say something else.
        return (
            any(self._study.names_key(word, wording.implies) for word in wording.pattern.words)
            or any(evidence.share(evidence.saying(word), inside) >= 1 - MOST for word in wording.content)
            or evidence.share(evidence.rows(use.row for each in siblings for use in each.uses), inside) >= ALWAYS
        )

    def _yields_to(self, wording: Wording, other: Wording) -> bool:
        """ "Was born in {hometown}" comes from the records whose hometown is their birthplace."""
        evidence, (key, other_key) = self._evidence, (wording.keys[0], other.keys[0])
        frames = [{use.host.frame for use in each.uses if use.host} or {()} for each in (wording, other)]
        if key == other_key or frames[0].isdisjoint(frames[1]) or not evidence.present(key, other_key).any():
            return False
        own_words = [word for word in wording.pattern.words if word.isalpha()]
        if any(self._study.names_key(word, [key]) for word in own_words):  # "Influenced" names "influences" too.
            return any(self._study.names_key(word, [other_key]) for word in own_words)
        pairs = (self._corpus.pairs[use.row] for use in wording.uses)
        words = (
            [{*folded_words(" ".join(map(str, pair.values.get(each, ()))))} - {","} for each in (key, other_key)]
            for pair in pairs
        )
        coincide = fmean(bool(own & others) for own, others in words) >= 1 - MOST
        return coincide and evidence.count(other.said) > evidence.count(wording.said)


def _is_loose(corpus: Corpus, patterns: Sequence[Pattern]) -> bool:
    """Whether the texts quote little of their records, and are each written anew. Unused columns alone are no sign."""
    keys = {key for key, each in corpus.spellings.items() if each.type != "flag"} - {corpus.subject}
    quoted = sum(len(keys & pair.quoted) for pair in corpus.pairs)
    held = sum(len(keys & pair.values.keys()) for pair in corpus.pairs)
    counts = [len(pattern.uses) for pattern in patterns if pattern.role in ("clause", "sentence")]
    return quoted < (1 - MOST) * held and sum(each for each in counts if each < LEAST) > (1 - MOST) * sum(counts)
