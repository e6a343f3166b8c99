import datetime
import os

import pytest

from treeplan import storage
from treeplan.errors import UsageError


def test_placeholders_are_filled(monkeypatch):
    monkeypatch.setenv("TREEPLAN_STORAGE", "s3://bucket/team/")
    assert storage.expand("{storage}/dt={date}", datetime.date(2026, 1, 2)) == "s3://bucket/team/dt=2026-01-02"
    monkeypatch.delenv("TREEPLAN_STORAGE")
    assert storage.expand("{storage}/a") == os.path.expanduser("~/treeplan/a")


@pytest.mark.parametrize(("url", "cause"), [("a/{data}", "{data}"), ("", "not a path"), ("nope://a", "nope")])
def test_a_bad_url_is_a_usage_error(url, cause):
    with pytest.raises(UsageError, match=cause):
        storage.resolve(url)


def test_a_relative_path_becomes_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert storage.absolute("out/") == str(tmp_path / "out")
    assert storage.absolute("s3://bucket/out/") == "s3://bucket/out"


@pytest.mark.parametrize("prefix", ["", "memory://"])
def test_a_file_is_written_with_its_folders_and_nothing_else(tmp_path, prefix):
    folder = f"{prefix}{tmp_path}/a [1]*"
    assert storage.listing(folder) == {}
    assert not storage.exists(f"{folder}/c.json")
    storage.write_json(f"{folder}/c.json", {"name": "Zoë"})
    assert storage.read_json(f"{folder}/c.json") == {"name": "Zoë"}
    assert list(storage.listing(folder)) == ["c.json"]


def test_faults_name_the_file(tmp_path):
    (tmp_path / "file").write_text("{")
    with pytest.raises(UsageError, match="gone does not exist"):
        storage.read_bytes(f"{tmp_path}/gone")
    with pytest.raises(UsageError, match="file is not valid JSON"):
        storage.read_json(f"{tmp_path}/file")
    with pytest.raises(UsageError, match=r"Cannot write .*file/below"):
        storage.write_bytes(f"{tmp_path}/file/below", b"")
