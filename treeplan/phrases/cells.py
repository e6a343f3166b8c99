"""Read a batch for one kind: each key's typed values, the answer to each test, and the phrases that each row may use.

Python reads each distinct content once, and all else is done on arrays. C counts a batch's distinct cells.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from treeplan.phrases.automaton import Automaton, atoms
from treeplan.phrases.book import Slot, Test, as_tuple
from treeplan.phrases.columns import Columns, Content, distinct
from treeplan.phrases.conditions import NO, YES, Tester, fits
from treeplan.phrases.expansion import Condition, Fails
from treeplan.phrases.ordinary import OrdinaryValues
from treeplan.phrases.pairing import keep_one_key_of_each_list
from treeplan.phrases.values.fields import ABSENT, Field, FieldReader, unknown
from treeplan.records.batch import Records
from treeplan.records.infobox import canonical_key, list_around, without_items

_LEAST_ORDINARY = 64
"""Fewer contents of a key are read sooner one by one."""


class Cell(NamedTuple):
    """One key of a record, and all that the kind's phrases make of it."""

    field: Field
    answers: bytes
    """To each of the key's questions."""
    words: dict[Slot, str] | None
    """For each slot that it fits. None for an ordinary value, which is written as it stands."""
    dressed: dict[int, tuple[str, int]]
    """The writer's own notes on those words."""


class KeyCells:
    """`questions` are the slots and the tests that need no other key."""

    def __init__(self, reader: FieldReader, questions: Sequence[Slot | Test], is_dropped: bool) -> None:
        self.reader, self.questions, self._is_dropped = reader, questions, is_dropped
        self._testers = {each: Tester(each, reader) for each in questions if isinstance(each, Test)}
        self.absent, self.unpaired = self.cell(ABSENT), self.cell(unknown("unpaired"))

    def cell(self, field: Field) -> Cell:
        if self._is_dropped:
            field = ABSENT if field.is_absent else unknown("")
        slots = [each for each in self.questions if isinstance(each, Slot) and field.values]
        words = {slot: text for slot in slots if (text := self.reader.write(field.values, slot))}
        answers = (
            self._testers[each].answer(field) if isinstance(each, Test) else fits(field, each in words)
            for each in self.questions
        )
        return Cell(field, bytes(answers), words, {})


@lru_cache(maxsize=1 << 16)
def read_cell(key: KeyCells, content: Content) -> Cell:
    return key.cell(key.reader.read(as_tuple(content)))


@dataclass
class Cells:
    distinct: list[Cell]
    firsts: list[int]
    """Where the cells of each key start. Its first is absent, and its second unpaired."""
    labels: list[str]
    """Keys as the input spells them, and as the file does."""
    label_C: np.ndarray
    values: pa.Array
    value_lengths: np.ndarray
    cell_KR: np.ndarray
    value_KR: np.ndarray
    """Where `values` has an ordinary value."""
    entitled_PR: np.ndarray
    unfit_KR: np.ndarray
    """The keys that fail the kind's `only_if`."""

    def __len__(self) -> int:
        return self.cell_KR.shape[1]

    def of_key(self, key: int) -> list[Cell]:
        return self.distinct[self.firsts[key] : self.firsts[key + 1]]

    def take(self, rows: np.ndarray) -> "Cells":
        if np.array_equal(rows, np.arange(len(self))):
            return self
        arrays = ("cell_KR", "value_KR", "entitled_PR", "unfit_KR")
        return replace(self, **{name: getattr(self, name).take(rows, 1) for name in arrays})

    def words(self, key: int, slot: Slot, row: int) -> str:
        """What one row writes in a slot that it fits."""
        words = self.distinct[self.cell_KR[key, row]].words
        return self.ordinary(key, row) if words is None else words[slot]

    def ordinary(self, key: int, row: int) -> str:
        return self.values[self.value_KR[key, row]].as_py()

    def field(self, key: int, row: int) -> Field:
        cell = self.distinct[self.cell_KR[key, row]]
        return Field((self.ordinary(key, row),)) if cell.words is None else cell.field

    def label(self, key: int, row: int) -> str:
        return self.labels[self.label_C[self.cell_KR[key, row]]]


class CellReader:
    """`named` are values, in lower case, that must each be read for themselves, as those that a network knows are."""

    def __init__(
        self, automaton: Automaton, today: date, dropped: Collection[str] = (), named: Collection[str] = ()
    ) -> None:
        self.automaton, self._dropped, kind = automaton, dropped, automaton.kind
        conditions = [*kind.only_if, *(each for phrase in automaton.phrases for each in phrase.conditions)]
        own: dict[str, list[Slot | Test]] = {key: [] for key in automaton.keys}
        self.across: list[Test] = []
        for atom in dict.fromkeys(atoms(conditions)):
            is_across = isinstance(atom, Test) and (atom.other or atom.operator == "company")
            (self.across if is_across else own[atom.key]).append(atom)  # type: ignore[arg-type]
        self._columns = [list(map(canonical_key, kind.keys[key].columns)) for key in automaton.keys]
        self.keys = [
            KeyCells(FieldReader(automaton.book, kind.keys[key], today, automaton.ban), own[key], key in dropped)
            for key in automaton.keys
        ]
        self._ordinary = OrdinaryValues(
            automaton, named, {key for test in self.across for key in (test.key, test.other) if test.other}
        )
        self._questions: dict[Condition, int] = {}
        for question in (*(each for key in automaton.keys for each in own[key]), *self.across, *conditions):
            self._number(question)
        asked = [
            [self._questions[each] for step in automaton.path(last) for each in automaton.phrases[step].conditions]
            for last in range(len(automaton.phrases))
        ]
        # A phrase with fewer conditions than the most is padded with a last question, whose answer is yes.
        self._asked_JP = np.full((max(map(len, asked), default=0), len(asked)), -1)
        for step, numbers in enumerate(asked):
            self._asked_JP[: len(numbers), step] = numbers

    def read(self, records: Records) -> Cells:
        cells = self._cells(records)
        is_yes_QR = self._answers(records, cells) == YES
        for asked_P in self._asked_JP:
            cells.entitled_PR &= is_yes_QR[asked_P]
        for test in self.automaton.kind.only_if:
            cells.unfit_KR[self.automaton.keys.index(test.key)] |= ~is_yes_QR[self._questions[test]]
        return cells

    def _answers(self, records: Records, cells: Cells) -> np.ndarray:
        answers_QR, done = np.full((len(self._questions) + 1, len(cells)), YES, np.uint8), 0
        for place, key in enumerate(self.keys):
            own, count = cells.of_key(place), len(key.questions)
            table_CQ = np.frombuffer(b"".join([cell.answers for cell in own]), np.uint8).reshape(len(own), count)
            answers_QR[done : done + count] = table_CQ.T.take(cells.cell_KR[place] - cells.firsts[place], 1)
            done += count
        company = _Company(self, records, cells, self._dropped) if self.automaton.book.has_company else None
        for question, number in list(self._questions.items())[done:]:
            if isinstance(question, Fails):
                least_R = answers_QR[[-1, *map(self._questions.__getitem__, question.conditions)]].min(0)
                answers_QR[number] = YES - least_R if question.surely else YES * (least_R != YES)
            elif isinstance(question, Test):
                answers_QR[number] = (
                    self._beside(question, cells) if question.other or not company else company.answers(question.key)
                )
        return answers_QR

    def _number(self, question: Condition) -> None:
        """A question comes after those that it is made of."""
        if question not in self._questions:
            for inner in question.conditions if isinstance(question, Fails) else ():
                self._number(inner)
            self._questions[question] = len(self._questions)

    def _cells(self, records: Records) -> Cells:
        columns = Columns(records, list(dict.fromkeys(each for own in self._columns for each in own)))
        found, labels, firsts = list[Cell](), list[int](), [0]
        cell_KR, value_KR = (np.zeros((len(self.keys), len(records)), np.int32) for _ in range(2))
        cell_of = np.zeros(len(columns.value_of), np.int32)
        for place, key in enumerate(self.keys):
            cell_KR[place] = cell_of[-1] = len(found)
            found += key.absent, key.unpaired
            labels += [len(columns.labels) + place] * 2
            for name in reversed(self._columns[place]):
                contents, number_R = columns[name]
                if not len(contents):
                    continue
                if len(contents) >= _LEAST_ORDINARY and (cell := self._ordinary.cell(key)):
                    is_ordinary = self._ordinary.among(key, columns, contents)
                    own_labels, codes = distinct(columns.label_of[contents[is_ordinary]])
                    cell_of[contents[is_ordinary]], contents = len(found) + codes, contents[~is_ordinary]
                    found += [cell] * len(own_labels)
                    labels += own_labels.tolist()
                cell_of[contents] = np.arange(len(found), len(found) + len(contents))
                found += [read_cell(key, content) for content in columns.contents[contents].tolist()]
                labels += columns.label_of[contents].tolist()
                cell_R, wins = cell_of[number_R], slice(None)
                if len(self._columns[place]) > 1:
                    is_filled = np.array([not cell.field.is_absent for cell in found[firsts[-1] :]])
                    wins = is_filled[cell_R - firsts[-1]] | (cell_KR[place] == firsts[-1])
                cell_KR[place, wins], value_KR[place, wins] = cell_R[wins], columns.value_of[number_R][wins]
            firsts.append(len(found))
        names = [*columns.labels, *(key.reader.key.name for key in self.keys)]
        entitled_PR, unfit_KR = (
            np.ones((len(self.automaton.phrases), len(records)), bool),
            np.zeros(cell_KR.shape, bool),
        )
        cells = Cells(
            found,
            firsts,
            list(map(without_items, names)),
            np.array(labels),
            columns.values,
            columns.value_lengths,
            cell_KR,
            value_KR,
            entitled_PR,
            unfit_KR,
        )
        if any(map(list_around, columns.labels)):
            keep_one_key_of_each_list(self.automaton, cells, names)
        return cells

    def _beside(self, test: Test, cells: Cells) -> np.ndarray:
        own, other = map(self.automaton.keys.index, (test.key, test.other))
        pairs, codes = distinct(cells.cell_KR[own].astype(np.int64) << 32 | cells.cell_KR[other])
        tester, reader, found = Tester(test, self.keys[own].reader), self.keys[other].reader, cells.distinct
        answers = [
            tester.beside(found[pair >> 32].field, found[pair & 0xFFFFFFFF].field, reader) for pair in pairs.tolist()
        ]
        return np.array(answers, np.uint8)[codes]


class _Company:
    """A key keeps its company if that has half of the record's other keys. Those that the file lacks count too."""

    def __init__(self, reader: CellReader, records: Records, cells: Cells, dropped: Collection[str]) -> None:
        self._kind, self._count = reader.automaton.kind, len(records)
        owners, codes, label_of, _, labels, _ = records.columns
        self._keys = list(dict.fromkeys(map(canonical_key, labels)))
        numbers = np.array([self._keys.index(canonical_key(label)) for label in labels], np.int64)
        rows, keys = np.divmod(np.unique(owners << 32 | numbers[label_of][codes]), 1 << 32)
        places = np.array(
            [reader.automaton.keys.index(key) if key in reader.automaton.keys else -1 for key in self._keys], np.int64
        )[keys]
        is_null = np.array([cell.field.issue == "null" for cell in cells.distinct])[cells.cell_KR[places, rows]] & (
            places >= 0
        )
        counts = (
            np.array([key != reader.automaton.book.subject and key not in dropped for key in self._keys], bool)[keys]
            & ~is_null
        )
        self._rows, self._others = rows[counts], keys[counts]

    def answers(self, key: str) -> np.ndarray:
        company = set(map(canonical_key, self._kind.keys[key].company))
        votes = np.array([0 if each == key else 1 if each in company else -1 for each in self._keys])
        return np.where(np.bincount(self._rows, votes[self._others], self._count) >= 0, YES, NO)
