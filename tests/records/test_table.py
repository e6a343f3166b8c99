"""A table as people save it reads as the clean file does, or is refused with the reason."""

import csv
import io

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.records.files import read_record
from treeplan.cli import prepare
from treeplan.errors import UsageError
from treeplan.records.examples import load_examples
from treeplan.settings import Columns

ROWS = [
    ["id", "name", "price", "text"],
    ["007", "Café Zoë", "12,50", 'Zoë’s "own" café; from £12.50.'],
    ["008", "NA", "", "Two\nlines."],
    ["009", "Müller", "1.200", "Dear."],
]
EXPECTED = [{name: cell or None for name, cell in zip(ROWS[0], row, strict=True)} for row in ROWS[1:]]


def as_csv(rows=ROWS, **options):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **options}).writerows(rows)
    return text.getvalue()


def convert(folder, content, **options):
    (folder / "table").write_bytes(content.encode() if isinstance(content, str) else content)
    prepare.table(str(folder / "table"), str(folder / "out.parquet"), **options)
    return pq.ParquetFile(folder / "out.parquet").read().to_pylist()


SAVED = {
    "clean": as_csv(),
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "pipes": as_csv(delimiter="|"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "spaces after commas": as_csv(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "Excel's hint": "sep=;\n" + as_csv(delimiter=";"),
    "CRLF": as_csv().replace("\n", "\r\n"),
    "CR": as_csv().replace("\n", "\r"),
    "no last line end": as_csv().rstrip(),
    "UTF-8 with a mark": as_csv().encode("utf-8-sig"),
    "UTF-16": as_csv(delimiter="\t").encode("utf-16"),
    "UTF-16 without a mark": as_csv().encode("utf-16-be"),
    "Windows-1252": as_csv().encode("cp1252"),
    "a title": "Restaurants, 2024\n\n" + as_csv(),
    "a title with another separator": "Restaurants, 2024\n" + as_csv(delimiter=";"),
    "a padded title and a note": "Restaurants,,,\nExported:,today,,\n,,,\n" + as_csv(),
    "empty rows": as_csv([[], ROWS[0], [""] * 4, ROWS[1], [" "], *ROWS[2:], []]),
    "empty columns": as_csv([["", *row, "", ""] for row in ROWS]),
    "a repeated header": as_csv([*ROWS[:2], ROWS[0], *ROWS[2:]]),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_reads_as_the_clean_file(tmp_path, saved):
    assert convert(tmp_path, SAVED[saved]) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message", "options", "expected"),
    [
        ("name\nŁęgi\n".encode("cp1250"), "cp1250: Łęgi", {"encoding": "cp1250"}, {"name": "Łęgi"}),
        ("name\nМосква\n".encode("cp1251"), "ambiguous", {"encoding": "cp1251"}, {"name": "Москва"}),
        ("name\nCafé\n".encode("mac_roman"), "mac_roman: Café", {"encoding": "mac_roman"}, {"name": "Café"}),
        ("a;b,c\n1;2,3\n", "separated by", {"separator": ";"}, {"a": "1", "b,c": "2,3"}),
        ("2023,2024\n5,6\n", "looks like data", {"header_line": 1}, {"2023": "5", "2024": "6"}),
    ],
)
def test_what_is_ambiguous_is_named_and_a_flag_settles_it(tmp_path, content, message, options, expected):
    with pytest.raises(UsageError, match=message):
        convert(tmp_path, content)
    assert convert(tmp_path, content, **options) == [expected]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\nx,y,z\nx,y\nx,y,z\n", "Line 3 .* has 2 cells"),
        ("a,b\nx,y\nx,y,z\nx,y\n", "Line 3 .* has 3 cells"),
        ("a,b\nx,y,z\nx,y,z\n", "Line 2 .* has 3 cells"),
        ("name\nSmith, J\nJones\nBrown\n", "Line 2 .* has 2 cells"),
        ('a,b\nx,"y\nx,y\n', "line 2 .* do not pair up"),
        ("a,,c\nx,y,z\n", "Column 2 .* no name"),
        ("a,,,d\nw,x,y,z\nw,x,y,z\n", "Column 2 .* no name"),
        ("", "no rows"),
        (b"PK\x03\x04", "workbook"),
        ("name\nCafé\n".encode() + "Café\n".encode("cp1252"), "mixes encodings"),
        ('{"a": 1}\n{"a": \n', "Line 2 .* not valid JSON"),
        ('{"a": 1}\n7\n', "line 2 is not a JSON object"),
        ('{"a": 1}\n{"a": {"b": 1}}\n', "object in some rows"),
        ('{"a": "\\ud800"}\n', "surrogate"),
        ('{"a": 1e999}\n', "infinite"),
    ],
)
def test_a_broken_table_is_refused_and_nothing_is_written(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        convert(tmp_path, content)
    assert [path.name for path in tmp_path.iterdir()] == ["table"]


def test_what_was_assumed_or_looks_odd_is_said(tmp_path, capsys):
    rows = convert(tmp_path, ("Restaurants\n" + as_csv([*ROWS, ["Total", "", "13.70", ""]])).encode("cp1252"))
    notes = capsys.readouterr().err
    assert len(rows) == 4
    assert all(said in notes for said in ("Windows-1252", "Line 2 was taken as the header", "Line 7 is emptier"))


def test_quotation_marks_in_a_plain_tsv_are_text(tmp_path):
    assert convert(tmp_path, 'a\tb\n"Old" Mill\t5" nail\n') == [{"a": '"Old" Mill', "b": '5" nail'}]


def test_a_pandas_index_is_no_attribute_and_a_repeated_column_is_a_list(tmp_path):
    convert(tmp_path, ",name,text,text\n0,A,One.,Two.\n")
    [example] = load_examples(str(tmp_path / "out.parquet"), Columns())
    assert example[1:] == ((("name", "A"),), ("One.", "Two."))


LINES = [
    '"name": "Zoë", "price": 12.50, "tags": ["a", "b"], "pets": true, "address": {"city": "Ely", "geo": {"lat": 52}}',
    '"name": 1984, "price": 8, "tags": "c", "tags": "d", "pets": null, "address": {}',
]


@pytest.mark.parametrize("shape", ['{"id": %d, %s, "text": "t"}', '{"id": %d, "attributes": {%s}, "text": ["t"]}'])
@pytest.mark.parametrize("file", ["%s\r\n\n%s", "[\n %s,\n %s\n]"])
def test_json_gives_the_records_that_its_objects_are(tmp_path, shape, file):
    convert(tmp_path, file % tuple(shape % numbered for numbered in enumerate(LINES)))
    examples = load_examples(str(tmp_path / "out.parquet"), Columns())
    assert examples == [(id, read_record(f"{{{line}}}"), ("t",)) for id, line in enumerate(LINES)]


def test_json_may_list_its_attributes_as_keys_and_values(tmp_path):
    convert(tmp_path, '{"attributes": [{"key": "name", "value": "A"}], "text": "t"}')
    assert load_examples(str(tmp_path / "out.parquet"), Columns())[0].record == (("name", "A"),)


CELLS = st.text('ab ,;"\n\t|é', min_size=1, max_size=6).map("x{}".format)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_cells_survive_a_round_trip(tmp_path_factory, rows, separator):
    found = convert(tmp_path_factory.mktemp("cells"), as_csv(["abc", *rows], delimiter=separator))
    assert [tuple(row.values()) for row in found] == rows


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.binary(max_size=30) | st.text('a1 ,;"\n\r\t{}[]:#\0é', max_size=30).map(str.encode))
def test_any_bytes_give_a_table_or_a_message_with_a_fix(tmp_path_factory, content):
    try:
        assert all(convert(tmp_path_factory.mktemp("noise"), content))
    except UsageError as error:
        assert error.fix
