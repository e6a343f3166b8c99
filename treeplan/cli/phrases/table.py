"""The table of `treeplan phrases`, which editors often have only as CSV, JSON or a workbook."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.records.formats import ICEBERG_METADATA, is_catalog_name
from treeplan.reports.terminal import note
from treeplan.settings import Columns
from treeplan.tables.streams import write_rows
from treeplan.tables.table import TABLE_NAME, open_table
from treeplan.tables.trim import Trim


@contextmanager
def as_parquet(input: str, columns: Columns) -> Iterator[str]:
    """A URL for `survey`: the input itself, or while this lasts, what `prepare table` would make of it."""
    url = storage.expand(input)
    if not TABLE_NAME.search(url) or url.endswith(ICEBERG_METADATA) or is_catalog_name(url):
        yield url
        return
    with TemporaryDirectory() as folder:
        converted = str(Path(folder, "table.parquet"))
        try:
            with open_table(url, trim=Trim(columns.id_column, None, None), note=note) as table:
                write_rows(converted, table.schema, table.rows())
        except UsageError as error:
            if "--" not in error.fix:
                raise
            raise UsageError(error.cause, f"Convert it first, with `treeplan prepare table`. {error.fix}") from None
        try:
            yield converted
        except UsageError as error:
            cause = error.cause.replace(converted, url).replace("table.parquet", url)
            raise UsageError(cause, error.fix) from None
