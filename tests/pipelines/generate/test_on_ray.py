"""The real job on one shared cluster, with real faults."""

import os
import signal
import threading
import time
from contextlib import suppress
from importlib.resources import files

import pyarrow as pa
import pytest
import ray
from ray._private import state
from ray.util.placement_group import placement_group, remove_placement_group

from tests.editing import sheets
from tests.free_model import FREE_MODEL
from tests.phrases.books import untrained
from tests.pipelines.commands import wait_until
from tests.pipelines.generate.nights import (
    calm_texts,
    changes,
    manifest_of,
    published,
    restaurants,
    run,
    slow_job,
    snapshot,
    staged,
    texts,
    treeplan,
    write,
)
from tests.records import lakehouse
from treeplan import load, storage
from treeplan.cli.app import main
from treeplan.contracts.generate import GenerateJob
from treeplan.contracts.stored import read_manifest
from treeplan.pipelines.generate import searches
from treeplan.pipelines.generate.cluster import ray_workers
from treeplan.pipelines.generate.commit import read_output
from treeplan.pipelines.generate.job import Night
from treeplan.wordings import load_model

pytestmark = [pytest.mark.ray, pytest.mark.usefixtures("ray_cluster")]

ROWS = 20_000


def actors():
    return [actor for actor in state.actors().values() if actor["ActorClassName"].startswith("MapWorker")]


def kill_actors():
    pids = [actor["Pid"] for actor in actors() if actor["State"] == "ALIVE"]
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return pids


def generate(*flags):
    main(["generate", "--model", "restaurants", *map(str, flags)])


def test_two_nights_on_s3_and_the_second_starts_no_actor(s3_bucket, tmp_path, capsys):
    fs, bucket = storage.resolve(s3_bucket)
    fs.put(str(files("treeplan") / "models/restaurants/model"), f"{bucket}/run/model", recursive=True)
    fs.put_file(str(write(tmp_path / "in.parquet", restaurants(30))), f"{bucket}/in/0.parquet")
    paths = "--model", f"{s3_bucket}/run", "--input", f"{s3_bucket}/in", "--output", f"{s3_bucket}/dt={{date}}"
    flags = ["generate", *paths, "--previous", "latest", "--drop-keys", "near"]
    main([*flags, "--date", "2026-03-01"])
    started = len(actors())
    main([*flags, "--date", "2026-03-02"])
    assert len(actors()) == started > 0
    first, second = (read_output(f"{s3_bucket}/dt=2026-03-0{day}").sort_by("id") for day in (1, 2))
    assert first == second and len(first) == 30
    assert not any("near" in plan for plan in first["plan"].to_pylist())
    assert read_manifest(f"{s3_bucket}/dt=2026-03-01").timings.start_actors > 0
    assert "0 generated, 30 carried, 0 removed" in capsys.readouterr().out


def test_only_the_driver_needs_to_know_a_table_s_catalog(s3_bucket, s3_server, tmp_path, monkeypatch):
    rows = pa.Table.from_pylist(restaurants(30))
    through_s3fs = {"py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO", "s3.endpoint": s3_server}
    table = lakehouse.iceberg_table(tmp_path, rows.schema, f"{s3_bucket}/pubs", **through_s3fs)
    table.append(rows)
    generate("--input", lakehouse.configure_catalog(monkeypatch, table), "--output", tmp_path / "out")
    assert sorted(published(tmp_path / "out")) == sorted(rows["id"].to_pylist())


def test_an_editors_week(tmp_path, monkeypatch):
    records, sheet, nights = restaurants(2100), tmp_path / "edits" / "monday.xlsx", []

    def night(model, *flags):
        table, day = write(tmp_path / "in.parquet", records), f"2026-03-0{len(nights) + 1}"
        paths = "--input", table, "--output", tmp_path / "{date}", "--previous", "latest", "--date", day
        main(["generate", "--model", model, *map(str, (*paths, *flags))])
        nights.append({id: row["description"] for id, row in published(tmp_path / day).items()})
        before = nights[-2] if nights[1:] else {}
        assert changes(tmp_path / day).keys() == {id for id, text in nights[-1].items() if text != before.get(id)}
        return changes(tmp_path / day)

    monkeypatch.setattr(searches, "LEAST_ROWS", 0)
    assert set(night("restaurants").values()) == {"new"}
    monkeypatch.undo()
    assert [nights[0][each["id"]] for each in records[::7]] == [
        row.description for row in load("restaurants").describe(records[::7])
    ]

    main(["review", str(tmp_path / "2026-03-01"), "--input", str(tmp_path / "in.parquet"), "--output", str(sheet)])
    better, bad, good, *_ = rows = sheets.read(sheet)
    better["description"], bad["verdict"], good["verdict"] = "=The best, they say.", "Bad", "good"
    sheets.save(sheet, rows)
    edits = "--overrides", sheet.parent
    assert night("restaurants", *edits) == {better["id"]: "different", bad["id"]: "withdrawn"}
    assert (nights[1][better["id"]], nights[1][bad["id"]]) == (better["description"], None)

    retrained = untrained(tmp_path / "retrained", load_model("restaurants")[1].language)
    assert night(retrained, *edits, "--keep-text") == {}
    changed = [record for record in records if record["id"] in (better["id"], good["id"])]
    for record in changed:
        record["name"] = "Heron"
    assert night(retrained, *edits, "--keep-text") == {better["id"]: "different", good["id"]: "different"}
    assert [nights[3][each["id"]] for each in changed] == [row.description for row in load(retrained).describe(changed)]
    assert published(tmp_path / "2026-03-04")[better["id"]]["issues"] == ["stale_override:name"]


def test_a_search_is_shared_and_a_claim_or_a_lost_store_holds_nobody_up():
    store, searched = searches.start_store(), []

    def find(actor, *names):
        searched.clear()
        requests = [(name,) for name in names]
        assert actor(names, requests, lambda new: searched.extend(new) or [each[0] * 2 for each in new]) == [
            name * 2 for name in names
        ]
        return "".join(name for (name,) in searched)

    one, other = (searches.SharedSearches(store, "cpu") for _ in range(2))
    assert (find(one, *"ab"), find(other, *"cba")) == ("ab", "c")
    with pytest.raises(ZeroDivisionError):
        one(["d"], [("d",)], lambda new: 1 / 0)
    assert find(other, *"dec") == "ed"
    ray.kill(store)
    wait_until(lambda: find(one, *"ab") == "ab", "the store to be gone")


def test_a_killed_actor_and_driver_a_torn_file_and_a_second_run_at_once_cost_no_row(tmp_path):
    out, last, rows = tmp_path / "out", tmp_path / "last", 10_000
    arguments = *slow_job(tmp_path, rows), "--previous", last
    run(FREE_MODEL, write(tmp_path / "old.parquet", restaurants(100)), last)
    before = snapshot(last)
    with treeplan(tmp_path / "first", *arguments) as job:
        job.until(lambda: len(staged(out)) >= 2, "a first file after the carried one")
        assert kill_actors()
        files = len(staged(out))
        job.until(lambda: len(staged(out)) >= files + 2, "files from another actor")
        job.process.kill()
    assert not (out / "_SUCCESS").exists() and not list(out.glob("*.parquet"))
    os.truncate(staged(out)[-1], 1000)
    with treeplan(tmp_path / "older", *arguments) as older:
        older.until_it_says("out of date: 1.")
        resumed = len(staged(out))
        older.until(lambda: len(staged(out)) > resumed, "another file")
        main(list(map(str, arguments)))
        assert older.process.wait() == 1
    assert "Another run has taken over" in older.output and "Traceback" not in older.output
    assert texts(out) == calm_texts(rows)
    assert manifest_of(out)["counts"]["carried"] == 100 < manifest_of(out)["resumed"] < rows
    assert snapshot(last) == before


def test_actors_that_keep_dying_end_the_job(tmp_path):
    with treeplan(tmp_path / "log", *slow_job(tmp_path, ROWS)) as job:
        job.until(lambda: staged(tmp_path / "out"), "a first file")
        while job.process.poll() is None:
            kill_actors()
            time.sleep(0.1)
    assert job.process.returncode == 1
    assert "Workers kept dying" in job.output


@pytest.mark.parametrize("step", ["scan", "describe"])
def test_a_run_that_gets_no_cpu_fails_with_the_reason(table, tmp_path, capsys, monkeypatch, step):
    hogs, real = [], getattr(Night, step)

    def after_other_work_takes_every_cpu(night, *arguments):
        night._job.stall_minutes = 0.02  # Only now, since a busy machine may take longer than that for any step.
        hogs.append(placement_group([{"CPU": ray.cluster_resources()["CPU"]}]))
        assert hogs[0].wait(400)
        return real(night, *arguments)

    monkeypatch.setattr(Night, step, after_other_work_takes_every_cpu)
    try:
        with pytest.raises(SystemExit, match="1"):
            generate("--input", table, "--output", tmp_path / "out")
        assert not [thread for thread in threading.enumerate() if thread.name.startswith("StreamingExecutor")]
        wait_until(lambda: all(actor["State"] == "DEAD" for actor in actors()), "the job's actors to end")
    finally:
        remove_placement_group(hogs[0])
    assert "No progress for 0.02 minutes: no CPU is free" in capsys.readouterr().err


def test_bad_input_that_a_worker_finds_is_a_usage_error(records, tmp_path, capsys):
    table = write(tmp_path / "in.parquet", [*records, records[0] | {"id": None}])
    with pytest.raises(SystemExit, match="2"):
        generate("--input", table, "--output", tmp_path / "out")
    assert 'error: in.parquet has rows whose "id" is null.' in capsys.readouterr().err


def test_each_item_is_reported_once_though_its_task_dies_midway(tmp_path):
    def step(item, padding):
        if item in (2, 40) and not (died := tmp_path / f"died-{item}").exists():
            died.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return {"item": item, f"own-{item % 3}": len(padding)}

    job = GenerateJob(model="restaurants", input=str(tmp_path), output=str(tmp_path / "out"))
    with ray_workers(job, [], job.output) as workers:
        found = sorted(workers.map(step, range(100), "abc"), key=lambda report: report["item"])
    assert found == [{"item": item, f"own-{item % 3}": 3} for item in range(100)]
    assert len(list(tmp_path.glob("died-*"))) == 2


def test_a_large_task_draws_no_warning_from_ray(tmp_path, recwarn):
    job = GenerateJob(model="restaurants", input=str(tmp_path), output=str(tmp_path / "out"))
    with ray_workers(job, [], job.output) as workers:
        assert list(workers.map(lambda item: {"size": len(item)}, [bytes(2 << 20)])) == [{"size": 2 << 20}]
    assert not [each for each in recwarn if "serialized size" in str(each.message)]
