from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.reports.page import HOSTILE, Page
from treeplan.cli.app import main
from treeplan.opening import open_engine
from treeplan.phrases.source import File, Source
from treeplan.records.parquet import survey
from treeplan.records.python import read_values
from treeplan.reports.preview import preview
from treeplan.reports.preview_text import listings
from treeplan.settings import Columns

SHOP = """format = 2
subject = "name"
kind = "category"
sentences = ["It <does>"]
does = [
  "costs {price}",
  "sells for {price}",
  "ships from {depot}",
  { say = "is a bargain", if = "price < 1" },
]
more = [{ say = "in {colour}", after = ["seats"] }]
parts.age = [{ say = "an old", if = "made < 1950" }, "a"]

[keys]
price = { type = "money", currency = "EUR" }
made = { type = "date" }

[kinds.sofa]
match = ["sofa"]
openings = ["{name} is <age> sofa[ by {brand}]"]
does = ["has {seats} seats"]

[kinds.lamp]
match = ["lamp"]
openings = ["{name} is a lamp[ of {made|year}]"]
"""
ROWS = [
    {"name": "Ada", "category": "sofa", "price": "9", "made": "1901", "seats": "2", "colour": "red"},
    {"name": "Bea", "category": "sofa", "price": "on request", "brand": "Acme", "sku": "B-1"},
    {"name": "Cal", "category": "sofa", "price": "on request", "colour": "blue"},
    {"name": "Dee", "category": "lamp", "price": "4", "made": "1999"},
    {"name": "Eve", "category": "rug"},
    {"category": "lamp", "price": "4"},
    {"other": "x"},
]


def previewed(toml, rows=()):
    return preview(Source.of(toml), read_values(rows))


def run(capsys, *words):
    try:
        main(["phrases", *map(str, words)])
    except SystemExit as stop:
        return stop.code, capsys.readouterr().err
    return 0, " ".join(capsys.readouterr().out.split())


def test_rows_are_counted_by_kind_and_by_why_they_have_no_text():
    found = previewed(SHOP, ROWS)
    assert found.statuses == {"ok": 4, "held": 2, "rejected": 1}
    assert {name: (own.rows, own.ok) for name, own in found.kinds.items()} == {
        "": (1, 0),
        "sofa": (3, 3),
        "lamp": (2, 1),
    }
    assert found.no_kind == {"rug": 1}
    assert {(each.code, each.key, each.rows) for each in found.held} == {("missing", "name", 1), ("empty", "", 1)}


def test_each_unsaid_key_has_its_reason_and_its_values():
    unsaid = {(each.code, each.key): dict(each.values) for each in previewed(SHOP, ROWS).unsaid}
    assert unsaid == {
        ("invalid", "price"): {"on request": 2},
        ("left_out", "colour"): {"blue": 1},
        ("no_phrase", "sku"): {"B-1": 1},
    }


def test_idle_phrases_have_their_reason():
    assert {str(each.phrase): (each.why, each.fits) for each in previewed(SHOP, ROWS).idle} == {
        "sells for {price}": ("an earlier phrase is preferred, or its rows are held", True),
        "ships from {depot}": ("no row has depot", False),
        "is a bargain": ("no row has its keys and passes: price < 1", False),
    }


def test_without_rows_only_phrases_that_no_record_could_have_are_idle():
    assert previewed(SHOP).idle == []
    idle = previewed(SHOP.replace('sentences = ["It <does>"]', "")).idle
    assert {each.why for each in idle} == {"there is nothing that it may follow"}
    assert "has {seats} seats" in {str(each.phrase) for each in idle}


def test_the_samples_are_few_and_show_every_phrase_that_is_said():
    found = previewed(SHOP, ROWS * 20)
    assert sorted(sample.row.description for sample in found.samples) == [
        "Ada is an old sofa. It has 2 seats in red and costs €9.00.",
        "Bea is a sofa by Acme.",
        "Dee is a lamp of 1999. It costs €4.00.",
    ]
    assert frozenset().union(*(sample.phrases for sample in found.samples)) == {*found.said}


def test_each_output_is_previewed_as_a_night_writes_it():
    toml = (
        "vary = true\n"
        + SHOP
        + '[outputs.title]\nopenings = ["{name}[ by {brand}][ at {price}][ in {depot}]"]\nmax_chars = 11'
    )
    rows = [row | {"name": f"{row['name']}{'x' * number}"} for number in range(8) for row in ROWS[:4]]
    found, engine = previewed(toml, rows), open_engine(Source.of(toml))
    assert {"costs {price}", "sells for {price}"} <= set(map(str, found.said))
    for own, writer in (found, engine), (found.outputs["title"], engine.outputs["title"]):
        assert own.statuses == Counter(row.status for row in writer.describe_values(rows))
        for sample in own.samples:
            assert sample.row.description == writer.describe_values([sample.record])[0].description
    never = next(each for each in listings(found, 10) if each.title == "Phrases that never fit")
    assert any(phrase.startswith("[in {depot}]") for _, phrase, _ in never.rows)


SLIPS = [
    ('"costs {price}"', '"costs <price>"', 6),
    ('"ships from {depot}"', '"ships from {depot"', 8),
    ('"EUR"', '"euros"', 15),
    ('"date"', '"dat"', 16),
    ("<age> sofa", "<agee> sofa", 20),
    ('match = ["lamp"]', 'match = ["lamp"]\nextends = "light"', 25),
]


def test_all_mistakes_are_found_at_once_and_none_that_only_follows_from_another():
    toml = SHOP
    for right, wrong, _ in SLIPS:
        assert len(previewed(SHOP.replace(right, wrong)).mistakes) == 1, wrong
        toml = toml.replace(right, wrong)
    found = previewed(toml, ROWS)
    assert found.book is None
    assert [each.cause.partition(":")[0] for each in found.mistakes] == [f"The phrasebook, line {n}" for *_, n in SLIPS]


def test_each_file_of_a_folder_gives_its_own_mistake_of_toml():
    source = Source([File("a.toml", "does = [\n"), File("b.toml", SHOP), File("c.toml", "\nkind = “x”")])
    assert [each.cause[:14] for each in preview(source, read_values([])).mistakes] == [
        "a.toml, line 1",
        "c.toml, line 2",
    ]


def test_the_command_takes_a_csv_and_writes_a_page_of_inert_text(tmp_path, capsys):
    book, table, report = (tmp_path / name for name in ("shop.toml", "shop.csv", "shop.html"))
    book.write_text(SHOP)
    hostile = HOSTILE.replace('"', '""')
    table.write_text(f'name;category;price;seats\nAda;sofa;"{hostile}";2\nEve;rug;4;\nDee;lamp;4;\n')
    status, out = run(capsys, "--check", book, "--input", table, "--report", report)
    assert status == 0 and "Of 3 rows: 2 ok, 1 held." in out and "Ada is a sofa. It has 2 seats." in out
    assert "shop.toml, line 8 ships from {depot} no row has depot" in out
    page = Page(report)
    page.assert_inert()
    sofa = " ".join(page.text.split()).partition("Matches sofa.")[2].partition("Matches lamp.")[0]
    assert "costs {price} from the top" in sofa and "After: has {seats} seats" in sofa
    assert HOSTILE[:30] in page.text


@pytest.mark.parametrize(
    ("toml", "table", "message"),
    [
        (SHOP.replace('"EUR"', "1").replace("{depot}", "{depot"), "name,price\nAda,1\n", "has 2 mistakes"),
        (SHOP, "name,price\n", "shop.csv has no rows"),
        (SHOP, "name,price\nAda,1\nBea,2\nCal,3\nTotal,6\n", "treeplan prepare table"),
    ],
)
def test_the_command_fails_on_mistakes_and_on_a_table_in_doubt(tmp_path, capsys, toml, table, message):
    (tmp_path / "shop.toml").write_text(toml)
    (tmp_path / "shop.csv").write_text(table)
    status, err = run(capsys, "--check", tmp_path / "shop.toml", "--input", tmp_path / "shop.csv")
    assert (status, message in err) == (2, True), err


def test_a_sample_is_drawn_from_the_whole_table(tmp_path):
    pq.write_table(pa.table({"n": range(1000)}), tmp_path / "sorted.parquet", row_group_size=100)
    table = survey(str(tmp_path / "sorted.parquet"), Columns(), ids=False)
    numbers = [int(value) for [(_, value)] in table.sample(50)]
    assert len({*numbers}) == 50 and numbers == sorted(numbers) and numbers[0] < 200 and numbers[-1] > 800
    assert len(table.sample(5000)) == 1000
