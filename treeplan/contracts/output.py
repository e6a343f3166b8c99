"""The output row, as a published contract and as an Arrow table."""

from collections.abc import Sequence
from operator import attrgetter

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field

from treeplan.inference.rows import Row, Status


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, protected_namespaces=())


class Span(_Entry):
    """The characters from `start` up to `end`, counted in code points, state the attribute `key`."""

    start: int = Field(ge=0)
    end: int = Field(ge=0)
    key: str


class Group(_Entry):
    """Keys that a tuning layer merged."""

    layer: int = Field(ge=1)
    keys: list[str]


class OutputRow(_Entry):
    """One row of the output, for one row of the input. Keys are spelled as in that row."""

    id: str | int
    status: Status
    """`held`: the text failed the check. `rejected`: the record is unusable."""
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
    spans: list[Span]
    tree: list[Group]
    """The last entry is the root."""
    score: float | None
    """The mean log-probability of the text."""
    fingerprint: str = Field(pattern="^[0-9a-f]{32}$")
    """Changes when the id, the known attributes, the model or the settings do."""
    model_id: str
    run_id: str
    """The run that wrote the text. A carried row keeps its own."""


def output_schema(id_type: pa.DataType) -> pa.Schema:
    strings = pa.list_(pa.string())
    return pa.schema(
        {
            "id": id_type,
            "status": pa.string(),
            "description": pa.string(),
            "draft": pa.string(),
            "issues": strings,
            "plan": strings,
            "mentioned": strings,
            "spans": pa.list_(pa.struct({"start": pa.int32(), "end": pa.int32(), "key": pa.string()})),
            "tree": pa.list_(pa.struct({"layer": pa.int32(), "keys": strings})),
            "score": pa.float32(),
            "fingerprint": pa.string(),
            "model_id": pa.string(),
            "run_id": pa.string(),
        }
    )


def output_table(
    schema: pa.Schema, ids: Sequence[str | int], rows: Sequence[Row], fingerprints: Sequence[str], run_id: str
) -> pa.Table:
    given = {"id": ids, "fingerprint": fingerprints, "run_id": [run_id] * len(rows)}
    columns = [given[name] if name in given else list(map(attrgetter(name), rows)) for name in schema.names]
    return pa.table(columns, schema=schema)
