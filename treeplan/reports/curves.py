"""A training history as small line charts."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

_SERIES = {"loss": "Training loss", "bleu": "Validation BLEU", "ok": "First drafts that pass, in percent"}


class Point(NamedTuple):
    """`x` and `y` run from 0 to 1 across the chart."""

    x: float
    y: float
    label: str


class Curve(NamedTuple):
    title: str
    low: float
    high: float
    stages: list[tuple[str, list[Point]]]
    """A line for each stage, since their losses are of different things."""


def curves(history: Sequence[Mapping[str, Any]]) -> list[Curve]:
    """A chart for each measure that the history holds, with one step along it for each epoch."""
    charts = []
    for name, title in _SERIES.items():
        known = [(place, entry) for place, entry in enumerate(history) if _is_number(entry.get(name))]
        if not known:
            continue
        low, high = min(entry[name] for _, entry in known), max(entry[name] for _, entry in known)
        stages = []
        for stage, entries in groupby(known, lambda item: item[1]["stage"]):
            points = [
                Point(
                    _share(place, 0, len(history) - 1),
                    _share(entry[name], low, high),
                    f"{stage}, epoch {entry['epoch']}: {entry[name]:.4g}",
                )
                for place, entry in entries
            ]
            stages.append((stage, points))
        charts.append(Curve(title, low, high, stages))
    return charts


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _share(value: float, low: float, high: float) -> float:
    return (value - low) / (high - low) if high > low else 0.5
