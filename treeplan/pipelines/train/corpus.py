"""From Parquet to a vocabulary, a validation set and aligned pairs. The driver never holds the training data.

Everything is chosen by hash, so the result depends on neither the order of the rows nor their files.
"""

import hashlib
import pickle
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import ray
import ray.data

from treeplan import storage
from treeplan.align.language import Language
from treeplan.align.study import SAMPLE_PAIRS, study
from treeplan.errors import TreeplanError, UsageError
from treeplan.pipelines.progress import Meter
from treeplan.pipelines.train.shares import StagedPairs, stage_pairs
from treeplan.records.examples import merge_examples, read_examples, record_digest
from treeplan.records.infobox import Example, Rejection
from treeplan.records.parquet import Source, read_batches
from treeplan.settings import ModelSettings
from treeplan.training.pairs import prepare_pairs

MOST_VALID_RECORDS = 1000
HELD_OUT_SHARE = 0.1
_ROWS_IN_A_TASK = 4000

_ROWS = pa.schema(
    [
        ("record", pa.int64()),  # A hash that rows with equal attributes share.
        ("row", pa.int64()),  # A hash of the attributes and the texts.
        ("pairs", pa.int32()),
        ("fault", pa.string()),  # Why the row is unusable. Then it has no pairs.
        ("example", pa.large_binary()),
    ]
)


@dataclass(frozen=True)
class Tally:
    """How much of an input is usable."""

    records: int
    pairs: int
    faults: Counter[str]

    def __str__(self) -> str:
        return f"{self.pairs:,} texts of {self.records:,} records" + self.left_out()

    def left_out(self) -> str:
        reasons = ", ".join(f"{count:,} {fault}" for fault, count in self.faults.most_common(5))
        return f" (rows left out: {reasons}{', and more' * (len(self.faults) > 5)})" if reasons else ""


@dataclass(frozen=True)
class Corpus:
    language: Language
    valid: list[Example]
    digest: str
    """Of the usable rows of both inputs."""
    tallies: list[Tally]
    """Of the training input, and of the validation input if there is one."""
    held_out: np.ndarray
    """Hashes of the records that were taken out of the training input for validation."""
    rows: ray.data.Dataset

    @classmethod
    def read(cls, train: Source, valid: Source | None = None, *, model: ModelSettings) -> "Corpus":
        sources = [source for source in (train, valid) if source]
        labels = ray.data.DataContext.get_current().execution_options.label_selector
        with _own_errors():
            datasets = [_read_rows(source) for source in sources]
            blocks = {
                role: dataset.to_arrow_refs() for role, dataset in zip(("--train", "--valid"), datasets, strict=False)
            }
            return cls(*ray.get(_study.options(label_selector=labels).remote(blocks, model)), datasets[0])

    def summary(self) -> str:
        read = f"Read {self.tallies[0]}."
        if len(self.tallies) == 1:
            return f"{read} {len(self.valid):,} of the records are held out for validation."
        return f"{read} Validating on {len(self.valid):,} records, from {self.tallies[1]}."

    def align(self, folder: str) -> StagedPairs:
        """Write the aligned pairs into `folder`, where a worker that replaces a lost one can find them too."""
        align = partial(_align, language=ray.put(self.language), held_out=self.held_out, folder=folder)
        staged = self.rows.repartition(target_num_rows_per_block=_ROWS_IN_A_TASK).map_batches(
            align, batch_size=_ROWS_IN_A_TASK, batch_format="pyarrow"
        )
        files, pairs, rows = [], 0, 0
        with _own_errors(), Meter("Aligning", self.rows.count(), "rows") as meter:
            for part in staged.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
                for file in pa.table(part).to_pylist():
                    files.append(file["url"])
                    pairs, rows = pairs + file["pairs"], rows + file["rows"]
                meter.update(rows)
        if not pairs:
            raise UsageError("No pair is left to train on.", "Check that the texts describe their records.")
        return StagedPairs(tuple(files), pairs)


@contextmanager
def _own_errors() -> Iterator[None]:
    """Unwrap an expected failure from the errors that Ray wraps it in."""
    try:
        yield
    except Exception as error:
        inner: BaseException | None = error
        while inner is not None:
            if isinstance(inner, ray.exceptions.RayTaskError):
                inner = inner.cause
            elif isinstance(inner, TreeplanError):
                raise inner from None
            else:
                inner = inner.__cause__
        raise


def _read_rows(source: Source) -> ray.data.Dataset:
    groups = [
        {"file": index, "group": group}
        for index, file in enumerate(source.files)
        for group, rows in enumerate(file.row_groups)
        if rows
    ]
    if not groups:
        raise UsageError(f"{source.url} has no rows.", "Give records with their reference texts.")
    return ray.data.from_items(groups).map_batches(partial(_read, source=source), batch_size=None).materialize()


def _read(groups: dict[str, np.ndarray], source: Source) -> Iterator[pa.Table]:
    fs, _ = storage.resolve(source.url)
    for file, group in zip(groups["file"], groups["group"], strict=True):
        for table in read_batches(fs, source.files[file], source.columns, row_groups=[int(group)], texts=True):
            yield pa.Table.from_pylist([_row(example) for example in read_examples(table, source.columns)], _ROWS)


def _row(example: Example) -> dict[str, Any]:
    if isinstance(example.record, Rejection) or not example.references:
        fault = example.record.issue if isinstance(example.record, Rejection) else "without text"
        return {"record": 0, "row": 0, "pairs": 0, "fault": fault}
    record = record_digest(example.record)
    row = hashlib.blake2b(record + ascii(example.references).encode()).digest()
    return {
        "record": int.from_bytes(record[:8], signed=True),
        "row": int.from_bytes(row[:8], signed=True),
        "pairs": len(example.references),
        "example": pickle.dumps(example),
    }


@ray.remote
def _study(
    blocks: dict[str, list[ray.ObjectRef]], model: ModelSettings
) -> tuple[Language, list[Example], str, list[Tally], np.ndarray]:
    """Holds the hashes of all rows, but only a bounded number of examples."""
    indexes = {role: _Index(refs, role) for role, refs in blocks.items()}
    train = indexes["--train"]
    if valid := indexes.get("--valid"):
        chosen, held_out = valid.records[:MOST_VALID_RECORDS], train.records[:0]
    elif len(train.records) > 1:
        count = min(MOST_VALID_RECORDS, max(1, round(HELD_OUT_SHARE * len(train.records))))
        valid, chosen, held_out = train, train.records[:count], train.records[:count]
    else:
        raise UsageError("--train holds one record, which leaves none for validation.", "Give more records.")
    kept = np.flatnonzero(~np.isin(train.record, held_out))
    sample = kept[: max(1, np.searchsorted(np.cumsum(train.pairs[kept]), SAMPLE_PAIRS, side="right"))]
    return (
        study(train.examples(sample), model),
        valid.examples(np.flatnonzero(np.isin(valid.record, chosen))),
        "-".join(index.digest for index in indexes.values()),
        [index.tally for index in indexes.values()],
        held_out,
    )


class _Index:
    """The usable rows of an input, in order of hash."""

    def __init__(self, blocks: list[ray.ObjectRef], role: str) -> None:
        self._blocks = blocks
        faults: Counter[str] = Counter()
        parts = []
        for number, block in enumerate(self._tables()):
            faults.update(block["fault"].drop_null().to_pylist())
            columns = [block[name].to_numpy() for name in ("record", "row", "pairs")]
            parts.append(np.stack([*columns, np.full(len(block), number), np.arange(len(block))])[:, columns[2] > 0])
        rows = np.concatenate(parts, axis=1)
        self.record, row, self.pairs, self._block, self._offset = rows[:, np.lexsort((rows[1], rows[0]))]
        self.records = np.unique(self.record)
        self.digest = hashlib.blake2b(row.astype("<i8").tobytes(), digest_size=16).hexdigest()
        self.tally = Tally(len(self.records), int(self.pairs.sum()), faults)
        if not self.tally.records:
            raise UsageError(
                f"No row of {role} has both a record and a text{self.tally.left_out()}.",
                "`treeplan inspect` shows how the rows are read.",
            )

    def examples(self, places: np.ndarray) -> list[Example]:
        found: dict[int, bytes] = {}
        for number, block in enumerate(self._tables()):
            here = places[self._block[places] == number]
            found |= dict(zip(here, block["example"].take(self._offset[here]).to_pylist(), strict=True))
        return merge_examples(pickle.loads(found[place]) for place in places)

    def _tables(self) -> Iterator[pa.Table]:
        return (table for table in map(ray.get, self._blocks) if len(table))


def _align(rows: pa.Table, language: ray.ObjectRef, held_out: np.ndarray, folder: str) -> pa.Table:
    wanted = (rows["pairs"].to_numpy() > 0) & ~np.isin(rows["record"].to_numpy(), held_out)
    examples = [pickle.loads(example) for example in rows["example"].filter(wanted).to_pylist()]
    pairs = prepare_pairs(ray.get(language), examples)
    return pa.table({"url": [stage_pairs(pairs, folder)], "pairs": [len(pairs)], "rows": [len(rows)]})
