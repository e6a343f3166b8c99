"""What training asks of a wording: a phrasebook's, or the paper's free one."""

import random
from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from rich.console import RenderableType

from treeplan.inference.card import ModelCard
from treeplan.inference.engine import Engine
from treeplan.model.network import Language, TreePlan
from treeplan.records.infobox import Example
from treeplan.settings import ModelSettings, SearchSettings
from treeplan.training.batches import TrainingBatch
from treeplan.training.schedule import Pace


class Lessons(Protocol):
    """One worker's coded pairs."""

    slots: np.ndarray
    """The size of each pair's record."""
    lengths: np.ndarray
    """The size of each pair's text."""

    def batch(self, indices: Sequence[int], rng: random.Random) -> TrainingBatch:
        """On the host."""

    def rollouts(self, records: int, rng: random.Random) -> tuple[TrainingBatch, list[float]]:
        """On the network's device: its own texts of so many records drawn at random, and the reward of each."""


class Advice(NamedTuple):
    """For the verdict at the end of training. `{run}` stands for the run's folder."""

    least_pairs: int
    if_unfit: str
    if_fit: str
    chooses: bool = False
    """Whether the texts leave out much of their records, so that the model's may too."""


class Wording(Protocol):
    """What was learnt from the pairs before the network, and how to train and use a network with it."""

    model_format: int

    @property
    def advice(self) -> Advice: ...

    @property
    def pace(self) -> Pace: ...

    @property
    def language(self) -> Language: ...

    def files(self) -> dict[str, bytes]:
        """What a model folder and a checkpoint store of it."""

    def engine(
        self,
        card: ModelCard,
        network: TreePlan,
        *,
        reuse: bool,
        search: SearchSettings,
        graphs: bool | None = None,
        today: date | None = None,
    ) -> Engine: ...

    def lessons(self, pairs: pa.Table, network: TreePlan, model: ModelSettings) -> Lessons: ...

    def overview(self) -> RenderableType:
        """What was learnt, for the user to look over."""

    def remedy(self, label: str) -> str:
        """What a user can do about a key that goes unsaid."""


Coder = Callable[[Sequence[Example]], pa.Table]


class Study(NamedTuple):
    wording: Wording
    pairs: pa.Table | Coder
    """The coded pairs to train on, or how to code each block of the training input."""
