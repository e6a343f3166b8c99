"""A sheet reads as its user sees it, or is refused with the cell."""

import datetime as dt
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from treeplan.errors import UsageError
from treeplan.records.table import open_table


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


def by_excel(rows, texts=""):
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
            archive.writestr(name, content)
    return target.getvalue()


def test_text_stays_as_typed(tmp_path):
    texts = ["007", "=x", "1234567890123456789", "Two\nlines. ", " 1.50", "#N/A", "TRUE"]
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
    (dt.date(1998, 4, 2), "mm-dd-yy", "1998-04-02"),
    (dt.datetime(1998, 4, 2, 9, 30), "dd/mm/yyyy", "1998-04-02"),
    (dt.datetime(1998, 4, 2, 9, 30), "m/d/yy h:mm", "1998-04-02 09:30:00"),
    (dt.date(1998, 4, 1), "mmm-yy", "1998-04"),
    (dt.time(9, 30), "h:mm", "09:30"),
    (dt.timedelta(hours=25, seconds=5), "[h]:mm:ss", "25:00:05"),
]


def test_numbers_and_dates_read_as_shown(tmp_path):
    formats = {f"A{row}": code for row, (_, code, _) in enumerate(SHOWN, 2)}
    rows = read(tmp_path, book(["a"], *([value] for value, _, _ in SHOWN), formats=formats))
    assert [row["a"] for row in rows] == [shown for _, _, shown in SHOWN]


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
