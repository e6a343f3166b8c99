"""A phrasebook, in one file or a folder of them, is the model of every command."""

import subprocess
import sys

import pytest

from tests.pipelines.generate.nights import InProcess, published, run, write
from treeplan.pipelines.generate.summary import summarise

TOP = """format = 2
subject = "name"
sentences = ["{name} <does>"]
does = ["lies in {town}", "costs {price}", "has {rooms|ordinal} rank"]
"""
KEYS = '[keys]\nprice = { type = "money", currency = "EUR" }\nrooms = { type = "count" }\n'
ROWS = [
    {"id": 1, "name": "Ada", "town": "Ayr", "price": "9", "rooms": "0", "text": "Ada lies in Ayr and costs €9.00."},
    {"id": 2, "name": "Bea", "town": "Ely", "price": "on request", "rooms": None, "text": "Bea lies in Ely."},
    {"id": 3, "name": "Cal", "town": "{{flag|Peru}}", "price": "4", "rooms": "?", "text": "Cal costs €4.00."},
]
COMMANDS = """
describe --model {model} name=Ada town=Ayr
explain --model {model} --input in.parquet --id 2 --report explain.html
inspect in.parquet --model {model}
evaluate --model {model} --input in.parquet --min bleu=99 --report evaluate.html
phrases --model {model} --output copy.toml --report phrases.html
phrases --check {model} --input in.parquet
review first --input in.parquet --output sheet.csv --sample phrases
compare first second
"""
PROGRAM = """
import sys
from treeplan.cli.app import main
for command in sys.argv[1].strip().splitlines():
    main(command.split())
    assert not {"torch", "ray"} & sys.modules.keys(), command
"""


@pytest.fixture(params=["inns.toml", "inns"])
def model(request, tmp_path):
    (tmp_path / "inns").mkdir()
    for name, text in {"inns.toml": TOP + KEYS, "inns/top.toml": TOP, "inns/keys.toml": KEYS}.items():
        (tmp_path / name).write_text(text)
    return tmp_path / request.param


@pytest.mark.slow
def test_no_command_outside_the_jobs_imports_torch_or_ray(model, tmp_path):
    run(model, write(tmp_path / "later.parquet", ROWS[:2]), tmp_path / "second")
    run(model, write(tmp_path / "in.parquet", ROWS), tmp_path / "first")
    commands = COMMANDS.format(model=model)
    done = subprocess.run([sys.executable, "-c", PROGRAM, commands], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Ada lies in Ayr." in done.stdout and "Bea lies in Ely." in done.stdout
    assert ROWS[0]["text"] in (tmp_path / "sheet.csv").read_text("utf-8")


def test_a_night_asks_for_no_gpu_and_counts_each_key_that_goes_unsaid(model, tmp_path):
    workers = InProcess()
    night = run(model, write(tmp_path / "in.parquet", ROWS), tmp_path / "out", workers, require_gpu=True)
    assert workers.device == "cpu"
    rows = published(tmp_path / "out")
    assert [rows[row["id"]]["description"] for row in ROWS] == [row["text"] for row in ROWS]
    summary = summarise(night, "out")
    [unsaid] = (line for line in summary.splitlines() if line.startswith("Keys that go unsaid"))
    assert all(f"{note} (1)" in unsaid for note in ("unsaid:rooms", "invalid:price", "markup:town"))
    assert "Placeholders taken for no value: rooms (1)." in summary
