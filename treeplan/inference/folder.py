"""Write a model folder, and build the network from one. Nothing here unpickles."""

import json
from dataclasses import asdict
from typing import Any

import safetensors.numpy
import safetensors.torch
import torch

from treeplan import storage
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
from treeplan.older.model_folder import token_table_of_format_2
from treeplan.paper.language import Language
from treeplan.phrases.language import PhraseLanguage
from treeplan.phrases.token_table import TokenTable
from treeplan.settings import ModelSettings


def language_files(language: Language | PhraseLanguage) -> tuple[int, dict[str, bytes]]:
    """The format version, and the content of each file."""
    if isinstance(language, PhraseLanguage):
        whole, version = asdict(language) | {"tokens": language.tokens._asdict()}, FORMAT_VERSION
        del whole["toml"]
        contents = {PHRASES: language.toml.encode()}
    else:
        (whole, arrays), version = language.to_parts(), 1
        contents = {CUES: safetensors.numpy.save(arrays)}
    return version, contents | {LANGUAGE: json.dumps(whole, ensure_ascii=False, separators=(",", ":")).encode()}


def read_language(version: int, contents: dict[str, bytes]) -> Language | PhraseLanguage:
    whole = json.loads(contents[LANGUAGE])
    if version == 1:
        return Language.from_parts(whole, safetensors.numpy.load(contents[CUES]))
    toml = contents[PHRASES].decode()
    if version == 2:
        tokens = token_table_of_format_2(toml, whole.pop("values"))
    else:
        tokens = TokenTable.from_json(whole.pop("tokens"))
    return PhraseLanguage(toml, tokens, **whole)


def save_model(
    run: str, network: TreePlan, settings: ModelSettings, language: Language | PhraseLanguage, training: dict[str, Any]
) -> None:
    version, contents = language_files(language)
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
    language = read_language(card.format_version, contents)
    with torch.device("cpu"), torch.random.fork_rng(devices=[]):
        network = TreePlan(card.settings, language)
    network.load_state_dict(safetensors.torch.load(contents[WEIGHTS]))
    return card, language, network.eval().requires_grad_(False)
