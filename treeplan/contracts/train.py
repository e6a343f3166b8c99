"""The config of the training job."""

from dataclasses import asdict
from typing import Annotated, Any, Self

from pydantic import model_validator

from treeplan.contracts.job import Flags, Job, Location, OptionalLocation
from treeplan.errors import UsageError
from treeplan.settings import PRESETS, ModelSettings, Preset, TrainSettings, WordingName


class TrainJob(Job):
    """Train a model on records and their texts."""

    train: Location
    """Parquet records with their reference texts."""
    valid: OptionalLocation = None
    """The same, for choosing the best model. By default, some records of --train are held out."""
    output: Location
    """The folder for checkpoints, metrics and the model."""
    preset: Preset = "small"
    """The size of the model, and how it is trained."""
    model: Annotated[ModelSettings, Flags()] = ModelSettings()
    """Changes to the preset's network."""
    training: Annotated[TrainSettings, Flags(("epochs", "seed"))] = TrainSettings()
    """Changes to the preset's training."""
    wording: WordingName | None = None
    """`phrases` holds the model to a phrasebook, and is the default but for the paper preset. `free` does not."""
    phrases: OptionalLocation = None
    """A phrasebook to train with, in place of a mined one. The records then need no texts."""
    subject: str | None = None
    """The key that the texts are about. By default, the one that they state first."""
    kind: str | None = None
    """The key that says what a record is. By default, the one that tells which other keys it has, if any does."""
    null_values: tuple[str, ...] | None = None
    """The placeholders that count as no value."""

    @model_validator(mode="after")
    def _settle_wording(self) -> Self:
        """Any setting of a phrasebook asks for one, whatever the preset."""
        mining = [
            flag
            for flag, value in (("--subject", self.subject), ("--kind", self.kind), ("--null-values", self.null_values))
            if value is not None
        ]
        given = ["--phrases"] * (self.phrases is not None) + mining
        if given and self.wording == "free":
            raise UsageError(f"{given[0]} does not go with --wording free, which has no phrasebook.", "Leave one out.")
        if self.phrases and mining:
            raise UsageError(
                f"{mining[0]} does not go with --phrases: the file has its own subject, kind and null_values.",
                f"Set it in {self.phrases}, and leave the flag out.",
            )
        self.wording = "phrases" if given else self.wording
        return self

    @model_validator(mode="before")
    @classmethod
    def _start_from_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict) or (preset := given.get("preset", "small")) not in tuple(PRESETS):
            return given
        model, training = PRESETS[preset]
        return given | {
            name: defaults | changes
            for name, defaults in {"model": asdict(model), "training": asdict(training)}.items()
            if isinstance(changes := given.get(name, {}), dict)
        }
