"""Which keys of the input a phrasebook's texts can depend on."""

from functools import lru_cache
from typing import NamedTuple

from treeplan.phrases.book import Phrasebook
from treeplan.phrases.grammar import keys_named
from treeplan.records.infobox import canonical_key
from treeplan.settings import Steering


class Uses(NamedTuple):
    """Canonical keys of the input."""

    values: set[str]
    presence: set[str]
    """Those of which it only counts whether they are present, absent or unknown."""
    barring: set[str]
    """Those that, even if they are dropped, can rule a phrase out by being there."""


@lru_cache(maxsize=64)
def column_uses(book: Phrasebook, steering: Steering) -> Uses:
    uses = Uses({*map(canonical_key, book.kind_key.columns)} if book.kind_key else set(), set(), set())
    for kind in book.kinds.values():
        lines = [line for line in kind.all_lines() if line.on]
        tests = [*kind.only_if, *(test for line in lines for test in line.tests)]
        values = {book.subject}.union(*(line.keys for line in lines))
        values.update(
            key for test in tests if test.operator not in ("present", "absent") for key in (test.key, test.other) if key
        )
        required = kind.required if steering.require is None else keys_named(kind, steering.require)
        presence = {test.key for test in tests}.union(required, keys_named(kind, steering.order))
        barring = {test.key for test in tests if test.operator in ("absent", "unless")}
        for line in (each for each in lines if each.section in ("openings", "parts")):  # A later one hangs on these.
            barring.update(line.keys, (key for test in line.tests for key in (test.key, test.other) if key))
        for columns, keys in zip(uses, (values, presence, barring), strict=True):
            columns.update(canonical_key(name) for key in keys for name in kind.keys[key].columns)
    return uses._replace(presence=uses.presence - uses.values)
