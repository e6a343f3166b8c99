"""Write a model folder: JSON, TOML and safetensors, so that loading it runs no code."""

from dataclasses import asdict
from typing import Any

import safetensors.torch

from treeplan import storage
from treeplan.inference.card import CARD, WEIGHTS, checksum, identify
from treeplan.model.network import TreePlan
from treeplan.settings import ModelSettings
from treeplan.training.wording import Wording


def save_model(
    run: str, network: TreePlan, settings: ModelSettings, wording: Wording, training: dict[str, Any]
) -> None:
    contents = wording.files()
    contents[WEIGHTS] = safetensors.torch.save({name: tensor.cpu() for name, tensor in network.state_dict().items()})
    for name, content in contents.items():
        storage.write_bytes(storage.join(run, "model", name), content)
    checksums = {name: checksum(content) for name, content in contents.items()}
    card = {"format_version": wording.model_format, "model_id": identify(asdict(settings), checksums)}
    card |= {"settings": asdict(settings), "checksums": checksums, "training": training}
    # The card comes last: a folder without one is no model.
    storage.write_json(storage.join(run, "model", CARD), card)
