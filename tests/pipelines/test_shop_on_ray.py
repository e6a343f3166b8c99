"""A week of the example shop, on the real job."""

import pytest

from tests.editing import sheets
from tests.pipelines.generate.nights import published
from tests.pipelines.generate.pages import OUTPUTS, A, B, C, Pages, cells
from treeplan.cli.app import main

pytestmark = [pytest.mark.ray, pytest.mark.usefixtures("ray_cluster")]


def test_exactly_the_expected_cells_change_and_the_feeds_name_them(tmp_path, capsys):
    shop, live = Pages(tmp_path, rows=280), {}

    def night(*more):
        """The cells that changed."""
        settings = shop.next_day() | {"model": shop.model, "input": shop.input, "overrides": shop.edits}
        main(["generate", *(f"--{name}={value}" for name, value in settings.items()), *more])
        tonight = cells(published(shop.output()))
        changed = {cell: text for cell, text in tonight.items() if text != live.get(cell)}
        assert shop.feeds().keys() == changed.keys()
        live.update(tonight)
        return changed

    # Monday: three fields for every product.
    assert night().keys() == {(id, output) for id in shop.records for output in OUTPUTS}
    assert "title: 280 ok, 0 held" in capsys.readouterr().out
    monday = dict(live)

    # Tuesday: one sheet corrects a title and withdraws a summary.
    edits = {(A, "title"): {"description": "Norino daypack, now {price}"}, (B, "meta"): {"verdict": "bad"}}
    sheet = shop.sheet("--ids", A, B, suffix="xlsx")
    sheets.save(sheet, [row | edits.get((row["id"], row["output"]), {}) for row in sheets.read(sheet)])
    assert night() == {(A, "title"): "Norino daypack, now €49.90", (B, "meta"): None}
    assert shop.feeds() == {(A, "title"): "different", (B, "meta"): "withdrawn"}

    # Friday: new prices reword nothing else, and the summary stays withdrawn.
    prices = {A: ("49.90", "54.90"), B: ("74.90", "69.90"), C: ("139.90", "129.90")}
    for id, (_, new) in prices.items():
        shop.records[id]["price"] = new
    expected = {(id, name): monday[id, name].replace(*prices[id]) for id in prices for name in ("description", "meta")}
    del expected[B, "meta"]
    assert night("--keep-text") == expected | {(A, "title"): "Norino daypack, now €54.90"}
    assert "277 carried" in capsys.readouterr().out
    assert {(id, name): text for id, row in shop.back_end().items() for name, text in row.texts.items()} == live
