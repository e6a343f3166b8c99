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
    PHRASES,
    WEIGHTS,
    ModelCard,
    checksum,
    identify,
    read_files,
)
from treeplan.model.network import TreePlan
from treeplan.phrases.language import PhraseLanguage
from treeplan.settings import ModelSettings


def save_model(
    run: str, network: TreePlan, settings: ModelSettings, language: Language | PhraseLanguage, training: dict[str, Any]
) -> None:
    if isinstance(language, PhraseLanguage):
        whole, version = asdict(language), FORMAT_VERSION
        contents = {PHRASES: whole.pop("toml").encode()}
    else:
        (whole, arrays), version = language.to_parts(), 1
        contents = {CUES: safetensors.numpy.save(arrays)}
    contents[LANGUAGE] = json.dumps(whole, ensure_ascii=False, separators=(",", ":")).encode()
    contents[WEIGHTS] = safetensors.torch.save({name: tensor.cpu() for name, tensor in network.state_dict().items()})
    for name, content in contents.items():
        storage.write_bytes(storage.join(run, "model", name), content)
    checksums = {name: checksum(content) for name, content in contents.items()}
    card = {"format_version": version, "model_id": identify(asdict(settings), checksums)}
    card |= {"settings": asdict(settings), "checksums": checksums, "training": training}
    # The card comes last: a folder without one is no model.
    storage.write_json(storage.join(run, "model", CARD), card)


def load_model(model: str) -> tuple[ModelCard, Language | PhraseLanguage, TreePlan]:
    card, contents = read_files(model)
    whole = json.loads(contents[LANGUAGE])
    language = (
        PhraseLanguage(contents[PHRASES].decode(), **whole)
        if card.book
        else Language.from_parts(whole, safetensors.numpy.load(contents[CUES]))
    )
    with torch.device("cpu"), torch.random.fork_rng(devices=[]):
        network = TreePlan(card.settings, language)
    network.load_state_dict(safetensors.torch.load(contents[WEIGHTS]))
    return card, language, network.eval().requires_grad_(False)
