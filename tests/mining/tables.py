"""Tables for the tests of the profile and the draft."""

from pathlib import Path

import pyarrow.parquet as pq

from treeplan.records.python import read_values
from treeplan.tables.table import open_table

VALUES = Path(__file__).parents[1] / "cases" / "values"


def rows_of(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    with open_table(str(path)) as table:
        return list(table.rows())


def records_of(rows):
    return list(read_values(rows))
