"""Nights on tables as users keep them: in a lakehouse, in partitions, and as a warehouse exports them."""

import json
import socket
import sys
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from deltalake import DeltaTable, write_deltalake
from s3fs import S3FileSystem

import treeplan
from tests.pipelines.generate.nights import InProcess, manifest_of, published, restaurants, texts, write
from tests.records import lakehouse
from treeplan import storage
from treeplan.cli.app import main
from treeplan.errors import GuardError, UsageError
from treeplan.pipelines.generate.summary import summarise
from treeplan.records.parquet import survey
from treeplan.s3 import PatientS3
from treeplan.settings import Columns

POINT = bytes.fromhex("0101000000B81E85EB51B8BEBF0000000000C04940")
PUBS = [{"name": "Otter", "food": "Thai", "area": "riverside"}, {"name": "Heron", "food": "French", "area": None}]


def with_ids(rows):
    return [{"id": id} | row for id, row in enumerate(rows)]


@pytest.fixture(scope="module")
def pub_texts():
    rows = treeplan.load("restaurants").describe(PUBS)
    return {id: (row.status, row.description, row.draft) for id, row in enumerate(rows)}


def before_changes(records):
    """The table with one row too many, one that is out of date, and no column `near` in the first half."""
    whole, half = pa.Table.from_pylist(records), len(records) // 2
    old = [records[0] | {"name": "Old"}, records[0] | {"id": "gone"}, *records[1:half]]
    return pa.Table.from_pylist(old, whole.schema).drop_columns("near"), whole[half:]


def as_delta(records, url, **options):
    first, second = before_changes(records)
    write_deltalake(url, first, partition_by=["area"], **options)
    write_deltalake(url, second, mode="append", schema_mode="merge", **options)
    DeltaTable(url, **options).delete("id = 'gone'")
    DeltaTable(url, **options).update(new_values={"name": records[0]["name"]}, predicate="name = 'Old'")
    return url


def as_iceberg(records, folder, **options):
    first, second = before_changes(records)
    table = lakehouse.iceberg_table(folder, first.rename_columns({"food": "cuisine"}).schema, **options)
    table.append(first.rename_columns({"food": "cuisine"}))
    with table.update_schema() as schema:
        schema.rename_column("cuisine", "food")
    with table.update_schema() as schema:
        schema.union_by_name(second.schema)
    table.append(second)
    table.delete("id = 'gone'")
    table.overwrite(pa.Table.from_pylist(records[:1], second.schema), "name = 'Old'")
    return table.location()


@pytest.fixture
def changed(records):
    return [record | {"near": None} for record in records[:20]] + records[20:]


@pytest.mark.slow
def test_a_lakehouse_on_s3_gives_the_same_texts(night, changed, s3_bucket, s3_server, tmp_path):
    night(write(tmp_path / "plain.parquet", changed), tmp_path / "plain")
    delta = as_delta(changed, f"{s3_bucket}/my pubs", storage_options={"allow_http": "true"})
    through_s3fs = {"py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO", "s3.endpoint": s3_server}
    iceberg = as_iceberg(changed, tmp_path / "catalog", location=f"{s3_bucket}/iceberg", **through_s3fs)
    for name, url in {"delta": delta, "iceberg": iceberg}.items():
        assert night(url, tmp_path / name).snapshot.format == name
        assert texts(tmp_path / name) == texts(tmp_path / "plain")


def upload(folder, url):
    fs, root = storage.resolve(url)
    for file in filter(Path.is_file, folder.rglob("*")):
        fs.pipe_file(f"{root}/{file.relative_to(folder)}", file.read_bytes())
    return url


@pytest.mark.slow
@pytest.mark.parametrize("name", ["my%20pubs", "é 5%"])
def test_delta_on_s3_is_read_from_a_path_with_a_percent_sign(night, pub_texts, s3_bucket, tmp_path, name):
    rows = pa.Table.from_pylist(with_ids(PUBS * 2))
    write_deltalake(tmp_path / "in", rows, configuration={"delta.enableDeletionVectors": "true"})
    lakehouse.delta_deletion_vector(tmp_path / "in", [2, 3])
    night(upload(tmp_path / "in", f"{s3_bucket}/{name}"), tmp_path / "out")
    assert texts(tmp_path / "out") == pub_texts


class GoogleOnS3(S3FileSystem):
    """In place of gcsfs, whose JSON protocol the local server lacks."""

    protocol = ("gs", "gcs")


@pytest.mark.slow
def test_delta_is_read_at_both_spellings_of_google_s_storage(s3_server, tmp_path, monkeypatch):
    """deltalake's own client for Google speaks the XML protocol, which the local S3 server answers."""
    write_deltalake(tmp_path, pa.Table.from_pylist(with_ids(PUBS)))
    fs, _ = storage.resolve("s3://google")
    fs.mkdir("google")
    url = upload(tmp_path, "s3://google/pubs")
    for path in fs.find(url):
        fs.chmod(path, "public-read")
    key = {
        "gcs_base_url": s3_server,
        "disable_oauth": True,
        "client_email": "",
        "private_key": "",
        "private_key_id": "",
    }
    monkeypatch.setenv("GOOGLE_SERVICE_ACCOUNT_KEY", json.dumps(key))
    monkeypatch.setenv("GOOGLE_ALLOW_HTTP", "true")
    for scheme in GoogleOnS3.protocol:
        monkeypatch.setitem(sys.modules["fsspec.registry"]._registry, scheme, GoogleOnS3)
        assert survey(url.replace("s3", scheme, 1), Columns()).rows == 2


@pytest.mark.slow
def test_a_catalog_s_settings_for_s3_reach_the_files_and_stay_out_of_the_output(
    night, pub_texts, s3_bucket, s3_server, tmp_path, monkeypatch
):
    rows = pa.Table.from_pylist(with_ids(PUBS))
    settings = {"s3.endpoint": s3_server, "s3.access-key-id": "test", "s3.secret-access-key": "unspeakable"}
    through_s3fs = {"py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO"}
    table = lakehouse.iceberg_table(tmp_path, rows.schema, f"{s3_bucket}/pubs", **settings, **through_s3fs)
    table.append(rows)
    for name, value in settings.items():
        monkeypatch.setenv(f"PYICEBERG_CATALOG__TEST__{name.replace('.', '__').replace('-', '_').upper()}", value)
    monkeypatch.setenv("TREEPLAN_RETRY_SECONDS", "0")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        PatientS3.clear_instance_cache()
        night(lakehouse.configure_catalog(monkeypatch, table), tmp_path / "out")
    assert texts(tmp_path / "out") == pub_texts
    assert "unspeakable" not in json.dumps(manifest_of(tmp_path / "out"))


def test_one_name_in_a_catalog_serves_every_night_and_every_command(night, records, tmp_path, monkeypatch, capsys):
    rows = pa.Table.from_pylist([row | {"text": f"{row['name']} is a place."} for row in records])
    table = lakehouse.iceberg_table(tmp_path / "lake", rows.schema)
    name = lakehouse.configure_catalog(monkeypatch, table)
    table.append(rows[:38])
    night(name, tmp_path / "1")
    table.append(rows[38:])
    second = night(name, tmp_path / "2", previous=str(tmp_path / "1"))
    assert (second.counts.generated, second.counts.carried) == (2, 38)
    assert second.snapshot.version == str(table.current_snapshot().snapshot_id)

    def output_of(*arguments):
        capsys.readouterr()
        main(list(map(str, arguments)))
        return capsys.readouterr().out

    last = records[-1]
    assert "40 rows" in output_of("inspect", name)
    assert last["name"] in output_of("explain", "--model", "restaurants", "--input", name, "--id", last["id"])
    assert "BLEU" in output_of("evaluate", "--input", name, "--predictions", tmp_path / "2")
    output_of("phrases", "--input", name, "--output", tmp_path / "draft.toml")
    assert "{food}" in (tmp_path / "draft.toml").read_text()
    output_of("review", tmp_path / "2", "--input", name, "--output", tmp_path / "sheet.csv", "--ids", last["id"])
    assert last["name"] in (tmp_path / "sheet.csv").read_text(encoding="utf-8-sig")


def test_a_night_after_an_update_and_a_compaction_generates_just_the_updated_rows(night, tmp_path):
    records, folder = restaurants(100), tmp_path / "in"
    for start in range(0, 100, 25):
        write_deltalake(folder, pa.Table.from_pylist(records)[start : start + 25], mode="append")
    first = night(folder, tmp_path / "1")
    ids = records[3]["id"], records[77]["id"]
    DeltaTable(folder).update(new_values={"name": "Renamed"}, predicate=f"id IN {ids}")
    DeltaTable(folder).optimize.compact()
    second = night(folder, tmp_path / "2", previous=str(tmp_path / "1"))
    assert not {file.path for file in first.inputs} & {file.path for file in second.inputs}
    assert {id for id, row in published(tmp_path / "2").items() if row["run_id"] == second.run_id} == set(ids)
    assert (second.counts.generated, second.counts.carried) == (2, 98)
    assert manifest_of(tmp_path / "2")["snapshot"] == {"format": "delta", "version": "5", "schema_id": None}
    assert "Read Delta version 5." in summarise(second, "")


def test_a_run_keeps_to_its_snapshot_while_a_writer_goes_on(night, records, tmp_path):
    folder, table = tmp_path / "in", pa.Table.from_pylist(records)
    write_deltalake(folder, table, configuration={"delta.columnMapping.mode": "name"})

    class Disturbed(InProcess):
        def map(self, step, items, *shared):
            write_deltalake(folder, table[:3], mode="overwrite")
            return super().map(step, items, *shared)

    manifest = night(folder, tmp_path / "1", Disturbed())
    assert (manifest.snapshot.version, len(published(tmp_path / "1"))) == ("0", 40)
    assert night(folder, tmp_path / "2") == night(folder, tmp_path / "2")
    lakehouse.delta_rename(folder, "near", "landmark")  # No file changes.
    with pytest.raises(UsageError, match=r"already committed, with other input \(Delta version"):
        night(folder, tmp_path / "2")


def test_a_date_folder_rewrites_nothing_and_other_partition_keys_are_stated(night, pub_texts, tmp_path):
    for day in "12":
        for row, area in zip(with_ids(PUBS), ("river%73ide", "__HIVE_DEFAULT_PARTITION__"), strict=True):
            del row["area"]
            write(tmp_path / f"in{day}/dt=2026-01-0{day}/area={area}/food=Wrong/0.parquet", [row])
    night(tmp_path / "in1", tmp_path / "1")
    manifest = night(tmp_path / "in2", tmp_path / "2", previous=str(tmp_path / "1"))
    assert texts(tmp_path / "2") == pub_texts
    assert (manifest.counts.carried, manifest.unread_columns) == (2, ["dt"])


def test_a_partition_key_whose_phrase_is_off_rewrites_nothing(night, tmp_path):
    main(["phrases", "--model", "restaurants", "--output", str(book := tmp_path / "book.toml")])
    book.write_text(book.read_text() + '\n[keys.dt]\ncase = "lower"\n')
    for day in "12":
        write(tmp_path / f"in{day}/dt={day}/0.parquet", with_ids(PUBS))
    night(tmp_path / "in1", tmp_path / "1", phrases=str(book))
    assert night(tmp_path / "in2", tmp_path / "2", phrases=str(book), previous=str(tmp_path / "1")).counts.carried == 2


def test_an_unused_column_is_named_and_not_read(night, pub_texts, tmp_path):
    rows = [row | {"geometry": POINT, "audit": {"by": "UNREAD"}} for row in with_ids(PUBS)]
    file = write(tmp_path / "in.parquet", rows, compression="none", write_page_checksum=True)
    file.write_bytes(file.read_bytes().replace(b"UNREAD", b"SPOILT"))  # Reading it would fail the checksum.
    manifest = night(file, tmp_path / "out")
    assert texts(tmp_path / "out") == pub_texts
    assert manifest.key_counts.unknown == {"audit": 2, "geometry": 2}
    assert "not read, as the model does not use them: geometry, audit." in summarise(manifest, "")


def as_json(row):
    shape = {"points": [[1, 2]] * 1500, "note": "x" * (2 << 20), "\ud800": 1}
    return json.dumps(row | {"shape": shape}).encode()[:-1] + b', "far": 1e999, "raw": "\xff"}'


@pytest.mark.parametrize(
    "column",
    [
        lambda: pa.array([row | {"geometry": POINT, "outline": list(range(2000))} for row in PUBS]),
        lambda: pa.array([row | {"geometry": POINT} for row in PUBS], pa.map_(pa.string(), pa.binary())),
        lambda: pa.array(map(as_json, PUBS)),
        lambda: pa.array([[{"Name": key, "Value": value} for key, value in row.items()] for row in PUBS]),
    ],
    ids=["struct", "map", "JSON", "names and values"],
)
def test_a_bad_value_under_an_unused_key_rejects_no_row(night, pub_texts, tmp_path, column):
    night(write(tmp_path / "in.parquet", pa.table({"id": [0, 1], "attributes": column()})), tmp_path / "out")
    assert texts(tmp_path / "out") == pub_texts


def test_a_bad_value_under_a_used_key_rejects_its_row_unless_the_key_is_dropped(night, pub_texts, tmp_path):
    file = write(tmp_path / "in.parquet", [row | {"near": POINT} for row in with_ids(PUBS)])
    assert night(file, tmp_path / "1", guards={"max_rejected": 1}).issues == {"unreadable:near": 2}
    night(file, tmp_path / "2", steering={"drop_keys": ["near"]})
    assert texts(tmp_path / "2") == pub_texts


def test_the_guard_compares_an_unread_column_with_the_keys_that_were_read_from_it(night, tmp_path):
    def rows(stamp):
        return [row | {"audit": {"by": "me"}, "stamp": stamp} for row in with_ids(PUBS)]

    night(write(tmp_path / "1.parquet", rows("x")), tmp_path / "1")
    older = manifest_of(tmp_path / "1") | {"unread_columns": []}
    older["key_counts"]["unknown"] = {"audit.by": 2, "stamp": 2}  # As the first release counted.
    (tmp_path / "1/_manifest.json").write_text(json.dumps(older))
    night(tmp_path / "1.parquet", tmp_path / "2", previous=str(tmp_path / "1"))
    with pytest.raises(GuardError, match=r"gone: stamp \(2\)\."):
        night(write(tmp_path / "3.parquet", rows(None)), tmp_path / "3", previous=str(tmp_path / "2"))


@pytest.mark.parametrize("statistics", [True, False])
@pytest.mark.parametrize(("first", "spelled"), [(7, int), (10**30, str)])
def test_a_warehouse_export_is_read(night, pub_texts, tmp_path, first, spelled, statistics):
    ids = pa.array([Decimal(first), Decimal(first + 1)], pa.decimal128(38, 0))
    table = pa.table({"ID": ids, "ATTRIBUTES": list(map(json.dumps, PUBS)), "Text": ["a", "b"], "LOADED": [1, 2]})
    manifest = night(write(tmp_path / "in.parquet", table, write_statistics=statistics), tmp_path / "out")
    assert texts(tmp_path / "out") == {spelled(first + id): text for id, text in pub_texts.items()}
    assert manifest.unread_columns == ["LOADED"]


def test_an_exact_name_wins_and_a_column_like_any_other_stays_one(night, pub_texts, tmp_path):
    rows = [row | {"ID": "x", "Attributes": {"colour": "red"}} for row in with_ids(PUBS)]
    assert night(write(tmp_path / "in.parquet", rows), tmp_path / "out").unread_columns == ["ID", "Attributes"]
    assert texts(tmp_path / "out") == pub_texts


def test_columns_beside_the_attributes_are_named_and_a_flag_reads_them(night, pub_texts, tmp_path):
    table = pa.Table.from_pylist(with_ids(PUBS)).drop_columns("area").append_column("stamp", [[1, 2]])
    file = write(tmp_path / "in.parquet", table.append_column("attributes", [[{"area": "riverside"}, None]]))
    summary = summarise(night(file, tmp_path / "1", guards={"max_rejected": 1}), "")
    assert "the model knows them: name, food. To read them too, give --other-columns." in summary
    night(file, tmp_path / "2", columns={"other_columns": True})
    assert texts(tmp_path / "2") == pub_texts


@pytest.mark.slow
def test_the_same_records_give_the_same_texts_in_every_form(night, changed, tmp_path):
    table, book = pa.Table.from_pylist(changed), openpyxl.Workbook()
    for row in ["Restaurants"], [], table.column_names, *(list(record.values()) for record in changed):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    with pa.output_stream(tmp_path / "a.csv.gz") as packed:
        pyarrow.csv.write_csv(table, packed)
    (tmp_path / "a.json").write_text(json.dumps({"count": len(changed), "products": changed}, indent=1))
    inputs = [as_delta(changed, tmp_path / "delta"), as_iceberg(changed, tmp_path / "iceberg"), tmp_path / "hive"]
    pyarrow.parquet.write_to_dataset(table, tmp_path / "hive", partition_cols=["area", "priceRange"])
    for name in "a.xlsx", "a.csv.gz", "a.json":
        inputs.append(tmp_path / f"{name}.parquet")
        main(["prepare", "table", str(tmp_path / name), str(inputs[-1])])
    night(write(tmp_path / "plain.parquet", table), tmp_path / "plain")
    for number, input in enumerate(inputs):
        night(input, tmp_path / str(number))
        assert texts(tmp_path / str(number)) == texts(tmp_path / "plain"), input
