"""What the slots of all texts show of a key: a value's capitals and its "the", and how lists are joined and cut."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean, median_low

from treeplan.mining.align.articles import learn_articles
from treeplan.mining.align.corpus import Corpus, Place
from treeplan.mining.align.spelling import TEXTS, Spelling
from treeplan.mining.thresholds import ALWAYS, ENOUGH, LEAST, MOST


def learn_habits(corpus: Corpus) -> None:
    """Add them to the keys' settings. A "the" that belongs to its value leaves the sentences."""
    places = defaultdict[str, list[Place]](list)
    for pair in corpus.pairs:
        for items, _ in pair.sentences:
            for item in items:
                if item.key and item.key != corpus.subject:
                    places[item.key].append(Place(pair, items, item))
    for key, own in places.items():
        spelling = corpus.spellings[key]
        if spelling.type in TEXTS:
            capitals = dict(_capitals(spelling, own))
            articles, families = learn_articles(corpus, spelling, own)
            say = capitals | articles
            spelling = spelling.but(**({"say": dict(sorted(say.items()))} if say else {}), **_joining(spelling, own))
            spelling.families = families
        spelling.options = _options(key, spelling, own)
        corpus.spellings[key] = spelling
    lasts = Counter(place.slot.token for own in places.values() for place in own if len(place.slot.quotes) > 2)
    conjunction = f" {corpus.lexicon.conjunction} "
    if lasts[conjunction] > lasts[f",{conjunction}"] and corpus.lexicon.locale == "en":
        corpus.style["last_conjunction"] = conjunction


def _capitals(spelling: Spelling, places: Sequence[Place]) -> Iterator[tuple[str, str]]:
    """ "Western" among "drama" and "comedy"."""
    surfaces = defaultdict[str, defaultdict[str, float]](lambda: defaultdict(float))
    for place in places:
        for quote in place.slot.quotes if place.slot is not place.items[0] else ():
            surfaces[quote.value][quote.surface] += quote.is_plain * place.pair.weight
    for value, counts in surfaces.items():
        (usual, count), written = max(counts.items(), key=lambda each: each[1]), spelling.write(value)
        if count >= max(LEAST, MOST * sum(counts.values())) and usual != written and usual.lower() == written.lower():
            yield value, usual


def _joining(spelling: Spelling, places: Sequence[Place]) -> dict:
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


def _options(key: str, spelling: Spelling, places: Sequence[Place]) -> list[str]:
    if spelling.type == "date":
        dates = [value for place in places for value in place.pair.values[key]]
        return ["year"] * (fmean(not each.month for each in dates) >= ALWAYS and not any(each.day for each in dates))
    lists = [place for place in places if len(place.slot.quotes) > 1 and spelling.settings.get("join") == ", "]
    firsts = [place.slot.quotes[0].value == place.pair.values[key][0] for place in lists]
    if fmean(firsts or [1]) < ALWAYS:  # The parts of an address, in an order that the record does not tell.
        return ["first 1"]
    sizes = [(len(place.slot.quotes), len(place.pair.values[key])) for place in places]
    cut = [said for said, held in sizes if said < held]
    if len(cut) < ENOUGH:
        return []
    first = max(2, median_low(cut))
    longer = [said < held for said, held in sizes if held > first]
    return [f"first {first}"] if len(longer) >= ENOUGH and fmean(longer) >= MOST else []
