"""What the records say about a pattern: which values it stands for, and which keys its words depend on."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from treeplan.mining.segments import Segment
from treeplan.mining.sentences import Text
from treeplan.mining.style import is_mark
from treeplan.phrases.values.base import TRUTH

SIGNIFICANT = 7.0
"""The log-likelihood by which a pattern must beat luck: about one in a thousand."""
NEARLY_ALWAYS = 0.85
RELIABLE = 0.65
"""A key entitles a text to a word if this share of the texts with that key have the word."""
_MOST_VALUES = 40
"""Of a closed key: one whose few values come again and again."""
_AS_OFTEN = 0.25
"""A pattern stands for each value that gets it at least this often, next to the value that gets it most."""

Value = str | bool


class Dependence(NamedTuple):
    key: str
    is_present: bool
    is_reliable: bool


class Evidence:
    """Rows are texts."""

    def __init__(
        self, texts: Sequence[Text], segments: Sequence[Segment], subject: str, booleans: Collection[str]
    ) -> None:
        self.texts, self.subject, self._booleans = texts, subject, booleans
        self.row = {text: row for row, text in enumerate(texts)}
        self.counts = Counter(key for text in texts for key in text.values)
        self._keys = sorted(key for key, count in self.counts.items() if count > 2 and key != subject)
        self._has_TK = np.array([[key in text.values for key in self._keys] for text in texts], bool)
        self._base_K = self._has_TK.mean(0)
        self.closed: dict[str, list[Value]] = {}
        self._value_T: dict[str, np.ndarray] = {}
        for key in self._keys:
            own = [text.values[key] for text in texts if key in text.values]
            values = Counter(self.value(key, each[0]) for each in own)
            subjects = Counter(
                v
                for v, _ in {
                    (self.value(key, t.values[key][0]), *t.values.get(subject, [""])[:1])
                    for t in texts
                    if key in t.values
                }
            )
            frequent = [
                value for value, count in values.most_common() if (count > 2 and subjects[value] > 1) or key in booleans
            ]
            is_single = sum(map(len, own)) <= 1.05 * len(own)
            if (
                is_single
                and len(frequent) <= _MOST_VALUES
                and sum(map(values.__getitem__, frequent)) >= NEARLY_ALWAYS * len(own)
            ):
                self.closed[key], places = frequent, {value: place for place, value in enumerate(frequent)}
                self._value_T[key] = np.array(
                    [places.get(self.value(key, t.values[key][0]), -1) if key in t.values else -1 for t in texts]
                )
        self._with_word: dict[tuple[str, str], set[int]] = defaultdict(set)
        """By the key of the phrase that holds the word, and under "" for any phrase."""
        for segment in segments:
            keys = ["", *(item.quotes[0].key for item in segment.items if item.quotes)]
            for word in (item.word.casefold() for item in segment.items if not item.quotes):
                for key in keys:
                    self._with_word[key, word].add(self.row[segment.text])
        self.quoting, self.dependence, self.hints = cache(self._quoting), cache(self._dependence), cache(self._hints)
        self._tally, self._count_quoting = cache(self._tally_of), cache(lambda keys: int(self.quoting(keys).sum()))

    def value(self, key: str, value: str) -> Value:
        return TRUTH.get(value.casefold(), value.casefold()) if key in self._booleans else value.casefold()

    def paraphrases(
        self, uses: Sequence[Segment], slots: tuple[str, ...], words: Sequence[str]
    ) -> dict[str, Counter[Value]]:
        """For each closed key that the pattern states in its own words, how often it does so for each value."""
        rows, found = np.array([self.row[use.text] for use in uses]), {}
        for key in (key for key, values in self.closed.items() if key not in slots and len(values) > 1):
            values, (totals, unquoted) = self.closed[key], self._tally(key, slots)
            counts = self._by_value(key, rows[~self.quoting((key,))[rows]])
            rates = counts / (totals + 1)
            chosen = np.flatnonzero((rates >= _AS_OFTEN * rates.max()) & (counts >= 1 + (len(rows) > 5)))
            hits = int(counts[chosen].sum())
            if hits < max(2, 0.8 * len(rows)):
                continue
            base = unquoted[chosen].sum() / self._count_quoting(slots)
            is_hinted = any(key in self.hints(word) for word in words)
            if is_hinted or (
                base < 0.7 and _surprise(hits, len(rows), base) >= SIGNIFICANT + len(chosen) * math.log(len(values))
            ):
                found[key] = Counter({values[place]: int(counts[place]) for place in chosen})
        return found

    def share_stating(self, key: str) -> float:
        """Of the texts whose record has the key, those that quote it or have a word that hints at it."""
        rows = set(np.flatnonzero(self.quoting((key,))).tolist())
        if key in self.closed:
            rows = rows.union(
                *(
                    own
                    for (of, word), own in self._with_word.items()
                    if not of and len(own) > 2 and key in self.hints(word)
                )
            )
        return sum(key in self.texts[row].values for row in rows) / self.counts[key]

    def share_with(self, key: str, word: str) -> float:
        return len(self._with_word.get((key, word), ())) / max(1, self._count_quoting((key,) if key else ()))

    def _tally_of(self, key: str, slots: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
        """By value of a closed key: the texts that quote all of `slots`, and those of them that leave it unquoted."""
        among_T = self.quoting(slots)
        return self._by_value(key, among_T), self._by_value(key, among_T & ~self.quoting((key,)))

    def _by_value(self, key: str, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self._value_T[key][rows] + 1, minlength=len(self.closed[key]) + 1)[1:]

    def _quoting(self, keys: tuple[str, ...]) -> np.ndarray:
        if len(keys) > 1:
            return np.all([self.quoting((key,)) for key in keys], axis=0)
        return np.array([text.quoted.issuperset(keys) for text in self.texts])

    def _hints(self, word: str) -> list[str]:
        """The closed keys that nearly every record with this word has, beyond luck."""
        rows = list(self._with_word.get(("", word), ()))
        if is_mark(word) or not rows:
            return []
        hits_K = self._has_TK[rows].sum(0)
        return [
            key
            for key, hits, base in zip(self._keys, hits_K.tolist(), self._base_K.tolist(), strict=True)
            if key in self.closed
            and base < 0.8
            and hits >= max(NEARLY_ALWAYS, 0.6 + 0.4 * base) * len(rows)
            and _surprise(hits, len(rows), base) >= SIGNIFICANT
        ]

    def _dependence(self, key: str, word: str) -> list[Dependence]:
        """The keys whose presence or absence predicts the word, among the texts that state `key`. Surest first."""
        with_T = np.zeros(len(self.texts), bool)
        with_T[list(self._with_word.get((key, word), ()))] = True
        without_T = self.quoting((key,) if key else ()) & ~with_T
        uses, others = int(with_T.sum()), int(without_T.sum())
        if not uses or others < 3:
            return []
        found = []
        for other, hits, misses in zip(
            self._keys, self._has_TK[with_T].sum(0).tolist(), self._has_TK[without_T].sum(0).tolist(), strict=True
        ):
            share, usual = hits / uses, misses / others
            needs = (share >= 0.6 and usual <= share / 3) or (share >= 0.9 and usual <= 0.7)
            shuns = usual >= 0.4 and share <= usual / 4
            base = (hits + misses) / (uses + others)
            if (needs or shuns) and (
                surprise := _surprise(hits, uses, base) + _surprise(misses, others, base)
            ) >= 1.5 * SIGNIFICANT:
                reliability = hits / (hits + misses) if needs else (uses - hits) / (uses + others - hits - misses)
                found.append((-surprise, Dependence(other, needs, reliability >= RELIABLE)))
        return [dependence for _, dependence in sorted(found)]


def _surprise(hits: int, trials: int, base: float) -> float:
    """How much likelier the hits are at their own rate than at the base rate, as a log."""
    outcomes = (hits, base), (trials - hits, 1 - base)
    return sum(count * math.log(count / trials / max(rate, 1e-9)) for count, rate in outcomes if count)
