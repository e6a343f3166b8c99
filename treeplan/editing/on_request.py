"""A night's texts for a back end, which asks for a few rows at a time."""

import datetime
import warnings
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from numbers import Integral
from uuid import UUID

import pyarrow as pa

from treeplan.editing.block_rulings import COLUMN, DecisionsById
from treeplan.editing.filled import read_filled
from treeplan.editing.model_view import ModelView
from treeplan.editing.overrides import decisions_in
from treeplan.editing.publishing import published_rows
from treeplan.errors import UsageError
from treeplan.inference.card import ModelCard
from treeplan.inference.engine import Engine
from treeplan.inference.rows import DESCRIPTION, ROW_SCHEMA
from treeplan.records.batch import Records
from treeplan.settings import Steering


class LoadedOverrides:
    """Editors' tables, as they were when this was made."""

    def __init__(self, urls: Sequence[str], card: ModelCard, id_column: str) -> None:
        self._tables = list(read_filled(urls, warnings.warn, id_column, card.outputs))
        self._decisions = cache(self._decide)
        self._view: Callable[..., ModelView] = lru_cache(maxsize=4)(_view_of)
        self._decisions(pa.string(), (DESCRIPTION, *card.outputs))  # So that a bad table fails the start.

    def describe(
        self, engine: Engine, records: Records, ids: Sequence[object], steering: Steering, today: datetime.date
    ) -> dict[str, pa.Table]:
        """For each output, a table of `ROW_SCHEMA`."""
        views, id_cells = self._view(engine, steering, today).by_output, _as_column(ids)
        block = records.table.append_column("id", id_cells)
        block = block.append_column(COLUMN, self._decisions(id_cells.type, tuple(views)).column(id_cells))
        return {name: published_rows(block, view).select(ROW_SCHEMA.names) for name, view in views.items()}

    def _decide(self, id_type: pa.DataType, outputs: tuple[str, ...]) -> DecisionsById:
        return DecisionsById(decisions_in(self._tables, id_type, outputs, warnings.warn))


def _view_of(engine: Engine, steering: Steering, today: datetime.date) -> ModelView:
    return ModelView(engine.card, steering, engine, today)


def _as_column(ids: Sequence[object]) -> pa.ChunkedArray:
    """Integers are matched as a night matches them, so that `007` in a sheet is 7."""
    for id in ids:
        if isinstance(id, bool) or not isinstance(id, str | Integral | UUID):
            raise UsageError(
                f"An id is {id!r:.80}.", "Give each id as the night's input has it: a string or an integer."
            )
    texts = pa.chunked_array([list(map(str, ids))], pa.string())
    are_numbers = all(isinstance(id, Integral) and -(2**63) <= int(id) < 2**63 for id in ids)
    return texts.cast(pa.int64()) if ids and are_numbers else texts
