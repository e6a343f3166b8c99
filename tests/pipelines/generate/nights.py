"""Inputs, workers and checks that the tests of the nightly run share."""

import json
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tests.free_model import FREE_MODEL
from tests.pipelines.commands import Command
from treeplan.contracts.generate import GenerateJob
from treeplan.demo.catalogue import KEYS, make_restaurants
from treeplan.opening import open_engine
from treeplan.pipelines.datasets import from_block, to_block
from treeplan.pipelines.generate.infer import PartWriter
from treeplan.pipelines.generate.job import run_night
from treeplan.settings import SearchSettings


class Crash(BaseException):
    """The process ends here."""


class InProcess:
    """Workers that run the real steps and the real model in this process, in blocks of ten rows."""

    def __init__(self, after_part=lambda staged: None):
        self.after_part = after_part
        self.described = 0
        self.opened_model = False

    @contextmanager
    def start(self, job, reads, output):
        self.device = job.device or "cpu"
        yield self

    def map(self, step, items, *shared):
        return iter([report for item in items for report in from_block(to_block(step(item, *shared)))][::-1])

    def describe(self, pending, config):
        self.opened_model = True
        writer = PartWriter(config, self.device)
        for rows in (pa.concat_tables(each.read()) for each in pending):
            for start in range(0, len(rows), 10):
                report = writer.write(rows[start : start + 10])
                self.described += report["rows"]
                yield report
                self.after_part(Path(config.folder.url, "_staging", report["name"]))


def crash_after(parts):
    staged = []

    def count(path):
        staged.append(path)
        if len(staged) == parts:
            raise Crash

    return InProcess(count)


def run(model, input, output, workers=None, *, guards=None, **settings):
    """A small model holds many rows, so that guard is off unless a test sets it."""
    settings |= {"model": str(model), "input": str(input), "output": str(output)}
    job = GenerateJob.model_validate(
        {"search": {"retry_plans": 0}, **settings, "guards": {"max_held": 1} | (guards or {})}
    )
    return run_night(job, (workers or InProcess()).start)


def restaurants(count):
    return [{"id": row["id"]} | {key: row.get(key) for key in KEYS} for row in make_restaurants(count)]


def write(path, rows, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows), path, **options)
    return path


def published(folder):
    """The rows by id, as a reader that knows nothing of the manifest finds them. No id may stand twice."""
    folder = Path(folder)
    files = sorted(folder.glob("*.parquet"))
    assert [file.name for file in files] == [file["name"] for file in manifest_of(folder)["files"]]
    rows = [row for file in files for row in pq.ParquetFile(file).read().to_pylist()]
    by_id = {row["id"]: row for row in rows}
    assert len(by_id) == len(rows)
    return by_id


def texts(folder):
    return {id: (row["status"], row["description"], row["draft"]) for id, row in published(folder).items()}


def changes(folder):
    rows = pq.read_table(Path(folder, "_meta/changed.parquet")).to_pylist()
    assert len({row["id"] for row in rows}) == len(rows) == manifest_of(folder)["counts"]["changed"]
    return {row["id"]: row["change"] for row in rows}


def manifest_of(folder):
    return json.loads(Path(folder, "_manifest.json").read_text())


def snapshot(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path(folder).rglob("*") if path.is_file()}


def staged(folder):
    return sorted(Path(folder).glob("_staging/*.parquet"))


def treeplan(log, *arguments):
    return Command(log, sys.executable, "-c", "from treeplan.cli.app import main; main()", *arguments)


@cache
def calm_texts(count):
    """What the model of `slow_job` writes for that many restaurants, with no job around it."""
    records = restaurants(count)
    engine = open_engine(FREE_MODEL, search=SearchSettings(retry_plans=0))
    rows = engine.describe_values([record | {"id": None} for record in records])
    return {record["id"]: (row.status, row.description, row.draft) for record, row in zip(records, rows, strict=True)}


def slow_job(folder, count):
    """The arguments of a job with free wording, one actor and no reuse, which lasts long enough to be disturbed."""
    (folder / "job.toml").write_text(
        "workers = 1\n[actors]\nreuse = false\n[search]\nretry_plans = 0\n[guards]\nmax_held = 1\n"
    )
    paths = "--input", write(folder / "in.parquet", restaurants(count)), "--output", folder / "out"
    return "generate", "--model", FREE_MODEL, *paths, "--config", folder / "job.toml"
