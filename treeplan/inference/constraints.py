"""What a text must keep to."""

from collections.abc import Iterable
from typing import NamedTuple

from treeplan.records.infobox import canonical_key
from treeplan.settings import Steering
from treeplan.text.banned import says_banned


class Constraints(NamedTuple):
    """Steering, in canonical keys and with the model's own required keys filled in."""

    order: tuple[str, ...]
    required: frozenset[str]
    dropped: frozenset[str]
    max_chars: int | None = None
    ban: tuple[str, ...] = ()

    @classmethod
    def of(cls, steering: Steering, usual: Iterable[str]) -> "Constraints":
        order = tuple(dict.fromkeys(map(canonical_key, steering.order)))
        required = usual if steering.require is None else map(canonical_key, steering.require)
        dropped = frozenset(map(canonical_key, steering.drop_keys))
        return cls(order, frozenset([*required, *order]), dropped, steering.max_chars, steering.ban)

    def broken_by(self, text: str, values: Iterable[str]) -> list[tuple[str, str]]:
        """The faults of a text that is too long, or has a banned word outside the record's values."""
        faults = [("too_long", "")] * (len(text) > (self.max_chars or len(text)))
        return faults + [("banned", "")] * says_banned(text, values, self.ban)
