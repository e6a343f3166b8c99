"""The shapes of value that texts take as they stand. Another may not suit a slot: "died of fell, aged 80"."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from treeplan.mining.align.corpus import Corpus, Pair
from treeplan.mining.align.spelling import TEXTS
from treeplan.mining.thresholds import ALWAYS, ENOUGH, FAITHFUL, LEAST, MOST, NOISE
from treeplan.phrases.values.texts import without_aside
from treeplan.text.tokens import folded_words

_LOWER, _COMMON_WORD, _VERB = "^[a-z]", " [a-z]{4}", "^[a-z]+ed "
_TRAITS = _LOWER, "^[A-Z]", r"^\W", r"\d", ",", r"\(", r"[:;/]| [-–—] |[a-z]{4}\.$", _COMMON_WORD
_RAW_NUMBER = r"^\d+\.0$"
"""Among texts, it is a measure that has lost its unit, however often it is copied."""


class _Stated(NamedTuple):
    """A value in one text."""

    value: str
    weight: float
    is_copied: bool
    """Whether the text has all its own words, and in their order."""


def learn_shapes(corpus: Corpus) -> None:
    """Give a `pattern` to each key that has values which texts reword. Where many keys do, all were typed freely."""
    seen = defaultdict[str, list[_Stated]](list)
    words_of = cache(lambda text: [word for word in folded_words(text) if not corpus.lexicon.is_small(word)])
    for pair in corpus.pairs:
        for key, each in _stated(corpus, pair, words_of):
            seen[key].append(each)
    shapes = {key: _by_trait(corpus, key, own) for key, own in seen.items() if not _is_vocabulary(own)}
    reworded = {
        key: found
        for key, own in shapes.items()
        if (found := [trait for trait in own if _is_reworded(own[trait], _weight(seen[key]))])
    }
    corpus.is_freely_typed = len(reworded) >= max(ENOUGH, (1 - MOST) * len(shapes))
    for key in shapes if corpus.is_freely_typed else reworded:
        spelling, whole = corpus.spellings[key], _weight(seen[key])
        is_free = corpus.is_freely_typed or _copied(seen[key]) < ALWAYS
        odd = _unsafe(shapes[key], whole, corpus.is_freely_typed) if is_free else reworded[key]
        odd = [trait for trait in odd if trait != _COMMON_WORD or _LOWER in odd]
        odd += [_RAW_NUMBER] * any(re.search(_RAW_NUMBER, each.value) for each in seen[key] if is_free)
        aside = "" if spelling.reader.key.brackets else r"(?: ?\([^()]*\))?"
        spelling.pattern = f"(?:(?!{'|'.join(odd)}).)+{aside}" if odd else ""
        kept = [each for each in seen[key] if not odd or re.fullmatch(spelling.pattern, each.value)]
        spelling.is_reworded = _weight(kept) < NOISE * whole or _copied(kept) < FAITHFUL


def _stated(corpus: Corpus, pair: Pair, words_of: Callable[[str], list[str]]) -> Iterator[tuple[str, _Stated]]:
    """A text states a value if it has half of its words."""
    items = [item for own, _ in pair.sentences for item in own]
    quotes = {(item.key, quote.value): quote for item in items for quote in item.quotes if isinstance(quote.value, str)}
    free = {item.word for item in items}
    for key, values in pair.values.items():
        spelling = corpus.spellings[key]
        for value in values if spelling.type in TEXTS and key != corpus.subject else ():
            words, quote = words_of(spelling.ways(value)[0][0]), quotes.get((key, value))
            if quote and quote.surface == value.partition(", ")[0] != value and free.isdisjoint(words[-1:]):
                continue  # "Kelby" for "Kelby, Peru" is neither a copy nor other words.
            if quote and quote.is_plain:
                yield key, _Stated(value, pair.weight, words_of(quote.surface) in (words, words_of(value)))
            elif not quote and 2 * sum(word in free for word in words) >= len(words) > 0:
                yield key, _Stated(value, pair.weight, False)


def _by_trait(corpus: Corpus, key: str, stated: Sequence[_Stated]) -> dict[str, list[_Stated]]:
    """A trait is a regular expression. Two go by the key: more words than texts copy, and a word that joins phrases."""
    lexicon, has_asides = corpus.lexicon, corpus.spellings[key].reader.key.brackets
    texts = [each.value if has_asides else without_aside(each.value) for each in stated]
    links = {word for text in texts for word in text.split()} & lexicon.prepositions - lexicon.binders
    sizes = sorted(len(text.split()) for each, text in zip(stated, texts, strict=True) if each.is_copied) or [1]
    longest = sizes[int((1 - NOISE**2) * len(sizes))]
    joining = "|".join(sorted({*links, lexicon.conjunction}))
    traits = [*_TRAITS, *[_VERB] * lexicon.has_participles, rf"(?:\S+ ){{{longest}}}\S", rf"\b(?:{joining}) "]
    return {
        trait: [each for each, text in zip(stated, texts, strict=True) if re.search(trait, text)] for trait in traits
    }


def _is_vocabulary(stated: Sequence[_Stated]) -> bool:
    """A few values that come again and again are each judged by their own uses."""
    return len({each.value for each in stated}) * ENOUGH <= _weight(stated)


def _is_reworded(stated: Sequence[_Stated], whole: float) -> bool:
    count = _weight(each for each in stated if not each.is_copied)
    return count >= max(LEAST, NOISE**3 * whole) and _copied(stated) < FAITHFUL


def _unsafe(by_trait: dict[str, list[_Stated]], whole: float, is_strict: bool) -> list[str]:
    """A rarer shape must nearly always be copied. Unless `is_strict`, the usual one is judged without those."""
    usual = [trait for trait, own in by_trait.items() if _weight(own) >= (1 - MOST) * whole]
    odd = [
        trait
        for trait, own in by_trait.items()
        if trait not in usual and (_weight(own) < max(LEAST, NOISE * whole) or _copied(own) < ALWAYS)
    ]
    gone = {each.value for trait in odd for each in by_trait[trait] if not is_strict}
    left = {trait: [each for each in by_trait[trait] if each.value not in gone] for trait in usual}
    return odd + [trait for trait, own in left.items() if _copied(own) < FAITHFUL]


def _weight(stated: Iterable[_Stated]) -> float:
    return sum(each.weight for each in stated)


def _copied(stated: Sequence[_Stated]) -> float:
    return _weight(each for each in stated if each.is_copied) / max(_weight(stated), 1e-6)
