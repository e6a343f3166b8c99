"""The rows that need the model: read in lots, described, and staged a file for each lot."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from treeplan.contracts.job import Device
from treeplan.contracts.manifest import Model, Settings
from treeplan.contracts.output import output_table
from treeplan.errors import TreeplanError
from treeplan.pipelines.nightly.fingerprints import Mask, Recipe, to_text
from treeplan.pipelines.nightly.folder import Folder
from treeplan.pipelines.nightly.gpu import gpu_fault
from treeplan.pipelines.nightly.pieces import Piece
from treeplan.records.infobox import Record, Rejection

LOT_CHARACTERS = 8 << 20
_LEAST_LOT_ROWS, _MOST_LOT_ROWS = 1000, 25_000
_CALL_ROWS = 2000


class Lot(NamedTuple):
    """The rows of one output file: the most work that a crash can cost an actor."""

    ids: list[str | int]
    records: list[Record | Rejection]


class Backlog:
    """The rows of a piece that are still to be described."""

    def __init__(self, piece: Piece, wanted: Mask) -> None:
        self.piece = piece
        self.rows = int(wanted.sum())
        self._bits = np.packbits(wanted)

    def lots(self, most_rows: int) -> Iterator[Lot]:
        rows = _even_share(self.rows, most_rows)
        lot, characters = Lot([], []), 0
        for batch in self.piece.read(np.unpackbits(self._bits, count=self.piece.rows).view(bool)):
            for id, record in zip(batch.ids, batch.records, strict=True):
                lot.ids.append(id)
                lot.records.append(record)
                if not isinstance(record, Rejection):
                    characters += sum([len(value) for _, value in record])
                if len(lot.ids) == rows or characters >= LOT_CHARACTERS:
                    yield lot
                    lot, characters = Lot([], []), 0
        if lot.ids:
            yield lot


def lot_rows(rows: int, actors: int) -> int:
    """Large enough for files of a useful size, and small enough that all actors finish at about the same time."""
    return min(max(rows // max(64, 8 * actors), _LEAST_LOT_ROWS), _MOST_LOT_ROWS)


@dataclass(frozen=True)
class Assignment:
    """All that an actor must know."""

    model: Model
    settings: Settings
    reuse: bool
    recipe: Recipe
    schema: pa.Schema
    folder: Folder
    require_gpu: bool = False


class Report(NamedTuple):
    """Some rows are done."""

    rows: int
    seconds: float
    device: str
    staged: str | None
    """The file, once these were the last rows of its lot."""


class Writer:
    """One copy of the model, which describes lots and stages them."""

    def __init__(self, assignment: Assignment, device: Device) -> None:
        from treeplan.inference.engine import Engine  # Here, so that the driver does not import torch.

        fault = gpu_fault() if device == "cuda" else None
        if fault and assignment.require_gpu:
            raise TreeplanError(
                f"An actor holds a GPU that torch cannot use. {fault}",
                "Give the node a driver and a build of torch that fit each other, or leave out --require-gpu.",
            )
        self._assignment = assignment
        self._device: Device = "cpu" if fault else device
        model, search = assignment.model, assignment.settings.search
        self._engine = Engine.open(model.path, device=self._device, reuse=assignment.reuse, search=search)
        if (loaded := self._engine.card.model_id) != model.model_id:
            raise TreeplanError(
                f"A worker found the model {loaded} at {model.path}, where the driver found {model.model_id}.",
                "Give every node the same model and release of treeplan, leave it alone during a run, and run again.",
            )

    def write(self, lot: Lot) -> Iterator[Report]:
        task, tables = self._assignment, []
        step = _even_share(len(lot.ids), _CALL_ROWS)
        for start in range(0, len(lot.ids), step):
            began = time.monotonic()
            ids, records = lot.ids[start : start + step], lot.records[start : start + step]
            rows = self._engine.describe(records, task.settings.steering)
            # From the records in hand: if the input has changed since the census, verification will show it.
            fingerprints = to_text(task.recipe.fingerprint(ids, records))
            tables.append(output_table(task.schema, ids, rows, fingerprints, task.folder.run_id))
            is_last = start + step >= len(lot.ids)
            staged = (
                task.folder.stage(pa.concat_tables(tables), carried=False, device=self._device) if is_last else None
            )
            yield Report(len(ids), time.monotonic() - began, self._device, staged)


def _even_share(rows: int, most: int) -> int:
    return math.ceil(rows / math.ceil(rows / most))
