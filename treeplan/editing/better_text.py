"""An editor's better text, in which a known key in braces is the record's value and `{{` is a brace."""

import difflib
import re
from collections.abc import Callable

from treeplan.editing.model_view import ModelView
from treeplan.records.infobox import Record, canonical_key

_BRACES = re.compile(r"\{\{|\}\}|\{([^{}]{1,200})\}")
_LIKE_A_KEY = 0.8
"""The similarity from which a name in braces is taken for a slip of a known key."""


def escape(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def names_in_braces(text: str) -> list[str]:
    return [match[1] for match in _BRACES.finditer(text) if match[1]]


def intended_key(name: str, model: ModelView) -> str | None:
    """The known key that a name in braces is, or looks like."""
    if (key := canonical_key(name)) in model.key_names:
        return key
    close = difflib.get_close_matches(key.partition("|")[0], list(model.key_names), 1, _LIKE_A_KEY)
    return close[0] if close else None


class BetterText:
    """`was_known` tells the keys that the model knew when the text was written."""

    def __init__(self, text: str, model: ModelView, was_known: Callable[[str], bool]) -> None:
        self._model, self._pieces, done = model, [""], 0
        self._values: dict[tuple[str, Record], str | None] = {}
        self.keys: list[str] = []
        """The canonical key that stands after each piece but the last."""
        for match in _BRACES.finditer(text):
            self._pieces[-1] += text[done : match.start()]
            name, done = match[1], match.end()
            if name and (intended_key(name, model) or was_known(canonical_key(name))):
                self.keys.append(canonical_key(name))
                self._pieces.append("")
            else:
                self._pieces[-1] += match[0] if name else match[0][0]
        self._pieces[-1] += text[done:]

    @property
    def own_words(self) -> str:
        return "\n".join(self._pieces)

    def unusable_key(self, record: Record) -> str | None:
        return next((key for key in self.keys if self._value(key, record) is None), None)

    def filled(self, record: Record) -> str:
        """For a record with no unusable key."""
        text = self._pieces[0]
        for key, piece in zip(self.keys, self._pieces[1:], strict=True):
            text = self._model.join(text, self._value(key, record) or "") + piece
        return text

    def _value(self, key: str, record: Record) -> str | None:
        if (key, record) not in self._values:
            self._values[key, record] = self._model.written(key, record) if key in self._model.key_names else None
        return self._values[key, record]
