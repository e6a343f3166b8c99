"""The error rates of the check of free wording, on E2E.

    python -m benchmarks.check data/e2e/test.parquet --model RUN [--outputs FOLDER] [--show N]

RUN is a model of E2E, trained with `--wording free`.
A text is sound if the independent patterns of `slot_errors.py` find no error in it, it has no number that its record
lacks, and it ends with a full stop. A fault is planted by changing the record under a sound text, so that faults come
in all the wordings that people used. FOLDER has the E2E challenge's outputs as `tgen.tsv`, `slug.tsv` and `tuda.tsv`.
"""

import argparse
import random
import re
from collections import defaultdict
from pathlib import Path

from benchmarks.slot_errors import slot_errors
from treeplan.opening import open_engine
from treeplan.paper.align.aligner import align
from treeplan.paper.align.check import check
from treeplan.records.examples import load_examples
from treeplan.reports.predictions import read_predictions
from treeplan.settings import Columns
from treeplan.tables.e2e import parse_meaning


def is_sound(record, text):
    numbers = set(re.findall(r"\d+", " ".join(value for _, value in record)))
    return (
        not slot_errors(record, text).total and set(re.findall(r"\d+", text)) <= numbers and text.endswith((".", "!"))
    )


def plant(record, text, values, rng):
    """For each kind of fault that this record allows, a changed record that, by the patterns, the text gets wrong."""
    slots = dict(record)
    key = rng.choice([key for key in slots if key != "familyFriendly"])
    lost, absent = rng.choice(list(slots)), sorted(values.keys() - slots.keys())
    changed = {
        "wrong value": slots | {key: rng.choice(values[key])},
        "added value": {key: value for key, value in slots.items() if key != lost},
    }
    if absent:
        changed["dropped attribute"] = slots | {(key := rng.choice(absent)): rng.choice(values[key])}
    if "familyFriendly" in slots:
        changed["flipped yes/no"] = slots | {"familyFriendly": "no" if slots["familyFriendly"] == "yes" else "yes"}
    if "near" in slots:
        changed["swapped roles"] = slots | {"name": slots["near"], "near": slots["name"]}
    sure = {"swapped roles"} | ({"added value"} if lost in ("name", "near") else set())
    return {kind: tuple(new.items()) for kind, new in changed.items() if kind in sure or slot_errors(new, text).total}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("input", help="a file written by `treeplan prepare e2e`")
    parser.add_argument("--outputs", type=Path, metavar="FOLDER")
    parser.add_argument("--model", required=True, metavar="RUN")
    parser.add_argument("--show", type=int, default=0, metavar="N", help="print N mistakes of each kind")
    args = parser.parse_args()

    engine = open_engine(args.model)
    if engine.card.book:
        parser.error(f"{args.model} has a phrasebook, whose check is a parse; train a model with --wording free")
    lexicon = engine.lexicon
    required = {key for key, profile in lexicon.keys.items() if profile.required}

    def held(pairs, expected):
        alignments = align(lexicon, [lexicon.facts(record) for record, _ in pairs], [text for _, text in pairs])
        faults = [check(lexicon, alignment, required) for alignment in alignments]
        mistakes = [(pair, found) for pair, found in zip(pairs, faults, strict=True) if bool(found) != expected]
        for (record, text), found in random.Random(0).sample(mistakes, min(args.show, len(mistakes))):
            print(f"    {[value for _, value in record]}\n    {text} {found}")
        count = sum(map(bool, faults))
        return f"{count:,} of {len(pairs):,} ({100 * count / max(1, len(pairs)):.1f}%)"

    examples = load_examples(args.input, Columns())
    pairs = [(example.record, " ".join(text.split())) for example in examples for text in example.references]
    sound = [pair for pair in pairs if is_sound(*pair)]
    values = defaultdict(list)
    for key, value in sorted({attribute for example in examples for attribute in example.record}):
        values[key].append(value)
    planted, rng = defaultdict(list), random.Random(0)
    for record, text in sound:
        for kind, changed in plant(record, text, values, rng).items():
            planted[kind].append((changed, text))

    print(f"| Human references | Held |\n|---|---|\n| sound | {held(sound, False)} |")
    for kind, faulty in planted.items():
        print(f"| {kind} | {held(faulty, True)} |")
    if args.outputs:
        print("\n| System | Sound texts held | Texts with a slot error held |\n|---|---|---|")
        for system in ("tgen", "slug", "tuda"):
            predictions = read_predictions(str(args.outputs / f"{system}.tsv"))
            pairs = [(parse_meaning(meaning), prediction.text) for meaning, prediction in predictions.items()]
            good, bad = [p for p in pairs if is_sound(*p)], [p for p in pairs if slot_errors(*p).total]
            print(f"| {system} | {held(good, False)} | {held(bad, True)} |")


if __name__ == "__main__":
    main()
