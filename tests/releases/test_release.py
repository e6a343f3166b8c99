"""What each release stored still opens, and what it named is still there. A release's folder is never edited."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import treeplan
from tests.pipelines.generate.nights import manifest_of, published, run, staged
from tests.releases.surface import public_surface
from treeplan.cli.app import main
from treeplan.contracts.output import output_schema
from treeplan.pipelines.generate.commit import read_output


def night(release, input, output, **settings):
    return run(release / "model", release / input, release / output, search={}, **settings)


def test_no_public_name_is_gone(release):
    assert set(json.loads((release / "surface.json").read_text())) - set(public_surface()) == set()


def test_its_model_writes_the_rows_that_it_wrote(release):
    night(release, "records.parquet", "again")
    again = published(release / "again")
    for id, row in published(release / "night").items():
        row |= {"score": row["score"] and pytest.approx(row["score"], abs=1e-4), "run_id": again[id]["run_id"]}
        assert row.items() <= again[id].items()


def test_its_night_is_carried_whole(release):
    counts = night(release, "records.parquet", "next", previous=str(release / "night")).counts
    assert (counts.carried, counts.generated, counts.rejected) == (79, 1, 1)
    carried = published(release / "next")
    assert all(row.items() <= carried[id].items() for id, row in published(release / "night").items() if row["plan"])
    assert {(row["status"] == "rejected", row["source"]) for row in carried.values()} == {
        (False, "model"),
        (True, None),
    }


@pytest.mark.slow
def test_its_interrupted_night_finishes_with_what_was_staged(release):
    output = release / "interrupted-night"
    before = pq.read_table(staged(output)).to_pylist()
    night(release, "more-records.parquet", output, previous=str(release / "night"))
    rows, records = published(output), pq.read_table(release / "more-records.parquet").to_pylist()
    assert 0 < manifest_of(output)["resumed"] == len(before) < len(records) == len(rows)
    assert all(row.items() <= rows[row["id"]].items() for row in before)
    assert all(pq.read_schema(file) == output_schema(pa.string()) for file in output.glob("*.parquet"))
    assert all(row["source"] == (None if row["status"] == "rejected" else "model") for row in rows.values())
    assert len(read_output(str(output))) == len(rows)
    expected = treeplan.load(release / "model").describe(sample := records[::23])
    assert [rows[record["id"]]["description"] for record in sample] == [row.description for row in expected]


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
