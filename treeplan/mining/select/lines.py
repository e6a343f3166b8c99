"""Lines: each head with the modifiers and tails that texts give it, as optional parts in the order of the texts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean

from treeplan.mining.propose.patterns import MODIFIERS, Use, Words
from treeplan.mining.select.scope import Scope
from treeplan.mining.thresholds import LEAST, NOISE, WORDINGS
from treeplan.mining.verify.wording import Wording

_RARE = NOISE / 3


@dataclass
class Place:
    """An optional part: the first of these wordings that fits, and the parts that can follow only it."""

    wordings: list[Wording]
    inner: list["Place"] = field(default_factory=list)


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


class LineBuilder:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._evidence, self._lexicon = scope, scope.evidence, scope.evidence.corpus.lexicon
        self._wording_of = {use: wording for wording in scope.wordings for use in wording.uses}
        self._guests = defaultdict[tuple, dict[Use, list[Use]]](lambda: defaultdict(list))
        """For each role and frame, the modifiers or tails of each of its hosts."""
        for use in self._wording_of:
            if use.host:
                self._guests[use.role, use.host.frame][use.host].append(use)

    def lines(self) -> list[Line]:
        lines = [Line(start) for start in self._starts()]
        for head in self._heads():
            frame = head.uses[0].frame
            modifiers, tails = (self._usual(head, role, frame) for role in ("modifier", "tail"))
            places = self._places(modifiers, self._guests["modifier", frame], lambda *_: True)
            relatives = [each for each in tails if self._is_relative(each)]
            others = [each for each in tails if each not in relatives]
            lines.append(Line(head, places, None, self._tails(others, frame, None)))
            for relative in relatives[:WORDINGS] if head.uses[0].defines else ():
                count = sum(not use.after and use.host in self._guests["tail", frame] for use in relative.uses)
                if count >= _RARE * len(head.uses):
                    own = self._tails(others, frame, relative)
                    lines.append(Line(head, places, relative, own))
        return lines

    def _starts(self) -> Iterator[Wording]:
        scope, subject = self._scope, self._evidence.corpus.subject
        starts = [each for each in scope.wordings if each.role == "start"]
        named = [each for each in starts if any(item.key == subject for item in each.pattern.items)]
        bare = [each for each in named if not each.keys and each.pattern.words[-1] not in ",)"]
        yield from scope.cover(bare)
        yield from scope.cover(each for each in starts if each not in named and len(each.pattern.words) == 1)
        total = sum(map(scope.uses, named))
        yield from [each for each in named if each.keys and scope.uses(each) >= (_RARE if bare else 0) * total][
            :WORDINGS
        ]

    def _heads(self) -> list[Wording]:
        """For each fact, the clauses that cover its records. A whole sentence is taken where texts prefer it."""
        scope, by_fact = self._scope, defaultdict[tuple[str, ...], list[Wording]](list)
        most = Counter[str]()
        for wording in scope.wordings:
            most |= dict.fromkeys(wording.facts, scope.uses(wording))  # type: ignore[operator]
            if (
                wording.role in ("clause", "sentence")
                and (wording.facts or wording.is_proved)
                and self._is_usual(wording)
            ):
                fact = wording.facts if wording.facts or not wording.uses[0].defines else ("",)
                by_fact[tuple(sorted(fact)) or wording.pattern.words].append(wording)
        heads = []
        for facts, own in by_fact.items():
            is_rare = len(facts) > 1 and scope.uses(own[0]) < NOISE * min(most[each] for each in facts)
            own.sort(key=self._merit, reverse=True)
            heads += [] if is_rare and own[0].keys[1:] else scope.cover(own, WORDINGS - 1)
        return heads

    def _is_usual(self, head: Wording) -> bool:
        """ "Is a place" is true of anything, and is for tables whose texts have no better noun."""
        defining = [each for each in self._scope.wordings if each.role == "clause" and each.uses[0].defines]
        is_generic = head in defining and head.pattern.words[-1] in self._lexicon.generic
        return (
            head not in defining
            or head is defining[0]
            or (not is_generic and self._evidence.share(head.said, self._scope.fits(head)) >= _RARE)
        )

    def _merit(self, head: Wording) -> tuple[bool, float]:
        """Words that some records always get come first. "Has a {design}" yields to "has a {design} design"."""
        words = head.pattern.words
        is_bare = len(words) == 3 and words[1] in self._lexicon.indefinite and words[2][0] == "{"
        return bool(head.is_proved and head.content and head.keys), self._scope.uses(head) * (NOISE if is_bare else 1)

    def _usual(self, head: Wording, role: str, frame: tuple) -> list[Wording]:
        """The wordings that such a head often has, where the record allows them."""
        scope, evidence = self._scope, self._evidence
        counts = Counter(self._wording_of[use] for own in self._guests[role, frame].values() for use in own)
        hosts = evidence.rows(use.row for each in scope.wordings if each.uses[0].frame == frame for use in each.uses)
        least = NOISE / 2 if role == "modifier" else _RARE / 2
        return [
            each
            for each, count in counts.most_common()
            if (each.facts or each.is_proved) and {*each.facts}.isdisjoint(head.facts)
            if count >= max(min(LEAST, len(each.uses)), least * (hosts & scope.fits(each)).sum())
        ]

    def _tails(self, tails: list[Wording], frame: tuple, first: Wording | None) -> list[Place]:
        """Those that texts put right after the head or after `first`, each with those that only follow it."""
        guests = self._guests["tail", frame]
        follows = Counter(
            (self._wording_of.get(use.after, use.after) if use.after else None, self._wording_of[use])
            for own in guests.values()
            for use in own
        )
        totals = Counter(self._wording_of[use] for own in guests.values() for use in own)
        together = {
            frozenset(self._kinship(self._wording_of[use]) for use in two)
            for own in guests.values()
            for two in combinations(own, 2)
        }

        def can_meet(one: Wording, other: Wording) -> bool:
            are_free = is_free(one) and is_free(other) and one.pattern.words[0] != other.pattern.words[0]
            return are_free or frozenset(map(self._kinship, (one, other))) in together

        def is_free(wording: Wording) -> bool:
            """A noun takes any phrase that starts with a preposition."""
            return frame == (MODIFIERS.word,) and self._lexicon.is_preposition(wording.pattern.words[0])

        def after(before: Wording | None, wording: Wording) -> bool:
            if self._lacks_its_verb(wording, before.pattern.words if before else frame[1:]):
                return False
            return (not before and is_free(wording)) or follows[before, wording] >= max(
                2, NOISE * totals[wording] * (not before)
            )

        tails = [each for each in tails if not first or {*each.facts}.isdisjoint(first.facts)]
        places = self._places([each for each in tails if after(first, each)], guests, can_meet)
        placed = [each for place in places for each in place.wordings]
        for place in places:
            inner = [each for each in tails if each not in placed and all(after(own, each) for own in place.wordings)]
            inner = [
                each for each in inner if not after(None, each) and {*each.facts}.isdisjoint(place.wordings[0].facts)
            ]
            place.inner = self._places(inner, guests, can_meet)
        return places

    def _places(self, wordings: Sequence[Wording], guests: dict[Use, list[Use]], can_meet) -> list[Place]:  # type: ignore[no-untyped-def]
        by_fact = defaultdict[frozenset[str], list[Wording]](list)
        for wording in wordings:
            by_fact[frozenset(wording.facts or wording.pattern.words)].append(wording)
        places = list[Place]()
        for own in by_fact.values():
            fitting = [each for each in own if all(can_meet(each, other.wordings[0]) for other in places)]
            if covering := self._scope.cover(fitting):
                places.append(Place(covering))
        before = Counter(
            tuple(self._wording_of[use].facts for use in sorted(two, key=_depth))
            for own in guests.values()
            for two in combinations(own, 2)
        )

        def lateness(place: Place) -> float:
            own, others = place.wordings[0].facts, [each.wordings[0].facts for each in places if each is not place]
            return fmean(
                [(before[each, own] + 0.5) / (before[each, own] + before[own, each] + 1) for each in others] or [0]
            )

        return sorted(places, key=lateness)

    def _lacks_its_verb(self, tail: Wording, before: Words) -> bool:
        """ "And starring" can follow "directed by" or "is", but "and buried in" cannot follow "died"."""
        lexicon, words = self._lexicon, [word for word in tail.pattern.words if word != ","]
        verb = next((word for word in before if word not in lexicon.joints), "")
        has_verb = verb in lexicon.copulas or (lexicon.is_participle(verb) and not self._starts_clause(verb))
        return words[0] in lexicon.joints and bool(words[1:] and lexicon.is_participle(words[1])) and not has_verb

    def _starts_clause(self, word: str) -> bool:
        return any(each.role == "clause" and each.pattern.words[0] == word for each in self._scope.wordings)

    def _kinship(self, wording: Wording) -> tuple:
        return wording.facts, wording.pattern.words[0]

    def _is_relative(self, wording: Wording) -> bool:
        return not self._lexicon.relatives.isdisjoint(wording.pattern.words[:2])


def can_start(subject: str, lines: Sequence[Line]) -> bool:
    """Whether they make a sentence that names the subject."""
    named = {line.head.role for line in lines if any(item.key == subject for item in line.head.pattern.items)}
    return "sentence" in named or ("start" in named and any(line.head.role == "clause" for line in lines))


def _depth(use: Use) -> int:
    return 1 + _depth(use.after) if use.after else 0
