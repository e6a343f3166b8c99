"""Find where a reference states each fact of its record: by the values in their spellings, or by a phrase's words."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from treeplan.phrases.automaton import Automaton
from treeplan.phrases.cells import Cells
from treeplan.phrases.expansion import Words
from treeplan.phrases.grammar import Grammar
from treeplan.retelling.words import Reference, words_of

SUBJECT = -1
"""Stands among the facts."""
_LEAST_SHARE = 0.45
"""Of a spelling's weight: "Stenzel" states "Otto Stenzel", and "the" does not state "The Mill"."""
_NUMBER_WEIGHT = 8
_MOST_VALUES = 8
_CONTEXT = 3
"""So many words on either side tell apart two keys that have one value."""


class Mention(NamedTuple):
    start: int
    end: int
    fact: int
    is_quoted: bool
    """Whether it is a value, rather than words of the file."""


class _Spelling(NamedTuple):
    words: frozenset[str]
    is_quoted: bool
    head: str = ""
    """A word that a mention must have: "Delaware" does not state "Dover, Delaware"."""

    @classmethod
    def of_value(cls, text: str) -> "_Spelling":
        first, comma, _ = text.partition(", ")
        return cls(frozenset(words_of(text)), True, max(words_of(first), key=_weight, default="") if comma else "")


class MentionFinder:
    """For one kind of record."""

    def __init__(self, grammar: Grammar) -> None:
        self._automaton = automaton = grammar.automaton
        self._readers = [key.reader for key in grammar.reader.keys]
        self._subject = automaton.keys.index(automaton.book.subject)
        self._places = {fact: place for place, fact in enumerate(automaton.fact_K.tolist()) if fact >= 0}
        words_P = [
            {word for text in _own_words(automaton, step) for word in words_of(text)} for step in _steps(automaton)
        ]
        self._words_F = [set[str]().union(*(words_P[step] for step in steps)) for steps in automaton.stating]
        self._facts_with = Counter(word for words in self._words_F for word in words)
        self._cues_F = [self._cues(fact, words_P) for fact in range(len(automaton.facts))]

    def __call__(self, reference: Reference, cells: Cells, row: int, facts: Iterable[int]) -> list[Mention]:
        """In the order of the text. No two overlap, and only the subject has several."""
        places: dict[str, list[int]] = {}
        for place, word in enumerate(reference.words):
            places.setdefault(word, []).append(place)
        candidates = []
        for fact in SUBJECT, *facts:
            for spelling in self._spellings(cells, row, fact):
                for start, end, weight in _runs(reference, places, spelling):
                    support = self._support(reference, start, end, fact)
                    # A part of the name, such as a surname, does the work of a pronoun.
                    is_quoted = spelling.is_quoted and (fact != SUBJECT or end - start == len(spelling.words))
                    candidates.append((-weight - _CONTEXT * support, Mention(start, end, fact, is_quoted)))
        mentions, taken, found = [], set[int](), set[int]()
        for _, mention in sorted(candidates):
            if mention.fact not in found and taken.isdisjoint(span := range(mention.start, mention.end)):
                mentions.append(mention)
                taken.update(span)
                found |= {mention.fact} - {SUBJECT}
        return sorted(mentions)

    def _spellings(self, cells: Cells, row: int, fact: int) -> set[_Spelling]:
        cues = self._cues_F[fact] if fact != SUBJECT else ()
        spellings = {_Spelling(words, False) for step, words in cues if cells.entitled_PR[step, row]}
        if (key := self._subject if fact == SUBJECT else self._places.get(fact)) is not None:
            spellings |= {_Spelling.of_value(text) for text in self._values(cells, row, key) if text}
        return spellings

    def _values(self, cells: Cells, row: int, key: int) -> Iterator[str | None]:
        """What each slot writes of the key, and each of its values alone."""
        slots = cells.distinct[cells.cell_KR[key, row]].words
        if slots == {}:  # Such as a flag, whose "yes" no text quotes.
            return
        yield from (slots or {}).values()
        values = cells.field(key, row).values
        for value in values[:_MOST_VALUES]:
            if isinstance(value, str):
                yield from (value, value.partition(", ")[0])
            if slots and len(values) > 1:
                yield from (self._readers[key].write_one(value, slot.options) for slot in slots)

    def _support(self, reference: Reference, start: int, end: int, fact: int) -> float:
        """From the words of the fact's phrases that stand near by. A word that many facts have counts for little."""
        if fact == SUBJECT:
            return 0.5
        near = {*reference.words[max(0, start - _CONTEXT) : start], *reference.words[end : end + _CONTEXT]}
        return sum(1 / self._facts_with[word] for word in sorted(near & self._words_F[fact]))

    def _cues(self, fact: int, words_P: list[set[str]]) -> list[tuple[int, frozenset[str]]]:
        """The phrases that state the fact with no slot for it, each with its words that no other phrase has."""
        automaton, name = self._automaton, self._automaton.facts[fact]
        worded = [
            step
            for step in automaton.stating[fact]
            if not any(getattr(piece, "key", None) == name for piece in automaton.phrases[step].pieces)
        ]
        if not worded:
            return []
        others = set[str]().union(*(words for step, words in enumerate(words_P) if fact not in automaton.marks[step]))
        return [(step, frozenset(words_P[step] - others or words_P[step])) for step in worded]


def _steps(automaton: Automaton) -> range:
    return range(len(automaton.phrases))


def _own_words(automaton: Automaton, step: int) -> Iterator[str]:
    return (piece.text for piece in automaton.phrases[step].pieces if isinstance(piece, Words))


def _runs(reference: Reference, places: dict[str, list[int]], spelling: _Spelling) -> Iterator[tuple[int, int, float]]:
    """The start, end and weight of each stretch that has enough of the spelling's words, in any order."""
    found = sorted(place for word in spelling.words for place in places.get(word, ()))
    if not found:
        return
    words, whole, start = reference.words, sum(map(_weight, spelling.words)), found[0]
    for place, following in zip(found, [*found[1:], -1], strict=True):
        if following != place + 1 or words[following] in words[start:following]:
            weight = sum(map(_weight, own := words[start : place + 1]))
            if weight >= _LEAST_SHARE * whole and spelling.head in ("", *own):
                yield start, place + 1, weight * weight / whole
            start = following


def _weight(word: str) -> int:
    """A year or a price says more than a month or a unit."""
    return (
        min(_NUMBER_WEIGHT, 2 * len(word) + 2) if word.isdigit() else len(word) if len(word) > 3 else 1 + len(word) // 2
    )
