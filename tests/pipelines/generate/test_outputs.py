"""Named outputs in a night, and in the editors' tools."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.editing import sheets
from tests.pipelines.generate.nights import published
from tests.pipelines.generate.pages import BOOK, OUTPUTS, A, B, Pages, cells
from tests.pipelines.generate.shop import documented_update
from treeplan.cli.app import main
from treeplan.contracts.output import output_schema
from treeplan.errors import GuardError, UsageError
from treeplan.pipelines.generate.summary import summarise

TITLE = "Okuda Norino backpack, 18 litres, blue"
OPENING = '"[{brand} ]{name} backpack[, {volume}][, {colour}]"'
RENAMED = BOOK.replace("outputs.title", "outputs.heading")
LOST = {"allow_missing_outputs": True, "allow_missing_overrides": True}


@pytest.fixture
def pages(tmp_path):
    return Pages(tmp_path)


def test_each_output_has_its_own_columns_and_is_held_alone(pages):
    row = pages.after(name="N" * 61)
    assert pq.read_schema(next(pages.output().glob("*.parquet"))) == output_schema(pa.string(), OUTPUTS[1:])
    assert (row["status"], row["meta_status"], row["title_status"]) == ("ok", "ok", "held")
    assert (row["title"], row["title_issues"][0], row["issues"]) == (None, "too_long", [])
    row = pages.after(name="Norino")
    assert [TITLE[span["start"] : span["end"]] for span in row["title_spans"]] == [
        "Okuda",
        "Norino",
        "18 litres",
        "blue",
    ]
    assert pages.feeds() == {(A, "title"): "new", (A, "meta"): "different", (A, "description"): "different"}


@pytest.mark.parametrize("name", ["status", "id", "run_id", "title_issues"])
def test_the_name_of_a_column_is_refused(pages, name):
    pages.book += f"[outputs.{name}]\n"
    with pytest.raises(UsageError, match=f'column "{name}"'):
        pages.night()


def test_a_key_or_a_date_that_only_an_output_uses_writes_the_row_again(pages):
    pages.book += '[keys.due]\ntype = "date"\n[outputs.badge]\n'
    pages.book += 'openings = [{ say = "{name}: soon", if = "due is future" }, "{name}[: {slogan}]"]\n'
    for record in pages.records.values():
        record |= {"due": "2026-03-02", "slogan": "go"}
    assert [pages.after()["badge"], pages.after()["badge"]] == ["Norino: soon.", "Norino: go."]
    assert pages.after(slogan="run")["badge"] == "Norino: run."
    assert pages.feeds() == {(A, "badge"): "different"} and pages.manifest.counts.carried == 5


def test_guards_and_the_summary_name_the_output(pages):
    pages.night()
    pages.book = BOOK.replace("max_chars = 60", "max_chars = 5")
    with pytest.raises(GuardError, match=r"\ntitle: 6 of 6 rows were held.*too_long"):
        pages.night(guards={"max_held": None})
    pages.book = RENAMED
    with pytest.raises(GuardError, match="phrasebook lacks: title"):
        pages.night()
    pages.night(guards={"allow_missing_outputs": True, "max_changed": 0})
    assert "heading: 6 ok, 0 held, 0 rejected.\n  Published texts that are new" in summarise(pages.manifest, "")
    assert set(pages.feeds().values()) == {"new"} and {name for _, name in pages.feeds()} == {"heading"}


def test_a_trial_with_other_outputs_leaves_no_feed_behind(pages):
    pages.night(limit=2)
    pages.day, pages.book = 0, RENAMED
    pages.night()
    assert {path.stem for path in pages.output().glob("_meta/changed_*")} == {"changed_heading", "changed_meta"}


def test_each_output_keeps_its_own_text(pages):
    before = pages.night()
    pages.judge("meta", text="An editor's.")
    pages.night()
    (pages.edits / "001.csv").unlink()
    pages.book = BOOK.replace(f"[{OPENING}]", f'[{{ say = ["{{name}} pack", {OPENING}], weight = [999, 1] }}]')
    pages.book += "[outputs.more]\n"
    rows = pages.night(keep_text=True)
    assert cells(rows) == cells(before) and all(row["more"] for row in rows.values())
    assert [pages.manifest.of(name).counts.kept for name in (*OUTPUTS, "more")] == [6, 6, 5, 0]
    assert pages.night(previous=None)[A]["title"] == "Norino pack"


@pytest.mark.parametrize(
    ("text", "change", "holds"),
    [
        ("Norino daypack", {"stock": "0", "price": "9.90", "waterproof": "yes", "warranty": "5"}, True),
        ("Norino daypack", {"colour": "red"}, False),
        ("Norino, 0.8 kg", {"weight": "0.9"}, False),
        ("Norino, under 50", {"price": "59.90"}, False),
        ("Norino, good for two years", {"warranty": "1"}, False),
        ("Norino, not waterproof", {"waterproof": "yes"}, False),
        ("Norino, never sold out", {"stock": "0"}, False),
    ],
)
def test_a_key_of_other_outputs_sets_a_title_aside_only_if_the_title_may_speak_of_it(pages, text, change, holds):
    pages.night()
    pages.judge("title", "good", text)
    row = pages.after(**change)
    assert (row["title"] == text) == holds
    assert row["title_issues"] == [f"stale_override:{key}" for key in change] * (not holds)


def test_variety_never_gets_round_a_withdrawal(pages):
    pages.records = {A: pages.records[A]}
    first = pages.after()
    pages.judge("description", "bad")
    other_wordings = set()
    for name in "Norina", "Nora", "Noro", "Norino II":
        row = pages.after(name=name, price="59.90")
        assert (row["status"], row["issues"][0]) == ("withdrawn", "bad_wording")
        other_wordings.add(row["meta"].replace(name, "Norino").replace("59.90", "49.90"))
    assert other_wordings - {first["meta"]}
    assert pages.after(stock="0")["status"] == "ok"  # It now says something else.


def test_a_table_names_an_output_in_a_cell_or_by_a_column(pages):
    (pages.edits / "a.csv").write_text(f"id,Title,meta\n{A},One,\n{B},Two,Three\n")
    (pages.edits / "b.csv").write_text(f"id,output,description,verdict\n{B}, Title ,,bad\n{B},,Four,\n")
    (pages.edits / "c.csv").write_text(f"id,meta,verdict\n{A},,bad\nnobody,Five,\n")
    rows = pages.night()
    assert [rows[B][name] for name in OUTPUTS] == ["Four", None, "Three"]
    assert (rows[A]["source"], rows[A]["title"], rows[A]["meta_status"]) == ("plain", "One", "withdrawn")
    assert pages.manifest.outputs["meta"].unknown_override_ids == ["nobody"] and not pages.manifest.unknown_overrides


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (f"id,output,description,verdict\n{A},titel,,bad\n", "'titel', and the model has only"),
        (f"id,title,meta,verdict\n{A},,,bad\n", "could be on title or meta"),
        (f"id,output,description\n{A},title,One\n{A},title,Two\n", "more than once"),
    ],
)
def test_a_table_in_doubt_is_refused(pages, table, message):
    (pages.edits / "own.csv").write_text(table)
    with pytest.raises(UsageError, match=message):
        pages.night()


def test_a_sheet_keeps_a_title_a_title_and_can_follow_a_new_name(pages):
    description = pages.night()[A]["description"]
    [row] = sheets.read(path := pages.judge("title", text="Better"))
    sheets.save(path, [{name: cell for name, cell in row.items() if name != "output"} | {"meta": "A remark"}])
    tonight = pages.after()
    assert (tonight["title"], tonight["description"], tonight["meta_source"]) == ("Better", description, "plain")
    sheets.save(path, [row | {"output": "description"}])
    with pytest.raises(UsageError, match="was drawn for title"):
        pages.night()
    sheets.save(path, [row])
    pages.book = RENAMED
    with pytest.raises(UsageError, match="present name"):
        pages.night(guards=LOST)
    sheets.save(path, [row | {"output": "heading"}])
    assert pages.night(guards=LOST)[A]["heading"] == "Better"


def test_one_sheet_shows_all_outputs_and_verdicts_are_counted_for_each(pages, capsys):
    night = pages.night()
    rows = sheets.read(path := pages.sheet("--rows", 2))
    assert [row["output"] for row in rows] == list(OUTPUTS) * 2 and len({row["id"] for row in rows[:3]}) == 1
    assert all(row["text"] == night[row["id"]][row["output"]] for row in rows)
    sheets.save(path, [row | {"verdict": "bad" if row["output"] == "title" else "good"} for row in rows])
    capsys.readouterr()
    main(["review", "--verdicts", str(path), "--json"])
    shares = json.loads(capsys.readouterr().out)["shares"]
    assert [(each["output"].split()[0], each["share"]) for each in shares] == [("the", 1), ("title", 0), ("meta", 1)]
    [row] = sheets.read(pages.sheet("--sample", "phrases", "--only", "title"))
    assert "{name} backpack" in row["note"]


def test_compare_and_a_blind_sheet_go_through_the_outputs_that_both_nights_have(pages, capsys):
    pages.night()
    pages.book = BOOK.replace("{name} backpack", "{name} pack") + "[outputs.more]\n"
    pages.night()
    capsys.readouterr()
    main(["compare", str(pages.output(1)), str(pages.output(2)), "--json", "--report", str(pages.folder / "a.html")])
    found = json.loads(capsys.readouterr().out)
    reworded = {name: own["counts"]["reworded"] for name, own in found["outputs"].items()}
    assert (found["counts"]["reworded"], reworded) == (0, {"title": 6, "meta": 0})
    assert found["settings"][1] == {"name": "outputs", "old": ["meta", "title"], "new": ["meta", "more", "title"]}
    assert "<del>backpack</del>" in (pages.folder / "a.html").read_text()
    blind = pages.folder / "blind.csv"
    main(["review", *map(str, (pages.output(1), pages.output(2), "--input", pages.input, "--output", blind))])
    assert [row["output"] for row in sheets.read(blind)] == ["description"] * 6 + ["title"] * 12 + ["meta"] * 6


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_whatever_comes_and_goes_a_consumer_and_a_back_end_equal_the_night(pages, seed):
    rng, update, everything = random.Random(seed), documented_update(), dict(pages.records)
    copies = {name: ({}, None) for name in ("description", "title", "heading", "meta")}
    values = {"price": ["9.90", "49.90", "N/A"], "stock": ["0", "5"], "name": ["Ada", "N" * 70], "colour": ["red", ""]}
    for _ in range(10):
        pages.book = rng.choice([pages.book, pages.book, BOOK, RENAMED])
        pages.records = {id: record for id, record in everything.items() if rng.random() < 0.9}
        for key in rng.sample(sorted(values), 2):
            rng.choice(list(pages.records.values()))[key] = rng.choice(values[key])
        pages.night(guards=LOST | {"allow_missing_keys": True})
        rows = published(pages.output())
        for id, row in pages.back_end().items():
            for name, own in [("description", row), *row.outputs.items()]:
                issues = rows[id]["issues" if name == "description" else f"{name}_issues"]
                assert (own.description, own.issues) == (rows[id][name], issues)
        for name, (texts, run_id) in copies.items():
            if rng.random() < 0.8:
                copies[name] = texts, update(texts, run_id, pages.output(), name)
                assert texts == {id: row[name] for id, row in rows.items() if row.get(name)}
        verdict, text = rng.choice([("bad", ""), ("good", ""), ("", "Now {price}."), ("", "Cosy.")])
        pages.judge(rng.choice(["description", "meta"]), verdict, text, rng.choice(list(rows)))
