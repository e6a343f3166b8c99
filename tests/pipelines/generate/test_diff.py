from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from treeplan.contracts.manifest import ModelInfo, Settings
from treeplan.contracts.output import output_schema
from treeplan.paper.align.facts import MAX_COPIED
from treeplan.pipelines.generate.commit import decode_part
from treeplan.pipelines.generate.diff import Fingerprinter, Ledger, has_id, sharing_an_id, to_text
from treeplan.records.batch import Records
from treeplan.records.infobox import Rejection, canonical_key
from treeplan.records.python import read_values
from treeplan.settings import Columns, SearchSettings, Steering

RECORD = (("name", "Zoë's"), ("eatType", "pub"))
KNOWN = frozenset({"name", "é"})
PAIRS = st.tuples(st.sampled_from(["name", "Name", "name ", "É", "other"]), st.text("aB é\uffff😀", max_size=3))
VALUES = st.lists(PAIRS, max_size=5) | st.sampled_from(["{", {"name": object()}])
EDGY_HALVES = st.sampled_from([b"\0" * 8, b"\xff" * 8, b"\0" * 7 + b"\1", b"\1" + b"\0" * 7, b"\x80\0\0\0\0\0\0 "])
RAW = st.lists(st.tuples(EDGY_HALVES, EDGY_HALVES).map(b"".join), max_size=8)


def fingerprint(id="1", record=RECORD, model="m", steering=Steering(), search=SearchSettings()):
    info = ModelInfo(path="", model_id=model, behaviour_version=1, keys=["name", "eattype"])
    fingerprinter = Fingerprinter.of(info, Settings(columns=Columns(), steering=steering, search=search, limit=None))
    return to_text(fingerprinter(pa.chunked_array([[id]]), read_values([record])))[0].as_py()


def as_first_released(id, record):
    """Row by row, for the known keys `name` and `é`."""
    typed = f"s{id}" if isinstance(id, str) else f"i{id}"
    if isinstance(record, Rejection):
        content = f"\ud800{record.issue}"
    else:
        content = "\ud800".join(text for pair in sorted(record) if canonical_key(pair[0]) in KNOWN for text in pair)
    whole = b"digest" + f"{typed}\ud800{content}".encode(errors="surrogatepass")
    return blake2b(typed.encode(), digest_size=8).hexdigest() + blake2b(whole, digest_size=8).hexdigest()


def part_with(fingerprints):
    sink, rows = pa.BufferOutputStream(), [{"fingerprint": cell} for cell in fingerprints]
    pq.write_table(pa.Table.from_pylist(rows, output_schema(pa.string())), sink)
    return sink.getvalue().to_pybytes()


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
    found = Fingerprinter(frozenset({"name"}), b"recipe")(pa.chunked_array([[7]]), read_values([RECORD]))
    assert to_text(found).to_pylist() == ["283a6b3a9638ea55dc84c3870ff19034"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.integers(-(2**63), 2**63 - 1), VALUES), min_size=1, max_size=6), st.booleans())
def test_a_batch_has_the_bits_that_the_first_release_gave_each_row(rows, text_ids):
    ids, records = [f"é{id}" if text_ids else id for id, _ in rows], read_values(value for _, value in rows)
    for batch in records, Records(records.plain()):
        found = Fingerprinter(KNOWN, b"digest")(pa.chunked_array([ids]), batch)
        assert to_text(found).to_pylist() == list(map(as_first_released, ids, records))


def test_only_a_known_value_too_long_to_copy_changes_the_first_releases_bits():
    long = "x" * (MAX_COPIED + 1)
    records = read_values([{"name": "é" * MAX_COPIED}, {"name": "x", "other": long}, {"name": long}])
    found = to_text(Fingerprinter(KNOWN, b"digest")(pa.chunked_array([[1, 1, 1]]), records)).to_pylist()
    assert [new == as_first_released(1, old) for new, old in zip(found, records, strict=True)] == [True, True, False]
    assert len({each[:16] for each in found}) == 1  # So the id does not count as removed.


@settings(derandomize=True, max_examples=100, deadline=None)
@given(RAW, RAW)
def test_sets_of_fingerprints_agree_with_python_sets(ours, sought):
    ordered = np.sort(array(ours))
    assert decode_part(part_with(to_text(ordered).to_pylist()))[1].tobytes() == b"".join(sorted(ours))
    assert Ledger(ordered).lacks(array(sought)).tolist() == [one in ours for one in sought]
    assert has_id(ordered, array(sought)).tolist() == [one[:8] in {own[:8] for own in ours} for one in sought]
    assert len(sharing_an_id(ordered)) == len(ours) - len({own[:8] for own in ours})


@pytest.mark.parametrize("cell", [None, "abc", "z" * 32])
def test_other_text_is_not_taken_for_a_fingerprint(cell):
    assert decode_part(part_with(["0" * 32])) and not decode_part(part_with(["0" * 32, cell]))


def test_the_ledger_admits_no_foreign_or_repeated_row():
    a, b, c, foreign = (bytes([byte]) * 16 for byte in range(4))
    ledger = Ledger(array([a, b, c]))
    offers = [[a, foreign], [a, b, a], [b, a], [c, b]]
    assert [ledger.admit(str(place), array(rows)) for place, rows in enumerate(offers)] == [False, False, True, False]
    assert (ledger.names, ledger.lacks(array([a, b, c])).tolist()) == (["2"], [False, False, True])
