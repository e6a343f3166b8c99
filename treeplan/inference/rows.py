"""What the model returns for a record."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

BEHAVIOUR_VERSION = 1
"""Part of every fingerprint. Raise it when a release corrects the text or the check, so that no old row is carried."""

Status = Literal["ok", "held", "rejected"]


class Span(NamedTuple):
    """The characters `text[start:end]` state the attribute `key`."""

    start: int
    end: int
    key: str


class Group(NamedTuple):
    """Keys that a tuning layer merged."""

    layer: int
    keys: list[str]


@dataclass(frozen=True, slots=True)
class Row:
    """An output row, less `id`, `fingerprint` and `run_id`."""

    status: Status
    description: str | None
    draft: str | None
    issues: list[str]
    plan: list[str]
    mentioned: list[str]
    spans: list[Span]
    tree: list[Group]
    score: float | None
    model_id: str
