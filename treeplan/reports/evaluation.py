"""An evaluation: the records of a test set, a text for each, and the scores."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rich.console import RenderableType

from treeplan.errors import GuardError, UsageError
from treeplan.inference.engine import Engine
from treeplan.metrics.scores import Scores
from treeplan.records.examples import merge_examples, read_examples, record_digest
from treeplan.records.infobox import Example, Rejection
from treeplan.records.model_keys import ModelKeys
from treeplan.records.parquet import survey
from treeplan.records.partitions import unstated_partitions
from treeplan.reports.predictions import Prediction
from treeplan.reports.terminal import plain, table
from treeplan.settings import Columns

METRIC_NAMES = {"bleu": "BLEU", "rouge_l": "ROUGE-L", "rouge_4": "ROUGE-4", "parent": "PARENT"}
STATUSES = ("ok", "held", "rejected")
_GATES = (*METRIC_NAMES, "ok")


@dataclass(frozen=True)
class ReferenceSet:
    """The records that have a reference text, each once."""

    url: str
    examples: list[Example]
    skipped: int
    """Records with no reference."""
    ids: dict[bytes, list[str]]
    """The ids of all the rows that hold each record."""
    notes: tuple[str, ...] = ()
    """Of how the table was read."""

    @classmethod
    def load(cls, url: str, columns: Columns, *, need_ids: bool, keys: ModelKeys | None = None) -> "ReferenceSet":
        input = survey(url, columns, ids=need_ids, texts=True, keys=keys, every_column=True)
        if not keys:  # As a model would not state them, they must neither part equal records nor count in a score.
            input = input.without(unstated_partitions(input))
        rows = [example for batch in input.batches() for example in read_examples(batch, columns, input.used)]
        ids: dict[bytes, list[str]] = {}
        for id, record, _ in rows if need_ids else ():
            if not isinstance(record, Rejection):
                ids.setdefault(record_digest(record), []).append(str(id))
        merged = merge_examples(rows)
        examples = [example for example in merged if example.references]
        if not examples:
            raise UsageError(f"{url} has no reference texts.", f'Fill in its column "{columns.text_column}".')
        return cls(url, examples, len(merged) - len(examples), ids, tuple(input.notes()))

    def describe(self, engine: Engine) -> list[Prediction]:
        return list(map(Prediction.of, engine.describe_values(example.record for example in self.examples)))

    def match(self, predictions: Mapping[str, Prediction], where: str) -> list[Prediction]:
        """Each record's prediction. Leaving records out could lift a score, so all must be there."""
        matched, missing = [], []
        for id, record, _ in self.examples:
            ids = [str(id)] if isinstance(record, Rejection) else self.ids[record_digest(record)]
            if found := next((predictions[own] for own in ids if own in predictions), None):
                matched.append(found)
            else:
                missing.append(id)
        if missing:
            raise UsageError(
                f"{where} has no prediction for {len(missing):,} of the {len(self.examples):,} records in {self.url}; "
                f"the first has the id {missing[0]!r}.",
                "Give the predictions that were made for this input. A row with an empty text counts.",
            )
        return matched


@dataclass(frozen=True)
class Evaluation:
    subject: str
    """The model or the predictions, as the user named them."""
    references: ReferenceSet
    predictions: list[Prediction]
    scores: Scores

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        rows, statuses = len(self.predictions), Counter(prediction.status for prediction in self.predictions)
        return {
            "rows": rows,
            "references": sum(len(example.references) for example in self.references.examples),
            "skipped": self.references.skipped,
            **self.scores.overall(),
            "ok": 100 * statuses["ok"] / rows,
            "counts": {status: statuses[status] for status in STATUSES},
            "bleu_signature": self.scores.bleu_signature,
        }

    def for_terminal(self) -> list[RenderableType]:
        summary = self.summary()
        counts = ", ".join(f"{count:,} {status}" for status, count in summary["counts"].items())
        heading = f"{summary['rows']:,} records with {summary['references']:,} references: {counts}."
        if summary["skipped"]:
            heading += f" {summary['skipped']:,} more have no reference and were left out."
        scores = [(name, f"{summary[metric]:.2f}") for metric, name in METRIC_NAMES.items()]
        return [
            *map(plain, self.references.notes),
            plain(heading),
            table(("", ""), scores, [1]),
            plain(f"BLEU: {summary['bleu_signature']}", "dim"),
        ]


def parse_minimums(args: Sequence[str]) -> list[tuple[str, float]]:
    """`METRIC=VALUE` words."""
    minimums = []
    for arg in args:
        name, _, figure = arg.partition("=")
        metric = name.strip().lower().replace("-", "_")
        try:
            value = float(figure)
        except ValueError:
            value = math.nan
        if metric not in _GATES or not 0 <= value <= 100:
            raise UsageError(
                f"--min cannot be {arg!r}.", f"Write METRIC=VALUE, with one of {', '.join(_GATES)} and 0 to 100."
            )
        minimums.append((metric, value))
    return minimums


def enforce_minimums(summary: Mapping[str, Any], minimums: Sequence[tuple[str, float]]) -> None:
    failures = [
        f"{metric} is {summary[metric]:.4f}, below the minimum of {least:g}."
        for metric, least in minimums
        if round(summary[metric], 9) < least
    ]
    if failures:
        raise GuardError(" ".join(failures), "Look at the worst rows with --report, or lower --min.")
