"""Tables for the tests of the profile and the draft."""

from pathlib import Path

from treeplan.cli.phrases.table import as_parquet
from treeplan.records.parquet import survey
from treeplan.records.python import read_values
from treeplan.settings import Columns

CASES = Path(__file__).parents[1] / "cases"


def records_in(path):
    with as_parquet(str(path), Columns()) as url:
        return [record for _, record in survey(url, Columns(), ids=False).records()]


def records_of(rows):
    return list(read_values(rows))
