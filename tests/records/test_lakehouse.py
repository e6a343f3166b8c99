"""A Delta or Iceberg table gives the rows of its snapshot, under today's names, or a refusal that names the feature."""

import datetime as dt
import json
import random
import shutil
import socket
import subprocess
import sys
import uuid
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, WriterProperties, write_deltalake

from tests.records import lakehouse
from treeplan.errors import TreeplanError, UsageError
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


def in_area(area, ids):
    return pa.table({"id": ids, "name": [f"n{id}" for id in ids], "area": [area] * len(ids)})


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
    vector = lakehouse.delta_deletion_vector(folder, gone)
    assert rows(folder) == {id: row for id, row in expected(table).items() if id not in gone}
    assert survey(str(folder), Columns()).find("8") is None
    vector.unlink()
    with pytest.raises(UsageError, match=vector.name):
        rows(folder)


def test_an_unknown_delta_feature_is_named(tmp_path):
    write_deltalake(tmp_path, PUBS)
    lakehouse.delta_features(tmp_path, "rowShuffling")
    with pytest.raises(UsageError, match="rowShuffling"):
        rows(tmp_path)


@pytest.mark.parametrize("feature", ["catalogManaged", "catalogOwned-preview"])
def test_a_catalog_managed_delta_table_is_refused_in_plain_words(tmp_path, feature):
    write_deltalake(tmp_path, PUBS)
    lakehouse.delta_features(tmp_path, feature)
    with pytest.raises(UsageError, match="newest commits are known only to its catalog"):
        rows(tmp_path)


@pytest.mark.parametrize("preview", ["", "-preview"])
def test_delta_with_a_shredded_variant_gives_its_other_columns(tmp_path, preview):
    shredded = {"metadata": b"\1\0\0", "value": b"\0", "typed_value": {"seats": {"typed_value": 4}}}
    write_deltalake(tmp_path, PUBS.append_column("extra", pa.array([shredded] * 3)))
    lakehouse.delta_features(tmp_path, f"variantType{preview}", f"variantShredding{preview}")

    def as_variant(newest):
        schema = json.loads(newest["metaData"]["schemaString"])
        schema["fields"][-1]["type"] = "variant"
        return [{"metaData": newest["metaData"] | {"schemaString": json.dumps(schema)}}]

    lakehouse.delta_commit(tmp_path, as_variant)
    assert rows(tmp_path) == expected(PUBS)


@pytest.mark.parametrize("name", ["my%20pubs", "100%", "a%2Fb"])
def test_delta_is_read_from_a_path_with_a_percent_sign(tmp_path, name):
    write_deltalake(tmp_path / "first", numbered(5), configuration={"delta.enableDeletionVectors": "true"})
    lakehouse.delta_deletion_vector(tmp_path / "first", [1])
    write_deltalake(tmp_path / "my pubs", PUBS)  # What the first name is when it is taken for a URI.
    assert list(rows(shutil.move(tmp_path / "first", tmp_path / name))) == [0, 2, 3, 4]


@pytest.mark.parametrize("elsewhere", ["7f", "area=city centre", "area=Ely"])
def test_a_delta_partition_has_the_files_with_its_value_wherever_they_lie(tmp_path, elsewhere):
    for ids, area in ([0], "Ely"), ([1, 2], "city centre"), ([3, 4], "city centre"):
        write_deltalake(tmp_path, in_area(area, ids), partition_by=["area"], mode="append")
    lakehouse.delta_move(tmp_path, elsewhere)
    for part in "area=city%20centre", "area=city centre", "area=city%20centre/*.parquet", "area=c*":
        assert sorted(rows(tmp_path / part)) == [1, 2, 3, 4]
    assert list(rows(tmp_path / "area=Ely")) == [0]


def test_a_path_in_a_table_that_is_no_partition_is_refused_if_it_holds_the_table_s_files(tmp_path):
    for ids in [1], [2]:
        write_deltalake(tmp_path, in_area("Ely", ids), partition_by=["area"], mode="append")
    lakehouse.delta_move(tmp_path, "7f")
    for part, message in {
        "7f": "only some of the files",
        "*/part-*": "only some of the files",
        "town=Ely": 'not partitioned by "town"',
        "area=York": "has no data files",
    }.items():
        with pytest.raises(UsageError, match=message):
            rows(tmp_path / part)
    (tmp_path / "exports").mkdir()
    pq.write_table(PUBS, tmp_path / "exports/0.parquet")
    assert rows(tmp_path / "exports") == expected(PUBS)


@pytest.mark.parametrize("format", ["delta", "iceberg"])
@pytest.mark.parametrize(
    "values",
    [
        ["a b", "a+b", "a%20b", "é/=", None],
        [1, 10, -1],
        [True, False],
        [Decimal("1.50"), Decimal("15.00")],
        [dt.date(2020, 1, 2), dt.date(2020, 2, 1)],
        [dt.datetime(2020, 1, 2, 3), dt.datetime(2020, 1, 2, 3, 0, 0, 500)],
        [dt.datetime(2020, 1, 2, hour, tzinfo=dt.UTC) for hour in (3, 4)],
    ],
    ids=lambda values: repr(values[0]),
)
def test_each_folder_that_a_writer_makes_gives_its_own_rows(tmp_path, format, values):
    rows_in = numbered(len(values)).append_column("key", pa.array(values))
    if format == "delta":
        write_deltalake(tmp_path, rows_in, partition_by=["key"])
    else:
        table = lakehouse.iceberg_table(tmp_path, rows_in.schema)
        with table.update_spec() as spec:
            spec.add_identity("key")
        table.append(rows_in)
    files = list(tmp_path.rglob("key=*/*.parquet"))
    assert len(files) == len(values)
    for file in files:
        assert list(rows(file.parent)) == pq.ParquetFile(file).read()["id"].to_pylist()


def test_an_iceberg_partition_has_its_files_under_random_prefixes_too(tmp_path):
    table = lakehouse.iceberg_table(tmp_path, PUBS.schema)
    with table.update_spec() as spec:
        spec.add_identity("area")
    table.append(in_area("city centre", [1, 2]))
    table.transaction().set_properties({"write.object-storage.enabled": "true"}).commit_transaction()
    table.append(pa.concat_tables([in_area("city centre", [3, 4]), in_area("Ely", [5])]))
    for part in "area=city+centre", "area=city%20centre":
        assert sorted(rows(f"{table.location()}/data/{part}")) == [1, 2, 3, 4]


def test_an_iceberg_partition_is_refused_while_files_of_an_older_spec_may_hold_its_rows(tmp_path):
    table = lakehouse.iceberg_table(tmp_path, PUBS.schema)
    table.append(in_area("Ely", [1, 2]))
    with table.update_spec() as spec:
        spec.add_identity("area")
    table.append(in_area("Ely", [3, 4]))
    with pytest.raises(UsageError, match='is not partitioned by "area"'):
        rows(f"{table.location()}/data/area=Ely")
    table.overwrite(in_area("Ely", [1, 2, 3, 4]))
    assert sorted(rows(f"{table.location()}/data/area=Ely")) == [1, 2, 3, 4]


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
    pq.write_table(PUBS, tmp_path / "old.parquet")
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
    with pytest.raises(UsageError, match=r"has equality deletes.*\nRun rewrite_data_files"):
        rows(table.location())


def metadata_folder(table):
    return Path(table.location().removeprefix("file://"), "metadata")


def with_short_history(folder, appends, **properties):
    table = lakehouse.iceberg_table(folder, numbered(1).schema)
    properties["write.metadata.previous-versions-max"] = "1"
    table.transaction().set_properties(properties).commit_transaction()
    for id in range(appends):
        table.append(numbered(id + 1)[id:])
    return table


@pytest.mark.parametrize("deleted", ["true", "false"])
def test_an_iceberg_table_that_was_dropped_and_made_again_is_read_only_through_its_catalog(
    tmp_path, monkeypatch, deleted
):
    old = with_short_history(tmp_path, 4, **{"write.metadata.delete-after-commit.enabled": deleted})
    assert sorted(rows(old.location())) == [0, 1, 2, 3]
    old.catalog.drop_table("shop.pubs")
    new = old.catalog.create_table("shop.pubs", PUBS.schema)
    new.append(PUBS)
    with pytest.raises(UsageError, match=r"belong to different tables.*\n.*iceberg://CATALOG"):
        rows(new.location())
    assert rows(lakehouse.configure_catalog(monkeypatch, new)) == expected(PUBS)


def test_an_iceberg_folder_is_refused_after_its_table_was_set_back_and_written_again(tmp_path):
    table = with_short_history(tmp_path, 4)
    table.catalog.drop_table("shop.pubs")
    table.catalog.register_table("shop.pubs", str(min(metadata_folder(table).glob("*.json")))).append(numbered(1))
    with pytest.raises(UsageError, match=r"00001-\S+ was written after 00005-"):
        rows(table.location())


def test_a_leftover_iceberg_file_whose_name_starts_with_digits_is_never_taken_for_the_newest(tmp_path):
    table = with_short_history(tmp_path, 2)
    folder = metadata_folder(table)
    files = sorted(folder.glob("*.json"))
    shutil.copy(files[-2], folder / f"40718235{str(uuid.UUID(int=7))[8:]}.metadata.json")
    with pytest.raises(UsageError, match=r"has both 00003-\S+ and 40718235-"):
        rows(table.location())
    for number, file in enumerate(files, 1):  # With no catalog, a commit renames such a draft.
        file.rename(folder / f"v{number}.metadata.json")
    (folder / "version-hint.text").write_text("3")
    assert sorted(rows(table.location())) == [0, 1]


def test_a_failed_iceberg_commit_is_not_read_through_the_catalog_nor_against_a_hint_or_a_twin(tmp_path, monkeypatch):
    table = lakehouse.iceberg_table(tmp_path, PUBS.schema)
    table.append(PUBS)
    table = lakehouse.iceberg_failed_commit(table, in_area("Ely", [4]))
    assert rows(lakehouse.configure_catalog(monkeypatch, table)) == expected(PUBS)
    (hint := metadata_folder(table) / "version-hint.text").write_text("1")
    with pytest.raises(UsageError, match="does not name 00002-"):
        rows(table.location())
    hint.unlink()
    table.append(in_area("Ely", [5]))
    with pytest.raises(UsageError, match=r"has both 00002-\S+ and 00002-"):
        rows(table.location())
    table.append(in_area("Ely", [6]))
    assert sorted(rows(table.location())) == [1, 2, 3, 5, 6]


@pytest.mark.parametrize(
    ("pattern", "content", "cause"),
    [("00001-*.json", b"{", "damaged"), ("snap-*.avro", b"spoilt", "damaged"), ("*-m0.avro", None, "does not exist")],
)
def test_a_fault_in_iceberg_s_metadata_is_reported_as_what_it_is(tmp_path, pattern, content, cause):
    table = lakehouse.iceberg_table(tmp_path, PUBS.schema)
    table.append(PUBS)
    [file] = metadata_folder(table).glob(pattern)
    file.write_bytes(content) if content else file.unlink()
    with pytest.raises(UsageError, match=cause) as refusal:
        rows(table.location())
    assert "equality" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("test/shop.inns", "has no Iceberg table shop.inns"),
        ("prod/shop.pubs", r'no catalog "prod" \(it has .*test'),
        ("test/pubs", "Write it as iceberg://CATALOG/NAMESPACE.TABLE"),
        ("test/shop.pubs/area=Ely", "is not the name of a table"),
        ("odd/shop.pubs", "from the uri: odd://localhost/db"),
    ],
)
def test_a_wrong_name_or_catalog_is_explained_without_its_password(tmp_path, monkeypatch, name, message):
    lakehouse.configure_catalog(monkeypatch, lakehouse.iceberg_table(tmp_path, PUBS.schema))
    monkeypatch.setenv("PYICEBERG_CATALOG__ODD__URI", "odd://me:secret@localhost/db")
    with pytest.raises(UsageError, match=message):
        rows(f"iceberg://{name}")


@pytest.mark.slow
def test_a_mistake_in_pyiceberg_s_file_is_named_by_its_line(tmp_path, monkeypatch):
    (tmp_path / ".pyiceberg.yaml").write_text("catalog:\n\ttoken: secret")
    monkeypatch.setenv("PYICEBERG_HOME", str(tmp_path))
    command = [sys.executable, "-c", "from treeplan.cli.app import main; main()", "inspect", "iceberg://a/b.c"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2 and ".pyiceberg.yaml, at line 2" in result.stderr and "secret" not in result.stderr


def test_an_iceberg_partition_may_be_a_transform_of_a_column(tmp_path):
    times = numbered(3).append_column("at", [[dt.datetime(2026, *day) for day in ((1, 2, 9), (1, 3), (2, 3))]])
    table = lakehouse.iceberg_table(tmp_path, times.schema)
    with table.update_spec() as spec:
        spec.add_field("at", "day", "day")
    for id in range(3):
        pq.write_table(times[id : id + 1], tmp_path / f"{id}.parquet")
        table.add_files([str(tmp_path / f"{id}.parquet")])
    assert list(rows(f"{table.location()}/data/day=2026-01-02")) == [0]
    assert list(rows(f"{table.location()}/data/day=2026-01-*")) == [0, 1]


def test_a_partition_of_a_hudi_table_is_refused_like_the_table(tmp_path):
    for folder in ".hoodie", "area=Ely":
        (tmp_path / folder).mkdir()
    pq.write_table(PUBS, tmp_path / "area=Ely/0.parquet")
    with pytest.raises(UsageError, match="is a Hudi table"):
        rows(tmp_path / "area=Ely")


def test_a_catalog_that_is_down_is_no_mistake_of_the_user_s(tmp_path, monkeypatch):
    monkeypatch.setenv("PYICEBERG_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        uri = f"http://127.0.0.1:{closed.getsockname()[1]}"
        (tmp_path / ".pyiceberg.yaml").write_text(f"catalog:\n  prod:\n    uri: {uri}\n")
        with pytest.raises(TreeplanError, match="and run again") as failure:
            rows("iceberg://prod/shop.pubs")
    assert failure.value.exit_status == 1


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
