"""A phrasebook's checked texts as rows of the output, on columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.inference.rows import ROW_SCHEMA
from treeplan.phrases.automaton import Steps
from treeplan.phrases.columns import offsets, running_sum, starts_run
from treeplan.phrases.grammar import Texts
from treeplan.records.batch import explode

_STATUSES = pa.array(["ok", "held"])


class Proposal(NamedTuple):
    """What a network offers for some rows. Plans are keys, row after row, with the size of each."""

    rows: np.ndarray
    steps: Steps
    scores: np.ndarray
    plan_sizes: np.ndarray
    plans: np.ndarray


def rows_of(texts: Texts, model_id: str, proposal: Proposal | None = None) -> pa.Table:
    """With no proposal they are the plain writer's, whose plan is what it said. The tree has a text's sentences."""
    (cells, written, issues, _), count = texts, len(texts.cells)
    labels = pa.array(cells.labels, pa.string())

    def names(rows: np.ndarray, keys: np.ndarray) -> pa.Array:
        return labels.take(cells.label_C.take(cells.cell_KR.take(keys * count + rows)))

    def lists(sizes: np.ndarray, items: pa.Array) -> pa.Array:
        return pa.ListArray.from_arrays(running_sum(sizes), items)

    is_first = written.is_first_mention()
    rows, all_names = written.rows[is_first], names(written.rows, written.keys)
    mentioned = pa.ListArray.from_arrays(offsets(rows, count), all_names.filter(is_first))
    starts, plan = np.flatnonzero(starts_run(written.sentences[is_first])), mentioned
    groups = pa.ListArray.from_arrays(np.append(starts, len(rows)).astype(np.int32), mentioned.values)
    owners, layers, groups = _with_roots(rows[starts], groups, mentioned)
    if proposal:
        plan = lists(proposal.plan_sizes, names(np.repeat(np.arange(count), proposal.plan_sizes), proposal.plans))
    bounds = written.starts.astype(np.int32), written.ends.astype(np.int32)
    is_held = issues.faults() > 0
    columns = {
        "status": _STATUSES.take(is_held.view(np.uint8)),
        "description": _only(written.texts, ~is_held),
        "draft": _only(written.texts, is_held),
        "issues": issues.column(),
        "plan": plan,
        "mentioned": mentioned,
        "spans": pa.ListArray.from_arrays(offsets(written.rows, count), _structs("spans", *bounds, all_names)),
        "tree": lists(np.bincount(owners, minlength=count), _structs("tree", layers.astype(np.int32), groups)),
        "score": pa.array(proposal.scores, pa.float32()) if proposal else pa.nulls(count, pa.float32()),
        "model_id": pa.repeat(model_id, count),
        "source": pa.repeat("model" if proposal else "plain", count),
    }
    return pa.table(columns, ROW_SCHEMA)


def _with_roots(owners: np.ndarray, groups: pa.Array, mentioned: pa.Array) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """The row, layer and keys of each group, with a second layer over each text that has several sentences."""
    if not len(several := np.flatnonzero(np.bincount(owners) > 1)):
        return owners, np.ones(len(owners)), groups
    all_owners = np.concatenate([owners, several])
    order = np.argsort(all_owners, kind="stable")
    roots = mentioned if len(several) == len(mentioned) else mentioned.take(several)
    return all_owners[order], 1 + (order >= len(owners)), pa.concat_arrays([groups, roots]).take(order)


def textless_rows(status: str, issues: Sequence[str], model_id: str) -> pa.Table:
    """A row for each issue."""
    count, is_held = len(issues), status == "held"
    columns = {field.name: pa.nulls(count, field.type) for field in ROW_SCHEMA}
    columns |= {
        name: pa.repeat(pa.scalar([], ROW_SCHEMA.field(name).type), count)
        for name in ("plan", "mentioned", "spans", "tree")
    }
    columns |= {"status": pa.repeat(status, count), "model_id": pa.repeat(model_id, count)}
    columns |= {"draft": pa.repeat("", count), "source": pa.repeat("plain", count)} if is_held else {}
    own = pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32), pa.array(issues, pa.string()))
    return pa.table(columns | {"issues": own}, ROW_SCHEMA)


def with_first_issue(table: pa.Table, issues: Sequence[str]) -> pa.Table:
    """One for each row."""
    owners, later = explode(table["issues"].combine_chunks())
    rows = np.r_[np.arange(len(table)), owners]
    items = pa.concat_arrays([pa.array(issues, pa.string()), later]).take(np.argsort(rows, kind="stable"))
    return table.set_column(
        ROW_SCHEMA.get_field_index("issues"), "issues", pa.ListArray.from_arrays(offsets(rows, len(table)), items)
    )


class Gathered:
    """The rows of a batch, as they are found piece by piece. A later one takes the place of an earlier one."""

    def __init__(self, count: int) -> None:
        self._places, self._tables, self._size = np.full(count, -1), list[pa.Table](), 0

    @property
    def missing(self) -> np.ndarray:
        return np.flatnonzero(self._places < 0)

    def put(self, rows: np.ndarray, table: pa.Table, chosen: np.ndarray | slice = slice(None)) -> None:
        """The table has one row for each of `rows`, and only the chosen ones count."""
        self._places[rows[chosen]] = np.arange(self._size, self._size + len(rows))[chosen]
        self._tables.append(table)
        self._size += len(rows)

    def table(self) -> pa.Table:
        table = pa.concat_tables(self._tables) if self._tables else ROW_SCHEMA.empty_table()
        return table if np.array_equal(self._places, np.arange(self._size)) else table.take(self._places)


def _only(texts: pa.Array, is_kept: np.ndarray) -> pa.Array:
    return texts if is_kept.all() else pc.if_else(is_kept, texts, pa.scalar(None, texts.type))


def _structs(column: str, *fields: object) -> pa.Array:
    return pa.StructArray.from_arrays(fields, fields=list(ROW_SCHEMA.field(column).type.value_type))
