"""The page of `evaluate --report`."""

from typing import Any

import numpy as np

from treeplan.inference.engine import Engine
from treeplan.records.infobox import Rejection
from treeplan.reports import breakdowns, highlights
from treeplan.reports.curves import curves
from treeplan.reports.evaluation import METRIC_NAMES, Evaluation
from treeplan.reports.pages import render

_SAMPLE_ROWS = 8


def evaluation_page(evaluation: Evaluation, engine: Engine | None) -> str:
    """Gold orders, seen values and training curves belong to a model, so bare predictions go without them."""
    gold = breakdowns.gold_orders(evaluation, engine) if engine else None
    plans = [prediction.plan for prediction in evaluation.predictions]
    ranked = np.argsort(evaluation.scores.by_text["parent"], kind="stable")
    worst, others = ranked[:_SAMPLE_ROWS], np.random.default_rng(0).permutation(ranked[_SAMPLE_ROWS:])[:_SAMPLE_ROWS]
    return render(
        "evaluation.html",
        subject=evaluation.subject,
        input=evaluation.references.url,
        model_id=engine.card.model_id if engine else None,
        metrics=METRIC_NAMES,
        summary=evaluation.summary(),
        intervals=evaluation.scores.intervals(),
        reasons=breakdowns.reasons(evaluation),
        coverage=breakdowns.coverage(evaluation, gold),
        agreement=breakdowns.agreement(plans, gold) if gold else None,
        novelty=breakdowns.novelty(evaluation, engine) if engine else [],
        curves=curves(engine.card.training.get("history", [])) if engine else [],
        worst=[_sample(evaluation, row) for row in worst],
        random=[_sample(evaluation, row) for row in others],
    )


def _sample(evaluation: Evaluation, row: int) -> dict[str, Any]:
    (id, record, references), prediction = evaluation.references.examples[row], evaluation.predictions[row]
    return {
        "id": id,
        "attributes": () if isinstance(record, Rejection) else record,
        "prediction": prediction,
        "pieces": highlights.segments(prediction.text, prediction.spans),
        "hues": highlights.hues(span.key for span in prediction.spans),
        "references": references,
        "parent": evaluation.scores.by_text["parent"][row],
    }
