"""The nights of examples/shop, whose rows have a title, a summary and a description."""

import csv
from pathlib import Path

import pyarrow.parquet as pq

import treeplan
from tests.editing import sheets
from tests.pipelines.generate.nights import manifest_of, published, run, write
from treeplan.cli.app import main

EXAMPLE = Path(__file__).parents[3] / "examples/shop"
BOOK = (EXAMPLE / "phrases.toml").read_text(encoding="utf-8")
OUTPUTS = "description", "title", "meta"
A, B, C = "BAC-001", "BAC-002", "BAC-003"


def example_records():
    with (EXAMPLE / "records.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


class Pages:
    """Starts with the first backpacks."""

    def __init__(self, folder, rows=6):
        self.folder, self.book, self.day = folder, BOOK, 0
        self.records = {record["id"]: record for record in example_records()[:rows]}
        self.model, self.input, self.edits = folder / "phrases.toml", folder / "in.parquet", folder / "edits"
        self.edits.mkdir()
        (self.edits / "000.csv").write_text("id,description\n")

    def output(self, day=None):
        return self.folder / f"text/dt=2026-03-{day or self.day:02}"

    def next_day(self):
        """Writes the model and the input, and returns the settings of the night."""
        self.day += 1
        self.model.write_text(self.book, encoding="utf-8")
        write(self.input, list(self.records.values()))
        return {"output": self.folder / "text/dt={date}", "date": f"2026-03-{self.day:02}", "previous": "latest"}

    def night(self, **settings):
        self.manifest = run(self.model, self.input, overrides=[str(self.edits)], **self.next_day() | settings)
        return published(self.output())

    def after(self, **changes):
        """The first row, in the night after these changes to its record."""
        self.records[A] |= changes
        return self.night()[A]

    def sheet(self, *flags, suffix="csv"):
        path = self.edits / f"{len(list(self.edits.iterdir())):03}.{suffix}"
        main(["review", *map(str, (self.output(), "--input", self.input, "--output", path, *flags))])
        return path

    def judge(self, output, verdict="", text="", id=A):
        path = self.sheet("--ids", id, "--only", output)
        return sheets.save(path, [row | {"verdict": verdict, "description": text} for row in sheets.read(path)])

    def feeds(self):
        """The change of each id and output that a feed names."""
        found, manifest = {}, manifest_of(self.output())
        for output, tally in {"description": manifest, **manifest["outputs"]}.items():
            name = "changed" if output == "description" else f"changed_{output}"
            rows = pq.read_table(self.output() / f"_meta/{name}.parquet").to_pylist()
            assert len(rows) == tally["counts"]["changed"]
            found |= {(row["id"], output): row["change"] for row in rows}
        return found

    def back_end(self):
        """The rows by id, as Python gives them for the last night's input."""
        model = treeplan.load(self.model, overrides=self.edits, date=f"2026-03-{self.day:02}")
        return dict(zip(self.records, model.describe(self.records.values(), ids=self.records), strict=True))


def cells(rows, outputs=OUTPUTS):
    return {(id, output): row[output] for id, row in rows.items() for output in outputs}
