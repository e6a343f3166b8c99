"""A small shop's nights, as its editor and its platform see them: through sheets, flags and folders."""

import re
from pathlib import Path

from tests.editing import sheets
from tests.pipelines.generate.nights import published, write
from treeplan.cli.app import main
from treeplan.pipelines.generate.summary import summarise

BOOK = """
subject = "name"
order = ["name", "kind", "price", "opened", "ranking", "town", "closed", "nuts", "exported_at"]
sentences = ["{name} <does>"]
does = [
  "is a {kind}",
  { say = "costs {price}", unless = { price = 999 } },
  "opened on {opened}",
  "ranks {ranking}",
  "lies in the {town}",
  { say = "is open and nut-free", lacks = ["closed"], unless = { nuts = "yes" }, has = ["ranking"] },
  { say = "was exported at {exported_at}", on = false },
]
[keys.price]
thousands = ","
"""
HERON = {"id": "a", "name": "Heron", "kind": "pub", "price": "1299", "opened": "1998-06-12", "exported_at": "Monday"}
OTTER = HERON | {"id": "b", "name": "Otter"}
KEYS = "id", "name", "kind", "price", "opened", "ranking", "town", "closed", "nuts", "exported_at", "extra"


class Shop:
    def __init__(self, folder, run_night):
        self.folder, self._run, self.day = folder, run_night, 0
        self.records, self.book = {"a": dict(HERON), "b": dict(OTTER)}, BOOK
        self.edits, self._inputs = folder / "edits", 0
        self.edits.mkdir()

    def output(self, day):
        return self.folder / f"text/dt=2026-03-{day:02}"

    def night(self, day=None, *, guards=None, **settings):
        """Runs the next night, or that of `day`, and returns its rows."""
        self._inputs += 1
        rows = [{key: record.get(key) for key in KEYS} for record in self.records.values()]
        table, book = write(self.folder / f"in/{self._inputs}.parquet", rows), self.folder / f"{self._inputs}.toml"
        book.write_text(self.book)
        day = day or self.day + 1
        settings = {"overrides": [str(self.edits)], "phrases": str(book), "previous": "latest"} | settings
        guards = {"allow_missing_keys": True, "max_removed": 1} | (guards or {})
        output = self.folder / "text/dt={date}"
        self.manifest = self._run(table, output, date=f"2026-03-{day:02}", guards=guards, **settings)
        self.day, self._last = max(day, self.day), (self.output(day), table, book)
        self.summary = summarise(self.manifest, "")
        return published(self.output(day))

    def after(self, **changes):
        """The row of Heron, in the night after these changes to its record."""
        self.records["a"] |= changes
        return self.night()["a"]

    def judge(self, verdict="", description="", *, id="a", day=None):
        """Fills in a new sheet for one row of the night that ran last, and returns its path."""
        output, table, book = self._last
        path = self.edits / f"{len(list(self.edits.iterdir())):03}.csv"
        flags = "--input", table, "--phrases", book, "--output", path, "--ids", id
        main(["review", *map(str, (self.output(day) if day else output, *flags))])
        return sheets.save(path, [row | {"verdict": verdict, "description": description} for row in sheets.read(path)])


def documented_update():
    """The consumer's recipe, from the manual."""
    manual = (Path(__file__).parents[3] / "docs/output.md").read_text()
    [code] = [code for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL) if "def update(" in code]
    exec(code, names := {})
    return names["update"]


def live_texts(rows):
    return {id: row["description"] for id, row in rows.items() if row["description"]}
