import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from treeplan.editing.overrides import read_overrides
from treeplan.editing.seen import Seen
from treeplan.errors import UsageError


def overrides(*paths, id_type=None, **options):
    rows = read_overrides(list(map(str, paths)), id_type or pa.string(), **options).to_pylist()
    return {row["id"]: row["description"] for row in rows}


@pytest.fixture
def csv(tmp_path):
    def write(text, name="edits.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def test_a_text_is_taken_as_written(csv):
    path = csv('ID;Description;Remark\r\n007;" Two  spaces,\nZoe\u0308 ";x\r\n7;=1+1;\r\n8;\'=1;\r\n9;None;\r\n')
    assert overrides(path) == {"007": " Two  spaces,\nZoe\u0308 ", "7": "=1+1", "8": "'=1", "9": "None"}


def test_an_empty_cell_is_no_override_and_a_bad_verdict_withdraws(csv):
    verdicts = ["", "good", " OK ", "Yes.", "ｇｏｏｄ", "bad", "No", "not ok", "BAD\u00a0", "0"]
    lines = "".join(f"{id},{verdict},\u00a0\n" for id, verdict in enumerate(verdicts))
    found = overrides(csv(f"id,verdict,description\n{lines}a,bad,Better.\nb,good,Best.\n,,\n"))
    assert found == dict.fromkeys("56789") | {"a": "Better.", "b": "Best."}


def test_the_later_table_wins_and_a_folder_goes_by_name(csv, tmp_path):
    csv("id,description,verdict\n1,,\n2,,bad\n3,Second.,\n", "b.csv")
    pq.write_table(pa.table({"id": [1, 2, 3], "description": ["First."] * 3}), tmp_path / "a.parquet")
    for litter in "~$b.xlsx", ".~lock.b.csv#", ".DS_Store", "Thumbs.db", "README.md":
        csv("\0", litter)
    assert overrides(tmp_path) == {"1": "First.", "2": None, "3": "Second."}
    assert overrides(tmp_path, tmp_path / "a.parquet") == dict.fromkeys("123", "First.")


def test_nothing_to_override(csv, tmp_path):
    notes = []
    (tmp_path / "2026").mkdir()
    assert overrides(tmp_path / "*.xlsx") == {}
    assert overrides(tmp_path, note=notes.append) == {} and "no table yet" in notes[0]
    assert overrides(csv("id,description\n"), id_type=pa.int64()) == {}
    assert read_overrides([], pa.int64()).schema.types[:3] == [pa.int64(), pa.string(), pa.string()]
    with pytest.raises(UsageError, match="does not exist"):
        overrides(tmp_path / "missing")


def test_integer_ids(csv):
    ids = ["9223372036854775807", "-9223372036854775808", "007", " 8", "9.0", "0", "9223372036854775808", "A1", "1.5"]
    unfit, path = [], csv("sku,description\n" + "".join(f"{id},Text.\n" for id in ids))
    found = overrides(path, path, id_type=pa.int64(), unfit=lambda id, output: unfit.append(id), id_column="SKU")
    assert list(found) == [2**63 - 1, -(2**63), 7, 8, 9, 0] and unfit == ids[-3:]


def test_parquet_as_pandas_writes_it(tmp_path):
    columns = {"id": [1.0, 2.0, None], "description": [float("nan")] * 3, "verdict": [False, True, None]}
    pq.write_table(pa.table(columns), tmp_path / "part-0")
    assert overrides(tmp_path) == {"1": None}
    pq.write_table(pa.table({"id": [float(2**60)], "description": ["Text."]}), tmp_path / "part-0")
    with pytest.raises(UsageError, match="lost its last digits"):
        overrides(tmp_path, id_type=pa.int64())


def test_facts_come_with_their_override(csv):
    facts = Seen.of((("name", "A"),), {"name"}).cell()
    table = read_overrides([str(csv(f"id,description,facts\n1,One.,{facts} \n2,Two.,\n"))], pa.int64())
    assert table["facts"].to_pylist() == [facts, None]
    with pytest.raises(UsageError, match=r"Row 1 .*not as treeplan review wrote it"):
        overrides(csv(f"id,description,facts\n1,One.,{facts[:-16]}\n"))
    with pytest.raises(UsageError, match="newer release"):
        overrides(csv(f"id,description,facts\n1,One.,m3{facts[2:]}\n"))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("id,description\n1,A.\n2,B.\n1,\n", r"'1' stands more than once in .*edits.csv: in rows 1 and 3"),
        ("id,description\n1,A.\n01,B.\n", "more than once"),
        ("id,description,verdict\n1,A.,good\n2,,maybe\n", r"Row 2 .*\(id '2'\) has the verdict 'maybe'"),
        ("id,description,verdict\n1,,x\n", "good or bad"),
        ("id,description\n1,A.\n,B.\n", "Row 2 .* has no id"),
        ("id,text\n1,A.\n", 'no column "description"; it has id, text'),
        ("id,description,description\n1,A.,B.\n", "more than one"),
        ("id,description,Description\n1,A.,B.\n", "more than one"),
        ("id,description\n1.23457E+18,A.\n", "lost its last digits"),
        ("id;description\n1,23457E+18;A.\n", "lost its last digits"),
        ("id,description\n1,#NAME?\n", "formula"),
        ("PAR1 and no more", "damaged"),
    ],
)
def test_refusals(csv, text, said):
    with pytest.raises(UsageError, match=said):
        overrides(csv(text), id_type=pa.int64())
