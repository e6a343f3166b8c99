"""Check and time generation and training on a GPU. Needs neither Ray nor pydantic.

    python -m benchmarks.gpu [--device cuda] [--rows 16384]

Exits 1 if the device's texts or loss stray from the CPU's, or if CUDA graphs had to be turned off.
"""

import argparse
import sys

import torch

from benchmarks import workloads
from benchmarks.workloads import rate, spread
from treeplan.inference.folder import load_model
from treeplan.inference.open import make_engine, open_engine
from treeplan.records.python import read_values
from treeplan.settings import ModelSettings, TrainSettings
from treeplan.training.local import local_trainer


def generation(device, rows):
    records = [example.record for example in workloads.restaurant_examples(rows)]
    expected = open_engine("restaurants").describe_values(records[:2000])
    batch, sound = read_values(records), True
    for graphs in (False, True):
        card, language, network = load_model("restaurants")
        engine = make_engine(card, language, network.to(device), reuse=False, graphs=graphs)
        found = engine.describe_values(records)
        changed = sum(a.description != b.description for a, b in zip(found, expected, strict=False)) / len(expected)
        rates = [rate(lambda engine=engine: engine.describe(batch), rows) for _ in range(3)]
        steps = "fixed shapes" if graphs else "plain steps"
        print(f"Generation, {steps}: {spread(rates)} rows a second; {changed:.2%} of texts differ from the CPU's")
        sound &= changed <= 0.005 and (not graphs or engine.runner.fixed_steps.trusted)
    return sound


def training(device, rows):
    examples, settings = list(workloads.restaurant_examples(300, 1)), TrainSettings(epochs=1, dropout=0)
    cpu, ours = (
        list(local_trainer(examples, (), ModelSettings(), settings, d).run())[-1].loss for d in ("cpu", device)
    )
    rates = workloads.training_rates(
        workloads.restaurant_examples(rows // 4, 1), "small", 256, 1 + rows // 1000, 3, device
    )
    print(f"Training: {spread(rates)} pairs a second; loss {ours:.3f} against {cpu:.3f} on the CPU")
    return abs(ours - cpu) <= 0.05 * cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--rows", type=int, default=16_384)
    args = parser.parse_args()
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no GPU; --device cpu runs the same steps without one")
    print(torch.cuda.get_device_name() if args.device == "cuda" else "CPU", f"with torch {torch.__version__}")
    sys.exit(not all([generation(args.device, args.rows), training(args.device, args.rows)]))


if __name__ == "__main__":
    main()
