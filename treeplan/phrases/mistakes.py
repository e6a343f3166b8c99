"""All the mistakes of a phrasebook. The parser stops at the first, so that one is taken out and the rest read again."""

import re
from copy import deepcopy
from typing import Any

from treeplan.phrases.book import SECTIONS, Phrasebook, as_tuple
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.source import FileMistake, Source

MOST_MISTAKES = 50
_NAMING = ("keys", "types", "words", "parts", "claims")
"""The tables whose entries other lines name."""


def read_or_mistakes(source: Source) -> tuple[Phrasebook | None, list[FileMistake]]:
    """The phrasebook if it has no mistake, or else its mistakes in the order of their lines."""
    if mistakes := _of_toml(source):
        return None, mistakes
    rest, spoilt = _Rest(source), set[str]()
    rest.data = source.table()
    for _ in range(2 * MOST_MISTAKES):
        try:
            book = parse_phrasebook(rest)
        except FileMistake as mistake:
            is_about_a_whole_list = len(mistake.place) == 1 and mistake.place[0] in (*SECTIONS, "kinds")
            is_taken_out = take_out(rest.data, mistake.place)
            if not mistakes or (is_taken_out and not is_about_a_whole_list and not _follows_from(mistake, spoilt)):
                mistakes.append(mistake)
            if not is_taken_out or len(mistakes) == MOST_MISTAKES or mistake.place == ("format",):
                break
            spoilt.update(_spoilt_by(mistake.place))
        else:
            if not mistakes:
                return book, []
            break
    return None, sorted(mistakes, key=_file_and_line)


class _Rest(Source):
    """The same text, for the numbers of its lines, with less in it."""

    data: dict[str, Any]

    def table(self) -> dict[str, Any]:
        return deepcopy(self.data)


def _of_toml(source: Source) -> list[FileMistake]:
    """The first in each file, and then the first clash between files."""
    found = [mistake for file in source if (mistake := _unreadable(Source([file])))]
    return found or list(filter(None, [_unreadable(source)]))


def _unreadable(source: Source) -> FileMistake | None:
    try:
        source.table()
    except FileMistake as mistake:
        return mistake
    return None


def take_out(table: dict[str, Any], place: tuple[str, ...]) -> bool:
    """Remove the setting or the phrase that `place` leads to. Returns whether there was one."""
    name, *below = place
    if name not in table:
        return False
    if below and isinstance(table[name], dict) and take_out(table[name], tuple(below)):
        return True
    entries = table[name] if isinstance(table[name], list) else []
    if wrong := [entry for entry in entries if below and below[0] in _wordings(entry)]:
        entries.remove(wrong[0])
    else:
        del table[name]
    return True


def _wordings(entry: object) -> list[str]:
    """An entry with no `say` is known by its first value."""
    given = entry.get("say", next(iter(entry.values()), "")) if isinstance(entry, dict) else entry
    return list(map(str, as_tuple(given)))


def _spoilt_by(place: tuple[str, ...]) -> tuple[str, ...]:
    """The name of the key, word list, part or kind that is no longer as its author meant it."""
    kind, inner = (place[1:2], place[2:]) if place[0] == "kinds" else ((), place)
    if len(inner) > 1 and inner[0] in _NAMING:
        return inner[1:2]
    return kind if {*inner}.isdisjoint(SECTIONS) else ()


def _follows_from(mistake: FileMistake, spoilt: set[str]) -> bool:
    """Whether it is in a spoilt kind, or about a spoilt thing: with its type gone, a date has no form "year"."""
    cause = re.split(r", line \d+: ", mistake.cause, maxsplit=1)[-1]
    is_in_kind = mistake.place[0] == "kinds" and not spoilt.isdisjoint(mistake.place[1:2])
    return is_in_kind or any(re.search(rf'^"?{each}\b|["<]{each}[">]', cause) for each in map(re.escape, spoilt))


def _file_and_line(mistake: FileMistake) -> tuple[str, int]:
    name, line, _ = re.split(r", line (\d+): ", mistake.cause, maxsplit=1)
    return name, int(line)
