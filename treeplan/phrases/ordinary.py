"""Finds the values of a column on which no rule can act, as most names are. They are written as they stand, unread.

This only saves time. When in doubt a value is not ordinary, and is read like any other.
"""

import re
from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.phrases.articles import ARTICLES
from treeplan.phrases.automaton import OPENING, SENTENCE, Automaton
from treeplan.phrases.book import Slot, Test
from treeplan.phrases.columns import Columns
from treeplan.phrases.conditions import LOOKING_INSIDE
from treeplan.phrases.expansion import Words
from treeplan.phrases.values.base import TRUTH
from treeplan.phrases.values.fields import MAX_CHARS
from treeplan.phrases.values.texts import Text
from treeplan.records.infobox import canonical_key

if TYPE_CHECKING:
    from treeplan.phrases.cells import Cell, KeyCells

_LETTER = "A-Za-zÀÁÆ-ÏÒ-ÖØ-Þàáã-öø-ÿĀ-įĹ-ňŊ-žА-яぁ-ゖァ-ヺ一-鿿"
"""Those that Arrow and Python put in the same lower case, and that do not stand in garbled text."""
_ORDINARY = rf"^[{_LETTER}0-9](?:(?:[{_LETTER}0-9 .,&’/+!%-]|'[{_LETTER} ])*[{_LETTER}0-9])?$"
_NUMBER_OR_CODE = rf"^[^{_LETTER}]*$|^\S*\d\d\d\S*$|^\S{{16,}}$|^www\.|\.0+$"
_SAMPLE = "zzyzx"


class _Rule(NamedTuple):
    cell: "Cell"
    odd: str
    named: pa.Array


class OrdinaryValues:
    """The keys that are `compared` with another have none."""

    def __init__(self, automaton: Automaton, named: Collection[str], compared: Collection[str]) -> None:
        self._automaton, self._named, self._compared = automaton, named, compared
        self._rule = cache(self._find_rule)

    def cell(self, key: "KeyCells") -> "Cell | None":
        """The one that stands for all of the key's ordinary values."""
        return rule.cell if (rule := self._rule(key)) else None

    def among(self, key: "KeyCells", columns: Columns, contents: np.ndarray) -> np.ndarray:
        rule, places = self._rule(key), columns.value_of[contents]
        assert rule
        values = columns.values.take(np.maximum(places, 0))
        is_odd = pc.or_(pc.match_substring_regex(values, rule.odd), pc.is_in(pc.utf8_lower(values), rule.named))
        is_short = columns.value_lengths[places] <= (key.reader.key.longest or MAX_CHARS)
        is_plain = pc.and_not(pc.match_substring_regex(values, _ORDINARY), is_odd)
        return np.asarray(is_plain) & is_short & (places >= 0)

    def _find_rule(self, key: "KeyCells") -> _Rule | None:
        reader, name = key.reader, canonical_key(key.reader.key.name)
        tests = [each for each in key.questions if isinstance(each, Test)]
        looks_inside = bool(reader.key.pattern) or reader.entries.has_patterns
        looks_inside |= any(test.form or test.operator.endswith(LOOKING_INSIDE) for test in tests)
        if not isinstance(reader.type, Text) or looks_inside or name in self._compared:
            return None
        cell, (before, after, may_open) = key.cell(reader.read([_SAMPLE])), self._neighbours(name)
        is_cut = any({*each.options} & {"short", "last", "lower"} for each in key.questions if isinstance(each, Slot))
        if is_cut or (self._automaton.book.style.articles and not before.isdisjoint(("a", "an"))):
            return None
        before |= set() if before.isdisjoint(ARTICLES) else {*ARTICLES}
        odd = [_NUMBER_OR_CODE, *map(_escaped, reader.separators)]
        odd += [f"^(?i:{_escaped(word)}) " for word in before] + [f" (?i:{_escaped(word)})$" for word in after]
        odd += [r"\p{Lu}"] * reader.type.is_lower + [r"^\p{Ll}"] * may_open
        named = {
            *self._named,
            *TRUTH,
            *reader.placeholders,
            *(value for each in reader.entries.lists for value in each),
        }
        named.update(each for test in tests for each in test.operands if isinstance(each, str))
        return _Rule(cell._replace(words=None), "|".join(odd), pa.array(map(str.casefold, named), pa.large_string()))

    def _neighbours(self, key: str) -> tuple[set[str], set[str], bool]:
        """The words that can stand before the key's slots and after them, and whether one can start a sentence."""
        automaton, before, after, may_open = self._automaton, set[str](), set[str](), False
        for step in np.unique(automaton.line_P):
            line = automaton.phrases[step]
            pieces = list(line.all_pieces())
            for at, (owner, piece) in enumerate(pieces):
                if not isinstance(piece, Slot) or piece.key != key:
                    continue
                after.update(
                    word.lower() for _, each in pieces[at:] if isinstance(each, Words) for word in each.text.split()[:1]
                )
                for other, each in reversed(pieces[:at]):
                    words = each.text.lower().split() if isinstance(each, Words) else []
                    before.update(re.findall(r"\w+$", " ".join(words)))
                    if words and other in (line, owner):
                        break
                else:
                    may_open |= automaton.role_P[step] in (OPENING, SENTENCE) and key != automaton.book.subject
        return before, after, may_open


def _escaped(text: str) -> str:
    return "".join(rf"\x{{{ord(char):x}}}" for char in text)
