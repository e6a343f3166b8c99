"""`treeplan inspect`."""

from treeplan.cli.flags import ColumnFlags
from treeplan.settings import Columns


def inspect(input: str, /, *, model: str | None = None, columns: ColumnFlags = Columns()) -> None:
    """Show keys, fill rates, and records as the model will see them.

    Args:
        input: A Parquet file, or a folder of them.
        model: A training run's folder, or "restaurants". Shows how that model treats each key and value.
    """
    from treeplan import storage
    from treeplan.records.parquet import survey
    from treeplan.reports.inspection import Inspection
    from treeplan.reports.terminal import show

    table = survey(storage.expand(input), columns, ids=False)
    engine = None
    if model is not None:
        from treeplan.inference.open import open_engine

        engine = open_engine(storage.expand(model))
    show(*Inspection(table).for_terminal(engine))
