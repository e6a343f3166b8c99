"""Leads a second on one core, from Arrow to Arrow: python -m benchmarks.wikipedia PAGES [MODEL]

PAGES is a folder from `prepare wikipedia`. Its rows go to the model in blocks of a night's size, each row once, so no
value is met again that a real dump would not repeat. The first block builds the grammars, and is timed apart.
"""

import sys
import time

import pyarrow.parquet as pq

from treeplan.opening import open_engine
from treeplan.records.python import read_values

BLOCK_ROWS = 4000
"""About 8 MiB of infoboxes."""


def main(pages: str, model: str = "wikipedia") -> None:
    rows = pq.read_table(pages, columns=["attributes"])["attributes"].to_pylist()
    records = [{each["key"]: each["value"] for each in row} for row in rows]
    blocks = [read_values(records[start : start + BLOCK_ROWS]) for start in range(0, len(records), BLOCK_ROWS)]
    engine = open_engine(model)
    engines = {"description": engine, **engine.outputs}
    seconds = {name: [] for name in engines}
    for block in blocks:
        for name, each in engines.items():
            began = time.process_time()
            each.describe(block)
            seconds[name].append(time.process_time() - began)
    later = sum(map(len, blocks[1:]))
    for name, (first, *rest) in seconds.items():
        print(f"{name:12} first block {len(blocks[0]) / first:6,.0f}, then {later / sum(rest):6,.0f} rows a second")
    print(f"{'together':12} {later / sum(sum(each[1:]) for each in seconds.values()):31,.0f} rows a second")


if __name__ == "__main__":
    main(*sys.argv[1:])
