"""What a network with a phrasebook was trained on: the file, and the table of its tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property

from treeplan.phrases.automaton import Automaton
from treeplan.phrases.book import Phrase
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.token_table import PhraseName, TokenTable
from treeplan.phrases.values import TRUTH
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
    def automaton(self) -> Automaton:
        return Automaton(parse_phrasebook(self.toml, "The model's phrasebook"))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self.tokens.vocabulary()

    def steps_in(self, automaton: Automaton) -> list[int | None]:
        """For each phrase of the token table, its step in the model's own automaton or in an edited one, or None."""
        own = self.tokens.places_among(list(map(_name, self.automaton.phrases)))
        if automaton is self.automaton:
            return own
        found = [step for step in own if step is not None]
        edited = iter(successors([self.automaton.phrases[step] for step in found], automaton.phrases))
        return [None if step is None else next(edited) for step in own]

    @property
    def max_words(self) -> int:
        """Steps: an opening and a phrase for each key at the most, and the end."""
        return 2 * self.most_keys + 2


def new_token_table(automaton: Automaton, values: list[str]) -> TokenTable:
    """For a network that is yet to be trained. Its tokens are in the automaton's order."""
    keys = [key for key, phrases in automaton.stating.items() if key and (phrases or key == automaton.book.subject)]
    return TokenTable(list(map(_name, automaton.phrases)), values, keys)


def _name(phrase: Phrase) -> PhraseName:
    conditions = {name: getattr(phrase, name) for name in ("when", "unless", "has", "lacks", "after")}
    return PhraseName.of(phrase.section, phrase.say, conditions)


def value_token(key: str, value: str) -> str:
    return f"{key} {TRUTH.get(value.casefold(), value.casefold())}"


def successors(trained: Sequence[Phrase], edited: Sequence[Phrase]) -> list[int | None]:
    """For each trained phrase, the edited one that takes its place: itself, or else its likeliest rewording.

    A rewording is in the same section, and states the same keys for some of the same values.
    """
    found: list[int | None] = [None] * len(trained)
    alike: dict[object, list[int]] = {}
    for new, phrase in enumerate(edited):
        alike.setdefault(_role(phrase), []).append(new)
    pairs = (
        (
            -SequenceMatcher(None, phrase.say, edited[new].say).ratio(),
            phrase.when != edited[new].when,
            abs(old - new),
            old,
            new,
        )
        for old, phrase in enumerate(trained)
        for new in alike.get(_role(phrase), ())
        if all({*values} & {*edited[new].when.get(key, values)} for key, values in phrase.when.items())
    )
    taken = set()
    for *_, old, new in sorted(pairs):
        if found[old] is None and new not in taken:
            found[old] = new
            taken.add(new)
    return found


def _role(phrase: Phrase) -> object:
    return phrase.section, phrase.opens, frozenset(phrase.keys)
