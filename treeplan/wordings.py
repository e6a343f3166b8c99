"""Open a model, or start one. This is the only place that chooses between a phrasebook and free wording."""

import math
from collections.abc import Sequence
from datetime import date

import safetensors.torch
import torch

from treeplan.errors import UsageError
from treeplan.inference.card import WEIGHTS, Edits, ModelCard, read_files
from treeplan.inference.engine import Engine
from treeplan.mining.study import study_phrases
from treeplan.model.network import TreePlan
from treeplan.older.model_folder import with_token_table
from treeplan.paper.wording import FreeWording
from treeplan.phrases.book import Phrasebook
from treeplan.phrases.source import Source
from treeplan.records.infobox import Example
from treeplan.retelling.pairs import PairCoder
from treeplan.retelling.study import LEAST_PAIRS
from treeplan.settings import Device, ModelSettings, SearchSettings, TrainSettings, WordingName
from treeplan.training.phrase_wording import PhraseWording
from treeplan.training.trainer import Trainer
from treeplan.training.wording import Study, Wording


def open_trained(
    model: str, edits: Edits, device: Device, reuse: bool, search: SearchSettings, today: date | None
) -> Engine:
    if device == "cuda" and not torch.cuda.is_available():
        raise UsageError("A GPU was asked for, but torch finds none.", "Use the CPU, or install a CUDA build.")
    card, wording, network = load_model(model)
    return wording.engine(card.edited(edits), network.to(device), reuse=reuse, search=search, today=today)


def load_model(model: str) -> tuple[ModelCard, Wording, TreePlan]:
    card, files = read_files(model)
    wording = read_wording(card.format_version, files, card.book)
    with torch.device("cpu"), torch.random.fork_rng(devices=[]):
        network = TreePlan(card.settings, wording.language)
    network.load_state_dict(safetensors.torch.load(files[WEIGHTS]))
    return card, wording, network.eval().requires_grad_(False)


def read_wording(model_format: int, files: dict[str, bytes], book: Phrasebook | None = None) -> Wording:
    if model_format == FreeWording.model_format:
        return FreeWording.read(files)
    return PhraseWording.read(with_token_table(files) if model_format == 2 else files, book)


def study(
    wording: WordingName,
    examples: Sequence[Example],
    model: ModelSettings,
    given: Source | None = None,
    subject: str | None = None,
    null_values: Sequence[str] | None = None,
    kind: str | None = None,
    *,
    share: float = 1.0,
) -> Study:
    """`given` is the user's phrasebook. The examples are this share of the training input."""
    if wording == "free":
        return FreeWording.study(examples, model)
    language, pairs = study_phrases(examples, model.max_attributes, given, subject, null_values, kind)
    if share < 1 and language.summary["retold_pairs"] >= LEAST_PAIRS:
        return Study(PhraseWording(language), PairCoder(language, keep_every=math.ceil(1 / share)))
    return Study(PhraseWording(language), pairs)


def local_trainer(
    examples: Sequence[Example],
    valid: Sequence[Example],
    model: ModelSettings,
    train: TrainSettings,
    device: str = "cpu",
    wording: WordingName = "free",
) -> Trainer:
    """Training in this process, for data that fits in memory."""
    studied, pairs = study(wording, examples, model)
    table = pairs(examples) if callable(pairs) else pairs
    return Trainer(studied, model, train, table, len(table), valid, torch.device(device))
