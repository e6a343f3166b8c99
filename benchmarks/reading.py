"""Could the `ok` texts go on a page unchanged? Writes a blind sheet for a reader, and counts the reader's labels.

    python -m benchmarks.reading MODEL TEST.parquet sheet.txt [--beside OTHER_MODEL] [--labels labels.txt]

The sheet has 100 `ok` rows of the model. Under each record stand, in random order, its text, the plain writer's and
that of any other model. The reader gives each text the first label that fits, on a line such as `17b broken`:

    false    it says what the record does not support, puts a value in another relation, or guesses a gender
    broken   an editor would have to mend it: grammar, a cut value, a repeat, a wrong capital
    empty    it states nothing but the name
    sound    none of these. Plain is fine, and so is the house style of the training texts
"""

import argparse
import random
from collections import Counter
from pathlib import Path
from statistics import fmean

from treeplan.inference.card import Edits
from treeplan.inference.phrase_engine import PhraseEngine
from treeplan.metrics.bleu import bleu
from treeplan.opening import open_engine
from treeplan.records.examples import load_examples
from treeplan.settings import Columns

READ = 100


def measures(rows, examples):
    passed = [(row, dict(example.record)) for row, example in zip(rows, examples, strict=True) if row.description]
    score = bleu([row.description or row.draft or "" for row in rows], [each.references for each in examples]).score
    stated = sum(len(row.mentioned) for row, _ in passed) / sum(len(record) for _, record in passed)
    three = fmean([len(row.mentioned) >= 3 for row, record in passed if len(record) >= 3] or [0])
    network = fmean(row.source == "model" for row, _ in passed)
    return (
        f"ok {len(passed) / len(rows):.1%}, attributes stated {stated:.1%}, three or more {three:.0%}, "
        f"by the network {network:.1%}, BLEU {score:.1f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("input")
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--phrases", help="an edited phrasebook")
    parser.add_argument("--beside", metavar="MODEL")
    parser.add_argument("--labels", type=Path)
    args = parser.parse_args()

    examples = [each for each in load_examples(args.input, Columns()) if each.references]
    records, engine = [example.record for example in examples], open_engine(args.model, edits=Edits.read(args.phrases))
    systems = {"model": engine.describe_values(records)}
    engine = open_engine(args.model, edits=Edits.read(args.phrases))
    systems["plain writer"] = PhraseEngine(engine.card).describe_values(records)
    if args.beside:
        systems["beside"] = open_engine(args.beside).describe_values(records)

    rng, lines, names = random.Random(0), [], {system: [] for system in systems}
    passed = [place for place, row in enumerate(systems["model"]) if row.description]
    for number, place in enumerate(rng.sample(passed, min(READ, len(passed))), 1):
        texts = sorted({rows[place].description for rows in systems.values()} - {None})
        named = {text: f"{number}{letter}" for text, letter in zip(rng.sample(texts, len(texts)), "abc", strict=False)}
        lines += ["", "; ".join(f"{key}={value:.120}" for key, value in records[place])]
        lines += [f"{name}  {text}" for text, name in named.items()]
        for system, rows in systems.items():
            names[system].append(named.get(rows[place].description))
    args.sheet.write_text("\n".join(lines) + "\n")

    labels = dict(line.split()[:2] for line in args.labels.read_text().splitlines() if line) if args.labels else {}
    for system, rows in systems.items():
        read = dict(Counter(labels[name] if name else "held" for name in names[system])) if labels else ""
        print(f"{system}: {measures(rows, examples)} {read}")


if __name__ == "__main__":
    main()
