"""An editor's work holds from night to night, and a consumer stays in step."""

import shutil

import pytest

from tests.editing import sheets
from tests.free_model import FREE_MODEL
from tests.pipelines.generate.nights import Crash, crash_after, manifest_of, published, run, write
from tests.pipelines.generate.shop import BOOK, documented_update, live_texts
from treeplan.cli.app import main
from treeplan.editing.seen import Seen
from treeplan.errors import GuardError
from treeplan.pipelines.generate.summary import summarise

BETTER = "A snug place for two."


def state(row):
    return row["description"] or row["status"], row["issues"]


def corrected(shop, text=BETTER, verdict="bad", **record):
    shop.after(**record)
    shop.judge(verdict, text)
    return shop.after()


@pytest.mark.parametrize(
    "change", [{"exported_at": "Tuesday"}, {"exported_at": None}, {"town": "N/A"}, {"closed": "NULL"}, {"extra": "x"}]
)
def test_what_no_text_depends_on_rewrites_no_row_and_sets_nothing_aside(shop, change):
    corrected(shop)
    shop.records["b"] |= change
    assert state(shop.after(**change)) == (BETTER, [])
    assert shop.manifest.counts.carried == 2
    assert shop.night(previous=None)["a"]["description"] == BETTER


@pytest.mark.parametrize("text", [BETTER, ""])
def test_an_override_of_an_unchanged_record_is_not_unpacked(shop, monkeypatch, text):
    corrected(shop, text, town="N/A")
    monkeypatch.delattr(Seen, "read")
    shop.records["a"] |= {"exported_at": "Tuesday", "town": None}
    assert state(shop.night(previous=None, steering={"max_chars": 99})["a"]) == (text or "withdrawn", [])


def test_a_dropped_key_counts_only_where_it_rules_a_phrase_out(shop):
    shop.records["a"] |= {"ranking": ["Ann"], "town": "docks"}
    steering = {"drop_keys": ["town", "nuts"]}
    assert "nut-free" in shop.night(steering=steering)["a"]["description"]
    shop.records["a"]["town"] = "park"
    shop.night(steering=steering)
    assert shop.manifest.counts.carried == 2
    shop.records["a"]["nuts"] = "no"
    assert "nut-free" not in shop.night(steering=steering)["a"]["description"]


@pytest.mark.parametrize("key", ["closed", "nuts"])
def test_a_key_that_is_only_tested_counts(shop, key):
    corrected(shop, verdict="good", ranking=["Ann"])
    row = shop.after(**{key: "yes"})
    assert row["issues"] == [f"stale_override:{key}"] and "nut-free" not in row["description"]


def test_the_value_of_a_key_that_must_only_be_absent_counts_if_it_is_quoted(shop):
    corrected(shop, closed="in May")
    assert (state(shop.after(closed="in June")), shop.manifest.counts.changed) == ((BETTER, []), 0)
    corrected(shop, "It closed in June.")
    assert shop.after(closed="in July")["issues"][-1] == "stale_override:closed"


def test_another_key_counts_where_it_changes_a_keys_company(shop):
    shop.book = BOOK + '[keys.opened]\ncompany = ["kind", "price"]\n'
    corrected(shop, verdict="good")
    assert state(shop.after(extra="x")) == (BETTER, [])
    (shop.edits / "000.csv").unlink()
    shop.book += '[keys.kind]\ncompany = ["price"]\n'
    (shop.edits / "own.csv").write_text("id,description\n")
    corrected(shop, verdict="good", extra=None, exported_at=None)
    assert shop.after(extra="x")["issues"] == ["unsaid:kind", "stale_override:extra"]


def test_a_correction_outlasts_a_number_or_a_date_that_it_does_not_quote(shop):
    corrected(shop)
    assert state(shop.after(price="1349.5")) == state(shop.after(opened="2001-02-03")) == (BETTER, [])


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("Only 1,299.", {"price": "1349"}),
        ("Yours for twelve ninety-nine.", {"price": "1349"}),
        ("Here since 1998.", {"opened": "1998-07-01"}),
        ("Under 1.5k.", {"price": "1600"}),
        ("Built before 2000.", {"opened": "2003-01-01"}),
        (BETTER, {"price": "0"}),
        (BETTER, {"price": "on request"}),
        (BETTER, {"price": "999"}),
        (BETTER, {"price": None}),
        (BETTER, {"kind": "inn"}),
    ],
    ids=["digits", "words", "year", "a bound", "a last year", "zero", "no number", "a test", "absent", "a word"],
)
def test_any_other_change_sets_it_aside_until_the_record_returns(shop, text, change):
    corrected(shop, text, verdict="good")
    before, row = dict(shop.records["a"]), shop.after(**change)
    stale = [issue for issue in row["issues"] if not issue.startswith("unsaid")]
    assert (row["source"], stale) == ("plain", [f"stale_override:{key}" for key in change])
    assert state(shop.after(**before)) == (text, [])


def test_a_bound_that_is_not_passed_holds_but_a_subject_is_no_number(shop):
    corrected(shop, "Under 2,000, with 1,400 seats.", verdict="good", name="1984")
    assert shop.after(price="1600")["source"] == "override"
    assert shop.after(name="2001")["issues"] == ["stale_override:name"]


def test_another_order_of_a_list_sets_it_aside(shop):
    corrected(shop, "Ann won the Cup.", verdict="good", ranking=["Ann", "Bob"])
    assert shop.after(ranking=["Bob", "Ann"])["issues"] == ["stale_override:ranking"]


def test_a_key_in_braces_is_the_records_value_every_night(shop):
    text = "{Name}, a {kind}: {price} {{net}}, as of {exported_at}. {smile} {"
    assert state(corrected(shop, text)) == ("Heron, a pub: 1,299 {net}, as of Monday. {smile} {", [])
    assert state(shop.after(exported_at="Friday")) == ("Heron, a pub: 1,299 {net}, as of Friday. {smile} {", [])
    row = shop.after(name="{price}", kind="<b>inn</b>", price="999")
    assert state(row) == ("{price}, an inn: 999 {net}, as of Friday. {smile} {", [])
    for unusable in None, "N/A", "{{convert|12}}":
        row = shop.after(price=unusable)
        assert row["source"] == "plain" and row["issues"][-1] == "stale_override:price"


def test_braces_work_in_any_table_and_a_slip_is_not_published(shop, capsys):
    (shop.edits / "own.csv").write_text("id,description\na,Now {price}.\nb,Now {prices}.\n")
    rows = shop.night()
    assert (rows["a"]["description"], rows["b"]["issues"]) == ("Now 1,299.", ["stale_override:prices"])
    assert "write {price}" in capsys.readouterr().err


@pytest.mark.parametrize("better", ["", "Heron is 1,299."], ids=["withdrawn", "corrected"])
def test_a_bad_wording_stays_down_whatever_values_fill_it(shop, better):
    corrected(shop, better, town="docks")
    changes = {"price": "20"}, {"kind": "inn"}, {"name": "The Mill"}, {"town": "the park"}, {"town": "Mill St."}
    for change in changes:
        row = shop.after(**change)
        assert (row["status"], row["draft"], row["issues"][0]) == ("withdrawn", None, "bad_wording")
        assert "1 withdrawn" in shop.summary and "marked bad (bad_wording): 1." in shop.summary
    assert shop.night()["a"]["status"] == "withdrawn" and shop.manifest.counts.carried == 2
    shop.book = BOOK.replace('thousands = ","', 'point = ","')
    assert shop.night(keep_text=True)["a"]["status"] == "withdrawn"
    shop.book = BOOK.replace("is a {kind}", "is one fine {kind}")
    assert "is one fine inn" in shop.night()["a"]["description"]


@pytest.mark.parametrize(("verdict", "status"), [("", "withdrawn"), ("good", "ok")])
def test_a_text_that_was_rewritten_is_bad_unless_its_verdict_is_good(shop, verdict, status):
    corrected(shop, "Only 1,299.", verdict)
    assert shop.after(price="20")["status"] == status


def test_a_text_that_was_copied_is_not_bad(shop):
    corrected(shop, shop.after()["description"], verdict="")
    assert "costs 20" in shop.after(price="20")["description"]


def test_a_short_value_blanks_no_word_that_merely_holds_it(shop):
    corrected(shop, "", kind="s")
    shop.book = BOOK.replace("costs", "fetches")
    assert "fetches" in shop.after(name="Egret")["description"]


def test_a_bad_wording_is_not_kept(shop):
    shop.night()
    shop.judge("bad")
    shop.records["a"]["town"] = "docks"
    assert "docks" in shop.night(keep_text=True)["a"]["description"]


def test_every_withdrawal_counts_and_a_good_verdict_lifts_its_own(shop):
    corrected(shop, "")
    assert shop.after(town="docks")["status"] == "ok"
    shop.judge("bad")
    assert shop.after()["status"] == shop.after(town=None)["status"] == "withdrawn"
    shop.judge("good", day=1)
    assert (shop.after()["status"], shop.after(town="docks")["status"]) == ("ok", "withdrawn")
    shop.judge("good")
    assert shop.after()["status"] == "ok"


def test_a_correction_returns_with_its_record_unless_another_took_its_place(shop):
    corrected(shop, "A pub.")
    corrected(shop, "An inn.", kind="inn")
    assert shop.after(kind="pub")["description"] == "A pub."
    corrected(shop, "A pub for 1299.")
    assert shop.after(price="20")["status"] == "withdrawn"


def test_a_verdict_in_any_table_lasts_until_a_later_one_lifts_it(shop):
    (shop.edits / "1.csv").write_text('id,verdict,description\na,bad,\nb,bad,"Near {town}."\n')
    assert live_texts(shop.night()) == {}
    (shop.edits / "2.csv").write_text("id,verdict,description\na,good,\nb,good,\n")
    assert live_texts(shop.night()).keys() == {"a", "b"}


def test_a_text_that_was_typed_over_in_the_sheet_is_still_known(shop):
    shop.night()
    path = shop.judge("bad")
    sheets.save(path, [row | {"text": "No!", "record": ""} for row in sheets.read(path)])
    assert shop.after(price="20")["status"] == "withdrawn"
    shop.after(town="docks")
    path = shop.judge("good")
    sheets.save(path, [row | {"text": "Yes!", "facts": ""} for row in sheets.read(path)])
    assert shop.after(town=None)["status"] == "withdrawn"


def test_free_wording_follows_the_same_rules(tmp_path):
    records = [{"id": id, "name": "Heron", "eatType": "pub", "food": ["French", "Italian"]} for id in "abc"]
    records[0]["food"] = ["French"]

    def night(number, **settings):
        run(FREE_MODEL, write(tmp_path / f"{number}.parquet", records), tmp_path / str(number), **settings)
        return published(tmp_path / str(number))

    assert night(1)["a"]["status"] == "ok"
    path = tmp_path / "sheet.csv"
    main(["review", f"{tmp_path}/1", "--input", f"{tmp_path}/1.parquet", "--output", str(path), "--ids", *"abc"])
    edits = {"verdict": "bad"}, {"description": "Try {name}."}, {"description": "French above all."}
    sheets.save(path, [row | edit for row, edit in zip(sheets.read(path), edits, strict=True)])
    night(2, overrides=[str(path)])
    records[0]["name"] = records[1]["name"] = "Otter"
    records[2]["food"] = ["Italian", "French"]
    rows = night(3, overrides=[str(path)], previous=f"{tmp_path}/2")
    assert [rows["a"]["status"], rows["b"]["description"]] == ["withdrawn", "Try Otter."]
    assert rows["c"]["issues"][-1] == "stale_override:food"


def test_a_night_that_loses_its_overrides_is_stopped(shop, tmp_path):
    corrected(shop, "")
    (empty := tmp_path / "empty").mkdir()
    for overrides in [], [str(empty)]:
        with pytest.raises(GuardError, match=r"(?s)had overrides for 1 ids.*--allow-missing-overrides"):
            shop.night(overrides=overrides)
    (empty / "own.csv").write_text("id,description\nb,Mine.\n")
    assert live_texts(shop.night(overrides=[str(shop.edits), str(empty)])) == {"b": "Mine."}
    with pytest.raises(GuardError, match="had overrides for 2 ids"):
        shop.night(overrides=[str(empty)])
    assert shop.night(overrides=[], guards={"allow_missing_overrides": True})["a"]["status"] == "ok"
    assert shop.night(overrides=[])["a"]["status"] == "ok"


def test_the_last_override_may_be_ended_but_not_many_at_once(shop):
    def night(count):
        (shop.edits / "own.csv").write_text("id,description\n" + "".join(f"{id},Mine.\n" for id in range(count)))
        shop.night()

    for count in 1, 0, 10:
        night(count)
    with pytest.raises(GuardError, match="had overrides for 10 ids"):
        night(0)


def test_the_manuals_consumer_survives_a_backfill_and_a_rerun(shop):
    shop.night(1)
    heron, otter = shop.records["a"], shop.records["b"]
    third = shop.night(3)
    shop.records = {"a": heron | {"price": "20"}, "b": otter, "c": otter | {"id": "c"}}
    second = shop.night(2)
    shop.records = {"a": heron, "b": otter | {"price": "30"}}
    fourth = shop.night(4)
    assert shop.manifest.previous_run_id == manifest_of(shop.output(3))["run_id"]

    update, copy, applied = documented_update(), {}, None
    for day, rows in enumerate([published(shop.output(1)), second, third, fourth], 1):
        applied = update(copy, applied, shop.output(day))
        assert copy == live_texts(rows)
    shutil.rmtree(shop.output(4))
    shop.records["b"] = otter
    shop.night(4)
    fifth = shop.night(5)
    update(copy, applied, shop.output(5))
    assert copy == live_texts(fifth)


def test_the_summary_counts_kept_texts_and_those_that_lack_something(night, records, tmp_path):
    def keep(workers=None):
        return night(write(tmp_path / "2.parquet", records), tmp_path / "2", workers, **settings)

    settings = {"previous": str(tmp_path / "1"), "keep_text": True, "steering": {"require": ["name"]}}
    night(write(tmp_path / "1.parquet", records), tmp_path / "1")
    for record in [record for record in records if not record["near"]][:3]:
        record["near"] = "Ely Abbey"
    next(record for record in records if record["near"] not in (None, "Ely Abbey"))["name"] = "Heron"
    with pytest.raises(Crash):
        keep(crash_after(2))
    said = summarise(keep(), "")
    assert "1 generated, 39 kept, 0 carried" in said and "can now be said (left_out): 3." in said


def test_the_search_counts_only_in_free_wording(night, table, tmp_path):
    night(table, tmp_path / "1")
    assert night(table, tmp_path / "2", previous=str(tmp_path / "1"), search={"beams": 2}).counts.carried == 40
