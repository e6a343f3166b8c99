"""The values of one column, and a way to try settings on them with the readers that a night will use."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

import msgspec

from treeplan.phrases.book import Key, Phrasebook
from treeplan.phrases.values.fields import FieldReader

Settings = dict[str, Any]
"""A key's table, as it stands under [keys]."""

NEARLY_ALL = 0.9
"""The share of a column's values that must agree on its type or its look."""


class Reading(NamedTuple):
    """One way to read a column."""

    settings: Settings
    doubt: str = ""
    """What the values leave open, as a question. The settings keep what hangs on it unsaid."""


@dataclass(frozen=True)
class Column:
    name: str
    values: Counter[str]
    """Without markup and placeholders."""
    book: Phrasebook
    """It has no phrases: only the locale and the placeholders."""
    today: date

    def reader(self, settings: Mapping[str, Any]) -> FieldReader:
        return FieldReader(self.book, msgspec.convert({"name": "value", **settings}, Key), self.today)

    def read(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Each value that is of the type, and what it reads as."""
        read = self.reader(settings).type.read
        return {text: value for text in self.values if (value := read(text)) is not None}

    def share(self, test: Callable[[str], object]) -> float:
        return sum(count for text, count in self.values.items() if test(text)) / max(1, self.values.total())

    def unread(self, read: Mapping[str, Any], least: float) -> list[str] | None:
        """The words that stand in for a missing number or date, such as "on request". None if too little was `read`."""
        words = [text for text in self.values if text not in read and not any(map(str.isdigit, text))]
        stand_ins = words if len(words) <= 3 <= len(read) else []
        rest = self.values.total() - sum(self.values[text] for text in stand_ins)
        if not read or sum(self.values[text] for text in read) < least * rest:
            return None
        return [text for text in stand_ins if self.values[text] > 1]
