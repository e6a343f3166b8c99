"""Real Parquet for the tests of the readers."""

import io

import pyarrow as pa
import pyarrow.parquet as pq

from treeplan.records.python import read_values


def through_parquet(table):
    buffer = io.BytesIO()
    pq.write_table(table, buffer)
    return pq.ParquetFile(buffer).read()


def write(path, table, **options):
    """Write a table, or a dict of columns, and give its path as text."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(table), path, **options)
    return str(path)


def read_record(value):
    [record] = read_values([value])
    return record
