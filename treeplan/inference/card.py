"""Find a model folder and vouch for its files. No torch, so that a job's driver stays light."""

import difflib
import hashlib
import json
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.records.infobox import canonical_key
from treeplan.settings import ModelSettings, Steering

FORMAT_VERSION = 1
CARD, LANGUAGE, CUES, WEIGHTS = "model.json", "language.json", "language.safetensors", "weights.safetensors"
PACKAGED = "restaurants"


@dataclass(frozen=True)
class ModelCard:
    model_id: str
    """A hash of all that decides the text."""
    settings: ModelSettings
    key_names: dict[str, str]
    """The commonest spelling of each canonical key."""
    training: dict[str, Any]

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(self.key_names)

    def check_steering(self, steering: Steering) -> None:
        dropped = set(map(canonical_key, steering.drop_keys))
        for name in (*steering.order, *(steering.require or ())):
            if canonical_key(name) not in self.key_names:
                raise UsageError(f'The model has no key "{name}".', self.hint(name))
            if canonical_key(name) in dropped:
                raise UsageError(f'"{name}" is both dropped and asked for.', "Take it out of one of the two lists.")
        # Dropping a key that the model leaves out anyway is harmless, unless it is a slip for one that it uses.
        for name in steering.drop_keys:
            if canonical_key(name) not in self.key_names and (fix := self._suggest(name)):
                raise UsageError(f'The model has no key "{name}" to drop.', fix)

    def _suggest(self, name: str) -> str:
        close = difflib.get_close_matches(canonical_key(name), list(self.key_names), 1, 0.75)
        return f'Did you mean "{self.key_names[close[0]]}"?' if close else ""

    def hint(self, name: str) -> str:
        """Help for someone who named a key that the model does not have."""
        names = list(self.key_names.values())
        return self._suggest(name) or f"Its keys are {', '.join(names[:20])}{' and others' if len(names) > 20 else ''}."


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def identify(settings: dict[str, Any], checksums: dict[str, str]) -> str:
    return checksum(json.dumps([settings, checksums], sort_keys=True).encode())[:16]


def read_card(model: str) -> ModelCard:
    return read_files(model)[0]


def read_files(model: str) -> tuple[ModelCard, dict[str, bytes]]:
    """The card, and the content of each file that it lists."""
    folder = _find(model)
    url, fix = storage.join(folder, CARD), "Copy the model folder again, whole."
    stored = storage.read_json(url)
    try:
        if stored["format_version"] > FORMAT_VERSION:
            raise UsageError(
                f"{url} is in format {stored['format_version']}, from a newer release.", "Upgrade treeplan."
            )
        checksums = {name: stored["checksums"][name] for name in (LANGUAGE, CUES, WEIGHTS)}
        if identify(stored["settings"], checksums) != stored["model_id"]:
            raise UsageError(f"{url} was changed after training.", fix)
        settings, model_id, training = ModelSettings(**stored["settings"]), stored["model_id"], stored["training"]
    except (KeyError, TypeError) as error:
        raise UsageError(f"{url} is not a model's card: {error!r}.", fix) from error
    contents = {}
    for name, expected in checksums.items():
        contents[name] = storage.read_bytes(storage.join(folder, name))
        if checksum(contents[name]) != expected:
            raise UsageError(f"{storage.join(folder, name)} is damaged, or belongs to another model.", fix)
    keys = json.loads(contents[LANGUAGE])["lexicon"]["keys"]
    return ModelCard(model_id, settings, {key: profile["name"] for key, profile in keys.items()}, training), contents


def _find(model: str) -> str:
    if model == PACKAGED:
        return str(files("treeplan") / "models" / PACKAGED / "model")
    for folder in (storage.join(model, "model"), model):
        if storage.exists(storage.join(folder, CARD)):
            return folder
    raise UsageError(
        f"There is no model in {model}: model/{CARD} is missing.",
        f'Give the --output of a finished training run, or "{PACKAGED}".',
    )
