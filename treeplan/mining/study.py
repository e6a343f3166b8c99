"""Study a sample of the training table: mine a phrasebook or take the user's, and retell each text in its phrases."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from treeplan.collector import collector_paused
from treeplan.errors import UsageError
from treeplan.mining.draft import draft
from treeplan.mining.mine import Mined, mine
from treeplan.mining.mined import NULL_VALUES, Claim, entry
from treeplan.phrases.book import EVERY_RECORD, Phrasebook
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.language import PhraseLanguage
from treeplan.phrases.source import Source
from treeplan.phrases.writing import Noted, as_one_file, to_toml, with_new_phrases
from treeplan.records.infobox import Example, Rejection, canonical_key
from treeplan.retelling.study import study_with


@collector_paused()
def study_phrases(
    examples: Sequence[Example],
    most_keys: int,
    given: Source | None = None,
    subject: str | None = None,
    null_values: Sequence[str] | None = None,
) -> tuple[PhraseLanguage, pa.Table]:
    """`given` is the user's file. The pairs have `PAIR_SCHEMA`."""
    records = [example.record for example in examples if not isinstance(example.record, Rejection)]
    pairs = [
        (each.record, text) for each in examples if not isinstance(each.record, Rejection) for text in each.references
    ]
    labels = {label for record in records for label, _ in record}
    if subject and canonical_key(subject) not in set(map(canonical_key, labels)):
        raise UsageError(
            f'--subject is "{subject}", and the table has no such key.',
            f"Name one of {', '.join(sorted(labels)[:20])}.",
        )
    book = parse_phrasebook(given, labels) if given else None
    nulls = (
        book.null_values + book.unknown_values if book else NULL_VALUES if null_values is None else tuple(null_values)
    )
    mined = None if book and len(book.kinds) > 1 else mine(pairs, book.subject if book else subject, nulls)
    is_drafted = not book and not (mined and any(p.on and not p.opens for p in mined.book.phrases))
    if given and book:
        toml = _with_mined(as_one_file(given), book, mined) if mined else as_one_file(given)
    elif mined and not is_drafted:
        toml = to_toml(mined.book.table({phrase: str(use) for phrase, use in mined.uses.items()}))
    else:  # The verdict will say so.
        toml = draft(records, subject, null_values).toml
    examples_of = {phrase.say: (use.texts, use.example) for phrase, use in mined.uses.items()} if mined else {}
    summary: dict[str, float] = {"given": bool(given), "drafted": is_drafted}
    return study_with(
        toml, examples, most_keys, examples_of, summary, given[0].name if given else "the mined phrasebook"
    )


def _with_mined(toml: str, book: Phrasebook, mined: Mined) -> str:
    """The user's file with the phrases that it lacks, switched off. Those that need a form or a claim are left out."""
    known, keys = {line.say for kind in book.kinds.values() for line in kind.lines}, book.kinds[EVERY_RECORD].keys
    new = [
        ([phrase.section], Noted(entry(replace(phrase, on=False), mined.book.names), str(use)))
        for phrase, use in mined.uses.items()
        if phrase.on and phrase.say not in known
        if all(slot.form in ("", *(keys[slot.key].forms if slot.key in keys else ())) for slot in phrase.slots)
        if all(part.words in book.claims for part in phrase.parts if isinstance(part, Claim))
    ]
    return with_new_phrases(toml, new) if new else toml
