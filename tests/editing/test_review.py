import json
import random
import shutil
from itertools import combinations

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.editing import sheets
from tests.pipelines.generate.nights import manifest_of, published, restaurants, run, write
from treeplan.editing.filled import read_filled
from treeplan.editing.model_view import ModelView
from treeplan.editing.overrides import read_overrides
from treeplan.editing.seen import Seen
from treeplan.editing.verdicts import sign_test, wilson
from treeplan.inference.card import read_card
from treeplan.records.infobox import canonical_key
from treeplan.records.python import read_values
from treeplan.reports.cover import cover

pytestmark = pytest.mark.slow


@pytest.fixture
def draw(treeplan, nights, tmp_path):
    """Writes a sheet, and returns its path."""

    def sheet(*flags, outputs=(nights.old,), input=nights.input, ending=".csv"):
        path = tmp_path / f"sheet-{len(list(tmp_path.iterdir()))}{ending}"
        sheet.notes = treeplan("review", *outputs, "--input", input, "--output", path, *flags).err
        return path

    return sheet


def ids_of(path):
    return next(read_filled([str(path)], print)).rows["id"].to_pylist()


def overrides(path, id_type=None, note=print):
    rows = read_overrides([str(path)], id_type or pa.string(), note).to_pylist()
    return {row["id"]: row["description"] for row in rows if row["description"] or row["good"] is False}


def ok_texts(rows):
    return {id: row["description"] for id, row in rows.items() if row["status"] == "ok"}


@pytest.mark.parametrize("ending", [".csv", ".xlsx"])
def test_texts_and_ids_survive_a_spreadsheet(draw, nights, ending):
    path, texts = draw(ending=ending), ok_texts(nights.rows[nights.old])
    assert {text[0] for text in texts.values()} >= set("=+-@'")
    assert overrides(path) == {}  # Though every record has a "description" and a bad "verdict".
    rows = sheets.read(path)
    assert all("description: =2+2" in row["not used by the model"] for row in rows)
    if ending == ".csv":
        rows = [{name: sheets.as_excel_reads(cell) for name, cell in row.items()} for row in rows]
    else:
        assert {cell.data_type for row in openpyxl.load_workbook(path).active for cell in row if cell.value} == {"s"}
    sheets.save(path, [row | {"description": row["text"]} for row in reversed(rows)], delimiter=";")
    assert overrides(path) == texts


@pytest.mark.parametrize(
    ("ending", "format", "text"), [(".xlsx", "t2", "'=x"), (".xlsx", "t1", "=x"), (".csv", "t2", "=x")]
)
def test_an_apostrophe_is_taken_off_only_where_one_is_put_on(draw, ending, format, text):
    [row] = sheets.read(path := draw("--ids", "r0000030", ending=ending))
    row |= {"description": "'=x", "facts": "", "ticket": format + row["ticket"][2:]}
    assert overrides(sheets.save(path, [row])) == {"r0000030": text}


@pytest.mark.parametrize(("drawn", "saved"), [(".csv", ".xlsx"), (".xlsx", ".csv")])
def test_a_copied_text_keeps_its_start_in_a_sheet_that_is_saved_the_other_way(draw, nights, drawn, saved):
    path = draw(ending=drawn)
    rows = [row | {"description": row["text"]} for row in sheets.read(path)]
    found = overrides(sheets.save(path.with_suffix(saved), rows))
    assert all(found[id][:6] == text[:6] for id, text in ok_texts(nights.rows[nights.old]).items())


def test_the_sheet_has_each_record_and_its_facts(draw, nights):
    path, records = draw("--held", 5), {record["id"]: record for record in nights.records}
    rows, ids, keys = sheets.read(path), ids_of(path), read_card("restaurants").keys
    assert sorted(ids) == sorted(records)
    for id, row in zip(ids, rows, strict=True):
        stored, shown = nights.rows[nights.old][id], dict(pair.split(": ", 1) for pair in row["record"].split(" | "))
        assert shown == {key: value for key, value in list(records[id].items())[1:-3] if value}
        assert row["note"].startswith("held: missing:name") == (stored["status"] == "held")
        seen = Seen.read(row["facts"])
        assert (dict(seen.record), seen.text) == (shown, stored["description"] or stored["draft"])
        assert {*seen.absent} == keys - set(map(canonical_key, shown))


def test_a_damaged_id_is_restored_or_refused_and_never_lands_on_another_row(draw, treeplan):
    path = draw("--ids", "007", "1234567890123456789")
    bond, long = (row | {"description": "Mine."} for row in sheets.read(path))
    assert overrides(sheets.save(path, [bond | {"id": "7"}])) == {"007": "Mine."}
    for id in "1.23457E+18", "1234567890123456788", "007":
        sheets.save(path, [bond, long | {"id": id}])
        treeplan("review", "--verdicts", path, fails=f"Row 2 below the header of {path} (id '{id}') does not fit")
    sheets.save(path, [bond, long | {"id": "mine", "ticket": "", "facts": ""}])
    assert overrides(path) == {"007": "Mine.", "mine": "Mine."}
    sheets.save(path, [{"id": row["id"], "description": "Mine."} for row in (bond, long)])
    assert overrides(path) == {"007": "Mine.", "1234567890123456789": "Mine."}


def test_integer_ids_of_19_digits(draw, tmp_path):
    ids = [2**63 - 1, 2**63 - 2, -5]
    input = write(tmp_path / "in.parquet", [row | {"id": id} for id, row in zip(ids, restaurants(3), strict=True)])
    run("restaurants", input, tmp_path / "out")
    for ending in ".csv", ".xlsx":
        path = draw(outputs=[tmp_path / "out"], input=input, ending=ending)
        seen = sheets.as_excel_reads if ending == ".csv" else str
        sheets.save(path, [row | {"id": seen(row["id"]), "verdict": "Bad"} for row in sheets.read(path)])
        assert overrides(path, pa.int64()) == dict.fromkeys(ids)


def test_a_text_that_was_edited_in_place_is_pointed_out(draw):
    path, notes = draw("--rows", 2), []
    first, second = sheets.read(path)
    assert overrides(sheets.save(path, [first, second | {"text": "Better."}]), note=notes.append) == {}
    assert 'the column "text" was changed in 1 of the rows' in notes[0]


def test_a_sample_depends_on_the_seed_and_not_on_the_order_of_rows(draw, nights, tmp_path):
    copy = shutil.copytree(nights.old, tmp_path / "copy")
    for file in copy.glob("*.parquet"):
        pq.write_table(pq.read_table(file).sort_by("description"), file)
    first = ids_of(draw("--rows", 10))
    assert ids_of(draw("--rows", 20, outputs=[copy]))[:10] == first != ids_of(draw("--rows", 10, "--seed", 1))


def test_overridden_rows_are_drawn_only_when_asked_for(draw, nights, tmp_path):
    path, output = draw("--ids", "007", "7", "3-4"), tmp_path / "out"
    edits = {"verdict": "good", "description": "Stale."}, {"description": "Mine."}, {"verdict": "bad"}
    sheets.save(path, [row | edit for row, edit in zip(sheets.read(path), edits, strict=True)])
    input = write(tmp_path / "later.parquet", [nights.records[0] | {"food": "Thai"}, *nights.records[1:8]])
    run("restaurants", input, output, overrides=[str(path)])
    assert set(ids_of(draw(outputs=[output], input=input))) == published(output).keys() - {"7", "3-4"}
    for each in input, shutil.copy(input, tmp_path / "copy.parquet"):
        rows = sheets.read(draw("--stale", 5, "--ids", "7", "3-4", outputs=[output], input=each))
        assert [row["note"] for row in rows] == ["stale_override:food", "override", "withdrawn"]
        assert "Thai" in rows[0]["text"] and [row["text"] for row in rows[1:]] == ["Mine.", ""]


def test_a_few_rows_show_every_phrase(draw, nights):
    view, records = ModelView(read_card("restaurants")), {row["id"]: row for row in nights.records}

    def phrases(id):
        return set(view.phrases_in(nights.rows[nights.old][id]["description"], *read_values([records[id]])))

    in_use = set().union(*map(phrases, ok_texts(nights.rows[nights.old])))
    path = draw("--sample", "phrases")
    shown = list(map(phrases, ids_of(path)))
    assert set().union(*shown) == in_use and f"all {len(in_use)} phrases" in draw.notes
    assert all(set().union(*rest) != in_use for rest in combinations(shown, len(shown) - 1))
    assert sorted(say for row in sheets.read(path) for say in row["note"].split(" | ")) == sorted(in_use)
    assert len(ids_of(draw("--sample", "phrases", "--rows", 2))) == 2 and "commonest" in draw.notes


def test_the_phrases_of_an_edited_phrasebook(draw, treeplan, nights, tmp_path):
    flags = "--sample", "phrases"
    treeplan("review", nights.new, "--input", nights.input, "--output", tmp_path / "a.csv", *flags, fails="--phrases")
    rows = sheets.read(draw(*flags, "--phrases", nights.phrases, outputs=[nights.new]))
    assert any("cooks {food} dishes" in row["note"] for row in rows)


def test_the_phrases_of_a_steered_night_whose_model_has_moved(draw, treeplan, nights, tmp_path):
    output, steering = tmp_path / "out", {"ban": ["and"], "max_chars": 90, "require": ["name"], "drop_keys": ["near"]}
    run("restaurants", nights.input, output, steering=steering)
    manifest = manifest_of(output)
    manifest["model"]["path"] = str(tmp_path / "gone")
    (output / "_manifest.json").write_text(json.dumps(manifest))
    without, usual = (sheets.read(draw("--ids", "7", outputs=[each]))[0] for each in (output, nights.old))
    assert Seen.read(without["facts"])[:2] == Seen.read(usual["facts"])[:2]
    flags = "--sample", "phrases"
    treeplan("review", output, "--input", nights.input, "--output", tmp_path / "a.csv", *flags, fails="--model")
    draw(*flags, "--model", "restaurants", outputs=[output])
    assert "show all" in draw.notes and "left out" not in draw.notes


def test_a_cover_is_whole_and_nearly_the_smallest():
    rng = random.Random(0)
    for _ in range(100):
        sets = [frozenset(rng.sample("abcdefghijkl", rng.randint(0, 5))) for _ in range(10)]
        items = set().union(*sets)
        chosen = cover(sets, dict.fromkeys(items, 1))
        assert set().union(*(sets[place] for place in chosen)) == items
        assert all(set().union(*fewer) != items for fewer in combinations(sets, len(chosen) - 2))


def test_rows_whose_record_has_changed_are_left_out(draw, treeplan, nights, tmp_path):
    everyone = set(ids_of(draw()))
    assert set(ids_of(draw(input=shutil.copy(nights.input, tmp_path)))) == everyone and not draw.notes
    gone, changed, *rest = nights.records
    input = write(tmp_path / "later.parquet", [row | {"verdict": "x"} for row in rest] + [changed | {"near": "X"}])
    for output in nights.old, nights.new:
        assert set(ids_of(draw(input=input, outputs=[output]))) == set(ok_texts(nights.rows[output])) - {"007", "7"}
        assert "2 of the 60 texts" in draw.notes
    flags = "review", nights.old, "--output", tmp_path / "a.csv", "--input"
    treeplan(*flags, input, "--ids", gone["id"], fails="has changed since")
    treeplan(*flags, write(input, [row | {"food": "X"} for row in rest]), fails=f"that night ({nights.input})")


def test_the_input_is_read_as_the_job_read_it(draw, tmp_path):
    """With a partition key that texts state, one that they do not, and bytes under a key that the model lacks."""
    rows = [{"id": id, "attributes": {"name": f"Bar {id}", "food": "Thai", "shape": b"\xff"}} for id in (1, 2)]
    write(tmp_path / "in" / "dt=1" / "area=riverside" / "part.parquet", rows)
    run("restaurants", tmp_path / "in", tmp_path / "out")
    facts = read_values([{"name": "Bar 2", "food": "Thai", "area": "riverside"}])
    for input in tmp_path / "in", shutil.copytree(tmp_path / "in", tmp_path / "copy"):
        [row] = sheets.read(draw("--ids", 2, outputs=[tmp_path / "out"], input=input))
        assert row["record"] == "name: Bar 2 | food: Thai | area: riverside"
        assert [Seen.read(row["facts"]).record] == list(facts)


def test_verdicts_come_back_as_a_share(draw, treeplan):
    path = draw("--rows", 12, "--held", 2, ending=".xlsx")
    treeplan("review", "--verdicts", path, fails="No row has a verdict")
    edits = [{"verdict": "good"}] * 8 + [{"verdict": "No"}, {"description": "Better."}, {}, {}, {"verdict": "ok"}, {}]
    sheets.save(path, [row | edit for row, edit in zip(sheets.read(path), edits, strict=True)])
    sample, held = json.loads(treeplan("review", "--verdicts", path, path, "--json").out)["shares"]
    assert [sample[name] for name in ("sample", "good", "bad", "unjudged", "share")] == ["random", 8, 2, 2, 0.8]
    assert sample["interval"] == pytest.approx([0.4902, 0.9433], abs=1e-4)
    assert (held["sample"], held["good"], held["interval"]) == ("held", 1, None)
    assert "49.0% to 94.3%" in treeplan("review", "--verdicts", path).out


def test_known_statistics():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe, 1998.
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert (sign_test(8, 2), sign_test(0, 0), sign_test(3000, 3000)) == (112 / 1024, 1, 1)


def test_a_blind_sheet_hides_whose_text_it_shows_until_it_is_read_back(draw, treeplan, nights):
    old, new = (ok_texts(nights.rows[output]) for output in (nights.old, nights.new))
    path = draw(outputs=[nights.old, nights.new])
    rows, ids, differing = sheets.read(path), ids_of(path), {id for id in new if old[id] != new[id]}
    assert len(rows) == len(new) + len(differing) and len(differing) > 10
    # Naming the outputs the other way round changes nothing that an editor can read.
    swapped = sheets.read(draw(outputs=[nights.new, nights.old]))
    assert [row | {"ticket": ""} for row in swapped] == [row | {"ticket": ""} for row in rows]
    assert len({row["ticket"].rpartition("-")[0] for row in rows}) == 1
    firsts = [rows[ids.index(id)]["text"].endswith(old[id]) for id in differing]
    assert 0 < sum(firsts) < len(firsts)

    for id, row in zip(ids, rows, strict=True):
        row["verdict"] = "good" if row["text"].endswith(new[id]) else "bad"
    sheets.save(path, rows)
    for named in (), (nights.new, nights.old):
        tallied = json.loads(treeplan("review", *named, "--verdicts", path, "--json").out)
        assert [(each["good"], each["bad"]) for each in tallied["shares"]] == [
            (len(new) - len(differing), len(differing)),
            (len(new), 0),
        ]
        assert tallied["pairs"][0]["only_good"] == [0, len(differing)] and tallied["pairs"][0]["p"] < 0.01
    assert tallied["shares"][0]["output"] == str(nights.old)
    assert overrides(path) == {id: new[id] for id in differing}


def test_both_rows_of_an_id_make_one_override(draw, treeplan, nights):
    path = draw(outputs=[nights.old, nights.new])
    rows, ids = sheets.read(path), ids_of(path)
    id = next(id for id in ids if ids.count(id) == 2)
    first, second = (row for each, row in zip(ids, rows, strict=True) if each == id)
    good, bad, mine = {"verdict": "good"}, {"verdict": "bad"}, {"description": "Mine."}
    for one, other, expected in [
        (good, good, {}),
        (good, {}, {}),
        (bad, bad, {id: None}),
        ({}, bad, {id: None}),
        (bad, good | {"text": "Damaged?"}, {id: None}),
        (bad, mine, {id: "Mine."}),
        (good, bad | mine, {id: "Mine."}),
        (mine, mine, {id: "Mine."}),
    ]:
        assert overrides(sheets.save(path, [first | one, second | other])) == expected
    for twice, said in ([first | mine, second | {"description": "Yours."}], "two better"), ([first] * 2, "than once"):
        with pytest.raises(ValueError, match=said):
            overrides(sheets.save(path, twice))


def test_a_night_of_an_earlier_release(draw, treeplan, release, tmp_path):
    flags = {"outputs": [release / "night"], "input": release / "records.parquet"}
    manifest = manifest_of(release / "night")
    manifest["model"]["path"] = str(tmp_path / "gone")
    (release / "night" / "_manifest.json").write_text(json.dumps(manifest))
    texts = {str(id): text for id, text in ok_texts(published(release / "night")).items()}
    for model in (), ("--model", release / "model"):
        path = draw(*model, **flags)
        assert dict(zip(ids_of(path), (row["text"] for row in sheets.read(path)), strict=True)) == texts
        assert ("--model names its new place" in draw.notes) == (not model and manifest["format_version"] == 1)
    assert len(ids_of(draw("--sample", "phrases", "--model", release / "model", **flags))) < len(texts)
    wrong = "--input", flags["input"], "--output", tmp_path / "a.csv", "--model", "restaurants"
    treeplan("review", release / "night", *wrong, fails="is not the model that wrote")


def test_bad_usage(draw, treeplan, nights, tmp_path):
    flags = "--input", nights.input, "--output", tmp_path / "a.csv"
    for arguments, said in [
        ((nights.old,), "--input and --output"),
        ((nights.old, *flags[:3], draw()), "may hold an editor's work"),
        ((nights.old, *flags[:3], "a.parquet"), ".xlsx or .csv"),
        ((tmp_path, *flags), "not an output"),
        ((nights.old, nights.old, *flags), "the same output"),
        ((nights.old, nights.new, *flags, "--held", 1), "random sample"),
        ((nights.old, *flags, "--rows", -1), "--rows cannot be"),
        ((nights.old, *flags, "--rows", 0), "no such row"),
        ((nights.old, *flags, "--ids", "07"), "no row with the id '07'"),
    ]:
        treeplan("review", *arguments, fails=said)
    assert not (tmp_path / "a.csv").exists()
