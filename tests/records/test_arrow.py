"""Every shape gives the same record, and a poison row harms no neighbour."""

import json

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.records.files import read_record, through_parquet
from treeplan.errors import UsageError
from treeplan.records.arrow import read_records
from treeplan.records.batch import Records
from treeplan.records.ids import read_ids
from treeplan.records.infobox import Rejection
from treeplan.records.python import read_values
from treeplan.records.values import MAX_ATTRIBUTES, MAX_BYTES, MAX_DEPTH, spell_lines
from treeplan.settings import Columns

QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=60)
KEYS = ("name", "Eat Type", "é")
PAIR = pa.struct({"key": pa.string(), "value": pa.string()})


def read(table):
    return list(read_records(pa.table(table), Columns()))


def shapes(rows):
    struct = pa.array(rows, pa.struct(dict.fromkeys(KEYS, pa.string())))
    pairs = [list(row.items()) for row in rows]
    nested = [
        struct,
        pa.array(pairs, pa.list_(PAIR)),
        pa.array(pairs, pa.large_list(PAIR)),
        pa.array(pairs, pa.map_(pa.string(), pa.string())),
        pa.array(map(json.dumps, rows)),
        pa.array(map(json.dumps, pairs)).dictionary_encode(),
        pa.array(map(json.dumps, rows), pa.json_()),
    ]
    wide = pa.Table.from_struct_array(struct).append_column("text", pa.array(["never an attribute"] * len(rows)))
    return [wide, *(pa.table({"attributes": column, "updated_at": range(len(rows))}) for column in nested)]


@QUICK
@given(st.lists(st.tuples(*[st.none() | st.text(max_size=6)] * len(KEYS)), min_size=2, max_size=5))
def test_every_shape_gives_the_same_records(values):
    rows = [dict(zip(KEYS, row, strict=True)) for row in values]
    clean = [tuple((key, spell_lines(value)) for key, value in row.items() if spell_lines(value)) for row in rows]
    expected = [record or Rejection("empty") for record in clean]
    assert list(read_values(rows)) == expected
    for table in shapes(rows):
        assert read(through_parquet(table)) == expected
        assert read(pa.concat_tables([table.slice(1), table.slice(0, 1)])) == [*expected[1:], expected[0]]
        assert read(table.slice(1)) == expected[1:]


def nullable(values):
    return st.none() | values


TYPED = st.recursive(
    st.sampled_from(
        [
            (pa.string(), st.text(max_size=4)),
            (pa.binary(), st.binary(max_size=3)),
            (pa.int64(), st.integers(-(2**63), 2**63 - 1)),
            (pa.float64(), st.floats()),
            (pa.bool_(), st.booleans()),
            (pa.date32(), st.dates()),
        ]
    ),
    lambda inner: st.one_of(
        inner.map(lambda item: (pa.list_(item[0]), st.lists(nullable(item[1]), max_size=3))),
        inner.map(
            lambda item: (pa.map_(pa.string(), item[0]), st.dictionaries(st.sampled_from("ab"), nullable(item[1])))
        ),
        st.tuples(inner, inner).map(
            lambda two: (
                pa.struct({"x": two[0][0], "y": two[1][0]}),
                st.tuples(nullable(two[0][1]), nullable(two[1][1])).map(lambda xy: {"x": xy[0], "y": xy[1]}),
            )
        ),
    ),
    max_leaves=5,
)


@settings(QUICK, max_examples=200)
@given(TYPED.flatmap(lambda typed: st.tuples(st.just(typed[0]), st.lists(nullable(typed[1]), min_size=1, max_size=4))))
def test_nested_arrow_values_read_like_their_python_values(typed):
    kind, values = typed
    table = pa.table({"v": pa.array(values, kind)})
    expected = [read_record({"v": value}) for value in values]
    assert read(table) == list(read_values({"v": value} for value in values)) == expected
    assert list(Records(read_records(table, Columns()).plain())[1:]) == expected[1:]
    assert read(table.slice(1)) == expected[1:]


ANYTHING = st.recursive(
    st.none() | st.floats() | st.integers() | st.decimals() | st.binary() | st.text(st.characters()) | st.datetimes(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text() | st.integers(), inner),
    max_leaves=8,
)


@settings(QUICK, max_examples=200)
@given(ANYTHING)
def test_any_python_value_is_rejected_or_reads_back_as_itself(value):
    record = read_record(value)
    assert isinstance(record, Rejection) or read_record(record) == record


def test_lists_repeat_a_key_and_nested_keys_join():
    row = {"tags": ["a", None, "b"], "address": {"city": "Ely", "geo": {"lat": 52.4}}}
    expected = (("tags", "a"), ("tags", "b"), ("address.city", "Ely"), ("address.geo.lat", "52.4"))
    assert read(pa.Table.from_pylist([row])) == read({"attributes": [row]}) == [expected]


def unchecked_text(values):
    return pa.array(values, pa.binary()).view(pa.string())


@pytest.mark.parametrize(
    ("name", "column", "issue"),
    [
        ("v", unchecked_text([b"a", b"\xff", b"b"]), "unreadable:v"),
        ("v", pa.array([0, -800_000, 1], pa.date32()), "unreadable:v"),
        ("v", pa.array([0, 2**62, 1], pa.timestamp("us")), "unreadable:v"),
        ("v", pa.array(["a", "x" * 5_000_000, "b"]), "too_large:v"),
        ("v", pa.array([["a"], ["x" * (MAX_BYTES // 2)] * 2, ["b"]]), "too_large"),
        ("v", pa.array([[1] * MAX_ATTRIBUTES, [1] * (MAX_ATTRIBUTES + 1), [2]]), "too_large"),
        ("attributes", pa.array(['{"v": 1}', '{"v": ', '{"v": 2}']), "unreadable"),
        ("attributes", pa.array(['{"v": 1}', "7", '{"v": 2}']), "unreadable"),
        ("attributes", pa.array(['{"v": 1}', '{"v": "\\ud800"}', '{"v": 2}']), "unreadable:v"),
        ("attributes", pa.array(['{"v": 1}', '{"\\ud800": "v"}', '{"v": 2}']), "unreadable"),
        ("attributes", pa.array(['{"v": 1}', "[" * 100_000, '{"v": 2}']), "too_large"),
        ("attributes", pa.array(['{"v": 1}', None, '{"v": 2}']), "empty"),
        ("attributes", unchecked_text([b'{"v": 1}', b'{"v": "\xff"}', b'{"v": 2}']), "unreadable"),
        ("attributes", pa.array([[("v", "a")], [(None, "x")], [("v", "b")]], pa.list_(PAIR)), "unreadable"),
        ("attributes", pa.array([[("v", "a")], [None], [("v", "b")]], pa.list_(PAIR)), "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_poison_row_alone_is_rejected(name, column, issue):
    table = through_parquet(pa.table({name: column}))
    first, poison, last = read(table)
    assert poison.issue == issue
    assert [first, last] == read(table.take([0, 2]))
    assert first[0][0] == last[0][0] == "v"


@pytest.mark.parametrize("levels", [MAX_DEPTH, MAX_DEPTH + 1])
def test_nesting_has_the_same_limit_in_every_shape(levels):
    record = "x"
    for _ in range(levels):
        record = {"k": record}
    expected = ((".".join("k" * levels), "x"),) if levels == MAX_DEPTH else Rejection("too_large")
    assert read({"attributes": [record]}) == read({"attributes": [json.dumps(record)]}) == [expected]
    assert read(pa.Table.from_pylist([record])) == [read_record(record)] == [expected]


@pytest.mark.parametrize("times", [1, 50])
def test_a_record_that_holds_itself_is_too_large(times):
    record = {}
    record |= dict.fromkeys(range(times), record)
    assert list(read_values([record, {"a": "b"}])) == [Rejection("too_large"), (("a", "b"),)]


def test_a_long_key_is_not_copied_for_each_key_below_it():
    assert read_record({"k" * 500_000: dict.fromkeys(range(50_000), "v")}) == Rejection("too_large")


@settings(QUICK, max_examples=50)
@given(st.lists(ANYTHING, max_size=4))
def test_a_batch_of_python_values_reads_as_its_rows_do_alone(values):
    assert list(read_values(values)) == list(map(read_record, values))


@pytest.mark.parametrize(
    "ids", [pa.array([9007199254740993]), pa.array([7], pa.uint8()), pa.array(["02134"]).dictionary_encode()]
)
def test_ids_are_exact(ids):
    assert read_ids(pa.table({"id": ids}), Columns()).to_pylist() == ids.to_pylist()


@pytest.mark.parametrize(
    ("ids", "reason"),
    [
        (pa.array([1.0]), "cannot hold every id exactly"),
        (pa.array(["a", None]), "null"),
        (pa.array([2**63], pa.uint64()), "64-bit"),
        (unchecked_text([b"\xff"]), "UTF-8"),
    ],
)
def test_unusable_ids_are_refused_with_the_reason(ids, reason):
    with pytest.raises(UsageError, match=reason):
        read_ids(pa.table({"id": ids}), Columns())
