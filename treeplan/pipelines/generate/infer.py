"""The rows that need the model: read as Arrow blocks, described, and staged as one part for each block."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from treeplan.contracts.manifest import ModelInfo, Settings
from treeplan.contracts.output import output_schema
from treeplan.errors import TreeplanError
from treeplan.inference.card import Edits
from treeplan.pipelines.generate.commit import OutputFolder
from treeplan.pipelines.generate.diff import Fingerprinter, Mask, to_text
from treeplan.pipelines.generate.scan import ScannedSplit
from treeplan.pipelines.preflight import check_gpu
from treeplan.records.batch import Records
from treeplan.settings import Device


class PendingRows:
    """The rows of a split that are still to be described."""

    def __init__(self, scanned: ScannedSplit, wanted: Mask) -> None:
        self._split, self._bits, self.rows = scanned.split, np.packbits(wanted), int(wanted.sum())
        self.size = scanned.size * self.rows / len(wanted)

    def read(self) -> Iterator[pa.Table]:
        for _, ids, records in self._split.read(np.unpackbits(self._bits, count=self._split.rows).view(bool)):
            yield records.plain(id=ids)


@dataclass(frozen=True)
class WriterConfig:
    model: ModelInfo
    settings: Settings
    fingerprinter: Fingerprinter
    folder: OutputFolder
    reuse: bool
    require_gpu: bool
    edits: Edits


class PartWriter:
    """One copy of the model, which describes blocks and stages them."""

    def __init__(self, config: WriterConfig, device: Device) -> None:
        from treeplan.inference.open import open_engine  # Here, so that the driver does not import torch.

        self._config, self._device, model = config, device, config.model
        try:
            if device == "cuda":
                check_gpu("leave out --require-gpu")
        except TreeplanError:
            if config.require_gpu:
                raise
            self._device = "cpu"
        self._engine = open_engine(
            model.path, edits=config.edits, device=self._device, reuse=config.reuse, search=config.settings.search
        )
        if (loaded := self._engine.card.model_id) != model.model_id:
            raise TreeplanError(
                f"A worker found the model {loaded} at {model.path}, where the driver found {model.model_id}.",
                "Give every node the same model and release of treeplan, leave it alone during a run, and run again.",
            )

    def write(self, block: pa.Table) -> dict[str, Any]:
        """Stage one part, which is the most work that a crash can cost, and report it."""
        began, config, ids, records = time.monotonic(), self._config, block["id"], Records(block)
        rows = self._engine.describe(records, config.settings.steering)
        # From the records in hand: if the input has changed since the scan, verification will show it.
        fingerprints = to_text(config.fingerprinter(ids, records))
        own = {"id": ids, "fingerprint": fingerprints, "run_id": pa.repeat(config.folder.run_id, len(ids))}
        table = pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | own, output_schema(ids.type))
        name = config.folder.stage(table, carried=False, device=self._device)
        return {"name": name, "rows": len(table), "seconds": time.monotonic() - began, "device": self._device}
