"""Tables on which a miner easily says something false, and awkward values under the files that it mines."""

import csv
import json
import re
from datetime import date
from functools import cache

import pytest

from tests.mining.tables import CASES, records_in, records_of
from treeplan.mining.mine import mine
from treeplan.opening import open_engine
from treeplan.phrases.source import Source

TENT, POET, BORN = "a tent from Norvik", "is a poet", "born on 9 April 1961"
NO_MORE = f"{TENT}.$"
# For each row, a pattern that its text matches, or None if it is held.
VALUES = {
    "float-noise.parquet": [" 3.3 kg", " 2.3 kg", " 1.5 kg"],
    "point-zero.csv": ["has 3 pockets.* 12,400 units", "has 1 pocket.$", "in 2019.$"],
    "price-zeros.parquet": [r"\$24.90", r"\$7.50", r"\$19.99"],
    "sentinels.csv": [NO_MORE, NO_MORE, NO_MORE, r" 1.5 kg.*\$19.99.* 2 pockets"],
    "zero.csv": ["has no pockets.$", NO_MORE, "has 2 pockets.$"],
    "zero-dates.csv": [NO_MORE] * 4 + ["on 4 May 2021"],
    "null-words.csv": ["a tent.$", *[NO_MORE] * 3, "a tent.$", NO_MORE, NO_MORE, "a tent.$", "on 4 May 2021.$"],
    "partial-dates.csv": ["in 1961", "in April 1961", "in 1961", "born c. 1961", None, BORN, "on 23 Nov", "on 14 Feb"],
    "future.csv": [NO_MORE, "released on 4 May 2021"],
    "dead.csv": ["was a poet and died on 3 February 1930", "^Nela Thorn was born on 9 April 1861.$", POET],
    "date-serial.csv": [r"a lodge and costs \$84.50.$", r"\$1,250.00.$", "an inn", "an apartment"],
    "the-country.csv": [
        "the United States",
        "the Netherlands",
        "the Philippines",
        "the Czech",
        "in The Bah",
        "in Italy",
    ],
    "plural-type.csv": [None, None, None, TENT],
    "list-in-string.csv": ["in red and blue.$"] * 2 + ["in red.$"] + ["in red and blue.$"] * 3 + ["in red.$"],
    "commas-in-list.jsonl": ["a poet and editor", "^Thorn, Nela is", "Republic of; Bolivia, .* State of; and Peru"],
    "line-breaks.xlsx": ["from Norvik Outdoor.$", "in red, blue and sand.$"],
    "locale.csv": [NO_MORE] * 4,
    "wikidata-ids.csv": [f"{BORN}.$", f"{BORN}.$", None, "in Kelby", "in Marden"],
    "footnotes.csv": ["in Kelby.$"] * 3 + [f"{BORN}.$"] * 2 + ["in Kelby.$"] * 2,
    "apostrophe.csv": [NO_MORE, r"^\+Plus Trek", "from Norvik, Tallis & Co.$", "2 pockets"],
    "joiners.jsonl": ["\u200c", "\u200d", NO_MORE, "\u2068.*\u2069", "^[^\u202b]*$"],
    "flag-or-blank.csv": ["a tent.$"] * 3,
    "two-pronouns.csv": [f"{POET}, was {BORN}, and lives in Peru", "was a poet, .* and died on", POET],
    "lost-facts.csv": ["in Italy and weighs 2.4 kg", "has 1 pocket.$", "2.4 kg"],
}


@cache
def rows_of(name):
    with (CASES / "mining" / name).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file) if name.endswith(".csv") else map(json.loads, file))
    return [{key: value for key, value in row.items() if value and key != "id"} for row in rows]


def mined_from(rows, **options):
    records = records_of({key: value for key, value in row.items() if key != "text"} for row in rows)
    return mine(list(zip(records, (row["text"] for row in rows), strict=True)), **options)


@cache
def mined(name):
    return mined_from(rows_of(name))


def texts(found, records):
    engine = open_engine(Source.of(found.toml), today=date(2026, 3, 1))
    return [row.description for row in engine.describe_values(records)]


def text(table, **record):
    return texts(mined(table), [record])[0]


def own_texts(name):
    records = [{key: value for key, value in row.items() if key != "text"} for row in rows_of(name)]
    return list(zip(records, texts(mined(name), records), strict=True))


def test_every_file_of_values_is_tried():
    assert {path.name for path in (CASES / "values").iterdir()} == VALUES.keys()


@pytest.mark.parametrize("name", VALUES)
def test_values(name):
    records = records_in(CASES / "values" / name)
    table = "people.jsonl" if any(key == "gender" for key, _ in records[0]) else "gear.jsonl"
    for written, pattern in zip(texts(mined(table), records), VALUES[name], strict=True):
        assert re.search(pattern, written) if pattern else written is None


def test_a_flag_of_ones_and_blanks_is_said_in_words():
    rows = [
        row | {"sale": "1", "text": row["text"] + " It is on sale."} if place % 3 else row
        for place, row in enumerate(rows_of("gear.jsonl")[:90])
    ]
    said = texts(mined_from(rows), records_in(CASES / "values" / "flag-or-blank.csv"))
    assert said == [
        "Moss Lark is a tent and is on sale.",
        "Teal Spur is a tent.",
        "Flint Way is a tent and is on sale.",
    ]


@pytest.mark.parametrize("pairs", [35, 30])
def test_only_an_organic_wine_is_called_so(pairs):
    rows = rows_of("wine.csv")
    wines = [rows[0] | {"organic": organic, "text": None} for organic in ("yes", "no", "unknown", None)]
    assert ["organic" in each for each in texts(mined_from(rows[:pairs]), wines)] == [True, False, False, False]


def test_each_kind_has_its_noun_and_unit():
    shoe = text("shop-en.csv", name="Torex", category="shoes", colour="black", weight=480)
    assert "is a black shoe" in shoe and "weighs 480 g" in shoe
    assert mined("shop-en.csv").table["kind"] == "category"


def test_a_new_kind_gets_only_what_all_kinds_share():
    assert text("shop-en.csv", name="Tam", category="phone", weight=180, size=6, price=99).count("180") == 0
    assert "€99.00" in text("shop-en.csv", name="Tam", category="phone", weight=180, price=99)


def test_with_no_key_for_the_kind_no_unit_or_noun_is_guessed():
    rows = [{key: value for key, value in row.items() if key != "category"} for row in rows_of("shop-en.csv")]
    [said] = texts(mined_from(rows), [{"name": "Torex", "colour": "black", "weight": 480, "price": 50}])
    assert "€50.00" in said and not re.search("480|laptop|shoe|sofa|wine", said)


def test_the_kind_can_be_named():
    assert mined_from(rows_of("shop-en.csv"), kind="Brand").table["kind"] == "brand"


def test_german_nouns_and_endings_are_right():
    wines = {"red": "Rotwein", "white": "Weißwein", "rosé": "Roséwein"}
    for record, said in own_texts("shop-de.csv"):
        if record["category"] == "wine":
            assert re.findall(r"\w+wein\b", said) == [wines[record["colour"]]], said
        if record["category"] == "sofa":
            assert re.match(r"Das .* ist ein (\w+es )?Sofa", said), said


@pytest.mark.parametrize("name", ["gear.jsonl", "people.jsonl", "shop-en.csv", "shop-de.csv"])
def test_every_row_gets_a_text_with_its_weight(name):
    for record, said in own_texts(name):
        assert said and record.get("weight", "") in said.replace(",", ".")


def test_a_present_tense_needs_the_death_to_be_absent():
    """In training all the dead were born early, so the year of birth would explain the tense as well."""
    said = text("people.jsonl", name="Ada", occupation="poet", born="1980-01-02", died="2020-03-04", country="Peru")
    assert "was a poet" in said and "lived in Peru" in said


def test_a_line_that_is_off_has_its_reason_and_an_example():
    assert re.search(r'on = false },  # \d+ texts; [^"]+\. As in "', mined("shop-en.csv").toml)


def test_columns_that_texts_ignore_take_no_phrase_away():
    rows = [
        row | {f"code{n}": f"x{place}y{n}" for n in range(12)} for place, row in enumerate(rows_of("gear.jsonl")[:60])
    ]
    assert texts(mined_from(rows), [{"name": "Ada", "type": "tent", "weight": 2}]) == ["Ada is a tent and weighs 2 kg."]
