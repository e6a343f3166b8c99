"""What a network with a phrasebook was trained on: the file, and the table of its tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property

from treeplan.phrases.automaton import Automaton
from treeplan.phrases.book import EVERY_RECORD, Phrasebook
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.source import Source
from treeplan.phrases.token_table import TokenTable, names_of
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
    optional_keys: dict[str, list[str]] = field(default_factory=dict)
    """By kind: those that the planner may leave out, since the texts often do. A text states every other."""
    ties_sentences: bool = False
    """Whether the tuner's ties were taught which keys share a sentence, and so decide it."""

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

    @cached_property
    def valued_keys(self) -> frozenset[str]:
        return frozenset(token.partition(" ")[0] for token in self.tokens.values)

    @property
    def chooses(self) -> bool:
        return bool(self.optional_keys)

    def optional_in(self, kind: str) -> list[str]:
        return self.optional_keys.get(kind, self.optional_keys.get(EVERY_RECORD, []))

    def with_book(self, book: Phrasebook) -> "PhraseLanguage":
        """Spares parsing the file again."""
        self.__dict__["book"] = book
        return self

    def places_of(self, automaton: Automaton) -> list[int | None]:
        """For each step in the automaton of some kind, its place among the phrases of the token table, or None.

        The automaton may be of an edited file. There a rewording takes the place of the phrase that it rewords.
        """
        if automaton.book is self.book and not automaton.ban:
            own = dict(enumerate(self.tokens.places_of(names_of(automaton))))
        else:
            trained = Automaton(self.book, self.book.kinds.get(automaton.kind.name) or self.book.kinds[EVERY_RECORD])
            places = self.tokens.places_of(names_of(trained))
            own = {new: places[old] for old, new in successors(trained, range(len(places)), automaton).items()}
        return [
            other if own.get(step) is None else own[step] for step, other in enumerate(self.tokens.stand_ins(automaton))
        ]

    @property
    def max_words(self) -> int:
        """Steps: an opening and a phrase for each key at the most, and the end."""
        return 2 * self.most_keys + 2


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
