"""Score a model on the validation records, to choose among epochs."""

from collections.abc import Mapping, Sequence
from typing import Any

from treeplan.inference.card import ModelCard
from treeplan.metrics.bleu import bleu
from treeplan.model.network import TreePlan
from treeplan.records.infobox import Example
from treeplan.settings import ModelSettings, SearchSettings
from treeplan.training.wording import Wording


def validate(network: TreePlan, model: ModelSettings, wording: Wording, valid: Sequence[Example]) -> dict[str, float]:
    """BLEU, where there are references, and the percentage of rows that pass the check with no second search."""
    if not valid:
        return {}
    card = ModelCard("", model, {}, {})
    engine = wording.engine(card, network, reuse=True, search=SearchSettings(retry_plans=0), graphs=False)
    rows = engine.describe_values(example.record for example in valid)
    scored = [place for place, example in enumerate(valid) if example.references]
    texts = [rows[place].description or rows[place].draft or "" for place in scored]
    scores = {}
    if scored:
        found = bleu(texts, [valid[place].references for place in scored])
        scores["bleu"] = round(found.score, 2)
        # Beside references that say far more, BLEU's brevity penalty would favour the epoch that has learnt the least.
        if wording.advice.chooses:
            scores["precision"] = round(found.precision, 2)
    return scores | {"ok": round(100 * sum(row.status == "ok" for row in rows) / len(rows), 2)}


def merit(metrics: Mapping[str, Any]) -> float:
    """Ten points of texts that pass are worth one of BLEU."""
    return float(metrics.get("precision", metrics.get("bleu", 0)) + metrics.get("ok", 0) / 10)
