"""A few seeds of the benchmark of planted tables."""

import random

import pytest

from benchmarks.planted import score, shop, untrue

TABLES = [("shop", "en"), ("shop", "de"), ("shop", "pl"), ("people", "de"), ("games", "en")]
UNTOLD = [("nameless_kinds", "en"), ("untold_people", "en"), ("untold_people", "pl")]


@pytest.mark.parametrize("pairs", [30, 60])
@pytest.mark.parametrize(("table", "language"), TABLES + UNTOLD)
def test_few_pairs_give_no_false_text(table, language, pairs):
    assert score(table, language, pairs, seed=0, fresh=50).false == []


@pytest.mark.parametrize(
    ("table", "language", "pairs", "seed"),
    [
        pytest.param("shop", "en", 30, 26, id="every lamp has the same mount"),
        pytest.param("shop", "en", 30, 46, id="two lamps are chandeliers"),
        pytest.param("shop", "de", 30, 7, id="praise begins like a value, and a range looks like a comparison"),
        pytest.param("shop", "de", 60, 27, id="two genders in one kind"),
        pytest.param("shop", "pl", 30, 27, id="a rare clause with a noun of its own"),
        pytest.param("nameless_kinds", "en", 30, 21, id="a range of one kind"),
        pytest.param("shop", "de", 30, 125, id="every lamp has the same gender"),
        pytest.param("shop", "pl", 30, 101, id="most lamps are chandeliers"),
        pytest.param("nameless_kinds", "de", 30, 103, id="praise in a rare noun"),
        pytest.param("untold_people", "de", 30, 100, id="a past tense that only follows and"),
        pytest.param("people", "pl", 30, 104, id="only women lived"),
        pytest.param("people", "en", 30, 22, id="no actor is a woman"),
    ],
)
def test_unlucky_pairs_give_no_false_text(table, language, pairs, seed):
    assert score(table, language, pairs, seed).false == []


@pytest.mark.slow
@pytest.mark.parametrize(("table", "language"), [("shop", "de"), ("games", "en")])
def test_many_pairs_give_true_and_full_texts(table, language):
    found = score(table, language, 300, seed=1)
    assert found.false == [] and found.full >= 0.9


def test_the_judge_sees_a_false_unit_and_praise():
    row = shop(random.Random(0), "en", is_training=False)
    true = f"The {row.record['name']} {row.facts[3][0]}."
    assert not untrue(row, true)
    assert untrue(row, true.replace("g.", "t.")) and untrue(row, true + " It is lovely.")
