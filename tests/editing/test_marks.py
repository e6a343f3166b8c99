import random

import pyarrow as pa
import pytest

from treeplan.editing.marks import changed_keys, is_whole, mark
from treeplan.records.arrow import read_records
from treeplan.records.python import read_values
from treeplan.settings import Columns

KEYS = frozenset({"name", "eattype", "price", "open", "tags", "area"})
RECORD = {"name": "Zoë's", "eatType": "pub", "price": 4.5, "open": True, "tags": ["a", "b"], "stock": 3}


def changed(record, keys=KEYS):
    return changed_keys(mark(read_values([RECORD]), KEYS), read_values([record]), keys)[0]


def test_a_stored_mark_still_holds():
    assert mark(read_values([{"name": "Zoë's", "tags": ["a", "b"]}]), KEYS).to_pylist() == [
        "m1-c1f03fe421a61eca7035f628e43c8ce5c3c0abd4c7c08ba6"
    ]


def test_the_same_facts_in_another_form_have_the_same_mark():
    retyped = {"TAGS": ["b", "a", "b"], "Open": "TRUE", "price": "4.50", "eat_type": " pub", "name": "Zoe\u0308's"}
    table = pa.Table.from_pylist([RECORD | {"id": 1, "stock": 4, "area": None}])
    forms = read_values([RECORD]), read_values([retyped]), read_records(table, Columns())
    assert len({mark(records, KEYS)[0].as_py() for records in forms}) == 1


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ({"eatType": "bar"}, "eatType"),
        ({"eatType": None}, "eattype"),
        ({"Area": "riverside"}, "Area"),
        ({"tags": ["a"]}, "tags"),
        ({"tags": ["a", "b", "c"]}, "tags"),
        ({"price": 45}, "price"),
        ({"stock": None, "colour": "red"}, None),
    ],
)
def test_a_changed_fact_is_named(change, key):
    assert changed(RECORD | change) == key


def test_a_lost_key_is_spelled_as_the_model_spells_it():
    assert changed(RECORD | {"eatType": None}, {key: key.upper() for key in KEYS}) == "EATTYPE"


def test_a_new_model_judges_the_keys_that_both_know():
    keys = KEYS - {"price"} | {"stock"}
    assert changed(RECORD, keys) is None
    assert changed(RECORD | {"price": 9, "stock": 0}, keys) is None
    assert changed(RECORD | {"name": "Zed's"}, keys) == "name"
    assert changed(RECORD | {"name": None}, keys) == "name"


def test_a_record_that_is_rejected_has_no_facts():
    assert changed({}) in KEYS
    assert changed_keys(mark(read_values([{}]), KEYS), read_values([{}]), KEYS) == [None]
    assert changed_keys(mark(read_values([]), KEYS), read_values([]), KEYS) == []


def test_a_batch_agrees_with_a_plain_comparison():
    rng = random.Random(0)

    def record():
        return {key: rng.sample("xyz", rng.randint(0, 2)) for key in rng.sample(["name", "tags", "stock"], 2)}

    old, new = [record() for _ in range(2000)], [record() for _ in range(2000)]
    marks = [each if rng.random() < 0.8 else None for each in mark(read_values(old), KEYS).to_pylist()]
    found = changed_keys(pa.chunked_array([marks[:700], marks[700:]]), read_values(new), KEYS)
    for before, after, marked, key in zip(old, new, marks, found, strict=True):
        differing = [key for key in KEYS if marked and set(before.get(key, ())) != set(after.get(key, ()))]
        assert key in (differing or [None])


def test_any_slip_in_a_mark_is_seen():
    [whole] = mark(read_values([RECORD]), KEYS).to_pylist()
    slips = [whole[:at] + other + whole[at + 1 :] for at in range(len(whole)) for other in ("", "0", "f", "é")]
    slips = [slip for slip in slips if slip != whole] + [whole[:end] for end in range(len(whole))]
    assert is_whole(pa.array([whole, None, *slips])).tolist() == [True, True] + [False] * len(slips)
