"""`treeplan prepare`."""

from collections.abc import Callable, Iterator
from typing import Annotated

import pyarrow as pa
from cyclopts import App, Parameter

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.reports.terminal import note, printable
from treeplan.tables.e2e import open_split as open_e2e
from treeplan.tables.grid import Grid
from treeplan.tables.json_table import JsonTable
from treeplan.tables.streams import EXAMPLE_SCHEMA, write_rows
from treeplan.tables.table import open_table
from treeplan.tables.trim import Trim
from treeplan.tables.wikibio import open_split as open_wikibio

_ROLES = {"id", "attributes", "text"}

prepare = App(name="prepare", help="Turn your own table, a Wikipedia dump, E2E or WikiBio into Parquet.")


@prepare.command
def e2e(source: str, dir: str, /) -> None:
    """Write the E2E restaurant set as train.parquet, valid.parquet and test.parquet.

    Args:
        source: The folder or URL that holds trainset.csv, devset.csv and testset_w_refs.csv.
        dir: The folder to write to.
    """
    _write_splits(open_e2e, source, dir)


@prepare.command
def wikibio(source: str, dir: str, /) -> None:
    """Write the WikiBio set as train.parquet, valid.parquet and test.parquet.

    Args:
        source: The folder or URL that holds train.box, or train/train.box, and the other files.
        dir: The folder to write to.
    """
    _write_splits(open_wikibio, source, dir)


@prepare.command(usage="Usage: treeplan prepare wikipedia DUMP... DIR")
def wikipedia(*paths: str) -> None:
    """Write a row for each article that has an infobox. A stopped run goes on.

    Args:
        paths: MediaWiki exports, plain or compressed, and then the folder to write to.
    """
    from treeplan.pipelines.preflight import lasting_output
    from treeplan.pipelines.prepare.job import prepare_wikipedia

    if len(paths) < 2:
        raise UsageError("A dump and a folder are needed.", "Run: treeplan prepare wikipedia DUMP... DIR")
    *dumps, folder = map(storage.expand, paths)
    counts = prepare_wikipedia(dumps, lasting_output(folder))
    print(printable(f"{folder}: {counts['rows']:,} rows from {counts['pages']:,} pages"))
    print(f"Rows with no text: {counts['rows_without_text']:,}")
    print(
        f"Left out: {counts['redirects']:,} redirects, {counts['other_namespaces']:,} in other namespaces, "
        f"{counts['without_infobox']:,} with no infobox, {counts['repeats']:,} repeats of a page"
    )


@prepare.command
def table(
    file: str,
    out: str,
    /,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
    quotes: Annotated[bool | None, Parameter(negative="--no-quotes")] = None,
    records: str | None = None,
    id_column: str = "id",
    number_rows: Annotated[bool, Parameter(negative=())] = False,
    drop_units: Annotated[bool | None, Parameter(negative="--keep-units")] = None,
    drop_totals: Annotated[bool | None, Parameter(negative="--keep-totals")] = None,
) -> None:
    """Write a CSV, TSV or JSON file, or a workbook, as Parquet. Every cell stays as typed.

    Args:
        file: The table. It may be compressed. Its format, encoding, separator and header are found from its content.
        out: The Parquet file to write.
        encoding: The file's encoding, such as cp1250, if it cannot be told.
        separator: The character between cells, or the word tab, if it cannot be told.
        header_line: The line that holds the column names, if it cannot be told.
        sheet: The sheet to read, if a workbook has several.
        quotes: Whether quotation marks enclose cells, or are plain text, if it cannot be told.
        records: The key of the array that holds the records of a JSON file, such as data.items, if it cannot be told.
        id_column: The column of ids. It is read even if a workbook hides it.
        number_rows: For a table with no ids: add that column, with each row's number.
        drop_units: Whether a first row that looks like units is left out, or kept as a record.
        drop_totals: Whether a last row that looks like totals is left out, or kept as a record.
    """
    file, out = storage.expand(file), storage.expand(out)
    if storage.absolute(file) == storage.absolute(out):
        raise UsageError(f"{out} is the table itself.", "Name another file to write, such as records.parquet.")

    with open_table(
        file,
        encoding=encoding,
        separator=separator,
        header_line=header_line,
        sheet=sheet,
        quotes=quotes,
        records=records,
        trim=Trim(id_column, drop_units, drop_totals),
        note=note,
    ) as found:
        schema, found_rows = _numbered(found, id_column) if number_rows else (found.schema, found.rows())
        rows = write_rows(out, schema, found_rows)
    names = set(map(str.lower, schema.names))
    if "attributes" in names and names - _ROLES:
        note('The other commands ignore the columns beside "attributes", unless they get --other-columns.')
    print(printable(f"{out}: {rows:,} rows with the columns {', '.join(schema.names)}"))


def _numbered(table: Grid | JsonTable, id_column: str) -> tuple[pa.Schema, Iterator[dict[str, object]]]:
    if id_column.lower() in map(str.lower, table.schema.names):
        raise UsageError(f'The table has a column "{id_column}".', "Leave out --number-rows, or give --id-column.")
    note("Rows are numbered. If one is added or moved, the later ones get other ids, and lose their editors' work.")
    rows = ({id_column: number} | row for number, row in enumerate(table.rows(), 1))
    return table.schema.insert(0, pa.field(id_column, pa.int64())), rows


def _write_splits(open_split: Callable[[str, str], Iterator[dict[str, object]]], origin: str, folder: str) -> None:
    origin, folder = storage.expand(origin), storage.expand(folder)
    splits = {split: open_split(origin, split) for split in ("train", "valid", "test")}
    for split, rows in splits.items():
        url = storage.join(folder, f"{split}.parquet")
        print(f"{url}: {write_rows(url, EXAMPLE_SCHEMA, rows):,} records")
