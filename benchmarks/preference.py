"""A network beside its phrasebook's plain writer: their scores, a blind sheet, and its reader's preferences.

    python -m benchmarks.preference MODEL INPUT [--beside OTHER_MODEL] [--sheet sheet.txt] [--labels labels.txt]

The sheet has 100 rows whose two texts are `ok` and differ. The reader names the text that they would rather publish, on
a line such as `17 a`, `18 b` or `19 same`. Only rows with a reference count, and a held row is scored by its draft.
"""

import argparse
import random
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

from treeplan.inference.phrase_engine import PhraseEngine
from treeplan.metrics.scores import score
from treeplan.opening import open_engine
from treeplan.records.examples import load_examples
from treeplan.records.infobox import canonical_key
from treeplan.settings import Columns

READ = 100
SHOWN_CHARS = 160


def measures(engine, examples):
    records, started = [example.record for example in examples], time.process_time()
    rows = engine.describe_values(records)
    speed = len(rows) / (time.process_time() - started)
    scores = score([row.description or row.draft or "" for row in rows], examples).overall()
    passed = [row for row in rows if row.description]
    figures = {
        "BLEU": scores["bleu"],
        "PARENT": scores["parent"],
        "% ok": 100 * len(passed) / len(rows),
        "% by the network": 100 * fmean(row.source == "model" for row in passed),
        "keys besides the subject": fmean(len(row.mentioned) - 1 for row in passed),
        "sentences": fmean(sum(group.layer == 1 for group in row.tree) for row in passed),
        "rows a second, cold": speed,
    }
    return rows, ", ".join(f"{name} {figure:.2f}" for name, figure in figures.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("input")
    parser.add_argument("--beside", metavar="MODEL", help="in place of the plain writer")
    parser.add_argument("--sheet", type=Path)
    parser.add_argument("--labels", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    examples, texts = [each for each in load_examples(args.input, Columns()) if each.references], {}
    network = open_engine(args.model)
    other = (args.beside, open_engine(args.beside)) if args.beside else ("plain writer", PhraseEngine(network.card))
    for name, engine in ("network", network), other:
        rows, figures = measures(engine, examples)
        texts[name] = [row.description for row in rows]
        print(f"{name}: {figures}")

    rng, lines, letters = random.Random(args.seed), [], []
    both = [(place, pair) for place, pair in enumerate(zip(*texts.values(), strict=True)) if all(pair)]
    differing = [place for place, (one, other) in both if one != other]
    print(f"{len(differing)} of {len(both)} pairs of texts differ")
    for number, place in enumerate(rng.sample(differing, min(READ, len(differing))), 1):
        letters.append(dict(zip("ab", rng.sample(list(texts), 2), strict=True)))
        known = [(key, value) for key, value in examples[place].record if canonical_key(key) in network.card.keys]
        lines += ["", "; ".join(f"{key}={' '.join(value.split()):.{SHOWN_CHARS}}" for key, value in known)]
        lines += [f"{number}{letter}  {texts[name][place]}" for letter, name in letters[-1].items()]
    if args.sheet:
        args.sheet.write_text("\n".join(lines) + "\n")
    if args.labels:
        labels = (line.split()[:2] for line in args.labels.read_text().splitlines() if line)
        print("preferred:", dict(Counter(letters[int(number) - 1].get(letter, "same") for number, letter in labels)))


if __name__ == "__main__":
    main()
