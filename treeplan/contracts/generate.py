"""The config of the generation job."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import Field, ModelWrapValidatorHandler, PrivateAttr, model_validator

from treeplan.contracts.job import Flags, Job, Location, Locations, OptionalLocation
from treeplan.errors import UsageError
from treeplan.settings import SearchSettings, Steering

Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Guards:
    """What stops a commit."""

    max_rejected: Share = 0.05
    """The greatest share of rows that may be rejected."""
    max_held: Share | None = None
    """The greatest share of rows that may be held in any output. By default 0.25, and more if validation held rows."""
    max_removed: Share = 0.5
    """The greatest share of the previous output's ids that may be gone."""
    allow_missing_keys: bool = False
    """Commit even if a key that was in half of the previous rows is gone, or has fallen to a tenth."""
    max_changed: Share | None = None
    """The greatest share of rows whose published text may be new, different or withdrawn. Off by default."""
    allow_missing_overrides: bool = False
    """Commit even if the previous night had overrides, and a path that held them is left out or emptied."""
    allow_missing_outputs: bool = False
    """Commit even if the previous night had a named output that the phrasebook no longer has."""


@dataclass(frozen=True)
class ActorSettings:
    """How the actors run. None of it is part of a fingerprint."""

    per_gpu: Annotated[int, Field(ge=1, le=100)] = 4
    """Actors that share a GPU. Each also takes a CPU."""
    reuse: bool = True
    """Let records that look alike to the model share one search."""


class GenerateJob(Job):
    """Describe every record of a table."""

    model: Location
    """A training run's folder, a phrasebook, or `restaurants`."""
    input: Location
    """Parquet files, a Delta or Iceberg table's folder, or iceberg://CATALOG/NAMESPACE.TABLE."""
    output: Location
    """The folder for the descriptions. Give each night its own, with {date}."""
    previous: OptionalLocation = None
    """A committed output whose unchanged rows are carried over, or `latest` for the last earlier night."""
    limit: int | None = Field(default=None, ge=1)
    """Write a trial of the first rows only. It is never committed."""
    stall_minutes: float = Field(default=30, gt=0)
    """Fail after this long without progress."""
    steering: Steering = Steering()
    guards: Guards = Guards()
    search: Annotated[SearchSettings, Flags()] = SearchSettings()
    actors: Annotated[ActorSettings, Flags()] = ActorSettings()
    require_gpu: bool = False
    """Fail if torch cannot use an actor's GPU, instead of working on the CPU. Makes cuda the default device."""
    phrases: OptionalLocation = None
    """An edited phrasebook, in place of the model's own."""
    null_values: tuple[str, ...] | None = None
    """The placeholders that count as no value. Replaces the phrasebook's list."""
    overrides: Locations = ()
    """Editors' tables with id and description, or folders of them. The later wins. Such a text is not checked."""
    keep_text: bool = False
    """Keep each text of --previous for as long as it passes tonight's check, whatever the model would now write."""

    _output_template: str = PrivateAttr("")

    @property
    def output_template(self) -> str:
        """The output with its placeholders, which show where the other nights are."""
        return self._output_template

    def without_gpu(self) -> Self:
        return self.model_copy(update={"device": "cpu", "require_gpu": False})

    @model_validator(mode="wrap")
    @classmethod
    def _complete(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        job = validate(given)
        job.device = job.device or ("cuda" if job.require_gpu else None)
        if job.keep_text and not job.previous:
            raise UsageError(
                "--keep-text has no night to keep texts from.", "Give --previous too, such as --previous latest."
            )
        if isinstance(given, dict):
            job._output_template = given["output"]
        return job
