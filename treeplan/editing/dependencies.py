"""What of a record the texts of a phrasebook can depend on."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from treeplan.contracts.manifest import Dependencies
from treeplan.phrases.book import Phrasebook, walk
from treeplan.phrases.uses import column_uses
from treeplan.phrases.watch import watch_file
from treeplan.records.infobox import canonical_key
from treeplan.settings import Steering

_WORD = re.compile(r"[^\W\d_]{4,}")
"""A shorter one is seldom about any key."""


def dependencies_of(book: Phrasebook, steering: Steering, today: date) -> Dependencies:
    """For one output, less the placeholders."""
    uses, dropped = column_uses(book, steering), set(map(canonical_key, steering.drop_keys))
    watch = watch_file(book, uses.presence - dropped)
    # A dropped key is unknown rather than absent, so it still rules out the phrases that a value of it could.
    return Dependencies(
        values=sorted(uses.values - dropped),
        presence=sorted((uses.presence - dropped) | (uses.barring & dropped)),
        other_keys=book.has_company,
        list_order=True,
        watches=[watch] if watch else [],
        date=today if watch else None,
    )


def merged(outputs: Sequence[Dependencies]) -> Dependencies:
    """What any of them depends on."""
    values = {key for each in outputs for key in each.values}
    return Dependencies(
        values=sorted(values),
        presence=sorted({key for each in outputs for key in each.presence} - values),
        other_keys=any(each.other_keys for each in outputs),
        list_order=any(each.list_order for each in outputs),
        watches=list(dict.fromkeys(watch for each in outputs for watch in each.watches)),
        date=next((each.date for each in outputs if each.date), None),
        search=any(each.search for each in outputs),
    )


def telling_words(book: Phrasebook) -> dict[str, set[str]]:
    """For each key of the input, the words in lower case of its name, and of the phrases that hang on a test of it."""
    found = defaultdict(set, {key: set(_WORD.findall(name.casefold())) for key, name in book.columns.items()})
    for kind in book.all_kinds:
        for line in kind.all_lines():
            words = _WORD.findall(" ".join(node for node in walk(line.nodes) if isinstance(node, str)).casefold())
            for key in filter(None, (key for test in line.tests for key in (test.key, test.other))):
                for name in kind.keys[key].columns:
                    found[canonical_key(name)].update(words)
    return dict(found)
