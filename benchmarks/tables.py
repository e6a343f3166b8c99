"""What `prepare table` costs for some rows and for ten times as many: python -m benchmarks.tables [ROWS]

Each file is read in a process of its own. The time is its CPU time, without the imports.
"""

import csv
import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import openpyxl

from treeplan.demo.catalogue import KEYS, make_restaurants

_MEASURE = """
import re, sys, time, openpyxl, pyarrow
from treeplan.cli.prepare import table
from treeplan.tables import table as _
pyarrow.array([0])
began = time.process_time()
table(*sys.argv[1:])
print(time.process_time() - began, int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10)
"""


def write(path: Path, rows: list[dict]) -> None:
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for cells in list(rows[0]), *(list(row.values()) for row in rows):
            sheet.append(cells)
        book.save(path)
    elif path.suffix == ".json":
        path.write_text(json.dumps({"count": len(rows), "products": rows}))
    else:
        with (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])


def main(few: int) -> None:
    rows = [{key: row.get(key) for key in ("id", *KEYS)} for row in make_restaurants(10 * few)]
    with tempfile.TemporaryDirectory() as folder:
        for name in "plain.csv", "packed.csv.gz", "wrapped.json", "book.xlsx":
            for count in few, 10 * few:
                write(path := Path(folder, name), rows[:count])
                command = [sys.executable, "-c", _MEASURE, str(path), f"{folder}/out.parquet"]
                seconds, peak = subprocess.run(command, check=True, capture_output=True).stdout.split()[-2:]
                print(f"{name:14} {count:>9,} rows {float(seconds):7.2f} s {int(peak):5} MiB", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5000)
