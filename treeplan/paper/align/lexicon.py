"""What the training pairs taught about their keys and words: all that aligning and checking a text need."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from treeplan.paper.align.cues import FIRST_WORD, Cues, Roles
from treeplan.paper.align.facts import Fact, Facts, KeyProfile
from treeplan.records.infobox import Attribute, Record, canonical_key, flat
from treeplan.text.tokens import fold, is_punctuation, piece, tokenize

STEM = 5
"""Words that share this many first letters count as kin, as "Brazil" and "Brazilian" do."""


@dataclass(frozen=True, eq=False)
class Lexicon:
    keys: dict[str, KeyProfile]
    common: frozenset[str] = frozenset()
    """Folded words that texts use whatever the record holds."""
    known: frozenset[str] = frozenset()
    """Folded words that several texts use."""
    copy_only: frozenset[str] = frozenset()
    """Words, with their case, that texts use only when the record holds them."""
    inferred: dict[str, list[str]] = field(default_factory=dict)
    """Folded words that state a value, each with the record words and `[keys]` from which texts infer it."""
    context: list[str] = field(default_factory=list)
    """The folded words that cues and roles see."""
    cues: Cues = field(default_factory=Cues)
    roles: Roles = field(default_factory=Roles)
    cased: bool = False
    """Texts start their sentences with a capital."""
    articles: bool = False
    """Texts follow the English rule for "a" and "an"."""
    final_stop: str = ""
    """The token that ends texts, if they end with one."""
    openers: frozenset[str] = frozenset()
    """Words that only ever open a sentence."""

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def facts(self, record: Record) -> list[Fact]:
        """The record's known attributes, each once, in an order that does not depend on the input's."""
        found = {(fact.key, fact.text): fact for fact in map(self.fact, sorted(record, reverse=True)) if fact}
        return [found[name] for name in sorted(found)]

    def licensed(self, facts: Facts) -> frozenset[str]:
        """The inferred words that these facts support."""
        grounds = {word for fact in facts for word in fact.words}
        grounds.update([word[:STEM] + "*" for word in grounds], [f"[{fact.key}]" for fact in facts])
        return frozenset(word for ground in grounds & self._licenses.keys() for word in self._licenses[ground])

    def issue(self, code: str, key: str, facts: Facts) -> str:
        """A fault as the output names it, with the key spelled as in the record."""
        return f"{code}:{next((f.label for f in facts if f.key == key), self.keys[key].name)}" if key else code

    def treatment(self, key: str) -> str:
        """How the model deals with a key's values, in a user's words."""
        profile = self.keys[key]
        if profile.unit:
            return "quoted whole, anonymous" if profile.anonymous else "quoted whole"
        if key in self.cues.keys:
            return "yes or no, paraphrased" if profile.spelling.boolean else "paraphrased"
        return "copied word by word" if profile.stated >= 0.02 else "hardly ever stated"

    @cached_property
    def fact(self) -> Callable[[Attribute], Fact | None]:
        return lru_cache(maxsize=1 << 14)(self._read_attribute)

    @cached_property
    def required(self) -> list[str]:
        return [key for key, profile in self.keys.items() if profile.required]

    @cached_property
    def context_ids(self) -> dict[str, int]:
        return {word: FIRST_WORD + number for number, word in enumerate(self.context)}

    @cached_property
    def anchors(self) -> frozenset[str]:
        """Words whose meaning the cues decide."""
        if not self.cues.classes:
            return frozenset()
        return frozenset(word for word, number in self.context_ids.items() if self.cues.is_anchor_W[number])

    @cached_property
    def plain_values(self) -> dict[str, str]:
        """One-word values, with their keys, that texts also use loosely: any place to eat gets called a restaurant.

        The cues cannot tell that such a word states a value, but a reader would take it so.
        """
        words = self.known - self.anchors
        return {value: key for key, value in self.cues.classes if self.keys[key].unit and value in words}

    @cached_property
    def _classes(self) -> dict[tuple[str, str], int]:
        return {name: number for number, name in enumerate(self.cues.classes)}

    @cached_property
    def _licenses(self) -> dict[str, list[str]]:
        licenses: dict[str, list[str]] = {}
        for word, grounds in self.inferred.items():
            for ground in [word, word[:STEM] + "*", *grounds]:
                licenses.setdefault(ground, []).append(word)
        return licenses

    def _read_attribute(self, attribute: Attribute) -> Fact | None:
        label, value = flat(attribute)
        key = canonical_key(label)
        profile = self.keys.get(key)
        if profile is None:
            return None
        text = profile.spelling.apply(value)
        tokens = tokenize(text)
        words = [fold(piece(token)[0]) for token in tokens]
        cue = self._classes.get((key, " ".join(words)), -1)
        # What follows an opening bracket is an aside, as in "Mercury (planet)".
        main = words[: words.index("(")] if "(" in words[1:] and words[0] != "(" else words
        telling = frozenset(word for word in main if word not in self.common and not is_punctuation(word))
        # No paraphrase is known for a new value of a closed key, so it can only be quoted.
        unit = profile.unit or (cue < 0 and key in self.cues.keys)
        return Fact(key, label, text, tokens, words, telling, profile, cue, unit)
