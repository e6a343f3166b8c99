"""How a phrasebook's language joins, spells and suits its words. The defaults come from its locale."""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from babel import Locale
from msgspec import Struct

PARAGRAPH_BREAK = "\n\n"
JOINTS = ("stop", "ending", "comma", "conjunction", "last_conjunction", "capitals")
"""The settings that an output can have of its own."""
ADDED_TO = ("takes_a", "takes_an", "not_articles")
"""A file's entries for these stand beside the language's own."""


class Style(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    locale: str = "en"
    stop: str = ". "
    ending: str = "."
    """What follows the last sentence."""
    comma: str = ", "
    conjunction: str = " and "
    last_conjunction: str = " and "
    """In a list of three or more."""
    space: str = " "
    capitals: bool = True
    articles: bool = False
    """Whether English "a" and "an" are made to suit the next word."""
    takes_a: tuple[str, ...] = ()
    takes_an: tuple[str, ...] = ()
    not_articles: tuple[str, ...] = ()
    months: tuple[str, ...] = ()
    days: tuple[str, ...] = ()
    date_prepositions: tuple[str, ...] = ()
    """Before a day, a month and a year."""
    period: tuple[str, ...] = ("{}–{}", "{}–")
    """One that has ended, and one that lasts."""
    until_now: tuple[str, ...] = ()
    ordinals: dict[str, str] = {}
    verbs: tuple[str, ...] = ()
    """Clauses in a row that begin with one of these say it once."""
    negations: tuple[str, ...] = ()

    @property
    def babel(self) -> Locale:
        return babel_locale(self.locale)

    @property
    def joint_lengths(self) -> tuple[int, int, int, int]:
        """How many characters of joints one more clause adds to a sentence of none, one, two, and three or more."""
        return (
            0,
            len(self.conjunction),
            len(self.comma + self.last_conjunction) - len(self.conjunction),
            len(self.comma),
        )

    def listed(self, items: Sequence[str]) -> str:
        """Items that hold commas stand between semicolons."""
        if len(items) < 3:
            return self.conjunction.join(items)
        if self.comma == ", " and any(", " in item for item in items):
            return "; ".join(items[:-1]) + ";" + self.conjunction.removeprefix(",") + items[-1]
        return self.comma.join(items[:-1]) + self.last_conjunction + items[-1]


@cache
def babel_locale(name: str) -> Locale:
    """Raises ValueError or UnknownLocaleError."""
    return Locale.parse(name.replace("-", "_"))


def with_defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    """A file's settings over those of its locale."""
    locale = babel_locale(given.get("locale", "en"))
    joints = {name: pattern.format("", "") for name, pattern in locale.list_patterns["standard"].items()}
    usual = {"comma": joints["middle"], "conjunction": joints["2"], "last_conjunction": joints["end"]}
    usual |= _languages().get(locale.language, {})
    if "conjunction" in given:
        usual["last_conjunction"] = given["conjunction"]
    usual["ending"] = given.get("stop", usual.get("stop", ".")).rstrip()
    added = {name: [*usual.get(name, ()), *given[name]] for name in ADDED_TO if name in given}
    return {**usual, **given, **added}


@cache
def _languages() -> dict[str, Any]:
    return tomllib.loads((files("treeplan.phrases") / "languages.toml").read_text("utf-8"))
