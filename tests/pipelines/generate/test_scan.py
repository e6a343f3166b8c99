import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pipelines.generate.nights import write
from treeplan.contracts.fingerprints import Fingerprinter, from_bytes
from treeplan.contracts.manifest import Dependencies
from treeplan.pipelines.generate.cluster import BLOCK_BYTES, block_size, dealt
from treeplan.pipelines.generate.infer import PendingRows
from treeplan.pipelines.generate.scan import ScannedSplit, scan
from treeplan.pipelines.generate.splits import make_splits
from treeplan.records.batch import Records
from treeplan.records.parquet import survey
from treeplan.settings import Columns

FINGERPRINTER = Fingerprinter(Dependencies(values=[]), 0)


def numbered(numbers, kind=None):
    return pa.table(
        {"id": pa.array(numbers, pa.int64()), "name": pa.array([f"n{n}" for n in numbers], kind or pa.string())}
    )


def pending(split, wanted):
    report = scan(split, FINGERPRINTER, frozenset())
    return PendingRows(ScannedSplit(split, from_bytes(report["fingerprints"]), report["size"]), wanted)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    files=st.lists(st.tuples(st.integers(0, 60), st.integers(1, 60)), min_size=1, max_size=4),
    limit=st.none() | st.integers(1, 100),
    split_rows=st.integers(1, 50),
    every=st.integers(1, 5),
    kind=st.sampled_from([pa.string(), pa.string_view()]),
)
def test_splits_give_each_wanted_row_once_and_in_order(files, limit, split_rows, every, kind):
    with tempfile.TemporaryDirectory() as folder:
        total = 0
        for place, (rows, group_rows) in enumerate(files):
            write(
                Path(folder, f"{place}.parquet"), numbered(range(total, total + rows), kind), row_group_size=group_rows
            )
            total += rows
        everything, chosen = [], []
        for split in make_splits(survey(folder, Columns()), limit, split_rows):
            ids = [id for _, batch, _ in split.read() for id in batch.to_pylist()]
            assert len(ids) == split.rows
            everything += ids
            for block in pending(split, np.array(ids) % every == 0).read():
                chosen += zip(block["id"].to_pylist(), Records(block), strict=True)
    assert everything == list(range(total))[:limit]
    assert chosen == [(id, (("name", f"n{id}"),)) for id in everything[::every]]


def test_one_large_row_group_is_shared_out_and_small_files_are_joined(tmp_path):
    write(tmp_path / "large" / "0.parquet", numbered(range(100)))
    for place in range(10):
        write(tmp_path / "small" / f"{place}.parquet", numbered([place]))
    assert [split.rows for split in make_splits(survey(f"{tmp_path}/large", Columns()), None, 10)] == [25] * 4
    assert [split.rows for split in make_splits(survey(f"{tmp_path}/small", Columns()), None, 5)] == [5] * 2


def test_a_split_may_start_and_end_inside_a_batch(tmp_path):
    write(tmp_path / "0.parquet", numbered(range(30_000)))
    splits = make_splits(survey(str(tmp_path), Columns()), None, 10_000)
    assert [id for split in splits for _, ids, _ in split.read() for id in ids.to_pylist()] == list(range(30_000))


def test_a_block_holds_a_thousand_small_records_or_fewer_large_ones(tmp_path):
    def size(name):
        write(tmp_path / "0.parquet", [{"id": id, "name": name} for id in range(20)])
        [split] = make_splits(survey(str(tmp_path), Columns()))
        rows = pending(split, np.arange(20) < 10)
        return block_size([rows], 1), sum(block.nbytes for block in rows.read()) / 10

    small, row = size("x")
    assert 900 * row < small < 1100 * row
    assert size("x" * 100_000)[0] == BLOCK_BYTES


def test_a_key_counts_once_in_a_row(tmp_path):
    write(tmp_path / "0.parquet", [{"id": 1, "a": ["x", "y"], "b": "x"}, {"id": 2, "a": ["x"]}, {"id": 3}])
    [split] = make_splits(survey(str(tmp_path), Columns()))
    counts = scan(split, FINGERPRINTER, frozenset("a"))["keys"].to_pylist()
    assert counts == [{"key": "a", "rows": 2}, {"key": "b", "rows": 1}]


@given(st.integers(1, 3000), st.integers(1, 64))
def test_tasks_hold_each_item_once_and_end_small(count, cores):
    tasks = dealt(range(count), cores)
    assert [item for task in tasks for item in task] == list(range(count))
    assert {len(task) for task in tasks[-cores:]} == {1}
    assert len(tasks) <= count // 16 + 20 * cores
