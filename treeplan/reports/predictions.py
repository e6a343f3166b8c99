"""Texts to be scored, from a generation job's output or from any table of ids and texts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from treeplan.errors import UsageError
from treeplan.inference.rows import Row, Span
from treeplan.records.formats import ICEBERG_METADATA, find_contents
from treeplan.records.parquet import read_batches, read_footers
from treeplan.records.values import spell
from treeplan.reports.terminal import note
from treeplan.settings import Columns
from treeplan.tables.table import TABLE_NAME, open_table

_DETAILS = ("status", "issues", "plan", "mentioned", "spans")


class Prediction(NamedTuple):
    """A held row has its draft as its text and a rejected row has none, so holding rows back never lifts a score."""

    text: str
    status: str
    issues: Sequence[str] = ()
    plan: Sequence[str] = ()
    mentioned: Sequence[str] | None = None
    """None for the texts of another system, which come with no check."""
    spans: Sequence[Span] = ()

    @classmethod
    def of(cls, row: Row) -> "Prediction":
        return cls(row.description or row.draft or "", row.status, row.issues, row.plan, row.mentioned, row.spans)


def read_predictions(url: str) -> dict[str, Prediction]:
    """Predictions by id, spelled as text so that a CSV's ids find integer ones."""
    predictions: dict[str, Prediction] = {}
    for row in _text_rows(url) if TABLE_NAME.search(url) and not url.endswith(ICEBERG_METADATA) else _parquet_rows(url):
        id, prediction = row["id"], _prediction(row, url)
        if not isinstance(id, str | int):
            raise UsageError(f"{url} has the id {id!r}.", "Give every prediction its record's string or integer id.")
        if predictions.setdefault(str(id), prediction).text != prediction.text:
            raise UsageError(f"{url} has different texts for the id {id!r}.", "Keep one prediction for each record.")
    return predictions


def _text_rows(url: str) -> Iterator[Mapping[str, Any]]:
    with open_table(url, note=note) as table:
        names = _names(table.schema, url)
        yield from ({role: row.get(name) for role, name in names.items()} for row in table.rows())


def _parquet_rows(url: str) -> Iterator[Mapping[str, Any]]:
    for file, schema, _ in read_footers(find_contents(url)):
        if file.rows:
            names = _names(schema, file.name)
            if all(name in schema.names for name in _DETAILS):
                names |= {name: name for name in _DETAILS}
            for table in read_batches(file, Columns(), only=list(names.values())):
                try:
                    rows = table.to_pylist()
                except (ValueError, OverflowError) as error:
                    raise UsageError(f"{file.name} cannot be read: {error}.", "Store its texts as UTF-8.") from None
                yield from ({role: row[name] for role, name in names.items()} for row in rows)


def _names(schema: pa.Schema, where: str) -> dict[str, str]:
    """The column that plays each role."""
    names = {role: role for role in ("id", "description", "draft") if role in schema.names}
    if "id" in names and len(names) > 1:
        return names
    if len(schema.names) == 2 and schema.names[1] not in ("id", Columns.text_column):
        return dict(zip(("id", "description"), schema.names, strict=True))
    raise UsageError(
        f"{where} has the columns {', '.join(schema.names[:20])}.",
        "Predictions need the columns id and description (or draft).",
    )


def _prediction(row: Mapping[str, Any], url: str) -> Prediction:
    description, draft = row.get("description"), row.get("draft")
    if "spans" in row:
        spans = [Span(**span) for span in row["spans"] or ()]
        issues, plan, mentioned = (row[name] or () for name in ("issues", "plan", "mentioned"))
        return Prediction(description or draft or "", row["status"], issues, plan, mentioned, spans)
    text = spell(description or draft) or ""
    if not isinstance(text, str):
        raise UsageError(f"The prediction for {row['id']!r} in {url} is not one text.", "Store it as a string.")
    return Prediction(text, "ok" if description else "held" if draft else "rejected")
