"""The whole generation job on made-up catalogues, with default settings. Run it on an idle machine.

    python benchmarks/nightly.py [--parts editors scale] [--release CHECKOUT] [--rows N] [--large N]

Every part starts with a full night of --rows. With --release, another checkout's code runs that night too.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from catalogue_jobs import Run, change_some, measure

from treeplan.contracts.fingerprints import Fingerprinter, to_text
from treeplan.contracts.stored import StoredOutput
from treeplan.demo.catalogue import write_catalogue
from treeplan.editing.model_view import ModelView
from treeplan.editing.seen import Seen
from treeplan.inference.card import read_card
from treeplan.records.arrow import read_records
from treeplan.settings import Columns

MB = 1e6
MODEL = "restaurants"
TURNS = 3


def night(title: str, input: Path, output: Path, *flags: str, checkout: str | None = None) -> Run:
    run = measure(MODEL, input, output, *flags, checkout=checkout)
    print(f"\n{title}: {run.seconds:.1f} s; start-up aside, {run.working_seconds:.1f} s")
    print("  " + ", ".join(f"{step} {seconds:.1f}" for step, seconds in run.manifest.timings))
    sizes = {"all processes": run.peak_bytes, "driver": run.driver_bytes, "an actor": run.actor_bytes}
    print("  peak memory: " + ", ".join(f"{what} {size / MB:,.0f} MB" for what, size in sizes.items()))
    print(f"  {run.manifest.counts}", flush=True)
    return run


def editors(folder: Path) -> bool:
    """A tenth of the rows have an override, with their facts. Nights with and without them take turns."""
    table = pq.read_table(folder / "in")
    table = table.take(list(range(0, len(table), 10)))
    texts = pc.binary_join_element_wise(table["name"], "is a place that an editor has described in her own words.", " ")
    card = read_card(MODEL)
    records = read_records(table, Columns())
    fingerprints = to_text(Fingerprinter.for_overrides(ModelView(card).dependencies)(table["id"], records)).to_pylist()
    facts = [Seen.of(record, card.keys).cell(each) for record, each in zip(records, fingerprints, strict=True)]
    pq.write_table(
        pa.table({"id": table["id"], "description": texts, "facts": facts}), edits := folder / "edits.parquet"
    )
    ratios = []
    for turn in range(TURNS):
        plain = night("No overrides", folder / "in", folder / f"plain{turn}")
        edited = night(f"{len(table):,} overrides", folder / "in", folder / f"edited{turn}", "--overrides", str(edits))
        ratios.append(edited.seconds / plain.seconds)
    keeping = "--previous", str(folder / "out"), "--keep-text", "--ban", "provides"
    night("A ban, with --keep-text", folder / "in", folder / "kept", *keeping)
    return judge("with overrides to without", statistics.median(ratios), most=1.2)


def scale(folder: Path, few: Run, rows: int) -> bool:
    write_catalogue(str(folder / "large"), rows)
    many = night(f"{rows:,} rows", folder / "large", folder / "large-out")
    changed = change_some(folder / "large", folder / "changed")
    usual = night("2% changed", folder / "changed", folder / "next", "--previous", str(folder / "large-out"))
    own = pc.field("run_id") == usual.manifest.run_id
    batches = StoredOutput.open(str(folder / "next")).batches(["id", "run_id"])
    generated = {id for batch in batches for id in batch.filter(own)["id"].to_pylist()}
    return all(
        [
            judge("rows wrongly generated or carried", len(generated ^ changed), most=0),
            judge("time, large to small", many.seconds / few.seconds, most=rows / few.manifest.counts.rows),
            judge("2% changed to a full night", usual.seconds / many.seconds, most=1),
            judge("actor memory in GB", max(run.actor_bytes for run in (many, usual)) / 1e9, most=1),
            judge("driver memory in GB", max(run.driver_bytes for run in (many, usual)) / 1e9, most=1.5),
        ]
    )


def judge(what: str, value: float, least: float = 0, most: float = float("inf")) -> bool:
    met = least <= value <= most
    print(
        f"{what}: {value:.2f} ({f'at least {least:g}' if least else f'at most {most:g}'}) {'met' if met else 'MISSED'}"
    )
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="*", choices=["editors", "scale"], default=["editors", "scale"])
    parser.add_argument("--release", metavar="CHECKOUT")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--large", type=int, default=10_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_catalogue(str((folder := Path(name)) / "in"), options.rows)
        full, met = night(f"{options.rows:,} rows", folder / "in", folder / "out"), []
        if options.release:
            old = night("The release", folder / "in", folder / "old", checkout=options.release)
            met.append(judge("the release's time to ours", old.seconds / full.seconds, least=1))
        met += [editors(folder)] if "editors" in options.parts else []
        met += [scale(folder, full, options.large)] if "scale" in options.parts else []
    raise SystemExit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
