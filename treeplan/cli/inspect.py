"""`treeplan inspect`."""

from treeplan.cli.flags import ColumnFlags
from treeplan.settings import Columns


def inspect(input: str, /, *, model: str | None = None, columns: ColumnFlags = Columns()) -> None:
    """Show keys, fill rates, and records as the model will see them.

    Args:
        input: A Parquet file, a folder of them, or a Delta or Iceberg table.
        model: A phrasebook, a training run's folder, "restaurants" or "wikipedia". Shows how it treats each key.
    """
    from treeplan import storage
    from treeplan.records.parquet import survey
    from treeplan.reports.inspection import Inspection
    from treeplan.reports.terminal import show

    engine = keys = None
    if model is not None:
        from treeplan.inference.card import model_keys
        from treeplan.opening import open_engine

        engine = open_engine(storage.expand(model))
        keys = model_keys(engine.card)
    table = survey(storage.expand(input), columns, ids=False, keys=keys, every_column=True)
    show(*Inspection(table).for_terminal(engine))
