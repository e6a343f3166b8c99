"""Lines and values that are easy to say wrongly."""

import json

import pyarrow as pa
import pytest

from tests.phrases.books import engine_of, plainly, row_of
from treeplan.cli.app import main
from treeplan.errors import UsageError
from treeplan.inference.rows import to_rows
from treeplan.records.arrow import read_records
from treeplan.records.parquet import survey
from treeplan.records.python import read_values
from treeplan.settings import Columns

formats = pytest.mark.parametrize("format", [1, 2])


def book(does, rest="", format=2):
    return f'format = {format}\nsubject = "name"\nsentences = ["{{name}} <does>"]\ndoes = [{does}]\n{rest}'


def said(toml, **record):
    """What follows the subject, or nothing if the row is held."""
    return plainly(toml, {"name": "Ada"} | record).removeprefix("Ada ").removesuffix(".")


@pytest.mark.parametrize("size", [1, 31, 32, 64, 200])
def test_a_text_never_depends_on_its_batch(size):
    toml = book('"lies in {town}"').replace('"{name} <does>"', '"The {name} <does>"')
    records = [{"name": f"the Mill{'s' * number}", "town": "Ayr"} for number in range(size)]
    assert engine_of(toml).describe_values(records)[0].description == "The Mill lies in Ayr."


@formats
@pytest.mark.parametrize(
    ("line", "passing", "failing"),
    [
        ("unless = { stock = 0.0 }", {"stock": 3}, [{"stock": each} for each in (0.0, 0, "0", "0.0", "0.00", "?")]),
        ('unless = { stock = ["nuts", "unknown"] }', {"stock": "milk"}, [{"stock": "unknown"}, {"stock": "Nuts"}]),
        ('lacks = ["stock"]', {"stock": "N/A"}, [{"stock": "unknown"}, {"stock": "{{x}}"}, {"stock": 1}]),
        ('has = ["stock"]', {"stock": 1}, [{"stock": "unknown"}, {}]),
    ],
)
def test_no_test_passes_on_an_unknown_key_or_on_another_spelling(format, line, passing, failing):
    toml = book(f'"is in {{town}}", {{ say = "is fine", {line} }}', "keys.stock = {}", format)
    assert said(toml, town="Ayr", **passing) == "is in Ayr and is fine"
    assert {said(toml, town="Ayr", **record) for record in failing} == {"is in Ayr"}


@formats
@pytest.mark.parametrize(
    ("does", "rest", "line", "fix"),
    [
        ('"contains {allergens}", { say = "is nut-free", unless = { alergens = "nuts" } }', "", 4, '"allergens"'),
        ('"weighs {kg}", { say = "is light", when = { kg = "<1.5" } }', "", 4, 'if = "kg <1.5"'),
        ('"weighs {kg}"', 'keys.kg.point = ""', 5, 'point = "."'),
        ('"weighs {kg}"', 'keys.kg.thousands = "\\\\"', 5, 'thousands = ","'),
    ],
)
def test_a_slip_is_refused_with_its_line_and_the_fix(format, does, rest, line, fix):
    with pytest.raises(UsageError) as refusal:
        engine_of(book(does, rest, format))
    assert f"line {line}:" in refusal.value.cause and fix in refusal.value.fix


def test_two_phrases_can_hang_on_one_value():
    toml = book(
        '{ say = "is soft", if = "kind = sofa" }, { say = "seats people", if = "kind = sofa" }', "keys.kind = {}"
    )
    assert said(toml, kind="sofa") == "is soft and seats people"


@formats
@pytest.mark.parametrize(
    ("say", "rest", "value", "words"),
    [
        ("{x}", 'keys.x.join = " x "', [40, 40, 90], "40 x 40 x 90"),
        ("{x}", 'keys.x.join = " x "', [40, 40], "40 x 40"),
        ("{x|first 1}", "", ["Ann", "Bob", "Ann"], "Ann"),
        ("{x}", 'keys.x.say = { mW = "milliwatts", MW = "megawatts" }', "mW", "milliwatts"),
        ("{x}", 'keys.x.say = { mW = "milliwatts", MW = "megawatts" }', "MW", "megawatts"),
        ("a USB Type A {x}", "", "input", "a USB Type A input"),
        ("a {x}", "", "HDMI port", "an HDMI port"),
        ("an {x}", "", "RAM slot", "a RAM slot"),
        ("a {x}", "", "unincorporated town", "an unincorporated town"),
        ("a {x}", "", "uninsulated hut", "an uninsulated hut"),
        ("an {x}", "", "universal joint", "a universal joint"),
        ("{x}", "", "[[File:F.svg|20px]] Spain", "Spain"),
        ("{x}", "", "''Eat''", "Eat"),
        ("{x}", "", "<p>Oak</p>", "Oak"),
    ],
)
def test_the_words_of_a_value(format, say, rest, value, words):
    assert said(book(f'"has {say}"', rest, format), x=value) == f"has {words}"


def test_an_article_inside_a_value_stays():
    toml = book('"is a {brand} {kind}"')
    assert said(toml, brand="Acme", kind="a la carte menu") == "is an Acme a la carte menu"


def test_a_date_of_format_1_needs_no_names_of_months():
    toml = book('"opened on {x}"', 'keys.x.date = "{day} {month} {year}"', format=1)
    assert said(toml, x="1998-06-12") == "opened on 12 June 1998"


@pytest.mark.parametrize(
    ("locale", "words"), [("en", "June 12, 1998"), ("en-GB", "12 June 1998"), ("de", "12. Juni 1998")]
)
def test_a_date_is_written_for_the_locale(locale, words):
    assert said(book('"has {x}"', f'locale = "{locale}"\nkeys.x.type = "date"'), x="1998-06-12") == f"has {words}"


@formats
@pytest.mark.parametrize(
    ("say", "value", "note"),
    [
        ("{x}", [f"ingredient {number}" for number in range(90)], "unsaid:x"),
        ("{x|number}", "$84.50", "unsaid:x"),
        ("{x}", "19<span>99</span>", "markup:x"),
        ("{x}", "inf", "null:x"),
    ],
)
def test_a_key_that_goes_unsaid_for_its_value_has_a_note(format, say, value, note):
    row = row_of(book(f'"is in {{town}}", "has {say}"', format=format), {"name": "Ada", "town": "Ayr", "x": value})
    assert (row.description, row.issues) == ("Ada is in Ayr.", [note])


@formats
def test_a_claim_that_is_off_or_a_banned_word_takes_its_phrase_with_it(format):
    refurbished = book('"is a Refurbished {kind}", "is in {town}"', "claims.refurbished = false", format)
    assert said(refurbished, kind="Rolex", town="Ayr") == "is in Ayr"
    replica = book('"is a [replica] {kind}", "is in {town}"', "claims.replica = true", format)
    assert plainly(replica, {"name": "Ada", "kind": "Rolex", "town": "Ayr"}, ban=("replica",)) == "Ada is in Ayr."


OFFERS = book(
    '"costs {offers.price.amount} {offers.price.currency}", "comes in {offers.colour} in size {offers.size}",'
    '"is in {town}", "is {specs.tones} and {specs.sizes}"'
)
TEN, MANY = {"price": {"amount": 10, "currency": "USD"}}, {"price": {"amount": 1500, "currency": "JPY"}}


def from_arrow(record, tmp_path):
    return read_records(pa.Table.from_pylist([record]), Columns())


def from_a_json_file(record, tmp_path):
    (tmp_path / "in.jsonl").write_text(json.dumps(record))
    main(["prepare", "table", str(tmp_path / "in.jsonl"), str(tmp_path / "in.parquet")])
    return survey(str(tmp_path / "in.parquet"), Columns(), ids=False).sample(1)


def from_python(record, tmp_path):
    return read_values([record])


def read_twice(record, tmp_path):
    return read_values(list(read_values([record])))


@pytest.mark.parametrize("read", [from_python, from_arrow, from_a_json_file, read_twice])
@pytest.mark.parametrize(
    ("more", "text"),
    [
        ({"offers": [TEN]}, "Ada costs 10 USD and is in Ayr."),
        ({"offers": [TEN, MANY]}, "Ada is in Ayr."),
        ({"offers": [{"price": [TEN["price"], MANY["price"]]}]}, "Ada is in Ayr."),
        ({"offers": [{"price": {"amount": 10}}, {"price": {"currency": "JPY"}}]}, "Ada is in Ayr."),
        ({"offers": [{"colour": "red", "size": None}, {"colour": None, "size": "L"}]}, "Ada is in Ayr."),
        ({"offers": [{"colour": "red", "size": "L"}, None]}, "Ada comes in red in size L and is in Ayr."),
        ({"specs": {"tones": ["red", "tan"], "sizes": ["S", "L"]}}, "Ada is in Ayr and is red and tan and S and L."),
    ],
)
def test_values_of_different_items_of_a_list_are_never_paired(tmp_path, read, more, text):
    [row] = to_rows(engine_of(OFFERS).describe(read({"name": "Ada", "town": "Ayr"} | more, tmp_path)))
    assert row.description == text
    assert any(issue.startswith("unpaired:offers.") for issue in row.issues) == (text == "Ada is in Ayr.")


def test_the_first_key_of_a_list_of_objects_is_said_and_two_dates_there_hold_no_row():
    does = '"is by {maker.name}", "has a maker from {maker.country}", "has a maker born on {maker.born}"'
    makers = [{"name": "Bo", "country": "Peru", "born": "1901"}, {"name": "Cy", "born": "1950"}]
    row = row_of(book(does, 'keys."maker.born".type = "date"'), {"name": "Ada", "maker": makers})
    assert (row.description, row.mentioned) == ("Ada is by Bo and Cy.", ["name", "maker.name"])
    assert sorted(row.issues) == ["unpaired:maker.born", "unpaired:maker.country"]
