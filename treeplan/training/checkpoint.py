"""A checkpoint: safetensors and JSON, so that resuming never unpickles."""

import json
from typing import Any, NamedTuple

import safetensors.torch
import torch
from safetensors import SafetensorError

from treeplan import storage
from treeplan.errors import UsageError

FORMAT_VERSION = 1
_TENSORS, _POSITION = "state.safetensors", "position.json"


def saved_step(folder: str) -> int | None:
    """The step of the checkpoint in `folder`, or None if a file is missing or torn. A storage fault is raised."""
    if not storage.listing(folder).keys() >= {_TENSORS, _POSITION}:
        return None
    position, tensors = (storage.read_bytes(storage.join(folder, name)) for name in (_POSITION, _TENSORS))
    try:
        safetensors.deserialize(tensors)
        return int(json.loads(position)["step"])
    except (SafetensorError, ValueError, KeyError, TypeError):
        return None


class Checkpoint(NamedTuple):
    modules: dict[str, torch.nn.Module]
    optimizer: torch.optim.Optimizer

    def save(self, folder: str, position: dict[str, Any]) -> None:
        parts = {name: module.state_dict() for name, module in self.modules.items()}
        parts |= {str(index): state for index, state in self.optimizer.state_dict()["state"].items()}
        tensors = {f"{part}/{name}": tensor.cpu() for part, state in parts.items() for name, tensor in state.items()}
        storage.write_bytes(storage.join(folder, _TENSORS), safetensors.torch.save(tensors))
        storage.write_json(storage.join(folder, _POSITION), {"format_version": FORMAT_VERSION} | position)

    def load(self, folder: str) -> dict[str, Any]:
        position: dict[str, Any] = storage.read_json(storage.join(folder, _POSITION))
        if position.get("format_version") != FORMAT_VERSION:
            raise UsageError(f"The checkpoint in {folder} is from a newer release.", "Upgrade treeplan.")
        parts: dict[str, dict[str, torch.Tensor]] = {}
        try:
            for path, tensor in safetensors.torch.load(storage.read_bytes(storage.join(folder, _TENSORS))).items():
                part, _, name = path.partition("/")
                parts.setdefault(part, {})[name] = tensor
            for name, module in self.modules.items():
                module.load_state_dict(parts.pop(name))
        except (SafetensorError, RuntimeError, KeyError) as error:
            cause = f"The checkpoint in {folder} is damaged, or is of another model: {error}"
            raise UsageError(cause, "Train into a new --output.") from error
        state = {int(index): tensors for index, tensors in parts.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})
        return position
