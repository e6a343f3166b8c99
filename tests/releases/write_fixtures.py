"""Write what a release stores, from made-up data, for later releases to open.

With the release installed:  python tests/releases/write_fixtures.py tests/releases/COMMIT
"""

import csv
import dataclasses
import json
import os
import random
import shutil
import sys
import time
from pathlib import Path

import openpyxl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from surface import public_surface

from treeplan import load
from treeplan.demo.catalogue import KEYS, make_restaurants, write_catalogue

WORK = Path("/tmp/treeplan-fixtures")
"""Manifests and runs name their inputs by absolute path."""
MODEL = """
[model]
width = 32
heads = 2
feed_forward = 64
[training]
epochs = 12
learning_rate = 8e-3
dropout = 0.0
"""
TRAINING = """
[model]
width = 8
heads = 2
feed_forward = 8
tuning_layers = 1
decoder_layers = 1
[training]
epochs = 12
batch_size = 16
polish_rounds = 1
"""
FURTHER_KEYS = {
    "opened": ["1998-06-12", "2004-11-03", "tbc"],
    "closed": ["2020-03-21", "open"],
    "seats": ["8", "120", "N/A"],
    "takings": ["12500", "1999.5"],
    "dishes": [["Soup", "Tea", "BLT"], ["Eel Pie", "Tea"], ["Fish &amp; Chips"]],
    "chefs": [["Ann", "Bob", "Cy"], ["Dee", "Eli"]],
    "days": [["Sundays", "Mondays"], ["Fridays", "Sundays", "Mondays"]],
    "size": [["4", "12"]],
    "deposit": ["£20", "20"],
    "tier": ["1", "2", "3", "4"],
    "moorings": ["2", "5"],
    "code": ["X-7"],
}
"""The keys that only the edited phrasebook has."""
STEERINGS = [{}, {"order": ["near", "food"]}, {"drop_keys": ["area"]}, {"max_chars": 90}, {"ban": ["near"]}]
VERDICTS = [
    ("bad", ""),
    ("bad", "A better text, as an editor wrote it."),
    ("", "It has {braces} and a {food}, as typed."),
    ("good", ""),
    ("bad", ""),
    ("", "=A text that looks like a formula."),
]


def treeplan(*arguments, kill_when=None):
    command = [sys.executable, "-c", "from treeplan.cli.app import main; main()", *arguments]
    with psutil.Popen(command, cwd=WORK, env=os.environ | {"RAY_ADDRESS": "local"}) as job:
        if kill_when is None:
            assert job.wait() == 0
            return
        while not kill_when():
            assert job.poll() is None
            time.sleep(0.02)
        for process in [job, *job.children(recursive=True)]:
            process.kill()


def in_joint_stage():
    metrics = WORK / "interrupted-training/metrics.jsonl"
    return metrics.exists() and metrics.read_text().count("joint") >= 2


def write_inputs():
    write_catalogue(str(WORK / "many-pairs.parquet"), 400, seed=1, references=2)
    write_catalogue(str(WORK / "pairs.parquet"), 60, seed=2, references=2)
    rows = [{key: row.get(key) for key in ("id", *KEYS)} for row in make_restaurants(2200)]
    rows[7] = dict.fromkeys(rows[7]) | {"id": rows[7]["id"]}  # To be rejected.
    pq.write_table(pa.Table.from_pylist(rows[:80]), WORK / "records.parquet", compression="zstd")
    pq.write_table(pa.Table.from_pylist(rows), WORK / "more-records.parquet", compression="zstd")
    (WORK / "model.toml").write_text(MODEL)
    (WORK / "training.toml").write_text(TRAINING.lstrip())


def further_records():
    rng = random.Random(0)
    for row in make_restaurants(150, seed=3):
        keys = rng.sample(list(FURTHER_KEYS), rng.choice([0, 0, 1, 2, 3, 5]))
        record = {key: row[key] for key in KEYS if key in row} | {key: rng.choice(FURTHER_KEYS[key]) for key in keys}
        yield record | {"name": row["name"] + rng.choice(["", "", " (Kelby)"])}


def write_texts():
    """What the model writes, with its own phrasebook and with the edited one."""
    records = list(further_records())
    with (WORK / "texts.jsonl").open("w") as file:
        for phrases in None, "edited.toml":
            model = load(WORK / "model", phrases=phrases and WORK / phrases)
            for steering in STEERINGS:
                some = records[:25] if steering else records
                for record, row in zip(some, model.describe(some, **steering), strict=True):
                    case = {"phrases": phrases, "steering": steering, "record": record, "row": dataclasses.asdict(row)}
                    print(json.dumps(case, ensure_ascii=False), file=file)


def write_edits():
    """Two filled sheets, and a plain table of overrides."""
    review = "review", "night", "--input", "records.parquet", "--rows", str(len(VERDICTS))
    treeplan(*review, "--output", "edits/1.xlsx")
    book = openpyxl.load_workbook(WORK / "edits/1.xlsx")
    header, *rows = book.active.rows
    for row, verdict in zip(rows, VERDICTS, strict=True):
        cells = dict(zip((cell.value for cell in header), row, strict=True))
        for name, value in zip(("verdict", "description"), verdict, strict=True):
            cells[name].value, cells[name].data_type = value or None, "s"
    book.save(WORK / "edits/1.xlsx")

    treeplan(*review, "--seed", "1", "--output", "edits/2.csv")
    with (WORK / "edits/2.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with (WORK / "edits/2.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        for row, (verdict, description) in zip(rows, VERDICTS, strict=True):
            writer.writerow(row | {"verdict": verdict, "description": description})
    (WORK / "edits/3.csv").write_text("id,description\nr0000003,A text with no facts.\n")


def main(target):
    WORK.mkdir()
    write_inputs()
    treeplan("train", "--train", "many-pairs.parquet", "--config", "model.toml", "--output", "run")
    shutil.move(WORK / "run/model", WORK / "model")
    generate = "generate", "--model", "model", "--max-held", "1", "--workers", "1"
    treeplan(*generate, "--input", "records.parquet", "--output", "night")
    shutil.copy(Path(__file__).parent / "inputs/edited.toml", WORK)
    write_texts()
    write_edits()
    edited = "--overrides", "edits", "--phrases", "edited.toml", "--output", "edited-night"
    treeplan(*generate, "--input", "records.parquet", "--previous", "night", *edited)
    overridden = "--overrides", "edits", "--output", "overridden-night"
    treeplan(*generate, "--input", "records.parquet", "--previous", "night", *overridden)
    treeplan(
        *generate,
        *("--input", "more-records.parquet", "--previous", "night", "--output", "interrupted-night"),
        kill_when=lambda: any(WORK.glob("interrupted-night/_staging/generated-*.parquet")),
    )
    treeplan(
        *("train", "--train", "pairs.parquet", "--config", "training.toml", "--output", "interrupted-training"),
        kill_when=in_joint_stage,
    )
    (WORK / "surface.json").write_text(json.dumps(public_surface(), indent=0) + "\n")
    shutil.copytree(WORK, target, ignore=shutil.ignore_patterns("run", "many-pairs.parquet", "model.toml"))
    shutil.rmtree(WORK)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
