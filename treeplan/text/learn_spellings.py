"""Learn how the texts spell a key's dates, numbers and yes/no values."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from treeplan.text.spelling import DATE, DAY, MONTH, NUMBER, TRUTH, YEAR, Spelling
from treeplan.text.tokens import is_punctuation, split

Uses = Sequence[tuple[str, str]]
"""Values of one key, each with a text about its record."""

_ENOUGH = 3000
_REACH = 5


class _Sighting(NamedTuple):
    """The words around a date's year in a text."""

    date: re.Match[str]
    text: str
    words: list[str]
    ends: list[int]


def learn_spellings(uses: Mapping[str, Uses]) -> dict[str, Spelling]:
    sightings = {key: list(_sight_dates(found[:_ENOUGH])) for key, found in uses.items()}
    # All keys share the names of months and days, so that a rare key has all twelve.
    everywhere = [sighting for found in sightings.values() for sighting in found]
    months, days = _month_names(everywhere), _day_names(everywhere)
    spellings = {}
    for key, found in uses.items():
        if sum(value.casefold() in TRUTH for value, _ in found) >= 0.98 * len(found):
            spellings[key] = Spelling(boolean=True)
        elif template := _date_template(sightings[key], months, days):
            spellings[key] = Spelling(date=template, months=months, days=days)
        else:
            spellings[key] = _number_style(found[:_ENOUGH])
    return spellings


def _number_style(uses: Uses) -> Spelling:
    numbers = [(value, text) for value, text in uses if NUMBER.fullmatch(value)]
    marks = [("", "."), (",", "."), ("", ","), (".", ","), (" ", ","), (" ", "."), ("'", ".")]
    styles = [Spelling(thousands=thousands, point=point) for thousands, point in marks]
    best = max(styles, key=lambda style: sum(style.apply(value) in text for value, text in numbers))
    changed = sum(value not in text and best.apply(value) in text for value, text in numbers)
    return best if changed >= 3 else Spelling()


def _sight_dates(uses: Uses) -> Iterator[_Sighting]:
    for value, text in uses:
        if (date := DATE.fullmatch(value)) and text.count(date[1]) == 1:
            words, ends = split(text)
            if date[1] in words:
                year = words.index(date[1])
                around = slice(max(0, year - _REACH), year + _REACH)
                yield _Sighting(date, text, words[around], ends[around])


def _month_names(sightings: list[_Sighting]) -> dict[str, str]:
    """For each month, the word that stands near the year in that month and hardly in any other."""
    by_month: dict[str, Counter[str]] = defaultdict(Counter)
    for sighting in sightings:
        by_month[sighting.date[2]].update(dict.fromkeys(sighting.words, 1))
    overall = sum(by_month.values(), Counter[str]())
    names = {}
    for month, counts in sorted(by_month.items()):
        word = max(counts, key=lambda word: (counts[word] ** 2 / overall[word], word))
        if counts[word] >= 2 and not is_punctuation(word):
            names[month] = word
    return names


def _day_names(sightings: list[_Sighting]) -> dict[str, str]:
    """For each day, its commonest form: "2", "02" or "2nd"."""
    by_day: dict[str, Counter[str]] = defaultdict(Counter)
    for sighting in sightings:
        day = sighting.date[3]
        by_day[day].update(word for word in sighting.words if re.fullmatch(rf"0?{int(day)}\D{{0,2}}", word))
    return {day: counts.most_common(1)[0][0] for day, counts in sorted(by_day.items()) if counts}


def _date_template(sightings: list[_Sighting], months: dict[str, str], days: dict[str, str]) -> list[str]:
    templates: Counter[tuple[str, ...]] = Counter()
    for date, text, words, ends in sightings:
        fields = {date[1]: YEAR, months.get(date[2]): MONTH, days.get(date[3]): DAY}
        places = [place for place, word in enumerate(words) if word in fields]
        if len(places) == 3 == len({words[place] for place in places}):
            first, second, third = places
            gaps = [text[ends[a] : ends[b] - len(words[b])] for a, b in ((first, second), (second, third))]
            templates[fields[words[first]], gaps[0], fields[words[second]], gaps[1], fields[words[third]]] += 1
    if templates.total() < max(3, len(sightings) / 4):
        return []
    return list(templates.most_common(1)[0][0])
