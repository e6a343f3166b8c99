"""A phrasebook's way through a large batch: each shape is written and checked once, and then only filled in."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.inference.cells import CellReader, Cells
from treeplan.inference.rows import Output
from treeplan.inference.templates import Templates
from treeplan.phrases.automaton import Fields
from treeplan.phrases.shorten import Shortener, Steps
from treeplan.records.batch import Records
from treeplan.settings import Steering

if TYPE_CHECKING:
    from treeplan.inference.phrase_engine import Choice, PhraseEngine

MOST_TEMPLATES = 120_000
"""About 1.5 KB each."""
_FAILS = -1


class KnownShapes:
    """The templates of one engine under one steering. A row gets what the engine would give it alone."""

    def __init__(self, engine: "PhraseEngine", steering: Steering) -> None:
        self._engine, self._steering = engine, steering
        self._constraints = engine.constraints(steering)
        self._reader = CellReader(engine.gaps, minds_other_keys=engine.automaton.book.has_kinds)
        self._templates = Templates()
        self._usual: dict[bytes, int] = {}
        self._others: dict[Hashable, int] = {}
        """By signature, and by what else a shorter or a kept text depends on."""
        self._shorteners: dict[bytes, Shortener] = {}

    @property
    def is_full(self) -> bool:
        return (
            max(len(self._templates), len(self._reader), len(self._others), 4 * len(self._shorteners)) > MOST_TEMPLATES
        )

    def describe(self, records: Records) -> pa.Table:
        cells, rows = self._reader.read(records), np.arange(len(records))
        if new := [shape for shape, signature in enumerate(cells.signatures) if signature not in self._usual]:
            self._learn([cells.signatures[shape] for shape in new], Records(records.table.take(cells.first_rows[new])))
        numbers = np.array([self._usual[signature] for signature in cells.signatures], np.int64)[cells.shapes]
        table = self._templates.fill(numbers, cells, rows)
        if self._steering.max_chars is None:
            return table
        lengths = pc.utf8_length(table["description"]).fill_null(0).to_numpy()
        for row, signature, fields in self._each(records, cells, np.flatnonzero(lengths > self._steering.max_chars)):
            numbers[row] = self._shorten(signature, fields, cells.of_row(row))
        return self._templates.fill(numbers, cells, rows)

    def recheck(self, records: Records, texts: Sequence[str]) -> tuple[np.ndarray, pa.Table]:
        """The rows whose text passes the check, and their table. A text is parsed once for all that are like it."""
        cells, numbers = self._reader.read(records), np.full(len(records), _FAILS)
        fitting = np.flatnonzero([len(text) <= (self._steering.max_chars or len(text)) for text in texts])
        for row, signature, read in self._each(records, cells, fitting):
            text, blank, words = texts[row], texts[row], cells.of_row(row)
            for gap, each in sorted(enumerate(words), key=lambda item: -len(item[1])):
                blank = blank.replace(each, f"\0{chr(0xE000 + gap)}") if each else blank
            number = self._others.get((signature, blank))
            if number is None or (number != _FAILS and self._templates.text(number, words) != text):
                fields = read()
                choice = self._engine.parse(fields, text, self._constraints)
                number = self._add(signature, fields, choice) if choice else _FAILS
                self._others[signature, blank] = number
            numbers[row] = number
        rows = np.flatnonzero(numbers != _FAILS)
        return rows, self._templates.fill(numbers[rows], cells, rows)

    def _learn(self, signatures: list[bytes], records: Records) -> None:
        described = self._engine.read(records, self._constraints)
        choices = self._engine.choose(described, self._constraints._replace(max_chars=None))
        for row, (signature, rejection) in enumerate(zip(signatures, records.rejections, strict=True)):
            if row in choices:
                self._usual[signature] = self._add(signature, described[row], choices[row])
            else:
                self._usual[signature] = self._templates.add(Output.rejected(rejection, self._engine.card.model_id), ())

    def _add(self, signature: bytes, fields: Fields, choice: "Choice") -> int:
        row, gaps = self._engine.output(fields, choice), self._engine.gaps
        found = gaps.find(choice.steps, row.spans, places := self._reader.open_keys(signature))
        return self._templates.add(row, [(g.start, g.end, places[g.key] * len(gaps.cuts) + g.cut) for g in found])

    def _shorten(self, signature: bytes, fields: Callable[[], Fields], words: Sequence[str]) -> int:
        if signature not in self._shorteners:
            self._shorteners[signature] = self._engine.shortener(fields(), self._constraints)

        def template(steps: Steps, fits: bool = True) -> int:
            if (name := (signature, steps, fits)) not in self._others:
                own = fields()
                self._others[name] = self._add(
                    signature, own, self._engine.shorter(own, steps, self._constraints, fits)
                )
            return self._others[name]

        def fits(steps: Steps) -> bool:
            return len(self._templates.text(template(steps), words)) <= (self._steering.max_chars or 0)

        steps = self._shorteners[signature].fit(fits)
        return template(steps, fits(steps))

    def _each(
        self, records: Records, cells: Cells, rows: np.ndarray
    ) -> Iterator[tuple[int, bytes, Callable[[], Fields]]]:
        """Each of these rows with its signature, and with its fields if they should be needed."""
        for row, shape in zip(rows.tolist(), cells.shapes[rows].tolist(), strict=True):
            yield row, cells.signatures[shape], partial(self._fields, records, row)

    def _fields(self, records: Records, row: int) -> Fields:
        owners, codes, distinct = records.coded
        start, end = np.searchsorted(owners, (row, row + 1))
        record = tuple(map(distinct.__getitem__, codes[start:end].tolist()))
        return self._engine.automaton.fields(record, self._constraints.dropped)
