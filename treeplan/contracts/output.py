"""The output row, as a published contract and as an Arrow table."""

from collections.abc import Iterable

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field

from treeplan.inference.rows import DESCRIPTION, ROW_SCHEMA, Status, column_name


class _Closed(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, protected_namespaces=())


class OutputSpan(_Closed):
    """The characters from `start` up to `end`, counted in code points, state the attribute `key`."""

    start: int = Field(ge=0)
    end: int = Field(ge=0)
    key: str


class OutputGroup(_Closed):
    """Keys that a tuning layer merged."""

    layer: int = Field(ge=1)
    keys: list[str]


class OutputRow(_Closed):
    """One row of the output, for one row of the input. Keys are spelled as in that row.

    A named output NAME adds the column NAME, which is like `description`, and NAME_status, NAME_issues and so on for
    every other column but `id` and `fingerprint`.
    """

    model_config = ConfigDict(extra="allow")

    id: str | int
    status: Status
    """`held`: the text failed the check. `rejected`: the record is unusable. `withdrawn`: by an editor."""
    description: str | None
    """Null unless the status is `ok`."""
    draft: str | None
    """The text of a held row."""
    issues: list[str]
    """Each is `code` or `code:key`."""
    plan: list[str]
    """The keys that the planner chose, in order."""
    mentioned: list[str]
    """The keys that the text states."""
    spans: list[OutputSpan]
    tree: list[OutputGroup]
    """The last entry is the root."""
    score: float | None
    """The mean log-probability of the text."""
    fingerprint: str = Field(pattern="^[0-9a-f]{32}$")
    """Changes when the id, what a text can depend on, the model, the settings or the row's overrides do."""
    model_id: str
    run_id: str
    """The run that wrote the text. A carried or kept row keeps its own."""
    source: str | None = None
    """`model` (the network), `plain` (the plain writer), `override`, or `kept` (free wording). Null if rejected."""


def output_schema(id_type: pa.DataType, outputs: Iterable[str] = ()) -> pa.Schema:
    """The engine's columns and the job's own, in the order of `OutputRow`. Then the same for each named output."""
    types = {"id": id_type, "fingerprint": pa.string(), "run_id": pa.string()}
    own = {name: types.get(name) or ROW_SCHEMA.field(name).type for name in OutputRow.model_fields}
    return pa.schema({column_name(output, name): own[name] for output in (DESCRIPTION, *outputs) for name in own})


def rows_of(table: pa.Table, output: str) -> pa.Table:
    """The columns of one output, under the names that those of `description` have."""
    return pa.table({name: table[column_name(output, name)] for name in OutputRow.model_fields})
