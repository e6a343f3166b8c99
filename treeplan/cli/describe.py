"""`treeplan describe`."""

from treeplan.cli.flags import EditFlags, SteeringFlags, parse_assignments
from treeplan.errors import GuardError, UsageError
from treeplan.inference.card import model_keys, read_card
from treeplan.records.infobox import Rejection, canonical_key
from treeplan.records.python import read_values
from treeplan.reports.terminal import note, printable


def describe(
    *attributes: str,
    model: str,
    variants: int | None = None,
    flags: SteeringFlags = SteeringFlags(),
    edit: EditFlags = EditFlags(),
) -> None:
    """Describe one record, without Ray. Only a text that passes the check is printed; otherwise the exit status is 3.

    Args:
        attributes: The record, as KEY=VALUE.
        model: A phrasebook, a training run's folder, or "restaurants".
        variants: Print up to this many different texts, one to a line.
    """
    if variants is not None and variants < 1:
        raise UsageError(f"--variants is {variants}.", "Ask for 1 or more.")
    (words, steering), edits = flags.read(edit.with_strays(attributes)), edit.read()
    card = read_card(model).edited(edits)
    card.check_steering(steering)
    [record] = read_values([parse_assignments(words)], model_keys(card, steering).used)
    if isinstance(record, Rejection):
        raise UsageError(f"The record is rejected as {record.issue}.", "Correct its values.")
    for key in dict(record):
        if canonical_key(key) not in card.keys:
            note(f'the model has no key "{key}", and leaves it out. {card.hint(key)}')

    from treeplan.opening import open_engine

    engine = open_engine(model, edits=edits)
    others = engine.variants(read_values([record]), variants, steering) if variants else []
    for row in others or engine.describe_values([record], steering):
        if row.status == "rejected":
            raise UsageError("The record has no attribute that the model can use.", "Use the model's keys.")
        if row.status == "held":
            cause = f"The text is held ({', '.join(row.issues)}). Its draft: {row.draft}"
            raise GuardError(cause, "Run `treeplan explain` on the record to see why.")
        print(printable(row.description or ""))
