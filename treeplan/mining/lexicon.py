"""The language of the texts, and its small words."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from treeplan.mining.thresholds import NOISE, STEM
from treeplan.phrases.style import babel_locale
from treeplan.text.tokens import folded_words

_OTHER_LOCALES = ("it", "pt", "nl", "pl", "ru", "uk", "sv", "da", "fi", "hu", "tr", "ro", "el", "hr", "lt", "id")
"""Told apart by their word for "and"."""
_SHORT = 3


class Lexicon:
    """lexicon.toml says what each list is for."""

    def __init__(self, locale: str, lists: Mapping[str, Any]) -> None:
        def words(name: str) -> frozenset[str]:
            return frozenset(lists.get(name, "").split())

        self.locale, self.is_known = locale, bool(lists)
        self.indefinite, self.definite, self.copulas = words("indefinite"), words("definite"), words("copulas")
        self.cancelling = words("cancelling")
        self.past, self.clitics = words("past"), words("clitics")
        self.verbs = self.copulas | words("auxiliaries")
        self.present_verbs = words("present_verbs")
        self.conjunction = babel_locale(locale).list_patterns["standard"]["2"].format("", "").strip()
        self.joints = words("conjunctions") | {",", "，", "、", self.conjunction}
        self.relatives, self.binders, self.fillers = words("relatives"), words("binders"), words("fillers")
        self.prepositions = words("prepositions")
        self.personal, self.plural = words("personal"), words("plural")
        self.pronouns = frozenset(lists.get("pronouns", ()))
        self.refers_to = {
            word: each for each, own in lists.get("pronouns", {}).items() for word in (each, *own.split())
        }
        self.neutral, self.generic, self.opinions = words("neutral"), words("generic"), words("opinions")
        self.mass_nouns, self.plural_noun = sorted(words("mass_nouns")), lists.get("plural_noun", "")
        self.names_have_capitals = lists.get("names_have_capitals", False)
        self.names_have_gender = lists.get("names_have_gender", False)
        self.has_participles = "participle" in lists
        self.is_present = re.compile(lists.get("present", "(?!)")).fullmatch
        self.is_participle = re.compile(lists.get("participle", "(?!)")).fullmatch
        self.small_words = words("grammar").union(
            self.indefinite, self.definite, self.verbs, self.joints, self.relatives, self.prepositions, self.binders
        )
        self.negations, self.owner = words("negations"), lists.get("owner", "")
        self.possessive = {each: own.partition(" ")[0] for each, own in lists.get("pronouns", {}).items()}
        self.small_words |= {*self.refers_to, *self.negations}

    def is_small(self, word: str) -> bool:
        """A sign, or a word that only grammar needs."""
        if not any(map(str.isalnum, word)):
            return True
        return word in self.small_words or (not self.is_known and len(word) <= _SHORT and word.isalpha())

    def is_preposition(self, word: str) -> bool:
        return word in self.prepositions if self.is_known else word.isalpha() and 1 <= len(word) <= _SHORT


def lexicon_of(texts: Iterable[str]) -> Lexicon:
    counts = Counter(word for text in texts for word in folded_words(text) if word.isalpha())
    if sum(count for word, count in counts.items() if len(word) == 1 and ord(word) > 0x2E80) > counts.total() / 2:
        return Lexicon("ja" if any("ぁ" <= word <= "ん" for word in counts) else "zh", {})
    known = [Lexicon(*each) for each in _lists().items() if isinstance(each[1], dict)]
    best = max(known, key=lambda lexicon: sum(counts[word] for word in lexicon.small_words))
    # Languages share short words by chance, but hardly the commonest verb with them.
    if sum(counts[word] for word in best.small_words) > NOISE * counts.total() and any(map(counts.get, best.verbs)):
        return best
    others = [Lexicon(locale, {}) for locale in _OTHER_LOCALES]
    return max([best, *others], key=lambda lexicon: counts[lexicon.conjunction])


def names_a_kind(key: str) -> bool:
    return key.endswith(tuple(_lists()["kind_names"].split()))


def stem(word: str) -> str:
    return word[:STEM]


@cache
def _lists() -> dict[str, Any]:
    return tomllib.loads((files("treeplan.mining") / "lexicon.toml").read_text("utf-8"))
