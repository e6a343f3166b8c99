"""The tables of tests/cases/values, as `prepare table` reads them, with a written phrasebook."""

from pathlib import Path

import pytest

from tests.phrases.books import engine_of, row_of
from treeplan.cli.phrases.table import as_parquet
from treeplan.inference.rows import to_rows
from treeplan.records.parquet import survey
from treeplan.settings import Columns

VALUES = Path(__file__).parents[1] / "cases" / "values"
BOOK = """format = 2
locale = "en-GB"
subject = "name"
openings = [
  "{name} is {type|whole}[ from {brand}]",
  "{name} is a {type}[ from {brand}]",
  "{name} <is> a {occupation}",
]
sentences = [
  { say = "She <does>", if = "gender = female" },
  { say = "It <does>", if = "gender is absent" },
]
does = [
  "weighs {weight}", "has {pockets}", "costs {price}", "is reduced by {discount}", "has sold {sold} times",
  "comes in {colours}", "is from {country}", "lies in {town}", "opened on {opened}",
  { say = "was released on {released}", if = "released is past" },
  { say = "is due on {released}", if = "released is future" },
  { say = "is on sale", when = { sale = true } },
  "was born on {born}", "comes from {birthplace}", "died on {died}",
]
parts.is = [{ say = "was", if = "died is present" }, "is"]

[keys]
name = { type = "name" }
brand = { type = "name" }
type = { type = "words", words = "things" }
gender = {}
weight = { type = "quantity", unit = "kg", above = 0 }
pockets = { type = "count", noun = { one = "pocket", other = "pockets" }, zero = "no" }
price = { type = "money", currency = "GBP", above = 0 }
discount = { type = "quantity", unit = "%", above = 0 }
sold = { type = "count" }
colours = { type = "words", split = ["|", ","] }
country = { type = "place", words = "countries" }
birthplace = { type = "place" }
sale = { type = "flag" }
opened = { type = "date" }
released = { type = "date" }
born = { type = "date" }
died = { type = "date" }

[words.things]
boots.whole = "a pair of boots"
trousers.whole = "a pair of trousers"
luggage.whole = "luggage"

[words.countries]
"United States" = "the United States"
Netherlands = "the Netherlands"
Philippines = "the Philippines"
"Czech Republic" = "the Czech Republic"
"""


TENT, BORN = "is a tent from Norvik.", "She was born on 9 April 1961"
RED_AND_BLUE, FROM_KELBY = "It comes in red and blue.", f"{BORN} and comes from Kelby."
# For each row: how its text ends, or None if it is held; and then its issues.
EXPECTED = {
    "float-noise.parquet": [["It weighs 3.3 kg."], ["It weighs 2.3 kg."], ["It weighs 1.5 kg."]],
    "point-zero.csv": [["has 3 pockets and has sold 12,400 times."], ["It has 1 pocket."], ["was released in 2019."]],
    "price-zeros.parquet": [["costs £24.90."], ["costs £7.50."], ["costs £19.99."]],
    "sentinels.csv": [
        *([TENT, f"invalid:{key}"] for key in ("weight", "pockets", "price")),
        ["It weighs 1.5 kg, has 2 pockets and costs £19.99."],
    ],
    "zero.csv": [["It has no pockets."], [TENT, "invalid:discount", "invalid:price", "invalid:weight"], ["2 pockets."]],
    "zero-dates.csv": [*[[TENT, "invalid:released"]] * 4, ["It was released on 4 May 2021."]],
    "null-words.csv": [
        ["is a tent.", "null:brand"],
        [TENT, "null:released"],
        [TENT, "null:country"],
        [TENT, "invalid:released"],
        ["is a tent.", "null:brand"],
        *[[TENT, "null:country"]] * 2,
        ["is a tent.", "null:brand"],
        [f"{TENT} It was released on 4 May 2021.", "null:weight"],
    ],
    "partial-dates.csv": [
        *([f"was born {when}."] for when in ("in 1961", "in April 1961", "in 1961", "c. 1961")),
        ["is a poet.", "invalid:born"],
        *([f"was born on {day}."] for day in ("9 April 1961", "23 November 1970", "14 February 1955")),
    ],
    "future.csv": [["It is due on 1 June 2031."], ["It was released on 4 May 2021."]],
    "dead.csv": [
        ["was a poet. She died on 3 February 1930."],
        [None, "no_opening", "null:died"],
        [f"is a poet. {BORN}."],
    ],
    "date-serial.csv": [[f"lies in {town}.", "invalid:opened"] for town in ("Kelby", "Upper Ash", "Marden", "Ostra")],
    "the-country.csv": [
        *([f"is from the {name}."] for name in ("United States", "Netherlands", "Philippines", "Czech Republic")),
        ["is from The Bahamas."],
        ["is from Italy."],
    ],
    "plural-type.csv": [
        [f"is {it} from Norvik."] for it in ("a pair of boots", "a pair of trousers", "luggage", "a tent")
    ],
    "list-in-string.csv": [*[[RED_AND_BLUE]] * 2, ["comes in red."], *[[RED_AND_BLUE]] * 3, ["comes in red."]],
    "commas-in-list.jsonl": [
        [f"is a poet and editor. {FROM_KELBY}"],
        [f"Thorn, Nela is a poet. {BORN}."],
        ["from Korea, Republic of; Bolivia, Plurinational State of; and Peru and was born on 9 April 1961."],
    ],
    "line-breaks.xlsx": [["is a tent from Norvik Outdoor."], ["It comes in red, blue and sand."]],
    "locale.csv": [[TENT, f"invalid:{key}"] for key in ("weight", "price", "sold", "sold")],
    "wikidata-ids.csv": [
        *[[f"{BORN}.", "invalid:birthplace"]] * 2,
        [None, "missing:name", "invalid:name"],
        [FROM_KELBY],
        ["comes from Marden."],
    ],
    "footnotes.csv": [*[[FROM_KELBY]] * 3, *[[f"{BORN}.", "markup:birthplace"]] * 2, *[[FROM_KELBY]] * 2],
    "apostrophe.csv": [[TENT, "invalid:pockets"], [f"+Plus Trek {TENT}"], ["Norvik, Tallis & Co."], ["2 pockets."]],
    "joiners.jsonl": [["\u200cنورد."], ["👨\u200d👩\u200d👧."], [TENT], ["from \u2068שביל\u2069."], ["from שביל."]],
    "flag-or-blank.csv": [["is a tent. It is on sale."], ["is a tent."], ["is a tent. It is on sale."]],
    "lost-facts.csv": [["It weighs 2.4 kg and is from Italy."], ["It has 1 pocket."], ["It weighs 2.4 kg."]],
    "two-pronouns.csv": [["and was born on 9 April 1961."], ["and died on 3 February 1930."], [f"{BORN}."]],
}


@pytest.mark.parametrize("name", sorted(path.name for path in VALUES.iterdir()))
def test_each_value_is_said_rightly_or_has_a_note(name):
    with as_parquet(str(VALUES / name), Columns()) as url:
        rows = to_rows(engine_of(BOOK).describe(survey(url, Columns()).sample(100)))
    for row, (ending, *issues) in zip(rows, EXPECTED[name], strict=True):
        assert row.issues == issues
        assert row.description.endswith(ending) if ending else row.status == "held"
        assert "'" not in (row.description or "")


@pytest.mark.parametrize(
    ("settings", "value", "words"),
    [
        ('{ null_values = [], say = { NA = "Namibia" } }', "NA", "Namibia"),
        ('{ type = "money", currency = "USD", spelling = "1.234,5" }', "1.299,00", "$1,299.00"),
        ('{ type = "number", spelling = "1 234,5" }', "12\n345", None),
        ('{ type = "quantity", unit = "kg" }', "-9999", None),
        ('{ type = "quantity", unit = "°C" }', "-5", "-5°C"),
        ('{ type = "place" }', "4 Mill Lane,\r\nKelby", "4 Mill Lane, Kelby"),
        ('{ split = "\\n" }', "Ann Lee\r\n\r\nBo Yu", "Ann Lee and Bo Yu"),
        ("{}", "[1,000]", "[1,000]"),
        ("{}", "[1,250, 2,500]", "[1,250, 2,500]"),
        ("{}", "[100,200]", "100 and 200"),
        ('{ type = "words" }', "O'Brien Potatoes", "O'Brien potatoes"),
        ('{ type = "money", currency = "USD" }', "US$5", "$5.00"),
        ('{ type = "date" }', "2019/04/03", "April 3, 2019"),
        ('{ type = "date", skip = true }', "[2020, 'N.V.', 2018]", "2020 and 2018"),
        ("{}", "one\u2028line", "one line"),
    ],
)
def test_a_key_is_read_by_its_settings(settings, value, words):
    toml = f'format = 2\nsubject = "name"\nsentences = ["{{name}} has {{x}}"]\nkeys.x = {settings}'
    assert row_of(toml, {"name": "Ada", "x": value}).description == (words and f"Ada has {words}.")
