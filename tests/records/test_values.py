"""Each kind of value reads the same from Python and, through a real Parquet file, from Arrow."""

import datetime as dt
import unicodedata
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.records.files import read_record, through_parquet
from treeplan.records.arrow import read_records
from treeplan.records.infobox import Rejection
from treeplan.records.values import clean_text, spell
from treeplan.settings import Columns

CASES = [
    (1987, pa.int32(), "1987"),
    (2**64 - 1, pa.uint64(), "18446744073709551615"),
    (1987.0, pa.float64(), "1987"),
    (-0.0, pa.float64(), "0"),
    (1e21, pa.float64(), "1000000000000000000000"),
    (1.5e-7, pa.float64(), "0.00000015"),
    (np.float32(4.3), pa.float32(), "4.3"),
    (np.float16(4.5), pa.float16(), "4.5"),
    (float("nan"), pa.float64(), None),
    (Decimal("12.500000000"), pa.decimal128(38, 9), "12.5"),
    (Decimal("0E-9"), pa.decimal128(38, 9), "0"),
    (Decimal("1200"), pa.decimal32(6, 2), "1200"),
    (Decimal("12345678901234567890123456789.5"), pa.decimal128(38, 9), "12345678901234567890123456789.5"),
    (False, pa.bool_(), "false"),
    (dt.date(1998, 4, 2), pa.date32(), "1998-04-02"),
    (dt.datetime(1998, 4, 2), pa.timestamp("ns"), "1998-04-02"),
    (dt.datetime(1998, 4, 2, 9, 30), pa.timestamp("ms"), "1998-04-02 09:30:00"),
    (dt.datetime(1998, 4, 2, 9, 30, tzinfo=dt.UTC), pa.timestamp("ns", "UTC"), "1998-04-02 09:30:00+00:00"),
    (dt.time(9, 30), pa.time64("ns"), "09:30:00"),
    (dt.timedelta(minutes=90), pa.duration("ns"), "1:30:00"),
    ("", pa.string(), None),
    (" \t\u00a0", pa.string(), None),
    (unicodedata.normalize("NFD", "  Café\u00a0Zoë\r\n"), pa.string(), "Café Zoë"),
    ("\ufeffa\x1b[31m\x00b", pa.string(), "a b"),
    ("می\u200cخواهم", pa.string(), "می\u200cخواهم"),
    ("Café".encode(), pa.binary(), "Café"),
    ("Café".encode(), pa.binary(5), "Café"),
    ("Café", pa.large_string(), "Café"),
    ("Café", pa.string_view(), "Café"),
    ("Café", pa.dictionary(pa.int8(), pa.string()), "Café"),
]


@pytest.mark.parametrize(("value", "kind", "text"), CASES, ids=[f"{kind}-{text!a}" for _, kind, text in CASES])
def test_a_value_has_one_spelling(value, kind, text):
    name = (("name", "a"),)
    expected = (*name, ("v", text)) if text else name
    table = pa.table({"name": ["a", "a"], "v": pa.array([value, None], kind)})
    assert read_record({"name": "a", "v": value}) == expected
    assert list(read_records(table, Columns())) == [expected, name]
    assert list(read_records(through_parquet(table), Columns())) == [expected, name]


def test_a_uuid_reads_as_its_usual_text():
    value = uuid.UUID(int=7)
    table = through_parquet(pa.table({"v": pa.array([value.bytes, None], pa.uuid())}))
    assert list(read_records(table, Columns())) == [read_record({"v": value}), Rejection("empty")]
    assert spell(value) == str(value)


def test_numpy_and_pandas_values_read_like_native_ones():
    pandas = pytest.importorskip("pandas")
    record = {
        "a": np.int64(3),
        "b": np.bool_(True),
        "c": np.array(["x", "y"]),
        "d": np.datetime64("1998-04-02T00:00:00", "ns"),
        "e": pandas.Timestamp("1998-04-02"),
        "absent": [pandas.NA, pandas.NaT, np.datetime64("NaT", "s")],
    }
    days = (("d", "1998-04-02"), ("e", "1998-04-02"))
    assert read_record(record) == (("a", "3"), ("b", "true"), ("c", "x"), ("c", "y"), *days)


def test_json_keeps_typed_digits_and_repeated_keys():
    text = '{"price": 12.50, "year": 1987.0, "big": 9007199254740993, "e": 1e3, "tag": "a", "tag": "b", "n": NaN}'
    numbers = (("price", "12.50"), ("year", "1987"), ("big", "9007199254740993"), ("e", "1000"))
    assert read_record(text) == (*numbers, ("tag", "a"), ("tag", "b"))


@pytest.mark.parametrize("value", ["\ud800", b"\xff", float("inf"), object(), 1j])
def test_a_value_that_is_not_text_names_its_key(value):
    assert read_record({"name": "a", "near": value}) == Rejection("unreadable", "near")


@settings(derandomize=True, database=None, deadline=None)
@given(st.text())
def test_cleaning_twice_changes_nothing(text):
    assert clean_text(clean_text(text)) == clean_text(text)


@settings(derandomize=True, database=None, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_float_can_be_read_back(value):
    assert float(spell(value)) == value
