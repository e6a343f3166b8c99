"""The words that a key's values have beside their own: from a shared list, and from the key's `say` and `forms`."""

from typing import Any

from treeplan.phrases.book import ANY_WORDS, SAY, SAY_LAST, WHOLE_VALUE, Entries, Key
from treeplan.phrases.values.base import ValueType
from treeplan.phrases.values.texts import Text


class WordList:
    def __init__(self, shared: Entries | None, key: Key, type: ValueType) -> None:
        tables = {SAY: key.say, SAY_LAST: key.say_last, **key.forms}
        own = [
            Entries({value: {form: words} for value, words in table.items()}) for form, table in tables.items() if table
        ]
        self.lists = [shared, *own] if shared else own
        self.forms = frozenset(key.forms).union(*(each.forms for each in self.lists))
        self._patterns = shared.patterns if shared and isinstance(type, Text) else []
        self.has_patterns = bool(self._patterns)
        self._by_value: dict[Any, dict[str, str]] = {}
        """For a type that is not text: "1.0" and "1" are one number."""
        for entries in () if isinstance(type, Text) else self.lists:
            for text, entry in entries.items():
                self._by_value.setdefault(type.read_operand(text), {}).update(entry)

    def find(self, value: Any) -> dict[str, str]:
        """Its words by form. Empty if it is not listed."""
        if not isinstance(value, str):
            return self._by_value.get(value, {})
        found: dict[str, str] = {}
        for entries in self.lists:
            found |= entries.get(value) or entries.folded.get(value.casefold(), {})
        return found and {form: words.replace(WHOLE_VALUE, value) for form, words in found.items()}

    def has(self, value: Any) -> bool:
        """Whether all of it is listed, and not only what stands before a comma."""
        return bool(self.find(value) or (self.has_patterns and ", " not in value and self.by_pattern(value)))

    def by_pattern(self, text: str) -> dict[str, str]:
        """For the text up to its first comma: its own entry, or the first whose "..." fits. The rest follows."""
        head, comma, rest = text.partition(", ")
        if comma and (own := self.find(head)):
            return {form: words + comma + rest for form, words in own.items()}
        folded = head.casefold()
        for longest, pattern, entry in self._patterns:
            if longest in folded and (found := pattern.fullmatch(head)):
                return {
                    form: words.replace(ANY_WORDS, found[1], 1).replace(WHOLE_VALUE, head) + comma + rest
                    for form, words in entry.items()
                }
        return {}
