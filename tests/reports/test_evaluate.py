import json
import subprocess
import sys

import pyarrow as pa
import pytest

from tests.records.files import write
from tests.reports.page import HOSTILE, Page
from treeplan.cli.app import main
from treeplan.demo.catalogue import make_restaurants

TEXTS = ["Aromi is a pub by the river.", "Cotto is a cafe in the centre.", "Strada is a bar near the park."]


@pytest.fixture
def records(tmp_path):
    columns = {"id": [1, 2, 3, 4], "name": ["Aromi", "Cotto", "Strada", "Unscored"], "text": [*TEXTS, None]}
    return write(tmp_path / "records.parquet", columns)


@pytest.fixture
def evaluate(capsys):
    def run(*flags):
        main(["evaluate", "--json", *map(str, flags)])
        return json.loads(capsys.readouterr().out)

    return run


def refusal(capsys, *flags):
    with pytest.raises(SystemExit) as exit:
        main(["evaluate", *map(str, flags)])
    return exit.value.code, capsys.readouterr()


def test_predictions_score_alike_in_every_format(tmp_path, records, evaluate):
    rows = list(enumerate(TEXTS, 1))[::-1]
    (tmp_path / "p.csv").write_text("id,description\n" + "".join(f"{id},{text}\n" for id, text in rows))
    (tmp_path / "p.tsv").write_text("record\toutput\n" + "".join(f"{id}\t{text}\n" for id, text in rows))
    (tmp_path / "p.jsonl").write_text("\n".join(json.dumps({"id": id, "description": text}) for id, text in rows))
    write(tmp_path / "out" / "part.parquet", {"id": [1, 2, 3], "description": TEXTS})
    write(tmp_path / "out" / "_meta" / "removed.parquet", {"id": [9]})
    for name in ("p.csv", "p.tsv", "p.jsonl", "out", "out/part.parquet"):
        scores = evaluate("--input", records, "--predictions", tmp_path / name)
        assert (scores["rows"], scores["skipped"]) == (3, 1)
        assert [scores[name] for name in ("bleu", "rouge_l", "rouge_4", "parent")] == pytest.approx([100] * 4)


def test_a_held_row_is_scored_by_its_draft_and_a_rejected_row_as_empty(tmp_path, records, evaluate):
    columns = {"id": [1, 2, 3], "description": [TEXTS[0], None, None], "draft": [None, TEXTS[1], None]}
    scores = evaluate("--input", records, "--predictions", write(tmp_path / "p.parquet", columns))
    assert scores["counts"] == {"ok": 1, "held": 1, "rejected": 1}
    assert (scores["rouge_l"], scores["ok"]) == pytest.approx((200 / 3, 100 / 3))


def test_a_jobs_output_brings_its_issues_and_spans_to_the_report(tmp_path, records, evaluate):
    said = {"plan": ["name"], "mentioned": ["name"], "spans": [{"start": 0, "end": 5, "key": "name"}]}
    rows = [
        {"id": 1, "status": "ok", "description": TEXTS[0], "issues": ["truncated:name"], **said},
        {"id": 2, "status": "held", "draft": TEXTS[1], "issues": ["unsupported:area", "unsupported:near"], **said},
        {"id": 3, "status": "rejected", "issues": ["too_large"]},
    ]
    write(tmp_path / "out" / "part.parquet", pa.Table.from_struct_array(pa.array(rows)))
    evaluate("--input", records, "--predictions", tmp_path / "out", "--report", tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    words = " ".join(page.text.split())
    assert "held unsupported 1 33.3% area (1), near (1) rejected too_large 1 33.3%" in words
    assert "name366.7%66.7%" in words
    assert page.tags.count("mark") == 2


def test_equal_records_are_one_row_under_any_of_their_ids(tmp_path, evaluate):
    records = write(tmp_path / "in.parquet", {"key": ["a", "b"], "name": ["Aromi"] * 2, "gold": TEXTS[:2]})
    predictions = write(tmp_path / "p.parquet", {"id": ["b"], "description": TEXTS[:1]})
    scores = evaluate("--input", records, "--predictions", predictions, "--id-column", "key", "--text-column", "gold")
    assert (scores["rows"], scores["references"], round(scores["bleu"])) == (1, 2, 100)


@pytest.mark.parametrize(
    ("columns", "flags", "said"),
    [
        ({"id": [1, 2], "description": TEXTS[:2]}, [], "no prediction for 1 of the 3 records"),
        ({"id": [1, 1, 2], "description": TEXTS}, [], "different texts for the id 1"),
        ({"id": [1, 2, 3], "text": TEXTS}, [], "id and description"),
        ({"id": [1, 2, 3], "description": TEXTS}, ["--min", "meteor=3"], "--min cannot be"),
        ({"id": [1, 2, 3], "description": TEXTS}, ["--min", "bleu=nan"], "--min cannot be"),
        ({"id": [1, 2, 3], "description": TEXTS}, ["--report", "records.parquet"], ".html"),
        ({"id": [1, 2, 3], "description": TEXTS}, ["--model", "restaurants"], "one of"),
    ],
)
def test_bad_usage_exits_2(tmp_path, records, capsys, columns, flags, said):
    predictions = write(tmp_path / "p.parquet", columns)
    status, printed = refusal(capsys, "--input", records, "--predictions", predictions, *flags)
    assert status == 2
    assert said in printed.err


def test_a_minimum_exits_3_after_the_scores_and_the_report(tmp_path, records, evaluate, capsys):
    predictions = write(tmp_path / "p.parquet", {"id": [1, 2, 3], "description": [HOSTILE, *TEXTS[1:]]})
    flags = ["--input", records, "--predictions", predictions, "--min", "ok=100"]
    assert evaluate(*flags, "--min", "ROUGE-L=60")["rouge_l"] < 90
    status, printed = refusal(capsys, *flags, "--min", "rouge_l=90", "--report", tmp_path / "report.html")
    assert status == 3
    assert "ROUGE-L" in printed.out and "below the minimum of 90" in printed.err
    page = Page(tmp_path / "report.html")
    page.assert_inert()
    assert HOSTILE in page.text


def test_a_models_report_has_every_part(tmp_path, evaluate):
    rows = [{"id": "x", "name": HOSTILE, "food": "French", HOSTILE: "key", "text": ["No."]}, {"id": "y", "text": ["A"]}]
    rows += make_restaurants(30, references=2)
    records = write(tmp_path / "in.parquet", pa.Table.from_struct_array(pa.array(rows)))
    scores = evaluate("--input", records, "--model", "restaurants", "--report", tmp_path / "report.html")
    assert scores["rows"] == 32 and scores["counts"]["rejected"] == 1 and scores["bleu"] > 20
    page = Page(tmp_path / "report.html")
    page.assert_inert()
    for part in ("gold order", "empty", "Coverage by key", "Unseen values", "Validation BLEU", "at random", HOSTILE):
        assert part in page.text
    assert "mark" in page.tags


def test_scoring_predictions_needs_neither_ray_nor_torch(tmp_path, records):
    predictions = write(tmp_path / "p.parquet", {"id": [1, 2, 3], "description": TEXTS})
    program = (
        "import sys; from treeplan.cli.app import main; main(sys.argv[1:]);"
        "sys.exit(' '.join({'torch', 'ray'} & set(sys.modules)) or 0)"
    )
    subprocess.run(
        [sys.executable, "-c", program, "evaluate", "--input", records, "--predictions", predictions], check=True
    )
