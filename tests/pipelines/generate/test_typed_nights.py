"""Nights whose model is a phrasebook with typed keys and tests of time."""

import pytest

from tests.editing import sheets
from tests.pipelines.generate.nights import changes, published, run, snapshot, write
from treeplan.cli.app import main

BOOK = """
format = 2
subject = "name"
sentences = ["{name} <does>"]
does = [
  { say = "was released on {released}", if = "released is past" },
  { say = "will be released on {released}", if = "released is future" },
  "costs {price}",
  { say = "is still sold", lacks = ["ended"] },
]
[keys.released]
type = "date"
[keys.ended]
type = "date"
[keys.price]
type = "money"
currency = "USD"
"""


class Films:
    def __init__(self, folder):
        self.folder, self.edits = folder, folder / "edits"
        self.edits.mkdir()
        (folder / "book.toml").write_text(BOOK)
        dates = {"a": "2026-03-05", "b": "2026-03-20", "c": "1999-01-01"}
        self.records = {
            id: {"id": id, "name": "Heron", "released": date, "price": 24.9, "ended": None}
            for id, date in dates.items()
        }

    def night(self, day, **changes_to_a):
        self.records["a"] |= changes_to_a
        self.input, self.output = self.folder / f"{day}.parquet", self.folder / f"dt=2026-03-{day:02}"
        if not self.input.exists():
            write(self.input, list(self.records.values()))
        settings = {"previous": "latest", "date": f"2026-03-{day:02}", "overrides": [str(self.edits)]}
        settings["guards"] = {"allow_missing_keys": True}
        self.counts = run(self.folder / "book.toml", self.input, self.folder / "dt={date}", **settings).counts
        return published(self.output)["a"]

    def correct(self, text):
        path = self.edits / f"{self.output.name}.xlsx"
        main(["review", *map(str, (self.output, "--input", self.input, "--output", path, "--ids", "a"))])
        sheets.save(path, [row | {"verdict": "good", "description": text} for row in sheets.read(path)])


@pytest.fixture
def films(tmp_path):
    return Films(tmp_path)


def test_just_the_rows_whose_date_has_passed_are_written_again(films):
    assert "will be released on March 5, 2026" in films.night(1)["description"]
    films.night(2)
    assert films.counts.carried == 3
    assert "was released" in films.night(9)["description"]
    assert (films.counts.generated, changes(films.output)) == (1, {"a": "different"})
    before = snapshot(films.output)
    films.night(9)
    assert snapshot(films.output) == before
    assert "will be released" in films.night(3)["description"] and films.counts.carried == 3


def test_a_correction_is_set_aside_when_its_date_has_passed(films):
    films.night(1)
    films.correct("Coming soon.")
    assert films.night(2)["description"] == "Coming soon."
    row = films.night(9)
    assert "was released" in row["description"] and row["issues"] == ["stale_override:released"]
    assert films.night(10, released="2026-04-01")["description"] == "Coming soon."


def test_each_correction_holds_on_its_side_of_the_date(films):
    films.night(1)
    films.correct("Coming on {released}.")
    films.night(9)
    films.correct("Out now.")
    assert [films.night(day)["description"] for day in (10, 2)] == ["Out now.", "Coming on March 5, 2026."]


def test_a_key_that_must_be_absent_is_not_so_when_it_is_unknown(films):
    assert "still sold" not in films.night(1, ended="2020-01-01")["description"]
    films.correct("No longer sold.")
    assert films.night(2, ended="2021-01-01")["description"] == "No longer sold."
    row = films.night(3, ended="unknown")
    assert "sold" not in row["description"] and "stale_override:ended" in row["issues"]
    assert "still sold" in films.night(4, ended=None)["description"]


def test_a_typed_key_in_braces_is_written_as_its_type(films):
    films.night(1)
    films.correct("{price}, from {released}.")
    assert films.night(2, price=1300.5)["description"] == "$1,300.50, from March 5, 2026."
    assert "stale_override:released" in films.night(3, released="2026-02-30")["issues"]
