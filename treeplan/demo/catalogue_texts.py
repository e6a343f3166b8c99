"""Reference texts for the made-up catalogue, varied in order and wording so that there is something to learn."""

import random
from collections.abc import Mapping

_PRICED = ("has prices of {}", "has a price range of {}", "charges {}")
_STARRED = ("is rated {}", "has a customer rating of {}")

# What can follow the restaurant's name, or "It". A key's own entry serves the values that have none.
_PREDICATES: dict[str | tuple[str, str], tuple[str, ...]] = {
    "food": ("serves {} food", "offers {} food", "serves {} cuisine"),
    ("food", "Fast food"): ("serves fast food", "offers fast food"),
    "priceRange": _PRICED,
    ("priceRange", "cheap"): ("is cheap", "has cheap prices", "is in the cheap price range"),
    ("priceRange", "moderate"): ("has moderate prices", "is moderately priced", "is in the moderate price range"),
    ("priceRange", "high"): ("has high prices", "is expensive", "is in the high price range"),
    "customer rating": _STARRED,
    ("customer rating", "low"): ("has a low customer rating", "has low ratings"),
    ("customer rating", "average"): ("has an average customer rating", "has average ratings"),
    ("customer rating", "high"): ("has a high customer rating", "is highly rated"),
    "area": ("is in the {}", "is located in the {}"),
    ("area", "riverside"): ("is on the riverside", "is in the riverside area", "is by the river"),
    ("familyFriendly", "yes"): ("is family friendly", "welcomes children", "is kid friendly"),
    ("familyFriendly", "no"): ("is not family friendly", "is not kid friendly", "is for adults only"),
    "near": ("is near {}", "is close to {}", "can be found near {}"),
}


def write_text(record: Mapping[str, str], rng: random.Random) -> str:
    """A text that states every attribute once, and nothing else."""
    facts = dict(record)
    name, kind = facts.pop("name"), facts.pop("eatType", None)
    sentences = [_opening(name, kind, facts, rng)] if kind else []
    keys = sorted(facts, key=lambda key: list(record).index(key) + rng.uniform(0, 3))
    predicates = [rng.choice(_PREDICATES.get((key, facts[key])) or _PREDICATES[key]).format(facts[key]) for key in keys]
    while predicates:
        size = rng.choice((1, 2, 2, 3))
        (*first, last), predicates = predicates[:size], predicates[size:]
        joined = f"{', '.join(first)} and {last}" if first else last
        sentences.append(f"{'It' if sentences else name} {joined}.")
    return " ".join(sentences)


def _opening(name: str, kind: str, facts: dict[str, str], rng: random.Random) -> str:
    """The first sentence. What it states is taken out of `facts`."""
    if facts.get("food", "Fast food") != "Fast food" and rng.random() < 0.4:
        kind = f"{facts.pop('food')} {kind}"
    kind = f"{'an' if kind[0] in 'AEIOU' else 'a'} {kind}"
    place = ""
    if "area" in facts and rng.random() < 0.6:
        place += " on the riverside" if facts.pop("area") == "riverside" else " in the city centre"
    if "near" in facts and rng.random() < 0.5:
        place += f" near {facts.pop('near')}"
    forms = [f"{name} is {kind}{place}."] * 4 + [f"There is {kind} called {name}{place}."]
    if place:
        forms.append(f"{place[1].upper()}{place[2:]} is {kind} called {name}.")
    return rng.choice(forms)
