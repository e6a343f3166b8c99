"""The words that texts have in place of a value: an inflection, a translation, a synonym."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import log
from statistics import fmean

from treeplan.mining.align.corpus import Corpus
from treeplan.mining.align.scan import Attribute, Match, Scan
from treeplan.mining.thresholds import ALWAYS, LEAST, MOST, NOISE, STEM, SURE
from treeplan.text.tokens import folded_words

_STEMS = STEM, STEM - 1, 2 * STEM - 1
"""Each pass reads what the last left over."""


def take_other_words(corpus: Corpus, scans: Sequence[Scan]) -> None:
    lexicon = corpus.lexicon
    free = {
        word
        for scan in scans
        for word in scan.words
        if word.isalpha() and len(word) >= STEM - 1 and not lexicon.is_small(word)
    }
    free -= lexicon.opinions | lexicon.neutral
    records = defaultdict[Attribute, float](float)
    for scan in scans:
        for attribute in scan.found:
            records[attribute] += scan.pair.weight
    common = {each for each, count in records.items() if count > 1.5 and isinstance(each[1], str)}
    for size in _STEMS:
        stems = [
            [word[:size] if word in free and not match else "" for word, match in zip(s.words, s.taken, strict=True)]
            for s in scans
        ]
        unquoted = [[each for each in scan.unquoted() if each in common] for scan in scans]
        found = _stems_of_values(corpus, scans, unquoted, stems)
        new = [
            (scan, own, match)
            for scan, attributes, own in zip(scans, unquoted, stems, strict=True)
            for attribute in attributes
            if attribute in found and (match := _place(scan, own, attribute, found[attribute])) and scan.take(match)
        ]
        _take_their_nouns(new)


def _stems_of_values(
    corpus: Corpus, scans: Sequence[Scan], unquoted: Sequence[list[Attribute]], stems: Sequence[list[str]]
) -> dict[Attribute, set[str]]:
    """A stem stands for a value if it is akin to it, or comes with it alone, and not by luck."""
    of_value = Counter(each for own in unquoted for each in own)
    of_stem = Counter(each for own in stems for each in set(own))
    together = Counter[tuple[Attribute, str]]()
    for attributes, own in zip(unquoted, stems, strict=True):
        repeated = {each for each in own if each and of_stem[each] > 1}
        together.update((each, stem) for each in attributes if of_value[each] > 1 for stem in repeated)

    held = Counter(each for scan in scans for each in scan.found)
    with_kin = Counter(
        stem
        for scan, own in zip(scans, stems, strict=True)
        if any(len(stem) == STEM - 1 for stem in own)
        for stem in {each for _, value in scan.found for each in _short_stems(str(value))}.intersection(own)
    )
    found, owners = defaultdict[Attribute, set[str]](set), defaultdict[str, list[Attribute]](list)
    for (attribute, stem), count in together.items():
        if count < max(2, NOISE * of_value[attribute]):
            continue
        if _is_akin(attribute, stem) and count >= NOISE * of_stem[stem]:
            # "Freude" begins like "French" by chance, and so it comes in other texts too.
            if len(stem) >= STEM or with_kin[stem] >= ALWAYS * of_stem[stem]:
                found[attribute].add(stem)
        elif count >= (MOST + ALWAYS) / 2 * of_stem[stem] and count * log(len(stems) / of_value[attribute]) > SURE:
            # Where texts mostly quote "French", the "wine" of the others is no word for it.
            owners[stem] += [attribute] * (of_value[attribute] >= MOST * held[attribute])
    akin = {stem for own in found.values() for stem in own}
    # A word that goes with two keys is left as it is, for verifying to ask for both.
    owned = {stem: own[0] for stem, own in owners.items() if len(own) == 1 and stem not in akin}
    for stem in _in_their_places(scans, stems, owned):
        if owned[stem][0] != corpus.subject:
            found[owned[stem]].add(stem)
    return found


@lru_cache(maxsize=1 << 16)
def _short_stems(value: str) -> frozenset[str]:
    return frozenset(word[: STEM - 1] for word in folded_words(value))


def _is_akin(attribute: Attribute, stem: str) -> bool:
    return any(word.startswith(stem) for word in folded_words(attribute[1]))


def _in_their_places(scans: Sequence[Scan], stems: Sequence[list[str]], owned: dict[str, Attribute]) -> Iterator[str]:
    """The stems that stand where words for other values of their key do. "Vintage" only goes with wine."""
    before = defaultdict[str, Counter[str]](Counter)
    quoted, guessed = (defaultdict[tuple[str, str], set[Attribute]](set) for _ in range(2))
    of_texts = defaultdict[Attribute, list[int]](list)
    for scan, own in zip(scans, stems, strict=True):
        previous = [
            "",
            *(match.attribute[0] if match else word for word, match in zip(scan.words, scan.taken, strict=True)),
        ]
        for at, (stem, match) in enumerate(zip(own, scan.taken, strict=True)):
            if match and match.start == at:
                quoted[match.attribute[0], previous[at]].add(match.attribute)
            elif stem in owned:
                before[stem][previous[at]] += 1
                guessed[owned[stem][0], previous[at]].add(owned[stem])
        for attribute, count in Counter(owned[stem] for stem in set(own) if stem in owned).items():
            of_texts[attribute].append(count)
    for stem, attribute in owned.items():
        # With two values and no quote to go by, any word that agrees with a gender would pass for one.
        values = {each for each in owned.values() if each[0] == attribute[0]}
        is_alone = fmean(of_texts[attribute] or [1]) <= 2 and len(values) >= LEAST
        others = {
            word: quoted[attribute[0], word] | (guessed[attribute[0], word] if is_alone else set())
            for word in before[stem]
        }
        if (
            sum(count for word, count in before[stem].items() if others[word] - {attribute})
            >= (1 - MOST) * before[stem].total()
        ):
            yield stem


def _place(scan: Scan, stems: list[str], attribute: Attribute, wanted: set[str]) -> Match | None:
    """The first such word, with those beside it that are like the value's own."""
    kin = {word[: STEM - 1] for word in folded_words(attribute[1]) if len(word) > 1}
    free = ["" if match else word for word, match in zip(scan.words, scan.taken, strict=True)]
    start = next((place for place, stem in enumerate(stems) if stem in wanted and free[place]), None)
    if start is None:
        return None
    end = start + 1
    while start and free[start - 1][: STEM - 1] in kin:
        start -= 1
    while end < len(free) and free[end] and (stems[end] in wanted or free[end][: STEM - 1] in kin):
        end += 1
    keeps_numbers = sorted(filter(str.isdigit, attribute[1])) == sorted(filter(str.isdigit, "".join(free[start:end])))
    is_whole = len(attribute[1].split()) - (end - start) < 2
    return Match(start, end, attribute, is_plain=False) if keeps_numbers and is_whole else None


def _take_their_nouns(matches: Sequence[tuple[Scan, list[str], Match]]) -> None:
    """A word that keeps following the words of one value, and not those of its key's others, is part of them."""
    found = [
        (scan, match, stems[match.end] if scan.taken[match.end : match.end + 1] == [None] else "")
        for scan, stems, match in matches
    ]
    of_key = Counter((match.attribute[0], each) for _, match, stem in found for each in (None, stem))
    of_value = Counter((match.attribute, each) for _, match, stem in found for each in (None, stem))
    for scan, match, stem in found:
        key, own, uses = match.attribute[0], of_value[match.attribute, stem], of_value[match.attribute, None]
        others = of_key[key, None] - uses
        if stem and others and own > max(1, MOST * uses) and of_key[key, stem] - own <= NOISE**2 * others:
            longer = match._replace(end=match.end + 1)
            scan.taken[longer.start : longer.end] = [longer] * (longer.end - longer.start)
