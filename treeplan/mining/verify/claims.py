"""Judge one wording against the pairs in which it could have stood."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from treeplan.mining.align.spelling import TEXTS, unit_of
from treeplan.mining.lexicon import stem
from treeplan.mining.propose.patterns import MODIFIERS, Pattern, Words
from treeplan.mining.thresholds import ALWAYS, ENOUGH, LEAST, MOST, NOISE, SURE, SUSPECT
from treeplan.mining.verify.choices import NOUN, UNIT, Choices
from treeplan.mining.verify.evidence import Evidence, Mask, Test
from treeplan.mining.verify.forms import form_of, variants
from treeplan.mining.verify.wording import Wording
from treeplan.text.tokens import folded_words

NO_ATTRIBUTE = "no attribute supports it"


class Judge:
    def __init__(self, evidence: Evidence, patterns: Sequence[Pattern]) -> None:
        self._evidence, self._corpus, self._lexicon = evidence, evidence.corpus, evidence.corpus.lexicon
        self._choices = Choices(evidence, patterns)
        self._patterns = {(pattern.role, pattern.words): pattern for pattern in patterns}
        self._framed = defaultdict[tuple[str, ...], set[int]](set)
        self._alike = defaultdict[tuple[str, Words, Words], list[Pattern]](list)
        """Patterns by all their words but one."""
        for pattern in patterns:
            if pattern.role in ("clause", "sentence"):
                self._framed[pattern.uses[0].frame].update(use.row for use in pattern.uses)
            for frame in _frames(pattern) if len(pattern.uses) > 1 else ():
                self._alike[frame].append(pattern)

    def wordings(self, pattern: Pattern) -> Iterator[Wording]:
        evidence, subject = self._evidence, self._corpus.subject
        keys = tuple(dict.fromkeys(item.key for item in pattern.items if item.key not in ("", subject)))
        if evidence.count(evidence.rows(use.row for use in pattern.uses)) < LEAST:
            return
        for uses, tests in variants(evidence, pattern.uses):
            slots = [at for at, item in enumerate(pattern.items) if item.key]
            forms = {at: form for at in slots if (form := form_of(evidence, uses, at)) is not None}
            # A use in other words is no evidence for the value's own.
            plain = [at for at in slots if at not in forms]
            uses = [use for use in uses if all(quote.is_plain for at in plain for quote in use.items[at].quotes)]
            if uses:
                said = evidence.rows(use.row for use in uses)
                yield Wording(pattern, uses, said, keys, self._content(pattern, keys), [*tests], forms)

    def doubt(self, wording: Wording) -> str:
        """Give it its tests. Returns why it is off, if it is."""
        if doubt := self._misshapen(wording):
            return doubt
        choices = list(self._choices.of(wording.pattern))
        for choice in choices:
            tests, doubt = self._choices.judge(choice)
            if doubt:
                return doubt
            wording.tests += tests
        if any(choice.family == NOUN and not choice.place for choice in choices):
            wording.is_proved, wording.implies = True, self._unquoted(wording)
        elif wording.role == "start" and not wording.keys and wording.content:
            return self._prove_lead(wording)
        elif (not wording.keys and wording.role != "start") or self._added_words(wording):
            is_usual = self._evidence.share(wording.said, self._chances(wording)) >= MOST
            if doubt := self._prove(wording):
                wording.is_claim = wording.is_proved = is_usual and wording.role == "modifier" and not wording.keys
                return "" if wording.is_claim else doubt
        if wording.keys or (wording.content and not wording.is_proved):
            self._add_gaps(wording)
            wording.is_proved |= self._evidence.count(wording.said) >= ENOUGH and self._is_the_rule(wording)
        self._add_kinds(wording, [choice for choice in choices if choice.family == UNIT])
        wording.tests += self._number_tests(wording)
        return self._weak(wording)

    def weigh_paraphrases(self, wordings: Sequence[Wording]) -> None:
        """Words stand for a value if they name its key, or are what most texts have for that value."""
        evidence = self._evidence
        claims = [each for each in wordings if each.implies and not each.is_proved and not each.doubt]
        for wording in claims:
            inside = evidence.passing_all(wording.tests) & evidence.present(*wording.keys)
            siblings = [each.said for each in claims if each.implies == wording.implies]
            stating = evidence.rows(row for said in siblings for row in said.nonzero()[0])
            is_named = any(self._names_key(word, wording.implies) for word in wording.pattern.words)
            is_usual = any(evidence.share(evidence.saying(word), inside) >= 1 - MOST for word in wording.content)
            if not (is_named or is_usual or evidence.share(stating, inside) >= ALWAYS):
                wording.doubt = "most texts about such records do not say it"

    def _content(self, pattern: Pattern, keys: Sequence[str]) -> frozenset[str]:
        lexicon = self._lexicon
        return frozenset(
            item.word
            for item in pattern.items
            if not (item.key or lexicon.is_small(item.word) or item.word in lexicon.neutral)
            if not self._names_key(item.word, keys) and not (keys and unit_of(item.word, lexicon))
        )

    def _names_key(self, word: str, keys: Sequence[str]) -> bool:
        """ "Weighs" names the weight, and "priced" the priceRange."""
        if not word.isalpha() or self._lexicon.is_small(word):
            return False
        root = stem(word) if word[-2:] != "ed" else stem(word[:-2])
        return len(root) >= LEAST and any(root in self._corpus.spellings[key].name.casefold() for key in keys)

    def _misshapen(self, wording: Wording) -> str:
        lexicon, pattern, words = self._lexicon, wording.pattern, wording.pattern.words
        if opinion := next((word for word in words if word in lexicon.opinions), ""):
            return f'"{opinion}" is an opinion'
        if words.count("(") != words.count(")") or words.count('"') % 2 or {*"{}[]<>"} & {*words}:
            return "its brackets do not close"
        if pattern.role == "start" and words[0] in lexicon.plural:
            return "it takes other verbs"
        if sum(use.is_sure for use in wording.uses) < (1 - MOST) * len(wording.uses):
            return "it may not be about the subject"
        if any(pattern.items[at].key == self._corpus.subject for at in wording.forms):
            return "it inflects the subject"
        if len(wording.uses) < ENOUGH and not all(
            self._evidence.is_closed(pattern.items[at].key) for at in wording.forms
        ):
            return "too few texts show the forms of its values"
        if not all(wording.forms.values()):
            return "no attribute decides between the forms of its values"
        if words[-1] in lexicon.indefinite | lexicon.definite | lexicon.joints and pattern.role != "start":
            return "it is half a phrase"
        if (
            pattern.role == "tail"
            and words[0] in lexicon.joints
            and not lexicon.verbs.isdisjoint(words[2:])
            and lexicon.relatives.isdisjoint(words)
        ):
            return "it has a subject of its own"
        if words[-2:-1] == (MODIFIERS.word,) and wording.keys and not wording.forms:
            before_noun = self._patterns.get(("modifier", words[-1:]))
            if before_noun and len(before_noun.uses) > len(wording.uses):
                return "texts mostly have a noun after it"
        return ""

    def _added_words(self, wording: Wording) -> bool:
        """Whether texts say the same without some of its words, as "weighs {x}" beside "weighs only {x}"."""
        role, words = wording.role, wording.pattern.words
        for start in range(role != "tail", len(words)):
            for end in range(start + 1, len(words) + 1):
                if words[end - 1] not in wording.content:
                    break
                after_value = start > 0 and words[start - 1][0] == "{"
                least = len(wording.uses) * (NOISE if after_value or end == len(words) else NOISE**2)
                shorter = self._patterns.get((wording.pattern.role, words[:start] + words[end:]))
                is_only_word = all(
                    word[0] == "{" or word in self._lexicon.joints for word in words[:start] + words[end:]
                )
                if (
                    shorter
                    and len(shorter.uses) >= least
                    and not (after_value and end - start == 1)
                    and not is_only_word
                ):
                    return True
                if (
                    start
                    and words[start - 1] in self._lexicon.indefinite
                    and words[end : end + 1]
                    and words[end][0] == "{"
                ):
                    return True
        return False

    def _chances(self, wording: Wording) -> Mask:
        evidence, chances = self._evidence, self._evidence.present(*wording.keys)
        if wording.role in ("modifier", "tail"):
            frames = {use.host.frame for use in wording.uses if use.host}
            chances &= evidence.rows(row for frame in frames for row in self._framed[frame])
        return chances & evidence.passing_all(wording.tests)

    def _prove(self, wording: Wording) -> str:
        """Words that quote nothing need a value that they stand for, or a test under which texts always say them."""
        evidence, chances = self._evidence, self._chances(wording)
        tests = evidence.explain(wording.said, chances, SURE, evidence.keys, wording.keys)
        if tests:  # Once it is known to be a claim, a weaker sign is reason enough to ask for more.
            tests += evidence.explain(wording.said, chances & evidence.passing_all(tests), SUSPECT, evidence.keys, ())
        before, wording.tests = wording.tests, wording.tests + tests
        wording.implies = self._unquoted(wording)
        named = tuple(key for key in wording.implies if any(self._names_key(word, [key]) for word in wording.content))
        wording.content = frozenset(word for word in wording.content if not self._names_key(word, named))
        if named and not wording.content:  # Its words are those of the key, so no other key can be their cause.
            wording.tests = before + [test for test in tests if test.key in (*named, *wording.keys, evidence.kind)]
            wording.implies = named
        wording.is_proved = bool(tests) and self._is_the_rule(wording)
        return "" if wording.is_proved or (tests and {*wording.implies} - {evidence.kind}) else NO_ATTRIBUTE

    def _is_the_rule(self, wording: Wording) -> bool:
        """Whether texts always say it where some value passes its tests."""
        tests = (each for each in wording.tests if each.key != self._evidence.kind)
        is_telling = any(each.operator in ("=", "<=", ">=", "<") for each in tests)
        return is_telling and self._evidence.share(wording.said, self._chances(wording)) >= ALWAYS

    def _prove_lead(self, wording: Wording) -> str:
        """ "Restaurant {name}" says what it is."""
        evidence = self._evidence
        wording.tests += evidence.explain(wording.said, self._chances(wording), SUSPECT, evidence.keys, ())
        return "" if evidence.share(wording.said, self._chances(wording)) >= ALWAYS else NO_ATTRIBUTE

    def _unquoted(self, wording: Wording) -> tuple[str, ...]:
        """The keys whose values its tests ask for, and which the texts do not quote where they use it."""
        evidence, spellings = self._evidence, self._corpus.spellings
        tested = (test.key for test in wording.tests if test.operator == "=" and test.key not in wording.keys)
        return tuple(
            key
            for key in dict.fromkeys(tested)
            if spellings[key].type != "date" and evidence.share(evidence.quoting(key), wording.said) < 1 - MOST
        )

    def _add_gaps(self, wording: Wording) -> None:
        """Keep it from the records for which it had many chances and no use."""
        evidence, pattern, chances = self._evidence, wording.pattern, self._chances(wording)
        chances &= ~self._echoing(wording)
        own = [key for key in wording.keys if self._corpus.spellings[key].type in TEXTS]
        formed = {pattern.items[at].key for at in wording.forms}
        translates = any(
            stem(str(value).casefold()) != stem(words.casefold())
            for form in wording.forms.values()
            for value, words in form.items()
        )
        may_claim = wording.content or translates or wording.role == "start"
        among = {*evidence.keys} if may_claim else {*own, evidence.kind}
        wording.tests += evidence.explain(wording.said, chances, SUSPECT, among - formed, wording.keys)
        for key in own:
            wording.tests += evidence.favourites(key, wording.said, chances & evidence.passing_all(wording.tests))
        if not may_claim:  # Its words may still have to agree with something.
            rivals = evidence.rows(use.row for each in self._inflections(pattern) for use in each.uses)
            chances &= evidence.passing_all(wording.tests) & (rivals | wording.said)
            wording.tests += evidence.explain(wording.said, chances, SUSPECT, evidence.keys, wording.keys)

    def _inflections(self, pattern: Pattern) -> Iterator[Pattern]:
        """The patterns that differ from it in one article, auxiliary or ending."""
        lexicon = self._lexicon
        for frame in _frames(pattern):
            at = len(frame[1])
            for other in self._alike[frame]:
                two = {pattern.words[at], other.words[at]}
                is_grammar = all(lexicon.is_small(each) and each not in lexicon.prepositions for each in two)
                if is_grammar or len(set(map(stem, two))) == 1:
                    yield other

    def _echoing(self, wording: Wording) -> Mask:
        """The pairs whose value ends with the word after its slot, which the writer says once: "fast food"."""
        evidence, items = self._evidence, wording.pattern.items
        tests = [
            Test(slot.key, "=", (label,))
            for slot, after in pairwise(items)
            for label in evidence.labels.get(slot.key, ())
            if isinstance(label, str) and folded_words(label)[1:][-1:] == [after.word]
        ]
        return ~evidence.passing_all(test._replace(operator="unless") for test in tests)

    def _add_kinds(self, wording: Wording, units: Sequence) -> None:
        """It is for the kinds whose texts use it, unless most do and it has no unit."""
        evidence, kind = self._evidence, self._evidence.kind
        if not kind or not evidence.labels[kind]:
            return
        sizes, used = evidence.by_label(kind, evidence.everywhere), evidence.by_label(kind, wording.said)
        chances = evidence.by_label(kind, self._chances(wording))
        kinds = tuple(
            each for each in sizes if used[each] >= (1 if chances[each] < ENOUGH or not wording.content else 2)
        )
        is_shared = len(kinds) > 1 and sum(sizes[each] for each in kinds) >= ALWAYS * sum(sizes.values())
        if not is_shared or any("-" in unit.word for unit in units):
            wording.tests.append(Test(kind, "=", kinds))

    def _number_tests(self, wording: Wording) -> Iterator[Test]:
        """ "{count} doors" is not said of one door, unless texts do so."""
        items = wording.pattern.items
        for slot, after in pairwise(items):
            spelling = self._corpus.spellings[slot.key] if slot.key else None
            is_counted = spelling and spelling.type in ("count", "number") and "noun" not in spelling.settings
            if (
                is_counted
                and after.word.isalpha()
                and len(after.word) > LEAST
                and after.word not in self._lexicon.small_words
            ):
                ones = [use.items[items.index(slot)].quotes[0].value.number == 1 for use in wording.uses]
                if all(ones) or not any(ones):
                    yield Test(slot.key, "=" if all(ones) else "!=", (1,))

    def _weak(self, wording: Wording) -> str:
        """With few uses a condition would not show, unless it is used at nearly every chance."""
        evidence, chances = self._evidence, self._chances(wording)
        uses, rate = evidence.count(wording.said & chances), evidence.share(wording.said, chances)
        names = {self._corpus.pairs[use.row].values.get(self._corpus.subject) for use in wording.uses}
        if not chances.any() or uses < (1 if wording.forms else LEAST) or len(names) < 2:
            return "too few texts have it"
        if wording.content and not wording.implies and uses < ENOUGH and rate < MOST:
            return "too few texts have it to show where it fits"
        if own := self._name_in(wording):
            return "" if rate >= ALWAYS or wording.implies else f'no attribute supports "{own}"'
        return ""

    def _name_in(self, wording: Wording) -> str:
        """A number or a proper name among its own words."""
        items = wording.pattern.items[wording.role in ("start", "sentence") :]
        has_capitals = self._lexicon.names_have_capitals
        own = (each for each in items if each.word in wording.content)
        return next(
            (each.token for each in own if each.word[0].isdigit() or (has_capitals and each.token.istitle())), ""
        )


def _frames(pattern: Pattern) -> Iterator[tuple[str, Words, Words]]:
    words = pattern.words
    return ((pattern.role, words[:at], words[at + 1 :]) for at, item in enumerate(pattern.items) if not item.key)
