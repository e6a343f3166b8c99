"""From Parquet to a vocabulary, a validation set and coded pairs. The driver never holds the training data.

Everything is chosen by hash, so the result depends on neither the order of the rows nor their files.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import ray
import ray.data

from treeplan.errors import UsageError
from treeplan.pipelines import ray_compat
from treeplan.pipelines.datasets import own_errors, read_each, reports, to_block
from treeplan.pipelines.progress import Meter
from treeplan.pipelines.train.sharding import StagedPairs, stage_pairs
from treeplan.records.arrow import read_records, read_texts
from treeplan.records.batch import Records
from treeplan.records.examples import merge_examples, record_digest
from treeplan.records.infobox import Example, Record, Rejection
from treeplan.records.parquet import InputTable, TableFile, read_batches
from treeplan.records.partitions import unstated_partitions
from treeplan.settings import Columns
from treeplan.training.wording import Coder, Study, Wording

Learn = Callable[[list[Example], float], Study]
"""Studies a sample, which is this share of the training input."""

SAMPLE_PAIRS = 50_000
MOST_VALID_RECORDS = 1000
HELD_OUT_SHARE = 0.1
_TASK_ROWS = 4000
_BLOCK_BYTES = 2 << 20
"""One task codes the pairs of one block."""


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
    wording: Wording
    pairs: pa.Table | Coder
    valid: list[Example]
    digest: str
    """Of the usable rows of both inputs."""
    tallies: list[Tally]
    """Of the training input, and of the validation input if there is one."""
    held_out: np.ndarray
    """Hashes of the records that were taken out of the training input for validation."""
    blocks: list[Any]
    """The training input: the columns of `Records`, with `references`, `record_hash` and `row_hash`."""
    notes: tuple[str, ...] = ()
    """Of what was left out of the training input."""

    @classmethod
    def read(cls, *inputs: InputTable, learn: Learn) -> "Corpus":
        """The training input, and the validation input if there is one. Rows need a text if the input must."""
        labels = ray.data.DataContext.get_current().execution_options.label_selector
        notes = list(inputs[0].notes())
        # Without texts there is a phrasebook of the user's, which says what is stated.
        if unstated := unstated_partitions(inputs[0]) if inputs[0].texts else []:
            inputs = tuple(input.without(set(unstated) & set(input.partitions)) for input in inputs)
            notes.append(f"Partition keys left switched off, as the texts do not state them: {', '.join(unstated)}.")
        with own_errors():
            blocks = dict(zip(("--train", "--valid"), map(_read_blocks, inputs), strict=False))
            return cls(
                *ray.get(_study.options(label_selector=labels).remote(blocks, learn, inputs[0].texts)),
                blocks["--train"],
                tuple(notes),
            )

    def summary(self) -> str:
        read = "\n".join([*self.notes, f"Read {self.tallies[0]}."])
        if len(self.tallies) == 1:
            return f"{read} {len(self.valid):,} of the records are held out for validation."
        return f"{read} Validating on {len(self.valid):,} records, from {self.tallies[1]}."

    def code(self, folder: str) -> StagedPairs:
        """Write the coded pairs into `folder`, where a worker that replaces a lost one can find them too."""
        if not callable(self.pairs):
            return StagedPairs((stage_pairs(self.pairs, folder),), len(self.pairs))
        code = partial(_code, coder=ray.put(self.pairs), held_out=self.held_out, folder=folder)
        dataset, files, pairs, rows = ray.data.from_arrow_refs(self.blocks), [], 0, 0
        with Meter("Aligning", dataset.count(), "rows") as meter:
            for report in reports(dataset.map_batches(code, batch_size=None, batch_format="pyarrow")):
                files.append(report["url"])
                pairs, rows = pairs + report["pairs"], rows + report["rows"]
                meter.update(rows)
        if not pairs:
            raise UsageError("No pair is left to train on.", "Check that the texts describe their records.")
        return StagedPairs(tuple(files), pairs)


def _read_blocks(input: InputTable) -> list[ray.ObjectRef]:
    groups = [(file, group) for file in input.files for group, rows in enumerate(file.row_groups) if rows]
    if not groups:
        raise UsageError(f"{input.url} has no rows.", "Give records with their reference texts.")
    tasks = min(len(groups), 1 + input.rows // _TASK_ROWS)
    dataset = read_each(partial(_read_groups, input.columns), [groups[first::tasks] for first in range(tasks)])
    dataset.context.target_max_block_size = _BLOCK_BYTES
    return list(ray_compat.block_refs(dataset))


def _read_groups(columns: Columns, groups: list[tuple[TableFile, int]]) -> Iterator[pa.Table]:
    tables = (read_batches(file, columns, row_groups=[group], texts=True) for file, group in groups)
    for table in chain.from_iterable(tables):
        records, has_texts = read_records(table, columns), columns.text_column in table.column_names
        texts = read_texts(table.column(columns.text_column)) if has_texts else [()] * len(table)
        record_hash, row_hash = (
            np.frombuffer(b"".join(map(_hashes, records, texts)), ">i8").astype(int).reshape(-1, 2).T
        )
        references = pa.array(texts, pa.list_(pa.large_string()))
        yield records.plain(references=references, record_hash=record_hash, row_hash=row_hash)


def _hashes(record: Record | Rejection, references: tuple[str, ...]) -> bytes:
    """8 bytes that rows with equal attributes share, and 8 that also depend on the texts. run.json depends on both."""
    digest = bytes(8) if isinstance(record, Rejection) else record_digest(record)
    return digest[:8] + hashlib.blake2b(digest + ascii(references).encode()).digest()[:8]


def _count_pairs(block: pa.Table, least: int = 0) -> np.ndarray:
    return (
        pc.list_value_length(block["references"]).to_numpy().clip(min=least) * block["rejection"].is_null().to_numpy()
    )


def _examples(block: pa.Table) -> Iterator[Example]:
    return map(Example, repeat(None), Records(block), map(tuple, block["references"].to_pylist()))


@ray.remote
def _study(
    blocks: dict[str, list[ray.ObjectRef]], learn: Learn, need_texts: bool
) -> tuple[Wording, pa.Table | Coder, list[Example], str, list[Tally], np.ndarray]:
    """Holds the hashes of all rows, but only a bounded number of examples."""
    indexes = {role: _Index(refs, role, need_texts) for role, refs in blocks.items()}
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
        *learn(train.examples(sample), len(sample) / len(kept)),
        valid.examples(np.flatnonzero(np.isin(valid.record, chosen))),
        "-".join(index.digest for index in indexes.values()),
        [index.tally for index in indexes.values()],
        held_out,
    )


class _Index:
    """The usable rows of an input, in order of hash."""

    def __init__(self, blocks: list[ray.ObjectRef], role: str, need_texts: bool) -> None:
        self._blocks = blocks
        faults: Counter[str] = Counter()
        parts, texts = [], 0
        for number, block in enumerate(self._tables()):
            pairs = _count_pairs(block, least=0 if need_texts else 1)
            texts += int(_count_pairs(block).sum())
            faults.update(block["rejection"].filter(pairs == 0).fill_null("without text").to_pylist())
            hashes = block["record_hash"].to_numpy(), block["row_hash"].to_numpy()
            parts.append(np.stack([*hashes, pairs, np.full(len(block), number), np.arange(len(block))])[:, pairs > 0])
        rows = np.concatenate(parts, axis=1)
        self.record, row, self.pairs, self._block, self._offset = rows[:, np.lexsort((rows[1], rows[0]))]
        self.records = np.unique(self.record)
        self.digest = hashlib.blake2b(row.astype("<i8").tobytes(), digest_size=16).hexdigest()
        self.tally = Tally(len(self.records), texts, faults)
        if not self.tally.records:
            raise UsageError(
                f"No row of {role} has both a record and a text{self.tally.left_out()}.",
                "`treeplan inspect` shows how the rows are read. With no texts, train with --phrases.",
            )

    def examples(self, places: np.ndarray) -> list[Example]:
        found: dict[int, Example] = {}
        for number, block in enumerate(self._tables()):
            here = places[self._block[places] == number]
            found |= dict(zip(here, _examples(block.take(self._offset[here])), strict=True))
        return merge_examples(found[place] for place in places)

    def _tables(self) -> Iterator[pa.Table]:
        return (table for table in map(ray.get, self._blocks) if len(table))


def _code(block: pa.Table, coder: ray.ObjectRef, held_out: np.ndarray, folder: str) -> pa.Table:
    wanted = (_count_pairs(block) > 0) & ~np.isin(block["record_hash"].to_numpy(), held_out)
    pairs = ray.get(coder)(list(_examples(block.filter(wanted))))
    return to_block({"url": stage_pairs(pairs, folder), "pairs": len(pairs), "rows": len(block)})
