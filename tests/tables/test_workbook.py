"""A sheet reads as its user sees it, or is refused with the cell."""

import datetime as dt
import io
import zipfile

import openpyxl
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.styles.numbers import BUILTIN_FORMATS

from treeplan.cli import prepare
from treeplan.errors import UsageError
from treeplan.tables.table import open_table


def book(*rows, formats=None):
    made = openpyxl.Workbook()
    for row in rows:
        made.active.append(row)
    for address, code in (formats or {}).items():
        made.active[address].number_format = code
    return made


def read(folder, made, notes=None, **options):
    path = folder / "book.xlsx"
    path.write_bytes(made) if isinstance(made, bytes) else made.save(path)
    with open_table(str(path), note=(notes if notes is not None else []).append, **options) as table:
        return list(table.rows())


def prepared(folder, made, **options):
    made.save(folder / "book.xlsx")
    prepare.table(str(folder / "book.xlsx"), str(folder / "out.parquet"), **options)
    return pq.read_table(folder / "out.parquet").to_pylist()


def by_excel(rows, texts="", change=("", "")):
    """openpyxl writes neither a table of texts nor a formula's result, and Excel writes both."""
    book().save(source := io.BytesIO())
    parts = {name: zipfile.ZipFile(source).read(name).decode() for name in zipfile.ZipFile(source).namelist()}
    space = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    parts["xl/worksheets/sheet1.xml"] = f"<worksheet {space}><sheetData>{rows}</sheetData></worksheet>"
    parts["xl/sharedStrings.xml"] = f"<sst {space}>{texts}</sst>"
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", listed)
    with zipfile.ZipFile(target := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(*change))
    return target.getvalue()


def test_text_stays_as_typed(tmp_path):
    texts = ["007", "=x", "'=x", "1234567890123456789", "Two\nlines. ", " 1.50", "#N/A", "TRUE"]
    made = book(["id"], *([text] for text in texts))
    for [cell] in made.active:
        cell.data_type = "s"
    assert [row["id"] for row in read(tmp_path, made)] == texts


def test_shared_texts_escapes_and_results_of_formulas(tmp_path):
    texts = "<si><t>a</t></si><si><r><t>Bold</t></r><r><t> one_x000D_\n_x005F_x0041_</t></r><rPh><t>x</t></rPh></si>"
    cells = ['t="s"><v>0</v>', 't="s"><v>1</v>', "><f>1+1</f><v>2</v>", 't="str"><f>""</f><v></v>', 't="b"><v>1</v>']
    rows = "".join(f"<row><c {cell}</c></row>" for cell in cells)
    assert [row["a"] for row in read(tmp_path, by_excel(rows, texts))] == ["Bold one\r\n_x0041_", "2", "true"]


SHOWN = [
    (1987.0, "General", "1987"),
    (0.1 + 0.2, "General", "0.3"),
    (123456789012345, "General", "123456789012345"),
    (-1.5, "@", "-1.5"),
    (12.5, "0.00", "12.50"),
    (2.675, "0.00", "2.68"),
    (-0.001, "0.00", "0.00"),
    (0.5, "#.##", ".5"),
    (501, "00000", "00501"),
    (0.15, "0%", "15%"),
    (1234567.5, "#,##0.00", "1,234,567.50"),
    (-1200, '"£"#,##0', "-£1,200"),
    (-1200, "#,##0_);[Red](#,##0)", "(1,200)"),
    (12, "#,##0.00\\ [$€-407]", "12.00 €"),
    (0, '_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"_);_(@_)', "$0"),
    (85, '0 "m²"', "85 m²"),
    (3, 'General" kg"', "3 kg"),
    (2500000, '0.0,,"M"', "2.5M"),
    (2125551234, "[<=9999999]###-####;(###) ###-####", "(212) 555-1234"),
    (1, '"yes";;"no"', "yes"),
    (1.5, "# ?/?", "1 1/2"),
    (6.02e23, "0.00E+00", "6.02E+23"),
    (999900, "0.00E+00", "1.00E+06"),
    (123456789, '0#" "##" "##" "##" "##', "01 23 45 67 89"),
    (1234, "0####", "01234"),
    (5, "0,000", "0,005"),
    (1.5, "0.#0", "1.50"),
    (-5, "[<0]\\-0;0", "-5"),
    (-5, "[<0](0);0", "(5)"),
    (-5, "0.0;[Red]0.0", "-5.0"),
    (-5, "0.0;@", "-5.0"),
    (-5000, '[>=1000]0,"K";0" m"', "-5000 m"),
    (-5, '0" above";0" below"', "5 below"),
    (12.5, BUILTIN_FORMATS[44], "12.5"),
    (3.2, "0.0\\ k\\m", "3.2 km"),
    (12.5, "0.0.0", "12.5"),
    (12.5, "0.00 km", "12.5"),
    (12345, "##0.0E+0", "12345"),
    (12.5, "[DBNum1]0", "12.5"),
    (0, "yyyy-mm-dd", None),
    (0, "m/d/yy h:mm", None),
    (0, "h:mm", "00:00"),
    (46082, "yy/mm/dd@", "2026-03-01"),
    (46082, '[$-411]ggge"年"m"月"d"日"', "2026-03-01"),
    (46082, "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy;@", "2026-03-01"),
    (0.75, "[$-F400]h:mm:ss.00\\ AM/PM", "18:00:00"),
    (dt.date(1998, 4, 2), "mm-dd-yy", "1998-04-02"),
    (dt.datetime(1998, 4, 2, 9, 30), "dd/mm/yyyy", "1998-04-02"),
    (dt.datetime(1998, 4, 2, 9, 30), "m/d/yy h:mm", "1998-04-02 09:30:00"),
    (dt.date(1998, 4, 1), "mmm-yy", "1998-04"),
    (dt.time(9, 30), "h:mm", "09:30"),
    (dt.timedelta(hours=25, seconds=5), "[h]:mm:ss", "25:00:05"),
]


@pytest.mark.parametrize(("value", "code", "shown"), SHOWN)
def test_numbers_and_dates_read_as_shown(tmp_path, value, code, shown):
    assert read(tmp_path, book(["a", "b"], ["x", value], formats={"B2": code})) == [{"a": "x", "b": shown}]


@pytest.mark.parametrize("number", [*range(27, 37), *range(50, 59)])
def test_east_asian_formats_are_dates_and_times(tmp_path, number):
    value, shown = {32: (0.5, "12:00"), 33: (0.5, "12:00:00"), 56: (0.5, "12:00")}.get(number, (46082, "2026-03-01"))
    made = book(["a"], [value], formats={"A2": "0"})
    made.active["A2"]._style.numFmtId = number
    assert read(tmp_path, made) == [{"a": shown}]


def test_dates_may_be_stored_as_iso_text(tmp_path):
    made = book(["a"], [dt.date(1998, 4, 2)], [dt.time(9, 30)])
    made.iso_dates = True
    assert read(tmp_path, made) == [{"a": "1998-04-02"}, {"a": "09:30:00"}]


def column(*cells, **options):
    return by_excel("".join(f"<row><c {cell}</c></row>" for cell in ['t="str"><v>a</v>', *cells]), **options)


def test_a_formula_gives_zero_only_if_it_was_calculated(tmp_path):
    with pytest.raises(UsageError, match=r"Cell A2 .* formula with no result"):
        read(tmp_path, column("><f>B2*1.2</f><v>0</v>"))
    assert read(tmp_path, column("><f>B2*1.2</f><v>0</v>", change=('fullCalcOnLoad="1"', ""))) == [{"a": "0"}]


def test_the_text_of_a_formula_loses_its_escapes(tmp_path):
    assert read(tmp_path, column('t="str"><f>B1</f><v>red_x000D_\nblue</v>')) == [{"a": "red\r\nblue"}]


@pytest.mark.parametrize("cell", ['t="e" vm="1"><v>#VALUE!</v>', 't="str"><f>_xlfn.DISPIMG("1",1)</f><v>=DISPIMG</v>'])
def test_a_picture_is_empty_and_noted(tmp_path, cell):
    assert read(tmp_path, column(cell, "><v>1</v>"), notes := []) == [{"a": "1"}]
    assert notes == ["Cells that hold a picture or linked data were read as empty: A2."]


def test_strict_open_xml_is_refused_with_the_way_to_save_it(tmp_path):
    strict = "schemas.openxmlformats.org/spreadsheetml/2006/main", "purl.oclc.org/ooxml/spreadsheetml/main"
    with pytest.raises(UsageError, match=r"Strict Open XML.*\n.*Save As"):
        read(tmp_path, column("><v>1</v>", change=strict))


def test_hidden_columns_but_the_id_are_left_out_and_named(tmp_path, capsys):
    made = book(["ID", "name", "cost", "margin", "sku"], [1, "Lamp", 3, "#DIV/0!", "L1"], [None, None, 4])
    made.active.column_dimensions["A"].hidden = True
    made.active.column_dimensions.group("C", "E", hidden=True)
    assert prepared(tmp_path, made) == [{"ID": "1", "name": "Lamp"}]
    assert "Hidden columns were left out: cost, margin, sku." in capsys.readouterr().err
    assert prepared(tmp_path, made, id_column="sku") == [{"name": "Lamp", "sku": "L1"}]
    with pytest.raises(UsageError, match=r"Cell D2 .* #DIV/0!"):
        prepared(tmp_path, made, id_column="margin")


def test_an_editors_table_is_read_with_its_hidden_columns_and_every_row(tmp_path):
    made = book(["id", "description", "verdict"], ["a", "Good.", 1], ["b", "Fine.", 1], ["total", None, 0])
    made.active.column_dimensions["C"].hidden = True
    made.save(tmp_path / "review.xlsx")
    with open_table(str(tmp_path / "review.xlsx")) as table:
        assert [row["verdict"] for row in table.rows()] == ["1", "1", "0"]


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.floats(-1e14, 1e14), st.text('0#?,.%/ ;"\\[]<=$E+1@_', min_size=1)), max_size=20))
def test_no_number_format_is_taken_for_damage(tmp_path_factory, cells):
    formats = {f"B{row}": code for row, (_, code) in enumerate(cells, 2)}
    made = book(["a", "b"], *(["x", value] for value, _ in cells), formats=formats)
    assert len(read(tmp_path_factory.mktemp("formats"), made, header_line=1)) == len(cells)


def test_a_title_merged_cells_and_hidden_rows(tmp_path):
    made = book(
        [], [None, "Pubs, 2024"], [], [None, "name", "area"], [None, "A", "Ely"], [None, "B"], [None, "C", "#N/A"]
    )
    made.active.merge_cells("B2:C2")
    made.active.merge_cells("C5:C6")
    made.active.row_dimensions[6].hidden = True
    rows = read(tmp_path, made, notes := [])
    assert rows == [{"name": "A", "area": "Ely"}, {"name": "B", "area": "Ely"}, {"name": "C", "area": None}]
    assert all(said in " ".join(notes) for said in ("Row 4 was taken as the header", "empty: C7", "Hidden rows"))


def test_one_of_several_sheets_must_be_named(tmp_path):
    made = book(["a"], ["first"])
    made.create_sheet("Empty")
    assert read(tmp_path, made) == [{"a": "first"}]
    for row in ["a"], ["second"]:
        (made["Pubs"] if "Pubs" in made else made.create_sheet("Pubs")).append(row)
    with pytest.raises(UsageError, match=r'"Sheet", "Pubs".\n.*--sheet'):
        read(tmp_path, made)
    with pytest.raises(UsageError, match='no sheet "Bars"'):
        read(tmp_path, made, sheet="Bars")
    assert read(tmp_path, made, sheet="pubs") == [{"a": "second"}]


@pytest.mark.parametrize(
    ("made", "message"),
    [
        (lambda: book(["id"], [1234567890123456789]), "Cell A2 .* more than 15 digits"),
        (lambda: book(["a"], ["=1+1"]), "Cell A2 .* formula with no result"),
        (lambda: book(["a"], ["#DIV/0!"]), "Cell A2 .* error #DIV/0!"),
        (lambda: book(["a", "b"], ["x", "y"], ["x", "y", "z"]), "Column 3 .* no name on row 1"),
        (lambda: book(["a"], [20260301], formats={"A2": "yyyy-mm-dd"}), "Cell A2 .* 20260301 as a date"),
        (lambda: book(), "no rows"),
        (lambda: book(["a"] * 2001), "limit of 2,000"),
        (lambda: by_excel("", f"<si><t>{'x' * (5 << 20)}</t></si>"), "limit of 4 MiB"),
        (lambda: by_excel("<row><c>"), "damaged"),
        (lambda: by_excel("")[:-100], "damaged"),
    ],
)
def test_what_cannot_be_read_as_seen_is_refused(tmp_path, made, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, made())
