"""A row gets in a batch what it gets alone, whatever its values do to the words around them."""

import random

import pytest

from tests.phrases.books import study, untrained
from treeplan.inference.phrase_runner import PhraseRunner
from treeplan.inference.rows import to_rows
from treeplan.opening import open_engine
from treeplan.phrases import cells
from treeplan.records.python import read_values
from treeplan.settings import Steering

BOOK = """\
subject = "name"
required = ["town"]
sentences = ["{name} <does>", "It <does>", "{kind} is what it is", "[lovely] {name} is in {town}"]
does = [
  "is a {kind}",
  "is a {food} {kind}",
  "serves {food} food",
  "lies in the {town}",
  "has {rooms|number} rooms",
  { say = "has one room", when = { rooms = 1 } },
  "offers {sports|first 2}",
  "is for {sports} alone",
  "is open to {sports|who}",
  "opened on {opened}",
  "was run by {hosts.name}",
  "changed hands in {hosts.year}",
]
more = [{ say = "in {town}", after = ["kind"] }]
claims = { lovely = false }
keys.kind = { case = "lower", brackets = false }
keys.rooms = { thousands = "," }
keys.opened = { date = "{day}/{month}/{year}" }
keys.sports = { forms.who = { golf = "golfers" } }
"""
WORDS = [
    *("Ayr", "Oban", "eBay", "iris", "hour", "NYC", "Uber", "Ünal", "ßee", "İzmir", "东京", "🙂 inn", "It", "in", "is"),
    *("the docks", "The Docks", "a bistro", "an inn", "A Place", "in town", "Drive In", "street food", "Fast Food"),
    *("Mill St.", "Yes!", "N/A", "-", "...", "<b>Bold</b>", "<div>", "Salt &amp; Vine", "CafÃ©", "Inn (old)", "golf"),
    *("1", "1.0", "8", "11", "12000", "3.50", "2020-02-03", "yes", "x" * 600, "x" * 1001, "left alone", "5 rooms"),
    *("a", "an", "٣", "'Ark", "(hall)", "THE", "ΟΔΟΣ", "none", "8.00", "0", "−4", "1,200", "1.50", "Euro", "18", "180"),
]
KEYS = ["kind", "food", "town", "Town", "rooms", "sports", "opened", "colour"]


def odd_value(rng):
    return rng.choice(WORDS) if rng.random() < 0.7 else rng.choice(" -").join(rng.sample(WORDS, 2))


def odd_records(count, seed):
    rng, records = random.Random(seed), []
    for _ in range(count):
        record = {"name": odd_value(rng)}
        for key in rng.sample(KEYS, rng.choice((0, 1, 1, 1, 2, 2, 4))):
            record[key] = rng.sample(WORDS, rng.choice((2, 3))) if rng.random() < 0.15 else odd_value(rng)
        if rng.random() < 0.1:
            record["hosts"] = [{"name": rng.choice(WORDS), "year": 1990 + host} for host in range(rng.choice((1, 2)))]
        records.append(record if rng.random() < 0.97 else rng.choice([None, {"colour": "red"}, {"name": b"\xff"}]))
    return records


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    usable = [{"name": "Ada", "kind": "inn", "town": "Ayr", "food": "Thai", "rooms": 3}] * 20
    return untrained(tmp_path_factory.mktemp("odd"), study(usable, BOOK))


def comparable(table):
    return table.drop_columns("score").to_pylist()


@pytest.mark.parametrize(
    "steering",
    [
        Steering(),
        Steering(order=("food",), drop_keys=("rooms",), ban=("and", "serves")),
        Steering(require=("kind",), max_chars=40),
    ],
)
def test_a_row_is_the_same_among_others_and_alone(folder, steering):
    together, alone, records = open_engine(folder), open_engine(folder, reuse=False), read_values(odd_records(1000, 0))
    rows = comparable(together.describe(records, steering))
    assert rows[::12] == [comparable(alone.describe(records[at : at + 1], steering))[0] for at in range(0, 1000, 12)]


def test_ordinary_values_are_written_as_if_each_were_read(folder, monkeypatch):
    records = read_values(odd_records(3000, 5))
    quickly = comparable(open_engine(folder).describe(records))
    monkeypatch.setattr(cells, "_LEAST_ORDINARY", len(records))
    assert comparable(open_engine(folder).describe(records)) == quickly


def test_names_share_one_search(folder, monkeypatch):
    engine, searched, run = open_engine(folder), [], PhraseRunner.run
    monkeypatch.setattr(
        PhraseRunner, "run", lambda runner, requests: searched.extend(requests) or run(runner, requests)
    )
    records = [{"name": f"Inn {number}", "town": f"Ayr {number}"} for number in range(100)]
    rows = engine.describe_values(records) + engine.describe_values(records[::-1])
    assert len(searched) == 1
    assert [row.description[slice(*row.spans[-1][:2])] for row in rows[:100]] == [each["town"] for each in records]


def test_a_given_text_passes_among_others_just_if_it_passes_alone(folder):
    engine, records, rng = open_engine(folder), odd_records(150, 2), random.Random(0)
    texts = [row.description or row.draft or "" for row in engine.describe_values(records)]
    texts = [rng.choice([text, text, text.replace(" a ", " an "), texts[at - 1]]) for at, text in enumerate(texts)]
    steering = Steering(max_chars=60, ban=("offers",))
    rows, table = engine.recheck(read_values(records), texts, steering)
    passing = [at for at, issues in enumerate(engine.check(read_values(records), texts, steering)) if not issues]
    assert rows.tolist() == passing
    assert 20 < len(passing) < 120
    assert [row.description for row in to_rows(table)] == [texts[at] for at in passing]
