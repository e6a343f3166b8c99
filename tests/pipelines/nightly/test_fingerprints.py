import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from treeplan.pipelines.nightly.fingerprints import Recipe, from_text, has_id, sharing_an_id, to_text
from treeplan.pipelines.nightly.ledger import Ledger
from treeplan.records.infobox import Rejection
from treeplan.settings import SearchSettings, Steering

RECORD = (("name", "Zoë's"), ("eatType", "pub"))
EDGY_HALVES = st.sampled_from([b"\0" * 8, b"\xff" * 8, b"\0" * 7 + b"\1", b"\1" + b"\0" * 7, b"\x80\0\0\0\0\0\0 "])
RAW = st.lists(st.tuples(EDGY_HALVES, EDGY_HALVES).map(b"".join), max_size=8)


def fingerprint(id="1", record=RECORD, model="m", steering=Steering(), search=SearchSettings()):
    return to_text(Recipe.of(model, frozenset({"name", "eattype"}), steering, search).fingerprint([id], [record]))[0]


def array(raw):
    return np.frombuffer(b"".join(raw), "S16")


def test_order_unknown_keys_and_the_spelling_of_flags_are_no_part_of_it():
    assert fingerprint(record=(("updated_at", "today"), *RECORD[::-1])) == fingerprint()
    assert fingerprint(steering=Steering(require=("name", "eatType"))) == fingerprint(
        steering=Steering(require=("Eat Type", "name"))
    )


def test_all_that_shapes_a_row_is_part_of_it():
    changes = [
        {},
        {"id": 1},
        {"id": "2"},
        {"record": RECORD[:1]},
        {"record": (("name", "Zoë's"), ("eat_type", "pub"))},
        {"record": (("eatType", "pub\0name\0Zoë's"),)},
        {"record": (("name", "a " * 5000 + "x"),)},
        {"record": (("name", "a " * 5000 + "y"),)},
        {"record": Rejection("empty")},
        {"record": Rejection("unreadable", "name")},
        {"model": "other"},
        {"steering": Steering(order=("name", "eatType"))},
        {"steering": Steering(order=("eatType", "name"))},
        {"steering": Steering(require=())},
        {"steering": Steering(drop_keys=("name",))},
        {"search": SearchSettings(beams=2)},
    ]
    assert len({fingerprint(**change) for change in changes}) == len(changes)


def test_the_stored_format_does_not_drift():
    assert to_text(Recipe(frozenset({"name"}), b"recipe").fingerprint([7], [RECORD])) == [
        "283a6b3a9638ea55dc84c3870ff19034"
    ]


@settings(derandomize=True, max_examples=100)
@given(RAW, RAW)
def test_sets_of_fingerprints_agree_with_python_sets(ours, sought):
    ordered = np.sort(array(ours))
    assert from_text(pa.chunked_array([to_text(ordered)], pa.string())).tobytes() == b"".join(sorted(ours))
    assert Ledger(ordered).lacks(array(sought)).tolist() == [one in ours for one in sought]
    assert has_id(ordered, array(sought)).tolist() == [one[:8] in {own[:8] for own in ours} for one in sought]
    assert len(sharing_an_id(ordered)) == len(ours) - len({own[:8] for own in ours})


@pytest.mark.parametrize("cell", [None, "abc", "z" * 32])
def test_other_text_is_not_taken_for_a_fingerprint(cell):
    with pytest.raises(ValueError):
        from_text(pa.chunked_array([["0" * 32, cell]]))


def test_the_ledger_admits_no_foreign_or_repeated_row():
    a, b, c, foreign = (bytes([byte]) * 16 for byte in range(4))
    ledger = Ledger(array([a, b, c]))
    offers = [[a, foreign], [a, b, a], [b, a], [c, b]]
    assert [ledger.admit(str(place), array(rows)) for place, rows in enumerate(offers)] == [False, False, True, False]
    assert (ledger.names, ledger.lacks(array([a, b, c])).tolist()) == (["2"], [False, False, True])
