"""Set up training in this process, for data that fits in memory. Tests and benchmarks need no cluster."""

from collections.abc import Sequence

import torch

from treeplan.align.study import study
from treeplan.records.infobox import Example
from treeplan.settings import ModelSettings, TrainSettings
from treeplan.training.dataset import code_pairs
from treeplan.training.trainer import Trainer


def local_trainer(
    examples: Sequence[Example],
    valid: Sequence[Example],
    model: ModelSettings,
    train: TrainSettings,
    device: str = "cpu",
) -> Trainer:
    language = study(examples, model)
    pairs = code_pairs(language, model, examples)
    return Trainer(language, model, train, pairs, len(pairs), valid, torch.device(device))
