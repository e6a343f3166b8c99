"""Values that once came out wrong in texts that were `ok`."""

import csv
import json
import re

import pytest

from tests.phrases.books import CASES, INNS, plainly, study
from treeplan.mining.study import study_phrases
from treeplan.records.examples import load_examples
from treeplan.settings import Columns

OTTER = {"name": "Otter", "eatType": "pub", "food": "French", "area": "riverside"}


def read(name):
    lines = (CASES / name).read_text("utf-8").splitlines()
    return list(csv.DictReader(lines) if name.endswith(".csv") else map(json.loads, lines))


def texts(model, records):
    """Empty for a row that is not ok."""
    return [row.description or "" for row in model.describe(records)]


def test_a_value_never_lands_in_the_words_of_another_key(restaurants):
    records = [*read("wrong-key.jsonl"), OTTER | {"familyFriendly": "maybe"}]
    for record, row in zip(records, restaurants.describe(records), strict=True):
        is_yes = record["familyFriendly"] == "1.0"
        assert not re.search(r"limited|maybe|unknown|1\.0|rating", row.description or row.draft)
        assert ("familyFriendly" in row.mentioned) == is_yes
        assert row.status == ("held" if record["familyFriendly"] in ("limited", "maybe") else "ok")


def test_ones_and_zeros_are_yes_and_no(restaurants):
    flags = read("pandas-flags.csv")[:2]
    spelled = [record | {"familyFriendly": flag} for record, flag in zip(flags, ("yes", "no"), strict=True)]
    assert texts(restaurants, flags) == texts(restaurants, spelled)
    assert all(texts(restaurants, flags))


def test_a_new_price_gets_no_word_or_sign(restaurants):
    records = read("price-words.jsonl")
    for record, text in zip(records, texts(restaurants, records), strict=True):
        assert f" {record['priceRange']}" in text
        assert not re.search("£|average|cheap|high|moderate|less|more", text)


def test_placeholders_are_absent(restaurants):
    *near, food = restaurants.describe(read("placeholders.jsonl"))
    [without] = texts(restaurants, [OTTER | {"name": "The Copper Otter"}])
    assert [(row.description, row.issues) for row in near] == [(without, ["null:near"])] * 3
    assert (food.status, sorted(food.mentioned)) == ("ok", ["area", "eatType", "name"])
    rows = restaurants.describe([OTTER | {"name": name} for name in ("N/A", "null", "None", "-", "unknown", "...")])
    assert {row.status for row in rows} == {"held"}


def test_a_list_has_commas_and_a_contradiction_is_held(restaurants):
    _, listed, both = restaurants.describe(read("multi-values.jsonl"))
    assert re.search("Thai, Lao,? and Khmer", listed.description)
    assert (both.status, "contradicted:familyFriendly" in both.issues) == ("held", True)


def test_one_closing_mark(restaurants):
    records = read("full-stops.jsonl")
    records += [{"name": "Otter", "near": record["near"]} for record in records]
    for record, text in zip(records, texts(restaurants, records), strict=True):
        assert record["near"] in text
        assert not re.search(r"[.!]\.", text)


def test_articles_suit_the_value(restaurants):
    said = texts(restaurants, read("articles.jsonl"))
    for text, words in zip(said, ("ITALIAN", "NYC", "a bistro", "the docks"), strict=True):
        assert words in text
        assert not re.search(r"\ba (ITALIAN|NYC)|\b(an?|the) (an?|the)\b", text)


def test_markup_is_cleaned_or_held(restaurants):
    records = read("markup.jsonl") + [OTTER | {"name": name} for name in ("a < b", "AT&T")]
    wanted = ("Salt & Vine", "Otter", "Café Otter", "the mill", "a < b", "AT&T")
    for text, words in zip(texts(restaurants, records), wanted, strict=True):
        assert words in text
        assert not re.search(r"&amp|</?b>|\[|Ã", text)
    assert texts(restaurants, [OTTER | {"name": "<div>Otter"}]) == [""]


def test_a_name_alone_is_held(restaurants):
    [row] = restaurants.describe(read("name-only.jsonl"))
    assert (row.status, row.issues) == ("held", ["missing"])


def test_items_of_a_list_of_objects_are_never_paired_wrongly():
    toml = """subject = "name"
    sentences = ["{name} <does>"]
    does = ["joined {career.team} in {career.year}", "played for {career.team}", "moved in {career.year}"]"""
    first, second = {"team": "Rovers", "year": 1999}, {"team": "Albion", "year": 2004}
    assert plainly(toml, {"name": "Ada", "career": [first]}) == "Ada joined Rovers in 1999."
    for career in [first, second], [first, {"team": "Albion"}]:
        assert plainly(toml, {"name": "Ada", "career": career}) == "Ada played for Rovers and Albion."


def test_units_and_singulars():
    toml = study(read("homes-train.jsonl")).toml
    size, photo, feet, hours, garden = (plainly(toml, record) for record in read("homes-records.jsonl"))
    assert "covers 85 m²" in size
    assert "covers 900 sq ft" in feet and "hour" not in hours
    assert garden == "Reed House is a house in Kelby with 2 bedrooms."
    assert photo == f"{garden} The listing has 1 photo."
    assert re.search(r"\b1 bedroom\b", plainly(toml, read("homes-records.jsonl")[0] | {"bedrooms": 1}))


@pytest.mark.parametrize(
    ("say", "record", "text"),
    [
        ("{name} is a {kind}", {"kind": "hour glass"}, "Ada is an hour glass."),
        ("{name} is an {kind}", {"kind": "USB hub"}, "Ada is a USB hub."),
        ("{name} is a {kind} inn", {"kind": "18th-century"}, "Ada is an 18th-century inn."),
        ("{name} is a {town} {kind}", {"town": "Irish", "kind": "a bistro"}, "Ada is an Irish bistro."),
        ("{name} lies in {town}", {"town": "in the hills"}, "Ada lies in the hills."),
        ("{name} lies in {town}", {"town": "In Salah"}, "Ada lies in In Salah."),
        ("{name} serves {kind} food", {"kind": "Street Food"}, "Ada serves street food."),
        ("{name} is near {town} in {kind}", {"town": "Drive In", "kind": "x"}, "Ada is near Drive In in x."),
        ("{name} is a {kind}", {"name": "What Love Is", "kind": "film"}, "What Love Is is a film."),
        ("{name} is in {town} {closed}", {"town": "York", "closed": "York Road"}, "Ada is in York York Road."),
        ("{name} has {town} {closed}", {"town": "grade a", "closed": "eggs"}, "Ada has grade a eggs."),
        ("{town} makes {name}", {"town": "eBay"}, "eBay makes Ada."),
        ("{name} lies in {town}.", {"town": "Mill St."}, "Ada lies in Mill St."),
        ("{name} lies in {town} in the U.S.", {"town": "Troy"}, "Ada lies in Troy in the U.S."),
    ],
)
def test_words_beside_a_value(say, record, text):
    toml = f'subject = "name"\nsentences = ["{say}"]\nkeys.kind.case = "lower"'
    assert plainly(toml, {"name": "Ada"} | record) == text


def test_an_article_agrees_in_a_phrase_that_also_states_a_key_in_its_own_words():
    toml = 'subject = "name"\nsentences = [{ say = "{name} takes pets as a {kind}", when = { pets = true } }]'
    assert plainly(toml, {"name": "Ada", "pets": True, "kind": "inn"}) == "Ada takes pets as an inn."


@pytest.mark.parametrize("mark", [".", "...", "---", "??", "/", "#DIV/0!"])
def test_a_mark_or_a_cell_error_is_never_said(mark):
    assert plainly(INNS, {"name": "Ada", "kind": "inn", "closed": mark}) == "Ada is an inn."


def mined_from(folder, count):
    return study_phrases(load_examples(str(folder / "train.parquet"), Columns())[:count], 48)[0].toml


@pytest.mark.slow
def test_laptops_keep_every_number_and_long_records_get_several_sentences(public_data):
    toml, record = mined_from(public_data / "laptops", 1000), {}
    for example in load_examples(str(public_data / "laptops" / "test.parquet"), Columns()):
        record = dict(example.record) | record
    for key, value in {"battery": "up to 10 hour", "dimension": "31.5 x 22.2 x 1.5 cm"}.items():
        assert value in plainly(toml, {"name": "Ada", "type": "laptop", key: value})
    text = plainly(toml, record)
    assert text.count(". ") >= 3
    assert sum(value in text for value in record.values()) >= len(record) - 3


@pytest.mark.slow
def test_czech_food_is_inflected_as_the_texts_do(public_data):
    toml = mined_from(public_data / "czech", 2000)
    assert "německ" in plainly(toml, {"name": "Ananta", "food": "German"})
