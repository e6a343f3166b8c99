"""Words that exclude each other: units, pronouns, tenses, and the nouns for what a record is.

One of them is on only where tests leave it with no rival.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from treeplan.mining.align.spelling import AMOUNTS, is_measure, unit_of
from treeplan.mining.lexicon import stem
from treeplan.mining.propose.patterns import MODIFIERS, OWNER, Pattern
from treeplan.mining.thresholds import ALWAYS, ENOUGH, LEAST, MOST, NOISE, RIVALS, SUSPECT
from treeplan.mining.verify.evidence import Evidence, Mask
from treeplan.mining.verify.odds import Test, is_surely_rare

UNIT, PRONOUN, ARTICLE, TENSE, NOUN, ENDING = "unit", "pronoun", "article", "tense", "noun", "ending"
_FORMER = "is a former"


class Choice(NamedTuple):
    family: str
    place: tuple[str, ...]
    """Choices are rivals if they share their family and place."""
    word: str


class Finding(NamedTuple):
    tests: tuple[Test, ...] = ()
    doubt: str = ""


class Choices:
    def __init__(self, evidence: Evidence, patterns: Sequence[Pattern]) -> None:
        self._evidence, self._corpus, self._lexicon = evidence, evidence.corpus, evidence.corpus.lexicon
        self._rows = defaultdict[tuple[str, tuple[str, ...]], dict[str, set[int]]](dict)
        self._values = {str(label).casefold() for labels in evidence.labels.values() for label in labels}
        for pattern in patterns:
            for family, place, word in self.of(pattern):
                place = () if family == TENSE else place
                is_first_only = family in (NOUN, TENSE) and not (place and self._lexicon.is_known)
                self._rows[family, place].setdefault(word, set())
                for use in (each for each in pattern.uses if each.is_sure and (each.is_first or not is_first_only)):
                    is_former = family == TENSE and use.is_cancelled and word not in self._lexicon.past
                    self._rows[family, place].setdefault(_FORMER if is_former else word, set()).add(use.row)
        # A number that is in grams here and in kilograms there tells nothing by its size.
        mixed = {
            place[0] for (family, place), own in self._rows.items() if family == UNIT and sum(map(is_measure, own)) > 1
        }
        self._causes = {*evidence.keys} - mixed
        self.judge = cache(self._judge)

    def of(self, pattern: Pattern) -> Iterator[Choice]:
        yield from self._units(pattern)
        lexicon, words = self._lexicon, pattern.words
        for word in (each for each in words if each in lexicon.refers_to and pattern.role != "modifier"):
            yield Choice(PRONOUN, (), lexicon.refers_to[word])
        if pattern.role == "start" and not pattern.items[0].key and words[0] not in lexicon.refers_to:
            yield Choice(ARTICLE if words[1:] else PRONOUN, (), words[0])
        if pattern.role == "sentence" and not lexicon.is_known and not pattern.items[0].key:
            yield Choice(ENDING, words[1:], words[0])
        if pattern.role == "clause":
            yield from self._of_clause(pattern)
        if pattern.role == "tail" and words[0] == lexicon.conjunction and not lexicon.has_participles:
            # "Und lebte" is a rival of "lebt", though too few texts show that it is a verb.
            yield from (Choice(ENDING, (stem(word),), word) for word in words[1:2] if word.isalpha())

    def genders(self) -> set[str]:
        """The keys that decide between "he" and "she"."""
        words = self._lexicon.personal.intersection(self._rows[PRONOUN, ()])
        tests = (test for word in words for test in self.judge(Choice(PRONOUN, (), word)).tests)
        return {test.key for test in tests if self._may_be_gender(test)}

    def plural_gender(self, pronoun: str) -> list[Test]:
        """The values of such a key for which texts mostly have "they"."""
        evidence, rows = self._evidence, self._rows[PRONOUN, ()]
        uses, chances = evidence.rows(rows.get(pronoun, ())), evidence.rows(row for own in rows.values() for row in own)
        for key in sorted(self.genders()):
            used, had = evidence.by_label(key, uses), evidence.by_label(key, chances)
            if values := tuple(each for each in used if used[each] >= max(ENOUGH, MOST * had[each])):
                return [Test(key, "=", values)]
        return []

    def while_it_lasts(self, pattern: Pattern) -> list[Test]:
        """Where a date makes "was" of "is", that date also ends "her height is"."""
        lexicon = self._lexicon
        is_present = pattern.words[0] == OWNER.word and not lexicon.present_verbs.isdisjoint(pattern.words)
        past = (word for word in self._rows[TENSE, ()] if word in lexicon.past and is_present)
        tests = (test for word in past for test in self.judge(Choice(TENSE, (), word)).tests)
        dated = (test for test in tests if self._corpus.spellings[test.key].type == "date")
        return [
            each for test in dated if test.operator in ("is present", "=") for each in self._evidence.lasting(test.key)
        ]

    def tense_of(self, pattern: Pattern) -> list[Choice]:
        """Where many subjects "were" something, "plays for" holds only where "is" does."""
        lexicon, verb, rows = self._lexicon, pattern.words[0], self._rows[TENSE, ()]
        present = [word for word in rows if word in lexicon.copulas - lexicon.past]
        if not (present and pattern.role == "clause" and lexicon.is_present(verb) and verb not in lexicon.verbs):
            return []
        evidence, subject = self._evidence, self._corpus.subject
        lasting, told = evidence.rows(rows[present[0]]), evidence.rows(row for own in rows.values() for row in own)
        # Among records of many kinds, only those with its keys count: no dish "was", so each "contains" its flour.
        alike = told & evidence.present(*(item.key for item in pattern.items if item.key not in ("", subject)))
        is_undivided = evidence.has_untold_kinds and evidence.count(alike) >= ENOUGH and lasting[alike].all()
        return [] if is_undivided or evidence.share(lasting, told) >= 1 - NOISE else [Choice(TENSE, (), present[0])]

    def _units(self, pattern: Pattern) -> Iterator[Choice]:
        words = ("", *pattern.words, "", "")
        for at, item in enumerate(pattern.items, 1):
            if item.key and (spelling := self._corpus.spellings[item.key]).type in AMOUNTS:
                after = words[at + 1 + (words[at + 1] == "-")]
                sign = "" if words[at - 1].isalpha() and len(words[at - 1]) > LEAST else words[at - 1]
                beside = (spelling.unit * ("|" not in item.word), after, sign * (not sign.islower()))
                if unit := next(filter(None, (unit_of(each, self._lexicon) for each in beside)), ""):
                    yield Choice(UNIT, (item.key,), unit)
                elif after.isalpha() and not self._lexicon.is_small(after):
                    yield Choice(UNIT, (item.key,), f" {after}")

    def _of_clause(self, pattern: Pattern) -> Iterator[Choice]:
        lexicon, words = self._lexicon, pattern.words
        slots = tuple(item.key for item in pattern.items if item.key)
        nouns = [word for word in words[1:] if word[0] not in "{<" and not lexicon.is_small(word)]
        is_first = sum(use.is_first for use in pattern.uses) >= ALWAYS * len(pattern.uses)
        if MODIFIERS.word in words:
            yield Choice(TENSE, slots[-1:], words[0])
            yield from [Choice(NOUN, (), " ".join(nouns))] * bool(nouns and not slots)
        elif words[0] in lexicon.copulas and len(words) == 2 and is_first:
            yield Choice(TENSE, (), words[0])
        elif words[0] in lexicon.copulas and words[1:2] and words[1] in lexicon.indefinite | lexicon.definite:
            # "Is a species of {genus}", "is the son of {father}".
            end = next((at for at, word in enumerate(words) if word in lexicon.binders | lexicon.prepositions), 0)
            yield from [Choice(NOUN, slots, " ".join(words[2:end]))] * bool(
                slots and end > 2 and "{" not in "".join(words[:end])
            )
        elif not lexicon.is_known and is_first:
            yield Choice(ENDING, words[1:], words[0])
            yield from [Choice(NOUN, (words[0], *slots), " ".join(nouns))] * bool(nouns)
        verb = 1 if lexicon.is_small(words[0]) and words[0] not in lexicon.copulas and words[1:] else 0
        if words[verb].isalpha() and not lexicon.is_small(words[verb]) and words[verb] not in lexicon.neutral:
            rest = words[verb + 1 :] if lexicon.has_participles else ()  # There "stars" is no form of "started".
            yield Choice(ENDING, (stem(words[verb]), *words[:verb], *rest), words[verb])

    def _judge(self, choice: Choice) -> Finding:
        evidence, (family, place, word) = self._evidence, choice
        rows = self._rows[family, () if family == TENSE else place]
        if family == TENSE and place:  # People stay what their occupation says, and leave their position.
            if not (everywhere := self.judge(choice._replace(place=()))).doubt:
                return everywhere
            rows = {
                each: {row for row in own if place[0] in self._corpus.pairs[row].values} for each, own in rows.items()
            }
        if family == NOUN and word in self._lexicon.generic:
            return Finding()
        if family == UNIT and evidence.has_untold_kinds and self._is_guessed(place[0], word):
            return Finding(doubt="records are of many kinds, and neither the key nor its values give the unit")
        others = {each: own for each, own in rows.items() if each != word and self._are_rivals(choice, each)}
        uses = evidence.rows(rows[word])
        rivals = evidence.rows(row for own in others.values() for row in own) & ~uses
        if family == NOUN:  # A text may call it by both names.
            rivals &= ~self._saying(word)
        tests = evidence.explain(uses, uses | rivals, SUSPECT, self._causes, ())
        for at, test in enumerate(tests):
            passing = evidence.passing_all(tests[:at] + tests[at + 1 :])
            tests[at] = self._purer(test, uses & passing, rivals & passing)
        tests += self._divided_kinds(uses & evidence.passing_all(tests), rivals & evidence.passing_all(tests))
        inside = evidence.passing_all(tests)
        if rival := self._rival(others, uses & inside, rivals & inside):
            if family == TENSE and (dated := self._loose_tense(word, uses, rivals)):
                return Finding(dated)
            return Finding(doubt=f'no attribute decides between "{word.strip()}" and "{rival.strip()}"')
        if family in (UNIT, NOUN) and tests and all(test.operator in ("is absent", "unless") for test in tests):
            return Finding(doubt=f'only what a record lacks speaks for "{word.strip()}"')
        if family == PRONOUN and word in self._lexicon.personal and not any(map(self._may_be_gender, tests)):
            constants = self._constants(uses, rivals) if not tests else []
            return Finding(tuple(constants), "" if constants else f'no attribute decides on "{word}"')
        if family == NOUN and not place:
            return self._noun(word, uses & inside, tests)
        if not (uses & inside).any() or (tests and evidence.count(uses & inside) < LEAST):
            return Finding(doubt=f'too few texts show where "{word.strip()}" fits')
        may_agree = family == ENDING and tests and evidence.count(uses & inside) < ENOUGH  # With a gender, too.
        return Finding((*tests, *(self._constants(uses & inside, rivals) if family == UNIT or may_agree else ())))

    def _is_guessed(self, key: str, unit: str) -> bool:
        spelling = self._corpus.spellings[key]
        named = (unit_of(word, self._lexicon) for word in re.findall("[A-Z]?[a-z]+", spelling.name))
        return not unit.startswith(" ") and unit not in (*named, unit_of(spelling.shown_unit, self._lexicon))

    def _may_be_gender(self, test: Test) -> bool:
        """Not a genre or a kind that only women happen to have had. A gender has few values, and is not quoted."""
        evidence = self._evidence
        if test.operator != "=" or len(evidence.labels[test.key]) > ENOUGH:
            return False
        return evidence.share(evidence.quoting(test.key), evidence.present(test.key)) < 1 - MOST

    def _are_rivals(self, choice: Choice, other: str) -> bool:
        if choice.family == UNIT:  # Words that are no known units may be synonyms, as "guests" and "people" are.
            return not other.startswith(" ")
        if choice.family == NOUN:
            is_same = other.endswith(f" {choice.word}") or other in self._values
            return other not in self._lexicon.generic and not is_same
        return other not in self._lexicon.plural and not (other == _FORMER and choice.word in self._lexicon.past)

    def _rival(self, others: dict[str, set[int]], uses: Mask, rivals: Mask) -> str:
        evidence = self._evidence
        against, total = evidence.count(rivals), evidence.count(uses | rivals)
        if not rivals.any() or (uses.any() and is_surely_rare(against, total, RIVALS)):
            return ""
        return max(others, key=lambda each: evidence.count(evidence.rows(others[each]) & rivals))

    def _loose_tense(self, word: str, uses: Mask, rivals: Mask) -> tuple[Test, ...]:
        """A date decides the tense though texts slip, if they slip about as often where the record has that date."""
        evidence, is_past, chances = self._evidence, word in self._lexicon.past, uses | rivals
        past = uses if is_past else rivals
        for key in (each for each in evidence.keys if self._corpus.spellings[each].type == "date"):
            ended, lasting = (chances & evidence.passing(Test(key, each)) for each in ("is present", "is absent"))
            slips, others = evidence.share(~past, ended), evidence.share(past, lasting)
            is_telling = min(map(evidence.count, (ended, lasting))) >= 2 * ENOUGH and max(slips, others) <= 1 - MOST
            if is_telling and (is_past or others <= max(2 * slips, RIVALS)):
                return (Test(key, "is present"),) if is_past else tuple(evidence.lasting(key))
        return ()

    def _divided_kinds(self, uses: Mask, rivals: Mask) -> list[Test]:
        """A small kind in which the rival is common would be lost among the others."""
        if not (kind := self._evidence.kind):
            return []
        used, against = (self._evidence.by_label(kind, each) for each in (uses, rivals))
        divided = tuple(each for each in used if used[each] < ALWAYS * (used[each] + against[each]))
        return [Test(kind, "!=", divided)] if divided else []

    def _purer(self, test: Test, uses: Mask, rivals: Mask) -> Test:
        """Without the values for which texts are divided."""
        if test.operator != "=":
            return test
        used, against = (self._evidence.by_label(test.key, each) for each in (uses, rivals))
        pure = tuple(each for each in test.operands if used[each] >= ALWAYS * (used[each] + against[each]))
        is_divided = sum(used[each] for each in pure) < MOST * sum(used[each] for each in test.operands)
        return test if is_divided else test._replace(operands=pure)

    def _noun(self, noun: str, uses: Mask, tests: list[Test]) -> Finding:
        """It must also be what texts call such a record, and not just the only noun that some of them give."""
        evidence, saying = self._evidence, self._saying(noun)
        if not tests:
            found = evidence.explain(saying, evidence.everywhere, SUSPECT, self._causes, ())
            tests = [test for test in found if test.operator not in ("is absent", "unless")]
        inside = evidence.passing_all(tests)
        if evidence.count(uses & inside) < (LEAST if tests and " " not in noun else ENOUGH):
            return Finding(doubt=f'too few texts show what is a "{noun}"')
        if evidence.share(saying, inside) < MOST:
            return Finding(doubt=f'no attribute shows what is a "{noun}"')
        return Finding((*tests, *self._constants(uses & inside, ~inside)))

    def _constants(self, uses: Mask, elsewhere: Mask) -> list[Test]:
        """A key that has one value in all these pairs, and that their texts never quote, may be what the word says."""
        evidence, tests = self._evidence, []
        for key in (each for each in evidence.keys if self._corpus.spellings[each].type in ("words", "name")):
            counts = evidence.by_label(key, uses)
            value = max(counts, key=counts.__getitem__, default=None)
            is_constant = value is not None and counts[value] >= evidence.count(uses) - 1e-6
            if is_constant and evidence.share(evidence.quoting(key), uses) < 1 - MOST:
                tests.append(Test(key, "=", (value,)))
        return tests

    def _saying(self, noun: str) -> Mask:
        return self._evidence.saying(noun.split()[-1])
