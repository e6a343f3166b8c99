"""Rows a second on one core, side by side with CTranslate2. Run it on an idle machine.

    python -m benchmarks.speed [--repeats 5] [--catalogue 1000000]

Tree-PLAN is timed from Arrow to Arrow, check included, with default settings. The systems
take turns, so that a slow spell of the machine hits all alike.
"""

import argparse
import itertools
import platform
import re
import statistics
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import torch
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from benchmarks import peers, workloads
from benchmarks.workloads import rate, spread
from treeplan.inference.open import open_engine
from treeplan.records.python import read_values

ROWS = 4000


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    versions = ", ".join(f"{name} {version(name)}" for name in ("treeplan", "torch", "ctranslate2"))
    return f"{named[1] if named else platform.processor()}, one thread; Python {platform.python_version()}, {versions}"


def race(title, ours, rivals, words_in, words_out, repeats):
    """`rivals` has each peer with the batch sizes to try."""
    with tempfile.TemporaryDirectory() as folder:
        runners = {peer: peers.Runner(peer, folder, words_in, words_out, sizes) for peer, sizes in rivals.items()}
    turns = [(ours(), *(runner.rate() for runner in runners.values())) for _ in range(repeats)]
    our_rates, *their_rates = zip(*turns, strict=True)
    line(f"{title}; {words_in} words in, {words_out} out", "Tree-PLAN", our_rates)
    for (peer, runner), rates in zip(runners.items(), their_rates, strict=True):
        ratio = statistics.median(our_rates) / statistics.median(rates)
        line("", f"{peer.title}, {runner.kind}, batch {runner.size}", rates, f"{ratio:.2f}")


def line(workload, system, rates, ratio=""):
    hours = 1e6 / statistics.median(rates) / 3600
    print(f"| {workload} | {system} | {spread(rates)} | {ratio} | {hours:.2f} |", flush=True)


def catalogue_rates(count, repeats):
    """One pass from a cold cache, timed in equal parts. Making up the records is not timed."""
    engine, examples = open_engine("restaurants"), workloads.restaurant_examples(count)
    seconds = [0.0] * repeats
    for start in range(0, count, 2000):
        records = read_values(example.record for example in itertools.islice(examples, 2000))
        started = time.perf_counter()
        engine.describe(records)
        seconds[start * repeats // count] += time.perf_counter() - started
    return [count / repeats / part for part in seconds]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--catalogue", type=int, default=1_000_000, help="rows with reuse on")
    args = parser.parse_args()
    torch.set_num_threads(1)
    print(
        f"{machine()}\n\n| Workload | System | Rows a second: median (range) | Ours ÷ theirs | Core-hours a million |"
    )
    print("|---" * 5 + "|")

    # Each turn has records of its own, so that no cache has met their names.
    engine, examples = (
        open_engine("restaurants", reuse=False),
        workloads.restaurant_examples(ROWS * (args.repeats + 1)),
    )
    first, *turns = ([e.record for e in itertools.islice(examples, ROWS)] for _ in range(args.repeats + 1))

    def mean_words(texts):
        return round(statistics.mean(len(Tokenizer13a()(text).split()) for text in texts))

    words_in = mean_words(" ".join(itertools.chain(*record)) for record in first)
    words_out = mean_words(row.description or row.draft for row in engine.describe_values(first))
    turns = list(map(read_values, turns))
    rivals = {peers.SAME_SIZE: (32, 64, 128, 256, 512), peers.T5_SMALL: (16, 32, 64)}
    race(
        "Restaurants, reuse off",
        lambda: rate(lambda: engine.describe(turns.pop()), ROWS),
        rivals,
        words_in,
        words_out,
        args.repeats,
    )
    line(f"Catalogue of {args.catalogue:,}, reuse on", "Tree-PLAN", catalogue_rates(args.catalogue, args.repeats))

    paper, lives = workloads.paper_engine(), read_values(e.record for e in workloads.biography_examples(100))
    sizes = workloads.BIOGRAPHY_WORDS_IN, workloads.BIOGRAPHY_WORDS_OUT
    race(
        "WikiBio size, `paper` preset",
        lambda: rate(lambda: paper.describe(lives), 100),
        {peers.PAPER_SIZE: (16, 32, 64)},
        *sizes,
        args.repeats,
    )

    print("\n| Training | Pairs a second |\n|---|---|")
    small = workloads.training_rates(
        workloads.restaurant_examples(2000, 1), "small", 64, 8, args.repeats, wording="phrases"
    )
    print(f"| Restaurants, `small`, phrasebook | {spread(small)} |")
    large = workloads.training_rates(workloads.biography_examples(300), "paper", 32, 1, args.repeats)
    print(f"| WikiBio size, `paper`, free wording | {spread(large)} |")


if __name__ == "__main__":
    main()
