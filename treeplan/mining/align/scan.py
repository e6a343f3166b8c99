"""Where a record's values stand in its text."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from treeplan.mining.align.corpus import Corpus, Pair
from treeplan.mining.align.spelling import Spelling
from treeplan.phrases.values.texts import without_aside
from treeplan.text.tokens import fold, is_stop, piece, tokenize

Attribute = tuple[str, Any]
"""A key and one typed value."""

_LONGEST_NAME = 8
_PASSED_OVER = ("-", "–", "—", ",")
"""Texts add and drop these inside a value."""


class Match(NamedTuple):
    start: int
    end: int
    attribute: Attribute
    option: str = ""
    is_plain: bool = True


class Scan:
    """One text, where its record's values may stand in it, and which of those places are taken."""

    def __init__(self, pair: Pair, spellings: Mapping[str, Spelling]) -> None:
        self.pair, self.tokens, self.breaks = pair, list[str](), set[int]()
        for paragraph in filter(str.strip, pair.text.split("\n")):
            self.breaks.add(len(self.tokens))
            self.tokens += tokenize(" ".join(paragraph.split()))
        self.words = list(map(_word, self.tokens))
        self.taken: list[Match | None] = [None] * len(self.words)
        self._places = [place for place, word in enumerate(self.words) if word not in _PASSED_OVER]
        self._bare = tuple([self.words[place] for place in self._places])
        self._starts = defaultdict[str, list[int]](list)
        for at, word in enumerate(self._bare):
            self._starts[word].append(at)
        self.found = {
            (key, value): self._find((key, value), spellings[key].ways(value))
            for key, values in pair.values.items()
            if spellings[key].type != "flag"
            for value in values
        }

    def _find(self, attribute: Attribute, ways: Sequence[tuple[str, str]]) -> list[Match]:
        for words, option in ways:
            wanted = _bare_words(words)
            starts = self._starts.get(wanted[0], ()) if wanted else ()
            if found := [at for at in starts if self._bare[at : at + len(wanted)] == wanted]:
                return [
                    Match(self._places[at], self._places[at + len(wanted) - 1] + 1, attribute, option) for at in found
                ]
        return []

    def context(self, match: Match) -> tuple[tuple[str, ...], ...]:
        before, after = self.words[max(0, match.start - 2) : match.start], self.words[match.end : match.end + 1]
        key = match.attribute[0]
        return (key, "<", *before), (key, "<", *before[1:]), (key, ">", *after)

    def take(self, match: Match) -> bool:
        if any(self.taken[match.start : match.end]):
            return False
        self.taken[match.start : match.end] = [match] * (match.end - match.start)
        return True

    def unquoted(self) -> list[Attribute]:
        taken = {match.attribute for match in self.taken if match}
        return [each for each in self.found if each not in taken]


def scan_all(corpus: Corpus) -> list[Scan]:
    """With each value taken once, and the subject wherever it stands."""
    scans = [Scan(pair, corpus.spellings) for pair in corpus.pairs]
    # "High" may be the price or the rating, and "a" a grade or an article. The values that stand once show where.
    usual = Counter(
        each for scan in scans for found in scan.found.values() if len(found) == 1 for each in scan.context(found[0])
    )
    for scan in scans:
        ranks = {
            match: (
                match.start - match.end - 2 * (match.attribute[0] == corpus.subject),
                -sum((usual[each] + 1) ** 0.5 for each in scan.context(match)),
            )
            for found in scan.found.values()
            for match in found
        }
        done = set[Attribute]()
        for match in sorted(ranks, key=ranks.__getitem__):
            if (match.attribute[0] == corpus.subject or match.attribute not in done) and scan.take(match):
                done.add(match.attribute)
        for name in scan.pair.values.get(corpus.subject, ()):
            _take_other_names(scan, (corpus.subject, name), corpus)
    return scans


def _take_other_names(scan: Scan, name: Attribute, corpus: Corpus) -> None:
    """A text may open with a fuller name than the record has, and go on with one word of it."""
    words = _bare_words(without_aside(str(name[1])))
    if len(words) < 2:
        return
    if not scan.found[name] and words[-1] in scan.words[1:_LONGEST_NAME]:
        end = scan.words.index(words[-1], 1) + 1
        if not any(word in corpus.lexicon.small_words for word in scan.words[:end]):
            scan.take(Match(0, end, name))
    for at, word in enumerate(scan.words[1:], 1):
        if word in (words[0], words[-1]) and not corpus.lexicon.is_small(word):
            opens = is_stop(scan.words[at - 1]) and scan.words[at + 1 : at + 2] != [words[1]]
            if opens:
                scan.take(Match(at, at + 1, name))


@lru_cache(maxsize=1 << 16)
def _word(token: str) -> str:
    word = fold(piece(token)[0])
    return word[:-2] if re.fullmatch(r"\d\d?(?:st|nd|rd|th)", word) else word


@lru_cache(maxsize=1 << 14)
def _bare_words(value: str) -> tuple[str, ...]:
    return tuple(word for word in map(_word, tokenize(" ".join(value.split()))) if word not in _PASSED_OVER)
