"""Write what a release stores, from made-up data, for later releases to open.

With the release installed:  python tests/releases/write_fixtures.py tests/releases/COMMIT
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from surface import public_surface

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
epochs = 6
batch_size = 16
polish_rounds = 1
"""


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


def main(target):
    WORK.mkdir()
    write_inputs()
    treeplan("train", "--train", "many-pairs.parquet", "--config", "model.toml", "--output", "run")
    shutil.move(WORK / "run/model", WORK / "model")
    generate = "generate", "--model", "model", "--max-held", "1", "--workers", "1"
    treeplan(*generate, "--input", "records.parquet", "--output", "night")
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
