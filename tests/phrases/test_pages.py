"""Paragraphs, variety and further texts."""

from collections import Counter

import pytest

from tests.phrases.books import engine_of
from treeplan.errors import UsageError
from treeplan.inference.rows import Group
from treeplan.records.python import read_values
from treeplan.settings import Steering

SHOP = """\
format = 2
subject = "name"
kind = "category"
required = ["price"]
paragraphs = [["wood", "colour"], ["price", "stock"]]
sentences = ["It <does>", "The {name} <does>"]
does = ["costs {price}", { say = "is sold out", if = "stock = 0" }, "is made of {wood}", "comes in {colour}"]

[keys]
price = { type = "money", currency = "USD" }
stock = { type = "count" }

[outputs.title]
openings = ["{name}[, {colour}]"]
ending = ""
max_chars = 20

[outputs.meta]
keys = ["colour", "stock"]

[kinds.sofa]
match = "sofa"
openings = ["The {name} is a sofa[ from {brand}]"]
outputs.title.openings = ["{name} sofa[, {colour}][ ({code})]"]

[kinds.lamp]
match = "lamp"
"""
SOFA = {"name": "Ola", "category": "sofa", "brand": "Nord", "price": 5, "stock": 0, "wood": "oak", "colour": "red"}
VARIED = """\
format = 2
subject = "name"
vary = true
openings = [{ say = ["{name} <is> a chair[, <from> {town}]", "Meet {name}"], weight = [3, 1] }]
sentences = ["It <does>"]
does = ["costs {price}", "sells for {price}", { say = "is a bargain at {price}", if = "price < 1" }, "is {colour}"]
parts.is = [{ say = ["is", "makes"] }]
parts.from = [{ say = ["from", "made in"] }]
keys.price = { type = "number" }
"""


def text_of(engine, record, steering=Steering()):
    [row] = engine.describe_values([record], steering)
    assert row.description is None or engine.check(read_values([record]), [row.description], steering) == [[]]
    return row.description


def test_each_paragraph_has_its_keys_and_names_the_subject():
    [row] = engine_of(SHOP).describe_values([SOFA])
    first, second = (
        "The Ola is a sofa from Nord. It is made of oak and comes in red.",
        "The Ola costs $5.00 and is sold out.",
    )
    assert row.description == f"{first}\n\n{second}"
    assert [row.description[start:end] for start, end, key in row.spans if key == "price"] == ["$5.00"]
    sentences = [Group(1, ["name", "brand"]), Group(1, ["wood", "colour"]), Group(1, ["price"])]
    assert row.tree == [*sentences, Group(2, row.mentioned)]


def test_no_paragraph_is_empty_and_a_value_keeps_its_own_stop():
    engine = engine_of(SHOP)
    assert text_of(engine, {"name": "Ola", "category": "lamp", "price": 5}) == "The Ola costs $5.00."
    record = {"name": "Ola", "category": "sofa", "brand": "Nord Ltd.", "price": 5}
    assert text_of(engine, record) == "The Ola is a sofa from Nord Ltd.\n\nThe Ola costs $5.00."


def test_a_text_that_is_shortened_or_ordered_still_has_paragraphs():
    engine = engine_of(SHOP)
    short = text_of(engine, SOFA, Steering(max_chars=70))
    assert len(short) <= 70
    assert short.partition("\n\n")[2].startswith(("It costs", "The Ola costs"))
    ordered = text_of(engine, SOFA | {"brand": None}, Steering(order=("price", "wood")))
    assert ordered.index("$5.00") < ordered.index("oak")
    assert ordered.count("\n\n") == 1


def test_the_check_refuses_a_text_without_its_break():
    engine = engine_of(SHOP)
    assert engine.check(read_values([SOFA]), [text_of(engine, SOFA).replace("\n\n", " ")]) == [["unsupported"]]


def test_an_output_has_its_own_phrases_ending_and_limit():
    title = engine_of(SHOP).outputs["title"]
    assert text_of(title, SOFA | {"code": "A1"}) == "Ola sofa, red (A1)"
    assert text_of(title, SOFA | {"code": "A1000"}) == "Ola sofa, red"
    assert text_of(title, SOFA | {"category": "lamp"}) == "Ola, red"
    [row] = title.describe_values([SOFA | {"name": "Ola the Very Long Indeed"}])
    assert (row.status, row.issues[0]) == ("held", "too_long")


def test_an_output_with_keys_says_only_those():
    assert text_of(engine_of(SHOP).outputs["meta"], SOFA) == "The Ola is a sofa. It comes in red and is sold out."


def test_a_key_that_is_not_listed_lets_no_later_wording_stand_in():
    file = 'format = 2\nsubject = "name"\nopenings = ["{name} sings"]\nsentences = ["<state> in {town}"]\n'
    file += 'parts.state = ["Died {died}", "Lives"]\noutputs.short.keys = ["town"]\n'
    short = engine_of(file).outputs["short"]
    assert text_of(short, {"name": "Ann", "town": "Ayr"}) == "Ann sings. Lives in Ayr."
    assert text_of(short, {"name": "Ann", "town": "Ayr", "died": "1901"}) == "Ann sings."


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[outputs.meta]", "[outputs.description]", 'cannot be named "description"'),
        ("outputs.title.openings", "outputs.titel.openings", 'no output "titel".*Did you mean title'),
        ("outputs.title.openings", "outputs.title.max_chars = 9\noutputs.title.openings", "Move it to .outputs.title"),
        ("max_chars = 20", "max_chars = 0", "above 0"),
        ('["price", "stock"]]', '["cost"]]', 'no phrase has "cost"'),
        ('keys = ["colour", "stock"]', 'keys = ["hue"]', 'no phrase has "hue"'),
        ('keys = ["colour", "stock"]', 'does = ["is {colour}"]', "no text of meta can start"),
        ('"costs {price}"', '{ say = "costs {price}", weight = [1, 2] }', "2 weights for 1"),
    ],
)
def test_a_mistake_is_named(old, new, cause):
    with pytest.raises(UsageError, match=f"(?s)line \\d+.*{cause}"):
        engine_of(SHOP.replace(old, new))


def chairs(price=7, **others):
    return [{"name": f"Chair {number}", "price": price, "colour": "red", **others} for number in range(640)]


def wordings(engine, records):
    rows = engine.describe_values(records)
    return [row.description.replace(each["name"], "X") for each, row in zip(records, rows, strict=True)]


def test_like_rows_take_wordings_by_their_weights():
    texts = wordings(engine_of(VARIED), chairs())
    assert len({*texts}) == 6
    assert Counter("Meet" in text for text in texts)[True] == pytest.approx(160, abs=40)
    assert Counter("costs" in text for text in texts)[True] == pytest.approx(320, abs=50)
    assert len({*wordings(engine_of(VARIED.replace("vary = true", "")), chairs())}) == 1


def test_a_new_price_rewords_nothing_else_and_no_batch_matters():
    engine = engine_of(VARIED)
    texts = wordings(engine, chairs())
    assert wordings(engine, chairs(8)) == [text.replace("7", "8") for text in texts]
    assert [wordings(engine, [each])[0] for each in chairs()[:10]] == texts[:10]


def test_variety_loses_no_fact():
    texts = wordings(engine_of(VARIED), chairs(town="Ayr"))
    assert all("Ayr" in text for text in texts)
    assert {"from" in text for text in texts} == {True, False}
