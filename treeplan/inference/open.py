"""From a model folder to the engine for its wording."""

import torch

from treeplan.errors import UsageError
from treeplan.inference.card import Edits, ModelCard
from treeplan.inference.engine import Engine
from treeplan.inference.folder import load_model
from treeplan.inference.free_engine import FreeEngine
from treeplan.inference.phrase_engine import PhraseEngine
from treeplan.model.network import TreePlan
from treeplan.paper.language import Language
from treeplan.phrases.language import PhraseLanguage
from treeplan.settings import Device, SearchSettings


def open_engine(
    model: str,
    *,
    edits: Edits = Edits(),
    device: Device = "cpu",
    reuse: bool = True,
    search: SearchSettings = SearchSettings(),
) -> Engine:
    if device not in ("cpu", "cuda"):
        raise UsageError(f"The device is {device!r}.", 'Use "cpu" or "cuda".')
    if device == "cuda" and not torch.cuda.is_available():
        raise UsageError("A GPU was asked for, but torch finds none.", "Use the CPU, or install a CUDA build.")
    card, language, network = load_model(model)
    return make_engine(card.edited(edits), language, network.to(device), reuse=reuse, search=search)


def make_engine(
    card: ModelCard,
    language: Language | PhraseLanguage,
    network: TreePlan,
    *,
    reuse: bool = True,
    search: SearchSettings = SearchSettings(),
    graphs: bool | None = None,
) -> Engine:
    """A phrasebook leaves nothing to search for, so `search` and `graphs` are for free wording."""
    if isinstance(language, PhraseLanguage):
        return PhraseEngine(card, language, network, reuse=reuse)
    return FreeEngine(card, language, network, reuse=reuse, search=search, graphs=graphs)
