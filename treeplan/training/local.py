"""Set up training in this process, for data that fits in memory. Tests and benchmarks need no cluster."""

from collections.abc import Sequence

import torch

from treeplan.mining.study import study_phrases
from treeplan.paper.language import Language
from treeplan.paper.study import study
from treeplan.phrases.language import PhraseLanguage
from treeplan.records.infobox import Example
from treeplan.settings import ModelSettings, TrainSettings, Wording
from treeplan.training.dataset import code_pairs
from treeplan.training.trainer import Trainer


def local_trainer(
    examples: Sequence[Example],
    valid: Sequence[Example],
    model: ModelSettings,
    train: TrainSettings,
    device: str = "cpu",
    wording: Wording = "free",
) -> Trainer:
    language: Language | PhraseLanguage
    if wording == "phrases":
        language, pairs = study_phrases(examples, model.max_attributes)
    else:
        language = study(examples, model)
        pairs = code_pairs(language, model, examples)
    return Trainer(language, model, train, pairs, len(pairs), valid, torch.device(device))
