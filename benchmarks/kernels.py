"""What int8 products and a compiled step would gain on new shapes, and how many rows they would change.

    python -m benchmarks.kernels [--model restaurants] [--rows 4000]

Neither is in the product. Compiling needs a C++ compiler.
"""

import argparse
import time
import warnings

import torch
from torch import nn

from benchmarks import catalogues
from benchmarks.speed import describe
from benchmarks.workloads import rate, spread
from treeplan.model.linear import Linear
from treeplan.opening import open_engine


def int8(network):
    """Activations are scaled by their batch's range, so a text may depend on its batch."""
    for module in network.modules():
        module.__class__ = nn.Linear if isinstance(module, Linear) else type(module)
    settings = {nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
    with warnings.catch_warnings(action="ignore"):
        torch.ao.quantization.quantize_dynamic(network, settings, inplace=True)


def compiled(network):
    for module in network.modules():
        module.__class__ = nn.Linear if isinstance(module, Linear) else type(module)
    network.decoder.states = torch.compile(network.decoder.states, dynamic=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="restaurants")
    parser.add_argument("--rows", type=int, default=4000)
    args = parser.parse_args()
    torch.set_num_threads(1)
    table, engines, found = catalogues.restaurants(args.rows).table, {}, {}
    for name, change in {"As shipped": lambda _: None, "int8": int8, "Compiled decoder step": compiled}.items():
        engines[name], began = open_engine(args.model, reuse=False), time.perf_counter()
        change(engines[name].runner.network)
        texts = [text for rows in describe(engines[name], table) for text in rows["description"].to_pylist()]
        found[name] = texts, time.perf_counter() - began
    turns = [{name: rate(lambda e=e: describe(e, table), args.rows) for name, e in engines.items()} for _ in range(3)]
    print("| Step | Rows a second | First pass, seconds | Texts changed |\n|---|---|---|---|")
    for name, (texts, seconds) in found.items():
        changed = sum(one != other for one, other in zip(texts, found["As shipped"][0], strict=True)) / args.rows
        print(f"| {name} | {spread([turn[name] for turn in turns])} | {seconds:.0f} | {changed:.1%} |")


if __name__ == "__main__":
    main()
