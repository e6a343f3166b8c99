"""Editors' overrides in a night: how they enter the fingerprints, and the rows that they make."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.contracts.output import OVERRIDE_BITS
from treeplan.editing.marks import changed_keys
from treeplan.editing.overrides import read_overrides
from treeplan.editing.tickets import text_digest
from treeplan.inference.rows import ROW_SCHEMA, Output
from treeplan.pipelines.generate.fingerprints import Fingerprints, digests, halves, id_digests
from treeplan.pipelines.generate.ledger import locate
from treeplan.pipelines.progress import say
from treeplan.records.batch import Records

COLUMN = "override"
"""Of a block: the row's override, or null."""
_STALE = "stale_override:"


class Overrides:
    def __init__(self, urls: Sequence[str], id_type: pa.DataType, id_column: str) -> None:
        self._unfit: list[str] = []
        table = read_overrides(
            urls, id_type, lambda note: say(f"note: {note}"), unfit=self._unfit.append, id_column=id_column
        )
        ids = id_digests(table["id"])
        table, self._ids = table.take(np.argsort(ids)), np.sort(ids)
        parts = (
            table[name].cast(pa.string()).fill_null("") for name in ("facts", "bad_text", "only_that", "description")
        )
        self._digests = digests(pc.binary_join_element_wise(*parts, "\n")) & OVERRIDE_BITS | 1
        self._table, self._is_used = table.append_column("digest", pa.array(self._digests)), np.zeros(len(ids), bool)
        self.digest = blake2b(self._ids.tobytes() + self._digests.tobytes(), digest_size=8).hexdigest()

    def enter(self, fingerprints: Fingerprints) -> Fingerprints:
        """The fingerprints of some input rows, changed where a row has an override."""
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


def judge(overrides: pa.ChunkedArray, records: Records, keys: Mapping[str, str]) -> tuple[np.ndarray, pa.Array]:
    """Which rows have an override that applies; and for each row, the note of one that is set aside."""
    stale = pa.array(changed_keys(pc.struct_field(overrides, "facts"), records, keys), pa.string())
    applies = np.asarray(overrides.is_valid()) & np.asarray(stale.is_null())
    applies &= ~np.asarray(pc.struct_field(overrides, "only_that").fill_null(False))
    return applies, pc.binary_replace_slice(stale, 0, 0, _STALE)


def called_bad(overrides: pa.ChunkedArray, texts: pa.ChunkedArray) -> np.ndarray:
    """Which of these are the very texts that an editor withdrew. No change of the record brings one back."""
    bad, found = pc.struct_field(overrides, "bad_text"), np.zeros(len(texts), bool)
    rows = np.flatnonzero(pc.and_(bad.is_valid(), texts.is_valid()))
    found[rows] = [
        text_digest(t) == b for t, b in zip(texts.take(rows).to_pylist(), bad.take(rows).to_pylist(), strict=True)
    ]
    return found


def overridden_rows(overrides: pa.ChunkedArray, model_id: str) -> pa.Table:
    texts = pc.struct_field(overrides, "description")
    blank = Output("ok", None, None, [], [], [], [], [], None, model_id, "override")
    rows = pa.Table.from_struct_array(pa.array([blank], pa.struct(ROW_SCHEMA)).take(np.zeros(len(texts), int)))
    given = {"status": pc.if_else(texts.is_valid(), "ok", "withdrawn"), "description": texts}
    return pa.table({name: given.get(name, rows[name]) for name in ROW_SCHEMA.names}, ROW_SCHEMA)


def with_notes(issues: pa.ChunkedArray, notes: pa.Array) -> pa.Array | pa.ChunkedArray:
    if notes.null_count == len(notes):
        return issues
    both = zip(issues.to_pylist(), notes.to_pylist(), strict=True)
    return pa.array([[*own, note] if note else own for own, note in both], issues.type)


def without_notes(issues: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """An earlier night's issues, less what `with_notes` added."""
    if not pc.any(pc.starts_with(pc.list_flatten(issues), _STALE)).as_py():
        return issues
    return pa.array([[each for each in own if not each.startswith(_STALE)] for own in issues.to_pylist()], issues.type)
