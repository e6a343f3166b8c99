"""From a model's name to its engine. A phrasebook by itself needs no torch."""

from datetime import date

from treeplan.errors import UsageError
from treeplan.inference.card import Edits, ModelCard, is_phrasebook, place_of
from treeplan.inference.engine import Engine
from treeplan.inference.phrase_engine import PhraseEngine
from treeplan.phrases.source import Source
from treeplan.settings import Device, SearchSettings


def open_engine(
    model: str | Source,
    *,
    edits: Edits = Edits(),
    device: Device = "cpu",
    reuse: bool = True,
    search: SearchSettings = SearchSettings(),
    today: date | None = None,
) -> Engine:
    """Past and future go by `today`, or else by the day of each call."""
    if device not in ("cpu", "cuda"):
        raise UsageError(f"The device is {device!r}.", 'Use "cpu" or "cuda".')
    if isinstance(model, str) and not is_phrasebook(model):
        from treeplan.wordings import open_trained

        return open_trained(model, edits, device, reuse, search, today)
    source = Source.read(place_of(model)) if isinstance(model, str) else model
    return PhraseEngine(ModelCard.of_phrasebook(source).edited(edits), today=today)
