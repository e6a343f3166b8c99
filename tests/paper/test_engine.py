"""The way of a batch in free wording: shapes, templates and the check."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.free_model import FREE_MODEL
from treeplan.inference.constraints import Constraints
from treeplan.opening import open_engine
from treeplan.paper.candidates import fill
from treeplan.paper.shapes import find_shapes
from treeplan.records.python import read_values
from treeplan.settings import Steering

KEYS = st.sampled_from(["name", "Name", "near", "food", "eatType", "familyFriendly", "colour"])
VALUES = st.sampled_from(["Owl", "Heron", "French", "pub", "yes", "true", "Icelandic", "Korean"])
PUB = {"name": "Heron", "eatType": "pub"}


@pytest.fixture(scope="module")
def engine():
    return open_engine(FREE_MODEL)


def shapes_of(engine, records):
    return find_shapes(records, engine.lexicon, frozenset(), engine.collator.signature)


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.lists(st.lists(st.tuples(KEYS, VALUES), max_size=3), max_size=12))
def test_every_row_has_its_own_facts_and_the_request_of_its_shape(engine, values):
    records = read_values(values)
    shapes, constraints = shapes_of(engine, records), Constraints.of(Steering(), engine.lexicon.required)
    for row, (record, rejection) in enumerate(zip(records, records.rejections, strict=True)):
        alone = [] if rejection else engine.lexicon.facts(record)
        assert [(fact.label, fact.text) for fact in shapes.facts[row]] == [(fact.label, fact.text) for fact in alone]
        requests = [engine.collator.request(shapes.facts[at], constraints) for at in (row, shapes.first_row[row])]
        assert requests[0].signature == requests[1].signature


def test_names_do_not_split_a_shape_and_known_values_do(engine):
    records = read_values([PUB, PUB | {"eatType": "restaurant"}, PUB | {"name": "Owl", "colour": "red"}])
    assert shapes_of(engine, records).first_row == [0, 1, 0]


def test_a_template_is_filled_for_each_row(engine):
    records = read_values([PUB | {"food": "French"}, PUB | {"name": "Owl", "food": "Icelandic"}])
    texts = [fill(("", 2, " is a ", 1, " ", 0, "."), engine.lexicon.facts(each), engine.lexicon) for each in records]
    assert texts == ["Heron is a French pub.", "Owl is an Icelandic pub."]


def test_each_text_of_a_batch_is_checked_against_its_own_record(engine):
    records = read_values([PUB, PUB, {"colour": "red"}, {}])
    passing, wrong, unknown, empty = engine.check(records, ["There is a pub called Heron.", *["Owl is a pub."] * 3])
    assert passing == [] and "missing:name" in wrong and unknown == empty == ["empty"]
