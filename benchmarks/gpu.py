"""Check and time generation and training on a GPU. Needs neither Ray nor pydantic.

    python -m benchmarks.gpu [--device cuda] [--rows 16384] [--free-model RUN]

The packaged model has a phrasebook. CUDA graphs serve free wording, so they are tried on RUN, a model of restaurants
with that wording: by default the tiny one of the tests.
Exits 1 if the device's texts or loss stray from the CPU's, or if CUDA graphs had to be turned off.
"""

import argparse
import sys
from pathlib import Path

import torch

from benchmarks import workloads
from benchmarks.workloads import rate, spread
from treeplan.opening import open_engine
from treeplan.records.python import read_values
from treeplan.settings import ModelSettings, SearchSettings, TrainSettings
from treeplan.wordings import load_model, local_trainer

FREE_MODEL = Path(__file__).parents[1] / "tests/releases/06b97e3/model"


def generation(title, model, graphs, device, rows):
    records = [example.record for example in workloads.restaurant_examples(rows)]
    expected, batch = open_engine(model).describe_values(records[:2000]), read_values(records)
    card, wording, network = load_model(model)
    engine = wording.engine(card, network.to(device), reuse=False, search=SearchSettings(), graphs=graphs)
    found = engine.describe_values(records)
    changed = sum(a.description != b.description for a, b in zip(found, expected, strict=False)) / len(expected)
    rates = [rate(lambda: engine.describe(batch), rows) for _ in range(3)]
    print(f"Generation, {title}: {spread(rates)} rows a second; {changed:.2%} of texts differ from the CPU's")
    return changed <= 0.005 and (not graphs or engine.runner.fixed_steps.trusted)


def training(wording, device, rows):
    examples, settings = list(workloads.restaurant_examples(300, 1)), TrainSettings(epochs=1, dropout=0)
    cpu, ours = (
        list(local_trainer(examples, (), ModelSettings(), settings, d, wording).run())[-1].loss for d in ("cpu", device)
    )
    rates = workloads.training_rates(
        workloads.restaurant_examples(rows // 4, 1), "small", 256, 1 + rows // 1000, 3, device, wording
    )
    print(f"Training, {wording}: {spread(rates)} pairs a second; loss {ours:.3f} against {cpu:.3f} on the CPU")
    return abs(ours - cpu) <= 0.05 * cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--rows", type=int, default=16_384)
    parser.add_argument("--free-model", default=str(FREE_MODEL), metavar="RUN")
    args = parser.parse_args()
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no GPU; --device cpu runs the same steps without one")
    print(torch.cuda.get_device_name() if args.device == "cuda" else "CPU", f"with torch {torch.__version__}")
    work = args.device, args.rows
    sound = [
        generation("phrasebook", "restaurants", False, *work),
        generation("free wording, plain steps", args.free_model, False, *work),
        generation("free wording, fixed shapes", args.free_model, True, *work),
        training("phrases", *work),
        training("free", *work),
    ]
    sys.exit(not all(sound))


if __name__ == "__main__":
    main()
