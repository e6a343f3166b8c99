"""Editors' overrides in a night: how they enter the fingerprints, and the rows that they make."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.contracts.fingerprints import (
    OVERRIDE_BITS,
    Fingerprinter,
    Fingerprinting,
    Fingerprints,
    Hashes,
    digests,
    halves,
    id_digests,
    locate,
    to_text,
)
from treeplan.contracts.generate import GenerateJob
from treeplan.editing import seen
from treeplan.editing.better_text import intended_key, names_in_braces
from treeplan.editing.model_view import ModelView
from treeplan.editing.overrides import read_overrides
from treeplan.editing.ruling import Ruling
from treeplan.inference.rows import ROW_SCHEMA, Output, Span
from treeplan.older.sheets import overrides_digest
from treeplan.pipelines.generate.ledger import has_id
from treeplan.pipelines.progress import say
from treeplan.records.batch import Records
from treeplan.records.infobox import Rejection, canonical_key

COLUMN = "override"
"""Of a block: the editors' decisions on the row, or null."""
STALE, BAD_WORDING = "stale_override:", "bad_wording"
_NAMED_SLIPS = 5


@dataclass(frozen=True)
class _WithOverrides:
    """Fingerprints in which a row with decisions also has their digest, and all that they can go by in its record."""

    usual: Fingerprinter
    wider: Fingerprinter
    ids: Hashes
    digests: Hashes

    def __call__(self, ids: pa.ChunkedArray, records: Records) -> Fingerprints:
        fingerprints = self.usual(ids, records).copy()
        places, found = locate(self.ids, halves(fingerprints)[:, 0])
        if found.any():
            wider = halves(self.wider(ids.filter(found), Records(records.table.filter(found))))[:, 1]
            halves(fingerprints)[found, 1] ^= _override_bits(self.digests[places[found]] ^ wider)
        return fingerprints


class Overrides:
    """The editors' decisions by id."""

    def __init__(self, job: GenerateJob, id_type: pa.DataType, model: ModelView) -> None:
        self._unfit: list[str] = []
        self.paths: list[str] = []
        """Those of --overrides that hold a table."""
        rows = read_overrides(
            job.overrides,
            id_type,
            _note,
            unfit=self._unfit.append,
            found=self.paths.append,
            id_column=job.columns.id_column,
        )
        self._wider = Fingerprinter.for_overrides(model.dependencies, _keys_in_braces(rows, model))
        row_ids = id_digests(rows["id"])
        order = np.argsort(row_ids, kind="stable")
        self._rows = rows = rows.take(order)
        self._ids, starts = np.unique(row_ids[order], return_index=True)

        def by_id(cells: pa.ChunkedArray) -> pa.Array:
            return pa.ListArray.from_arrays(np.append(starts, len(rows)), cells.combine_chunks())

        self._table = pa.table({"id": rows["id"].take(starts), "decisions": by_id(rows.to_struct_array())})
        cells = (column.cast(pa.string()).fill_null("") for column in rows.columns)
        contents = pc.binary_join(by_id(pc.binary_join_element_wise(*cells, "\0")), "\0")
        self._digests = digests(contents)
        self.digest = blake2b(self._ids.tobytes() + self._digests.tobytes(), digest_size=8).hexdigest()
        self.count = len(self._ids) + len(self._unfit)

    def digest_in_format_2(self) -> str:
        ids = (id.tobytes() for id in id_digests(self._rows["id"]))
        return overrides_digest(zip(ids, self._rows.to_pylist(), strict=True))

    def entered_in(self, usual: Fingerprinter) -> Fingerprinting:
        return _WithOverrides(usual, self._wider, self._ids, self._digests)

    def of(self, fingerprints: Fingerprints) -> pa.Table:
        places, found = locate(self._ids, halves(fingerprints)[:, 0])
        return self._table.take(places[found])

    def unknown(self, ordered: Fingerprints) -> list[str | int]:
        """The ids that none of the input's fingerprints has."""
        return sorted(self._table["id"].filter(~has_id(ordered, self._ids.view("S8"))).to_pylist()) + self._unfit


class BlockRulings:
    """What editors have decided on the rows of one block."""

    def __init__(self, block: pa.Table, model: ModelView, model_id: str) -> None:
        self._model_id, self._by_row = model_id, dict[int, Ruling]()
        self._texts: dict[int, str | None] = {}
        if COLUMN not in block.column_names or block[COLUMN].null_count == len(block):
            return
        rows = np.flatnonzero(block[COLUMN].is_valid())
        own = block.take(rows)
        decisions = pc.struct_field(own[COLUMN], "decisions").combine_chunks()
        last = decisions.values.take(decisions.offsets.to_numpy()[1:] - 1)
        holds = _hold_as_written(last, Fingerprinter.for_overrides(model.dependencies)(own["id"], Records(own)))
        self._texts.update(zip(rows[holds].tolist(), last.field("description").filter(holds).to_pylist(), strict=True))

        others = rows[~holds].tolist(), decisions.filter(~holds).to_pylist(), Records(own.filter(~holds))
        for row, each, record in zip(*others, strict=True):
            self._by_row[row] = ruling = Ruling(each, () if isinstance(record, Rejection) else record, model)
            if ruling.applies:
                self._texts[row] = ruling.text

    def overridden(self) -> tuple[np.ndarray, pa.Table]:
        """The rows that an override decides, and their table."""
        return np.array(list(self._texts), int), self._table(list(self._texts.values()), [])

    def forbidden(self, rows: np.ndarray, table: pa.Table) -> np.ndarray:
        """Which of these rows of the block have a text in the table whose wording was marked bad."""
        found = np.zeros(len(rows), bool)
        places = np.flatnonzero(np.isin(rows, list(self._by_row)) & np.asarray(table["description"].is_valid()))
        for place, row in zip(places, table.select(["description", "spans"]).take(places).to_pylist(), strict=True):
            spans = [Span(**span) for span in row["spans"]]
            found[place] = self._by_row[rows[place]].forbids(row["description"], spans)
        return found

    def withdrawn(self, count: int) -> pa.Table:
        """Rows in place of texts with a bad wording."""
        return self._table([None] * count, [BAD_WORDING])

    def with_notes(self, issues: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        """The issues of the whole block, with a note for each override that was set aside."""
        notes = {row: STALE + ruling.stale_key for row, ruling in self._by_row.items() if ruling.stale_key}
        if not notes:
            return issues
        listed = issues.to_pylist()
        for row, note in notes.items():
            listed[row].append(note)
        return pa.array(listed, issues.type)

    def _table(self, texts: Sequence[str | None], issues: list[str]) -> pa.Table:
        blank = Output("withdrawn", None, None, issues, [], [], [], [], None, self._model_id, "override")
        rows = pa.Table.from_struct_array(pa.array([blank, blank._replace(status="ok")], pa.struct(ROW_SCHEMA)))
        descriptions = pa.array(texts, ROW_SCHEMA.field("description").type)
        rows = rows.take(descriptions.is_valid().cast(pa.int8()))
        return rows.set_column(ROW_SCHEMA.get_field_index("description"), "description", descriptions)


def without_notes(issues: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """An earlier night's issues, less what `with_notes` added."""
    if not pc.any(pc.starts_with(pc.list_flatten(issues), STALE)).as_py():
        return issues
    return pa.array([[each for each in own if not each.startswith(STALE)] for own in issues.to_pylist()], issues.type)


def _override_bits(hashes: Hashes) -> Hashes:
    """Never zero, so that a decision always changes its row's fingerprint."""
    return hashes & np.uint64(OVERRIDE_BITS) | np.uint64(1)


def _hold_as_written(decisions: pa.StructArray, fingerprints: Fingerprints) -> np.ndarray:
    """Which are overrides with no braces, and are for any record or for the very one that has that fingerprint."""
    text, good, facts = (decisions.field(name) for name in ("description", "good", "facts"))
    withdraws = pc.and_not(pc.invert(good), decisions.field("only_this_text")).fill_null(False)
    is_plain = pc.coalesce(pc.invert(pc.match_substring_regex(text, "[{}]")), withdraws)
    tonight = pc.binary_join_element_wise(seen.FORMAT, to_text(fingerprints), "")
    is_same = pc.equal(pc.utf8_slice_codeunits(facts, 0, len(tonight[0].as_py())), tonight).fill_null(True)
    return np.asarray(pc.and_(is_plain, is_same))


def _keys_in_braces(rows: pa.Table, model: ModelView) -> set[str]:
    """The model's keys that better texts name. Any other name in braces gets a note."""
    has_braces = pc.and_not(pc.match_substring(rows["description"], "{"), rows["is_format_1"])
    ids: dict[str, str | int] = {}
    for row in rows.select(["id", "description"]).filter(has_braces).to_pylist():
        ids |= dict.fromkeys(names_in_braces(row["description"]), row["id"])
    slips = {name: id for name, id in ids.items() if canonical_key(name) not in model.key_names}
    for name, id in list(slips.items())[:_NAMED_SLIPS]:
        key = intended_key(name, model)
        outcome = f"It is set aside: write {{{model.key_names[key]}}}." if key else "Write {{ and }} for braces."
        _note(f"The text for the id {id!r:.80} has {name!r:.80} in braces, and the model has no such key. {outcome}")
    return {canonical_key(name) for name in ids.keys() - slips.keys()}


def _note(message: str) -> None:
    say(f"note: {message}")
