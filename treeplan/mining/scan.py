"""Where a record's values stand in its text."""

from functools import lru_cache
from typing import NamedTuple

from treeplan.phrases.values.texts import without_aside
from treeplan.text.spelling import Spelling
from treeplan.text.tokens import fold, is_punctuation, piece, tokenize


class Match(NamedTuple):
    start: int
    end: int
    key: str
    value: str
    is_plain: bool = True


class Scan:
    """One text, and where its record's values may stand in it."""

    def __init__(self, values: dict[str, list[str]], text: str, spellings: dict[str, Spelling]) -> None:
        self.values, self.tokens = values, tokenize(text)
        self.words = list(map(_word, self.tokens))
        self.taken: list[Match | None] = [None] * len(self.words)
        self._places = [place for place, word in enumerate(self.words) if word != "-"]
        self._bare = tuple([self.words[place] for place in self._places])
        self.found = {
            (key, value): self._find(key, value, spellings[key])
            for key, own in values.items()
            if not spellings[key].boolean
            for value in own
        }

    def _find(self, key: str, value: str, spelling: Spelling) -> list[Match]:
        for form in dict.fromkeys([spelling.apply(value), value, without_aside(value)]):
            wanted = _bare_words(form)
            if not wanted or wanted[0] not in self._bare:
                continue
            starts = [
                at
                for at, word in enumerate(self._bare)
                if word == wanted[0] and self._bare[at : at + len(wanted)] == wanted
            ]
            if starts:
                return [Match(self._places[at], self._places[at + len(wanted) - 1] + 1, key, value) for at in starts]
        # A date that is stored as text may have its three parts in another order.
        if len(wanted) == 3 and sum(map(str.isdigit, wanted)) == 2:
            for start in (at for at, word in enumerate(self.words) if word in wanted):
                for end in start + 3, start + 4:
                    if sorted(word for word in self.words[start:end] if not is_punctuation(word)) == sorted(wanted):
                        return [Match(start, end, key, value)]
        return []

    def find_longer_name(self, subject: str, frequent: set[str]) -> None:
        """A text may open with a fuller name than the record has, which ends in the same word."""
        for value in self.values.get(subject, ())[:1]:
            last = fold(without_aside(value).rpartition(" ")[2])
            if not self.found.get((subject, value), True) and last in self.words[1:8]:
                end = self.words.index(last, 1) + 1
                self.found[subject, value] = [Match(0, end, subject, value)] * frequent.isdisjoint(self.words[:end])

    def context(self, match: Match) -> tuple[tuple[str, ...], ...]:
        before, after = self.words[max(0, match.start - 1) : match.start], self.words[match.end : match.end + 1]
        return (match.key, "<", *before), (match.key, ">", *after)

    def take(self, match: Match) -> bool:
        if any(self.taken[match.start : match.end]):
            return False
        self.taken[match.start : match.end] = [match] * (match.end - match.start)
        return True

    def unquoted(self) -> set[tuple[str, str]]:
        return self.found.keys() - {(match.key, match.value) for match in self.taken if match}


@lru_cache(maxsize=1 << 14)
def _word(token: str) -> str:
    return fold(piece(token)[0])


@lru_cache(maxsize=1 << 12)
def _bare_words(value: str) -> tuple[str, ...]:
    return tuple(word for word in map(_word, tokenize(value)) if word != "-")
