"""The E2E challenge's published scores, from its systems' real outputs."""

import json

import pytest

from benchmarks.slot_errors import slot_error_rate
from treeplan.cli import prepare
from treeplan.cli.app import main
from treeplan.reports.predictions import read_predictions
from treeplan.tables.e2e import parse_meaning


@pytest.mark.parametrize(
    ("system", "bleu", "rouge_l", "slot_errors"),
    [("tgen", 65.93, 68.50, 3.56), ("slug", 66.19, 67.72, 1.26), ("tuda", 56.57, None, 0.0)],
)
@pytest.mark.slow
def test_published_scores_are_reproduced(public_data, tmp_path, capsys, system, bleu, rouge_l, slot_errors):
    outputs = f"{public_data}/e2e-outputs/{system}.tsv"
    prepare.e2e(f"{public_data}/e2e", str(tmp_path))
    capsys.readouterr()
    main(["evaluate", "--predictions", outputs, "--input", str(tmp_path / "test.parquet"), "--json"])
    scores = json.loads(capsys.readouterr().out)
    assert scores["rows"] == 630
    assert scores["bleu"] == pytest.approx(bleu, abs=0.01)
    assert rouge_l is None or scores["rouge_l"] == pytest.approx(rouge_l, abs=0.5)

    predictions = read_predictions(outputs)
    rate = slot_error_rate(map(parse_meaning, predictions), (found.text for found in predictions.values()))
    assert rate == pytest.approx(slot_errors, abs=0.4)
