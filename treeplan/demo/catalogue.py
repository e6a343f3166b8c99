"""A made-up restaurant catalogue, with the keys and closed values of the E2E set and names of its own."""

# ruff: noqa: SIM905

import random
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from treeplan import storage
from treeplan.demo.catalogue_texts import write_text
from treeplan.tables.streams import write_rows

PART_ROWS = 100_000

_CLOSED = {  # Each key with the share of records that have it, and its values.
    "eatType": (0.9, ("restaurant", "pub", "coffee shop")),
    "food": (0.85, ("Chinese", "English", "Fast food", "French", "Indian", "Italian", "Japanese")),
    "priceRange": (0.7, ("cheap", "moderate", "high", "less than £20", "£20-25", "more than £30")),
    "customer rating": (0.65, ("low", "average", "high", "1 out of 5", "3 out of 5", "5 out of 5")),
    "area": (0.7, ("city centre", "riverside")),
    "familyFriendly": (0.65, ("yes", "no")),
}
_NEAR_SHARE = 0.6
KEYS = ("name", *_CLOSED, "near")

_ADJECTIVES = """Amber Brass Copper Crooked Dancing Drowsy Emerald Gilded Hidden Hungry Ivory Jolly Laughing Little
Lucky Merry Misty Nimble Old Painted Quiet Rusty Salty Scarlet Silver Sleepy Tipsy Velvet Wandering""".split()
_NOUNS = """Anchor Apricot Badger Barrel Bramble Candle Compass Fiddle Fig Fox Hare Heron Juniper Kettle Ladle Lantern
Magpie Marigold Mulberry Nutmeg Otter Pelican Quince Saffron Skillet Sparrow Thistle Walnut Whisk Wren""".split()
_PEOPLE = """Amara Anouk Björn Chiara Dara Émile Farid Greta Hana Inés Jonas Kenji Leila Łucja Mateo Nadia Oskar Priya
Rafa Sanna Søren Tomás Uma Viggo Wanda Yusuf Zoë""".split()
_ROOMS = "Bistro Canteen Cellar Corner Counter Courtyard Kitchen Larder Pantry Parlour Table Terrace".split()
_STARTS = "Ash Bel Bram Cal Dun Elm Fen Gars Hol Kel Lang Mar Nor Oak Pen Quarn Rad Sel Thorn Ul Vel Wex Yar".split()
_ENDS = "bourne bridge brook bury by combe croft dale field ford gate ham hurst ley mere stead ton wick worth".split()
_PLACES = [start + end for start in _STARTS for end in _ENDS]
_SIGHTS = "Abbey Arcade Castle Cross Gallery Gardens Library Market Museum Park Square Station Theatre".split()


def write_catalogue(url: str, count: int, seed: int = 0, references: int = 0) -> None:
    """Write `count` restaurants to one file, if `url` ends in `.parquet`, or else to a folder of parts."""
    schema = pa.schema([(name, pa.string()) for name in ("id", *KEYS)])
    if references:
        schema = schema.append(pa.field("text", pa.list_(pa.string())))
    rows = make_restaurants(count, seed, references)
    if url.endswith(".parquet"):
        write_rows(url, schema, rows)
        return
    for part, _ in enumerate(range(0, max(count, 1), PART_ROWS)):
        write_rows(storage.join(url, f"part-{part:05}.parquet"), schema, islice(rows, PART_ROWS))


def make_restaurants(count: int, seed: int = 0, references: int = 0) -> Iterator[dict[str, object]]:
    """Rows with an `id`, some of `KEYS`, and that many `references` as `text`. A larger count only adds rows."""
    facts, wording = random.Random(f"facts {seed}"), random.Random(f"wording {seed}")
    for number in range(count):
        record = _restaurant(facts)
        row: dict[str, object] = {"id": f"r{number:07}", **record}
        if references:
            row["text"] = [write_text(record, wording) for _ in range(references)]
        yield row


def _restaurant(rng: random.Random) -> dict[str, str]:
    record = {"name": _name(rng)}
    while len(record) < 3:
        for key, (share, values) in _CLOSED.items():
            if (draw := rng.random()) < share:
                record[key] = values[int(draw / share * len(values))]
    if rng.random() < _NEAR_SHARE:
        record["near"] = _landmark(rng)
    return record


def _landmark(rng: random.Random) -> str:
    if rng.random() < 0.1:
        return f"St. {rng.choice(_PEOPLE)}'s Church"
    return f"{rng.choice(_PLACES)} {rng.choice(_SIGHTS)}"


def _name(rng: random.Random) -> str:
    pick = rng.choice
    match rng.randrange(8):
        case 0:
            return f"The {pick(_ADJECTIVES)} {pick(_NOUNS)}"
        case 1:
            return " & ".join(rng.sample(_NOUNS, 2))
        case 2:
            return f"{pick(_PEOPLE)}'s {pick(_NOUNS)} {pick(_ROOMS)}"
        case 3:
            return f"The {pick(_PLACES)} {pick(_NOUNS)}"
        case 4:
            return f"{pick(_ROOMS)} {rng.randrange(2, 400)}"
        case 5:
            return f"{pick(_PEOPLE)} at the {pick(_ADJECTIVES)} {pick(_NOUNS)}"
        case 6:
            return f"The {pick(_ADJECTIVES)} {pick(_NOUNS)} of {pick(_PLACES)}"
        case _:
            return f"{pick(_PLACES)} {pick(_NOUNS)} {pick(_ROOMS)}"
