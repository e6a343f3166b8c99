"""Every setting, declared once. The job configs nest these classes."""

from dataclasses import dataclass
from typing import Literal

from treeplan.errors import UsageError

Preset = Literal["small", "paper"]
WordingName = Literal["phrases", "free"]
Device = Literal["cpu", "cuda"]


def _at_least(least: float, settings: object, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        if value is not None and not value >= least:
            raise UsageError(f"{name} is {value}.", f"Set it to {least} or more.")


def _shares(settings: object, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        if value is not None and not 0 <= value <= 1:
            raise UsageError(f"{name} is {value}.", "Set it to a share from 0 to 1.")


@dataclass(frozen=True)
class Columns:
    """Where a table keeps its ids, attributes and reference texts."""

    id_column: str = "id"
    """The column of unique ids."""
    attributes_column: str = "attributes"
    """The column of attributes. Without it, all other columns are attributes."""
    text_column: str = "text"
    """The column of reference texts. It is never an attribute."""
    other_columns: bool = False
    """Read the columns beside the column of attributes as attributes too."""


@dataclass(frozen=True)
class Steering:
    """What a text must say, and in which order. Keys match whatever their case or separators."""

    order: tuple[str, ...] = ()
    """Keys that open the text, in this order."""
    require: tuple[str, ...] | None = None
    """Keys that the text must state. Replaces the model's own list."""
    drop_keys: tuple[str, ...] = ()
    """Keys that the model does not get to see."""
    max_chars: int | None = None
    """The longest text. A shorter wording is tried first, then fewer optional attributes. No text is cut off."""
    ban: tuple[str, ...] = ()
    """Words that a text may not use, except inside the record's own values."""

    def __post_init__(self) -> None:
        _at_least(1, self, "max_chars")
        if not all(words.strip() for words in self.ban):
            raise UsageError("ban has an empty word.", "Take it out of the list.")

    def for_outputs(self) -> "Steering":
        """What holds for a row's further texts too. The rest concerns only its description."""
        return Steering(drop_keys=self.drop_keys, ban=self.ban)


@dataclass(frozen=True)
class SearchSettings:
    """How hard to look for a text that passes the check."""

    beams: int = 1
    """Beams in the first search; 1 is greedy."""
    retry_plans: int = 4
    """Plans tried for a row whose first text fails; 0 holds the row at once."""
    retry_beams: int = 4
    """Beams for each of those plans."""

    def __post_init__(self) -> None:
        _at_least(1, self, "beams", "retry_beams")
        _at_least(0, self, "retry_plans")


@dataclass(frozen=True)
class ModelSettings:
    """The size of the network. The defaults are the `small` preset."""

    width: int = 128
    heads: int = 4
    key_heads: int = 1
    """Sets of keys and values that the attention heads share."""
    feed_forward: int = 256
    tuning_layers: int = 2
    decoder_layers: int = 2
    vocabulary: int = 8000
    """The most words that the model knows."""
    max_attributes: int = 48
    max_value_words: int = 24
    max_record_words: int = 160
    planner: bool = True
    """False is the ablation without order planning."""
    tuner: bool = True
    """False is the ablation without tree-like tuning."""

    def __post_init__(self) -> None:
        _at_least(1, self, "width", "heads", "key_heads", "feed_forward", "tuning_layers", "decoder_layers")
        _at_least(1, self, "vocabulary", "max_attributes", "max_value_words")
        _at_least(self.max_attributes, self, "max_record_words")
        if self.width % self.heads or self.heads % self.key_heads:
            raise UsageError(
                f"width {self.width}, heads {self.heads} and key_heads {self.key_heads} do not fit together.",
                "Make width a multiple of heads, and heads a multiple of key_heads.",
            )


@dataclass(frozen=True)
class TrainSettings:
    """How to train. None means "to suit the size of the data". The defaults are the `small` preset."""

    epochs: int | None = None
    """Joint epochs."""
    separate_epochs: int = 1
    """Epochs of the planner alone, then as many of the writer alone."""
    polish_rounds: int | None = None
    """Short rounds after the joint epochs, in which the model learns from its own texts."""
    batch_size: int | None = None
    """Pairs in a step, over all workers."""
    learning_rate: float = 2e-3
    dropout: float | None = None
    plan_weight: float = 0.4
    """The paper's λ."""
    seed: int = 0
    """Decides the first weights and the order of the pairs."""
    checkpoint_minutes: float = 5.0
    """A checkpoint comes this often, and after each epoch."""

    def __post_init__(self) -> None:
        _at_least(1, self, "epochs", "batch_size")
        _at_least(0, self, "separate_epochs", "polish_rounds", "learning_rate", "seed", "checkpoint_minutes")
        _shares(self, "dropout", "plan_weight")


PRESETS: dict[Preset, tuple[ModelSettings, TrainSettings]] = {
    "small": (ModelSettings(), TrainSettings()),
    "paper": (
        ModelSettings(
            width=300, heads=6, key_heads=6, feed_forward=1200, tuning_layers=3, decoder_layers=3, vocabulary=30_000
        ),
        TrainSettings(epochs=40, separate_epochs=10, polish_rounds=0, learning_rate=7e-4),
    ),
}
