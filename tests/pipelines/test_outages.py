"""Storage faults: the passing ones are waited out, and the exit status says whose fault the others are."""

import pickle
import socket
import subprocess
import sys

import pytest
from pyarrow.fs import FSSpecHandler, PyFileSystem

from tests.faulty_s3 import BUCKET, DROP
from treeplan import storage
from treeplan.errors import TreeplanError
from treeplan.tables.streams import read_chunks

CONTENT = bytes(range(256)) * 40


@pytest.fixture
def file(s3_bucket):
    storage.write_bytes(f"{s3_bucket}/folder/file", CONTENT)
    return f"{s3_bucket}/folder/file"


def uses(file):
    """Each way to use storage, the method of the request that does its work, and its result."""
    folder = file.rpartition("/")[0]
    return [
        (lambda: storage.exists(file), "HEAD", True),
        (lambda: list(storage.listing(folder)), "GET", ["file"]),
        (lambda: storage.write_bytes(file, CONTENT), "PUT", None),
        (lambda: storage.read_bytes(file), "GET", CONTENT),
        (lambda: b"".join(read_chunks(file)), "GET", CONTENT),
    ]


@pytest.mark.parametrize("status", [500, 502, 503, 429, DROP])
def test_a_passing_fault_is_waited_out(file, s3_faults, status):
    for use, method, result in uses(file):
        fault = s3_faults.fail(status, method=method, requests=2 if status == DROP else 1)  # aiohttp reconnects once.
        assert use() == result
        assert fault.is_over


@pytest.mark.parametrize(("status", "exit_status"), [(500, 1), (503, 1), (429, 1), (DROP, 1), (403, 2), (400, 2)])
def test_a_lasting_fault_has_the_status_of_its_cause(file, s3_faults, monkeypatch, status, exit_status):
    monkeypatch.setenv("TREEPLAN_RETRY_SECONDS", "0" if exit_status == 1 else "90")
    for use, method, _ in uses(file):
        s3_faults.clear()
        fault = s3_faults.fail(status, method=method)
        with pytest.raises(TreeplanError, match=r"Cannot (read|write) s3://") as caught:
            use()
        assert caught.value.exit_status == exit_status and fault.hits <= 2


def test_a_server_that_is_down_is_status_1(s3_server, monkeypatch):
    import fsspec

    monkeypatch.setenv("TREEPLAN_RETRY_SECONDS", "0.2")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setitem(fsspec.config.conf, "s3", {"endpoint_url": f"http://127.0.0.1:{deaf.getsockname()[1]}"})
        with pytest.raises(TreeplanError, match="Could not connect") as caught:
            storage.exists("s3://bucket/file")
    assert caught.value.exit_status == 1


@pytest.mark.slow
def test_arrow_in_another_process_waits_out_ten_seconds(file, s3_faults):
    """This is how Ray Train's controller and workers get the file system."""
    fs, path = storage.resolve(file)
    code = "import pickle, sys; fs, path = pickle.load(sys.stdin.buffer); print(len(fs.open_input_stream(path).read()))"
    fault = s3_faults.fail(500, seconds=10)
    sent = pickle.dumps((PyFileSystem(FSSpecHandler(fs)), path))
    assert int(subprocess.check_output([sys.executable, "-c", code], input=sent)) == len(CONTENT)
    assert 1 < fault.hits < 20


def test_arrow_does_not_take_an_outage_for_a_missing_file(file, s3_faults, monkeypatch):
    monkeypatch.setenv("TREEPLAN_RETRY_SECONDS", "0")
    fs, path = storage.resolve(file)
    s3_faults.fail(503)
    with pytest.raises(TreeplanError) as caught, storage.reaching(file):
        PyFileSystem(FSSpecHandler(fs)).open_input_stream(path)
    assert caught.value.exit_status == 1


def test_a_role_limited_to_a_prefix_is_enough(file, s3_faults):
    fault = s3_faults.refuse(path=BUCKET)
    assert [use() for use, _, _ in uses(file)] == [result for _, _, result in uses(file)]
    assert not fault.hits
