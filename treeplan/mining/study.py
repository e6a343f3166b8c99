"""Study a sample of the training table: mine a phrasebook or take the user's, and retell each text in its phrases."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from treeplan import storage
from treeplan.collector import collector_paused
from treeplan.errors import UsageError
from treeplan.mining.draft import draft
from treeplan.mining.mine import Mined, mine
from treeplan.mining.mined import NULL_VALUES, Claim, entry
from treeplan.mining.retell import Reteller, bits
from treeplan.phrases.automaton import Steps
from treeplan.phrases.book import EVERY_RECORD, Phrasebook
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.grammar import Grammars
from treeplan.phrases.language import PhraseLanguage, names_of, new_token_table, value_token
from treeplan.phrases.plain import write_plainly
from treeplan.phrases.source import Source
from treeplan.phrases.writing import Noted, as_one_file, to_toml, with_new_phrases
from treeplan.records.batch import SCHEMA
from treeplan.records.examples import record_digest
from treeplan.records.infobox import Example, Record, Rejection, canonical_key
from treeplan.records.python import read_values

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


class Lesson(NamedTuple):
    record: Record
    text: str
    kind: str
    steps: Sequence[int]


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
    mined = mine(pairs, book.subject if book else subject, nulls)
    is_drafted = not book and not (mined and any(p.on and not p.opens for p in mined.book.phrases))
    if given and book:
        toml = _with_mined(as_one_file(given), book, mined) if mined else as_one_file(given)
    elif mined and not is_drafted:
        toml = to_toml(mined.book.table({phrase: str(use) for phrase, use in mined.uses.items()}))
    else:  # The verdict will say so.
        drafted, notes = draft(records, subject, nulls)
        toml = to_toml(drafted.table(notes))
    grammars = Grammars(parse_phrasebook(Source.of(toml), is_stored=True), storage.today())
    lessons = [
        each for each in (_retold(grammars, pairs, mined) if mined else ()) if _size(grammars, each) <= most_keys
    ]
    summary: dict[str, float] = {
        "studied_pairs": len(pairs),
        "retold_pairs": len(lessons),
        "given": bool(given),
        "drafted": is_drafted,
    }
    examples_of = {phrase.say: (use.texts, use.example) for phrase, use in mined.uses.items()} if mined else {}
    lessons += _made_up(grammars, records, _LEAST_PAIRS - len(lessons), most_keys)
    if not lessons:
        cause = f"No phrase of {given[0].name if given else 'the mined phrasebook'} fits any training record."
        raise UsageError(cause, "Check the subject and the keys against `treeplan inspect`.")
    automata = {kind: grammars[kind].automaton for kind in grammars.book.kinds}
    tokens = new_token_table(automata.values(), _seen_values(grammars, records))
    places = {
        kind: {step: place for place, step in enumerate(tokens.places_among(names_of(each)))}
        for kind, each in automata.items()
    }
    coded = [each._replace(steps=[places[each.kind][step] for step in each.steps]) for each in lessons]
    return PhraseLanguage(toml, tokens, max(_size(grammars, each) for each in lessons), examples_of, summary), _table(
        coded
    )


def _size(grammars: Grammars, lesson: Lesson) -> int:
    """Its facts, and the subject."""
    return 1 + sum(len(grammars[lesson.kind].automaton.marks[step]) for step in lesson.steps)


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


def _retold(grammars: Grammars, pairs: Sequence[tuple[Record, str]], mined: Mined) -> Iterator[Lesson]:
    for grammar, rows, cells, _ in grammars.read(read_values(record for record, _ in pairs)):
        retell = Reteller(grammar.automaton)
        for row, entitled_P in zip(rows.tolist(), cells.entitled_PR.T, strict=True):
            if steps := retell(mined.patterns[row], bits(entitled_P)):
                yield Lesson(pairs[row][0], pairs[row][1], grammar.automaton.kind.name, steps)


def _made_up(grammars: Grammars, records: Sequence[Record], count: int, most_keys: int) -> Iterator[Lesson]:
    rng, records = (
        np.random.default_rng(0),
        [records[number % len(records)] for number in range(count if records else 0)],
    )
    for grammar, rows, cells, _ in grammars.read(read_values(records)):
        automaton, texts = grammar.automaton, []
        for steps in write_plainly(grammar.moves, cells.entitled_PR, rng=rng).by_row(len(rows)):
            while steps and (len(automaton.keys_in(steps)) > most_keys or automaton.opens_P[steps[-1]]):
                steps = steps[:-1]
            texts.append(steps)
        written = grammar.writer.write(cells, Steps.of(texts)).texts.to_pylist()
        yield from (
            Lesson(records[row], text, automaton.kind.name, steps)
            for row, text, steps in zip(rows, written, texts, strict=True)
            if steps
        )


def _seen_values(grammars: Grammars, records: Sequence[Record]) -> list[str]:
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for grammar, _, cells, _ in grammars.read(read_values(records)):
        counts = np.bincount(cells.cell_KR.ravel(), minlength=len(cells.distinct))
        for place in np.flatnonzero(grammar.automaton.fact_K >= 0).tolist():
            key = grammar.automaton.keys[place]
            for cell, count in zip(cells.of_key(place), counts[cells.firsts[place] :].tolist(), strict=False):
                if cell.words is None:  # It stands for many values.
                    values[key].update(map(str, range(_SEEN_VALUES + 1)))
                elif count and len(cell.field.values) == 1:
                    values[key][value_token(key, cell.field.values[0])] += count
    return sorted(
        token for own in values.values() if len(own) <= _SEEN_VALUES for token, count in own.items() if count > 2
    )


def _table(lessons: Sequence[Lesson]) -> pa.Table:
    rows = []
    for record, text, _, steps in lessons:
        digest = record_digest(record)
        hashes = (int.from_bytes(each[:8], signed=True) for each in (digest, blake2b(digest + text.encode()).digest()))
        rows.append((record, None, text, steps, *hashes))
    return pa.Table.from_struct_array(pa.array(rows, pa.struct(PAIR_SCHEMA)))
