"""The way of a batch in free wording: shapes, templates and the check."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.free_model import FREE_MODEL
from treeplan.opening import open_engine
from treeplan.paper.candidates import fill
from treeplan.records.python import read_values
from treeplan.settings import SearchSettings

KEYS = st.sampled_from(["name", "Name", "near", "food", "eatType", "familyFriendly", "colour"])
VALUES = st.sampled_from(["Owl", "Heron", "French", "pub", "yes", "true", "Icelandic", "Korean"])
PUB = {"name": "Heron", "eatType": "pub"}


@pytest.fixture(scope="module")
def engine():
    return open_engine(FREE_MODEL)


@pytest.fixture(scope="module")
def without_reuse():
    return open_engine(FREE_MODEL, reuse=False)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.lists(st.tuples(KEYS, VALUES), max_size=3), max_size=12))
def test_a_row_that_shares_a_search_gets_the_text_of_its_own(engine, without_reuse, records):
    shared, alone = (each.describe_values(records) for each in (engine, without_reuse))
    assert [(row.description, row.draft) for row in shared] == [(row.description, row.draft) for row in alone]


def test_names_do_not_split_a_shape_and_known_values_do():
    engine = open_engine(FREE_MODEL, search=SearchSettings(retry_plans=0))
    engine.describe_values([PUB, PUB | {"name": "Owl", "colour": "red"}])
    assert len(engine.runner.memo) == 1
    engine.describe_values([PUB | {"eatType": "restaurant"}])
    assert len(engine.runner.memo) == 2


def test_a_template_is_filled_for_each_row(engine):
    records = read_values([PUB | {"food": "French"}, PUB | {"name": "Owl", "food": "Icelandic"}])
    texts = [fill(("", 2, " is a ", 1, " ", 0, "."), engine.lexicon.facts(each), engine.lexicon) for each in records]
    assert texts == ["Heron is a French pub.", "Owl is an Icelandic pub."]


def test_each_text_of_a_batch_is_checked_against_its_own_record(engine):
    records = read_values([PUB, PUB, {"colour": "red"}, {}])
    passing, wrong, unknown, empty = engine.check(records, ["There is a pub called Heron.", *["Owl is a pub."] * 3])
    assert passing == [] and "missing:name" in wrong and unknown == empty == ["empty"]
