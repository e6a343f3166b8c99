"""Two real nights, and the command line."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.pipelines.generate.nights import published, restaurants, run, write
from treeplan.cli.app import main
from treeplan.inference.card import PHRASES, read_files

AWKWARD_IDS = ["007", "7", "1234567890123456789", "1234567890123456788", "1E+05", "3-4", "MAR1", "TRUE", "=1+1", "'07"]
AWKWARD_IDS += [" a ", "a\r\nb", "_x0041_", "\x01", '"q"', "#N/A"]
AWKWARD_NAMES = ["=SUM(1+1)", "+Plus", "-Minus", "@Home", "'Tis", "Zoë 北京 _x0041_"]


@pytest.fixture(scope="session")
def nights(tmp_path_factory):
    """The second night has the same records, and a phrasebook without "located" and with "cooks"."""
    folder, records = tmp_path_factory.mktemp("nights"), restaurants(60)
    for record, id in zip(records, AWKWARD_IDS, strict=False):
        record["id"] = id
    for record, name in zip(records, AWKWARD_NAMES, strict=False):
        record["name"] = name
    records[-1]["name"] = records[-2]["name"] = None
    records = [record | {"description": "=2+2", "verdict": "bad", "facts": "@x"} for record in records]
    lines = read_files("restaurants")[1][PHRASES].decode().replace("serves {food} food", "cooks {food} dishes")
    phrases = Path(folder, "phrases.toml")
    phrases.write_text("\n".join(line for line in lines.split("\n") if "located near" not in line), encoding="utf-8")
    input, old, new = write(folder / "in.parquet", records), folder / "old", folder / "new"
    run("restaurants", input, old)
    run("restaurants", input, new, phrases=str(phrases))
    rows = {old: published(old), new: published(new)}
    return SimpleNamespace(records=records, input=input, old=old, new=new, phrases=phrases, rows=rows)


@pytest.fixture
def treeplan(capsys):
    """Runs a command, and returns what it printed to each stream. `fails` is part of the expected error."""

    def command(*arguments, fails=None):
        capsys.readouterr()
        if fails is None:
            main(list(map(str, arguments)))
            return capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert stop.value.code == 2 and fails in printed.err
        return printed

    return command
