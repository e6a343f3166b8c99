"""A phrasebook by itself, on a wide table where nearly every row has a shape of its own. Run it on an idle machine.

    python -m benchmarks.wide [--parts jinja limits outputs ban memory one] [--repeats 5] [--rows 20000]

Times are of one core, from an Arrow table to an Arrow table, with check, spans and plan, and with variety on.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jinja2
import pyarrow as pa

from treeplan.opening import open_engine
from treeplan.phrases.source import Source
from treeplan.phrases.writing import to_toml
from treeplan.records.arrow import read_records
from treeplan.records.parquet_file import BATCH_ROWS
from treeplan.settings import Columns, Steering

FILLED = 0.6
WORDS = ("red", "oak", "steel", "matte", "linen", "compact", "round", "grey", "walnut", "brass", "slim", "heavy")
_ONE_TEXT = """
import json, resource, statistics, sys, time, timeit
started = time.perf_counter()
import treeplan
model, records = treeplan.load(sys.argv[1]), iter(json.loads(sys.argv[2]))
model.describe([next(records)])
first = time.perf_counter() - started
further = statistics.median(timeit.repeat(lambda: model.describe([next(records)]), number=1, repeat=50))
peak = int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]) / 1000
print(f"{first:.2f} s and {peak:.0f} MB; each further text {1000 * further:.1f} ms")
"""


def phrasebook(keys, wordings=2):
    """Every third key is a number. The others are words."""
    verbs = ["has", "offers", "comes with", *(f"lists v{number}" for number in range(wordings))][:wordings]
    return {
        "subject": "name",
        "vary": True,
        "sentences": ["{name} <does>", "It <does>"],
        "does": [{"say": [f"{verb} the feature{key} {{key{key}}}" for verb in verbs]} for key in range(keys)],
        "keys": {f"key{key}": {"type": "number"} for key in range(0, keys, 3)},
    }


def table(keys, rows, seed=0):
    rng = random.Random(seed)

    def value(key):
        return None if rng.random() > FILLED else rng.choice(WORDS) if key % 3 else str(rng.randrange(1, 500))

    names = {"name": [f"Item {seed}-{row}" for row in range(rows)]}
    return pa.table(names | {f"key{key}": [value(key) for _ in range(rows)] for key in range(keys)})


def night(book, steering=Steering()):
    """Writes every output of a table, in batches, as a job does."""
    engine = open_engine(Source.of(to_toml(book)))

    def write(rows):
        for at in range(0, len(rows), BATCH_ROWS):
            records = read_records(rows[at : at + BATCH_ROWS], Columns())
            engine.describe(records, steering)
            for output in engine.outputs.values():
                output.describe(records, steering.for_outputs())

    return write


def compare(title, works, tables):
    """The works take turns, on rows that are new to them. The first turn is not counted."""
    seconds = {name: [] for name in works}
    for rows in tables:
        for name, work in works.items():
            started = time.process_time()
            work(rows)
            seconds[name].append(time.process_time() - started)
    rates = {name: len(tables[0]) / statistics.median(own[1:]) for name, own in seconds.items()}
    for name, rate in rates.items():
        print(f"| {title} | {name} | {rate:,.0f} | {next(iter(rates.values())) / rate:.2f} |", flush=True)


def jinja(tables):
    """Jinja2 is handed Python dictionaries, and writes only the text: a sentence for each key, in one wording."""
    sentences = (f"{{% if key{key} %}} It has the feature{key} {{{{ key{key} }}}}.{{% endif %}}" for key in range(50))
    template, own = jinja2.Template("This is {{ name }}." + "".join(sentences)), tables(50)
    contexts, book = {id(rows): rows.to_pylist() for rows in own}, phrasebook(50)
    whole = [{"say": [f"It {say}" for say in entry["say"]]} for entry in book["does"]]
    works = {
        "Jinja2": lambda rows: list(map(template.render, contexts[id(rows)])),
        "The same sentences, in two wordings": night(
            book | {"openings": ["This is {name}"], "sentences": whole, "does": []}
        ),
        "Clauses, three to a sentence": night(book),
    }
    compare("50 keys", works, own)


def limits(tables):
    for keys in 12, 50, 200:
        works = {
            "No limit": night(phrasebook(keys)),
            "160 characters": night(phrasebook(keys), Steering(max_chars=160)),
        }
        compare(f"{keys} keys", works, tables(keys))


def outputs(tables):
    title = {"openings": ["{name}[, {key1}][, {key2}]"], "ending": "", "max_chars": 70}
    meta = {"keys": [f"key{key}" for key in range(12)], "max_chars": 155}
    three = phrasebook(50) | {"outputs": {"title": title, "meta": meta}}
    compare("50 keys", {"One output": night(phrasebook(50)), "Three": night(three)}, tables(50))


def ban(tables):
    for wordings in 4, 40:
        book, steering = phrasebook(50, wordings), Steering(ban=("offers", "and has"))
        compare(f"{50 * wordings:,} phrases", {"No ban": night(book), "Two bans": night(book, steering)}, tables(50))


def memory(_):
    write = night(phrasebook(50))
    for seed in range(10):
        write(table(50, 20_000, seed))
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    print(f"200,000 rows of 50 keys: {int(peak.split()[1]) / 1000:.0f} MB at the peak")


def one(_):
    for keys in 12, 50:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "wide.toml").write_text(to_toml(phrasebook(keys)))
            records = json.dumps(table(keys, 51).to_pylist())
            print(f"{keys} keys, import, load and one text: ", end="", flush=True)
            subprocess.run([sys.executable, "-c", _ONE_TEXT, f"{folder}/wide.toml", records], check=True)


def main():
    parts = {part.__name__: part for part in (memory, one, jinja, limits, outputs, ban)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--rows", type=int, default=20_000)
    args = parser.parse_args()
    pa.set_cpu_count(1)
    print("| Table | Work | Rows a second | Time, against the first |\n|---|---|---|---|")
    for part in args.parts:
        parts[part](lambda keys: [table(keys, args.rows, seed) for seed in range(args.repeats + 1)])


if __name__ == "__main__":
    main()
