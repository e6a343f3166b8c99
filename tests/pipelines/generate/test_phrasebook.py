"""What a phrasebook, and an edit of it, mean to a night. No cluster."""

import json
import shutil
from pathlib import Path

import pytest

from tests.free_model import FREE_MODEL
from tests.pipelines.generate.nights import published, run, write
from treeplan import storage
from treeplan.cli.app import main
from treeplan.errors import GuardError, UsageError
from treeplan.pipelines.generate.summary import summarise

PACKAGED = Path(storage.__file__).parent / "models/restaurants/model"
SMALL = 'subject = "name"\nsentences = ["{name} <does>"]\ndoes = ["dishes up {food}", "is a {eatType}"]\n'
PUB = {"id": 1, "name": "Heron", "eatType": "pub", "food": "Thai"}


def test_an_edit_counts_in_the_fingerprint_and_a_comment_does_not(night, tmp_path):
    table, file = write(tmp_path / "in.parquet", [PUB]), tmp_path / "phrases.toml"

    def carried(output, previous, toml):
        file.write_text(toml)
        return night(table, tmp_path / output, previous=str(tmp_path / previous), phrases=str(file)).counts.carried

    night(table, tmp_path / "own")
    assert carried("copy", "own", "# Approved.\n" + (PACKAGED / "phrases.toml").read_text()) == 1
    assert carried("edited", "own", SMALL) == 0
    assert "dishes up Thai" in published(tmp_path / "edited")[1]["description"]
    assert carried("commented", "edited", SMALL.replace("\n", "  # Read.\n\n")) == 1
    assert carried("reworded", "edited", SMALL.replace("dishes up", "cooks")) == 0
    with pytest.raises(UsageError, match=r"already committed, with other settings .phrases"):
        night(table, tmp_path / "edited", phrases=str(file))


@pytest.mark.parametrize(
    ("model", "toml", "said"),
    [
        ("restaurants", SMALL.replace("{food}", "{food"), "line 3"),
        ("restaurants", SMALL + "colour\n", "line 4"),
        ("restaurants", None, "phrases.toml does not exist"),
        (FREE_MODEL, SMALL, "has free wording"),
    ],
    ids=["bracket", "syntax", "no file", "free wording"],
)
def test_a_mistake_exits_2_before_any_work(table, tmp_path, monkeypatch, capsys, model, toml, said):
    monkeypatch.setenv("RAY_ADDRESS", "not an address")
    if toml:
        (tmp_path / "phrases.toml").write_text(toml)
    flags = "--input", table, "--output", tmp_path / "out", "--phrases", tmp_path / "phrases.toml"
    with pytest.raises(SystemExit, match="2"):
        main(["generate", "--model", model, *map(str, flags)])
    assert said in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(("model", "reversed_list"), [("restaurants", 0), (FREE_MODEL, 1)], ids=["phrases", "free"])
def test_the_order_of_a_list_counts_with_a_phrasebook_and_that_of_keys_never(tmp_path, model, reversed_list):
    def carried(name, record):
        table = write(tmp_path / f"{name}.parquet", [record])
        return run(model, table, tmp_path / name, previous=None if name == "1" else str(tmp_path / "1")).counts.carried

    record = PUB | {"food": ["Thai", "French"]}
    carried("1", record)
    assert carried("keys", dict(reversed(record.items()))) == 1
    assert carried("list", record | {"food": ["French", "Thai"]}) == reversed_list


def test_placeholders_are_dropped_and_counted_and_another_list_is_another_night(night, tmp_path):
    table = write(
        tmp_path / "in.parquet", [PUB | {"id": id, "near": near} for id, near in enumerate(["N/A", "-", "TBX"])]
    )

    def stating_near(output):
        return [id for id, row in published(tmp_path / output).items() if "near" in row["mentioned"]]

    usual = night(table, tmp_path / "1")
    assert (usual.counts.ok, stating_near("1")) == (3, [2])
    assert "Placeholders taken for no value: near (2)." in summarise(usual, "out")
    assert "issues" not in summarise(usual, "out")
    own = night(table, tmp_path / "2", previous=str(tmp_path / "1"), null_values=["tbx", "-"])
    assert (own.counts.carried, stating_near("2")) == (0, [0])


def test_the_default_of_max_held_allows_for_what_the_model_held_in_validation(tmp_path):
    table = write(tmp_path / "in.parquet", [PUB | {"id": id, "name": None if id < 4 else "Heron"} for id in range(10)])

    def night(output, original, ok, max_held=None):
        model = shutil.copytree(original, tmp_path / "models" / output)
        card = json.loads((model / "model.json").read_text())
        card["training"]["scores"]["ok"] = ok
        (model / "model.json").write_text(json.dumps(card))
        return run(model, table, tmp_path / output, guards={"max_held": max_held})

    assert night("lenient", PACKAGED, 80).counts.held == 4
    with pytest.raises(GuardError, match=r"4 of 10 .* --max-held is 0\.25"):
        night("strict", PACKAGED, 100)
    with pytest.raises(GuardError, match=r"--max-held is 0\.1"):
        night("given", PACKAGED, 80, max_held=0.1)
