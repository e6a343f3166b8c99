"""Find a model folder and vouch for its files. No torch, so that a job's driver stays light."""

import difflib
import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from importlib.resources import files
from typing import Any

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.phrases.book import Phrasebook
from treeplan.phrases.file import parse_phrasebook, read_text
from treeplan.records.infobox import canonical_key
from treeplan.records.model_keys import ModelKeys
from treeplan.settings import ModelSettings, Steering

FORMAT_VERSION = 3
"""Of a model with a phrasebook. One of free wording is written in format 1."""
PHRASES = "phrases.toml"
CARD, LANGUAGE, CUES, WEIGHTS = "model.json", "language.json", "language.safetensors", "weights.safetensors"
PACKAGED = "restaurants"


@dataclass(frozen=True)
class Edits:
    """What a user changes of a model's phrasebook, with no new training."""

    name: str = ""
    toml: str | None = None
    null_values: tuple[str, ...] | None = None

    @classmethod
    def read(cls, phrases: str | None, null_values: Sequence[str] | None = None) -> "Edits":
        url = phrases and storage.expand(phrases)
        return cls(
            url or "", None if url is None else read_text(url), None if null_values is None else tuple(null_values)
        )


@dataclass(frozen=True)
class ModelCard:
    model_id: str
    """A hash of all that decides the text."""
    settings: ModelSettings
    key_names: dict[str, str]
    """The commonest spelling of each canonical key."""
    training: dict[str, Any]
    book: Phrasebook | None = None
    """None in free wording."""
    edits_digest: str | None = None
    """Of what the edits say, if there are any. Comments and layout are no part of it."""
    format_version: int = FORMAT_VERSION

    def edited(self, edits: Edits) -> "ModelCard":
        if edits.toml is None and edits.null_values is None:
            return self
        if self.book is None:
            raise UsageError(
                "This model has free wording, so it has no phrasebook to edit.",
                "Train it again with the default wording, or leave out --phrases and --null-values.",
            )
        book = self.book if edits.toml is None else parse_phrasebook(edits.toml, edits.name, self.key_names.values())
        book = book if edits.null_values is None else replace(book, null_values=edits.null_values)
        if _meaning(book) == _meaning(self.book):
            return self
        return replace(self, key_names=book.names, book=book, edits_digest=checksum(_meaning(book))[:16])

    @property
    def usual_max_held(self) -> float:
        """A quarter, and more for a phrasebook that held validation rows: a night's records are often harder."""
        held = 1 - self.training.get("scores", {}).get("ok", 100) / 100 if self.book else 0
        return round(min(1, 0.25 + 2 * held), 2)

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(self.key_names)

    @property
    def subject(self) -> str:
        """The key that every text names, if there is one."""
        return self.book.subject if self.book else ""

    def check_steering(self, steering: Steering) -> None:
        dropped = set(map(canonical_key, steering.drop_keys))
        for name in (*steering.order, *(steering.require or ())):
            if canonical_key(name) not in self.key_names:
                raise UsageError(f'The model has no key "{name}".', self.hint(name))
            if canonical_key(name) in dropped:
                raise UsageError(f'"{name}" is both dropped and asked for.', "Take it out of one of the two lists.")
        if self.subject in dropped:
            raise UsageError(
                f'"{self.key_names[self.subject]}" is the subject, and every text names it.', "Do not drop it."
            )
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


def _meaning(book: Phrasebook) -> bytes:
    return json.dumps(asdict(replace(book, phrases=tuple(phrase for phrase in book.phrases if phrase.on)))).encode()


def model_keys(card: ModelCard, steering: Steering = Steering()) -> ModelKeys:
    """Which keys of a table a model needs."""
    dropped = frozenset(map(canonical_key, steering.drop_keys))
    if (book := card.book) is None:
        return ModelKeys(card.keys, card.keys, dropped)
    tested = (key for p in book.phrases if p.on for key in (*p.keys, *p.when, *p.unless, *p.has, *p.lacks))
    required = map(canonical_key, (*book.required, *steering.order, *(steering.require or ())))
    stated = frozenset([book.subject, *tested, *required])
    return ModelKeys(card.keys, stated, dropped, any(style.company for style in book.keys.values()))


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
        checksums = {
            name: stored["checksums"][name]
            for name in (LANGUAGE, CUES if stored["format_version"] == 1 else PHRASES, WEIGHTS)
        }
        if identify(stored["settings"], checksums) != stored["model_id"]:
            raise UsageError(f"{url} was changed after training.", fix)
        settings, model_id, training = ModelSettings(**stored["settings"]), stored["model_id"], stored["training"]
    except (KeyError, TypeError) as error:
        raise UsageError(f"{url} is not a model's card: {error!r}.", fix) from error
    contents = {}
    for name, expected in checksums.items():
        contents[name] = storage.read_bytes(storage.join(folder, name))
        if checksum(contents[name]) != expected:
            raise UsageError(
                f"{storage.join(folder, name)} is damaged, or belongs to another model.",
                fix + " To edit phrases, use a copy and --phrases." * (name == PHRASES),
            )
    version = stored["format_version"]
    if PHRASES in contents:
        book = parse_phrasebook(contents[PHRASES].decode(), storage.join(folder, PHRASES))
        return ModelCard(model_id, settings, book.names, training, book, format_version=version), contents
    keys = json.loads(contents[LANGUAGE])["lexicon"]["keys"]
    names = {key: profile["name"] for key, profile in keys.items()}
    return ModelCard(model_id, settings, names, training, format_version=version), contents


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
