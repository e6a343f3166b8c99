"""The packaged model, which has a phrasebook, through the public API."""

import random
import re
from itertools import combinations

import pytest

import treeplan
from benchmarks.slot_errors import slot_error_rate, slot_errors
from treeplan.demo.catalogue import make_restaurants
from treeplan.metrics.bleu import bleu
from treeplan.tables.e2e import open_split, parse_meaning

RECORD = {
    "name": "Vrellik Oszmund Works",
    "eatType": "pub",
    "food": "French",
    "area": "riverside",
    "near": "Quarnby Cross",
}
NAMES = [
    *["The Very Old Lantern House of Tea", "St. Olaf's Church", "Łęgi Øvre Café", "iFold XR-2/b", "東屋", "मसाला घर"],
    *["AT&T Park", "{food}", "[cheap]", "The Italian Job", "Cheap & Cheerful 5", "Pub", "Riverside", "x" * 1000],
]


def describe(model, record, **steering):
    return model.describe([record], **steering)[0]


def essence(row):
    return row.description, row.draft, row.plan, row.spans, row.tree


def catalogue(count):
    return [{key: value for key, value in row.items() if key != "id"} for row in make_restaurants(count)]


VALUES = {
    "eatType": ["pub", "coffee shop", "restaurant"],
    "food": ["French", "Fast food", "Indian"],
    "area": ["riverside", "city centre"],
    "near": ["Quarnby Cross"],
    "priceRange": ["cheap", "moderate", "high", "less than £20", "£20-25", "more than £30"],
    "familyFriendly": ["no", "yes"],
    "customer rating": ["average", "low", "high", "1 out of 5", "3 out of 5", "5 out of 5"],
}
UNSOUND = re.compile(
    r"(?<!pub)(?<!shop)(?<!restaurant),? (that|which) "  # A relative clause stands right after the place's own noun.
    r"|Otter (pub|coffee shop|restaurant) is a (pub|coffee shop|restaurant)"
    r"|\b(is|serves|serving|provides|providing|offers|sells) ((?!with|has)[^.])* and an? [^.,]*(rating|range)"
    r"|a (less|more) than|is (less|more) than \S+ priced|food food|in city centre"
)


@pytest.mark.slow
@pytest.mark.parametrize("first", VALUES)
def test_every_subset_of_keys_is_sound_whichever_two_come_first(restaurants, first):
    rng, others = random.Random(0), [key for key in VALUES if key != first]
    subsets = [(first, *rest) for size in range(len(VALUES)) for rest in combinations(others, size)]
    for order in [(), (first,), *((first, second) for second in others)]:
        own = [keys for keys in subsets if {*order} <= {*keys}]
        records = [{"name": "Otter"} | {key: rng.choice(VALUES[key]) for key in keys} for keys in own]
        for record, row in zip(records, restaurants.describe(records, order=order), strict=True):
            assert row.status == "ok", (record, order, row.draft)
            assert not UNSOUND.search(row.description), (order, row.description)
            assert not slot_errors(record.items(), row.description).total, (record, row.description)


def test_two_ratings_hold_the_row(restaurants):
    row = describe(restaurants, RECORD | {"customer rating": ["1 out of 5", "5 out of 5"]})
    assert (row.status, "contradicted:customer rating" in row.issues) == ("held", True)


def test_a_row_says_where_its_facts_came_from(restaurants):
    row = describe(restaurants, {"Name": "Zoë's Café", "food": "Peruvian", "eat_type": "pub", "updated_at": "today"})
    assert (row.status, row.draft, row.issues, row.source) == ("ok", None, [], "model")
    assert {key: row.description[start:end] for start, end, key in row.spans} == {
        "Name": "Zoë's Café",
        "food": "Peruvian",
        "eat_type": "pub",
    }
    assert row.mentioned == row.tree[-1].keys and sorted(row.plan) == sorted(row.mentioned)
    assert row.score < 0


def test_swapping_name_and_landmark_swaps_them_in_the_text(restaurants):
    text = describe(restaurants, RECORD).description
    swapped = describe(restaurants, RECORD | {"name": RECORD["near"], "near": RECORD["name"]}).description
    assert swapped == text.replace(RECORD["name"], "\0").replace(RECORD["near"], RECORD["name"]).replace(
        "\0", RECORD["near"]
    )
    assert slot_errors(RECORD, text).total == 0


@pytest.mark.parametrize("name", NAMES, ids=lambda name: name[:20])
@pytest.mark.parametrize("key", ["name", "near"])
def test_any_name_comes_out_letter_for_letter(restaurants, key, name):
    usual = describe(restaurants, RECORD).description
    assert describe(restaurants, RECORD | {key: name}).description == usual.replace(RECORD[key], name)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("food", "Peruvian"),
        ("food", "South Indian"),
        ("eatType", "wine bar"),
        ("area", "Old Harbour"),
        ("customer rating", "4 out of 5"),
        ("priceRange", "£40-55"),
    ],
)
def test_a_value_never_seen_is_quoted(restaurants, key, value):
    row = describe(restaurants, RECORD | {key: value})
    assert [row.description[start:end] for start, end, stated in row.spans if stated == key] == [value]


def test_every_way_to_write_no_gives_the_same_text(restaurants):
    [text] = {describe(restaurants, RECORD | {"familyFriendly": no}).description for no in ("no", "false", False, "No")}
    assert slot_errors(RECORD | {"familyFriendly": "no"}, text).total == 0


def test_what_cannot_be_said_is_held_with_its_draft(restaurants):
    for key, value in ("familyFriendly", "on Sundays, if booked"), ("food", [f"Cuisine {n}" for n in range(200)]):
        row = describe(restaurants, RECORD | {key: value}, require=[key])
        assert (row.status, row.description, row.issues[0]) == ("held", None, f"missing:{key}")
        assert RECORD["name"] in row.draft


@pytest.mark.parametrize("long", ["." * 100_000, "a " * 50_000, "x" * 990_000], ids=["dots", "words", "letters"])
def test_a_value_too_long_to_state_is_left_out_and_holds_its_row_if_it_is_required(restaurants, long):
    named, alone = restaurants.describe([RECORD | {"name": long}, {"name": long}])
    for row in named, alone:
        assert (row.status, len(row.draft or "") < 200) == ("held", True)
        assert {"missing:name", "truncated:name"} <= set(row.issues)
    optional = describe(restaurants, RECORD | {"near": long}, require=["name"])
    without = describe(restaurants, RECORD | {"near": None}, require=["name"])
    assert (optional.description, optional.issues) == (without.description, ["truncated:near"])


@pytest.mark.slow
def test_neighbours_padding_and_order_change_nothing(restaurants):
    records = catalogue(500)
    alone = [essence(describe(restaurants, dict(reversed(record.items())))) for record in records[:25]]
    huge = [("name", "Big"), *(("near", f"Place {number}") for number in range(199))]
    wordy = {"name": " ".join(f"Zq{number}" for number in range(40)), "area": "riverside"}
    together = restaurants.describe([huge, wordy, *records])[2:]
    assert [essence(row) for row in together[:25]] == alone
    assert not any("Zq" in row.description or "Place 1" in row.description for row in together if row.description)
    assert [essence(row) for row in treeplan.load("restaurants").describe(records)] == list(map(essence, together))


def test_unusable_records_are_rejected_and_harm_no_other(restaurants):
    rows = restaurants.describe([{}, {"colour": "red"}, {"name": "\ud800"}, RECORD, {"name": "Solo"}])
    assert [(row.status, row.description) for row in rows[:3]] == [("rejected", None)] * 3
    assert [row.issues[0].partition(":")[0] for row in rows[:3]] == ["empty", "empty", "unreadable"]
    assert rows[3].status == "ok"
    assert (rows[4].status, rows[4].issues) == ("held", ["missing"])
    assert restaurants.describe([]) == []


def test_steering(restaurants):
    ordered = describe(restaurants, RECORD, order=["area", "Eat Type"])
    assert ordered.status == "ok" and [key for key in ordered.mentioned if key != "name"][:2] == ["area", "eatType"]
    without = describe(restaurants, RECORD, drop_keys=["near", "updated_at"])
    assert essence(without) == essence(describe(restaurants, {key: RECORD[key] for key in RECORD if key != "near"}))
    assert "food" in describe(restaurants, RECORD, require=["food", "priceRange"]).mentioned


@pytest.mark.parametrize(
    ("steering", "message"),
    [
        ({"order": ["nmae"]}, 'Did you mean "name"'),
        ({"require": ["colour"]}, "Its keys are"),
        ({"drop_keys": ["neer"]}, 'Did you mean "near"'),
        ({"order": ["near"], "drop_keys": ["near"]}, "both dropped and asked for"),
        ({"order": "name"}, "takes a list"),
    ],
)
def test_wrong_steering_is_refused(restaurants, steering, message):
    with pytest.raises(treeplan.TreeplanError, match=re.escape(message)):
        restaurants.describe([RECORD], **steering)


def test_variants_differ_in_text_and_plan_and_all_pass(restaurants):
    rows = restaurants.variants(RECORD, 4)
    assert len({row.description for row in rows}) == len({tuple(row.plan) for row in rows}) == 4
    assert rows[0].description == describe(restaurants, RECORD).description
    assert all(slot_errors(RECORD, row.description).total == 0 for row in rows)
    assert restaurants.variants({}, 2) == []


@pytest.mark.slow
def test_a_field_of_120_characters_on_e2e(restaurants, public_data):
    records = [parse_meaning(example["id"]) for example in open_split(str(public_data / "e2e"), "test")]
    limits = {"max_chars": 120, "ban": ["located"], "require": ["name"]}
    rows = restaurants.describe(records, **limits)
    assert all(len(row.description) <= 120 and "located" not in row.description for row in rows)
    shortened = [(record, row) for record, row in zip(records, rows, strict=True) if row.issues]
    assert shortened
    for record, row in shortened[::4]:
        for key in dict(record).keys() - row.mentioned:
            [fuller] = restaurants.describe([record], **limits | {"require": [*row.mentioned, key]})
            assert fuller.issues[0] == "too_long"


@pytest.mark.slow
def test_quality_and_batch_independence_on_e2e(restaurants, public_data):
    examples = list(open_split(str(public_data / "e2e"), "test"))
    records = [parse_meaning(example["id"]) for example in examples]
    rows = restaurants.describe(records)
    texts = [row.description or row.draft for row in rows]
    assert bleu(texts, [example["text"] for example in examples]).score >= 65
    assert slot_error_rate(records, texts) == 0
    assert sum(row.status == "ok" for row in rows) >= 0.99 * 630
    assert sum(row.source == "model" for row in rows) >= 0.9 * 630
    alone = treeplan.load("restaurants", reuse=False)
    for size, count in (1, 60), (35, 630):
        again = [row for start in range(0, count, size) for row in alone.describe(records[start : start + size])]
        assert list(map(essence, again)) == list(map(essence, rows[:count]))
