"""What each token of a phrasebook's network stands for. A model stores this table, and is always read by it."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from treeplan.phrases.automaton import OPTIONAL, Automaton
from treeplan.text.vocabulary import SPECIALS, Vocabulary

_ROLES = ("opening", "sentence", "does", "more", "optional", "start")
_STAND_IN = "any"


class PhraseName(NamedTuple):
    """What tells a phrase from the others of its file, wherever it stands there."""

    section: str
    say: str
    conditions: str


@dataclass(frozen=True)
class TokenTable:
    """Each list is in the order of the network's embeddings."""

    phrases: list[PhraseName]
    values: list[str]
    """The values that the network can tell apart, each as its key, a space and itself. It sees no other."""
    keys: list[str]
    """Canonical."""
    kinds: list[str] = field(default_factory=list)
    """The network sees a record's kind in place of the values of all other keys."""

    @classmethod
    def from_json(cls, stored: Mapping[str, list]) -> "TokenTable":
        return cls(**{**stored, "phrases": [PhraseName(*name) for name in stored["phrases"]]})

    def vocabulary(self) -> Vocabulary:
        writable = SPECIALS + [f"<{json.dumps(name)}>" for name in self.phrases]
        return Vocabulary([*writable, *self.values, *map(kind_token, self.kinds)], len(writable), ["", *self.keys])

    def places_of(self, names: Sequence[PhraseName]) -> list[int | None]:
        """Equal names are paired in order, and share the last token if the table has fewer."""
        seen, found = Counter[PhraseName](), list[int | None]()
        for name in names:
            places = self._places.get(name)
            found.append(places[min(seen[name], len(places) - 1)] if places else None)
            seen[name] += 1
        return found

    def stand_ins(self, automaton: Automaton) -> list[int | None]:
        """For each step, the place of "any phrase of this role and key", or else of this role, if the table has one."""
        names = stand_in_names(automaton)
        own, general = self.places_of(names), self.places_of([name._replace(say="") for name in names])
        return [other if place is None else place for place, other in zip(own, general, strict=True)]

    @cached_property
    def _places(self) -> dict[PhraseName, list[int]]:
        places: dict[PhraseName, list[int]] = {}
        for place, name in enumerate(self.phrases):
            places.setdefault(name, []).append(place)
        return places


def new_token_table(automata: Iterable[Automaton], values: list[str]) -> TokenTable:
    """With a token for every phrase. Kinds share that of a phrase that they share."""
    names, keys = dict[PhraseName, None](), dict[str, None]()
    for automaton in automata:
        names |= dict.fromkeys(names_of(automaton))
        keys |= dict.fromkeys([automaton.book.subject, *(fact for fact in automaton.facts if fact in automaton.keys)])
    return TokenTable(list(names), values, list(keys))


def names_of(automaton: Automaton) -> list[PhraseName]:
    return [
        PhraseName("optional", phrase.say, "")
        if role == OPTIONAL
        else PhraseName(phrase.line.section, phrase.say, phrase.line.conditions)
        for phrase, role in zip(automaton.phrases, automaton.role_P, strict=True)
    ]


def stand_in_names(automaton: Automaton) -> list[PhraseName]:
    """For each step: its role, and its first key but for the subject."""
    subject, names = automaton.book.subject, []
    for phrase, role in zip(automaton.phrases, automaton.role_P.tolist(), strict=True):
        key = next((key for key in phrase.keys if key != subject), subject if phrase.keys else "")
        names.append(PhraseName(_STAND_IN, key, _ROLES[-1 if phrase.line.opens and role != OPTIONAL else role]))
    return names


def general_stand_ins() -> list[PhraseName]:
    return [PhraseName(_STAND_IN, "", role) for role in _ROLES]


def kind_token(kind: str) -> str:
    return f"<kind {kind}>"
