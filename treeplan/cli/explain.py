"""`treeplan explain`."""

import sys
from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter

from treeplan import storage
from treeplan.cli.flags import ColumnFlags, EditFlags, SteeringFlags, parse_assignments
from treeplan.errors import UsageError
from treeplan.inference.card import model_keys, read_card
from treeplan.inference.engine import for_output
from treeplan.inference.rows import DESCRIPTION
from treeplan.records.infobox import Record, Rejection
from treeplan.records.model_keys import ModelKeys
from treeplan.records.parquet import survey
from treeplan.records.python import read_values
from treeplan.reports.explanation import Account
from treeplan.reports.pages import page_url
from treeplan.reports.terminal import show
from treeplan.settings import Columns


def explain(
    *attributes: str,
    model: str,
    input: str | None = None,
    id: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    only: str = DESCRIPTION,
    report: str | None = None,
    flags: SteeringFlags = SteeringFlags(),
    edit: EditFlags = EditFlags(),
    columns: ColumnFlags = Columns(),
) -> None:
    """Show the plan, the tree and the sources of one text.

    Args:
        attributes: The record, as KEY=VALUE.
        model: A phrasebook, a training run's folder, "restaurants" or "wikipedia".
        input: Instead of KEY=VALUE: the Parquet input that holds the record.
        id: The id of the record in --input.
        only: The output to explain, such as title.
        report: Also write an HTML page, with the merging attention of each layer, to this path.
    """
    page = None if report is None else page_url(report)
    words, steering = flags.read(edit.with_strays(attributes))
    card = read_card(storage.expand(model)).edited(edit.read())
    record = _record(words, input, id, columns, model_keys(card, steering))

    from treeplan.opening import open_engine

    engine, steering = for_output(open_engine(storage.expand(model), edits=edit.read()), steering, only)
    account = Account(record, engine.explain(read_values([record]), steering), card, steering)
    show(*account.for_terminal())
    if page:
        storage.write_bytes(page, account.page(model).encode())
        print(f"Report: {page}", file=sys.stderr)


def _record(attributes: Sequence[str], input: str | None, id: str | None, columns: Columns, keys: ModelKeys) -> Record:
    record: Record | Rejection | None
    if attributes and input is None and id is None:
        [record] = read_values([parse_assignments(attributes)], keys.used)
    elif not attributes and input is not None and id is not None:
        record = survey(input, columns, keys=keys, every_column=True).find(id)
    else:
        raise UsageError("explain takes one record.", "Give it as KEY=VALUE words, or with both --input and --id.")
    if record is None:
        raise UsageError(f"{input} has no row with the id {id!r}.", "Check --id and --id-column.")
    if isinstance(record, Rejection):
        raise UsageError(f"The record is rejected as {record.issue}, so it has no text.", "Correct its values.")
    return record
