"""What a network with a phrasebook was trained on: the file, and the table of its tokens."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property

from treeplan.phrases.automaton import OPTIONAL, Automaton
from treeplan.phrases.book import EVERY_RECORD, Phrasebook
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.source import Source
from treeplan.phrases.token_table import PhraseName, TokenTable
from treeplan.phrases.values.base import TRUTH
from treeplan.text.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class PhraseLanguage:
    toml: str
    tokens: TokenTable
    most_keys: int
    """That a training text stated, the subject included."""
    examples: dict[str, tuple[int, str]] = field(default_factory=dict)
    """By a phrase's words: how many training texts have it, and one of them."""
    summary: dict[str, float] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def book(self) -> Phrasebook:
        return parse_phrasebook(Source.of(self.toml, "The model's phrasebook"), is_stored=True)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self.tokens.vocabulary()

    @cached_property
    def named_values(self) -> frozenset[str]:
        return frozenset(token.partition(" ")[2] for token in self.tokens.values)

    def steps_in(self, automaton: Automaton) -> list[int | None]:
        """For each phrase of the token table, its step in the automaton of some kind, or None.

        The automaton may be of an edited file. There a rewording takes the place of the phrase that it rewords.
        """
        if automaton.book is self.book and not automaton.ban:
            return self.tokens.places_among(names_of(automaton))
        trained = Automaton(self.book, self.book.kinds.get(automaton.kind.name) or self.book.kinds[EVERY_RECORD])
        own = self.tokens.places_among(names_of(trained))
        edited = successors(trained, [step for step in own if step is not None], automaton)
        return [None if step is None else edited.get(step) for step in own]

    @property
    def max_words(self) -> int:
        """Steps: an opening and a phrase for each key at the most, and the end."""
        return 2 * self.most_keys + 2


def new_token_table(automata: Iterable[Automaton], values: list[str]) -> TokenTable:
    """For a network that is yet to be trained. Kinds share the token of a phrase that they share."""
    names, keys = dict[tuple[PhraseName, int], None](), dict[str, None]()
    for automaton in automata:
        seen = Counter[PhraseName]()
        for name in names_of(automaton):
            seen[name] += 1
            names[name, seen[name]] = None
        keys |= dict.fromkeys([automaton.book.subject, *(fact for fact in automaton.facts if fact in automaton.keys)])
    return TokenTable([name for name, _ in names], values, list(keys))


def names_of(automaton: Automaton) -> list[PhraseName]:
    return [
        PhraseName("optional", phrase.say, "")
        if role == OPTIONAL
        else PhraseName(phrase.line.section, phrase.say, phrase.line.conditions)
        for phrase, role in zip(automaton.phrases, automaton.role_P, strict=True)
    ]


def value_token(key: str, value: object) -> str:
    text = str(value).casefold()
    return f"{key} {TRUTH.get(text, text)}"


def successors(trained: Automaton, steps: Sequence[int], edited: Automaton) -> dict[int, int]:
    """For each of the trained steps, the edited one that takes its place: itself, or else its likeliest rewording.

    A rewording is in the same section, and states the same keys for some of the same values.
    """
    alike: dict[object, list[int]] = {}
    for new in range(len(edited.phrases)):
        alike.setdefault(_role(edited, new), []).append(new)
    pairs = []
    for old in steps:
        phrase, values = trained.phrases[old], _stated_values(trained, old)
        for new in alike.get(_role(trained, old), ()):
            other, other_values = edited.phrases[new], _stated_values(edited, new)
            if all(own & other_values.get(key, own) for key, own in values.items()):
                likeness = 1 if phrase.say == other.say else SequenceMatcher(None, phrase.say, other.say).ratio()
                pairs.append((-likeness, values != other_values, abs(old - new), old, new))
    found: dict[int, int] = {}
    taken = set()
    for *_, old, new in sorted(pairs):
        if old not in found and new not in taken:
            found[old] = new
            taken.add(new)
    return found


def _role(automaton: Automaton, step: int) -> object:
    return automaton.role_P[step], automaton.opens_P[step], frozenset(automaton.phrases[step].keys)


def _stated_values(automaton: Automaton, step: int) -> dict[str, set[str]]:
    line = automaton.phrases[step].line
    tests = (test for test in line.tests if test.key in line.states and test.operator == "=")
    return {test.key: {str(each).casefold() for each in test.operands} for test in tests}
