"""Both commands on real Ray, while S3 fails or their input changes."""

import pytest

from tests.faulty_s3 import DROP
from treeplan import storage
from treeplan.cli.app import main
from treeplan.demo.catalogue import write_catalogue
from treeplan.inference.card import read_card
from treeplan.pipelines.generate.commit import read_output

pytestmark = [pytest.mark.ray, pytest.mark.usefixtures("ray_cluster")]


def test_bursts_of_errors_end_no_night(s3_bucket, s3_faults):
    write_catalogue(f"{s3_bucket}/in.parquet", 30)
    faults = [
        s3_faults.fail(500, seconds=10, method="PUT", path="/_staging/generated-"),  # The actor.
        s3_faults.fail(DROP, requests=3, method="GET", path="/in.parquet", after=1),  # A task, after the survey.
        s3_faults.fail(503, requests=3, method="GET", path="/_staging/generated-"),
        s3_faults.fail(500, requests=3, method="PUT", path="/_SUCCESS"),  # The driver.
    ]
    main(["generate", "--model", "restaurants", "--input", f"{s3_bucket}/in.parquet", "--output", f"{s3_bucket}/out"])
    assert all(fault.hits > 1 for fault in faults)
    assert sorted(read_output(f"{s3_bucket}/out")["id"].to_pylist()) == [f"r{number:07}" for number in range(30)]


def test_training_stops_if_its_input_is_replaced_and_the_same_command_finishes(s3_bucket, s3_faults, tmp_path, capsys):
    write_catalogue(pairs := f"{s3_bucket}/pairs.parquet", 20, references=1)
    (tmp_path / "tiny.toml").write_text(
        "[model]\nwidth = 16\nfeed_forward = 32\n[training]\nepochs = 1\nseparate_epochs = 0\npolish_rounds = 0\n"
    )
    argv = ["train", "--config", str(tmp_path / "tiny.toml"), "--train", pairs, "--output", f"{s3_bucket}/run"]
    argv += ["--wording", "free", "--workers", "2"]  # The other tests of training have a phrasebook.
    s3_faults.before(lambda: write_catalogue(pairs, 30, references=1), method="PUT")  # The survey writes nothing.
    with pytest.raises(SystemExit, match="1"):
        main(argv)
    assert "pairs.parquet was rewritten or removed" in capsys.readouterr().err
    assert not storage.exists(f"{s3_bucket}/run/run.json")
    main(argv)
    card = read_card(f"{s3_bucket}/run")
    assert "Read 30 texts" in capsys.readouterr().err and "name" in card.keys and card.book is None
