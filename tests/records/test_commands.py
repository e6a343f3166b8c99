"""Every command that reads a table says what it left out of it."""

import json
import re

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from treeplan.cli.app import main
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.source import Source


@pytest.fixture
def say(capsys):
    def run(*arguments):
        main(list(map(str, arguments)))
        return re.sub(r"\s+", " ", capsys.readouterr().out)

    return run


@pytest.fixture
def pubs(tmp_path):
    names = ["Otter", "Heron", "Gone"]
    columns = {"ID": [1, 2, 3], "name": names, "food": ["Thai"] * 3, "shape": [b"\xff"] * 3, "dt": ["2026-01-02"] * 3}
    table = pa.table(columns | {"Text": [f"{name} serves Thai food." for name in names]})
    write_deltalake(tmp_path / "pubs", table, partition_by=["dt"])
    DeltaTable(tmp_path / "pubs").delete("name = 'Gone'")
    return tmp_path / "pubs"


def test_inspect_evaluate_and_explain_read_a_table(say, pubs):
    assert "2 rows in 1 file, 3 keys, 0 rows rejected. Read Delta version 1." in say("inspect", pubs)
    assert "the model does not use them: shape, dt." in say("inspect", pubs, "--model", "restaurants")
    assert json.loads(say("evaluate", "--model", "restaurants", "--input", pubs, "--json"))["counts"]["ok"] == 2
    assert "Heron" in say("explain", "--model", "restaurants", "--input", pubs, "--id", 2)


def test_a_draft_leaves_a_partition_key_off(say, pubs, tmp_path):
    said = say("phrases", "--input", pubs, "--output", tmp_path / "a.toml")
    book = parse_phrasebook(Source.read(str(tmp_path / "a.toml")))
    assert {key for phrase in book.kinds[""].lines if phrase.on for key in phrase.keys} == {"name", "food"}
    assert "Left off (partition): dt." in said and "2026" not in said and "dt" in book.names


def test_inspect_names_the_columns_beside_the_attributes(say, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 1, "name": "Otter", "stamp": 1, "attributes": {"food": "Thai"}}')
    say("prepare", "table", tmp_path / "a.jsonl", file := tmp_path / "a.parquet")
    assert 'beside "attributes": name, stamp. To read them too, give --other-columns.' in say("inspect", file)
    assert 'beside "attributes": name. To' in say("inspect", file, "--model", "restaurants")
    assert "Otter" in say("inspect", file, "--other-columns")
