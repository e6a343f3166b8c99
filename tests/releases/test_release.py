"""What each release stored still opens, and what it named is still there. A release's folder is never edited."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.editing import sheets
from tests.pipelines.generate.nights import manifest_of, published, run, snapshot, staged, texts, write
from tests.pipelines.generate.shop import documented_update, live_texts
from tests.releases.surface import public_surface
from treeplan.cli.app import main
from treeplan.contracts.output import output_schema
from treeplan.errors import GuardError, UsageError
from treeplan.pipelines.generate.commit import read_output


def night(release, input, output, **settings):
    return run(release / "model", release / input, release / output, search={}, **settings)


def test_no_public_name_is_gone(release):
    assert set(json.loads((release / "surface.json").read_text())) - set(public_surface()) == set()


def without(row, *columns):
    return {name: cell for name, cell in row.items() if name not in columns}


def assert_same_rows(old_folder, new_folder):
    old, new = published(old_folder), published(new_folder)
    assert old.keys() == new.keys()
    for id, row in old.items():
        row |= {"score": row["score"] and pytest.approx(row["score"], abs=1e-4)}
        assert without(row, "fingerprint", "run_id", "tree").items() <= new[id].items()


def test_its_model_writes_the_rows_that_it_wrote(release):
    night(release, "records.parquet", "again")
    assert_same_rows(release / "night", release / "again")


def test_the_night_after_its_own_changes_no_text_and_the_next_is_carried(release):
    first = night(release, "records.parquet", "next", previous=str(release / "night"))
    assert (first.counts.changed, first.counts.removed) == (0, 0)
    assert first.previous_run_id == manifest_of(release / "night")["run_id"]
    counts = night(release, "records.parquet", "later", previous=str(release / "next")).counts
    assert (counts.carried, counts.generated, counts.rejected) == (79, 1, 1)


def test_its_texts_are_kept(release):
    counts = night(release, "records.parquet", "next", previous=str(release / "night"), keep_text=True).counts
    old, new = published(release / "night"), published(release / "next")
    assert 0 < counts.kept == counts.ok == manifest_of(release / "night")["counts"]["ok"]
    for id in (id for id, row in old.items() if row["description"]):
        assert without(old[id], "fingerprint", "source").items() <= new[id].items()


def as_committed_here(release, name):
    """A manifest names its input by path and time of change, which a copy does not keep."""
    manifest, input = manifest_of(release / name), release / "records.parquet"
    manifest["inputs"][0] |= {"path": str(input), "version": str(input.stat().st_mtime)}
    (release / name / "_manifest.json").write_text(json.dumps(manifest))
    return manifest


def test_its_committed_night_can_be_run_again(release):
    manifest, before = as_committed_here(release, "night"), snapshot(release / "night")
    assert night(release, "records.parquet", "night").run_id == manifest["run_id"]
    assert snapshot(release / "night") == before


@pytest.mark.slow
def test_its_interrupted_night_finishes_with_the_texts_that_were_staged(release):
    output = release / "interrupted-night"
    before = pq.read_table(staged(output)).to_pylist()
    night(release, "more-records.parquet", output, previous=str(release / "night"))
    rows, records = published(output), pq.read_table(release / "more-records.parquet").to_pylist()
    assert 0 < len(before) < len(records) == len(rows) and not (output / "_staging").exists()
    assert all(
        without(row, "fingerprint", "run_id", "score", "tree").items() <= rows[row["id"]].items() for row in before
    )
    assert all(pq.read_schema(file) == output_schema(pa.string()) for file in output.glob("*.parquet"))
    assert len(read_output(str(output))) == len(rows)


@pytest.fixture
def edited(tmp_path):
    """A copy of the release that has sheets of format 1."""
    return Path(shutil.copytree(Path(__file__).parent / "730f5d1", tmp_path / "release"))


def test_its_sheets_give_the_rows_that_they_gave(edited):
    overrides = [str(edited / "edits")]
    night(edited, "records.parquet", "again", overrides=overrides)
    assert_same_rows(edited / "overridden-night", edited / "again")
    night(edited, "records.parquet", "edited", overrides=overrides, phrases=str(edited / "edited.toml"))
    assert texts(edited / "edited") == texts(edited / "edited-night")
    with pytest.raises(GuardError, match="--allow-missing-overrides"):
        night(edited, "records.parquet", "next", previous=str(edited / "overridden-night"))


def test_its_night_with_overrides_can_be_run_again_with_just_those(edited):
    manifest, overrides = as_committed_here(edited, "overridden-night"), [str(edited / "edits")]
    assert night(edited, "records.parquet", "overridden-night", overrides=overrides).run_id == manifest["run_id"]
    (edited / "edits/3.csv").write_text("id,description\nr0000003,Another text.\n")
    with pytest.raises(UsageError, match=r"other settings \(overrides\)"):
        night(edited, "records.parquet", "overridden-night", overrides=overrides)


def test_its_night_with_a_phrasebook_can_be_run_again_with_just_that(edited):
    manifest, book = as_committed_here(edited, "edited-night"), edited / "edited.toml"
    settings = {"overrides": [str(edited / "edits")], "phrases": str(book)}
    assert night(edited, "records.parquet", "edited-night", **settings).run_id == manifest["run_id"]
    book.write_text(book.read_text().replace("is a", "is one"))
    with pytest.raises(UsageError, match=r"other settings \(phrases\)"):
        night(edited, "records.parquet", "edited-night", **settings)


def test_the_phrases_of_its_edited_night_can_be_reviewed(edited, capsys):
    model = "--model", edited / "model", "--phrases", edited / "edited.toml"
    flags = "--input", edited / "records.parquet", "--output", edited / "sheet.csv", "--sample", "phrases"
    main(["review", *map(str, (edited / "edited-night", *model, *flags))])
    assert "rows show all" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("keep_text", [False, True])
def test_the_feed_of_its_interrupted_night_is_right(edited, keep_text):
    previous, output = edited / "night", edited / "interrupted-night"
    night(edited, "more-records.parquet", output, previous=str(previous), keep_text=keep_text)
    copy = live_texts(published(previous))
    documented_update()(copy, manifest_of(previous)["run_id"], output)
    assert copy == live_texts(published(output))


@pytest.mark.parametrize("typed_over", [{}, {"record": ""}, {"text": "No!"}])
def test_a_wording_that_its_sheet_marks_bad_stays_down(edited, typed_over):
    rows = sheets.read(edited / "edits/2.csv")
    path = sheets.save(edited / "sheet.csv", [row | typed_over for row in rows])
    records = pq.read_table(edited / "records.parquet").to_pylist()
    write(edited / "renamed.parquet", [record | {"name": record["name"] and "Heron"} for record in records])
    night(edited, "renamed.parquet", "next", overrides=[str(path)])
    found = published(edited / "next")
    assert [found[row["id"]]["status"] for row in rows] == [
        "withdrawn" if row["verdict"] == "bad" else "ok" for row in rows
    ]


def test_exit_statuses(release, capsys):
    def status(*argv):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, argv)))
        return ended.value.code

    pairs = "--input", release / "pairs.parquet", "--model", release / "model"
    assert status("evaluate", *pairs, "--json", "--min", "bleu=100") == 3
    scores = {"rows", "references", "skipped", "bleu", "rouge_l", "rouge_4", "parent", "ok", "counts", "bleu_signature"}
    assert scores <= json.loads(capsys.readouterr().out).keys()
    assert status("describe", "name=Heron", "--model", release / "missing") == 2
    assert status("generate", *pairs, "--output", release / "night") == 2
    assert status("generate", "--no-such-flag") == 2


def test_its_night_with_kinds_can_be_reviewed_from_a_copy_of_the_input(edited, capsys):
    model = "--model", edited / "model", "--phrases", edited / "edited.toml"
    flags = "--input", edited / "records.parquet", "--output", edited / "sheet.csv"
    main(["review", *map(str, (edited / "edited-night", *model, *flags))])
    assert manifest_of(edited / "edited-night")["model"]["has_kinds"]
    assert len(sheets.read(edited / "sheet.csv")) > 20 and "left out" not in capsys.readouterr().err
