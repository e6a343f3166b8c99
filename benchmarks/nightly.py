"""The whole generation job, on made-up catalogues: how it scales, its rate, and the cost of a usual night.

python benchmarks/nightly.py [--parts scale rate] [--small N] [--large N] [--rate-rows N]
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import pyarrow.compute as pc
from catalogue_jobs import Run, change_some, measure, without_reuse

from treeplan.demo.catalogue import make_restaurants, write_catalogue
from treeplan.pipelines.generate.commit import read_output
from treeplan.records.python import read_values

MB = 1e6


def scale(model: str, folder: Path, small: int, large: int) -> bool:
    """Default settings. Memory should stay flat, and time grow with the rows."""
    runs = []
    for rows in small, large:
        write_catalogue(str(folder / f"in-{rows}"), rows)
        runs.append(measure(model, folder / f"in-{rows}", folder / f"out-{rows}"))
        show(f"{rows:,} rows", runs[-1])
    few, many = runs
    millions = (large - small) / 1e6
    print(f"Each further million rows: {(many.driver_bytes - few.driver_bytes) / MB / millions:.0f} MB on the driver")
    exact, _ = usual_night(model, folder, folder / f"in-{large}", folder / f"out-{large}")
    return all(
        [
            exact,
            judge("peak memory, large to small", many.peak_bytes / few.peak_bytes, most=1.5),
            judge("time, large to small", many.seconds / few.seconds, most=1.1 * large / small),
            judge("actor memory in GB", max(run.actor_bytes for run in runs) / 1e9, most=1),
        ]
    )


def rate(model: str, folder: Path, rows: int) -> bool:
    """Reuse off. The job should keep every core busy with the model, and a usual night should be cheap."""
    flags, cores = without_reuse(folder), len(os.sched_getaffinity(0))
    one_core = model_rate(model, min(rows, 2000))
    write_catalogue(str(folder / "in"), rows)
    full = measure(model, folder / "in", folder / "out", *flags, watch_memory=False)
    show(f"{rows:,} rows, reuse off", full)
    print(f"The model alone: {one_core:,.0f} rows a second on one core. The job has {cores} cores.")
    exact, usual = usual_night(model, folder, folder / "in", folder / "out", *flags)
    print(f"usual night to full night, with start-up: {usual.seconds / full.seconds:.2f}")
    return all(
        [
            exact,
            judge("share of the cores' rate", rows / full.working_seconds / one_core / cores, least=0.75),
            judge("usual night to full night, start-up aside", usual.working_seconds / full.working_seconds, most=0.2),
        ]
    )


def usual_night(model: str, folder: Path, input: Path, previous: Path, *flags: str) -> tuple[bool, Run]:
    changed = change_some(input, folder / "changed")
    run = measure(model, folder / "changed", folder / "next", "--previous", str(previous), *flags, watch_memory=False)
    show("2% changed", run)
    rows = read_output(str(folder / "next"), ["id", "run_id"])
    generated = set(rows.filter(pc.field("run_id") == run.manifest.run_id)["id"].to_pylist())
    return judge("rows wrongly generated or carried", len(generated ^ changed), most=0), run


def model_rate(model: str, batch: int) -> float:
    import torch

    from treeplan.inference.open import open_engine

    torch.set_num_threads(1)
    engine = open_engine(model, reuse=False)
    records = read_values(row | {"id": None} for row in make_restaurants(6 * batch))
    assert not any(records.rejections)
    rates = []
    for start in range(0, len(records), batch):
        began = time.perf_counter()
        engine.describe(records[start : start + batch])
        rates.append(batch / (time.perf_counter() - began))
    return statistics.median(rates[1:])


def show(title: str, run: Run) -> None:
    rows = run.manifest.counts.rows
    print(f"\n{title}: {run.seconds:.1f} s; start-up aside, {run.working_seconds:.1f} s", end="")
    print(f" and {rows / run.working_seconds:,.0f} rows a second")
    print("  " + ", ".join(f"{step} {seconds:.1f}" for step, seconds in run.manifest.timings))
    if run.peak_bytes:
        sizes = {"all processes": run.peak_bytes, "driver": run.driver_bytes, "an actor": run.actor_bytes}
        print("  peak memory: " + ", ".join(f"{what} {size / MB:,.0f} MB" for what, size in sizes.items()))


def judge(what: str, value: float, least: float = 0, most: float = float("inf")) -> bool:
    met = least <= value <= most
    print(
        f"{what}: {value:.2f} ({f'at least {least:g}' if least else f'at most {most:g}'}) {'met' if met else 'MISSED'}"
    )
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=["scale", "rate"], default=["scale", "rate"])
    parser.add_argument("--model", default="restaurants")
    parser.add_argument("--small", type=int, default=100_000)
    parser.add_argument("--large", type=int, default=1_000_000)
    parser.add_argument("--rate-rows", type=int, default=300_000)
    options = parser.parse_args()
    met = []
    for part in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            if part == "scale":
                met.append(scale(options.model, Path(folder), options.small, options.large))
            else:
                met.append(rate(options.model, Path(folder), options.rate_rows))
    raise SystemExit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
