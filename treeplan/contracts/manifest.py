"""`_manifest.json`: what an output folder holds, and how it was made."""

import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from treeplan.inference.rows import DESCRIPTION
from treeplan.settings import Columns, SearchSettings, Steering, WordingName


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, protected_namespaces=())


class InputFile(_Frozen):
    path: str
    size: int
    version: str
    """The store's tag for this content, or the time of the last change."""
    rows: int
    """Without those that the table has deleted."""


class TableSnapshot(_Frozen):
    """The state of a Delta or Iceberg table that a run read."""

    format: Literal["delta", "iceberg"]
    version: str | None
    """Delta's version, or Iceberg's snapshot id. Null for an Iceberg table that was never written to."""
    schema_id: int | None = None
    """Iceberg's. A change of its columns makes no new snapshot."""

    def __str__(self) -> str:
        if self.format == "delta":
            return f"Delta version {self.version}"
        return f"Iceberg snapshot {self.version} with schema {self.schema_id}"


class OutputFile(_Frozen):
    name: str = Field(pattern=r"^[\w-]+\.parquet$")
    size: int
    rows: int


class Placeholders(_Frozen):
    """Under these keys, these values count as no value, in any case."""

    keys: list[str]
    values: list[str]


class Dependencies(_Frozen):
    """What a text can depend on, and so what the fingerprints cover. Keys are canonical."""

    values: list[str]
    """The keys whose values count."""
    presence: list[str] = []
    """The keys of which it only counts whether a record has them."""
    other_keys: bool = False
    """Whether it counts which other keys a record has."""
    list_order: bool = False
    placeholders: list[Placeholders] = []
    watches: list[str] = []
    """Small phrasebooks of the tests whose results count as well: those of time, and whether a key is known."""
    date: datetime.date | None = None
    """The day by which those tests were judged."""
    search: bool = False
    """Whether the settings of the search count."""


class ModelInfo(_Frozen):
    path: str
    model_id: str
    behaviour_version: int
    wording: WordingName = "free"
    keys: list[str] | None = None
    """The canonical keys that the model knows, or that kept texts may state."""
    has_kinds: bool = False
    """Whether even a key that the model does not know may rule a phrase out."""
    dependencies: Dependencies | None = None
    """Null before format 3."""
    outputs: list[str] = []
    """The names of the texts that it writes beside `description`."""


class Settings(_Frozen):
    """The settings that decide the rows."""

    columns: Columns
    steering: Steering
    search: SearchSettings
    limit: int | None
    """Not null in a trial."""
    phrases: str | None = None
    """A digest of the edited phrasebook, if --phrases or --null-values changed the model's own."""
    overrides: str | None = None
    """A digest of the overrides, if there were any."""
    keep_text: bool = False


class Counts(_Frozen):
    """rows = ok + held + rejected + withdrawn = generated + carried."""

    rows: int
    ok: int
    held: int
    rejected: int
    generated: int
    """Rows that went through the model for this folder, in the last run or an interrupted one."""
    carried: int
    removed: int
    """Ids of the previous output that are not in this one."""
    withdrawn: int = 0
    changed: int | None = None
    """The rows of `_meta/changed.parquet`. Format 1 has no such file."""
    stale_overrides: int = 0
    """Overrides that were set aside, as their record's facts have changed."""
    bad_wordings: int = 0
    """Those of the withdrawn rows whose override was set aside, but whose text has a wording that was marked bad."""
    overrides: int | None = None
    """The ids on which editors' tables decide something. Null before format 3."""
    kept: int = 0
    """Those of the generated rows that kept their text, under --keep-text."""
    kept_incomplete: int = 0
    """Those of the kept texts that lack something that the model can now say."""


class OutputTally(_Frozen):
    """For a named output, what the manifest's fields of these names say of `description`."""

    counts: Counts
    issues: dict[str, int]
    sources: dict[str, int]
    unknown_overrides: int = 0
    unknown_override_ids: list[str | int] = []


class KeyCounts(_Frozen):
    """How many input rows have each key. For a column that was not read, how many are not null by the footers."""

    known: dict[str, int]
    unknown: dict[str, int]
    """The commonest keys that the model never saw. They are left out of the text."""


class Timings(_Frozen):
    """Seconds that the last run spent on each step."""

    survey: float = 0
    start_cluster: float = 0
    """Starting or joining Ray, and waiting for a first node."""
    fingerprint: float = 0
    resume: float = 0
    carry: float = 0
    start_actors: float = 0
    """Until the first actor began its first batch."""
    describe: float = 0
    verify: float = 0
    total: float = 0


class Manifest(_Frozen):
    """What an output folder holds, and how it was made."""

    format_version: Literal[1, 2, 3] = 3
    """Formats 1 and 2 have other fingerprints. The parts of format 1 lack the column `source`."""
    run_id: str
    """The run that finished the folder."""
    finished: datetime.datetime
    inputs: list[InputFile]
    previous: str | None
    previous_run_id: str | None = None
    """The run that `removed.parquet` and `changed.parquet` differ from. Null if none, and before format 3."""
    files: list[OutputFile]
    model: ModelInfo
    settings: Settings
    counts: Counts
    resumed: int
    """Rows that the last run found already staged."""
    issues: dict[str, int]
    """How many rows have each of the commonest issues."""
    key_counts: KeyCounts
    timings: Timings
    devices: dict[str, int] = {}
    """How many of the generated rows were described on `cpu`, and how many on `cuda`."""
    snapshot: TableSnapshot | None = None
    """Null for plain Parquet files."""
    unread_columns: list[str] = []
    """The columns and partition keys that were not read, since the model does not use them."""
    ignored_columns: list[str] = []
    """The columns that the model could use, but that stand beside a column of attributes."""
    sources: dict[str, int] = {}
    """How many rows have each `source`."""
    override_paths: list[str] = []
    """Those paths of --overrides that held a table."""
    unknown_overrides: int = 0
    """Overrides whose id the input does not have."""
    unknown_override_ids: list[str | int] = []
    """The first hundred of them."""
    outputs: dict[str, OutputTally] = {}
    """By name. Each has its change feed in `_meta/changed_NAME.parquet`."""

    @property
    def output_names(self) -> list[str]:
        return [DESCRIPTION, *self.outputs]

    def of(self, output: str) -> "Manifest":
        """As if that output were the night's only one."""
        tally = {} if output == DESCRIPTION else dict(self.outputs[output])
        return self.model_copy(update=tally | {"outputs": {}})

    @property
    def day(self) -> datetime.date:
        """The day by which the night told past from future."""
        return (self.model.dependencies and self.model.dependencies.date) or self.finished.date()
