"""How long each stage runs, and at which learning rate."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from treeplan.settings import TrainSettings
from treeplan.training.loss import Stage

_FEW_PAIRS = 500
_LEAST_STEPS = 300
_PAIRS_TO_POLISH = 5000
_POLISH_STEPS = 40
_POLISH_WARMING = 33
_POLISH_RATE = 0.1
"""As a share of the peak rate."""


class Pace(NamedTuple):
    """How much a wording has to learn."""

    epochs: int
    """For few pairs."""
    least_epochs: int
    rounds_per_epoch: int
    """Of polishing, which has eight at most."""
    polish_records: int
    """In a step, over all workers."""


class Place(NamedTuple):
    stage: Stage
    epoch: int
    """Within the stage, from 1."""
    batch: int
    batches: int
    """In this epoch."""
    learning_rate: float


@dataclass(frozen=True)
class Schedule:
    stages: tuple[tuple[Stage, int], ...]
    """Each stage with its epochs."""
    batch_size: int
    epoch_steps: int
    peak_rate: float
    dropout: float

    @classmethod
    def suited(cls, settings: TrainSettings, pairs: int, pace: Pace, *, planner: bool) -> "Schedule":
        """Few pairs get more epochs, smaller batches and more dropout."""
        plenty = max(1.0, pairs / _FEW_PAIRS)
        batch_size = settings.batch_size or min(256, 16 * 2 ** int(math.log(plenty, 6)))
        epoch_steps = math.ceil(pairs / batch_size)
        usual = max(pace.least_epochs, round(pace.epochs / plenty**0.45))
        epochs = settings.epochs or max(usual, math.ceil(_LEAST_STEPS / epoch_steps))
        dropout = max(0.1, round(0.3 / plenty**0.35, 2)) if settings.dropout is None else settings.dropout
        # A model knows few pairs by heart, and then its own texts teach it nothing.
        suited_rounds = min(8, pace.rounds_per_epoch * epochs) if pairs >= _PAIRS_TO_POLISH else 0
        rounds = suited_rounds if settings.polish_rounds is None else settings.polish_rounds
        stages: list[tuple[Stage, int]] = [
            ("planner", settings.separate_epochs if planner else 0),
            ("writer", settings.separate_epochs),
            ("joint", epochs),
            ("polish", rounds),
        ]
        return cls(tuple(s for s in stages if s[1]), batch_size, epoch_steps, settings.learning_rate, dropout)

    @property
    def total_steps(self) -> int:
        return sum(epochs * self._batches(stage) for stage, epochs in self.stages)

    def _batches(self, stage: Stage) -> int:
        return min(_POLISH_STEPS, self.epoch_steps) if stage == "polish" else self.epoch_steps

    def place(self, step: int) -> Place:
        """Each stage warms up; the joint one then cools down to nothing."""
        for stage, epochs in self.stages:
            batches = self._batches(stage)
            steps = epochs * batches
            if step < steps:
                warming = _POLISH_WARMING if stage == "polish" else 100
                rate = self.peak_rate * min(1.0, (step + 1) / min(warming, 1 + steps // 5))
                rate *= min(1.0, 1.25 * (1 - step / steps)) if stage == "joint" else 1.0
                rate *= _POLISH_RATE if stage == "polish" else 1.0
                return Place(stage, step // batches + 1, step % batches, batches, rate)
            step -= steps
        raise IndexError("the schedule has ended")
