import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from treeplan.contracts.fingerprints import Fingerprinter, from_text, to_text
from treeplan.contracts.manifest import Dependencies, ModelInfo, Placeholders, Settings
from treeplan.pipelines.generate.ledger import Ledger, has_id, sharing_an_id
from treeplan.records.batch import Records
from treeplan.records.infobox import Rejection, canonical_key
from treeplan.records.python import read_values
from treeplan.settings import Columns, SearchSettings, Steering

RECORD = (("name", "Zoë's"), ("eatType", "pub"))
DEPENDENCIES = Dependencies(
    values=["name", "eattype"],
    presence=["é"],
    list_order=True,
    placeholders=[Placeholders(keys=["name", "é"], values=["A"])],
    search=True,
)
PAIRS = st.tuples(st.sampled_from(["name", "Name", "eatType", "É", "other"]), st.sampled_from("aAb😀"))
VALUES = st.lists(PAIRS, max_size=4) | st.sampled_from(["{", {"name": object()}])
EDGY_HALVES = st.sampled_from([b"\0" * 8, b"\xff" * 8, b"\0" * 7 + b"\1", b"\1" + b"\0" * 7, b"\x80\0\0\0\0\0\0 "])
RAW = st.lists(st.tuples(EDGY_HALVES, EDGY_HALVES).map(b"".join), max_size=8)


def fingerprint(id="1", record=RECORD, model="m", steering=Steering(), search=SearchSettings()):
    info = ModelInfo(path="", model_id=model, behaviour_version=1, dependencies=DEPENDENCIES)
    fingerprinter = Fingerprinter.of(info, Settings(columns=Columns(), steering=steering, search=search, limit=None))
    return to_text(fingerprinter(pa.chunked_array([[id]]), read_values([record])))[0].as_py()


def what_counts(record, dependencies):
    """Row by row, all that a fingerprint should tell apart."""
    if isinstance(record, Rejection):
        return record
    lists, found = {}, []
    for label, value in record:
        lists.setdefault(canonical_key(label), []).append((label, value))
    for key, pairs in sorted(lists.items()):
        if key in ("name", "é") and all(value in "aA" for _, value in pairs):
            continue
        if key in dependencies.values:
            found += pairs if dependencies.list_order else sorted(pairs)
        elif key in dependencies.presence or dependencies.other_keys:
            found.append(pairs[0][0])
    return tuple(found)


def array(raw):
    return np.frombuffer(b"".join(raw), "S16")


def test_order_unknown_keys_and_the_spelling_of_flags_are_no_part_of_it():
    assert fingerprint(record=(("updated_at", "today"), *RECORD[::-1])) == fingerprint()
    assert fingerprint(steering=Steering(require=("name", "eatType"))) == fingerprint(
        steering=Steering(require=("Eat Type", "name"))
    )


def test_all_that_decides_a_row_is_part_of_it():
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
    found = Fingerprinter(DEPENDENCIES, 5)(pa.chunked_array([[7]]), read_values([RECORD]))
    assert to_text(found).to_pylist() == ["283a6b3a9638ea550aee26548ac40c8b"]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(VALUES, min_size=1, max_size=40), st.booleans(), st.booleans())
def test_two_records_share_a_fingerprint_just_if_all_that_counts_is_equal(values, other_keys, list_order):
    dependencies = DEPENDENCIES.model_copy(update={"other_keys": other_keys, "list_order": list_order})
    values += [value[::-1] for value in values if isinstance(value, list)]
    fingerprinter, records, ids = (
        Fingerprinter(dependencies, 5),
        read_values(values),
        pa.chunked_array([[1] * len(values)]),
    )
    found, expected = fingerprinter(ids, records).tolist(), [what_counts(each, dependencies) for each in records]
    assert len(set(found)) == len(set(expected)) == len(set(zip(found, expected, strict=True)))
    assert fingerprinter(ids, Records(records.plain())).tolist() == found
    assert fingerprinter(ids[:1], read_values(values[:1])).tolist() == found[:1]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(RAW, RAW)
def test_sets_of_fingerprints_agree_with_python_sets(ours, sought):
    ordered = np.sort(array(ours))
    assert from_text(pa.chunked_array([to_text(ordered)])).tobytes() == b"".join(sorted(ours))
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
