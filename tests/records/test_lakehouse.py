"""A Delta or Iceberg table gives the rows of its snapshot, under today's names, or a refusal that names the feature."""

import datetime as dt
import random
import shutil
import sys

import pyarrow as pa
import pytest
from deltalake import DeltaTable, WriterProperties, write_deltalake

from tests.records import lakehouse
from treeplan.errors import UsageError
from treeplan.records.arrow import read_records
from treeplan.records.parquet import survey
from treeplan.settings import Columns

pytestmark = pytest.mark.filterwarnings("ignore:Delete operation did not match")

PUBS = pa.table({"id": [1, 2, 3], "name": ["Otter", "Heron", "Wren"], "area": ["city centre", "a/b 5%", None]})


def rows(url):
    table = survey(str(url), Columns())
    found = {id: dict(record) for id, record in table.records()}
    assert table.rows == len(found)
    return found


def expected(table):
    return {
        id: dict(record) for id, record in zip(table["id"].to_pylist(), read_records(table, Columns()), strict=True)
    }


def numbered(count):
    return pa.table({"id": range(count), "name": [f"n{id}" for id in range(count)]})


def test_delta_with_a_delete_an_update_a_new_column_and_a_checkpoint(tmp_path):
    folder = tmp_path / "my pubs"
    write_deltalake(folder, PUBS, partition_by=["area"])
    DeltaTable(folder).delete("id = 1")
    DeltaTable(folder).create_checkpoint()
    DeltaTable(folder).update({"name": "'Egret'"}, predicate="id = 2")
    more = pa.table({"id": [4], "name": ["Swan"], "area": ["Ely"], "opened": [dt.date(1998, 4, 2)]})
    write_deltalake(folder, more, mode="append", schema_mode="merge")
    assert rows(folder) == {
        2: {"name": "Egret", "area": "a/b 5%"},
        3: {"name": "Wren"},
        4: {"name": "Swan", "area": "Ely", "opened": "1998-04-02"},
    }
    assert rows(folder / "*" / "*.parquet") == rows(folder)
    assert list(rows(folder / "area=a%2Fb%205%25")) == [2]
    with pytest.raises(UsageError, match=f"holds the table {folder}"):
        rows(tmp_path)
    DeltaTable(folder).delete()
    assert rows(folder) == {}


@pytest.mark.parametrize("mode", ["name", "id"])
def test_delta_columns_are_renamed_at_any_depth(tmp_path, mode):
    table = PUBS.append_column("beers", pa.array([[{"brewer": "Elgood"}], None, [None]]))
    write_deltalake(tmp_path, table, partition_by=["area"], configuration={"delta.columnMapping.mode": mode})
    lakehouse.delta_rename(tmp_path, "name", "title")
    lakehouse.delta_rename(tmp_path, "brewer", "maker")
    assert rows(tmp_path) == {
        1: {"title": "Otter", "area": "city centre", "beers.maker": "Elgood"},
        2: {"title": "Heron", "area": "a/b 5%"},
        3: {"title": "Wren"},
    }


@pytest.mark.parametrize("seed", range(3))
def test_a_deletion_vector_deletes_just_its_rows(tmp_path, seed):
    folder, table = tmp_path / "my pubs", numbered(50)
    gone = [*range(7, 14), *random.Random(seed).sample(range(14, 50), 9 * seed)]
    options = {"configuration": {"delta.enableDeletionVectors": "true"}}
    write_deltalake(folder, table, writer_properties=WriterProperties(max_row_group_size=7), **options)
    lakehouse.delta_deletion_vector(folder, gone)
    assert rows(folder) == {id: row for id, row in expected(table).items() if id not in gone}
    assert survey(str(folder), Columns()).find("8") is None
    (folder / "deleted.bin").unlink()
    with pytest.raises(UsageError, match=r"deleted\.bin"):
        rows(folder)


def test_an_unknown_delta_feature_is_named(tmp_path):
    write_deltalake(tmp_path, PUBS)
    features = {"readerFeatures": ["rowShuffling"], "writerFeatures": ["rowShuffling"]}
    lakehouse.delta_commit(
        tmp_path, lambda _: [{"protocol": {"minReaderVersion": 3, "minWriterVersion": 7} | features}]
    )
    with pytest.raises(UsageError, match="rowShuffling"):
        rows(tmp_path)


def test_iceberg_with_a_delete_and_a_changed_schema_by_folder_or_file_and_after_a_move(tmp_path):
    pubs = PUBS.append_column("home", pa.array([{"town": "Ely", "zip": "CB7"}] * 3))
    table = lakehouse.iceberg_table(tmp_path / "a", pubs.schema)
    assert rows(table.location()) == {}
    with table.update_spec() as spec:
        spec.add_identity("area")
    table.append(pubs)
    first = table.metadata_location
    table.delete("id = 1")
    with table.update_schema() as schema:
        schema.rename_column("name", "title").rename_column("home.town", "city").delete_column("home.zip")
    with table.update_schema() as schema:
        schema.union_by_name(pa.schema({"name": pa.string()}))  # Another column, with the old one's name.
    table.append(pa.Table.from_pylist([{"id": 4, "name": "New"}], table.schema().as_arrow()))
    now = {
        2: {"title": "Heron", "area": "a/b 5%", "home.city": "Ely"},
        3: {"title": "Wren", "home.city": "Ely"},
        4: {"name": "New"},
    }
    assert rows(table.location()) == rows(table.metadata_location) == rows(table.location() + "/data") == now
    assert rows(first) == expected(pubs)
    moved = shutil.move(tmp_path / "a/shop/pubs", tmp_path / "b")
    assert rows(moved) == now
    newest = max(moved.glob("metadata/*.json"))
    shutil.copy(newest, newest.with_name(newest.name[:6] + "failed.metadata.json"))
    with pytest.raises(UsageError, match="cannot be told"):
        rows(moved)


def test_iceberg_reads_files_that_were_added_without_field_ids(tmp_path):
    table = lakehouse.iceberg_table(tmp_path, PUBS.schema)
    pa.parquet.write_table(PUBS, tmp_path / "old.parquet")
    table.add_files([str(tmp_path / "old.parquet")])
    with table.update_schema() as schema:
        schema.rename_column("name", "title")
    assert rows(table.location()) == expected(PUBS.rename_columns({"name": "title"}))


def test_iceberg_position_deletes_are_applied_and_equality_deletes_refused(tmp_path):
    table = lakehouse.iceberg_table(tmp_path, numbered(1).schema)
    table.append(numbered(20))
    lakehouse.iceberg_delete_file(table, [0, 5, 6])
    assert list(rows(table.location())) == [id for id in range(20) if id not in (0, 5, 6)]
    lakehouse.iceberg_delete_file(table, [1], equality=True)
    with pytest.raises(UsageError, match="support equality deletes"):
        rows(table.location())


@pytest.mark.parametrize(
    ("extra", "package", "marker"),
    [("delta", "deltalake", "_delta_log/0.json"), ("iceberg", "pyiceberg.io", "metadata/v1.metadata.json")],
)
def test_without_the_extra_the_install_command_is_given(tmp_path, monkeypatch, extra, package, marker):
    (tmp_path / marker).parent.mkdir()
    (tmp_path / marker).touch()
    monkeypatch.delitem(sys.modules, f"treeplan.records.{extra}", raising=False)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(UsageError, match=rf"pip install 'treeplan\[{extra}\]'"):
        rows(tmp_path)
