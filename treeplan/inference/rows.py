"""What the engine returns for a record: as Arrow columns, and as the `Row` of the Python API."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import pyarrow as pa

from treeplan.errors import UsageError

BEHAVIOUR_VERSION = 2
"""Part of every fingerprint. Raise it when a release corrects the text or the check, so that no old row is carried."""

DESCRIPTION = "description"
"""The output that every model has. A phrasebook may name more."""
SHARED_COLUMNS = "id", "fingerprint"
"""A night's row has these once, and every other column for each output."""

Status = Literal["ok", "held", "rejected", "withdrawn"]


class Span(NamedTuple):
    """The characters `text[start:end]` state the attribute `key`."""

    start: int
    end: int
    key: str


Spans = Sequence[tuple[int, int, str]]


class Group(NamedTuple):
    """The keys of a sentence, or in free wording those that a tuning layer merged."""

    layer: int
    keys: list[str]


class Origin(NamedTuple):
    """How a text came about."""

    plan: Sequence[str] = ()
    tree: Sequence[Group] = ()
    score: float | None = None
    source: str = "model"


@dataclass(frozen=True, slots=True)
class Row:
    """An output row, less `id`, `fingerprint` and `run_id`."""

    status: Status
    description: str | None
    draft: str | None
    issues: list[str]
    plan: list[str]
    mentioned: list[str]
    spans: list[Span]
    tree: list[Group]
    score: float | None
    model_id: str
    source: str | None = None
    outputs: dict[str, "Row"] = field(default_factory=dict)
    """A row for each named output of the phrasebook, with that output's text as its `description`."""

    @property
    def texts(self) -> dict[str, str | None]:
        """The text of `description` and of each named output, as a night's columns of those names have it."""
        return {DESCRIPTION: self.description} | {name: row.description for name, row in self.outputs.items()}


class Output(NamedTuple):
    """A row on its way into `ROW_SCHEMA`."""

    status: Status
    description: str | None
    draft: str | None
    issues: Sequence[str]
    plan: Sequence[str]
    mentioned: Sequence[str]
    spans: Spans
    tree: Sequence[Group]
    score: float | None
    model_id: str
    source: str | None

    @classmethod
    def written(
        cls, text: str, spans: Spans, issues: Sequence[str], how: Origin, model_id: str, *, is_held: bool
    ) -> "Output":
        outcome: tuple[Status, str | None, str | None] = ("held", None, text) if is_held else ("ok", text, None)
        mentioned = list(dict.fromkeys([key for _, _, key in spans]))
        return cls(*outcome, issues, how.plan, mentioned, spans, how.tree, how.score, model_id, how.source)

    @classmethod
    def rejected(cls, issue: str | None, model_id: str) -> "Output":
        return cls("rejected", None, None, [issue or "empty"], [], [], [], [], None, model_id, None)


_STRINGS = pa.list_(pa.string())
ROW_SCHEMA = pa.schema(
    {
        "status": pa.string(),
        "description": pa.string(),
        "draft": pa.string(),
        "issues": _STRINGS,
        "plan": _STRINGS,
        "mentioned": _STRINGS,
        "spans": pa.list_(pa.struct({"start": pa.int32(), "end": pa.int32(), "key": pa.string()})),
        "tree": pa.list_(pa.struct({"layer": pa.int32(), "keys": _STRINGS})),
        "score": pa.float32(),
        "model_id": pa.string(),
        "source": pa.string(),
    }
)


def column_name(output: str, column: str) -> str:
    """The output `title` has its text under `title`, its status under `title_status`, and so on."""
    if output == DESCRIPTION or column in SHARED_COLUMNS:
        return column
    return output if column == DESCRIPTION else f"{output}_{column}"


def check_output_names(names: Iterable[str]) -> None:
    """Refuse a named output that would repeat a column. To SQL engines, capitals make no difference."""
    own = *ROW_SCHEMA.names, "run_id"
    taken = {*SHARED_COLUMNS, *own}
    for name in names:
        columns = [column_name(name, column).lower() for column in own]
        if clash := next((column for column in [name.lower(), *columns] if column in taken), None):
            raise UsageError(
                f'The output "{name}" would write the column "{clash}", which a night has already.',
                f"Give [outputs.{name}] another name.",
            )
        taken.update(columns)


def to_table(rows: Sequence[Output]) -> pa.Table:
    return pa.Table.from_struct_array(pa.array(rows, pa.struct(ROW_SCHEMA)))


def to_rows(table: pa.Table) -> list[Row]:
    return [
        Row(**row | {"spans": [Span(**span) for span in row["spans"]], "tree": [Group(**each) for each in row["tree"]]})
        for row in table.to_pylist()
    ]
