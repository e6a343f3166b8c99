"""A table as people save it reads as the clean file does, or is refused with the reason."""

import bz2
import csv
import gzip
import io
import json
import lzma
import tracemalloc
import zipfile

import pyarrow as pa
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


def zipped(*names):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(zipfile.ZipInfo(name), as_csv())
    return content.getvalue()


SAVED = {
    "gzip, in two members": gzip.compress(as_csv(ROWS[:2]).encode()) + gzip.compress(as_csv(ROWS[2:]).encode()),
    "bz2": bz2.compress(as_csv().encode("cp1252")),
    "xz": lzma.compress(as_csv().encode()),
    "zstd": pa.compress(as_csv().encode(), "zstd", asbytes=True),
    "zipped on a Mac": zipped("pubs/a.csv", "__MACOSX/pubs/._a.csv"),
    "JSON in a wrapper": json.dumps({"count": 3, "errors": [], "tags": ["a"], "products": EXPECTED}),
    "indented JSON, deeper in a wrapper": json.dumps({"data": {"items": EXPECTED}, "next": None}, indent=1),
    "indented JSON objects": "".join(json.dumps(row, indent=1) for row in EXPECTED).encode("utf-16"),
    "UTF-32": as_csv().encode("utf-32"),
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
        ("name\n東京タワー\n".encode("shift_jis"), "does not read as", {"encoding": "sjis"}, {"name": "東京タワー"}),
        ('a,b\nx,"y\nz,w"\n', "Lines 2 to 3", {"quotes": True}, {"a": "x", "b": "y\nz,w"}),
        ('{"a": [{"x": 1}], "b": {"c": [{"y": 2}]}}', '"a", "b.c"', {"records": "b.c"}, {"y": 2}),
        ('{"id": 1, "a": [{"x": 1}]}', "could be one record", {"records": "."}, {"id": 1, "a": [("x", "1")]}),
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
        (gzip.compress(b""), "no rows"),
        (b"PK\x03\x04", "workbook"),
        (b"\xd0\xcf\x11\xe0", "xls workbook"),
        ('<?xml version="1.0"?>\n<rss>\n<item>1</item>\n</rss>\n', "is XML"),
        ("<rss>\n<item>1</item>\n</rss>\n".encode("utf-16"), "is XML"),
        (gzip.compress(b"a,b\nx,y\n" * 99)[:-9], "cut off"),
        (pa.compress(b"a,b\nx,y\n" * 99, "zstd", asbytes=True)[:-3], "cut off"),
        (zipped("a.csv", "b.csv"), "holds 2 files"),
        ('[{"a": 1},\n{"a": 2}', "Line 2 .* not valid JSON"),
        ('{"a": 1}\n{"a": \n', "Line 2 .* not valid JSON"),
        ('{"a": 1}\n7\n', "line 2 is not a JSON object"),
        ('{"a": 1}\n{"a": {"b": 1}}\n', "object in some rows"),
        ('{"a": "\\ud800"}\n', "surrogate"),
        ('{"a": "\\ud800\\u0041"}\n', "surrogate"),
        ('{"a": 1e999}\n', "infinite"),
        ('{"a": -Infinity}\n', "infinite"),
        pytest.param('{"a": ' + "1" * 5000 + "}", "too long", id="a huge integer"),
        pytest.param('{"a": ' + "[" * 5000, "nested too deeply", id="deep nesting"),
    ],
)
def test_a_broken_table_is_refused_and_nothing_is_written(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        convert(tmp_path, content)
    assert [path.name for path in tmp_path.iterdir()] == ["table"]


def test_what_was_assumed_or_looks_odd_is_said(tmp_path, capsys):
    rows = convert(tmp_path, ("Restaurants\n" + as_csv([*ROWS, ["010", "", "13.70", ""]])).encode("cp1252"))
    notes = capsys.readouterr().err
    assert len(rows) == 4
    assert all(said in notes for said in ("Windows-1252", "Line 2 was taken as the header", "Line 7 is emptier"))
    assert "007,Café Zoë" in notes and "--encoding" in notes and "Lines 4 to 5 were read as one row" in notes


SHOP = "id,name,brand,weight,price\n{}1,Moss,Norvik,2,10.50\n2,Teal,Ardent,1,20.25\n3,Fern,Norvik,4,5.00\n{}"


@pytest.mark.parametrize(
    ("what", "rows"),
    [
        ("totals", "Total,,,7,35.75"),
        ("totals", ",Grand total:,,,99"),
        ("totals", 'Summe (3),-,-,,"35,75 €"'),
        ("totals", ",,,7,35.75"),
        ("totals", "Yhteensä,,,,35.75"),
        ("totals", "4,Total stock,all brands,7,"),
        ("totals", "Subtotal,,,,35.75\nVAT,,,,7.15\nTotal,,,,42.90"),
        ("totals", "Total,,,7,35.75\nPrices as of May,,,,"),
        ("units", ",,,kg,EUR"),
        ("units", ",,,,€"),
        ("units", ",,,-,-"),
        ("units", "-,-,-,stone,guineas"),
        ("units", "no.,text,text,[kg],(USD)"),
    ],
)
def test_units_and_totals_are_refused_until_a_flag_drops_or_keeps_them(tmp_path, what, rows):
    products = convert(tmp_path, SHOP.format("", ""), drop_units=True, drop_totals=True)
    content, line = (SHOP.format(f"{rows}\n", ""), 2) if what == "units" else (SHOP.format("", rows), 5)
    with pytest.raises(UsageError, match=f"Line {line} .* looks like {what}.*\n.*--drop-{what} .* --keep-{what}"):
        convert(tmp_path, content)
    assert convert(tmp_path, content, **{f"drop_{what}": True}) == products and len(products) == 3
    assert len(convert(tmp_path, content, **{f"drop_{what}": False})) == 3 + len(rows.splitlines())


def test_units_and_totals_are_dropped_together(tmp_path):
    content = SHOP.format(",,,kg,EUR\n", ",,,7,35.75")
    assert convert(tmp_path, content, drop_units=True, drop_totals=True) == convert(tmp_path, SHOP.format("", ""))


@pytest.mark.parametrize(
    "content",
    [
        SHOP.format("", "4,Total,Fage,1,2.49"),
        SHOP.format("", "4,Total,,,2.49"),
        SHOP.format("", "6,Bundle,,7,35.75"),
        SHOP.format("", "4,,,,"),
        SHOP.format("", ",Rook,,,3.00"),
        SHOP.format("A0,Rook,,NA,on request\n", ""),
        SHOP.format("0,Rook,,,\n", ""),
        "name,year\nUp,2009\nHeat,1995\nJaws,1975\nTotal Recall,1990",
        "plan,price,seats\nBasic,Free,Unlimited\nPlus,5,5\nPro,5,5\nMax,10,10",
    ],
)
def test_a_sparse_or_oddly_named_product_is_a_record(tmp_path, content):
    assert len(convert(tmp_path, content, drop_units=True, drop_totals=True)) == 4


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        ("name\nCafé\n".encode() + "Café\n".encode("cp1252"), "CafÃ©"),
        ("name\nPlzeň a Brno\n".encode("cp1250"), "Plzeò"),
        ("name\nМосква\n".encode("cp1251"), "Ìîñêâà"),
    ],
)
def test_a_wrong_guess_shows_in_its_note(tmp_path, capsys, content, shown):
    convert(tmp_path, content)
    assert f"read as Windows-1252: '{shown}" in capsys.readouterr().err


def test_an_empty_json_file_has_no_rows(tmp_path):
    with pytest.raises(UsageError, match="no rows"):
        convert(tmp_path, "\n", records="items")


def test_quotation_marks_in_a_plain_tsv_are_text(tmp_path):
    assert convert(tmp_path, 'a\tb\n"Old" Mill\t5" nail\n') == [{"a": '"Old" Mill', "b": '5" nail'}]


@pytest.mark.parametrize(
    "rows",
    [
        ['1|"Big Otter|Mill', "2|Heron|Dock", '3|Pizza 12"|Quay', "4|Wren|Hall"],
        ["1|Aroma|Thai", '2|Zizzi|"', "3||Greek", "", '4|Wrestlers|"', "5|Eagle|French"],
        ['1|"Aroma|Thai', '2|Pizza 12"|Italian'],
    ],
)
def test_no_row_vanishes_between_two_stray_quotation_marks(tmp_path, rows):
    table = "\n".join(["id|name|food", *rows])
    every_row = [[cell or None for cell in row.split("|")] for row in rows if row]
    assert [list(row.values()) for row in convert(tmp_path, table.replace("|", "\t"))] == every_row
    with pytest.raises(UsageError, match=r"Lines \d to \d .* separate rows"):
        convert(tmp_path, table.replace("|", ","))
    assert [list(row.values()) for row in convert(tmp_path, table.replace("|", ","), quotes=False)] == every_row


def test_a_cell_of_several_lines_of_prose_is_one_cell(tmp_path):
    assert convert(tmp_path, 'id,text\n1,"Open daily.\nCheap, too."\n') == [
        {"id": "1", "text": "Open daily.\nCheap, too."}
    ]


SIGNS = st.sampled_from(["x", "½", "£12", "85 m²", "Zoë", "東京", "★★☆", "😀", "12 €", "\x1b[0m", "Москва"])


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.tuples(SIGNS, SIGNS), min_size=1, max_size=3), st.sampled_from(["8", "8-sig", "16", "16-le"]))
def test_unicode_is_never_taken_for_another_encoding(tmp_path_factory, rows, utf):
    found = convert(tmp_path_factory.mktemp("signs"), as_csv(["ab", *rows]).encode(f"utf-{utf}"))
    assert [tuple(row.values()) for row in found] == rows


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(tmp_path, encoding):
    rows = convert(tmp_path, ("a,b\n" + f"x,{'y' * 999}\n" * 1100 + "Café,Zoë\n").encode(encoding))
    assert rows[-1] == {"a": "Café", "b": "Zoë"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: b"a,b\n" + b"x" * (40 << 20), "4 MiB"),
        (lambda: b'a,b\nx,"y\n' + (b"z" * 999 + b"\n") * 40_000, "4 MiB"),
        (lambda: b'{"items": [{"a": "' + b"x" * (40 << 20), "4 MiB"),
        (lambda: b"a," * 2001 + b"\n" + b"x," * 2001, "2,000"),
        (lambda: "".join(f'{{"k{key}": 1}}\n' for key in range(2001)).encode(), "2,000"),
        (lambda: gzip.compress(b"a,b\n" * (1 << 18)) * 100, "200 times"),
    ],
)
def test_past_a_limit_a_table_is_refused_in_little_memory(tmp_path, make, limit):
    (tmp_path / "table").write_bytes(make())
    tracemalloc.start()
    try:
        with pytest.raises(UsageError, match=f"limit of {limit}"):
            prepare.table(str(tmp_path / "table"), str(tmp_path / "out.parquet"))
        assert tracemalloc.get_traced_memory()[1] < 38 << 20
    finally:
        tracemalloc.stop()


def test_a_wrapper_may_be_far_larger_than_a_record(tmp_path):
    rows = [{"id": id, "name": "x" * 50_000} for id in range(200)]
    assert convert(tmp_path, json.dumps({"products": rows, "count": 200})) == rows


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


def test_json_may_hold_pythons_nan_and_raw_control_characters(tmp_path):
    record = '{"a": NaN, "b": "NaN \\"x\\"\t\\ud83d\\ude00", "c": 0.00000010}'
    expected = {"a": None, "b": 'NaN "x"\t😀', "c": "0.00000010"}
    assert convert(tmp_path, record.replace("\t", "\n")) == [expected | {"b": 'NaN "x"\n😀'}]
    assert convert(tmp_path, f"[{','.join([record] * 5000)}]") == [expected] * 5000  # One line of many pieces.


@pytest.mark.parametrize("name", ["key", "name", "Name"])
def test_json_may_list_its_attributes_as_names_and_values(tmp_path, name):
    pairs = [{name: "food", "value": "Thai"}, {name: "area"}, {name: "size", "value": 85, "unit": "m²"}]
    convert(tmp_path, json.dumps({"attributes": pairs, "text": "t"}))
    [example] = load_examples(str(tmp_path / "out.parquet"), Columns())
    assert example.record == (("food", "Thai"), ("size", "85"), ("size.unit", "m²"))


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


def test_a_table_without_ids_gets_row_numbers_only_when_asked(tmp_path):
    convert(tmp_path, "name,price\nAnn,1\nAnn,2\n", number_rows=True)
    [written] = tmp_path.glob("*.parquet")
    assert pq.read_table(written).to_pydict() == {"id": [1, 2], "name": ["Ann", "Ann"], "price": ["1", "2"]}
    with pytest.raises(UsageError, match='has a column "id"'):
        convert(tmp_path, "ID,name\n7,Ann\n", number_rows=True)
