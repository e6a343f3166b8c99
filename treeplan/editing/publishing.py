"""Which text a row publishes. A night and `Model.describe` both decide it here."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from treeplan.editing.block_rulings import BlockRulings
from treeplan.editing.model_view import ModelView
from treeplan.inference.rows import ROW_SCHEMA
from treeplan.records.batch import Records

Keep = Callable[[ModelView, pa.Table, np.ndarray], Iterable[tuple[np.ndarray, pa.Table]]]
"""Finds, among the marked rows of a block, those whose earlier text still holds, and gives their tables."""


def published_rows(block: pa.Table, model: ModelView, run_id: str = "", keep: Keep | None = None) -> pa.Table:
    """For the view's output, each row from the first of these that has one: an override, `keep`, the model.

    The block has ids, records and perhaps the editors' decisions. The result has `ROW_SCHEMA` and `run_id`.
    """
    found, left = list[tuple[np.ndarray, pa.Table]](), np.ones(len(block), bool)
    rulings = BlockRulings(block, model)

    def take(rows: np.ndarray, table: pa.Table) -> None:
        if "run_id" not in table.column_names:
            table = table.append_column("run_id", pa.repeat(run_id, len(table)))
        found.append((rows, table.select([*ROW_SCHEMA.names, "run_id"])))
        left[rows] = False

    def take_unless_forbidden(rows: np.ndarray, table: pa.Table) -> None:
        is_forbidden = rulings.forbidden(rows, table)
        take(rows[~is_forbidden], table.filter(~is_forbidden) if is_forbidden.any() else table)

    take(*rulings.overridden())
    for kept in keep(model, block, left) if keep else ():
        take_unless_forbidden(*kept)
    rest = Records(block if left.all() else Records(block).table.filter(left))
    take_unless_forbidden(np.flatnonzero(left), model.describe(rest))
    take(np.flatnonzero(left), rulings.withdrawn(left.sum()))

    table = pa.concat_tables(table for _, table in found)
    if sum(len(rows) > 0 for rows, _ in found) > 1:
        table = table.take(np.argsort(np.concatenate([rows for rows, _ in found])))
    return table.set_column(ROW_SCHEMA.get_field_index("issues"), "issues", rulings.with_notes(table["issues"]))
