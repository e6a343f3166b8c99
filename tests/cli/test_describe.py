import pytest

from treeplan.cli.app import main

RECORD = ["name=Zoë's [bold]Café", "food=Peruvian", "area=riverside", "near=The Quay"]


def run(capsys, *words):
    try:
        main(["describe", "--model", "restaurants", *words])
    except SystemExit as stop:
        return stop.code, *capsys.readouterr()
    return 0, *capsys.readouterr()


def test_only_the_text_goes_to_standard_output(capsys):
    status, out, err = run(capsys, *RECORD, "fod=Thai")
    assert (status, out.count("\n")) == (0, 1)
    assert "Zoë's [bold]Café" in out
    assert 'Did you mean "food"' in err


def test_steering_flags_may_stand_before_the_record(capsys):
    _, out, _ = run(capsys, "--drop-keys", "near", "--order", "area,food", *RECORD)
    assert out.index("riverside") < out.index("Peruvian")
    assert "Quay" not in out


def test_variants_come_one_to_a_line(capsys):
    assert len(set(run(capsys, *RECORD, "--variants", "3")[1].splitlines())) == 3


def test_a_held_text_is_not_printed(capsys):
    status, out, err = run(capsys, "name=A", "area=riverside", "food=" + "x" * 1001, "--require", "food")
    assert (status, out) == (3, "")
    assert "missing:food" in err


@pytest.mark.parametrize(
    "words", [[], ["name"], ["colour=red"], ["name=A", "--variants", "0"], ["name=A", "--order", "x"]]
)
def test_bad_usage_exits_2(capsys, words):
    status, out, err = run(capsys, *words)
    assert (status, out) == (2, "")
    assert "error: " in err
