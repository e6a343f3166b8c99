"""What `prepare wikipedia` costs for a dump and for one ten times as long: python -m benchmarks.dumps DUMP.bz2 [COPIES]

The dump's pages are repeated under new ids, plain and packed with bzip2. Each run is a process of its own. The time is
its CPU time, without the imports.
"""

import bz2
import itertools
import re
import subprocess
import sys
import tempfile
from pathlib import Path

_MEASURE = """
import re, sys, time, pyarrow
from treeplan.pipelines.prepare.job import prepare_wikipedia
pyarrow.array([0])
began = time.process_time()
counts = prepare_wikipedia(sys.argv[1:2], sys.argv[2])
seconds, peak = time.process_time() - began, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(counts["pages"], counts["rows"], seconds, int(peak) >> 10)
"""


def write_copies(xml: bytes, copies: int, path: Path) -> None:
    start, end = xml.index(b"<page>"), xml.rindex(b"</mediawiki>")
    ids = itertools.count(1)
    with (bz2.open if path.suffix == ".bz2" else open)(path, "wb") as file:
        file.write(xml[:start])
        for _ in range(copies):
            file.write(re.sub(rb"<id>\d+</id>", lambda _: b"<id>%d</id>" % next(ids), xml[start:end]))
        file.write(xml[end:])


def main(dump: str, few: int) -> None:
    xml = bz2.decompress(Path(dump).read_bytes())
    for name, copies in itertools.product(["dump.xml", "dump.xml.bz2"], [few, 10 * few]):
        with tempfile.TemporaryDirectory() as folder:
            write_copies(xml, copies, path := Path(folder, name))
            command = [sys.executable, "-c", _MEASURE, str(path), f"{folder}/pages"]
            pages, rows, seconds, peak = map(float, subprocess.check_output(command).split())
        speeds = f"{pages / seconds:,.0f} pages and {copies * len(xml) / seconds / 1e6:.1f} MB of XML a second"
        print(f"{name:12} {pages:7,.0f} pages {rows:7,.0f} rows {seconds:7.2f} s {peak:5.0f} MiB: {speeds}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1)
