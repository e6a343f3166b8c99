"""The editors' decisions on a block of rows: found by id, and judged on columns as far as they can be."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.contracts.fingerprints import Fingerprinter, Fingerprints, Hashes, id_digests, locate, to_text
from treeplan.editing import seen
from treeplan.editing.model_view import ModelView
from treeplan.editing.ruling import Ruling
from treeplan.inference.rows import ROW_SCHEMA, Output, Span
from treeplan.records.batch import Records, explode
from treeplan.records.infobox import Rejection

COLUMN = "override"
"""Of a block: the row of `DecisionsById.table` with its id, or null."""
STALE, BAD_WORDING = "stale_override:", "bad_wording"


class DecisionsById:
    """The rows of `read_overrides`, with those of one id together, the earliest first."""

    def __init__(self, rows: pa.Table) -> None:
        row_ids = id_digests(rows["id"])
        order = np.argsort(row_ids, kind="stable")
        self.rows = rows.take(order)
        self.ids, self._starts = np.unique(row_ids[order], return_index=True)
        """The digests of the ids, in order."""
        decisions = self.grouped(self.rows.to_struct_array())
        self.table = pa.table({"id": self.rows["id"].take(self._starts), "decisions": decisions})

    def grouped(self, cells: pa.ChunkedArray) -> pa.Array:
        """From a cell for each of `rows` to a list for each id."""
        return pa.ListArray.from_arrays(np.append(self._starts, len(self.rows)), cells.combine_chunks())

    def among(self, ids: Hashes) -> pa.Table:
        """The rows of `table` for those of these digests that have one."""
        places, found = locate(self.ids, ids)
        return self.table.take(places[found])

    def column(self, ids: pa.ChunkedArray) -> pa.ChunkedArray:
        """`COLUMN` for a block with these ids."""
        own = self.among(id_digests(ids))
        return own.to_struct_array().take(pc.index_in(ids, own["id"]))


class BlockRulings:
    """What editors have decided on one output, in the rows of one block."""

    def __init__(self, block: pa.Table, model: ModelView) -> None:
        self._model_id, self._by_row = model.model_id, dict[int, Ruling]()
        self._texts: dict[int, str | None] = {}
        if COLUMN not in block.column_names or block[COLUMN].null_count == len(block):
            return
        rows, decisions = _on_output(block[COLUMN], model.output)
        if not len(rows):
            return
        own = block.take(rows)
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


def _on_output(cells: pa.ChunkedArray, output: str) -> tuple[np.ndarray, pa.ListArray]:
    """The rows that have decisions on an output, and the list of each."""
    owners, decisions = explode(pc.struct_field(cells, "decisions").combine_chunks())
    is_own = np.asarray(pc.equal(decisions.field("output"), output))
    rows, starts = np.unique(owners[is_own], return_index=True)
    return rows, pa.ListArray.from_arrays(np.append(starts, is_own.sum()), decisions.filter(is_own))


def _hold_as_written(decisions: pa.StructArray, fingerprints: Fingerprints) -> np.ndarray:
    """Which are overrides with no braces, and are for any record or for the very one that has that fingerprint."""
    text, good, facts = (decisions.field(name) for name in ("description", "good", "facts"))
    withdraws = pc.and_not(pc.invert(good), decisions.field("only_this_text")).fill_null(False)
    is_plain = pc.coalesce(pc.invert(pc.match_substring_regex(text, "[{}]")), withdraws)
    tonight = pc.binary_join_element_wise(seen.FORMAT, to_text(fingerprints), "")
    is_same = pc.equal(pc.utf8_slice_codeunits(facts, 0, len(tonight[0].as_py())), tonight).fill_null(True)
    return np.asarray(pc.and_(is_plain, is_same))
