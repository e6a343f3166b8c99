"""Study a sample of the training table: mine a phrasebook or take the user's, and retell each text in its phrases."""

import re
from collections.abc import Sequence

import pyarrow as pa

from treeplan.collector import collector_paused
from treeplan.mining.draft import draft
from treeplan.mining.mine import Mined, check_keys, mine
from treeplan.phrases.book import Phrasebook
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.language import PhraseLanguage
from treeplan.phrases.source import Source
from treeplan.phrases.writing import Noted, as_one_file, with_new_phrases
from treeplan.records.infobox import Example, Rejection
from treeplan.retelling.study import study_with


@collector_paused()
def study_phrases(
    examples: Sequence[Example],
    most_keys: int,
    given: Source | None = None,
    subject: str | None = None,
    null_values: Sequence[str] | None = None,
    kind: str | None = None,
) -> tuple[PhraseLanguage, pa.Table]:
    """`given` is the user's file. The pairs have `PAIR_SCHEMA`."""
    records = [example.record for example in examples if not isinstance(example.record, Rejection)]
    pairs = [
        (each.record, text) for each in examples if not isinstance(each.record, Rejection) for text in each.references
    ]
    labels = {label for record in records for label, _ in record}
    check_keys(labels, subject=subject, kind=kind)
    book = parse_phrasebook(given, labels) if given else None
    if given and book:
        nulls = book.null_values + book.unknown_values
        mined = None if len(book.kinds) > 1 else mine(pairs, book.subject, None, nulls)
        toml = _with_mined(as_one_file(given), book, mined) if mined else as_one_file(given)
    else:  # The verdict says so if it is only a draft.
        mined = mine(pairs, subject, kind, null_values)
        toml = mined.toml if mined else draft(records, subject, null_values).toml
    examples_of, is_drafted = mined.examples if mined else {}, not given and not mined
    summary: dict[str, float] = {"given": bool(given), "drafted": is_drafted}
    return study_with(
        toml, examples, most_keys, examples_of, summary, given[0].name if given else "the mined phrasebook"
    )


def _with_mined(toml: str, book: Phrasebook, mined: Mined) -> str:
    """The user's file with the phrases that it lacks, switched off. Those that need a form or a test are left out."""
    known, new = {line.say for kind in book.kinds.values() for line in kind.lines}, []
    for section in "sentences", "does":
        for found, note in mined.table.get(section, ()):
            entry = {"say": found} if isinstance(found, str) else dict(found)
            while (shorter := re.sub(r"\[[^][]*\]", "", entry["say"])) != entry["say"]:
                entry["say"] = shorter
            if entry["say"] not in known and "|" not in entry["say"] and entry.keys() <= {"say", "when", "joins"}:
                known.add(entry["say"])
                new.append(([section], Noted(entry | {"on": False}, note)))
    return with_new_phrases(toml, new) if new else toml
