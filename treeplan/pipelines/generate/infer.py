"""The rows that need the model: read as Arrow blocks, described, and staged as one part for each block."""

import datetime
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.contracts.fingerprints import to_text
from treeplan.contracts.manifest import ModelInfo, Settings
from treeplan.contracts.output import output_schema
from treeplan.editing import block_rulings
from treeplan.editing.model_view import ModelView
from treeplan.editing.publishing import published_rows
from treeplan.errors import TreeplanError
from treeplan.inference.card import Edits
from treeplan.inference.rows import column_name
from treeplan.opening import open_engine
from treeplan.phrases.source import Source
from treeplan.pipelines.generate import keep
from treeplan.pipelines.generate.commit import OutputFolder
from treeplan.pipelines.generate.keep import HandoverRange, Keeper
from treeplan.pipelines.generate.ledger import Mask
from treeplan.pipelines.generate.scan import ScannedSplit
from treeplan.pipelines.preflight import check_gpu
from treeplan.settings import Device

if TYPE_CHECKING:
    from treeplan.inference.engine import Search


class PendingRows:
    """The rows of a split that are still to be described, with their overrides and their previous rows."""

    def __init__(
        self,
        scanned: ScannedSplit,
        wanted: Mask,
        overrides: pa.Table | None = None,
        handovers: Sequence[HandoverRange] | None = None,
        previous_outputs: Sequence[str] = (),
    ) -> None:
        self._split, self._bits, self.rows = scanned.split, np.packbits(wanted), int(wanted.sum())
        self._fingerprints = scanned.fingerprints if wanted.all() else scanned.fingerprints[wanted]
        self._overrides, self._handovers, self._previous_outputs = overrides, handovers, previous_outputs
        self.size = scanned.size * self.rows / len(wanted) + sum(handover.size for handover in handovers or ())
        self.size += 0 if overrides is None else overrides.nbytes

    def read(self) -> Iterator[pa.Table]:
        """The reader fails on a file that has changed since the survey, so the scan's fingerprints still hold."""
        wanted, done = np.unpackbits(self._bits, count=self._split.rows).view(bool), 0
        beside: dict[str, tuple[pa.ChunkedArray, pa.Array]] | None = None
        for _, ids, records in self._split.read(wanted):
            beside = self._beside(ids.type) if beside is None else beside
            columns = {name: rows.take(pc.index_in(ids, own_ids)) for name, (own_ids, rows) in beside.items()}
            yield records.plain(id=ids, fingerprint=to_text(self._fingerprints[done : done + len(ids)]), **columns)
            done += len(ids)

    def _beside(self, id_type: pa.DataType) -> dict[str, tuple[pa.ChunkedArray, pa.Array]]:
        """For each further column of a block, some ids and their cells."""
        tables = {} if self._overrides is None else {block_rulings.COLUMN: self._overrides}
        if self._handovers is not None:  # Even with no rows: all blocks have one schema.
            previous_rows = [handover.read() for handover in self._handovers]
            no_rows = output_schema(id_type, self._previous_outputs).empty_table()
            tables[keep.COLUMN] = pa.concat_tables([no_rows, *previous_rows])
        return {name: (table["id"], table.to_struct_array().combine_chunks()) for name, table in tables.items()}


@dataclass(frozen=True)
class WriterConfig:
    model: ModelInfo
    settings: Settings
    folder: OutputFolder
    reuse: bool
    require_gpu: bool
    edits: Edits
    date: datetime.date
    phrasebook: Source | None = None
    """If that is the model."""
    keeper: Keeper | None = None


class PartWriter:
    """One copy of the model, which describes blocks and stages them."""

    def __init__(self, config: WriterConfig, device: Device, search: "Search | None" = None) -> None:
        self._config, self._device, model = config, device, config.model
        try:
            if device == "cuda":
                check_gpu("leave out --require-gpu")
        except TreeplanError:
            if config.require_gpu:
                raise
            self._device = "cpu"
        self._engine = open_engine(
            config.phrasebook or model.path,
            edits=config.edits,
            device=self._device,
            reuse=config.reuse,
            search=config.settings.search,
            today=config.date,
        )
        self._view = ModelView(self._engine.card, config.settings.steering, self._engine, config.date)
        if search:
            self._engine.share(search)
        if (loaded := self._engine.card.model_id) != model.model_id:
            raise TreeplanError(
                f"A worker found the model {loaded} at {model.path}, where the driver found {model.model_id}.",
                "Give every node the same model and release of treeplan, leave it alone during a run, and run again.",
            )

    def write(self, block: pa.Table) -> dict[str, Any]:
        """Stage one part, which is the most work that a crash can cost, and report it."""
        began, config = time.monotonic(), self._config
        columns = {"id": block["id"], "fingerprint": block["fingerprint"]}
        for output, view in self._view.by_output.items():
            rows = published_rows(block, view, config.folder.run_id, config.keeper.keep if config.keeper else None)
            columns |= {column_name(output, name): rows[name] for name in rows.column_names}
        table = pa.table(columns, output_schema(block["id"].type, config.model.outputs))
        name = config.folder.stage(table, carried=False, device=self._device)
        return {"name": name, "rows": len(block), "seconds": time.monotonic() - began, "device": self._device}
