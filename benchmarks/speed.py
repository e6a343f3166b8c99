"""Rows a second on one core, side by side with Jinja2 and CTranslate2. Run it on an idle machine.

    python -m benchmarks.speed [--parts known new paper training] [--repeats 5] [--rows 50000]

Tree-PLAN is timed from an Arrow table to an Arrow table, with default settings, check, spans and plan included. The
systems take turns, so that a slow spell of the machine hits all alike. The laptops need TREEPLAN_DATA.
"""

import argparse
import os
import platform
import re
import statistics
import tempfile
from importlib.metadata import version
from pathlib import Path

import pyarrow as pa
import torch
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from benchmarks import catalogues, peers, workloads
from benchmarks.shares import shares
from benchmarks.workloads import rate, spread
from treeplan.opening import open_engine
from treeplan.records.arrow import read_records
from treeplan.records.parquet_file import BATCH_ROWS
from treeplan.records.python import read_values
from treeplan.settings import Columns

PARTS = "known", "new", "paper", "training"
NEW_ROWS = 4000


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    versions = ", ".join(f"{name} {version(name)}" for name in ("treeplan", "torch", "ctranslate2"))
    return f"{named[1] if named else platform.processor()}, one thread; Python {platform.python_version()}, {versions}"


def describe(engine, table):
    """In batches, as a job reads them."""
    return [
        engine.describe(read_records(table[at : at + BATCH_ROWS], Columns())) for at in range(0, len(table), BATCH_ROWS)
    ]


def line(workload, system, rates, ours=None):
    ratio = f"{statistics.median(ours) / statistics.median(rates):.2f}" if ours else ""
    print(
        f"| {workload} | {system} | {spread(rates)} | {ratio} | {1e6 / statistics.median(rates) / 3600:.3f} |",
        flush=True,
    )


def known_shapes(catalogue, repeats):
    """Jinja2 is handed Python dictionaries, and writes only the text."""
    engine, rows, ours, theirs = open_engine(catalogue.model), len(catalogue.table), [], []
    first = rate(lambda: describe(engine, catalogue.renamed(0)), rows)
    for table in map(catalogue.renamed, range(1, repeats + 1)):
        contexts = catalogue.contexts(table)
        ours.append(rate(lambda: describe(engine, table), rows))  # noqa: B023
        theirs.append(rate(lambda: list(map(catalogue.template.render, contexts)), rows))  # noqa: B023
    line(f"{catalogue.title}, known shapes", "Tree-PLAN", ours)
    line("", "Jinja2", theirs, ours)
    line(f"{catalogue.title}, the first {rows:,} rows", "Tree-PLAN", [first])
    table = catalogue.renamed(repeats + 1)
    return f"{catalogue.title}, known shapes", shares(lambda: describe(engine, table))


def new_shapes(catalogue, repeats):
    engine, catalogue = open_engine(catalogue.model, reuse=False), catalogue._replace(table=catalogue.table[:NEW_ROWS])
    rows = pa.concat_tables(describe(engine, catalogue.table)).to_pylist()
    words_in = mean_words(" ".join(f"{k} {v}" for k, v in row.items() if v) for row in catalogue.table.to_pylist())
    words_out = mean_words(row["description"] or row["draft"] for row in rows)
    tables = [catalogue.renamed(turn) for turn in range(repeats + 1)]
    rivals = {peers.SAME_SIZE: (64, 128, 256, 512)} | (
        {peers.T5_SMALL: (32,)} if catalogue.model == "restaurants" else {}
    )
    title = f"{catalogue.title}, reuse off"
    race(
        title,
        {"Tree-PLAN": lambda: rate(lambda: describe(engine, tables.pop()), len(rows))},
        rivals,
        words_in,
        words_out,
        repeats,
    )
    return title, shares(lambda: describe(engine, tables.pop()))


def paper_size(repeats):
    phrases, free = workloads.paper_phrase_engine(), workloads.paper_engine()
    lives = read_values(example.record for example in workloads.biography_examples(400))
    ours = {
        "Tree-PLAN": lambda: rate(lambda: phrases.describe(lives), len(lives)),
        "Tree-PLAN, free wording": lambda: rate(lambda: free.describe(lives[:100]), 100),
    }
    sizes = workloads.BIOGRAPHY_WORDS_IN, workloads.BIOGRAPHY_WORDS_OUT
    race("`paper` preset, reuse off", ours, {peers.PAPER_SIZE: (32, 64)}, *sizes, repeats)


def race(title, ours, rivals, words_in, words_out, repeats):
    """`rivals` has each peer with the batch sizes to try. The ratio is that of the first of `ours`."""
    with tempfile.TemporaryDirectory() as folder:
        runners = [peers.Runner(peer, folder, words_in, words_out, sizes) for peer, sizes in rivals.items()]
    theirs = {
        f"{peer.title}, {run.kind}, batch {run.size}": run.rate for peer, run in zip(rivals, runners, strict=True)
    }
    turns = [{system: timed() for system, timed in (ours | theirs).items()} for _ in range(repeats)]
    rates, title = (
        {system: [turn[system] for turn in turns] for system in turns[0]},
        f"{title}; {words_in} words in, {words_out} out",
    )
    for place, system in enumerate(rates):
        line("" if place else title, system, rates[system], rates["Tree-PLAN"] if system in theirs else None)


def mean_words(texts):
    return round(statistics.mean(len(Tokenizer13a()(text).split()) for text in texts))


def training(repeats):
    print("\n| Training | Pairs a second |\n|---|---|")
    small = workloads.training_rates(workloads.restaurant_examples(2000, 1), "small", 64, 8, repeats, wording="phrases")
    print(f"| Restaurants, `small`, phrasebook | {spread(small)} |")
    large = workloads.training_rates(workloads.biography_examples(300), "paper", 32, 1, repeats)
    print(f"| WikiBio size, `paper`, free wording | {spread(large)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--rows", type=int, default=50_000, help="of each catalogue")
    parser.add_argument("--laptops-model", default="runs/laptops", help="trained there, unless it exists")
    args = parser.parse_args()
    torch.set_num_threads(1)
    pa.set_cpu_count(1)
    tables = [catalogues.restaurants(args.rows)]
    if data := os.environ.get("TREEPLAN_DATA"):
        tables.append(catalogues.laptops(args.rows, data, args.laptops_model))
    else:
        print("The laptops are left out: TREEPLAN_DATA does not name the folder of the public sets.")
    print(
        f"{machine()}\n\n| Workload | System | Rows a second: median (range) | Ours ÷ theirs | Core-hours a million |"
    )
    print("|---" * 5 + "|")
    races = [race for part, race in (("known", known_shapes), ("new", new_shapes)) if part in args.parts]
    times = [race(catalogue, args.repeats) for race in races for catalogue in tables]
    if "paper" in args.parts:
        paper_size(args.repeats)
    print("\n| Workload | Where the time goes |\n|---|---|", *(f"| {a} | {b} |" for a, b in times), sep="\n")
    if "training" in args.parts:
        training(args.repeats)


if __name__ == "__main__":
    main()
