"""An editor's preview of a phrasebook: its mistakes, or what its plain writer makes of some records."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from treeplan import storage
from treeplan.collector import collector_paused
from treeplan.inference.phrase_rows import rows_of
from treeplan.inference.rows import Row, to_rows
from treeplan.phrases.book import Phrasebook
from treeplan.phrases.cells import Cells
from treeplan.phrases.check import FAULTS
from treeplan.phrases.grammar import Batch, Grammar, Grammars, Texts
from treeplan.phrases.mistakes import read_or_mistakes
from treeplan.phrases.shorten import shortened
from treeplan.phrases.source import FileMistake, Source
from treeplan.records.batch import Records
from treeplan.records.infobox import Record, Rejection, canonical_key, flat
from treeplan.reports.cover import cover
from treeplan.reports.phrase_use import FilePhrase, Idle, PhraseUse, phrases_at

NO_PHRASE = "no_phrase"
"""Beside the codes of issues: the key is in the record, and its kind has no use for it."""


@dataclass
class KindRows:
    rows: int = 0
    ok: int = 0


@dataclass
class Finding:
    """The rows that have one issue."""

    code: str
    key: str
    """As the input spells it. Empty for an issue that names none."""
    rows: int = 0
    kinds: Counter[str] = field(default_factory=Counter)
    values: Counter[str] = field(default_factory=Counter)
    """What those rows hold under the key, or else under the subject."""


class Sample(NamedTuple):
    row: Row
    record: Record
    kind: str
    phrases: frozenset[FilePhrase]


@dataclass
class Preview:
    """Lists have the commonest first. With mistakes there is no `book`, and nothing else."""

    source: Source
    book: Phrasebook | None
    mistakes: list[FileMistake]
    statuses: Counter[str] = field(default_factory=Counter)
    kinds: dict[str, KindRows] = field(default_factory=dict)
    """Each kind of the file. `EVERY_RECORD` has the rows of none."""
    no_kind: Counter[str] = field(default_factory=Counter)
    """The values that match no kind. "" stands for no value."""
    held: list[Finding] = field(default_factory=list)
    """Why rows are held or rejected."""
    unsaid: list[Finding] = field(default_factory=list)
    """Keys that are filled and not stated."""
    said: Counter[FilePhrase] = field(default_factory=Counter)
    idle: list[Idle] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    """Few `ok` texts that together have every phrase that is said. The first show the most."""
    outputs: dict[str, "Preview"] = field(default_factory=dict)
    """The same for each further text of the file."""


@collector_paused()
def preview(source: Source, records: Records, today: date | None = None) -> Preview:
    """With no records, it still finds the mistakes, and the phrases that no record could have."""
    book, mistakes = read_or_mistakes(source)
    if book is None:
        return Preview(source, None, mistakes)
    today = today or storage.today()
    found = _of_one_text(source, book, records, today)
    found.outputs = {name: _of_one_text(source, own, records, today) for name, own in book.outputs.items()}
    return found


def _of_one_text(source: Source, book: Phrasebook, records: Records, today: date) -> Preview:
    found = Preview(source, book, [])
    grammars, tally = Grammars(book, today), _Tally(found, book, list(records))
    for name in book.kinds:
        found.kinds[name] = KindRows()
        tally.use.add_kind(grammars[name].automaton)
    for batch in grammars.read(records):
        tally.add(batch)
    tally.finish()
    return found


def _written(grammar: Grammar, cells: Cells) -> Texts:
    """As a night with no network writes them, with the steps that it does not keep."""
    texts = grammar.write_plainly(grammar.varied(cells))
    if len(rows := np.flatnonzero(texts.issues.faults())):
        texts = grammar.write(cells, texts.steps.replaced(rows, grammar.write_plainly(cells.take(rows)).steps))
    if not (limit := grammar.automaton.book.max_chars):
        return texts
    is_long = pc.utf8_length(texts.written.texts).to_numpy() > limit
    if len(rows := np.flatnonzero(is_long & (texts.issues.faults() == 0))):
        texts = grammar.write(cells, texts.steps.replaced(rows, shortened(grammar, cells.take(rows), limit).steps))
        texts.issues.add("too_long", rows[pc.utf8_length(texts.written.texts).to_numpy()[rows] > limit])
    return texts


class _Tally:
    def __init__(self, found: Preview, book: Phrasebook, records: list[Record | Rejection]) -> None:
        self._found, self._book, self._records = found, book, records
        self._unread = set(range(len(records)))
        self._held, self._unsaid = dict[tuple[str, str], Finding](), dict[tuple[str, str], Finding]()
        self._samples: dict[frozenset[FilePhrase], Sample] = {}
        self.use = PhraseUse()

    def add(self, batch: Batch) -> None:
        grammar, numbers, cells, no_kind = batch
        automaton, kind = grammar.automaton, grammar.automaton.kind
        self._unread.difference_update(numbers.tolist())
        self._found.kinds[kind.name].rows += len(numbers)
        self._found.no_kind.update(issue.partition(":")[2] for issue in no_kind or ())
        if no_kind and not grammar.can_start:
            self._found.statuses["held"] += len(numbers)
            return
        self.use.add_rows(automaton, cells)
        texts = _written(grammar, cells)
        keys = [*(kind.keys[key] for key in automaton.keys), *filter(None, [self._book.kind_key])]
        used = {canonical_key(column) for key in keys for column in key.columns}
        phrases = [phrases_at(automaton, step) for step in range(len(automaton.phrases))]
        rows = to_rows(rows_of(texts, ""))
        for number, row, taken in zip(numbers.tolist(), rows, texts.steps.by_row(len(cells)), strict=True):
            record = self._records[number]
            assert not isinstance(record, Rejection)
            self._add_issues(row, record, kind.name, used)
            if row.status == "ok":
                own = frozenset(phrase for step in taken for phrase in phrases[step])
                self._found.kinds[kind.name].ok += 1
                self.use.said.update(own)
                self._samples.setdefault(own, Sample(row, record, kind.name, own))

    def finish(self) -> None:
        found = self._found
        for record in map(self._records.__getitem__, sorted(self._unread)):
            code, key = record if isinstance(record, Rejection) else ("empty", "")
            found.statuses["rejected"] += 1
            self._held.setdefault((code, key or ""), Finding(code, key or "")).rows += 1
        found.held, found.unsaid = (
            sorted(each.values(), key=lambda finding: -finding.rows) for each in (self._held, self._unsaid)
        )
        found.said, found.idle = self.use.said, self.use.idle(has_rows=bool(self._records))
        samples = list(self._samples.values())
        found.samples = [samples[place] for place in cover(list(self._samples), found.said)]

    def _add_issues(self, row: Row, record: Record, kind: str, used: set[str]) -> None:
        self._found.statuses[row.status] += 1
        values: defaultdict[str, list[str]] = defaultdict(list)
        for key, value in map(flat, record):
            values[key].append(value)
        issues = [issue.partition(":")[::2] for issue in row.issues]
        issues += [(NO_PHRASE, key) for key in values if canonical_key(key) not in used]
        for code, key in issues:
            findings = self._held if code in FAULTS else self._unsaid
            if not (finding := findings.get((code, key))):
                finding = findings[code, key] = Finding(code, key)
            finding.rows += 1
            finding.kinds[kind] += 1
            subject = (value for name, value in record if canonical_key(name) == self._book.subject)
            finding.values[" | ".join(values.get(key) or subject)] += 1
