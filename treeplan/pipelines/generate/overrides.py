"""Editors' overrides in a night: how they enter the fingerprints, and the rows that they make."""

from collections.abc import Iterator, Sequence
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.contracts.fingerprints import OVERRIDE_BITS, Fingerprints, Hashes, digests, halves, id_digests, locate
from treeplan.contracts.generate import GenerateJob
from treeplan.editing.better_text import intended_key, names_in_braces
from treeplan.editing.decision import Decision
from treeplan.editing.model_view import ModelView
from treeplan.editing.overrides import read_overrides
from treeplan.editing.ruling import Ruling
from treeplan.inference.rows import ROW_SCHEMA, Output, Span
from treeplan.older.sheets import overrides_digest
from treeplan.pipelines.progress import say
from treeplan.records.batch import Records
from treeplan.records.infobox import Rejection, canonical_key

COLUMN = "override"
"""Of a block: the editors' decisions on the row, or null."""
STALE, BAD_WORDING = "stale_override:", "bad_wording"
_NAMED_SLIPS = 5


class Overrides:
    """The editors' decisions by id. `input_version` is any text that changes when the input does."""

    def __init__(self, job: GenerateJob, id_type: pa.DataType, model: ModelView, input_version: str) -> None:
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
        _tell_of_slips(rows, model)
        row_ids = id_digests(rows["id"])
        order = np.argsort(row_ids, kind="stable")
        self._rows = rows = rows.take(order)
        self._ids, starts = np.unique(row_ids[order], return_index=True)

        def by_id(cells: pa.ChunkedArray) -> pa.Array:
            return pa.ListArray.from_arrays(np.append(starts, len(rows)), cells.combine_chunks())

        self._table = pa.table({"id": rows["id"].take(starts), "decisions": by_id(rows.to_struct_array())})
        cells = (column.cast(pa.string()).fill_null("") for column in rows.columns)
        contents = pc.binary_join(by_id(pc.binary_join_element_wise(*cells, "\0")), "\0")
        self._digests = _override_bits(digests(contents))
        self.digest = blake2b(self._ids.tobytes() + self._digests.tobytes(), digest_size=8).hexdigest()
        # A fingerprint does not show all that these decisions go by, so their rows are judged again for each input.
        unsettled = np.isin(self._ids, row_ids[order][list(_depending_on_more(rows, model))])
        self._digests[unsettled] = _override_bits(self._digests[unsettled] ^ digests(pa.array([input_version])))
        self._is_used = np.zeros(len(self._ids), bool)
        self.count = len(self._ids) + len(self._unfit)

    def digest_in_format_2(self) -> str:
        ids = (id.tobytes() for id in id_digests(self._rows["id"]))
        return overrides_digest(zip(ids, self._rows.to_pylist(), strict=True))

    def enter(self, fingerprints: Fingerprints) -> Fingerprints:
        """The fingerprints of some input rows, changed where a row has a decision."""
        places, found = locate(self._ids, halves(fingerprints)[:, 0])
        self._is_used[places[found]], fingerprints = True, fingerprints.copy()
        halves(fingerprints)[found, 1] ^= self._digests[places[found]]
        return fingerprints

    def of(self, fingerprints: Fingerprints) -> pa.Table:
        places, found = locate(self._ids, halves(fingerprints)[:, 0])
        return self._table.take(places[found])

    def unknown(self) -> list[str | int]:
        """The ids that no input row had."""
        return sorted(self._table["id"].filter(~self._is_used).to_pylist()) + self._unfit


class BlockRulings:
    """What editors have decided on the rows of one block."""

    def __init__(self, block: pa.Table, model: ModelView, model_id: str) -> None:
        self._model_id, self._by_row = model_id, dict[int, Ruling]()
        if COLUMN not in block.column_names:
            return
        rows = np.flatnonzero(block[COLUMN].is_valid())
        own = block.take(rows)
        decisions = pc.struct_field(own[COLUMN], "decisions").to_pylist()
        for row, each, record in zip(rows.tolist(), decisions, Records(own), strict=True):
            self._by_row[row] = Ruling(each, () if isinstance(record, Rejection) else record, model)

    def overridden(self) -> tuple[np.ndarray, pa.Table]:
        """The rows that an override decides, and their table."""
        texts = {row: ruling.text for row, ruling in self._by_row.items() if ruling.applies}
        return np.array(list(texts), int), self._table(list(texts.values()), [])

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
        rows = [blank if text is None else blank._replace(status="ok", description=text) for text in texts]
        return pa.Table.from_struct_array(pa.array(rows, pa.struct(ROW_SCHEMA)))


def without_notes(issues: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """An earlier night's issues, less what `with_notes` added."""
    if not pc.any(pc.starts_with(pc.list_flatten(issues), STALE)).as_py():
        return issues
    return pa.array([[each for each in own if not each.startswith(STALE)] for own in issues.to_pylist()], issues.type)


def _override_bits(hashes: Hashes) -> Hashes:
    """Never zero, so that a decision always changes its row's fingerprint."""
    return hashes & np.uint64(OVERRIDE_BITS) | np.uint64(1)


def _has_braces(rows: pa.Table) -> np.ndarray:
    return np.asarray(pc.and_not(pc.match_substring(rows["description"], "{"), rows["is_format_1"]).fill_null(False))


def _depending_on_more(rows: pa.Table, model: ModelView) -> Iterator[int]:
    any_row_may = bool(model.dependencies.presence) or not model.dependencies.list_order
    places = np.flatnonzero(_has_braces(rows) | any_row_may)
    for place, row in zip(places.tolist(), rows.take(places).to_pylist(), strict=True):
        if Decision(row, (), model).depends_on_more():
            yield place


def _tell_of_slips(rows: pa.Table, model: ModelView) -> None:
    slips: dict[str, str | int] = {}
    for row in rows.select(["id", "description"]).filter(_has_braces(rows)).to_pylist():
        names = names_in_braces(row["description"])
        slips |= {name: row["id"] for name in names if canonical_key(name) not in model.key_names}
    for name, id in list(slips.items())[:_NAMED_SLIPS]:
        key = intended_key(name, model)
        outcome = f"It is set aside: write {{{model.key_names[key]}}}." if key else "Write {{ and }} for braces."
        _note(f"The text for the id {id!r:.80} has {name!r:.80} in braces, and the model has no such key. {outcome}")


def _note(message: str) -> None:
    say(f"note: {message}")
