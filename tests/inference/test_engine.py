"""The way of a batch in free wording: shapes, and sources of text other than the network."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.free_model import FREE_MODEL
from treeplan.inference.candidates import Candidate
from treeplan.inference.open import open_engine
from treeplan.inference.shapes import Constraints, find_shapes
from treeplan.records.python import read_values
from treeplan.settings import Steering

KEYS = st.sampled_from(["name", "Name", "near", "food", "eatType", "familyFriendly", "colour"])
VALUES = st.sampled_from(["Owl", "Heron", "French", "pub", "yes", "true", "Icelandic", "Korean"])
PUB = {"name": "Heron", "eatType": "pub"}


@pytest.fixture(scope="module")
def engine():
    return open_engine(FREE_MODEL)


def shapes_of(engine, records):
    constraints = Constraints.of(Steering(), engine.lexicon.required)
    return find_shapes(records, engine.lexicon, constraints, engine.collator.signature)


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.lists(st.lists(st.tuples(KEYS, VALUES), max_size=3), max_size=12))
def test_every_row_has_its_own_facts_and_the_request_of_its_shape(engine, values):
    records = read_values(values)
    shapes = shapes_of(engine, records)
    for row, (record, rejection) in enumerate(zip(records, records.rejections, strict=True)):
        alone = [] if rejection else engine.lexicon.facts(record)
        assert [(fact.label, fact.text) for fact in shapes.facts[row]] == [(fact.label, fact.text) for fact in alone]
        requests = [
            engine.collator.request(shapes.facts[at], shapes.constraints) for at in (row, shapes.first_row[row])
        ]
        assert requests[0].signature == requests[1].signature


def test_names_do_not_split_a_shape_and_known_values_do(engine):
    records = read_values([PUB, PUB | {"eatType": "restaurant"}, PUB | {"name": "Owl", "colour": "red"}])
    assert shapes_of(engine, records).first_row == [0, 1, 0]


def editor(*texts):
    def source(shapes, choices):
        yield {row: Candidate((texts[row],)) for row in choices.unsettled(range(len(texts)))}

    return source


def test_a_source_before_the_network_wins_where_its_text_passes_the_same_check(engine, monkeypatch):
    usual = engine.describe_values([PUB])[0]
    monkeypatch.setattr(engine, "sources", [editor("There is a pub called Heron.", "Owl is a pub."), *engine.sources])
    kept, replaced = engine.describe_values([PUB, PUB])
    assert (kept.description, kept.mentioned, kept.plan) == ("There is a pub called Heron.", ["eatType", "name"], [])
    assert replaced == usual


def test_a_template_is_filled_for_each_row_with_no_network_at_all(engine, monkeypatch):
    def plain_writer(shapes, choices):
        yield dict.fromkeys(range(len(shapes.facts)), Candidate(("", 2, " is a ", 1, " ", 0, ".")))

    monkeypatch.setattr(engine, "sources", [plain_writer])
    rows = engine.describe_values([PUB | {"food": "French"}, PUB | {"name": "Owl", "food": "Icelandic"}])
    assert [row.description for row in rows] == ["Heron is a French pub.", "Owl is an Icelandic pub."]
