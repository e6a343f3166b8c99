"""Which test of the record explains where something is said, given the pairs in which it could have been.

Suffixes of arrays: N pairs, K keys, V the labels of one key.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from math import lgamma, log
from typing import Any

import numpy as np

from treeplan import storage
from treeplan.mining.align.corpus import Corpus
from treeplan.mining.align.spelling import AMOUNTS
from treeplan.mining.thresholds import ALWAYS, ENOUGH, LEAST, MOST, NOISE, PLENTY, SURE
from treeplan.mining.verify.odds import Gap, Test, gap_of, log_likelihood
from treeplan.phrases.book import match_key

Mask = np.ndarray
_ABSENT, _UNKNOWN, _OTHER, _FIRST_LABEL = range(4)
"""A rare value and a list are `_OTHER`."""
_ROUNDS = 3
_PREFERENCE = ("=", "is present", "is one", "is several", "!=", "<=", ">=", "<", "is absent", "unless")


class Evidence:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.kind = corpus, ""
        self.weight_N = np.array([pair.weight for pair in corpus.pairs])
        self.everywhere = np.ones(len(corpus.pairs), bool)
        self.keys = [key for key in corpus.spellings if key != corpus.subject]
        self.labels: dict[str, list[Any]] = {}
        self._code_N = {key: self._codes(key) for key in corpus.spellings}
        self._present_KN = np.array([self.present(key) for key in self.keys]).reshape(-1, len(corpus.pairs))
        self._number_N = {key: own for key in self.keys if (own := self._numbers(key)) is not None}
        self._rows_of_words = defaultdict[str, list[int]](list)
        for row, pair in enumerate(corpus.pairs):
            for word in {item.word for items, _ in pair.sentences for item in items}:
                self._rows_of_words[word].append(row)
        self.passing, self.quoting, self.is_closed = cache(self._passing), cache(self._quoting), cache(self._is_closed)

    @cached_property
    def has_untold_kinds(self) -> bool:
        """Whether many keys never meet, and no key tells the kinds apart. Ask once `kind` is known."""
        present_KN = self._present_KN.astype(np.float32)
        together_KK = (present_KN * self.weight_N) @ present_KN.T
        count_K = together_KK.diagonal()
        expected_KK = np.outer(count_K, count_K) / self.weight_N.sum()
        return not self.kind and expected_KK[together_KK == 0].sum() > max(PLENTY, (1 - MOST) * expected_KK.sum())

    def count(self, mask: Mask) -> float:
        return float(self.weight_N @ mask) + 1e-9

    def share(self, mask: Mask, among: Mask) -> float:
        return self.count(mask & among) / max(self.count(among), 1e-6)

    def rows(self, rows: Iterable[int]) -> Mask:
        mask = np.zeros_like(self.everywhere)
        mask[list(rows)] = True
        return mask

    def present(self, *keys: str) -> Mask:
        return np.logical_and.reduce([self.everywhere, *(self._code_N[key] >= _OTHER for key in keys)])

    def passing_all(self, tests: Iterable[Test]) -> Mask:
        return np.logical_and.reduce([self.everywhere, *map(self.passing, tests)])

    def _is_closed(self, key: str) -> bool:
        """Whether nearly all its values are ones that come again and again."""
        counts = defaultdict[Any, float](float)
        for pair in self.corpus.pairs:
            for value in pair.values.get(key, ()):
                counts[value] += pair.weight
        return sum(count for count in counts.values() if count >= LEAST) >= ALWAYS * sum(counts.values())

    def entropy(self, uses: Mask, chances: Mask) -> float:
        """The odds of a test that would explain the uses in full."""
        return -log_likelihood(self.count(uses & chances), self.count(chances))

    def lasting(self, end: str) -> list[Test]:
        """That a record lacks this date, and began so lately that it need not have one: it may just lack both."""
        ended = self.present(end)
        dates = (key for key in self.keys if self.corpus.spellings[key].type == "date" and key != end)
        start = max(dates, key=lambda key: self.count(self.present(key)), default="")
        if not start or self.share(self.present(start), ended) < MOST:
            return [Test(end, "is absent")]
        years = np.nanquantile(self._number_N[end] - self._number_N[start], ALWAYS, method="higher")
        return [Test(end, "is absent"), Test(start, ">=", (float(storage.today().year - years),))]

    def label(self, key: str, row: int) -> Any:
        code = self._code_N[key][row]
        return self.labels[key][code - _FIRST_LABEL] if code >= _FIRST_LABEL else None

    def saying(self, word: str) -> Mask:
        """The pairs whose text has the word outside its values."""
        return self.rows(self._rows_of_words.get(word, ()))

    def by_label(self, key: str, mask: Mask) -> dict[Any, float]:
        return dict(zip(self.labels[key], self._tally(key, np.flatnonzero(mask))[_FIRST_LABEL:].tolist(), strict=True))

    def explain(
        self, uses: Mask, chances: Mask, odds: float, among: Collection[str], own: Collection[str]
    ) -> list[Test]:
        """Tests of the keys `among` that leave out the gaps. The thing itself quotes the keys in `own`."""
        tests = list[Test]()
        for _ in range(_ROUNDS):
            if not (gaps := self.gaps(uses & chances, chances, odds, among, own)):
                break
            tests += self._needed(gaps)
            chances = chances & self.passing_all(tests)
        return tests

    def gaps(self, uses: Mask, chances: Mask, odds: float, among: Collection[str], own: Collection[str]) -> list[Gap]:
        use_rows, chance_rows = np.flatnonzero(uses), np.flatnonzero(chances)
        if not len(use_rows) or len(use_rows) == len(chance_rows):
            return []
        is_common_K = self._present_KN[:, chance_rows].sum(1) >= NOISE * len(use_rows)
        keys = [key for key, is_common in zip(self.keys, is_common_K, strict=True) if is_common and key in among]
        found = [gap for key in keys for gap in self._gaps_of(key, use_rows, chance_rows, key in own)]
        found += self._comparisons([key for key in keys if key in own], keys, uses, chances)
        # Among many keys, one has a gap by luck.
        return [gap for gap in found if gap.odds - log(len(keys)) * (gap.test.key not in (*own, self.kind)) > odds]

    def favourites(self, key: str, uses: Mask, chances: Mask) -> list[Test]:
        """Where texts that quote the key plainly prefer other words for some of its values, a test for the rest."""
        used_V, chances_V = (
            self._tally(key, np.flatnonzero(each & chances & self.quoting(key))) for each in (uses, chances)
        )
        rate_V = used_V / np.maximum(chances_V, 1e-9)
        is_label_V = np.arange(len(used_V)) >= _FIRST_LABEL
        rare_V = is_label_V & (chances_V > 0) & (rate_V < (1 - MOST) * (rate_V @ used_V) / max(used_V.sum(), 1e-9))
        rare, rest = ((used_V[each].sum(), chances_V[each].sum()) for each in (rare_V, ~rare_V))
        odds = log_likelihood(*rare) + log_likelihood(*rest) - log_likelihood(used_V.sum(), chances_V.sum())
        labels = tuple(label for label, is_rare in zip(self.labels[key], rare_V[_FIRST_LABEL:], strict=True) if is_rare)
        others = tuple(
            label
            for label, used in zip(self.labels[key], used_V[_FIRST_LABEL:], strict=True)
            if used and label not in labels
        )
        test = (
            Test(key, "=", others) if 0 < len(others) < len(labels) and self.is_closed(key) else Test(key, "!=", labels)
        )
        return [test] if odds - len(self.labels[key]) * log(2) > SURE else []

    def _needed(self, gaps: list[Gap]) -> list[Test]:
        """The best, and each that explains as much: the pairs cannot tell which is the cause."""
        best = max(gaps, key=lambda gap: gap.odds)
        equals = [gap.test for gap in gaps if gap.missed >= ALWAYS * best.missed and gap.odds >= MOST * best.odds]
        if of_kind := [test for test in equals if test.key == self.kind and test.operator == "="]:
            return of_kind
        equals.sort(key=lambda test: _PREFERENCE.index(test.operator), reverse=True)
        of_keys = list({(test.key, test.other): test for test in equals}.values())
        dated = [test for test in of_keys if self.corpus.spellings[test.key].type == "date"]
        if any(test.operator in ("=", "is present") for test in dated):  # "Was" needs a death, and no early birth.
            return [test for test in of_keys if test not in dated or test.operator not in ("<=", ">=")]
        # A key that is absent counts only where no value speaks for the same records.
        has_cause = any(test.operator in ("=", "is present") for test in of_keys)
        return [
            test for test in of_keys if not has_cause or test in dated or test.operator not in ("is absent", "unless")
        ]

    def _gaps_of(self, key: str, uses: np.ndarray, chances: np.ndarray, is_own: bool) -> Iterator[Gap]:
        used_V, chances_V = self._tally(key, uses), self._tally(key, chances)
        used_V[_UNKNOWN] = chances_V[_UNKNOWN] = 0
        totals = used_V.sum(), chances_V.sum()
        if not totals[0]:
            return
        absent = used_V[_ABSENT], chances_V[_ABSENT]
        yield from gap_of(Test(key, "is absent"), absent, totals)
        yield from gap_of(Test(key, "is present"), (totals[0] - absent[0], totals[1] - absent[1]), totals)
        yield from self._value_gaps(key, used_V, chances_V, is_own)
        if key in self._number_N:
            yield from self._range_gaps(key, uses, chances)
        for test in (Test(key, "is one"), Test(key, "is several")) if is_own else ():
            inside = tuple(self.weight_N[rows] @ self.passing(test)[rows] for rows in (uses, chances))
            yield from gap_of(test, inside, totals)

    def _value_gaps(self, key: str, used_V: np.ndarray, chances_V: np.ndarray, is_own: bool) -> Iterator[Gap]:
        rate_V, totals = used_V / np.maximum(chances_V, 1e-9), (used_V.sum(), chances_V.sum())
        usual = min(rate_V @ used_V / totals[0], 1 - 1e-3)
        fits_V, seen = rate_V > NOISE * usual, int((chances_V > 0).sum())
        fits_V &= (used_V > 1.5) | (chances_V < ENOUGH)  # One use may be a slip.
        is_label_V = np.arange(len(used_V)) >= _FIRST_LABEL
        # Those that are missed too often for luck.
        misfits_V = ~fits_V & is_label_V & (-log(1 - usual) * chances_V > log(seen) + 1)

        def gap(operator: str, named_V: Mask, inside_V: Mask) -> Iterator[Gap]:
            labels = tuple(self.labels[key][code - _FIRST_LABEL] for code in np.flatnonzero(named_V))
            choices = lgamma(seen + 1) - lgamma(len(labels) + 1) - lgamma(max(0, seen - len(labels)) + 1)
            inside = used_V[inside_V].sum(), chances_V[inside_V].sum()
            return gap_of(Test(key, operator, labels), inside, totals, choices) if labels else iter(())

        is_productive = is_own and (fits_V.sum() * NOISE >= misfits_V.sum() > 0)
        if fits_V[_ABSENT]:
            yield from gap("unless", misfits_V, ~misfits_V)
        elif used_V[_OTHER] > NOISE * totals[0] or is_productive:
            yield from gap("!=", misfits_V, ~misfits_V & (np.arange(len(used_V)) != _ABSENT))
        else:
            named_V = fits_V & is_label_V
            found = [*gap("=", named_V, named_V), *gap("=", misfits_V, ~misfits_V & (np.arange(len(used_V)) > 0))]
            if found and (whole := next(gap("=", named_V, named_V), None)):
                yield whole._replace(odds=max(each.odds for each in found))

    def _range_gaps(self, key: str, uses: np.ndarray, chances: np.ndarray) -> Iterator[Gap]:
        """A bound is the last value that texts use, so nothing is said of the values between it and the next."""
        number_N = self._number_N[key]
        used, had = (rows[~np.isnan(number_N[rows])] for rows in (uses, chances))
        if len(used) < max(LEAST, ALWAYS * len(uses)):
            return
        ordered, strays = np.sort(number_N[used]), int(NOISE**2 * len(used))
        totals, choices = (self.weight_N[used].sum(), self.weight_N[had].sum()), log(len(np.unique(number_N[had])))
        for operator, bound in (">=", ordered[strays]), ("<=", ordered[-1 - strays]):
            test = Test(key, operator, (float(bound),))
            inside = tuple(self.weight_N[rows] @ self._passing(test)[rows] for rows in (used, had))
            for gap in gap_of(test, inside, totals, choices):
                yield gap._replace(missed=self.weight_N[chances].sum() - inside[1])

    def _comparisons(self, own: Collection[str], keys: Collection[str], uses: Mask, chances: Mask) -> Iterator[Gap]:
        """ "Reduced from {old price}" needs a lower price."""
        totals, types = (self.count(uses), self.count(chances)), self.corpus.spellings
        for key in (each for each in own if each in self._number_N):
            for other in (each for each in keys if each in self._number_N and each != key):
                units = {types[key].unit, types[other].unit} - {""}
                is_alike = len(units) < 2 and (types[key].type == "date") == (types[other].type == "date")
                if is_alike and self.share(self.present(other), chances) >= MOST:
                    for test in Test(key, "<", other=other), Test(other, "<", other=key):
                        inside = self.count(uses & self.passing(test)), self.count(chances & self.passing(test))
                        yield from gap_of(test, inside, totals, log(2))

    def _tally(self, key: str, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self._code_N[key][rows], self.weight_N[rows], _FIRST_LABEL + len(self.labels[key]))

    def _codes(self, key: str) -> np.ndarray:
        pairs, counts = self.corpus.pairs, defaultdict[Any, float](float)
        labels = [self._label(key, pair.values[key]) if key in pair.values else None for pair in pairs]
        usual = {match_key(each): each for each, _ in reversed(Counter(labels).most_common()) if isinstance(each, str)}
        labels = [usual[match_key(each)] if isinstance(each, str) else each for each in labels]
        for label, pair in zip(labels, pairs, strict=True):
            counts[label] += pair.weight
        self.labels[key] = sorted((each for each in counts if each is not None and counts[each] > 1.5), key=str)
        codes = {label: code for code, label in enumerate(self.labels[key], _FIRST_LABEL)}
        return np.array(
            [
                codes.get(label, _OTHER) if key in pair.values else _UNKNOWN if key in pair.unknown else _ABSENT
                for label, pair in zip(labels, pairs, strict=True)
            ]
        )

    def _label(self, key: str, values: tuple[Any, ...]) -> Any:
        """Words go by a text's value, but by whether a date has come, and by whether a number is 0 or 1."""
        type, [value, *others] = self.corpus.spellings[key].type, values
        if others or type == "period":
            return None
        if type == "date":
            return "future" if value.bounds[0] > storage.today() else "past"
        if type in AMOUNTS:
            return int(value.number) if value.number in (0, 1) else None
        return value

    def _numbers(self, key: str) -> np.ndarray | None:
        type, values = self.corpus.spellings[key].type, (pair.values.get(key, ()) for pair in self.corpus.pairs)
        if type == "date":
            return np.array([own[0].year if own else np.nan for own in values])
        if type in AMOUNTS:
            return np.array([float(own[0].number) if own and not own[0].other_unit else np.nan for own in values])
        return None

    def _quoting(self, key: str) -> Mask:
        return np.array([key in pair.quoted for pair in self.corpus.pairs])

    def _passing(self, test: Test) -> Mask:
        code_N, (key, operator, operands, other) = self._code_N[test.key], test
        if operator in ("=", "!=", "unless"):
            has_N = np.isin(
                code_N, [code for code, each in enumerate(self.labels[key], _FIRST_LABEL) if each in operands]
            )
            return (
                has_N
                if operator == "="
                else ~has_N & ((code_N >= _OTHER) | (operator == "unless") & (code_N == _ABSENT))
            )
        if operator == "in":
            values = (pair.values.get(key, ()) for pair in self.corpus.pairs)
            return np.array([bool(own) and all(each in operands for each in own) for own in values])
        if operator in ("<=", ">="):
            return self._number_N[key] <= operands[0] if operator == "<=" else self._number_N[key] >= operands[0]
        if operator == "<":
            return self._number_N[key] < self._number_N[other]
        if operator in ("is one", "is several"):
            size_N = np.array([len(pair.values.get(key, ())) for pair in self.corpus.pairs])
            return size_N == 1 if operator == "is one" else size_N > 1
        return code_N == _ABSENT if operator == "is absent" else code_N >= _OTHER
