"""What the nightly benchmarks share: made-up inputs, and the real command with its memory watched."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from treeplan.contracts.manifest import Manifest
from treeplan.contracts.stored import read_manifest

PROGRAM = [sys.executable, "-c", "from treeplan.cli.app import main; main()"]
ALONE = {"RAY_ADDRESS": "local"}
"""Each run starts its own Ray, so that all of its processes can be measured."""


@dataclass(frozen=True)
class Run:
    manifest: Manifest
    seconds: float
    """From starting the command to its end."""
    peak_bytes: int
    """The driver, Ray and all workers together, with shared pages counted once."""
    actor_bytes: int
    """The most that any actor had resident."""
    driver_bytes: int

    @property
    def working_seconds(self) -> float:
        timings = self.manifest.timings
        return timings.total - timings.start_cluster - timings.start_actors


def command(model: str, input: Path, output: Path, *flags: str) -> list[str]:
    return [*PROGRAM, "generate", "--model", model, "--input", str(input), "--output", str(output), *flags]


def measure(model: str, input: Path, output: Path, *flags: str, checkout: str | None = None) -> Run:
    """With `checkout`, the code in that folder runs."""
    variables = os.environ | ALONE | ({"PYTHONPATH": checkout} if checkout else {})
    start = time.monotonic()
    peak = actor = driver = 0
    with psutil.Popen(
        command(model, input, output, *flags), env=variables, cwd=checkout, stdout=subprocess.DEVNULL
    ) as job:
        while True:
            with suppress(psutil.TimeoutExpired):
                status = job.wait(timeout=5)
                break
            sizes = dict(_memory(job))
            peak = max(peak, sum(size.pss for size in sizes.values()))
            actor = max([actor, *(size.rss for process, size in sizes.items() if is_actor(process))])
            driver = max([driver, *(size.rss for process, size in sizes.items() if process.pid == job.pid)])
    if status:
        sys.exit(f"The job ended with status {status}.")
    return Run(read_manifest(str(output)), time.monotonic() - start, peak, actor, driver)


def family(job: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return [job, *job.children(recursive=True)]
    return []


def is_actor(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return " ".join(process.cmdline()).startswith("ray::MapWorker")
    return False


def change_some(source: Path, target: Path, every: int = 50) -> set[str]:
    """Copy a catalogue with a new name in one row of `every`, and return the ids of those rows."""
    target.mkdir()
    changed = set()
    for file in sorted(source.glob("*.parquet")):
        table = pq.read_table(file)
        chosen = pa.array([row % every == 0 for row in range(len(table))])
        names = pc.if_else(chosen, pc.binary_join_element_wise("New", table["name"], " "), table["name"])
        pq.write_table(table.set_column(table.column_names.index("name"), "name", names), target / file.name)
        changed.update(table["id"].filter(chosen).to_pylist())
    return changed


def _memory(job: psutil.Process) -> Iterator[tuple[psutil.Process, "psutil._ntuples.pfullmem"]]:
    for process in family(job):
        with suppress(psutil.Error):
            yield process, process.memory_full_info()
