import csv

import pytest

from tests.phrases.books import CASES, INNS, examples, inns, study, untrained
from treeplan.opening import open_engine
from treeplan.reports.terminal import show
from treeplan.reports.verdict import verdict
from treeplan.training.phrase_wording import PhraseWording


@pytest.fixture
def judge(tmp_path, capsys):
    def judge(language, valid):
        show(*verdict(open_engine(untrained(tmp_path, language)), PhraseWording(language), examples(valid), "run"))
        return " ".join(capsys.readouterr().out.split())

    return judge


@pytest.fixture(scope="module")
def language():
    return study(inns(30), INNS)


def test_a_fit_model_is_ready_and_shows_texts_beside_records(judge, language):
    said = judge(language, [{"name": "Ada", "closed": 1990}, *inns(19, 1)])
    assert "Of 20 validation rows, 100% are ok. Those state 100% of their attributes." in said
    assert "-> Ada closed in 1990." in said
    assert "is ready" in said


def test_five_pairs_are_unfit(judge):
    rows = list(csv.DictReader((CASES / "five-pairs.csv").read_text().splitlines()))
    said = judge(study(rows[:4]), rows[4:])
    assert "is ready" not in said
    assert all(words in said for words in ("not fit", "too few", "more pairs", "run/phrases.toml", "--phrases"))


def test_keys_that_go_unsaid_get_a_remedy(judge, language):
    said = judge(language, [{"name": "Ada", "kind": "inn", "host": "Bea", "rooms": "a few"}])
    assert "host 1 It has no phrase" in said
    assert "rooms 1 Its phrases do not fit" in said
    assert "not fit to publish from: it states only 33%" in said


def test_a_placeholder_is_no_attribute_that_goes_unsaid(judge, language):
    said = judge(language, [{"name": "Ada", "kind": "inn", "town": "N/A", "rooms": "-"}])
    assert "state 100%" in said
    assert "What to do" not in said


def test_a_model_that_holds_its_rows_is_unfit(judge, language):
    said = judge(language, [{"kind": "inn"}, {"name": "Ada", "kind": "inn", "town": "<div>"}, *inns(2)])
    assert "it holds 50% of the rows" in said
    assert "name 1 It is the subject" in said


def test_without_validation_rows_no_share_is_claimed(judge, language):
    said = judge(language, [])
    assert "is ready" not in said
    assert "holds 100%" not in said
