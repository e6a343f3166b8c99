"""The optional parts of a line: the modifiers and tails that texts give such a head, in the order of the texts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from treeplan.mining.propose.patterns import MODIFIERS, OWNER, Use, Words
from treeplan.mining.select.order import in_order
from treeplan.mining.select.scope import Scope
from treeplan.mining.thresholds import LEAST, NOISE, RARE
from treeplan.mining.verify.wording import Wording


@dataclass
class Place:
    """An optional part: the first of these wordings that fits, and the parts that can follow only it."""

    wordings: list[Wording]
    inner: list["Place"] = field(default_factory=list)


class Guests:
    """The modifiers, or the tails, of the heads that have one frame."""

    def __init__(self, scope: Scope, role: str, frame: Words, wording_of: dict[Use, Wording]) -> None:
        self._scope, self._role, self._frame = scope, role, frame
        self._lexicon = scope.evidence.corpus.lexicon
        self._off_order = Counter[tuple]()
        of_hosts = defaultdict[Use | None, list[Use]](list)
        for use in sorted(wording_of, key=lambda use: use.position):
            of_hosts[use.host].append(use)
        self._counts = Counter(wording_of.values())
        self._follows = Counter(
            (use.after and wording_of.get(use.after, use.after), wording) for use, wording in wording_of.items()
        )
        self._before = Counter(
            (wording_of[one], wording_of[other]) for own in of_hosts.values() for one, other in combinations(own, 2)
        )
        self._met = {frozenset(map(_kinship, two)) for two in self._before}
        # A wording that is off still shows where texts put its key.
        for wording in (each for each in scope.doubted if each.keys and each.role == role):
            for use in (each for each in wording.uses if each.host in of_hosts):
                self._off_order.update(
                    (_name(wording_of[other]), wording.keys)[:: 1 if other.position < use.position else -1]
                    for other in of_hosts[use.host]
                )

    def usual(self, head: Wording) -> list[Wording]:
        """Those that such a head often has, where the record allows them."""
        scope = self._scope
        hosts = scope.evidence.rows(use.row for each in scope.with_frame(self._frame) for use in each.uses)

        def least(wording: Wording) -> float:
            return NOISE if scope.lacks_its_words(wording, head) else (NOISE if self._role == "modifier" else RARE) / 2

        is_owned = head.pattern.words[0] == OWNER.word  # "Her thesis title was {title}" takes no "in {year}".
        return [
            each
            for each, count in self._counts.most_common()
            if (each.facts or each.is_proved) and {*each.facts}.isdisjoint(head.facts)
            if not (is_owned and scope.is_bare(each))
            if count >= max(min(LEAST, len(each.uses)), least(each) * (hosts & scope.fits(each)).sum())
        ]

    def directly_after(self, wording: Wording) -> int:
        """How often it stands right after the head."""
        return self._follows[None, wording]

    def modifiers(self, wordings: Sequence[Wording]) -> list[Place]:
        """Those of the commonest few facts, since many before one noun read badly; and those that have no clause."""
        clauses = {each.facts for each in self._scope.wordings if each.role in ("clause", "sentence")}
        facts = list(dict.fromkeys(each.facts for each in wordings if each.facts in clauses))
        return self.places(each for each in wordings if each.facts not in facts[LEAST:])

    def tails(self, tails: Sequence[Wording], first: Wording | None) -> list[Place]:
        """Those that can follow the head, or `first` if that does, each with those that can follow only it."""
        tails = [each for each in tails if not first or {*each.facts}.isdisjoint(first.facts)]
        places = self.places(each for each in tails if self._can_follow(first, each))
        rest = [each for each in tails if not self._can_follow(first, each) and not self._can_follow(None, each)]
        for place in places:
            inner = (each for each in rest if {*each.facts}.isdisjoint(place.wordings[0].facts))
            place.inner = self.places(
                each for each in inner if all(self._can_follow(own, each) for own in place.wordings)
            )
        return places

    def places(self, wordings: Iterable[Wording]) -> list[Place]:
        """One for each fact. A wording that texts never put beside an earlier one is left out."""
        by_facts, places = defaultdict[frozenset[str], list[Wording]](list), dict[tuple[str, ...], Place]()
        for wording in wordings:
            by_facts[frozenset(_name(wording))].append(wording)
        for own in by_facts.values():
            fitting = (
                each for each in own if all(self._can_meet(each, other.wordings[0]) for other in places.values())
            )
            if covering := self._scope.cover(fitting):
                places[_name(covering[0])] = Place(covering)
        before = self._off_order.copy()
        for (one, other), count in self._before.items():
            before[_name(one), _name(other)] += count
        return [places[name] for name in in_order(places, before)]

    def _can_meet(self, one: Wording, other: Wording) -> bool:
        if self._role == "modifier":  # Only those of one sort of record have had the chance.
            together = self._scope.evidence.count(self._scope.fits(one) & self._scope.fits(other))
            is_sparse = together * self._rate(one) * self._rate(other) < LEAST
            return is_sparse or any({_name(one), _name(other)} == {*map(_name, two)} for two in self._before)
        are_free = self._is_free(one) and self._is_free(other) and one.pattern.words[0] != other.pattern.words[0]
        return are_free or frozenset(map(_kinship, (one, other))) in self._met

    def _rate(self, wording: Wording) -> float:
        return self._scope.evidence.share(wording.said, self._scope.fits(wording))

    def _is_free(self, tail: Wording) -> bool:
        """A noun takes any phrase that starts with a preposition."""
        is_elsewhere = self._scope.is_bare(tail) and self._counts[tail] < NOISE * len(tail.uses)
        is_whole = not is_elsewhere and not self._scope.lacks_its_words(tail, tail)
        return self._frame[0] == MODIFIERS.word and self._lexicon.is_preposition(tail.pattern.words[0]) and is_whole

    def _can_follow(self, before: Wording | None, tail: Wording) -> bool:
        if self._lacks_its_verb(tail, before.pattern.words if before else self._frame[1:]):
            return False
        if before:
            return self._follows[before, tail] >= 2
        return self._is_free(tail) or self.directly_after(tail) >= max(2, NOISE * self._counts[tail])

    def _lacks_its_verb(self, tail: Wording, before: Words) -> bool:
        """ "And starring" can follow "directed by" or "is", but "and buried in" cannot follow "died"."""
        lexicon, (joint, word, *_) = self._lexicon, (*(each for each in tail.pattern.words if each != ","), "", "")
        verb = next((each for each in before if each not in lexicon.joints), "")
        is_finite = any(each.role == "clause" and each.pattern.words[0] == verb for each in self._scope.wordings)
        has_verb = verb in lexicon.copulas or (lexicon.is_participle(verb) and not is_finite)
        return joint in lexicon.joints and bool(lexicon.is_participle(word)) and not has_verb


def _name(wording: Wording) -> tuple[str, ...]:
    return wording.facts or wording.pattern.words


def _kinship(wording: Wording) -> tuple:
    return wording.facts, wording.pattern.words[0]
