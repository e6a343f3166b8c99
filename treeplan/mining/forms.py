"""What each slot of a pattern takes: any value, a number, the first few of a list, or known values in a form."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median_high

from treeplan.mining.mined import NUMBER, KeyStyle
from treeplan.mining.segments import Segment
from treeplan.mining.sentences import Quote
from treeplan.mining.style import Habits
from treeplan.phrases.values.texts import BARE_NUMBER

_AS_IT_IS = 0.7
"""A slot takes any value if this share of its values stand there unchanged."""
_FEW_VALUES = 40
_CUT = 0.4
"""A list is partial if texts cut this share of the long ones."""

Table = dict[str, str]


class Forms:
    def __init__(self, segments: Sequence[Segment], styles: dict[str, KeyStyle], habits: Habits) -> None:
        self._styles = styles
        joined = {
            key: sum(n for gap, n in gaps.items() if habits.conjunction in gap) for key, gaps in habits.joins.items()
        }
        self._paths = {
            k for k, gaps in habits.joins.items() if habits.conjunction and gaps[habits.comma,] > max(2, 5 * joined[k])
        }
        self._beside: dict[tuple[str, int, str], list[Quote]] = defaultdict(list)
        """The quotes of a key that have a word on one side."""
        for segment in segments:
            words = ["", *segment.words, ""]
            for place, item in enumerate(segment.items):
                for side in (-1, 1) if item.quotes else ():
                    self._beside[item.quotes[0].key, side, words[place + 1 + side]] += item.quotes
        quotes: dict[str, list[bool]] = defaultdict(list)
        for (key, _, _), own in self._beside.items():
            quotes[key] += map(self.is_as_it_is, own)
        values = Counter(key for key, _ in {quote[:2] for own in self._beside.values() for quote in own})
        self._few = {key for key, count in values.items() if count <= _FEW_VALUES}
        self._stems: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for quote in (quote for own in self._beside.values() for quote in own):
            self._stems[quote.key, quote.value.casefold()][quote.surface[:3].casefold()] += 1
        self._changes = {key: sum(own) < 0.85 * len(own) and own.count(False) > 40 for key, own in quotes.items()}

    def is_as_it_is(self, quote: Quote) -> bool:
        style, value = self._styles[quote.key], quote.value.casefold()
        return quote.is_plain or quote.surface in (style.say.get(value), style.say_last.get(value))

    def table(self, uses: Sequence[Segment], place: int) -> tuple[str, Table] | None:
        """A name and the words for each value, if the slot changes its values. A form belongs to the word beside it."""
        quotes, words = [quote for use in uses for quote in use.items[place].quotes], ["", *uses[0].words, ""]
        changed = sum(not self.is_as_it_is(quote) for quote in quotes)
        if changed < max(
            2 if self._changes[quotes[0].key] else 6 if quotes[0].key in self._few else math.inf,
            (1 - _AS_IT_IS) * len(quotes),
        ):
            return None
        options = [(words[place] if words[place].isalpha() else "own", _table(quotes)[0])]
        for side in -1, 1:
            word = words[place + 1 + side]
            table, agreement = _table(self._beside[quotes[0].key, side, word])
            if (
                word.isalpha()
                and agreement >= 0.8
                and sum(table.get(v) == s for v, s in options[0][1].items()) >= 0.8 * len(options[0][1])
            ):
                options.append((word, table | options[0][1]))
        name, table = max(options, key=lambda option: len(option[1]))
        # A rare synonym may have needed the words around it.
        stems = {value: self._stems[quotes[0].key, value] for value in table}
        return name, {
            v: words for v, words in table.items() if stems[v][words[:3].casefold()] >= stems[v].total() / 5
        } or table

    def options(self, uses: Sequence[Segment], place: int) -> list[str]:
        """What stands after the key in the slot, but for its form."""
        lists = [(use.items[place].quotes, use.text.values) for use in uses]
        key = lists[0][0][0].key
        numbers = [bool(BARE_NUMBER.fullmatch(quotes[0].value)) for quotes, _ in lists]
        long = [(len(quotes), len(record[key])) for quotes, record in lists if len(record[key]) > 1]
        first = max(3, median_high([said for said, _ in long] or [0]))
        too_long = [said < had for said, had in long if had > first]
        is_partial = len(too_long) > 2 and sum(too_long) >= _CUT * len(too_long)
        if key in self._paths:  # "Athens, Greece" is no list, and the record does not say which part comes first.
            first, is_partial = 1, True
        return [NUMBER] * (sum(numbers) >= 0.9 * len(numbers)) + [f"first {first}"] * is_partial

    def name(self, key: str, word: str, table: Table) -> str:
        """Enter the table among its key's forms, once."""
        forms = self._styles[key].forms
        if same := [name for name, known in forms.items() if known == table]:
            return same[0]
        name = next(
            name for name in (word, *(f"{word}{n}" for n in range(2, len(forms) + 3))) if name not in (*forms, NUMBER)
        )
        forms[name] = table
        return name


def _table(quotes: Sequence[Quote]) -> tuple[Table, float]:
    """The commonest words for each value, and the share of the quotes that have them."""
    surfaces: dict[str, Counter[str]] = defaultdict(Counter)
    for quote in quotes:
        surfaces[quote.value.casefold()][quote.surface] += 1
    table = {
        value: own.most_common(1)[0] for value, own in sorted(surfaces.items()) if own.total() >= len(quotes) / 100
    }
    # Words that are another value's have dropped a part of this one.
    table = {
        v: e
        for v, e in table.items()
        if not any(o in v and o != v and e[0].casefold().startswith(s.casefold()) for o, (s, _) in table.items())
    }
    return {value: surface for value, (surface, _) in table.items()}, sum(n for _, n in table.values()) / max(
        1, len(quotes)
    )
