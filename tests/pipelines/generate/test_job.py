"""One night, and one night after another, with the real model and no cluster."""

import json
import shutil
from pathlib import Path

import jsonschema
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.free_model import FREE_MODEL
from tests.pipelines.generate.nights import (
    InProcess,
    manifest_of,
    published,
    run,
    snapshot,
    staged,
    texts,
    write,
)
from treeplan import storage
from treeplan.contracts.output import output_schema
from treeplan.errors import GuardError, UsageError
from treeplan.pipelines.generate.commit import read_output
from treeplan.pipelines.generate.summary import summarise

SCHEMAS = Path(__file__).parents[3] / "schemas"


def test_a_first_night_keeps_the_published_contracts(night, table, records, tmp_path):
    out = tmp_path / "out [1]"
    counts = night(table, out).counts
    rows = published(out)
    assert rows.keys() == {record["id"] for record in records}
    assert (counts.rows, counts.generated, counts.ok) == (40, 40, sum(row["status"] == "ok" for row in rows.values()))
    assert all(record["name"] in (rows[record["id"]]["description"] or record["name"]) for record in records)
    assert {path.name for path in out.glob("_*")} == {"_SUCCESS", "_manifest.json", "_meta"}
    assert all(pq.read_schema(file) == output_schema(pa.string()) for file in out.glob("*.parquet"))
    jsonschema.validate(manifest_of(out), json.loads((SCHEMAS / "manifest.json").read_text()))
    row_schema = jsonschema.Draft202012Validator(json.loads((SCHEMAS / "output-row.json").read_text()))
    for row in rows.values():
        row_schema.validate(row)


def test_only_changed_and_new_records_are_generated(night, table, records, tmp_path):
    night(table, tmp_path / "1")
    before, untouched = published(tmp_path / "1"), snapshot(tmp_path / "1")
    changed, gone, *same = records
    later = [changed | {"name": "The New Name"}, *same, changed | {"id": "new"}]
    manifest = night(write(tmp_path / "later.parquet", later), tmp_path / "2", previous=str(tmp_path / "1"))
    after = published(tmp_path / "2")
    assert (manifest.counts.generated, manifest.counts.carried, manifest.counts.removed) == (2, 38, 1)
    assert {id for id, row in after.items() if row["run_id"] == manifest.run_id} == {changed["id"], "new"}
    assert all(after[record["id"]] == before[record["id"]] for record in same)
    assert pq.read_table(tmp_path / "2/_meta/removed.parquet").to_pylist() == [{"id": gone["id"]}]
    assert snapshot(tmp_path / "1") == untouched


def test_the_same_records_in_another_layout_start_no_model(night, table, records, tmp_path):
    night(table, tmp_path / "1")
    reshaped = [{"updated_at": "today"} | dict(reversed(record.items())) for record in reversed(records)]
    write(tmp_path / "later/a.parquet", reshaped[:7])
    write(tmp_path / "later/area=x/b", reshaped[7:], row_group_size=5)
    workers = InProcess()
    manifest = night(tmp_path / "later", tmp_path / "2", workers, previous=str(tmp_path / "1"))
    assert not workers.opened_model
    assert published(tmp_path / "2") == published(tmp_path / "1")
    assert manifest.key_counts.unknown == {"updated_at": 40}
    assert len(manifest.files) == 1


def test_other_steering_or_another_model_carries_nothing(night, table, tmp_path):
    night(table, tmp_path / "1")
    steered = night(table, tmp_path / "2", previous=str(tmp_path / "1"), steering={"drop_keys": ["near"]})
    assert (steered.counts.carried, steered.counts.removed) == (0, 0)
    assert any("near" in row["plan"] for row in published(tmp_path / "1").values())
    assert not any("near" in row["plan"] + row["mentioned"] for row in published(tmp_path / "2").values())
    assert run(FREE_MODEL, table, tmp_path / "3", previous=str(tmp_path / "1")).counts.carried == 0


def test_a_record_that_goes_bad_is_rejected_alone_and_never_carried(night, records, tmp_path):
    rows = [{"id": place, "attributes": json.dumps(record | {"id": None})} for place, record in enumerate(records)]
    night(write(tmp_path / "good.parquet", rows), tmp_path / "1")
    rows[3]["attributes"] = '{"name": '
    for number in 2, 3:
        manifest = night(
            write(tmp_path / "bad.parquet", rows), tmp_path / str(number), previous=f"{tmp_path}/{number - 1}"
        )
        assert (manifest.counts.generated, manifest.counts.rejected, manifest.issues["unreadable"]) == (1, 1, 1)
        assert texts(tmp_path / str(number)) == texts(tmp_path / "1") | {3: ("rejected", None, None)}


@pytest.mark.parametrize("template", ["text/dt={date}", "text/{date}/en", "text/{date}/v-{date}"])
def test_latest_is_the_last_committed_night_before_this_one(night, records, tmp_path, template):
    table = write(tmp_path / "in.parquet", records[:2])

    def previous_of(day, output=template, **settings):
        return night(table, tmp_path / output, previous="latest", date=f"2026-03-0{day}", **settings).previous

    def folder(day):
        return template.replace("{date}", f"2026-03-0{day}")

    assert previous_of(1) is None
    assert previous_of(5) == f"{tmp_path}/{folder(1)}"
    assert previous_of(2, limit=1) == f"{tmp_path}/{folder(1)}"
    assert previous_of(3) == f"{tmp_path}/{folder(1)}"
    assert previous_of(4) == f"{tmp_path}/{folder(3)}"
    assert previous_of(9, "undated") is None
    if template.count("{date}") == 1:
        assert previous_of(2, folder(6)) == f"{tmp_path}/{folder(5)}"


def test_a_committed_folder_never_changes(night, table, records, tmp_path):
    out = tmp_path / "out"
    first, before, workers = night(table, out), snapshot(out), InProcess()
    assert night(table, out, workers, guards={"max_rejected": 0}, actors={"reuse": False}) == first
    for settings, named in ({"limit": 3}, "limit"), ({"steering": {"order": ["name"]}}, "steering"):
        with pytest.raises(UsageError, match=f"already committed, with other settings .{named}"):
            night(table, out, workers, **settings)
    write(table / "part-0.parquet", records[1:])
    with pytest.raises(UsageError, match=r"other input .*part-0\.parquet"):
        night(table, out, workers)
    assert snapshot(out) == before
    assert not workers.opened_model


def test_a_trial_is_not_committed_and_the_full_run_keeps_its_rows(night, table, records, tmp_path):
    out = tmp_path / "out"
    assert "trial" in summarise(night(table, out, limit=15), str(out))
    assert published(out).keys() == {record["id"] for record in records[:15]}
    assert not (out / "_SUCCESS").exists()
    with pytest.raises(UsageError, match="not a committed output"):
        night(table, tmp_path / "next", previous=str(out))
    workers = InProcess()
    night(table, out, workers)
    assert (len(published(out)), workers.described) == (40, 25)
    assert night(table, tmp_path / "trial", previous=str(out), limit=2).counts.removed == 0


def test_a_looser_guard_commits_without_generating_again(night, records, tmp_path):
    out, blank = tmp_path / "out", dict.fromkeys(records[0])
    table = write(tmp_path / "in.parquet", [*records[:9], blank | {"id": "blank"}])
    with pytest.raises(GuardError, match=r"(?s)1 of 10 rows were rejected.*empty \(1\).*--max-rejected"):
        night(table, out)
    assert [path.name for path in out.iterdir()] == ["_staging"]
    with pytest.raises(UsageError, match="unfinished run"):
        night(table, out, limit=1)
    workers = InProcess()
    assert night(table, out, workers, guards={"max_rejected": 0.1}).resumed == 10
    assert not workers.opened_model and not staged(out)


def test_a_renamed_key_stops_the_commit(night, records, tmp_path):
    def as_map(file, key):
        pairs = [[(key, record["name"]), ("food", "French")] for record in records[:5]]
        return write(
            tmp_path / file, pa.table({"id": range(5), "attributes": pa.array(pairs, pa.map_("string", "string"))})
        )

    night(as_map("a", "name"), tmp_path / "1")
    night(as_map("b", "Name"), tmp_path / "2", previous=str(tmp_path / "1"))
    renamed = as_map("c", "title")
    with pytest.raises(GuardError, match=r"gone: name \(5\). New keys: title"):
        night(renamed, tmp_path / "3", previous=str(tmp_path / "1"))
    night(renamed, tmp_path / "3", previous=str(tmp_path / "1"), guards={"allow_missing_keys": True})
    assert len(published(tmp_path / "3")) == 5


def test_an_empty_input_after_a_full_night_stops_the_commit(night, table, records, tmp_path):
    night(table, tmp_path / "1")
    empty = write(tmp_path / "empty.parquet", pa.Table.from_pylist(records)[:0])
    with pytest.raises(GuardError, match="40 of 40 previous ids are gone"):
        night(empty, tmp_path / "2", previous=str(tmp_path / "1"))
    night(empty, tmp_path / "2", previous=str(tmp_path / "1"), guards={"max_removed": 1, "allow_missing_keys": True})
    [file] = (tmp_path / "2").glob("*.parquet")
    assert pq.read_table(file) == output_schema(pa.string()).empty_table()
    assert night(table, tmp_path / "3", previous=str(tmp_path / "2")).counts.generated == 40


def test_a_repeated_id_is_refused_before_the_model_starts(night, table, records, tmp_path):
    write(table / "part-1.parquet", [records[7] | {"name": "Another"}])
    workers = InProcess()
    with pytest.raises(UsageError, match=rf"'{records[7]['id']}' stands in part-0.parquet and part-1.parquet"):
        night(table, tmp_path / "out", workers)
    assert not workers.opened_model


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(bytes(file.stat().st_size))])
def test_a_damaged_previous_night_is_named(night, table, tmp_path, damage):
    file = tmp_path / "1" / night(table, tmp_path / "1").files[0].name
    damage(file)
    with pytest.raises(UsageError, match=file.name):
        night(table, tmp_path / "2", previous=str(tmp_path / "1"))


def test_an_output_among_other_data_is_refused(night, table, records, tmp_path):
    write(tmp_path / "theirs/table.parquet", records)
    (tmp_path / "spark").mkdir()
    (tmp_path / "spark/_SUCCESS").touch()
    before = snapshot(tmp_path)
    for output, cause in [
        (table, "within the input"),
        (table / "text", "within the input"),
        (tmp_path, "already holds in"),
        (tmp_path / "theirs", "already holds table.parquet"),
        (tmp_path / "spark", "not an output of treeplan"),
    ]:
        with pytest.raises(UsageError, match=cause):
            night(table, output)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("input", "output", "refused"),
    [
        ("in", "far/../in/text", True),
        ("far/../in", "in/text", True),
        ("in", "to-in/text", True),
        ("to-in", "in/text", True),
        ("in", "far/text", True),
        ("in", "in/_dt=2026-03-01", True),
        ("in/*", "in/text", True),
        ("in/*", "far/text", True),
        ("in/*/*.parquet", "in/text", True),
        ("in/**/*.parquet", "to-in/a/text", True),
        ("in", "in/../text", False),
        ("in", "in-text", False),
        ("in", "in/_text/dt=2026-03-01", False),
        ("in/*/0.parquet", "in/text", False),
        ("in/a*", "in/text", False),
    ],
)
def test_an_output_that_the_next_night_would_read_is_refused(night, records, tmp_path, input, output, refused):
    write(tmp_path / "in/a/0.parquet", records[:1])
    (tmp_path / "far").mkdir()
    (tmp_path / "to-in").symlink_to("in")
    (tmp_path / "in/a/to-far").symlink_to(tmp_path / "far")
    before = snapshot(tmp_path)
    if refused:
        with pytest.raises(UsageError, match="within the input"):
            night(tmp_path / input, tmp_path / output)
        assert snapshot(tmp_path) == before
    else:
        assert night(tmp_path / input, tmp_path / output) == night(tmp_path / input, tmp_path / output)


@pytest.mark.parametrize("place", ["_staging", "_meta"])
def test_nothing_is_read_from_where_a_run_deletes(night, records, tmp_path, place):
    out, table = tmp_path / "2026-03-02", write(tmp_path / "in.parquet", records[:2])
    night(table, out / place)
    (tmp_path / "2026-03-01").symlink_to(out / place)
    model = shutil.copytree(Path(storage.__file__).parent / "models/restaurants", out / place / "_run")
    (tmp_path / "link.parquet").symlink_to(write(out / place / "_in.parquet", records[:2]))
    before = snapshot(tmp_path)
    for refused in (
        lambda: night(out / place, out),
        lambda: night(tmp_path / "link.parquet", out),
        lambda: night(table, out, previous=str(out / place)),
        lambda: night(table, out, previous="latest"),
        lambda: run(model, table, out),
    ):
        with pytest.raises(UsageError, match=f"deletes or overwrites .*{place}"):
            refused()
    assert snapshot(tmp_path) == before


def test_a_run_deletes_only_what_a_run_wrote(night, records, tmp_path):
    out = tmp_path / "out"
    for name in "_input/0.parquet", "_staging/mine.parquet", "_staging/mine.pending", "_staging/a/b", "_meta/mine":
        write(out / name, records[:2])
    theirs, torn = snapshot(out), out / "_staging/.carried-20260301T000000Z-0123abcd-ff.parquet.0123abcd.partial"
    torn.touch()
    for limit in 1, None, None:
        night(out / "_input", out, limit=limit)
    assert theirs.items() <= snapshot(out).items()
    assert snapshot(out / "_staging").keys() <= theirs.keys()


def test_a_key_that_is_nearly_gone_stops_the_commit_but_drift_and_a_change_of_size_do_not(night, tmp_path):
    def follow(rows, with_key, **settings):
        table = [{"id": id, "name": "Aromi", "food": "French" if id < with_key else None} for id in range(rows)]
        name = f"{rows}-{with_key}"
        night(write(tmp_path / f"{name}.parquet", table), tmp_path / name, guards={"max_removed": 1}, **settings)

    follow(20, 20)
    for rows, with_key in (20, 8), (1, 1), (300, 20):
        follow(rows, with_key, previous=f"{tmp_path}/20-20")
    with pytest.raises(GuardError, match=r"nearly gone: food \(20\)"):
        follow(20, 1, previous=f"{tmp_path}/20-20")


def test_braces_in_the_name_of_an_input_file_are_no_placeholder(night, records, tmp_path):
    assert night(write(tmp_path / "in/part-{0}.parquet", records[:2]).parent, tmp_path / "out").counts.rows == 2


def test_a_key_reaches_the_terminal_as_text(night, records, tmp_path):
    table = write(tmp_path / "in.parquet", [records[0] | {"[red]\x1b[2J": "x"}])
    summary = summarise(night(table, tmp_path / "out"), "out")
    assert "[red]" in summary and "\x1b" not in summary


@pytest.mark.slow
def test_two_nights_on_s3(night, table, records, s3_bucket, tmp_path):
    storage.write_bytes(f"{s3_bucket}/in/0.parquet", (table / "part-0.parquet").read_bytes())
    night(f"{s3_bucket}/in", f"{s3_bucket}/dt={{date}}", previous="latest", date="2026-03-01")
    extra = write(tmp_path / "extra.parquet", [records[0] | {"id": "new"}])
    storage.write_bytes(f"{s3_bucket}/in/1.parquet", extra.read_bytes())
    second = night(f"{s3_bucket}/in", f"{s3_bucket}/dt={{date}}", previous="latest", date="2026-03-02")
    out = f"{s3_bucket}/dt=2026-03-02"
    assert (second.counts.generated, second.counts.carried, len(read_output(out))) == (1, 40, 41)
    assert storage.listing(out).keys() == {"_SUCCESS", "_manifest.json", "_meta", *(file.name for file in second.files)}
    assert night(f"{s3_bucket}/in", out) == second
    with pytest.raises(UsageError, match="no-such-bucket"):
        night(table, "s3://no-such-bucket/out")
