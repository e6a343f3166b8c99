"""The column flags of the commands that read a table without a job config."""

from typing import Annotated

from cyclopts import Parameter

from treeplan.settings import Columns

ColumnFlags = Annotated[Columns, Parameter(name="*")]
DEFAULT_COLUMNS = Columns()
