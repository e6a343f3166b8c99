"""What a table holds, read exactly as training and generation will read it."""

from array import array
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
from rich.console import Group, RenderableType

from treeplan.inference.engine import Engine
from treeplan.records.arrow import read_records, read_texts
from treeplan.records.ids import optional_ids
from treeplan.records.infobox import Attribute, Record, Rejection, canonical_key
from treeplan.records.layout import check_texts
from treeplan.records.parquet import InputTable
from treeplan.reports.terminal import plain, shorten, table

_SAMPLE_RECORDS = 3
_SHOWN_KEYS = 100
_SHOWN_ISSUES = 10
_COUNTED_VALUES = 1000
_VALUE_WIDTH = 60


@dataclass
class KeyStats:
    first: Attribute
    rows: int = 0
    values: Counter[str] = field(default_factory=Counter)
    """The starts of the first distinct values, which bounds the memory."""


class Inspection:
    """One pass over a whole input."""

    def __init__(self, input: InputTable) -> None:
        self.input = input
        self.keys: dict[str, KeyStats] = {}
        self.samples: list[tuple[object, Record]] = []
        self.rejected: Counter[str] = Counter()
        self.first_rejected: dict[str, object] = {}
        self.references = self.described = self.null_ids = 0
        id_hashes = array("q")
        columns = input.columns
        for batch in replace(input, texts=True).batches():
            ids = optional_ids(batch, columns)
            self.null_ids += ids.count(None)
            id_hashes.extend(hash(str(id)) for id in ids if id is not None)
            for id, record in zip(ids, read_records(batch, columns, input.used), strict=True):
                self._count(id, record)
            if columns.text_column in batch.schema.names:
                check_texts(batch.schema, columns, input.url)
                texts = read_texts(batch.column(columns.text_column))
                self.references += sum(map(len, texts))
                self.described += sum(map(bool, texts))
        self.repeated_ids = len(id_hashes) - len(np.unique(id_hashes))

    def _count(self, id: object, record: Record | Rejection) -> None:
        if isinstance(record, Rejection):
            self.rejected[record.issue] += 1
            self.first_rejected.setdefault(record.issue, id)
            return
        if len(self.samples) < _SAMPLE_RECORDS:
            self.samples.append((id, record))
        counted = set()
        for attribute in record:
            key, value = canonical_key(attribute[0]), attribute[1][: 2 * _VALUE_WIDTH]
            profile = self.keys.get(key) or self.keys.setdefault(key, KeyStats(attribute))
            profile.rows += key not in counted
            counted.add(key)
            if len(profile.values) < _COUNTED_VALUES or value in profile.values:
                profile.values[value] += 1

    def for_terminal(self, engine: Engine | None) -> list[RenderableType]:
        parts: list[RenderableType] = [Group(*map(plain, self._overview()))]
        if self.keys:
            parts.append(self._key_table(engine))
        if len(self.keys) > _SHOWN_KEYS:
            parts.append(plain(f"{len(self.keys) - _SHOWN_KEYS:,} rarer keys are not shown."))
        if engine and (absent := sorted(engine.card.keys - self.keys.keys())):
            parts.append(plain(f"The model also knows: {shorten(', '.join(absent), 400)}"))
        if self.rejected:
            commonest = self.rejected.most_common(_SHOWN_ISSUES)
            rows = [(shorten(issue, _VALUE_WIDTH), f"{n:,}", self.first_rejected[issue]) for issue, n in commonest]
            parts.append(table(("Rejected as", "Rows", "First id"), rows, [1]))
        for place, (id, record) in enumerate(self.samples, 1):
            title = plain(f"Record {place}" if id is None else f"Record with id {id}", "bold", limit=110)
            parts.append(Group(title, _record_table(record, engine)))
        return parts

    def _overview(self) -> list[str]:
        input, columns = self.input, self.input.columns
        files = f"{len(input.files):,} file{'s' * (len(input.files) != 1)}"
        lines = [f"{input.rows:,} rows in {files}, {len(self.keys):,} keys, {self.rejected.total():,} rows rejected."]
        lines += input.notes()
        if input.partitions:
            lines.append(f"Partition keys: {', '.join(input.partitions)}.")
        if input.id_type is None:
            lines.append(f'No column "{columns.id_column}": train and evaluate need none, generate does (--id-column).')
        elif self.null_ids or self.repeated_ids:
            lines.append(f"{self.null_ids:,} ids are null and {self.repeated_ids:,} repeated: generate refuses both.")
        if self.references:
            lines.append(f"{self.references:,} reference texts in {self.described:,} rows.")
        else:
            lines.append(f'No texts in a column "{columns.text_column}": train and evaluate need them (--text-column).')
        return lines

    def _key_table(self, engine: Engine | None) -> RenderableType:
        rows = []
        for key, profile in sorted(self.keys.items(), key=lambda item: -item[1].rows)[:_SHOWN_KEYS]:
            distinct = f"{len(profile.values):,}" + "+" * (len(profile.values) == _COUNTED_VALUES)
            commonest = shorten(" | ".join(value for value, _ in profile.values.most_common(3)), _VALUE_WIDTH)
            row = [shorten(profile.first[0], _VALUE_WIDTH), f"{profile.rows / self.input.rows:.1%}", distinct]
            if engine:
                row.append(engine.treatment(key) if key in engine.card.keys else "unknown, left out")
            rows.append([*row, commonest])
        return table(["Key", "Filled", "Values", *(["In the model"] if engine else []), "Commonest"], rows, [1, 2])


def _record_table(record: Record, engine: Engine | None) -> RenderableType:
    if not engine:
        return table(("", ""), [(key, shorten(value, 2 * _VALUE_WIDTH)) for key, value in record])
    rows = [
        (seen.key, shorten(seen.value, 2 * _VALUE_WIDTH), seen.treatment + ", unseen value" * (not seen.is_known))
        for seen in engine.view(record)
    ]
    unknown = [(key, value) for key, value in record if canonical_key(key) not in engine.card.keys]
    rows += [(key, shorten(value, _VALUE_WIDTH), "left out") for key, value in unknown]
    return table(("", "", ""), rows)
