"""What the slots of all texts show of a key: a value's capitals and its "the", and how lists are joined and cut."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean, median_low
from typing import NamedTuple

from treeplan.mining.align.corpus import Corpus, Item, Pair
from treeplan.mining.align.spelling import TEXTS, Spelling
from treeplan.mining.draft.knowledge import english
from treeplan.mining.draft.places import are_countries, with_article
from treeplan.mining.thresholds import ALWAYS, ENOUGH, LEAST, MOST, NOISE


class _Place(NamedTuple):
    pair: Pair
    items: list[Item]
    slot: Item

    @property
    def at(self) -> int:
        return self.items.index(self.slot)


def learn_habits(corpus: Corpus) -> None:
    """Add them to the keys' settings. A "the" that belongs to its value leaves the sentences."""
    places = defaultdict[str, list[_Place]](list)
    for pair in corpus.pairs:
        for items, _ in pair.sentences:
            for item in items:
                if item.key and item.key != corpus.subject:
                    places[item.key].append(_Place(pair, items, item))
    for key, own in places.items():
        spelling = corpus.spellings[key]
        if spelling.type in TEXTS:
            say = dict(_capitals(spelling, own)) | dict(_articles(corpus, spelling, own))
            say = _countries(corpus, own) | say
            spelling = spelling.but(**({"say": dict(sorted(say.items()))} if say else {}), **_joining(spelling, own))
        spelling.options = _options(key, spelling, own)
        corpus.spellings[key] = spelling
    lasts = Counter(place.slot.token for own in places.values() for place in own if len(place.slot.quotes) > 2)
    conjunction = f" {corpus.lexicon.conjunction} "
    if lasts[conjunction] > lasts[f",{conjunction}"] and corpus.lexicon.locale == "en":
        corpus.style["last_conjunction"] = conjunction


def _capitals(spelling: Spelling, places: Sequence[_Place]) -> Iterator[tuple[str, str]]:
    """ "Western" among "drama" and "comedy"."""
    surfaces = defaultdict[str, defaultdict[str, float]](lambda: defaultdict(float))
    for place in places:
        for quote in place.slot.quotes if place.slot is not place.items[0] else ():
            surfaces[quote.value][quote.surface] += quote.is_plain * place.pair.weight
    for value, counts in surfaces.items():
        (usual, count), written = max(counts.items(), key=lambda each: each[1]), spelling.write(value)
        if count >= max(LEAST, MOST * sum(counts.values())) and usual != written and usual.lower() == written.lower():
            yield value, usual


def _articles(corpus: Corpus, spelling: Spelling, places: Sequence[_Place]) -> Iterator[tuple[str, str]]:
    """The values that take "the" or "a", in a key whose values mostly do not."""
    lexicon, takes = corpus.lexicon, defaultdict[str, list[_Place | None]](list)
    for place in places if len(lexicon.definite) == 1 else ():
        at, words = place.at, [item.word for item in place.items]
        has_article = at > 0 and words[at - 1] in lexicon.definite | lexicon.indefinite
        ends_phrase = at + 1 == len(words) or lexicon.is_small(words[at + 1])
        if ends_phrase and at > has_article and words[at - 1 - has_article] not in lexicon.verbs:
            takes[place.slot.quotes[0].value].append(place if has_article else None)
    bare = [value for value, own in takes.items() if fmean(map(bool, own)) < NOISE]
    for value, own in takes.items() if len(bare) >= max(2, NOISE * len(takes)) else ():
        if fmean(map(bool, own)) >= MOST:
            places = list(filter(None, own))
            for place in places:
                article = place.items.pop(place.at - 1).token.lower()
            if sum(place.pair.weight for place in places) > 1 or len(takes) <= 2 * ENOUGH:
                yield value, f"{article} {spelling.write(value)}"


def _countries(corpus: Corpus, places: Sequence[_Place]) -> dict[str, str]:
    """Among countries, also those that take "the" and that no text had."""
    values = {place.slot.quotes[0].value for place in places}
    if corpus.lexicon.locale != "en" or not corpus.style.get("capitals", True) or not are_countries(values):
        return {}
    return with_article(english("with_the"))


def _joining(spelling: Spelling, places: Sequence[_Place]) -> dict:
    """A list that stands before a noun has spaces between its values, and an order of its own."""
    lists = [place.slot for place in places if len(place.slot.quotes) > 1]
    commas = sum(slot.token == ", " for slot in lists)
    if spelling.type != "words" and commas >= max(ENOUGH, ALWAYS * len(lists)):
        return {"join": ", "}  # The parts of an address.
    if len(lists) < LEAST or sum(slot.token in (" ", "-") for slot in lists) < MOST * len(lists):
        return {}
    positions = defaultdict[str, list[float]](list)
    for slot in lists:
        for place, quote in enumerate(slot.quotes):
            positions[quote.value].append(place / (len(slot.quotes) - 1))
    return {"join": " ", "order": sorted(positions, key=lambda value: (fmean(positions[value]), value))}


def _options(key: str, spelling: Spelling, places: Sequence[_Place]) -> list[str]:
    if spelling.type == "date":
        dates = [value for place in places for value in place.pair.values[key]]
        return ["year"] * (fmean(not each.month for each in dates) >= ALWAYS and not any(each.day for each in dates))
    sizes = [(len(place.slot.quotes), len(place.pair.values[key])) for place in places]
    cut = [said for said, held in sizes if said < held]
    if len(cut) < ENOUGH:
        return []
    first = max(2, median_low(cut))
    longer = [said < held for said, held in sizes if held > first]
    return [f"first {first}"] if len(longer) >= ENOUGH and fmean(longer) >= MOST else []
