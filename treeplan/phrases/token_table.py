"""What each token of a phrasebook's network stands for. A model stores this table, and is always read by it."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from treeplan.text.vocabulary import SPECIALS, Vocabulary


class PhraseName(NamedTuple):
    """What tells a phrase from the others of its file, wherever it stands there."""

    section: str
    say: str
    conditions: str


class TokenTable(NamedTuple):
    """Each list is in the order of the network's embeddings."""

    phrases: list[PhraseName]
    values: list[str]
    """The values that the network can tell apart, each as its key, a space and itself. It sees no other."""
    keys: list[str]
    """Canonical."""

    @classmethod
    def from_json(cls, stored: Mapping[str, list]) -> "TokenTable":
        return cls([PhraseName(*name) for name in stored["phrases"]], stored["values"], stored["keys"])

    def vocabulary(self) -> Vocabulary:
        writable = SPECIALS + [f"<{json.dumps(name)}>" for name in self.phrases]
        return Vocabulary(writable + self.values, len(writable), ["", *self.keys])

    def places_among(self, names: Sequence[PhraseName]) -> list[int | None]:
        """For each phrase of the table, its place among `names`, or None. Equal names are paired in order."""
        places: dict[PhraseName, list[int]] = {}
        for place, name in enumerate(names):
            places.setdefault(name, []).append(place)
        return [places[name].pop(0) if places.get(name) else None for name in self.phrases]
