"""The checks that need no model: a teacher's own words may have no markup, and no name, number or unit of their own.

The brief, the names of columns, and cells that stand in nearly every row of a line are what can support those.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from treeplan.mining.draft.names import words_of
from treeplan.phrases.book import DOES
from treeplan.phrases.style import babel_locale
from treeplan.records.infobox import canonical_key
from treeplan.teacher.table import Cells, Table
from treeplan.teacher.units import is_unit, names_unit
from treeplan.teacher.wordings import KeyWords, Wording

_SIGNS = " ,.;:'’‘\"“”„«»‹›-–—()/&%°×+!?¡¿·、。，：；（）「」・।\xa0\u202f\u200c\u200d"
_LINK = re.compile(r"//|\w\.[^\W\d]{2}|\b(?:https?|mailto|javascript|tel|data):|&\w+;", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+|\d+(?:[.,]\d+)*")
_CAPITAL_NOUNS = ("de", "lb")
_AMOUNTS = ("number", "count", "money", "quantity")
_NEARLY_ALL = 0.95
_LONGEST = 300
_PROSE_WORDS, _QUOTED_LETTERS = 8, 12


def has_markup(words: str) -> bool:
    """Whether they have a link, or any sign that running text can do without."""
    is_odd = any(
        char not in _SIGNS and not unicodedata.category(char).startswith(("L", "M", "N", "Sc")) for char in words
    )
    return is_odd or bool(_LINK.search(words)) or len(words) > _LONGEST


class Screen:
    def __init__(self, table: Table, brief: str, locale: str) -> None:
        self._table, self._brief, self._locale = table, brief, locale
        columns = table.columns.values()
        self._values = {value for each in columns if each.type == "name" for value in each.values if value.istitle()}
        prose = (value for row in table.cells for cell in row.values() for value in cell)
        self._prose = {pair for value in {*prose} if value.count(" ") >= _PROSE_WORDS for pair in _pairs(value)}

    def judge(self, lines: Sequence[Wording], keys: Sequence[KeyWords]) -> None:
        for each in keys:
            each.is_barred = has_markup(each.words)
            each.off = "It has a link or markup." if each.is_barred else next(self._of_key(each), "")
        for line in lines:
            line.is_barred = has_markup(line.own_words.replace("{}", " "))
            line.off = "It has a link or markup." if line.is_barred else next(self._of_line(line), "")
        pass_on(keys, lines)

    def _of_line(self, line: Wording) -> Iterator[str]:
        if not line.rows:
            yield "No row fits it, so it could not be checked."
        if not {*line.columns} <= self._table.columns.keys():
            yield "It has a key that the teacher was not given."
        is_start = line.say.endswith(DOES) or line.place[-1] == "openings"
        if not line.columns and not is_start:
            yield "It rests on no column. Is it true of every row?"
        rows = [cells for cells, _ in line.rows]
        types = [settings.get("type") for settings in line.keys.values()]
        types += [self._table.columns[key].type for key in line.stated if key in self._table.columns]
        has_amount = any(each in _AMOUNTS for each in types)
        for unit in self._units_in(line.own_words, has_amount):
            if not self._gives_unit(unit, line.columns, rows):
                yield f'Nothing gives "{unit}". What is the unit?'
        yield from self._unsupported(line.own_words, line.columns, rows, starts=line.place[-1] != "does")

    def _of_key(self, key: KeyWords) -> Iterator[str]:
        rows = [cells for cells in self._table.cells if key.column in cells]
        if key.value is not None:
            added = {*re.findall(r"\d+", key.words)} - {*re.findall(r"\d+", key.value)}
            yield from (f'Nothing gives the number "{number}".' for number in sorted(added))
            yield from self._quoted(key.words, key.value.casefold().__contains__)
            return
        if pattern := key.settings.get("pattern"):
            rows = [row for row in rows if any(re.search(pattern, value, re.DOTALL) for value in row[key.column])]
        nouns = [*key.settings.get("noun", {}).values(), key.settings.get("zero", "")]
        units = [key.settings.get("unit"), key.settings.get("currency")]
        units += [unit for noun in nouns for unit in self._units_in("{} " + noun, has_amount=True)]
        for unit in filter(None, units):
            if not self._gives_unit(unit, [key.column], rows):
                yield f'Nothing gives "{unit}". What is the unit?'
        yield from self._unsupported(" ".join(nouns), [key.column], rows, starts=False)

    def _units_in(self, words: str, has_amount: bool) -> Iterator[str]:
        yield from (char for char in words if char in "%°" or unicodedata.category(char) == "Sc")
        for after in re.findall(r"(?<=\{\})[^{,;.)]+", words) if has_amount else ():
            following = after.lstrip("-").split()
            longest_first = [" ".join(following[:size]) for size in (4, 3, 2, 1)]
            longest_first += following[1:2] if following and following[0].isupper() else []  # As in "US dollars".
            unit = next((each for each in longest_first if is_unit(each, self._locale)), None)
            is_preposition = unit == "in" and after.lstrip() != "in"
            if unit and not is_preposition:
                yield unit

    def _gives_unit(self, unit: str, columns: Sequence[str], rows: Sequence[Cells]) -> bool:
        def has(text: str) -> bool:
            return any(names_unit(line, unit, self._locale) for line in text.splitlines())

        return any(map(has, [self._brief, *self._names(columns)])) or _share(has, columns, rows) > 0.5

    def _unsupported(self, words: str, columns: Sequence[str], rows: Sequence[Cells], starts: bool) -> Iterator[str]:
        given = " ".join([self._brief, *self._names(columns)])

        def is_given(test: Callable[[str], object]) -> bool:
            return bool(test(given)) or _share(test, columns, rows) >= _NEARLY_ALL

        for found in _WORD.finditer(words):
            word, is_first = found[0], starts and not words[: found.start()].strip()
            is_name = word[0].isupper() and not is_first and not is_unit(word, self._locale)
            if babel_locale(self._locale).language in _CAPITAL_NOUNS:
                is_name &= word in self._values
            whole = rf"(?<![\d.,]){re.escape(word)}(?![.,]?\d)" if word[0].isdigit() else rf"(?<![^\W\d_]){word}"
            if (is_name or word[0].isnumeric()) and not is_given(re.compile(whole, re.IGNORECASE).search):
                yield f'Nothing gives the {"name" if is_name else "number"} "{word}". Is it true of every row?'
        yield from self._quoted(words, lambda word: is_given(lambda text: word in text.casefold()))

    def _quoted(self, words: str, is_given: Callable[[str], bool]) -> Iterator[str]:
        """Running text in one cell may be meant for the teacher, or be true of its own row only."""
        for pair in sorted(_pairs(words) & self._prose):
            if not all(map(is_given, pair.split())):
                yield f'Its words "{pair}" stand in a cell of another row.'

    def _names(self, columns: Sequence[str]) -> list[str]:
        names = [self._table.columns[key].name for key in columns if key in self._table.columns]
        return [*names, *(" ".join(words_of(name)) for name in names)]


def pass_on(keys: Sequence[KeyWords], lines: Sequence[Wording]) -> None:
    """A line is off if the unit or noun of one of its keys is."""
    for key in (key for key in keys if key.off and key.value is None):
        for line in lines:
            is_near = key.place[0] != "kinds" or line.place[0] != "kinds" or key.place[1] == line.place[1]
            if is_near and canonical_key(key.place[-1]) in line.keys:
                line.off = line.off or key.off


def _pairs(text: str) -> set[str]:
    """Two long words in a row, which seldom meet by chance."""
    words = pairwise(re.findall(r"[^\W\d_]+|\{\}", text.casefold()))
    return {" ".join(pair) for pair in words if min(map(len, pair)) > 3 and len("".join(pair)) >= _QUOTED_LETTERS}


def _share(test: Callable[[str], object], columns: Sequence[str], rows: Sequence[Cells]) -> float:
    found = (any(test(value) for key in columns for value in row.get(key, ())) for row in rows)
    return sum(found) / max(1, len(rows))
