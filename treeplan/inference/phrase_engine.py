"""The engine of a phrasebook: the network if there is one, and then the plain writer, both held to the file."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property, lru_cache
from itertools import chain, islice, permutations
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan import storage
from treeplan.collector import collector_paused, keep_freed_memory
from treeplan.inference.card import ModelCard
from treeplan.inference.engine import Engine, Explanation, Search, SeenValue
from treeplan.inference.phrase_rows import Gathered, Proposal, rows_of, textless_rows, with_first_issue
from treeplan.inference.rows import ROW_SCHEMA, to_rows
from treeplan.phrases.cells import Cells
from treeplan.phrases.grammar import Grammar, Grammars, Texts
from treeplan.phrases.moves import Moves
from treeplan.phrases.plain import write_plainly
from treeplan.phrases.reading import TextReader
from treeplan.phrases.shorten import shortened
from treeplan.records.batch import Records
from treeplan.records.infobox import Record, canonical_key
from treeplan.records.python import read_values
from treeplan.settings import Steering


class Network(Protocol):
    """Chooses among the phrases that a file allows."""

    named_values: frozenset[str]
    chooses: bool
    """Whether it is meant to leave facts out."""

    def propose(self, grammar: Grammar, cells: Cells, order: Sequence[str]) -> Proposal | None:
        """For the rows that are like those of its training."""

    def ties(self, grammar: Grammar, cells: Cells) -> tuple[list[int], list[list[list[float]]]]:
        """For one row: the keys that it sees, and each layer's merging attention over them."""

    def afresh(self) -> "Network":
        """With no memory of its searches, for another file."""

    def share(self, search: Search) -> None: ...


class PhraseEngine(Engine):
    """Past and future go by `today`, or else by the day of each call."""

    def __init__(self, card: ModelCard, network: Network | None = None, today: date | None = None) -> None:
        assert card.book
        self.card, self.book, self._network, self._today = card, card.book, network, today
        keep_freed_memory()
        self._grammars = lru_cache(maxsize=4)(self._new_grammars)
        self._reader = lru_cache(maxsize=1 << 10)(TextReader)

    @cached_property
    def outputs(self) -> Mapping[str, "PhraseEngine"]:
        return {name: PhraseEngine(card, today=self._today) for name, card in self.card.outputs.items()}

    def with_card(self, card: ModelCard) -> "PhraseEngine":
        return PhraseEngine(card, self._network and self._network.afresh(), self._today)

    def share(self, search: Search) -> None:
        if self._network:
            self._network.share(search)

    def grammars(self, steering: Steering = Steering()) -> Grammars:
        return self._grammars(steering, self._today or storage.today())

    @collector_paused()
    def describe(self, records: Records, steering: Steering = Steering()) -> pa.Table:
        gathered, model_id = Gathered(len(records)), self.card.model_id
        for grammar, rows, cells, no_kind in self.grammars(steering).read(records):
            if no_kind and not grammar.can_start:
                gathered.put(rows, textless_rows("held", no_kind, model_id))
                continue
            table = self._within_limit(grammar, cells, self._describe(grammar, cells), self._limit(steering))
            gathered.put(rows, with_first_issue(table, no_kind) if no_kind else table)
        if len(rows := gathered.missing):
            issues = records.table["rejection"].take(rows).fill_null("empty").to_pylist()
            gathered.put(rows, textless_rows("rejected", issues, model_id))
        return gathered.table()

    def check(self, records: Records, texts: Sequence[str], steering: Steering = Steering()) -> list[list[str]]:
        found = [[issue or "empty"] for issue in records.rejections]
        for grammar, rows, cells, no_kind in self.grammars(replace(steering, ban=())).read(records):
            for place, row in enumerate(rows.tolist()):
                is_kindless = no_kind and not grammar.can_start
                found[row] = (
                    [no_kind[place]]
                    if no_kind and is_kindless
                    else self._reader(grammar).faults(cells, place, texts[row])
                )
        if steering.ban:
            passing = {*self.recheck(records, texts, replace(steering, max_chars=sys.maxsize))[0].tolist()}
            found = [issues or ["banned"] * (row not in passing) for row, issues in enumerate(found)]
        limit = self._limit(steering)
        return [
            issues + ["too_long"] * (len(text) > (limit or len(text)))
            for issues, text in zip(found, texts, strict=True)
        ]

    @collector_paused()
    def recheck(self, records: Records, texts: Sequence[str], steering: Steering) -> tuple[np.ndarray, pa.Table]:
        found, tables = [np.zeros(0, np.int64)], [ROW_SCHEMA.empty_table()]
        for grammar, rows, cells, no_kind in self.grammars(steering).read(records):
            own = [texts[row] for row in rows.tolist()]
            passing, checked = self._reader(grammar).passing(cells, own, self._limit(steering))
            table = rows_of(checked, self.card.model_id)
            found.append(rows[passing])
            tables.append(with_first_issue(table, [no_kind[row] for row in passing]) if no_kind else table)
        order = np.argsort(rows := np.concatenate(found))
        return rows[order], pa.concat_tables(tables).take(order)

    def other_plans(self, record: Records, most: int, steering: Steering) -> pa.Table:
        tables = [ROW_SCHEMA.empty_table()]
        for grammar, _, cells, _ in self.grammars(steering).read(record):
            automaton = grammar.automaton
            sayable = {automaton.facts[fact] for fact in np.flatnonzero(automaton.sayable(cells.entitled_PR))}
            free = [key for key in automaton.keys if key in sayable and key not in grammar.order]
            for more in islice(chain(permutations(free, 1), permutations(free, 2)), most):
                table = self._in_order(grammar, cells, (*grammar.order, *more))
                tables.append(self._within_limit(grammar, cells, table, self._limit(steering)))
        return pa.concat_tables(tables)

    def explain(self, record: Records, steering: Steering = Steering()) -> Explanation:
        [row] = to_rows(self.describe(record, steering))
        if not self._network or row.source != "model":
            return Explanation(row, row.plan, [])
        [(grammar, _, cells, _)] = self.grammars(steering).read(record)
        keys, ties = self._network.ties(grammar, cells)
        return Explanation(row, [cells.label(key, 0) for key in keys], ties)

    def view(self, record: Record) -> list[SeenValue]:
        seen = []
        for grammar, cells, place, key in self._filled(record):
            automaton, field = grammar.automaton, cells.field(place, 0)
            fact = automaton.fact_K[place]
            is_used = bool(field.values) and (fact < 0 or bool(automaton.sayable(cells.entitled_PR)[fact, 0]))
            treatment = self.treatment(key) if is_used else field.issue or "no phrase fits"
            seen.append(SeenValue(cells.label(place, 0), ", ".join(map(str, field.values)), treatment, is_used))
        return seen

    def treatment(self, key: str) -> str:
        if self.book.subject in self.book.keys_from(key):
            return "the subject"
        own = self.book.keys_from(key)
        lines = {line for kind in self.book.all_kinds for line in kind.all_lines() if line.on}
        if count := sum(not own.isdisjoint(line.keys) for line in lines):
            return f"{count} phrase{'s' * (count != 1)}"
        if self.book.kind_key and canonical_key(self.book.kind_key.name) in own:
            return "the kind"
        return "tested" if any(test.key in own for line in lines for test in line.tests) else "no phrases"

    def stated_keys(self, record: Record, texts: Sequence[str]) -> list[list[str]]:
        """A reference seldom parses, so this goes by the values that it quotes."""
        values = {key: cells.field(place, 0).values for _, cells, place, key in self._filled(record)}
        places = (
            {key: text.casefold().find(str(own[0]).casefold()) for key, own in values.items() if own} for text in texts
        )
        return [sorted((key for key in each if each[key] >= 0), key=each.__getitem__) for each in places]

    def _filled(self, record: Record) -> Iterator[tuple[Grammar, Cells, int, str]]:
        """Each key that the record has, with its place."""
        for grammar, _, cells, _ in self.grammars().read(read_values([record])):
            keys = enumerate(grammar.automaton.keys)
            yield from ((grammar, cells, place, key) for place, key in keys if not cells.field(place, 0).is_absent)

    def _limit(self, steering: Steering) -> int | None:
        return steering.max_chars or self.book.max_chars

    def _new_grammars(self, steering: Steering, today: date) -> Grammars:
        self.card.check_steering(steering)
        return Grammars(self.book, today, steering, self._network.named_values if self._network else ())

    def _describe(self, grammar: Grammar, cells: Cells) -> pa.Table:
        """Each row gets the first text that passes, or else the first with the fewest faults."""
        gathered, faults_R = Gathered(len(cells)), np.full(len(cells), np.iinfo(np.int64).max)
        varied = grammar.varied(cells)
        if self._network and (proposal := self._network.propose(grammar, varied, grammar.order)):
            texts = grammar.write(cells.take(proposal.rows), proposal.steps)
            gathered.put(proposal.rows, rows_of(texts, self.card.model_id, proposal))
            faults_R[proposal.rows] = self._faults(texts)
        for allowed in (cells,) if varied is cells else (varied, cells):
            if len(rows := np.flatnonzero(faults_R)):
                texts = grammar.write_plainly(allowed.take(rows))
                faults = self._faults(texts)
                gathered.put(rows, rows_of(texts, self.card.model_id), faults < faults_R[rows])
                faults_R[rows] = np.minimum(faults, faults_R[rows])
        return gathered.table()

    def _faults(self, texts: Texts) -> np.ndarray:
        """A network may write itself into a corner. Each fact that it loses so counts, but for less than any fault."""
        if not self._network or self._network.chooses:
            return texts.issues.faults()
        return texts.issues.faults() * len(texts.cells.cell_KR) + texts.issues.count("left_out")

    def _in_order(self, grammar: Grammar, cells: Cells, order: Sequence[str]) -> pa.Table:
        if self._network and (proposal := self._network.propose(grammar, cells, order)):
            return rows_of(grammar.write(cells, proposal.steps), self.card.model_id, proposal)
        return rows_of(
            grammar.write(cells, write_plainly(Moves(grammar.automaton, order), cells.entitled_PR)), self.card.model_id
        )

    def _within_limit(self, grammar: Grammar, cells: Cells, table: pa.Table, max_chars: int | None) -> pa.Table:
        """A text that passes, but is too long, gives way to a shorter one."""
        lengths = pc.utf8_length(table["description"]).fill_null(0).to_numpy() if max_chars else np.zeros(0)
        if not max_chars or not len(rows := np.flatnonzero(lengths > max_chars)):
            return table
        gathered = Gathered(len(cells))
        gathered.put(np.arange(len(cells)), table)
        gathered.put(rows, rows_of(shortened(grammar, cells.take(rows), max_chars), self.card.model_id))
        return gathered.table()
