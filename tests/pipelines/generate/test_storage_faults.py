"""A night whose storage fails or whose input changes: it ends right, or exits 1 and the same command finishes it."""

import os
import random
import resource
from contextlib import contextmanager

import pyarrow as pa
import pytest

from tests.pipelines.generate.nights import InProcess, published, restaurants, snapshot, write
from treeplan import storage
from treeplan.errors import TreeplanError, UsageError
from treeplan.pipelines.generate.commit import read_output
from treeplan.records.parquet import survey
from treeplan.settings import Columns


class Meddling(InProcess):
    """Calls `meddle` before the first step of that name."""

    def __init__(self, step, meddle):
        super().__init__()
        self._waiting = {step: meddle}

    def map(self, step, items, *shared):
        if items := list(items):
            self._waiting.pop(step.__name__, lambda: None)()
        return super().map(step, items, *shared)

    def describe(self, pending, config):
        self._waiting.pop("describe", lambda: None)()
        return super().describe(pending, config)


@contextmanager
def exit_status_1(words):
    with pytest.raises(TreeplanError, match=words) as caught:
        yield
    assert caught.value.exit_status == 1


def upload(url, file):
    storage.write_bytes(url, file.read_bytes())


def ids(output):
    return sorted(read_output(str(output))["id"].to_pylist())


def test_the_rows_of_a_linked_subfolder_are_described(night, records, tmp_path):
    write(tmp_path / "in" / "own" / "0.parquet", records[:3])
    (tmp_path / "in" / "linked").symlink_to(write(tmp_path / "elsewhere" / "0.parquet", records[3:6]).parent)
    night(tmp_path / "in", tmp_path / "out")
    assert published(tmp_path / "out").keys() == {record["id"] for record in records[:6]}


def test_a_subfolder_that_is_not_mounted_stops_the_night(night, table, tmp_path):
    (table / "linked").symlink_to(tmp_path / "nowhere")
    with pytest.raises(UsageError, match="in/linked does not exist"):
        night(table, tmp_path / "out")


@pytest.mark.parametrize("step", ["scan", "describe"])
@pytest.mark.parametrize(("on_s3", "rows"), [(False, 2), (False, 4), (False, 6), (True, 6)])
def test_an_input_that_is_replaced_is_not_committed(night, records, tmp_path, s3_bucket, step, on_s3, rows):
    input, out = f"{s3_bucket if on_s3 else tmp_path}/in/0.parquet", tmp_path / "out"
    new = records[:6] if rows == 6 else records[4 : 4 + rows]
    upload(input, write(tmp_path / "old", records[:4]))
    with exit_status_1("changed"):
        night(input, out, Meddling(step, lambda: upload(input, write(tmp_path / "new", new))))
    assert os.listdir(out) == ["_staging"]
    night(input, out)
    assert published(out).keys() == {record["id"] for record in new}


def test_an_object_that_is_replaced_between_two_requests_is_not_damaged(records, tmp_path, s3_bucket, s3_faults):
    upload(input := f"{s3_bucket}/0.parquet", write(tmp_path / "old", records[:4]))
    source = survey(input, Columns())
    s3_faults.before(lambda: upload(input, write(tmp_path / "new", records)), method="GET")
    with exit_status_1("0.parquet was rewritten"):
        list(source.batches())


@pytest.mark.slow
def test_an_outage_at_any_step_is_status_1(night, two_nights, s3_faults, monkeypatch):
    """Each run resumes the one before it, and gets a step further."""
    input, out, last = two_nights
    monkeypatch.setenv("TREEPLAN_RETRY_SECONDS", "0")
    for method, path in [
        ("GET", "/in/0.parquet"),  # Surveying.
        ("PUT", "_owner.json"),
        ("GET", "/last/generated-"),  # Carrying.
        ("PUT", "/_staging/carried-"),
        ("GET", "/_staging/generated-"),  # Verifying.
        ("PUT", "/out/generated-"),  # Committing.
        ("PUT", r"\.pending"),
        ("PUT", "/out/_SUCCESS"),
    ]:
        s3_faults.fail(503, method=method, path=path)
        with exit_status_1("s3://.*SlowDown"):
            night(input, out, previous=last)
        s3_faults.clear()
        assert not storage.exists(f"{out}/_SUCCESS")
    night(input, out, previous=last)
    assert ids(out) == sorted(record["id"] for record in restaurants(4))


@pytest.fixture
def two_nights(night, records, tmp_path, s3_bucket):
    """Tonight's input and output, and last night's output, which has half of the rows."""
    night(write(tmp_path / "old.parquet", records[:2]), tmp_path / "last")
    for file in (tmp_path / "last").glob("*.*"):
        upload(f"{s3_bucket}/last/{file.name}", file)
    storage.write_bytes(f"{s3_bucket}/last/_SUCCESS", b"")
    upload(f"{s3_bucket}/in/0.parquet", write(tmp_path / "new.parquet", records[:4]))
    return f"{s3_bucket}/in", f"{s3_bucket}/out", f"{s3_bucket}/last"


@pytest.mark.parametrize("step", ["carry", "describe", "verify_part"])
def test_a_disk_that_takes_no_more_is_status_1(night, records, tmp_path, capsys, step):
    """A limit on the size of files needs no mount. The soak fills a real disk."""
    night(write(tmp_path / "old.parquet", records[:2]), last := tmp_path / "last")
    input, out, before = write(tmp_path / "in.parquet", records[:4]), tmp_path / "out", snapshot(last)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    filling = Meddling(step, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1])))
    try:
        with exit_status_1("Cannot write"):
            night(input, out, filling, previous=str(last))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not (out / "_SUCCESS").exists() and not list(out.rglob("*.partial"))
    night(input, out, previous=str(last))
    assert len(published(out)) == 4 and snapshot(last) == before


@pytest.mark.parametrize("group_rows", [20_000, 500])
def test_an_input_on_s3_is_fetched_about_once(tmp_path, s3_bucket, s3_faults, monkeypatch, group_rows):
    """A model of a 118 MB row group: its size, and the 50 MB that s3fs reads ahead, are both cut to about a tenth."""
    monkeypatch.setattr("s3fs.S3FileSystem.default_block_size", 4 << 20)
    rows, noise = 20_000, random.Random(0)
    columns = {f"key{number}": [noise.randbytes(60).hex() for _ in range(rows)] for number in range(4)}
    options = {"compression": "none", "row_group_size": group_rows}
    file = write(tmp_path / "in.parquet", pa.table({"id": range(rows), **columns}), **options)
    upload(f"{s3_bucket}/in.parquet", file)
    requests = s3_faults.fail(None, method="GET")
    assert sum(map(len, survey(f"{s3_bucket}/in.parquet", Columns()).batches())) == rows
    assert s3_faults.bytes_served < 1.1 * file.stat().st_size and requests.hits < 30
