"""A checkpoint: safetensors, JSON and TOML, so that resuming never unpickles."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.inference.card import checksum
from treeplan.training.wording import Wording

FORMAT_VERSION = 2
_TENSORS, _POSITION = "state.safetensors", "position.json"


def saved_step(folder: str) -> int | None:
    """The step of the checkpoint in `folder`, or None if a file is missing or torn. A storage fault is raised."""
    names = storage.listing(folder).keys()
    if not names >= {_TENSORS, _POSITION}:
        return None
    contents = {name: storage.read_bytes(storage.join(folder, name)) for name in names}
    try:
        safetensors.deserialize(contents[_TENSORS])
        position = json.loads(contents[_POSITION])
        is_whole = all(checksum(contents[name]) == own for name, own in position.get("checksums", {}).items())
        return int(position["step"]) if is_whole else None
    except (SafetensorError, ValueError, KeyError, TypeError, AttributeError):
        return None


def write_checkpoint(
    folder: str,
    wording: Wording,
    modules: Mapping[str, torch.nn.Module],
    optimizer: torch.optim.Optimizer,
    position: dict[str, Any],
) -> None:
    """The wording is stored as in a model folder."""
    parts = {name: module.state_dict() for name, module in modules.items()}
    parts |= {str(index): state for index, state in optimizer.state_dict()["state"].items()}
    tensors = {f"{part}/{name}": tensor.cpu() for part, state in parts.items() for name, tensor in state.items()}
    files = wording.files()
    for name, content in ({_TENSORS: safetensors.torch.save(tensors)} | files).items():
        storage.write_bytes(storage.join(folder, name), content)
    versions = {"format_version": FORMAT_VERSION, "model_format": wording.model_format}
    checksums = {name: checksum(content) for name, content in files.items()}
    storage.write_json(storage.join(folder, _POSITION), versions | {"checksums": checksums} | position)


@dataclass(frozen=True)
class Checkpoint:
    folder: str
    position: dict[str, Any]

    @classmethod
    def open(cls, folder: str) -> "Checkpoint":
        position = storage.read_json(storage.join(folder, _POSITION))
        if position.get("format_version") not in (1, FORMAT_VERSION):
            raise UsageError(f"The checkpoint in {folder} is from a newer release.", "Upgrade treeplan.")
        return cls(folder, position)

    def files(self) -> dict[str, bytes]:
        """Those of its wording. Format 1 has none."""
        return {
            name: storage.read_bytes(storage.join(self.folder, name)) for name in self.position.get("checksums", ())
        }

    def restore(self, modules: Mapping[str, torch.nn.Module], optimizer: torch.optim.Optimizer | None = None) -> None:
        content = storage.read_bytes(storage.join(self.folder, _TENSORS))
        parts: dict[str, dict[str, torch.Tensor]] = {}
        try:
            for path, tensor in safetensors.torch.load(content).items():
                part, _, name = path.partition("/")
                parts.setdefault(part, {})[name] = tensor
            for name, module in modules.items():
                module.load_state_dict(parts.pop(name))
        except (SafetensorError, RuntimeError, KeyError) as error:
            cause = f"The checkpoint in {self.folder} is damaged, or is of another model: {error}"
            raise UsageError(cause, "Train into a new --output.") from error
        if optimizer:
            state = {int(index): tensors for index, tensors in parts.items()}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
