"""Awkward values come out right from a draft: of their own table, and of a table that had none of them."""

import re
from datetime import date
from functools import cache

import pytest

from tests.mining.tables import CASES, records_in
from treeplan.mining.draft import draft
from treeplan.opening import open_engine
from treeplan.phrases.source import Source

TENT, POET, BORN = "a tent from Norvik", "is a poet", "She was born on April 9, 1961"
NO_MORE = f"{TENT}.$"
# For each row, a pattern that its text matches, or None if it is held.
EXPECTED = {
    "float-noise.parquet": [" 3.3 kg", " 2.3 kg", " 1.5 kg"],
    "point-zero.csv": ["has 3 pockets.* 12,400 units", "has 1 pocket.$", "in 2019.$"],
    "price-zeros.parquet": [r"\$24.90", r"\$7.50", r"\$19.99"],
    "sentinels.csv": [NO_MORE, NO_MORE, NO_MORE, r"2 pockets.* 1.5 kg.*\$19.99"],
    "zero.csv": ["has no pockets.$", NO_MORE, "has 2 pockets.$"],
    "zero-dates.csv": [NO_MORE] * 4 + ["on May 4, 2021"],
    "null-words.csv": ["a tent.$", *[NO_MORE] * 3, "a tent.$", NO_MORE, NO_MORE, "a tent.$", "on May 4, 2021.$"],
    "partial-dates.csv": [
        "born in 1961",
        "born in April 1961",
        "born in 1961",
        "born c. 1961",
        f"{POET}.$",
        BORN,
        ".",
        ".",
    ],
    "future.csv": [f"{NO_MORE}|is due out on June 1, 2031", "(released|came out) on May 4, 2021"],
    "dead.csv": ["was a poet. She died on February 3, 1930", "was a poet. She was born on April 9, 1861.$", POET],
    "date-serial.csv": [r"^(?!.*43,?528).*a lodge in Kelby.*\$84.50", "1 room", "an inn", "an apartment"],
    "the-country.csv": [
        "the United States",
        "the Netherlands",
        "the Philippines",
        "the Czech",
        "from [Tt]he Bahamas",
        "m Italy",
    ],
    "plural-type.csv": ["in the boots category", "in the Trousers category", "in the luggage category", TENT],
    "list-in-string.csv": ["in red and blue.$"] * 2 + ["in red.$"] + ["in red and blue.$"] * 3 + ["in red.$"],
    "commas-in-list.jsonl": [
        "a poet and editor",
        "^Thorn, Nela is",
        "Korea, Republic of; Bolivia, Plurinational State of; and Peru",
    ],
    "line-breaks.xlsx": ["from Norvik Outdoor.$", "in red, blue, and sand.$"],
    "locale.csv": [NO_MORE, rf"{NO_MORE}|\$1,299", NO_MORE, NO_MORE],
    "wikidata-ids.csv": [f"{BORN}.$", f"{BORN}.$", None, "in Kelby", "in Marden"],
    "footnotes.csv": ["in Kelby.$"] * 3 + [f"{BORN}.$"] * 2 + ["in Kelby.$"] * 2,
    "apostrophe.csv": [NO_MORE, r"^\+Plus Trek", "from Norvik, Tallis & Co.$", "2 pockets"],
    "joiners.jsonl": ["\u200c", "\u200d", NO_MORE, "\u2068.*\u2069", "^[^\u202b]*$"],
    "flag-or-blank.csv": ["is on sale and recommended by staff.$", "a tent.$", "is on sale"],
    "two-pronouns.csv": [f"{POET} from Peru. {BORN}", "was a poet. She was born .* and died on", POET],
    "lost-facts.csv": ["2.4 kg", "has 1 pocket.$", "2.4 kg"],
}
OWN_COLUMNS = ("date-serial.csv", "flag-or-blank.csv")


@cache
def drafted(path):
    return draft(records_in(CASES / path)).toml


def answered(toml):
    """As a user does, who is asked for the unit of `weight` and the currency of `price`."""
    for key, answer in ("weight", 'unit = "kg"'), ("price", 'currency = "USD"'):
        toml = re.sub(rf"(?m)^{key} = {{", rf"\g<0> {answer},", toml)
        toml = re.sub(rf"(?m)^(.*{{{key}}}.*), on = false", r"\1", toml)
    return toml


def texts(toml, name):
    engine = open_engine(Source.of(toml), today=date(2026, 3, 1))
    return [row.description for row in engine.describe_values(records_in(CASES / "values" / name))]


def test_every_file_is_tried():
    assert {path.name for path in (CASES / "values").iterdir()} == EXPECTED.keys()


@pytest.mark.parametrize("name", EXPECTED)
def test_values(name):
    is_people = any(key == "gender" for key, _ in records_in(CASES / "values" / name)[0])
    clean = [] if name in OWN_COLUMNS else ["mining/people.jsonl" if is_people else "mining/gear.jsonl"]
    for table in f"values/{name}", *clean:
        for text, pattern in zip(texts(answered(drafted(table)), name), EXPECTED[name], strict=True):
            assert re.search(pattern, text) if pattern else text is None, table


@pytest.mark.parametrize("name", ["float-noise.parquet", "price-zeros.parquet"])
def test_a_number_is_not_said_until_its_unit_is_given(name):
    assert all(re.search(NO_MORE, text) for text in texts(drafted(f"values/{name}"), name))
