"""The paper's experiments: the ablations, and the test on ten orders of the input.

    python -m benchmarks.paper data/wikibio [--seeds 0 1 2] [--variants ...] [--wording phrases] [--runs runs/paper]

The folder is one that `treeplan prepare` wrote. Models are trained in this process and kept under
--runs, so the same command goes on where it stopped, and several can share the work by --seeds or --variants.
"""

import argparse
import functools
import random
import re
import statistics
from dataclasses import replace
from pathlib import Path

import torch

from treeplan.metrics.scores import score
from treeplan.opening import open_engine
from treeplan.records.examples import load_examples
from treeplan.records.infobox import canonical_key
from treeplan.settings import PRESETS, Columns
from treeplan.training.trainer import Trainer
from treeplan.wordings import study

VARIANTS = {
    "whole": {},
    "no-planner": {"planner": False},
    "no-tuner": {"tuner": False},
    "neither": {"planner": False, "tuner": False},
}


def measure(engine, examples):
    rows = engine.describe_values([example.record for example in examples])
    scores = score([row.description or row.draft or "" for row in rows], examples).overall()

    def numbers(text):
        return set(re.findall(r"\d+", text))

    invented = sum(
        bool(numbers(row.description) - numbers(" ".join(value for _, value in example.record)))
        for example, row in zip(examples, rows, strict=True)
        if row.description
    )
    return scores | {"ok": 100 * sum(row.status == "ok" for row in rows) / len(rows), "invented": invented}


def ten_orders(engine, examples):
    """BLEU with the attributes in the order of the first reference, and in nine random orders."""

    def gold(example):
        [stated] = engine.stated_keys(example.record, example.references[:1])
        return sorted(example.record, key=lambda pair: [*stated, canonical_key(pair[0])].index(canonical_key(pair[0])))

    rng = random.Random(0)
    orders = [gold] + [lambda example: rng.sample(example.record, len(example.record))] * 9
    return [measure(engine, [e._replace(record=tuple(order(e))) for e in examples])["bleu"] for order in orders]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--variants", choices=VARIANTS, nargs="+", default=list(VARIANTS))
    parser.add_argument("--epochs", type=int, help="joint epochs, in place of the default")
    parser.add_argument("--wording", choices=("free", "phrases"), default="free")
    parser.add_argument("--runs", type=Path, default=Path("runs/paper"))
    parser.add_argument("--no-orders", action="store_true", help="skip the ten orders")
    args = parser.parse_args()
    model, settings = PRESETS["small"]
    train, valid, test = (
        load_examples(str(args.data / f"{part}.parquet"), Columns()) for part in ("train", "valid", "test")
    )

    @functools.cache
    def prepared():
        wording, pairs = study(args.wording, train, model)
        return wording, pairs(train) if callable(pairs) else pairs

    def trained(variant, seed):
        run = args.runs / args.data.name / f"{args.wording}-{variant}-{seed}"
        if not (run / "model/model.json").exists():
            wording, pairs = prepared()
            shape, schedule = replace(model, **VARIANTS[variant]), replace(settings, seed=seed, epochs=args.epochs)
            trainer = Trainer(wording, shape, schedule, pairs, len(pairs), valid, torch.device("cpu"))
            for _ in trainer.run():
                pass
            trainer.save_best(str(run))
        return open_engine(str(run), reuse=False)

    print(
        "| Model | BLEU of each seed | Mean | ROUGE-4 | PARENT | `ok` | `ok` with a foreign number |\n"
        + "|---" * 7
        + "|"
    )
    for variant in args.variants:
        found = [measure(trained(variant, seed), test) for seed in args.seeds]
        means = " | ".join(
            f"{statistics.mean(f[name] for f in found):.1f}" for name in ("bleu", "rouge_4", "parent", "ok")
        )
        each = ", ".join(f"{f['bleu']:.1f}" for f in found)
        print(f"| {variant} | {each} | {means}% | {sum(f['invented'] for f in found)} |", flush=True)
    if not args.no_orders:
        found = ten_orders(trained(args.variants[0], args.seeds[0]), test)
        summary = (("maximum", max), ("minimum", min), ("mean", statistics.mean), ("deviation", statistics.pstdev))
        print("\nTen orders, BLEU:", ", ".join(f"{name} {of(found):.2f}" for name, of in summary))


if __name__ == "__main__":
    main()
