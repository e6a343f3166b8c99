"""`--keep-text`: bring the previous night's rows to the rows that must be written again, and keep what still holds.

The two nights' files need not be in one order. So the task that carries a previous file also writes a handover into
`_staging`: its other texts, sorted by the split of tonight's input that has their id.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan import storage
from treeplan.contracts.fingerprints import Fingerprinting, from_text, without_overrides
from treeplan.contracts.output import rows_of
from treeplan.editing.block_rulings import without_notes
from treeplan.editing.model_view import ModelView
from treeplan.errors import TreeplanError
from treeplan.inference.constraints import Constraints
from treeplan.pipelines.generate.commit import OutputFolder
from treeplan.pipelines.generate.ledger import Mask
from treeplan.records.batch import Records
from treeplan.records.infobox import Record, Rejection, canonical_key
from treeplan.settings import Steering

COLUMN = "before"
"""Of a block: the row as the previous night had it, or null."""
KEPT = "kept"
"""The source of a text that was kept without a check."""
_AS_CHECKED = ("issues", "mentioned", "spans")
_RANGE = pa.struct(
    {"split": pa.int64(), "url": pa.string(), "start": pa.int64(), "end": pa.int64(), "size": pa.int64()}
)


class HandoverRange(NamedTuple):
    """The bytes of a handover that hold one split's rows, which take `size` in memory."""

    split: int
    url: str
    start: int
    end: int
    size: int

    def read(self) -> pa.Table:
        fs, path = storage.resolve(self.url)
        with storage.reaching(self.url, kind=TreeplanError):
            return pa.ipc.open_stream(fs.cat_file(path, self.start, self.end)).read_all()


def hand_over(rows: pa.Table, outputs: Sequence[str], splits: np.ndarray, folder: OutputFolder) -> pa.Array:
    """Stage previous rows, of which `splits` has tonight's split, and return the range of each split."""
    is_text = np.any([_is_a_models_text(rows_of(rows, output)) for output in outputs], axis=0)
    order = np.flatnonzero(is_text)[np.argsort(splits[is_text], kind="stable")]
    rows, sink, found = rows.take(order), pa.BufferOutputStream(), []
    for split, first, count in zip(*np.unique(splits[order], return_index=True, return_counts=True), strict=True):
        start, own = sink.tell(), rows[first : first + count]
        with pa.ipc.new_stream(sink, rows.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
            writer.write_table(own)
        found.append((split, start, sink.tell(), own.nbytes))
    url = folder.stage_handover(rows["fingerprint"][0].as_py(), sink.getvalue().to_pybytes()) if found else ""
    return pa.array([(split, url, *rest) for split, *rest in found], _RANGE)


def _is_a_models_text(rows: pa.Table) -> Mask:
    is_override = pc.equal(rows["source"].fill_null(""), "override")
    return np.asarray(pc.and_not(rows["description"].is_valid(), is_override))


@dataclass(frozen=True)
class Keeper:
    then: Fingerprinting
    """The previous night's, which tells whether a record is unchanged."""
    can_recheck: bool
    """Whether tonight's check can vouch for the previous night's texts."""
    steering: Steering
    outputs: Sequence[str]
    """The previous night's."""

    def keep(self, model: ModelView, block: pa.Table, wanted: Mask) -> list[tuple[np.ndarray, pa.Table]]:
        """Some of the wanted rows, and their previous rows as they stand tonight."""
        if COLUMN not in block.column_names or model.output not in self.outputs:
            return []
        before = rows_of(pa.Table.from_struct_array(block[COLUMN]), model.output)
        wanted = wanted & _is_a_models_text(before)
        is_checked = np.asarray(pc.not_equal(before["source"].fill_null(""), KEPT)) & self.can_recheck
        ways = (
            (self._checked, np.flatnonzero(wanted & is_checked)),
            (self._unchanged, np.flatnonzero(wanted & ~is_checked)),
        )
        found = [
            (rows, *way(model, block.select(["id", "attributes", "rejection"]).take(rows), before.take(rows)))
            for way, rows in ways
            if len(rows)
        ]
        return [(rows[kept], table) for rows, kept, table in found]

    def _checked(self, model: ModelView, block: pa.Table, before: pa.Table) -> tuple[np.ndarray, pa.Table]:
        kept, checked = model.recheck(Records(block), before["description"].to_pylist())
        rows = before.take(kept)
        columns = {name: (checked if name in _AS_CHECKED else rows)[name] for name in rows.column_names}
        respelled = pc.not_equal(*(pc.binary_join(each["mentioned"], "\0") for each in (rows, checked)))
        if pc.any(respelled).as_py():  # The old plan has keys that tonight's input lacks.
            columns |= {name: pc.if_else(respelled, checked[name], rows[name]) for name in ("plan", "tree")}
        return kept, pa.table(columns)

    def _unchanged(self, model: ModelView, block: pa.Table, before: pa.Table) -> tuple[np.ndarray, pa.Table]:
        """Free wording cannot be held to a phrasebook, and its own check misses too much to vouch for a new record."""
        records, limits = Records(block), Constraints.of(self.steering, ())
        is_kept = without_overrides(self.then(block["id"], records)) == without_overrides(
            from_text(before["fingerprint"])
        )
        if self.steering != Steering():
            rows = zip(records, before["description"].to_pylist(), before["mentioned"].to_pylist(), strict=True)
            is_kept &= [_obeys(limits, model.subject, *row) for row in rows]
        rows = before.filter(is_kept)
        columns = {"issues": without_notes(rows["issues"]), "source": pa.repeat(KEPT, len(rows))}
        return np.flatnonzero(is_kept), pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | columns)


def _obeys(limits: Constraints, subject: str, record: Record | Rejection, text: str, mentioned: Sequence[str]) -> bool:
    if isinstance(record, Rejection):
        return False
    stated, keys = list(map(canonical_key, mentioned)), {canonical_key(key) for key, _ in record}
    order = [key for key in limits.order if key in keys and key != subject]
    return (
        limits.dropped.isdisjoint(stated)
        and limits.required & keys <= {*stated}
        and [key for key in stated if key != subject][: len(order)] == order
        and not limits.broken_by(text, (value for _, value in record))
    )
