"""Write a model folder, and build the network from one. Nothing here unpickles."""

import json
from dataclasses import asdict
from typing import Any

import safetensors.numpy
import safetensors.torch
import torch

from treeplan import storage
from treeplan.align.language import Language
from treeplan.inference.card import (
    CARD,
    CUES,
    FORMAT_VERSION,
    LANGUAGE,
    WEIGHTS,
    ModelCard,
    checksum,
    identify,
    read_files,
)
from treeplan.model.network import TreePlan
from treeplan.settings import ModelSettings


def save_model(
    run: str, network: TreePlan, settings: ModelSettings, language: Language, training: dict[str, Any]
) -> None:
    whole, arrays = language.to_parts()
    contents = {
        LANGUAGE: json.dumps(whole, ensure_ascii=False, separators=(",", ":")).encode(),
        CUES: safetensors.numpy.save(arrays),
        WEIGHTS: safetensors.torch.save({name: tensor.cpu() for name, tensor in network.state_dict().items()}),
    }
    for name, content in contents.items():
        storage.write_bytes(storage.join(run, "model", name), content)
    checksums = {name: checksum(content) for name, content in contents.items()}
    card = {"format_version": FORMAT_VERSION, "model_id": identify(asdict(settings), checksums)}
    card |= {"settings": asdict(settings), "checksums": checksums, "training": training}
    # The card comes last: a folder without one is no model.
    storage.write_json(storage.join(run, "model", CARD), card)


def load_model(model: str) -> tuple[ModelCard, Language, TreePlan]:
    card, contents = read_files(model)
    language = Language.from_parts(json.loads(contents[LANGUAGE]), safetensors.numpy.load(contents[CUES]))
    with torch.device("cpu"), torch.random.fork_rng(devices=[]):
        network = TreePlan(card.settings, language)
    network.load_state_dict(safetensors.torch.load(contents[WEIGHTS]))
    return card, language, network.eval().requires_grad_(False)
