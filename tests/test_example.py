"""examples/shop, and a back end that serves it."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import treeplan
from tests.pipelines.generate.nights import write
from tests.pipelines.generate.pages import EXAMPLE, example_records
from treeplan.cli.app import main
from treeplan.errors import UsageError

RECORDS, ENGLISH = example_records(), EXAMPLE / "phrases.toml"


@pytest.mark.parametrize("file", ["phrases.toml", "phrases.de.toml"])
def test_every_product_has_its_three_texts_and_like_products_differ(file):
    model = treeplan.load(EXAMPLE / file)
    for row in model.describe(RECORDS):
        assert row.description.count("\n\n") == 1 and len(row.texts["meta"]) <= 155
        assert not row.texts["title"].endswith(".")
    names = [record["name"] for record in RECORDS[:100]]
    rows = model.describe([RECORDS[0] | {"name": name} for name in names])
    assert len({row.description.replace(name, "") for name, row in zip(names, rows, strict=True)}) >= 8


def test_german_adjectives_and_pronouns_agree():
    model, said = treeplan.load(EXAMPLE / "phrases.de.toml"), set()
    for row in model.describe([record | {"colour": "green"} for record in RECORDS]):
        said.update(re.findall(r"ist (\w+ grün\w+ \w+) von \w+\. (Er|Sie|Es)\b", row.description))
    nouns = ["ein grüner Rucksack", "ein grüner Laptop", "eine grüne Lampe", "ein grünes Sofa"]
    assert said == set(zip(nouns, ["Er", "Er", "Sie", "Es"], strict=True))


def test_check_variants_and_the_command_take_an_output(capsys):
    model, record = treeplan.load(ENGLISH), {"name": "Ada", "category": "lamp", "price": "5"}
    assert model.check(record, "Ada lamp", output="title") == [] != model.check(record, "Ada lamp")
    assert [row.description for row in model.variants(record, 2, output="title")] == ["Ada lamp"]
    with pytest.raises(UsageError, match="no output 'titel'"):
        model.check(record, "Ada lamp", output="titel")
    command = ["describe", "--model", str(ENGLISH), *(f"{key}={value}" for key, value in record.items())]
    main([*command, "--only", "title"])
    assert capsys.readouterr().out == "Ada lamp\n"
    main(command)
    texts = model.describe([record])[0].texts
    assert capsys.readouterr().out == "title: {title}\nmeta: {meta}\ndescription: {description}\n".format(**texts)


@pytest.fixture
def edits(tmp_path):
    (path := tmp_path / "edits.csv").write_text("id,output,description,verdict\n007,title,At {price},\n8,meta,,bad\n")
    return path


def test_ids_are_matched_as_a_night_matches_them(edits):
    model = treeplan.load(ENGLISH, overrides=edits)
    edits.unlink()
    for ids, title in ([7, 8], "At €49.90"), (["007", "8"], "At €49.90"), (["7", "8"], "Okuda Norino"):
        first, second = model.describe(RECORDS[:2], ids=ids)
        assert first.texts["title"].startswith(title) and second.outputs["meta"].status == "withdrawn"
    assert model.describe([], ids=[]) == []


@pytest.mark.parametrize("ids", [None, "7", 7, [], [7, 8], [None], [7.0]])
def test_a_model_with_overrides_writes_nothing_without_a_good_id_for_each_record(edits, ids):
    with pytest.raises(UsageError, match="id"):
        treeplan.load(ENGLISH, overrides=[edits]).describe(RECORDS[:1], ids=ids)


def test_threads_that_share_a_model_get_what_each_would_get_alone(edits):
    def ask(model, number):
        how = [{}, {"ban": ["costs"]}, {"phrases": EXAMPLE / "phrases.de.toml"}][number % 3]
        return model.describe(RECORDS[number::70], ids=[7, 8, 9, 10], **how)

    shared, interval = treeplan.load(ENGLISH, overrides=edits), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as threads:
            together = list(threads.map(ask, [shared] * 12, range(12)))
    finally:
        sys.setswitchinterval(interval)
    alone = treeplan.load(ENGLISH, overrides=edits)
    assert together == [ask(alone, number) for number in range(12)]


def test_a_back_end_loads_neither_ray_nor_torch(edits):
    code = f"import sys, treeplan; model = treeplan.load({str(ENGLISH)!r}, overrides={str(edits)!r})\n"
    code += f"assert model.describe([{RECORDS[0]}], ids=[7])[0].texts['title'] == 'At €49.90'\n"
    code += "assert not {'ray', 'torch'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_explain_and_inspect_know_outputs_paragraphs_and_tested_keys(tmp_path, capsys):
    record = ["name=Ada", "category=lamp", "colour=red", "stock=2"]
    main(["explain", "--model", str(ENGLISH), *record])
    printed = capsys.readouterr().out
    assert "\n\nThe Ada is in stock." in printed and "sentence" in printed and "not given" not in printed
    main(["explain", "--model", str(ENGLISH), *record, "--only", "title"])
    assert "Ada lamp, red" in capsys.readouterr().out
    main(["inspect", str(write(tmp_path / "in.parquet", RECORDS[:3])), "--model", str(ENGLISH)])
    assert re.search(r"category .* the kind.*\nstock .* tested", capsys.readouterr().out, re.DOTALL)
