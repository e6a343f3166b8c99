"""What can change a text although no value that it quotes has changed: the date, and whether a tested key is known.

A night's fingerprints need only that much of a phrasebook, and a manifest stores it as a small phrasebook of its own.
"""

from collections.abc import Collection
from datetime import date
from typing import Any

import msgspec
import numpy as np

from treeplan.phrases.book import FORMAT_VERSION, Key, Phrasebook
from treeplan.phrases.conditions import TIMED
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.grammar import Grammars
from treeplan.phrases.source import Source
from treeplan.phrases.values.dates import TODAY
from treeplan.phrases.writing import to_toml
from treeplan.records.batch import Records
from treeplan.records.infobox import canonical_key

_READING = ("locale", "until_now", "null_values", "unknown_values", "templates")
"""The settings of a file that decide how a value is read."""


def timed_keys(book: Phrasebook) -> set[Key]:
    """Those of which the day decides a test, or whether the value is of its type."""
    found = set()
    for kind in book.kinds.values():
        tests = (test for line in kind.all_lines() if line.on for test in line.tests)
        found |= {kind.keys[test.key] for test in (*tests, *kind.only_if) if test.operator in TIMED}
        found |= {key for key in kind.keys.values() if TODAY in (key.min, key.max)}
    return found


def watch_file(book: Phrasebook, tested_columns: Collection[str]) -> str | None:
    """For the timed keys, and for those that are read from these columns. None if there are none."""
    timed = timed_keys(book)
    watched = [
        key
        for key in book.all_keys
        if key in timed or any(canonical_key(each) in tested_columns for each in key.columns)
    ]
    tables: dict[bytes, tuple[dict[str, Any], bool]] = {}
    for key in watched:
        table = _settings(key) | {"from": list(key.columns)}
        tables[msgspec.json.encode([table, key in timed])] = table, key in timed
    if not tables:
        return None
    settings = {f"k{number}": table for number, (table, _) in enumerate(tables.values())}
    states = [("present", "absent", *TIMED * is_timed) for _, is_timed in tables.values()]
    tests = [
        {"say": "-", "if": f"{name} is {state}"} for name, own in zip(settings, states, strict=True) for state in own
    ]
    words = {each["words"]: book.table["words"][each["words"]] for each in settings.values() if "words" in each}
    table = {name: book.table[name] for name in _READING if name in book.table}
    table |= {"format": FORMAT_VERSION, "subject": "k", "sentences": ["{k}"], "does": tests, "keys": settings}
    return "\n".join(line for line in to_toml(table | {"words": words}).splitlines() if line[:1] not in ("", "#"))


def _settings(key: Key) -> dict[str, Any]:
    """Those that differ from the defaults, and decide how a value is read."""
    usual, own = msgspec.to_builtins(Key(key.name)), msgspec.to_builtins(key)
    unused = {"company", *(() if key.listed else ("words", "say", "say_last", "forms"))}
    return {name: value for name, value in own.items() if value != usual[name] and name not in unused}


class Watch:
    def __init__(self, file: str, today: date) -> None:
        self._grammars = Grammars(parse_phrasebook(Source.of(file), is_stored=True), today)

    def __call__(self, records: Records) -> np.ndarray:
        """For each row, a number that changes when one of the results does. It is 0 where all the keys are absent."""
        numbers = np.zeros(len(records), np.uint64)
        for grammar, rows, cells, _ in self._grammars.read(records):
            for step, phrase in enumerate(grammar.automaton.phrases):
                is_usual = any(test.operator == "absent" for test in phrase.line.tests)
                numbers[rows[cells.entitled_PR[step] != is_usual]] += np.uint64(
                    pow(0x9E3779B97F4A7C15, step + 1, 1 << 64)
                )
        return numbers
