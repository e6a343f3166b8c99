"""One record as Python values, for code that looks at one at a time."""

import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

Attribute = tuple[str, str]
"""A key as the input spells it, and one clean, non-empty value. That may have several lines."""

ITEMS = "[]"
"""Stands in a key for a list that has several objects, as in `offers.[].price`. It is no part of the key's name."""

Record = tuple[Attribute, ...]
"""Attributes in input order. A key with several values stands several times."""


class Rejection(NamedTuple):
    """Why a row could not be read as a record."""

    code: Literal["unreadable", "too_large", "empty"]
    key: str | None = None

    @property
    def issue(self) -> str:
        return f"{self.code}:{self.key}" if self.key else self.code


class Example(NamedTuple):
    """A record with the texts that describe it."""

    id: str | int | None
    record: Record | Rejection
    references: tuple[str, ...]


def without_items(key: str) -> str:
    return key.replace(f".{ITEMS}", "").removeprefix(f"{ITEMS}.")


def list_around(key: str) -> str:
    """The outermost list of several objects that the key stands in, if any."""
    name, mark, _ = f".{key}.".partition(f".{ITEMS}.")
    return name + mark if mark else ""


def flat(attribute: Attribute) -> Attribute:
    """For those who know nothing of lists of objects, or of lines."""
    key, value = attribute
    return without_items(key), value.replace("\n", " ")


@lru_cache(maxsize=1 << 14)
def canonical_key(key: str) -> str:
    """One spelling for `eatType`, `eat_type` and `Eat Type`."""
    folded = unicodedata.normalize("NFKC", without_items(key)).casefold()
    return "".join(char for char in folded if not char.isspace() and char not in "_-./") or folded
