import pytest

import treeplan
from treeplan.cli.app import main
from treeplan.inference.card import read_card


@pytest.mark.ray
def test_its_interrupted_training_finishes_from_its_checkpoint(release, ray_cluster, capsys):
    output = release / "interrupted-training"
    before = (output / "metrics.jsonl").read_text().splitlines()
    flags = "--train", release / "pairs.parquet", "--config", release / "training.toml", "--output", output
    main(["train", *map(str, flags)])
    assert "Resumed from the last checkpoint: joint epoch" in capsys.readouterr().err
    after = (output / "metrics.jsonl").read_text().splitlines()
    assert after[:3] == before[:3] and len(after) == 9
    assert treeplan.load(output).describe([{"name": "Heron", "food": "French"}])[0].plan
    assert read_card(str(output)).book is None and not (output / "phrases.toml").exists()
    main(["train", *map(str, flags)])
    assert "already finished" in capsys.readouterr().err
