import json
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import treeplan
from tests.phrases.books import INNS, inns, plainly, study, untrained
from treeplan.cli.app import main
from treeplan.inference.card import Edits, read_card

ADA = ["name=Ada", "closed=1990"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return untrained(tmp_path_factory.mktemp("inns"), study(inns(30), INNS))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    def run(*words):
        try:
            main(list(words))
        except SystemExit as stop:
            return stop.code, *capsys.readouterr()
        return 0, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture
def drafted(run, tmp_path):
    def drafted(rows, *flags):
        pq.write_table(pa.Table.from_pylist(rows), "table.parquet")
        status, out, err = run("phrases", "--input", "table.parquet", "--output", "draft.toml", *flags)
        assert status == 0, err
        return (tmp_path / "draft.toml").read_text("utf-8"), out

    return drafted


@pytest.mark.parametrize("command", ["describe", "explain", "evaluate"])
def test_each_command_takes_an_edited_file_and_refuses_a_wrong_one(run, model, tmp_path, command):
    pq.write_table(pa.Table.from_pylist([{"name": "Ada", "closed": 1990, "text": "Ada shut in 1990."}]), "test.parquet")
    words = [command, "--model", model, "--phrases", "edited.toml"]
    words += ["--input", "test.parquet", "--json", "--report", "report.html"] if command == "evaluate" else ADA
    assert run(*words)[0] == 2
    (tmp_path / "edited.toml").write_text(INNS.replace("closed in", "shut in"))
    status, out, _ = run(*words)
    assert status == 0
    assert json.loads(out)["bleu"] > 99 if command == "evaluate" else "Ada shut in 1990." in out
    (tmp_path / "edited.toml").write_text(INNS.replace("{closed}", "{clossed}"))
    status, out, err = run(*words)
    assert (status, out, "edited.toml, line 22" in err) == (2, "", True)


def test_a_models_file_is_written_out_and_never_over_edits(run, model, tmp_path):
    words = "phrases", "--model", model, "--output", "inns.toml"
    status, out, _ = run(*words, "--report", "inns.html")
    written = (tmp_path / "inns.toml").read_text()
    assert status == 0 and "format = 2" in written and "# the only pronoun" in written
    assert read_card(model).edited(Edits.read(str(tmp_path / "inns.toml"))).edits_digest is None
    assert "lies in {town}" in out
    assert "It &lt;does&gt;" in (tmp_path / "inns.html").read_text()
    assert run(*words)[0] == 0
    (tmp_path / "inns.toml").write_text("# Mine.")
    assert (run(*words)[0], (tmp_path / "inns.toml").read_text()) == (2, "# Mine.")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "takes one of --"),
        ("--input table.parquet", "--output is missing"),
        ("--input table.parquet --output table.parquet", ".toml"),
        ("--input table.parquet --output a.toml --subject title", "name, town"),
        ("--input names.parquet --output a.toml", "one more"),
        ("--model restaurants --subject name", "--subject cannot go with --model"),
    ],
)
def test_wrong_usage(run, words, message):
    pq.write_table(pa.table({"name": ["Ada"], "town": ["Ayr"]}), "table.parquet")
    pq.write_table(pa.table({"name": ["Ada"]}), "names.parquet")
    status, _, err = run("phrases", *words.split())
    assert (status, message in err) == (2, True)


def test_a_draft_works_as_it_is_and_asks_what_it_cannot_know(drafted):
    record = {"sku": "A-1041", "productName": "Trail Mug", "category": "enamel mug", "brand": "Norvik", "weight": 0.3}
    toml, out = drafted([record])
    assert plainly(toml, record) == "Trail Mug is an enamel mug from Norvik."
    for words in 'seems to be "productName"', plainly(toml, record), "(code): sku", "weight: In which unit":
        assert words in " ".join(out.split())


def test_the_subject_and_the_placeholders_can_be_set(drafted):
    record = {"name": "Ada", "town": "Ayr", "region": "tbc", "country": "Peru"}
    toml, out = drafted([record, record | {"region": "None"}], "--subject", "Town", "--null-values", "tbc")
    assert 'The subject is "town"' in out
    assert plainly(toml, record) == "Ayr is in Peru."
    assert plainly(toml, record | {"region": "None"}) == "Ayr is in None, Peru."


def test_a_file_is_mined_with_neither_ray_nor_torch(tmp_path):
    table, file = Path(__file__).parents[1] / "cases" / "mining" / "shop-en.csv", tmp_path / "shop.toml"
    script = "import sys; from treeplan.cli.app import main; main(sys.argv[1:])"
    script += "; assert not {'ray', 'torch'} & {*sys.modules}"
    flags = ["phrases", "--train", str(table), "--output", str(file)]
    said = subprocess.run([sys.executable, "-c", script, *flags], check=True, capture_output=True, text=True).stdout
    assert 'the kind is "category"' in " ".join(said.split())
    [row] = treeplan.load(file).describe([{"name": "Torex", "category": "shoes", "weight": 480}])
    assert "480 g" in row.description


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--kind", "sort"], "no such key"),
        (["--kind", "name"], "no two records"),
        (["--subject", "organic"], "prove no"),
    ],
)
def test_mining_refuses_a_key_that_cannot_serve(tmp_path, capsys, flags, words):
    table = Path(__file__).parents[1] / "cases" / "mining" / "wine.csv"
    with pytest.raises(SystemExit):
        main(["phrases", "--train", str(table), "--output", str(tmp_path / "wine.toml"), *flags])
    assert words in " ".join(capsys.readouterr().err.split()) and not (tmp_path / "wine.toml").exists()
