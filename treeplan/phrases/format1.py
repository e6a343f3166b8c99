"""Phrasebooks of format 1 as those of format 2. Nothing else knows the old format."""

from collections.abc import Callable, Iterator, MutableMapping
from typing import Any

from treeplan.phrases.book import FORMAT_VERSION, NULL_VALUES, UNKNOWN_VALUES, parted
from treeplan.phrases.syntax import COMPARISON, slot_names
from treeplan.phrases.values.texts import POINTS, THOUSANDS
from treeplan.records.infobox import canonical_key

_LATER_SETTINGS = (
    "outputs",
    "paragraphs",
    "kind",
    "kinds",
    "openings",
    "parts",
    "types",
    "words",
    "verbs",
    "locale",
    "templates",
)

Table = MutableMapping[str, Any]


def later_setting(table: Table) -> str | None:
    """One that format 1 does not have, which shows that the file lacks its `format` line."""
    found = [name for name in _LATER_SETTINGS if name in table]
    found += ["type" for key in _keys(table) if "type" in key]
    found += ["if" for entries in _sections(table) for entry in entries if isinstance(entry, dict) and "if" in entry]
    return found[0] if found else None


def migrate(table: Table, *, is_stored: bool = False, entry_of: Callable[[Table], Any] = dict) -> None:
    """In place, so that a document of tomlkit keeps its comments. The parser finds what is wrong with the result.

    A stored model must open even if it has what a file may no longer have.
    `entry_of` makes an item for a list of phrases.
    """
    table["format"], table["locale"], table["prefer"] = FORMAT_VERSION, "en-GB", "clauses"
    _part_placeholders(table)
    if table.get("articles") is False:
        table["date_prepositions"] = []
    subject = canonical_key(str(table.get("subject", "")))
    for entries in _sections(table):
        for place, entry in enumerate(entries):
            options = {"say": entry} if isinstance(entry, str) else entry
            if not isinstance(options, dict) or not isinstance(say := options.get("say"), str):
                continue
            states_nothing = {*map(canonical_key, [*slot_names(say), *_table(options, "when")])} <= {subject}
            if states_nothing and "<does>" not in say:  # A text had one such phrase at most.
                options["fact"] = "what it is"
                entries[place] = entry_of(options) if isinstance(entry, str) else entry
            if is_stored:
                _take_literally(options)
    for key in _keys(table):
        if key.get("date"):
            key["type"], key["single"] = "date", False
            for name in {"case", "brackets", "bare_numbers", "thousands", "point"} & key.keys():
                del key[name]
        for name, marks in (("point", POINTS), ("thousands", THOUSANDS)) if is_stored else ():
            if key.get(name, ".") not in marks:
                del key[name]


def _part_placeholders(table: Table) -> None:
    """Format 1 had one list of them, in which "NA" was not."""
    given = table.get("null_values", [*(each for each in NULL_VALUES if each != "NA"), *UNKNOWN_VALUES])
    if isinstance(given, list) and all(isinstance(each, str) for each in given):
        table["null_values"], table["unknown_values"] = parted(given)


def _take_literally(options: Table) -> None:
    for test in _table(options, "when"), _table(options, "unless"):
        for key, given in test.items():
            values = given if isinstance(given, list) else [given]
            if any(isinstance(each, str) and COMPARISON.match(each) for each in values):
                test[key] = [f"'{each}'" if isinstance(each, str) else each for each in values]


def _sections(table: Table) -> Iterator[list[Any]]:
    return (table[name] for name in ("sentences", "does", "more") if isinstance(table.get(name), list))


def _keys(table: Table) -> Iterator[Table]:
    return (key for key in _table(table, "keys").values() if isinstance(key, dict))


def _table(table: Table, name: str) -> Table:
    return table[name] if isinstance(table.get(name), dict) else {}
