"""The `facts` cell, and what a decision makes of it."""

import random

import pytest

from treeplan.editing.decision import Decision
from treeplan.editing.model_view import ModelView
from treeplan.editing.seen import Seen
from treeplan.inference.card import ModelCard
from treeplan.inference.rows import Span
from treeplan.older.sheets import is_whole
from treeplan.records.python import read_values
from treeplan.settings import ModelSettings

KEYS = frozenset({"name", "eattype", "price", "open", "tags", "area"})
RECORD = {"name": "Zoë's", "eatType": "pub", "price": 4.5, "open": True, "tags": ["a", "b"], "stock": 3}
FORMAT_1 = "m1-c1f03fe421a61eca7035f628e43c8ce5c3c0abd4c7c08ba6"
FORMAT_2 = "m2--eJyLjo5WykvMTVXSUYrKP7xavVgpVidaqSQxvRgokojMSVKKBfESi1LBwrE6SkogMq80JycWAAn7FYA="
"""Both are of a record with that name and those tags."""


def attributes(record):
    return next(iter(read_values([record])))


def stale_key(record, keys=KEYS, facts=None):
    row = dict.fromkeys(("good", "is_format_1", "text_digest", "text", "record", "only_this_text"))
    row |= {"description": "Mine.", "facts": facts or Seen.of(attributes(RECORD), KEYS).cell()}
    model = ModelView(ModelCard("", ModelSettings(), {key: key for key in keys}, {}))
    return Decision(row, attributes(record), model).stale_key(attributes(record))


@pytest.mark.parametrize("facts", [FORMAT_1, FORMAT_2])
def test_stored_facts_still_hold(facts):
    record = {"name": "Zoë's", "tags": ["a", "b"]}
    changes = {}, {"name": "Zed's"}, {"tags": None}, {"area": "docks"}
    assert [stale_key(record | change, facts=facts) for change in changes] == [None, "name", "tags", "area"]


def test_the_same_facts_in_another_form_hold():
    retyped = {"TAGS": ["a", "b"], "Open": "TRUE", "price": "4.50", "eat_type": " pub", "name": "Zoe\u0308's"}
    assert stale_key(retyped) is None
    assert stale_key(RECORD | {"stock": None, "colour": "red"}) is None


def test_a_new_model_judges_the_keys_that_both_know():
    keys = KEYS - {"eattype"} | {"stock", "colour"}
    assert stale_key(RECORD | {"eatType": "bar", "stock": 0, "colour": "red"}, keys) is None
    assert stale_key(RECORD | {"name": None}, keys) == "name"
    assert stale_key(RECORD | {"area": "docks"}, keys) == "area"


def test_a_large_record_fits_a_cell_and_is_still_judged():
    rng = random.Random(0)
    record = {f"key{number}": rng.randbytes(400).hex() for number in range(900)} | {"long": "x" * 5000}
    keys = {*record, *(f"absent{number}" for number in range(3000))}
    facts = Seen.of(attributes(record), keys, "A text.", [Span(0, 1, "long")]).cell()
    assert len(facts) < 32_767
    changes = {}, {"key7": "other"}, {"long": "x" * 5001}, {"absent9": "here"}
    assert [stale_key(record | change, keys, facts) for change in changes] == [None, "key7", "long", "absent9"]


@pytest.mark.parametrize(("cell", "read"), [(FORMAT_1, is_whole), (FORMAT_2, Seen.read)])
def test_no_slip_in_the_cell_changes_what_it_says(cell, read):
    slips = [cell[:at] + other + cell[at + 1 :] for at in range(len(cell)) for other in ("", "0", "f", "é")]
    slips += [cell[:end] for end in range(len(cell))]
    assert (
        read(cell) and sum(bool(read(slip)) for slip in {*slips} - {cell}) <= 5
    )  # Base64 has spare bits, and a fingerprint may be wrong.
    assert all(read(slip) in (None, False, read(cell)) for slip in slips)
