"""Score a model on the validation records, to choose among epochs."""

from collections.abc import Mapping, Sequence
from typing import Any

from treeplan.align.language import Language
from treeplan.inference.card import ModelCard
from treeplan.inference.engine import Engine
from treeplan.metrics.bleu import bleu
from treeplan.model.network import TreePlan
from treeplan.records.infobox import Example
from treeplan.settings import ModelSettings, SearchSettings


def validate(network: TreePlan, model: ModelSettings, language: Language, valid: Sequence[Example]) -> dict[str, float]:
    """BLEU, and the percentage of first drafts that pass the check."""
    if not valid:
        return {}
    card = ModelCard("", model, {key: profile.name for key, profile in language.lexicon.keys.items()}, {})
    engine = Engine(card, language, network, search=SearchSettings(retry_plans=0), graphs=False)
    rows = engine.describe_values(example.record for example in valid)
    score = bleu([row.description or row.draft or "" for row in rows], [example.references for example in valid]).score
    return {"bleu": round(score, 2), "ok": round(100 * sum(row.status == "ok" for row in rows) / len(rows), 2)}


def merit(metrics: Mapping[str, Any]) -> float:
    """Ten points of texts that pass are worth one of BLEU."""
    return float(metrics.get("bleu", 0) + metrics.get("ok", 0) / 10)
