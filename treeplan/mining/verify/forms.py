"""The words that a wording has for each value of a slot, where they are not the value's own: "blauer" for blue."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from treeplan.mining.lexicon import stem
from treeplan.mining.propose.patterns import Pattern, Use
from treeplan.mining.thresholds import ALWAYS, LEAST, MOST, NOISE
from treeplan.mining.verify.evidence import Evidence, Test

Form = dict[Any, str]
Surfaces = dict[Any, Counter[str]]
_PLAIN = ""


def variants(evidence: Evidence, uses: list[Use]) -> Iterator[tuple[list[Use], tuple[Test, ...]]]:
    """The uses, parted by the key that decides between two forms of one value, if one does."""
    places = [at for at, item in enumerate(uses[0].items) if item.key]
    disputed = sum(_disputed(_surfaces(uses, at)) for at in places)
    if disputed >= max(1, NOISE**2 * len(uses)):
        own = {uses[0].items[at].key for at in places}
        keys = [key for key in evidence.keys if key not in own and evidence.is_closed(key)]
        parted = {key: _parted(evidence, uses, key) for key in keys}
        for key in sorted(keys, key=lambda key: (key != evidence.kind, len(parted[key]))):
            left = sum(_disputed(_surfaces(part, at)) for part in parted[key].values() for at in places)
            if left <= NOISE * disputed and sum(map(len, parted[key].values())) >= ALWAYS * len(uses):
                yield from ((part, (Test(key, "=", (label,)),)) for label, part in parted[key].items())
                return
    yield uses, ()


def is_disputed(uses: Sequence[Use]) -> bool:
    """Whether its values have several endings each."""
    return any(_disputed(_surfaces(uses, at)) > NOISE * len(uses) for at, item in enumerate(uses[0].items) if item.key)


def form_of(evidence: Evidence, uses: Sequence[Use], at: int) -> Form | None:
    """None if values stand in this slot as they are."""
    key, surfaces = uses[0].items[at].key, _surfaces(uses, at)
    inflects = is_disputed(uses)
    usual = {value: words for value, counts in surfaces.items() if (words := _usual(counts, inflects)) is not None}
    others = [surfaces[value][words] for value, words in usual.items() if words != _PLAIN]
    if (
        sum(others) < NOISE * len(uses)
        and not inflects
        and not (evidence.is_closed(key) and max(others, default=0) >= LEAST)
    ):
        return None
    spelling = evidence.corpus.spellings[key]
    return {value: words or spelling.write(value) for value, words in usual.items()}


class Neighbours:
    """A preposition governs the same form in any phrase, and so does the noun that a value stands before."""

    def __init__(self, evidence: Evidence, patterns: Sequence[Pattern]) -> None:
        self._corpus = evidence.corpus
        self._surfaces = defaultdict[tuple[str, ...], Surfaces](lambda: defaultdict(Counter))
        for pattern in patterns:
            for at in (at for at, item in enumerate(pattern.items) if item.key and evidence.is_closed(item.key)):
                for value, counts in _surfaces(pattern.uses, at).items() if (place := self._place(pattern, at)) else ():
                    self._surfaces[place][value] += counts

    def complete(self, pattern: Pattern, at: int, form: Form) -> None:
        spelling = self._corpus.spellings[pattern.items[at].key]
        for value, counts in self._surfaces.get(self._place(pattern, at), {}).items():
            if (words := _usual(counts, inflects=False)) is not None:
                form[value] = words or spelling.write(value)

    def _place(self, pattern: Pattern, at: int) -> tuple[str, ...]:
        lexicon, (before, slot, after) = self._corpus.lexicon, ("", *pattern.words, "")[at : at + 3]
        noun = after if after.isalpha() and not lexicon.is_small(after) else ""
        return (before * lexicon.is_preposition(before), slot, noun) if noun or lexicon.is_preposition(before) else ()


def share_forms(evidence: Evidence, key: str, forms: Sequence[Form]) -> None:
    """Forms that agree, also on words that are not the values' own, are one form. Each gets the values of all."""
    spelling, groups = evidence.corpus.spellings[key], list[tuple[Form, list[Form]]]()
    for form in sorted(forms, key=len, reverse=True):
        for whole, members in groups:
            common = form.keys() & whole.keys()
            telling = sum(form[value] != spelling.write(value) for value in common)
            if all(form[value] == whole[value] for value in common) and telling >= max(1, min(2, len(form) - 1)):
                whole |= form
                members.append(form)
                break
        else:
            groups.append((dict(form), [form]))
    for whole, members in groups:
        for form in members:
            form |= whole


def _surfaces(uses: Sequence[Use], at: int) -> Surfaces:
    surfaces = defaultdict[Any, Counter[str]](Counter)
    for use in uses:
        for quote in use.items[at].quotes:
            surfaces[quote.value][_PLAIN if quote.is_plain else quote.surface] += 1
    return surfaces


def _disputed(surfaces: Surfaces) -> int:
    """How many uses have another ending than their value mostly has."""
    count = 0
    for value, counts in surfaces.items():
        if len(counts) > 1:
            (usual, _), *others = (
                (words.casefold() or str(value).casefold(), own) for words, own in counts.most_common()
            )
            count += sum(own for words, own in others if words != usual and stem(words)[:-1] == stem(usual)[:-1])
    return count


def _usual(counts: Counter[str], inflects: bool) -> str | None:
    [(words, count)] = counts.most_common(1)
    if inflects:  # Nothing in the record tells which ending is right.
        return words if count >= max(2, ALWAYS * counts.total()) else None
    return _PLAIN if counts[_PLAIN] >= (1 - MOST) * counts.total() else words


def _parted(evidence: Evidence, uses: list[Use], key: str) -> dict[Any, list[Use]]:
    parts = defaultdict[Any, list[Use]](list)
    for use in uses:
        if (label := evidence.label(key, use.row)) is not None:
            parts[label].append(use)
    return parts
