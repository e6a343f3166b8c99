"""A made-up domain that the product has never been tuned on: holiday lodges, with typed values.

`make_examples` writes the pairs. `faults` judges a text with patterns of its own, and uses nothing of the product.
"""

# ruff: noqa: SIM905

import datetime as dt
import random
import re
from decimal import Decimal

MONTHS = "January February March April May June July August September October November December".split()
KINDS = ("cabin", "chalet", "farmhouse", "guesthouse")
ACTIVITIES = ("archery", "canoeing", "climbing", "cycling", "fishing", "hiking", "riding", "sailing", "skiing")
STATED_KEYS = ("name", "kind", "town", "opened", "elevation", "lake_distance", "pets", "sauna", "activities")
UNSTATED_KEY = "supplier_code"

_SYLLABLES = "al bri cor del esk fal gor hel isk jor kal lun mor nev orl pel quin ros sal tor ulv var wen zan".split()
_HOUSES = ("Lodge", "Retreat", "Hideaway", "Haven", "Hollow", "Lookout")
_YES_NO = {
    ("pets", True): ("takes pets", "welcomes pets", "allows dogs", "is pet-friendly"),
    ("pets", False): ("does not take pets", "does not allow dogs", "accepts no pets", "is not pet-friendly"),
    ("sauna", True): ("has a sauna", "comes with a sauna", "has its own steam room"),
    ("sauna", False): ("has no sauna", "does not have a sauna", "lacks a steam room"),
}


def make_examples(count, seed=0):
    """Dicts of typed attributes, with an `id` and a `text`. Every dict has every key; an absent value is None."""
    rng = random.Random(f"lodges {seed}")
    records = (_lodge(rng) for _ in range(count))
    return [{"id": number, **record, "text": _text(record, rng)} for number, record in enumerate(records)]


def attributes(example):
    return {key: value for key, value in example.items() if key not in ("id", "text")}


def _word(rng):
    return "".join(rng.sample(_SYLLABLES, rng.choice((2, 3)))).capitalize()


def _lodge(rng):
    optional = {
        "kind": rng.choice(KINDS),
        "town": rng.choice(("", "", "", "Upper ", "St. ")) + _word(rng),
        "opened": dt.date(1950, 1, 1) + dt.timedelta(rng.randrange(27_000)),
        "elevation": rng.randrange(600, 3400),
        "lake_distance": Decimal(f"{rng.randrange(25)}.{rng.randrange(1, 10)}"),
        "pets": rng.random() < 0.5,
        "sauna": rng.random() < 0.5,
        "activities": rng.sample(ACTIVITIES, rng.choice((1, 2, 2, 3))),
    }
    kept = rng.sample(list(optional), rng.choice((2, 3, 4, 5, 5, 6, 6, 7, 8)))
    return {
        "name": rng.choice(("", "", "The ", "Old ")) + f"{_word(rng)} {rng.choice(_HOUSES)}",
        **{key: value if key in kept else None for key, value in optional.items()},
        UNSTATED_KEY: f"SUP-{rng.randrange(10_000, 100_000)}",
    }


def _listed(items):
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]


def _predicates(key, value):
    match key:
        case "town":
            return f"is in {value}", f"lies in {value}", f"stands in the village of {value}"
        case "opened":
            day = f"{value.day} {MONTHS[value.month - 1]} {value.year}"
            return f"opened on {day}", f"was opened on {day}", f"has been open since {day}"
        case "elevation":
            return f"sits at {value:,} metres", f"is {value:,} metres above sea level"
        case "lake_distance":
            return f"is {value} km from the lake", f"lies {value} km from the nearest lake"
        case "activities":
            return f"offers {_listed(value)}", f"is a base for {_listed(value)}"
    return _YES_NO[key, value]


def _text(record, rng):
    keys = [key for key in STATED_KEYS[2:] if record[key] is not None]
    sentences = []
    if kind := record["kind"]:
        forms = [f"{record['name']} is a {kind}."]
        if "town" in keys and rng.random() < 0.8:
            keys.remove("town")
            name, town = record["name"], record["town"]
            forms = [f"{name} is a {kind} in {town}."] * 3 + [f"In {town} there is a {kind} called {name}."]
        sentences.append(rng.choice(forms))
    keys.sort(key=lambda key: STATED_KEYS.index(key) + rng.uniform(0, 3))
    while keys:
        size = rng.choice((1, 2, 2, 3))
        group, keys = keys[:size], keys[size:]
        said = _listed([rng.choice(_predicates(key, record[key])) for key in group])
        sentences.append(f"{'It' if sentences else record['name']} {said}.")
    return " ".join(sentences)


_TOWN_ROLE = r"(?:\b[Ii]n|\bvillage of) "
_DATE = rf"\b(\d\d?) ({'|'.join(MONTHS)}) (\d{{4}})\b|\b\d{{4}}-\d\d-\d\d\b"
_NUMBER = r"(?<![\d.,])(\d+(?:,\d{3})*(?:\.\d+)?)"
_NEGATION = r"(\b(?:no|not|lacks)\b(?: (?:take|allow|accept|welcome|have|come|with|a|its|own))* )?"


def _date(match):
    try:
        if match[1]:
            return dt.date(int(match[3]), MONTHS.index(match[2]) + 1, int(match[1]))
        return dt.date.fromisoformat(match[0])
    except ValueError:
        return match[0]


_READERS = {
    "opened": (_DATE, _date),
    "elevation": (_NUMBER + " metres", lambda match: Decimal(match[1].replace(",", ""))),
    "lake_distance": (_NUMBER + " km", lambda match: Decimal(match[1].replace(",", ""))),
    "kind": (rf"\b(?:{'|'.join(KINDS)})\b", lambda match: match[0]),
    "activities": (rf"\b(?:{'|'.join(ACTIVITIES)})\b", lambda match: match[0]),
    "pets": (_NEGATION + r"\b(?:pets?|dogs)\b", lambda match: not match[1]),
    "sauna": (_NEGATION + r"\b(?:sauna|steam room)\b", lambda match: not match[1]),
}


def faults(record, text):
    """What is wrong with a text, as `missing:key`, `added:key`, `wrong:key` and `repeated:key`. Empty if nothing."""
    found = []
    for key in ("name", "town"):
        if record.get(key):
            pattern = rf"({_TOWN_ROLE})?(?<!\w){re.escape(record[key])}(?!\w)"
            as_town = [bool(match[1]) for match in re.finditer(pattern, text)]
            found += _compare(key, as_town, [key == "town"])
            text = re.sub(pattern, "_", text)
    for key, (pattern, read) in _READERS.items():
        value = record.get(key)
        expected = [] if value is None else value if isinstance(value, list) else [value]
        found += _compare(key, [read(match) for match in re.finditer(pattern, text)], expected)
        text = re.sub(pattern, "_", text)
    if re.search(r"\d", text):
        found.append("added:number")
    if set(re.findall(r"\b[A-Z]\w*", text)) - {"It", "In"}:
        found.append("added:name")
    return found


def _compare(key, stated, expected):
    if any(value not in expected for value in stated):
        return [f"{'wrong' if expected else 'added'}:{key}"]
    if any(value not in stated for value in expected):
        return [f"missing:{key}"]
    return [f"repeated:{key}"] if len(stated) > len(expected) else []
