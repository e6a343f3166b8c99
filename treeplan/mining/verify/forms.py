"""The words that a wording has for each value of a slot, where they are not the value's own: "blauer" for blue."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from treeplan.mining.align.corpus import Quote
from treeplan.mining.lexicon import stem
from treeplan.mining.propose.patterns import MODIFIERS, Pattern, Use
from treeplan.mining.thresholds import ALWAYS, ENOUGH, LEAST, MOST, NOISE
from treeplan.mining.verify.evidence import Evidence
from treeplan.mining.verify.odds import Test

Form = dict[Any, str]
Sightings = list[tuple[int, Quote, str]]
"""Values in one slot, each with its pair, and with the article of its noun if it is a modifier."""
Surfaces = dict[Any, Counter[str]]
Place = tuple[str, tuple]
"""A key, and its neighbours or else its pattern."""
_PLAIN = ""


class Variant(NamedTuple):
    uses: list[Use]
    tests: tuple[Test, ...]
    forms: dict[int, Form]
    """By the place of the slot. One in which values stand as they are has none."""


class Forms:
    """Slots with the same neighbour share their evidence: a preposition governs one case in any phrase."""

    def __init__(self, evidence: Evidence, patterns: Sequence[Pattern], genders: Collection[str]) -> None:
        """`genders` are the keys that decide a pronoun."""
        self._evidence, self._corpus, self._genders = evidence, evidence.corpus, genders
        self._sightings = defaultdict[Place, Sightings](list)
        for pattern in patterns:
            for at, place in self._places(pattern).items():
                self._sightings[place] += [
                    (use.row, each, use.host.words[1] if use.host and use.role == "modifier" else "")
                    for use in pattern.uses
                    for each in use.items[at].quotes
                ]
        modifiers = (each for each in patterns if each.role == "modifier")
        self._modifiers = {place for each in modifiers for place in self._places(each).values()}
        self._deciders = cache(self._find_deciders)
        self._form = cache(self._find_form)

    def variants(self, pattern: Pattern) -> Iterator[Variant]:
        """Several, where other keys decide between two forms of one value."""
        places = self._places(pattern)
        for tests in dict.fromkeys(frozenset(sum(each, ())) for each in product(*map(self._deciders, places.values()))):
            passing = self._evidence.passing_all(tests)
            forms = {at: dict(form) for at, place in places.items() if (form := self._form(place, tests)) is not None}
            # A use in other words is no evidence for the value's own.
            plain = [at for at in places if at not in forms]
            uses = [use for use in pattern.uses if passing[use.row]]
            if uses := [use for use in uses if all(each.is_plain for at in plain for each in use.items[at].quotes)]:
                yield Variant(uses, tuple(sorted(tests, key=str)), forms)

    def of_neighbours(self, key: str) -> list[Form]:
        """Also of those whose phrases are each too rare to be judged."""
        places = (each for each in self._sightings if each[0] == key and isinstance(each[1][0], str))
        return [
            dict(form) for each in places if not self._deciders(each)[0] and (form := self._form(each, frozenset()))
        ]

    def _places(self, pattern: Pattern) -> dict[int, Place]:
        lexicon, words, places = self._corpus.lexicon, ("", *pattern.words, ""), {}
        for at, item in ((at, item) for at, item in enumerate(pattern.items) if item.key):
            article = words[at] * (words[at] in lexicon.definite)
            before, after = words[at - bool(article)], words[at + 2]
            noun = after if after.isalpha() and not lexicon.is_small(after) else ""
            is_predicate = before == MODIFIERS.word or (at == 1 and not after and pattern.uses[0].is_first)
            neighbours = (
                (MODIFIERS.word, noun, words[at - 1] * (before == MODIFIERS.word))
                if is_predicate
                else (before * lexicon.is_preposition(before), noun, article)
            )
            is_shared = any(neighbours[:2]) and self._evidence.is_closed(item.key) and item.key != self._corpus.subject
            places[at] = item.key, neighbours if is_shared else (pattern, at)
        return places

    def _find_deciders(self, place: Place) -> list[tuple[Test, ...]]:
        """Where one noun has another word, such as "waitress", each is known only for the genders that had it."""
        sightings, key = self._sightings[place], place[0]
        is_noun = place[1][:2] == (MODIFIERS.word, "") and not all(quote.is_plain for _, quote, _ in sightings)
        for gender in sorted({*self._genders} - {key}) if is_noun else ():
            parts = self._parted(sightings, gender).items()
            return [each for label, part in parts for each in self._decide(key, part, (Test(gender, "=", (label,)),))]
        return list(self._decide(key, sightings, ()))

    def _decide(self, key: str, sightings: Sightings, tests: tuple[Test, ...]) -> Iterator[tuple[Test, ...]]:
        evidence = self._evidence
        if (disputed := _dispute([sightings])) > NOISE**2:
            keys = [each for each in evidence.keys if each not in (key, *(test.key for test in tests))]
            parted = {each: self._parted(sightings, each) for each in keys if evidence.is_closed(each)}
            whole = {
                each: own for each, own in parted.items() if sum(map(len, own.values())) >= ALWAYS * len(sightings)
            }
            left = {
                each: _dispute(own.values()) - NOISE * disputed * (each == evidence.kind) for each, own in whole.items()
            }
            best = min(left, key=left.__getitem__, default="")
            if best and left[best] <= (MOST if best == evidence.kind else 1 - MOST) * disputed:
                for label, part in whole[best].items():
                    yield from self._decide(key, part, (*tests, Test(best, "=", (label,))))
                return
        yield tests

    def _parted(self, sightings: Sightings, key: str) -> dict[Any, Sightings]:
        parts = defaultdict[Any, Sightings](list)
        for each in sightings:
            if (label := self._evidence.label(key, each[0])) is not None:
                parts[label].append(each)
        return parts

    def _find_form(self, place: Place, tests: frozenset[Test]) -> Form | None:
        passing, spelling = self._evidence.passing_all(tests), self._corpus.spellings[place[0]]
        sightings = [each for each in self._sightings[place] if passing[each[0]]]
        surfaces = _surfaces(sightings)
        # After a preposition, two endings are two ways to say one thing. Elsewhere one may tell a gender.
        is_governed = self._corpus.lexicon.is_preposition(str(place[1][0]))
        is_undecided = not is_governed and _dispute([sightings]) > NOISE / 2
        usual = {value: words for value, own in surfaces.items() if (words := _usual(own, is_undecided)) is not None}
        for rival in self._other_prepositions(place) if is_governed else ():  # "V Karlíně", though two texts have "na".
            usual = {
                value: words
                for value, words in usual.items()
                if not words or surfaces[value][words] >= 2 * NOISE * rival[value][words]
            }
        others = [surfaces[value][words] for value, words in usual.items() if words != _PLAIN]
        has_one = self._evidence.is_closed(place[0]) and max(others, default=0) >= LEAST
        is_free_modifier = place in self._modifiers and spelling.pattern  # "A Belgium politician".
        is_listed = is_undecided or has_one or is_free_modifier or len(self._deciders(place)) > 1
        if sum(others) < NOISE * len(sightings) and not is_listed:
            return None
        if place[1][:2] == (MODIFIERS.word, "") and sum(others) >= MOST * len(sightings):  # "A pianist and accordion".
            usual = {value: words for value, words in usual.items() if words or surfaces[value][words] >= LEAST}
        return {
            value: words or self._own_words(spelling.write(value), value, is_governed) for value, words in usual.items()
        }

    def _other_prepositions(self, place: Place) -> Iterator[Surfaces]:
        for (key, (before, *rest)), own in self._sightings.items():
            if (key, *rest) == (place[0], *place[1][1:]) and self._corpus.lexicon.is_preposition(str(before)):
                yield _surfaces(own)

    def _own_words(self, written: str, value: Any, is_governed: bool) -> str:
        """Only after a preposition does a value bring the article that the key's settings give it."""
        rest = written.partition(" ")[2]
        return rest if not is_governed and rest.casefold() == str(value).casefold() else written


def share_forms(evidence: Evidence, key: str, forms: Sequence[Form]) -> None:
    """Forms that agree, also on words that are not the values' own, are one form. Each gets the values of all."""
    spelling, groups = evidence.corpus.spellings[key], list[tuple[Form, list[Form]]]()
    for form in sorted(forms, key=len, reverse=True):
        for whole, members in groups:
            common = form.keys() & whole.keys()
            telling = sum(form[value] != spelling.write(value) for value in common)
            if all(form[value] == whole[value] for value in common) and telling >= 2:
                whole |= form
                members.append(form)
                break
        else:
            groups.append((dict(form), [form]))
    for whole, members in groups:
        for form in members:
            form |= whole


def _surfaces(sightings: Sightings) -> Surfaces:
    surfaces = defaultdict[Any, Counter[str]](Counter)
    for _, quote, _ in sightings:
        surfaces[quote.value][_PLAIN if quote.is_plain else quote.surface] += 1
    return surfaces


def _dispute(parts: Collection[Sightings]) -> float:
    """Of the values that their part has had before, the share with another ending. Small parts agree by luck."""
    disputed = repeats = 0
    for value, counts in (each for part in parts for each in _surfaces(part).items()):
        (usual, _), *others = ((words.casefold() or str(value).casefold(), own) for words, own in counts.most_common())
        disputed += sum(own for words, own in others if words != usual and stem(words)[:-1] == stem(usual)[:-1])
        repeats += counts.total() - 1
    for part in parts:  # Words after "ein" are no evidence for those after "eine", though no value has had both.
        articles = Counter(article for _, quote, article in part if not quote.is_plain)
        disputed += articles.total() - max(articles.values(), default=0)
    return (disputed + (len(parts) > 1)) / (repeats + 1)


def _usual(counts: Counter[str], is_undecided: bool) -> str | None:
    [(words, count)] = counts.most_common(1)
    if is_undecided:  # Nothing in the record tells which ending is right.
        return words if count >= max(ENOUGH, ALWAYS * counts.total()) else None
    return _PLAIN if counts[_PLAIN] >= (1 - MOST) * counts.total() else words
