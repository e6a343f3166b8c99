"""How the texts write each key's values, and which keys go together."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean

from treeplan.mining.mined import KeyStyle
from treeplan.mining.sentences import Item, Quote, Text
from treeplan.mining.style import Habits
from treeplan.phrases.values.texts import BARE_NUMBER, without_aside
from treeplan.text.spelling import DAY, MONTH, YEAR, Spelling

_MOSTLY = 0.7
_LISTED = 60
"""The most values of a key that the file spells out."""
_STRANGERS = 0.15
"""A table has several kinds of record if this share of the pairs of keys that ought to meet never do, beyond luck."""


def key_styles(
    texts: Sequence[Text], names: dict[str, str], spellings: dict[str, Spelling], habits: Habits, subject: str
) -> dict[str, KeyStyle]:
    slots: dict[str, list[Item]] = defaultdict(list)
    values: dict[str, list[str]] = defaultdict(list)
    for text in texts:
        for key, own in text.values.items():
            values[key] += own
        for item in (item for sentence in text.sentences for item in sentence if item.quotes):
            slots[item.quotes[0].key].append(item)
    companies, styles = _companies(texts, subject), {}
    for key, name in names.items():
        quotes, spelling = [quote for item in slots[key] for quote in item.quotes], spellings[key]
        plain = [quote for quote in quotes if quote.is_plain]
        is_lower = habits.capitals and _mostly(
            [q.surface.islower() for q in plain if not q.value.islower() and q.value.lower() != q.value.upper()]
        )
        is_run_on = _mostly([not gap or gap == ("<->",) for gap in habits.joins[key].elements()])
        with_units = [any(map(str.isdigit, value)) and not BARE_NUMBER.fullmatch(value) for value in values[key]]
        is_quoted = (
            _mostly([quote.is_plain for quote in quotes])
            and bool(habits.joins[key])
            and len(set(values[key])) <= _LISTED
        )
        last, others = ([q for item in slots[key] for q in item.quotes[part]] for part in (slice(-1, None), slice(-1)))
        is_listed = key != subject and len(set(values[key])) <= _LISTED
        recased = [quote for quote in plain if is_listed and quote.surface == quote.value.lower()]
        say = _usual_words(others or last if is_quoted else plain if recased else [], is_lower)
        say = {value: words for value, words in say.items() if is_quoted or words == value}
        say_last = _usual_words(last, is_lower, beside=say) if is_quoted else {}
        styles[key] = KeyStyle(
            name,
            case="lower" if is_lower else "keep",
            say=say,
            say_last=say_last,
            brackets=not _mostly([q.surface[-1] != ")" for q in plain if without_aside(q.value) != q.value], share=0.6),
            bare_numbers=key == subject
            or not (_mostly(with_units) and not any(map(BARE_NUMBER.fullmatch, values[key]))),
            date="".join({YEAR: "{year}", MONTH: "{month}", DAY: "{day}"}.get(part, part) for part in spelling.date)
            if len(spelling.months) == 12
            else "",
            thousands=spelling.thousands,
            point=spelling.point,
            join=" " if is_run_on else None,
            order=_list_order(slots[key]) if is_run_on else (),
            company=companies.get(key, ()),
        )
    return styles


def _mostly(answers: Sequence[bool], share: float = _MOSTLY) -> bool:
    return len(answers) > 1 and sum(answers) >= share * len(answers)


def _usual_words(quotes: Sequence[Quote], is_lower: bool, beside: dict[str, str] | None = None) -> dict[str, str]:
    """The values whose commonest words are not the ones that they would get anyway."""
    surfaces: dict[str, Counter[str]] = defaultdict(Counter)
    for quote in quotes:
        surfaces[quote.value][quote.surface] += 1
    words = {}
    for value, own in sorted(surfaces.items()):
        [(surface, count)] = own.most_common(1)
        anyway = (beside or {}).get(value.casefold(), value.lower() if is_lower else value)
        if (
            count > max(2, own.total() / 2)
            and surface not in (anyway, without_aside(anyway))
            and not any(map(str.isdigit, value))
        ):
            words[value.casefold()] = surface
    return words


def _list_order(slots: Sequence[Item]) -> tuple[str, ...]:
    places: dict[str, list[float]] = defaultdict(list)
    for quotes in (item.quotes for item in slots if len(item.quotes) > 1):
        for place, quote in enumerate(quotes):
            places[quote.value.casefold()].append(place / (len(quotes) - 1))
    known = [value for value, own in places.items() if len(own) > 1]
    return (
        tuple(sorted(known, key=lambda value: (fmean([*places[value], 0.5]), value))) if len(known) <= _LISTED else ()
    )


def _companies(texts: Sequence[Text], subject: str) -> dict[str, tuple[str, ...]]:
    """For each key, those that its subjects have too. Nothing if all records are of one kind."""
    subjects: dict[str, set[str]] = defaultdict(set)
    for text in texts:
        subjects[text.values.get(subject, [""])[0]].update(text.values.keys() - {subject})
    counts = Counter(key for keys in subjects.values() for key in keys)
    met = Counter(pair for keys in subjects.values() for pair in combinations(sorted(keys), 2))
    common = sorted(key for key, _ in counts.most_common(100))
    expected = {(a, b): n for a, b in combinations(common, 2) if (n := counts[a] * counts[b] / len(subjects)) >= 1}
    if len(expected) < 10 or fmean((pair not in met) - math.exp(-n) for pair, n in expected.items()) < _STRANGERS:
        return {}
    companies: dict[str, set[str]] = defaultdict(set)
    for keys in subjects.values():
        for key in keys:
            companies[key] |= keys
    # A key that most records have belongs to no kind.
    return {key: tuple(sorted(keys - {key})) for key, keys in companies.items() if counts[key] < len(subjects) / 3}
