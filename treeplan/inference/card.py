"""Find a model folder and vouch for its files. No torch, so that a job's driver stays light."""

import difflib
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.inference.rows import check_output_names
from treeplan.phrases.book import SECTIONS, Phrasebook
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.source import Source, toml_files
from treeplan.phrases.uses import column_uses
from treeplan.phrases.writing import to_toml
from treeplan.records.infobox import canonical_key
from treeplan.records.model_keys import ModelKeys
from treeplan.settings import ModelSettings, Steering

FORMAT_VERSION = 3
"""Of a model with a phrasebook. One of free wording is written in format 1."""
PHRASES = "phrases.toml"
CARD, LANGUAGE, CUES, WEIGHTS = "model.json", "language.json", "language.safetensors", "weights.safetensors"
PACKAGED = {
    "restaurants": "restaurants/model",
    "wikipedia": "wikipedia/phrases",
    "wikipedia-network": "wikipedia/model",
}
"""Each model in the package, and its folder there: a trained model, or a phrasebook alone."""
_PHRASEBOOK_OF = {"wikipedia-network": "wikipedia"}
"""A packaged network that has no copy of its phrasebook, and reads that of another model as it is today."""


@dataclass(frozen=True)
class Edits:
    """What a user changes of a model's phrasebook, with no new training."""

    source: Source | None = None
    null_values: tuple[str, ...] | None = None

    @classmethod
    def read(cls, phrases: str | None, null_values: Sequence[str] | None = None) -> "Edits":
        source = None if phrases is None else Source.read(storage.expand(phrases))
        return cls(source, None if null_values is None else tuple(null_values))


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
    source: Source | None = None
    """Of the model's own phrasebook."""
    has_network: bool = True

    def __post_init__(self) -> None:
        check_output_names(self.book.outputs if self.book else ())

    @classmethod
    def of_phrasebook(cls, source: Source) -> "ModelCard":
        """A phrasebook is a model by itself."""
        book = parse_phrasebook(source)
        return cls(_digest(book), ModelSettings(), _key_names(book), {}, book, source=source, has_network=False)

    def edited(self, edits: Edits) -> "ModelCard":
        if edits.source is None and edits.null_values is None:
            return self
        if self.book is None or self.source is None:
            raise UsageError(
                "This model has free wording, so it has no phrasebook to edit.",
                "Train it again with the default wording, or leave out --phrases and --null-values.",
            )
        known = self.key_names.values() if self.has_network else ()
        is_stored = self.has_network and edits.source in (None, self.source)
        book = parse_phrasebook(edits.source or self.source, known, edits.null_values, is_stored=is_stored)
        if (digest := _digest(book)) == _digest(self.book):
            return self
        return replace(self, key_names=_key_names(book), book=book, edits_digest=digest)

    @property
    def outputs(self) -> dict[str, "ModelCard"]:
        """The further texts of a row, each as a model of its own. The plain writer writes them."""
        books = self.book.outputs if self.book else {}
        return {name: replace(self, book=book, has_network=False) for name, book in books.items()}

    @property
    def usual_max_held(self) -> float:
        """A quarter, and more for a phrasebook that held validation rows: a night's records are often harder."""
        if self.book and self.book.max_held is not None:
            return self.book.max_held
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


def _digest(book: Phrasebook) -> str:
    """Of what the file says. Comments, layout, `max_held` and the phrases that are off are no part of it."""

    def said(value: Any) -> Any:
        if isinstance(value, list):
            return [said(each) for each in value if not isinstance(each, dict) or each.get("on", True)]
        return {name: said(each) for name, each in value.items()} if isinstance(value, dict) else value

    # The order of the tables can decide a text, and that of the settings at the top cannot.
    table = said({name: value for name, value in book.table.items() if name != "max_held"})
    sections = [name for name in table if name in SECTIONS and book.prefer == "first"]
    return checksum(json.dumps([sections, sorted(table.items())], default=str).encode())[:16]


def _key_names(book: Phrasebook) -> dict[str, str]:
    return book.columns | book.names


def model_keys(card: ModelCard, steering: Steering = Steering()) -> ModelKeys:
    """Which keys of a table a model needs."""
    dropped = frozenset(map(canonical_key, steering.drop_keys))
    if (book := card.book) is None:
        return ModelKeys(card.keys, card.keys, dropped)
    uses = [column_uses(book, steering), *(column_uses(each, steering.for_outputs()) for each in book.outputs.values())]
    used = frozenset[str]().union(*(each.values | each.presence for each in uses))
    return ModelKeys(card.keys, used, dropped, book.has_company)


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def identify(settings: dict[str, Any], checksums: dict[str, str]) -> str:
    return checksum(json.dumps([settings, checksums], sort_keys=True).encode())[:16]


def read_card(model: str) -> ModelCard:
    return ModelCard.of_phrasebook(Source.read(place_of(model))) if is_phrasebook(model) else read_files(model)[0]


def place_of(model: str) -> str:
    """Its path or URL, if it is the name of a packaged model."""
    return str(files("treeplan") / "models" / PACKAGED[model]) if model in PACKAGED else model


def packaged_phrases(model: str) -> str | None:
    """The folder in which a packaged model's phrasebook was written, if it has one."""
    folder = files("treeplan") / "models" / model / "phrases" if model in PACKAGED else None
    return str(folder) if folder and folder.is_dir() else None


def is_phrasebook(model: str) -> bool:
    """Whether it names a phrasebook's file or folder. A run's folder has a phrasebook too, even before its model."""
    if model in PACKAGED or model.lower().endswith(".toml"):
        return not PACKAGED.get(model, "").endswith("/model")
    is_run = any(
        storage.exists(storage.join(model, *path)) for path in ((CARD,), ("model", CARD), ("run.json",), ("model",))
    )
    return not is_run and bool(toml_files(model))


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
    contents, shared = {}, _PHRASEBOOK_OF.get(model)
    if shared:
        del checksums[PHRASES]
    for name, expected in checksums.items():
        contents[name] = storage.read_bytes(storage.join(folder, name))
        if checksum(contents[name]) != expected:
            raise UsageError(
                f"{storage.join(folder, name)} is damaged, or belongs to another model.",
                fix + " To edit phrases, use a copy and --phrases." * (name == PHRASES),
            )
    version = stored["format_version"]
    if shared:
        card = read_card(shared)
        assert card.book
        contents[PHRASES], model_id = to_toml(card.book.table).encode(), identify({}, {model_id: card.model_id})
        return replace(card, model_id=model_id, settings=settings, training=training, has_network=True), contents
    if PHRASES in contents:
        source = Source.of(contents[PHRASES].decode(), storage.join(folder, PHRASES))
        book = parse_phrasebook(source, is_stored=True)
        return ModelCard(model_id, settings, _key_names(book), training, book, None, version, source), contents
    keys = json.loads(contents[LANGUAGE])["lexicon"]["keys"]
    names = {key: profile["name"] for key, profile in keys.items()}
    return ModelCard(model_id, settings, names, training, format_version=version), contents


def _find(model: str) -> str:
    if model in PACKAGED:
        return place_of(model)
    for folder in (storage.join(model, "model"), model):
        if storage.exists(storage.join(folder, CARD)):
            return folder
    raise UsageError(
        f"There is no model in {model}: model/{CARD} is missing.",
        f"Give the --output of a finished training run, a phrasebook, or one of {', '.join(PACKAGED)}.",
    )
