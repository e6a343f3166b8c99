import pytest

from tests.records.files import write
from tests.reports.page import HOSTILE, Page
from treeplan.cli.app import main

NAME = '"><img src=x onerror=alert(1) [bold]'  # A whole tag is markup, which a phrasebook would not write.
RECORD = {"name": NAME, "Eat Type": "pub", "food": "French", "area": "riverside", "updated": HOSTILE}
TYPED = [f"{key}={value}" for key, value in RECORD.items()]


@pytest.fixture
def explain(capsys):
    def run(*flags):
        main(["explain", "--model", "restaurants", *map(str, flags)])
        return capsys.readouterr().out

    return run


def test_the_terminal_shows_record_plan_tree_and_text(explain):
    printed = explain(*TYPED)
    for part in ("Record", "Plan", "Tree", "Text (ok)", "Eat Type", f'"{NAME}"', "not given to the model"):
        assert part in printed


def test_a_row_of_an_input_is_explained_like_the_typed_record(tmp_path, explain):
    rows = {"id": [-5, 7], **{key: [value, None] for key, value in RECORD.items()}}
    assert explain("--input", write(tmp_path / "in.parquet", rows), "--id", -5) == explain(*TYPED)


def test_steering_shows_in_the_plan(explain):
    printed = explain(*TYPED, "--order", "area", "--drop-keys", "food")
    assert "Plan\nname → area → " in printed
    assert printed.count("not given to the model") == 2


@pytest.mark.parametrize(("typed", "maps"), [(TYPED, True), (TYPED[:1], False), (TYPED[-1:], False)])
def test_the_page_is_inert_and_has_heat_maps_where_there_are_pairs(tmp_path, explain, typed, maps):
    explain(*typed, "--report", tmp_path / "why.html")
    page = Page(tmp_path / "why.html")
    page.assert_inert()
    assert typed[0].partition("=")[2] in page.text
    assert ("Layer 1" in page.text and "Layer 2" in page.text) == maps


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ([], "takes one record"),
        (["name"], "KEY=VALUE"),
        (["name= "], "empty"),
        (["--input", "IN"], "takes one record"),
        (["--input", "IN", "--id", "2"], "no row with the id '2'"),
    ],
)
def test_bad_usage_exits_2(tmp_path, explain, capsys, flags, said):
    records = write(tmp_path / "in.parquet", {"id": [1], "name": ["Aromi"]})
    with pytest.raises(SystemExit) as exit:
        explain(*(records if flag == "IN" else flag for flag in flags))
    assert exit.value.code == 2
    assert said in capsys.readouterr().err
