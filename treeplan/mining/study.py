"""Study a sample of the training table: mine a phrasebook or take the user's, and retell each text in its phrases."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b

import pyarrow as pa

from treeplan.collector import collector_paused
from treeplan.errors import UsageError
from treeplan.mining.mine import Mined, mine
from treeplan.mining.retell import Reteller
from treeplan.phrases.automaton import Automaton
from treeplan.phrases.book import NULL_VALUES, Claim, Phrasebook
from treeplan.phrases.draft import draft
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.language import PhraseLanguage, new_token_table, value_token
from treeplan.phrases.plain import write_plainly
from treeplan.phrases.realize import realize
from treeplan.phrases.writing import to_toml, with_new_phrases
from treeplan.records.batch import SCHEMA
from treeplan.records.examples import record_digest
from treeplan.records.infobox import Example, Record, Rejection, canonical_key

_COLUMNS = {
    "text": pa.large_string(),
    "steps": pa.list_(pa.int32()),
    "record_hash": pa.int64(),
    "pair_hash": pa.int64(),
}
PAIR_SCHEMA = pa.unify_schemas([SCHEMA, pa.schema(_COLUMNS)])
"""A step is stored as the place of its phrase in the token table."""

_LEAST_PAIRS = 400
"""Where the texts give fewer, the plain writer makes up the rest."""
_SEEN_VALUES = 8
"""The network sees the value of a key that has no more than these, and of no other."""

Lesson = tuple[Record, str, Sequence[int]]


@collector_paused()
def study_phrases(
    examples: Sequence[Example],
    most_keys: int,
    given: tuple[str, str] | None = None,
    subject: str | None = None,
    null_values: Sequence[str] | None = None,
) -> tuple[PhraseLanguage, pa.Table]:
    """`given` is the name and the text of the user's file. The pairs have `PAIR_SCHEMA`."""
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
    book = given and parse_phrasebook(given[1], given[0], labels)
    nulls = book.null_values if book else NULL_VALUES if null_values is None else tuple(null_values)
    mined = mine(pairs, book.subject if book else subject, nulls)
    is_drafted = not book and not (mined and any(p.on and not p.opens for p in mined.book.phrases))
    if given and book:
        toml = _with_mined(given[1], book, mined) if mined else given[1]
    elif mined and not is_drafted:
        toml = to_toml(mined.book, {phrase: str(use) for phrase, use in mined.uses.items()})
    else:  # The verdict will say so.
        toml = to_toml(*draft(records, subject, nulls))
    automaton = Automaton(parse_phrasebook(toml, "The phrasebook"))
    lessons = [
        each
        for each in (_retold(automaton, pairs, mined) if mined else ())
        if len(automaton.stated(each[2])) <= most_keys
    ]
    summary: dict[str, float] = {
        "studied_pairs": len(pairs),
        "retold_pairs": len(lessons),
        "given": bool(given),
        "drafted": is_drafted,
    }
    examples_of = {phrase.say: (use.texts, use.example) for phrase, use in mined.uses.items()} if mined else {}
    lessons += _made_up(automaton, records, _LEAST_PAIRS - len(lessons), most_keys)
    if not lessons:
        cause = f"No phrase of {given[0] if given else 'the mined phrasebook'} fits any training record."
        raise UsageError(cause, "Check the subject and the keys against `treeplan inspect`.")
    longest = max(len(automaton.stated(steps)) for _, _, steps in lessons)
    tokens = new_token_table(automaton, _seen_values(automaton, records))
    return PhraseLanguage(toml, tokens, longest, examples_of, summary), _table(lessons)


def _with_mined(toml: str, book: Phrasebook, mined: Mined) -> str:
    """The user's file with the phrases that it lacks, switched off. Those that need a form or a claim are left out."""
    known = {(phrase.section, phrase.parts, phrase.opens) for phrase in book.phrases}
    new = [
        (replace(phrase, on=False), str(use))
        for phrase, use in mined.uses.items()
        if phrase.on and (phrase.section, phrase.parts, phrase.opens) not in known
        if all(
            slot.form in ("", *(book.keys[slot.key].forms if slot.key in book.keys else ())) for slot in phrase.slots
        )
        if all(part.words in book.claims for part in phrase.parts if isinstance(part, Claim))
    ]
    return with_new_phrases(toml, new, mined.book.names) if new else toml


def _retold(automaton: Automaton, pairs: Sequence[tuple[Record, str]], mined: Mined) -> Iterator[Lesson]:
    retell = Reteller(automaton)
    for (record, text), patterns in zip(pairs, mined.patterns, strict=True):
        if steps := retell(patterns, automaton.entitled(automaton.fields(record))):
            yield record, text, steps


def _made_up(automaton: Automaton, records: Sequence[Record], count: int, most_keys: int) -> Iterator[Lesson]:
    rng = random.Random(0)
    for number in range(count if records else 0):
        record = records[number % len(records)]
        fields = automaton.fields(record)
        steps = write_plainly(automaton, automaton.entitled(fields), rng=rng)
        while steps and (len(automaton.stated(steps)) > most_keys or automaton.phrases[steps[-1]].opens):
            steps = steps[:-1]
        if steps:
            yield record, realize(automaton, steps, fields)[0], steps


def _seen_values(automaton: Automaton, records: Sequence[Record]) -> list[str]:
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for record in records:
        for key, field in automaton.fields(record).items():
            if automaton.stating.get(key) and len(field.values) == 1:
                values[key][value_token(key, field.values[0])] += 1
    return sorted(
        token for own in values.values() if len(own) <= _SEEN_VALUES for token, count in own.items() if count > 2
    )


def _table(lessons: Sequence[Lesson]) -> pa.Table:
    rows = []
    for record, text, steps in lessons:
        digest = record_digest(record)
        hashes = (int.from_bytes(each[:8], signed=True) for each in (digest, blake2b(digest + text.encode()).digest()))
        rows.append((record, None, text, steps, *hashes))
    return pa.Table.from_struct_array(pa.array(rows, pa.struct(PAIR_SCHEMA)))
