"""Time and peak memory of `compare` and `review` on two large outputs, made by repeating two small real nights.

python benchmarks/editors.py [--rows N] [--keep FOLDER]

The nights differ in `--order`, so most rows are reworded, and their files hold the rows in different orders.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

sys.path.append(str(Path(__file__).parents[1]))
from tests.pipelines.generate.nights import manifest_of, restaurants, run, write
from treeplan.records.parquet import survey
from treeplan.settings import Columns

SMALL_ROWS, FILE_ROWS = 2000, 50_000
# Not getrusage, whose peak may be the parent's.
PROGRAM = "from treeplan.cli.app import main; main(); print(open('/proc/self/status').read().split('VmHWM:')[1])"


def tile(small: Path, large: Path, numbers: np.ndarray) -> list[dict]:
    """Row `n` of the large table is row `n % SMALL_ROWS` of the small one, under an id of its own."""
    table, files = pq.read_table(small).sort_by("id"), []
    for start in range(0, len(numbers), FILE_ROWS):
        own, name = numbers[start : start + FILE_ROWS], f"part-{start:09}.parquet"
        ids = pc.binary_join_element_wise("row", pa.array(own).cast(pa.string()), "-")
        write(large / name, table.take(own % SMALL_ROWS).set_column(0, "id", ids), compression="zstd")
        files.append({"name": name, "size": (large / name).stat().st_size, "rows": len(own)})
    return files


def make_outputs(folder: Path, rows: int) -> None:
    small = write(folder / "small.parquet", restaurants(SMALL_ROWS))
    tile(small, folder / "input", np.arange(rows))
    files = survey(str(folder / "input"), Columns()).files
    inputs = [{"path": file.url, "size": file.size, "version": file.version, "rows": file.rows} for file in files]
    for seed, (name, order) in enumerate([("old", []), ("new", ["near", "food"])]):
        run("restaurants", small, night := folder / f"small-{name}", steering={"order": order})
        parts = tile(night, folder / name, np.random.default_rng(seed).permutation(rows))
        manifest = manifest_of(night) | {"files": parts, "inputs": inputs}
        (folder / name / "_manifest.json").write_text(json.dumps(manifest))
        (folder / name / "_SUCCESS").touch()


def measure(folder: Path, command: str) -> int:
    start = time.perf_counter()
    argv = [sys.executable, "-c", PROGRAM, *command.split()]
    printed = subprocess.run(argv, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout
    peak = int(printed.rpartition("VmRSS:")[0].split()[-2]) * 1024
    print(f"{command}: {time.perf_counter() - start:.0f} seconds, {peak / 1e6:.0f} MB", flush=True)
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="A new folder for the outputs, the sheets and the page.")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).absolute()
        make_outputs(folder, args.rows)
        peak = measure(folder, "compare old new --report changes.html")
        measure(folder, "review new --input input --output random.xlsx")
        measure(folder, "review new --input input --output phrases.xlsx --sample phrases")
        measure(folder, "review old new --input input --output blind.xlsx")
    sys.exit("compare took over 1 GB." if peak > 1e9 else 0)


if __name__ == "__main__":
    main()
