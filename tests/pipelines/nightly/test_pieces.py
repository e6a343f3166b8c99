import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pipelines.nightly.nights import write
from treeplan.pipelines.nightly.pieces import cut
from treeplan.pipelines.nightly.writing import LOT_CHARACTERS, Backlog
from treeplan.records.parquet import survey
from treeplan.settings import Columns


def numbered(numbers, kind=None):
    return pa.table(
        {"id": pa.array(numbers, pa.int64()), "name": pa.array([f"n{n}" for n in numbers], kind or pa.string())}
    )


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    files=st.lists(st.tuples(st.integers(0, 60), st.integers(1, 60)), min_size=1, max_size=4),
    limit=st.none() | st.integers(1, 100),
    piece_rows=st.integers(1, 50),
    every=st.integers(1, 5),
    kind=st.sampled_from([pa.string(), pa.string_view()]),
)
def test_pieces_give_each_wanted_row_once_and_in_order(files, limit, piece_rows, every, kind):
    with tempfile.TemporaryDirectory() as folder:
        total = 0
        for place, (rows, group_rows) in enumerate(files):
            write(
                Path(folder, f"{place}.parquet"), numbered(range(total, total + rows), kind), row_group_size=group_rows
            )
            total += rows
        everything, chosen = [], []
        for piece in cut(survey(folder, Columns()), limit, piece_rows):
            ids = [id for batch in piece.read() for id in batch.ids]
            assert len(ids) == piece.rows
            everything += ids
            if (backlog := Backlog(piece, np.array(ids) % every == 0)).rows:
                chosen += [row for lot in backlog.lots(7) for row in zip(*lot, strict=True)]
    assert everything == list(range(total))[:limit]
    assert chosen == [(id, (("name", f"n{id}"),)) for id in everything[::every]]


def test_one_large_row_group_is_shared_out_and_small_files_are_joined(tmp_path):
    write(tmp_path / "large" / "0.parquet", numbered(range(100)))
    for place in range(10):
        write(tmp_path / "small" / f"{place}.parquet", numbered([place]))
    assert [piece.rows for piece in cut(survey(f"{tmp_path}/large", Columns()), None, 10)] == [25] * 4
    assert [piece.rows for piece in cut(survey(f"{tmp_path}/small", Columns()), None, 5)] == [5] * 2


def test_large_records_make_small_lots(tmp_path):
    write(tmp_path / "0.parquet", [{"id": id, "name": "x" * (LOT_CHARACTERS // 16)} for id in range(20)])
    [piece] = cut(survey(str(tmp_path), Columns()))
    assert [len(lot.ids) for lot in Backlog(piece, np.ones(20, bool)).lots(1000)] == [16, 4]
