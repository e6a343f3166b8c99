"""A user's first commands, on a table with no texts."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.test_phrasebook_as_model import KEYS, PROGRAM, ROWS, TOP
from tests.domain import make_examples
from tests.pipelines.generate.nights import published, write
from treeplan.cli.app import main

pytestmark = [pytest.mark.ray, pytest.mark.usefixtures("ray_cluster")]


@pytest.fixture
def treeplan(tmp_path, monkeypatch, capsys):
    """Runs a command in a new folder, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    Path("tiny.toml").write_text(
        "[model]\nwidth = 16\nfeed_forward = 32\n[training]\nepochs = 1\nseparate_epochs = 0\n"
    )

    def run(command):
        main(command.split())
        return " ".join("".join(capsys.readouterr()).split())

    return run


def test_five_commands_lead_from_a_csv_with_no_texts_to_a_night(treeplan):
    lodges = make_examples(60)
    with open("lodges.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, ["id", "name", "kind", "town", "elevation", "sauna"], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(lodges)
    treeplan("prepare table lodges.csv lodges.parquet")
    assert 'subject seems to be "name"' in treeplan("phrases --input lodges.parquet --output phrases.toml")
    approved = Path("phrases.toml").read_text().replace("is in {town}", "stands in {town}")
    Path("phrases.toml").write_text(approved)
    train = "train --train lodges.parquet --phrases phrases.toml --output run --config tiny.toml"
    assert "The model is ready" in treeplan(train)
    assert Path("run/phrases.toml").read_text() == approved
    assert treeplan("describe --model run name=Heron town=Ely") == "Heron stands in Ely."

    Path("run/phrases.toml").write_text(approved.replace("stands in", "lies in"))
    assert "already finished" in treeplan(train)
    night = "--output text/{date} --previous latest --date 2026-03-01"
    treeplan(f"generate --model run --input lodges.parquet --phrases run/phrases.toml {night}")
    rows = published("text/2026-03-01")
    assert len(rows) == len(lodges)
    for lodge in filter(lambda lodge: lodge["town"], lodges):
        row = rows[str(lodge["id"])]
        assert row["description"].startswith(lodge["name"]) and f" in {lodge['town']}" in row["description"]
    texts = " ".join(row["description"] or "" for row in rows.values())
    assert "lies in" in texts and "stands in" not in texts
    assert "model" in {row["source"] for row in rows.values()}


def test_the_night_of_a_phrasebook_needs_no_gpu_and_no_torch(tmp_path):
    (tmp_path / "inns.toml").write_text(TOP + KEYS)
    write(tmp_path / "in.parquet", ROWS)
    night = "generate --model inns.toml --input in.parquet --output out --device cuda"
    program = PROGRAM.replace('"torch", "ray"', '"torch"')
    done = subprocess.run([sys.executable, "-c", program, night], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert published(tmp_path / "out")[2]["description"] == "Bea lies in Ely."
