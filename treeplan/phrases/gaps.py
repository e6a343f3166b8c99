"""Which values can take each other's place in a finished text, so that the text is a template with a gap for them.

`realize.py` looks at a value's edges: to suit an article to it, to drop a doubled word, and for a closing mark. Two
values are alike if they pass the same tests and their edges agree. A value that the file or the network knows by name
is like no other, and stays in the template.
"""

import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.phrases.automaton import Automaton, Field, Fields
from treeplan.phrases.book import Claim, Phrase, Slot
from treeplan.phrases.realize import ARTICLES, Place, realize
from treeplan.phrases.values import EMPTY_MARKS, MAX_CHARS, MAYBE_MARKUP, TRUTH, respells, spell, write
from treeplan.records.batch import distinct_pairs
from treeplan.text.articles import article_by_sound
from treeplan.text.tokens import is_stop

_WHOLE = re.compile(r"\.0+$")
_BARE_NUMBER = r"[-+−]?[0-9]+(?:[.,][0-9]+)*"


class Gap(NamedTuple):
    start: int
    end: int
    key: str
    cut: int
    """Its place in `Gaps.cuts`."""


class KeyGaps:
    """What the phrases can tell of one key's values. `named` are those that the network knows, in lower case."""

    def __init__(self, automaton: Automaton, key: str, named: Collection[str], cuts: Sequence[int | None]) -> None:
        book, phrases, style = automaton.book, automaton.phrases, automaton.book.keys[key]
        self._automaton, self._key, self._style, self._respells = automaton, key, style, respells(style)
        self._slots = [Slot(key, first=first) for first in cuts]
        tested = [value for phrase in phrases for test in (phrase.when, phrase.unless) for value in test.get(key, ())]
        nulls = book.null_values if style.null_values is None else style.null_values
        self._named = {*named, *tested, *style.say, *style.say_last, *TRUTH, *map(str.casefold, nulls)}
        self._named.update(*style.forms.values())
        slots = [(p, at) for p in phrases for at, part in enumerate(p.parts) if getattr(part, "key", None) == key]
        self._before = {word for phrase, at in slots for word in _words(phrase.parts[:at])}
        self._after = {word for phrase, at in slots for word in _words(phrase.parts[at:])}
        self._has_sound = book.articles and not self._before.isdisjoint(("a", "an"))
        self._before |= set() if self._before.isdisjoint(ARTICLES) else {*ARTICLES}
        self._gets_capital = book.capitals and any(_may_open(phrase, at, key == book.subject) for phrase, at in slots)
        self.fill = lru_cache(maxsize=1 << 8)(self._fill)

    def read(self, label: str, *given: str) -> tuple[Hashable, Sequence[str]]:
        """The likeness of one row's values, and what fills their gap for each cut."""
        field = self._automaton.field(self._key, label, *given)
        if field is None:
            return (label, None), [""] * len(self._slots)
        words, edges = self.fill(field)
        return (label, field.allows, field.issue, len(given) > 1, len(field.values) > 1, edges or field.values), words

    def looks(self, values: pa.Array) -> tuple[np.ndarray, pa.Array]:
        """For a column of single values: a number that is equal only where `read` finds them alike, and their words.

        It is negative where `read` must look at the value itself.
        """
        book = self._automaton.book
        words = (
            pa.array([spell(book, self._style, each) for each in values.to_pylist()], values.type)
            if self._respells
            else values
        )
        first, last = (
            pc.list_element(pc.split_pattern(each, " ", max_splits=1), 0) for each in (words, pc.utf8_reverse(words))
        )
        parts = [pc.match_substring_regex(values, f"^(?:{_BARE_NUMBER})$"), pc.match_substring(words, " ")]
        for edge, near in (first, self._before), (pc.utf8_reverse(last), self._after):
            parts.append(pc.if_else(pc.is_in(pc.utf8_lower(edge), _folded(near)), edge, None))
        parts.append(pc.if_else(pc.utf8_is_alnum(end := pc.utf8_slice_codeunits(last, 0, 1)), None, end))
        if self._gets_capital:
            parts.append(pc.utf8_slice_codeunits(first, 0, 1))
        if self._has_sound:
            openings = pc.if_else(pc.match_substring_regex(first, r"^[A-Za-z0-9]"), first, words).dictionary_encode()
            parts.append(
                pa.array(map(article_by_sound, openings.dictionary.to_pylist()), pa.string()).take(openings.indices)
            )
        looks = np.zeros(len(values), np.int64)
        for part in parts:
            looks = distinct_pairs(looks, part.dictionary_encode(null_encoding="encode").indices.to_numpy())[0]
        is_odd = pc.or_(pc.match_substring_regex(values, _odd()), pc.greater(pc.utf8_length(values), MAX_CHARS))
        is_named = pc.is_in(pc.utf8_lower(values), _folded(self._named))
        return np.where(pc.or_(is_odd, is_named), -1, looks), words

    def _fill(self, field: Field) -> tuple[Sequence[str], Hashable]:
        """The words for each cut, and their edges. There are no edges if the values leave no gap."""
        if not field.values or self._is_named(field.values[0]):
            return [""] * len(self._slots), None
        words = [write(self._automaton.book, slot, field.values) for slot in self._slots]
        edges = tuple(map(self._edges, words))
        return (words, edges) if all(edges) else ([""] * len(self._slots), None)

    def _is_named(self, value: str) -> bool:
        return not self._named.isdisjoint((value.casefold(), _WHOLE.sub("", value)))

    def _edges(self, words: str) -> Hashable:
        """None if a text would change the words themselves."""
        (first, _, rest), (head, _, last) = words.partition(" "), words.rpartition(" ")
        if not (first and last) or last[-1].isspace() or first[0].isspace():
            return None
        if (self._has_sound and first in ("a", "an")) or (self._gets_capital and first[0].upper() != first[0]):
            return None
        return (
            first if rest and first.lower() in self._before else None,
            last if head and last.lower() in self._after else None,
            self._has_sound and article_by_sound(words),
            not last[-1].isalnum() and is_stop(last[-1]),
        )


class Gaps:
    """`tokens` are the values that the network knows, each after its key and a space."""

    def __init__(self, automaton: Automaton, tokens: Collection[str]) -> None:
        self._automaton, self._slots = automaton, [list(_slots_of(phrase)) for phrase in automaton.phrases]
        self.cuts = list(dict.fromkeys([None, *(slot.first for phrase in automaton.phrases for slot in phrase.slots)]))
        """The N of each `{key|first N}` in the file."""
        named: dict[str, list[str]] = {key: [] for key in automaton.book.keys}
        for key, _, value in (token.partition(" ") for token in tokens):
            named.get(key, []).append(value)
        self.keys = {key: KeyGaps(automaton, key, values, self.cuts) for key, values in named.items()}

    def open_keys(self, fields: Fields) -> frozenset[str]:
        """The keys whose values leave a gap."""
        return frozenset(key for key, field in fields.items() if field.values and self.keys[key].fill(field)[1])

    def find(self, steps: Sequence[int], places: Sequence[Place], keys: Collection[str]) -> list[Gap]:
        """The gaps of these keys in a text, given the places that `realize` gave for it."""
        slots = zip([slot for step in steps for slot in self._slots[step]], places, strict=True)
        return [
            Gap(start, end, slot.key, self.cuts.index(slot.first))
            for slot, (start, end, _) in slots
            if slot and slot.key in keys
        ]

    def own_words(self, steps: Sequence[int], fields: Fields) -> str:
        """The text, with a line break in place of each slot."""
        text, places = realize(self._automaton, steps, fields)
        for gap in reversed(self.find(steps, places, fields)):
            text = f"{text[: gap.start]}\n{text[gap.end :]}"
        return text


def _slots_of(phrase: Phrase) -> Iterator[Slot | None]:
    """One for each place that `realize` gives; None where the phrase's own words state a key."""
    for at, part in enumerate(phrase.parts):
        if isinstance(part, Slot):
            yield part
        elif at == phrase.paraphrase_place:
            yield from [None] * len(phrase.paraphrased)


@cache
def _odd() -> str:
    """Finds what Arrow's kernels cannot settle: markup, marks alone, `1.0`, and letters that Python folds otherwise."""
    chars = [chr(code) for code in range(0x80, 0xD800)] + [chr(code) for code in range(0xE000, 0x10000)]
    lowered = pc.utf8_lower(pa.array(chars)).to_pylist()
    unlike = "".join(
        char for char, lower in zip(chars, lowered, strict=True) if char.casefold() != lower or char.isdecimal()
    )
    marks = "".join(rf"\x{{{ord(mark):x}}}" for mark in EMPTY_MARKS)
    return rf"{MAYBE_MARKUP.pattern}|^[{marks}]*$|{_WHOLE.pattern}|[{unlike}\x{{10000}}-\x{{10ffff}}]"


def _folded(words: Collection[object]) -> pa.Array:
    return pa.array([word.casefold() for word in words if isinstance(word, str)], pa.large_string())


def _words(parts: Sequence[str | Slot | Claim]) -> list[str]:
    texts = (part.words if isinstance(part, Claim) else part for part in parts if not isinstance(part, Slot))
    return " ".join(texts).lower().split()


def _may_open(phrase: Phrase, at: int, is_subject: bool) -> bool:
    """Whether the slot may stand first in a sentence, where only the subject keeps its case."""
    has_words = any(isinstance(part, str) and part.strip() for part in phrase.parts[:at])
    return phrase.section == "sentences" and not has_words and not (is_subject and at == 0)
