"""Where an evaluation's scores come from: by reason, by key, by novelty and by order."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

import numpy as np

from treeplan.inference.engine import Engine
from treeplan.records.infobox import Rejection, canonical_key
from treeplan.reports.evaluation import Evaluation


class Reason(NamedTuple):
    status: str
    code: str
    rows: int
    keys: list[tuple[str, int]]
    """The keys most often named."""


class Coverage(NamedTuple):
    key: str
    rows: int
    """Records that have the key. The other fields are shares of them."""
    planned: float
    stated: float
    in_references: float | None


class Novelty(NamedTuple):
    label: str
    rows: int
    ok: float
    scores: dict[str, float]


class Agreement(NamedTuple):
    pairs: float
    """Of the pairs of keys that a plan and a reference both have, the share in the same order."""
    exact: float
    """The share of plans that equal the order of some reference."""


GoldOrders = Sequence[Sequence[Sequence[str]]]
"""For each record and each of its references, the canonical keys in the order stated."""


def gold_orders(evaluation: Evaluation, engine: Engine) -> GoldOrders:
    return [
        [] if isinstance(record, Rejection) else engine.stated_keys(record, texts)
        for _, record, texts in evaluation.references.examples
    ]


def reasons(evaluation: Evaluation) -> list[Reason]:
    """Why rows were held or rejected. A row counts once under each of its codes."""
    rows: Counter[tuple[str, str]] = Counter()
    keys: dict[str, Counter[str]] = {}
    for prediction in evaluation.predictions:
        issues = [issue.partition(":") for issue in prediction.issues if prediction.status != "ok"]
        rows.update({(prediction.status, code) for code, _, _ in issues if code != "truncated"})
        for code, _, key in issues:
            keys.setdefault(code, Counter()).update([key] if key else [])
    ranked = sorted(rows.items(), key=lambda item: (-item[1], item[0]))
    return [Reason(status, code, count, keys[code].most_common(4)) for (status, code), count in ranked]


def coverage(evaluation: Evaluation, gold: GoldOrders | None) -> list[Coverage]:
    """For each key, commonest first. Empty for texts that come with no check."""
    spellings: dict[str, str] = {}
    marks: dict[str, list[tuple[bool, bool, float]]] = {}
    for row, (example, prediction) in enumerate(
        zip(evaluation.references.examples, evaluation.predictions, strict=True)
    ):
        if prediction.mentioned is None or isinstance(example.record, Rejection):
            continue
        planned, stated = _canonical(prediction.plan), _canonical(prediction.mentioned)
        for key, spelling in {canonical_key(key): key for key, _ in example.record}.items():
            spellings.setdefault(key, spelling)
            wanted = fmean(key in order for order in gold[row]) if gold else 0.0
            marks.setdefault(key, []).append((key in planned, key in stated, wanted))
    found = []
    for key, rows in sorted(marks.items(), key=lambda item: -len(item[1])):
        planned_share, stated_share, wanted_share = np.mean(rows, axis=0).tolist()
        found.append(Coverage(spellings[key], len(rows), planned_share, stated_share, wanted_share if gold else None))
    return found


def novelty(evaluation: Evaluation, engine: Engine) -> list[Novelty]:
    """Records by what share of the values that the model is given were absent from its training data."""
    groups: dict[str, list[int]] = {"Every value seen": [], "Up to half unseen": [], "Over half unseen": []}
    for row, example in enumerate(evaluation.references.examples):
        if not isinstance(example.record, Rejection) and (view := engine.view(example.record)):
            unseen = fmean(not seen.is_known for seen in view)
            list(groups.values())[math.ceil(2 * unseen)].append(row)
    return [
        Novelty(
            label,
            len(rows),
            fmean(evaluation.predictions[row].status == "ok" for row in rows),
            evaluation.scores.overall(np.array(rows)),
        )
        for label, rows in groups.items()
        if rows
    ]


def agreement(plans: Sequence[Sequence[str]], gold: GoldOrders) -> Agreement | None:
    """None where there is no plan to compare, as for a model without a planner."""
    pairs, exact = [], []
    for plan, orders in zip(map(_canonical, plans), gold, strict=True):
        same = [
            order.index(first) < order.index(second)
            for order in orders
            for first, second in combinations([key for key in plan if key in order], 2)
        ]
        if same:
            pairs.append(fmean(same))
        if plan:
            exact.append(plan in orders)
    return Agreement(fmean(pairs), fmean(exact)) if pairs else None


def _canonical(keys: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(canonical_key, keys)))
