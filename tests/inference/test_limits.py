"""`max_chars` and `ban`."""

import numpy as np
import pytest

import treeplan
from tests.free_model import FREE_MODEL
from tests.phrases.books import INNS, cells_of, engine_of, inns, moves_after, study, untrained
from treeplan.demo.catalogue import make_restaurants
from treeplan.errors import UsageError
from treeplan.phrases.automaton import Steps
from treeplan.text.banned import banned_in

ADA = {"name": "Ada", "kind": "inn", "town": "Ayr", "rooms": 8, "pets": False}
RESTAURANTS = [row | {"id": None} for row in make_restaurants(60)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return treeplan.load(untrained(tmp_path_factory.mktemp("inns"), study(inns(100), INNS)))


@pytest.fixture(scope="module")
def restaurants():
    return treeplan.load("restaurants")


def every_text(record):
    """The keys and length of each text that the file allows."""
    grammar, cells = engine_of(INNS).grammars()[""], cells_of(INNS, [record])
    texts = [()]
    for steps in texts:
        texts += [(*steps, *move) for move in moves_after(grammar.automaton, steps, cells.entitled_PR[:, 0])]
    written = grammar.writer.write(cells.take(np.zeros(len(texts), int)), Steps.of(texts)).texts.to_pylist()
    return [(set(grammar.automaton.keys_in(steps)), len(text)) for steps, text in zip(texts, written, strict=True)]


def test_no_text_is_too_long_and_none_lacks_a_key_that_would_have_fitted(model):
    records = [record for record in inns(60, seed=3) if len(record) <= 5][:33]
    texts, outcomes = [list(every_text(record)) for record in records], set()
    for most in 24, 40, 55, 70:
        rows = model.describe(records, max_chars=most)
        for record, usual, row, possible in zip(records, model.describe(records), rows, texts, strict=True):
            required = {"name", "town"} & record.keys()
            fitting = [keys for keys, length in possible if length <= most and keys >= required and len(keys) > 1]
            outcomes.add((row.status, row.description == usual.description, len(row.mentioned) == len(record)))
            if not fitting:
                assert (row.status, row.issues[0], row.draft[-1]) == ("held", "too_long", ".")
                continue
            assert model.check(record, row.description, max_chars=most) == []
            assert not [keys for keys in fitting if keys > {*row.mentioned}]
            assert sorted(row.issues) == sorted(f"left_out:{key}" for key in record.keys() - row.mentioned)
            assert row == usual or len(usual.description) > most
    assert outcomes >= {("ok", True, True), ("ok", False, True), ("ok", False, False), ("held", False, False)}


def test_a_shorter_text_keeps_the_order(model):
    [row] = model.describe([ADA], max_chars=40, order=["pets", "town"])
    assert row.description == "Ada takes no pets and lies in Ayr."
    assert model.check(ADA, row.description, max_chars=20) == ["too_long"]
    assert {len(row.description) <= 60 for row in model.variants(ADA, 3, max_chars=60)} == {True}


def test_the_one_short_value_is_found(restaurants):
    record = {"name": "Zed", "eatType": "coffee shop", "near": "UCL"}
    assert restaurants.describe([record], max_chars=20, require=["name"])[0].description == "Zed is near UCL."


@pytest.mark.parametrize(
    "ban", [["located"], ["LOCATED", "provides"], ["and"], ["It"], ["offers"], ["kid friendly"], ["it is"], ["and is"]]
)
def test_a_ban_steers_the_words_and_loses_no_fact(restaurants, ban):
    usual, rows = restaurants.describe(RESTAURANTS), restaurants.describe(RESTAURANTS, ban=ban)
    assert [sorted(row.mentioned) for row in rows] == [sorted(row.mentioned) for row in usual]
    assert not [row for row in rows if row.status != "ok" or banned_in(row.description, ban)]


def test_a_shorter_text_makes_no_banned_pair(restaurants):
    limits = {"ban": ["and is"], "max_chars": 110, "require": ["name"]}
    rows = restaurants.describe(RESTAURANTS[:33], **limits)
    assert not [row for row in rows if row.status != "ok" or "and is" in row.description]
    assert rows[:8] == restaurants.describe(RESTAURANTS[:8], **limits)


def test_a_ban_spares_the_values_and_holds_what_cannot_be_said(model):
    record = {"name": "Stands and Lies", "town": "Ayr"}
    assert model.describe([record], ban=["lies"])[0].description == "Stands and Lies stands in Ayr."
    assert model.check(record, "Stands and Lies lies in Ayr.", ban=["lies"]) == ["banned"]
    assert "missing:town" in model.describe([record], ban=["in"])[0].issues
    assert model.check(ADA, "Ada lies in Ayr. It takes no pets.", ban=["it takes"]) == ["banned"]


@pytest.mark.parametrize(
    ("text", "word", "found"),
    [
        ("is relocated", "located", False),
        ("Family-friendly pub", "family friendly", True),
        ("is an inn", "a", True),
        ("it’s near", "it's", True),
        ("c++ (new)", "c++", True),
        ("位于东京", "位于", True),
    ],
)
def test_a_banned_word_is_a_whole_word_in_any_case(text, word, found):
    assert bool(banned_in(text, [word])) == found


def test_free_wording_keeps_to_the_limits_too():
    model, records = treeplan.load(FREE_MODEL), RESTAURANTS[:20]
    usual = model.describe(records, require=["name"])
    rows = model.describe(records, require=["name"], max_chars=70, ban=["serves"])
    assert not [row for row in rows if row.description and (len(row.description) > 70 or "serves" in row.description)]
    assert [new for old, new in zip(usual, rows, strict=True) if len(old.description or "") > 70 and new.description]
    assert "too_long" in model.check(records[0], "x" * 71, max_chars=70)


@pytest.mark.parametrize("limits", [{"max_chars": 0}, {"ban": "located"}, {"ban": [" "]}])
def test_a_senseless_limit_is_refused(model, limits):
    with pytest.raises(UsageError):
        model.describe([ADA], **limits)
