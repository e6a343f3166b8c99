"""`treeplan describe`."""

from treeplan.cli.flags import EditFlags, SteeringFlags, parse_assignments
from treeplan.errors import GuardError, UsageError
from treeplan.inference.card import model_keys, read_card
from treeplan.inference.engine import for_output
from treeplan.inference.rows import DESCRIPTION
from treeplan.records.infobox import Rejection, canonical_key
from treeplan.records.python import read_values
from treeplan.reports.terminal import note, printable_lines


def describe(
    *attributes: str,
    model: str,
    variants: int | None = None,
    only: str | None = None,
    flags: SteeringFlags = SteeringFlags(),
    edit: EditFlags = EditFlags(),
) -> None:
    """Describe one record, without Ray. Only a text that passes the check is printed; otherwise the exit status is 3.

    Args:
        attributes: The record, as KEY=VALUE.
        model: A phrasebook, a training run's folder, "restaurants" or "wikipedia".
        variants: Print up to this many different texts, one to a line.
        only: Print only this output, such as title. By default, each is printed after its name, if there are several.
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
    names, held = [only] if only else [*engine.outputs, DESCRIPTION], []
    for name in names:
        writer, own_steering = for_output(engine, steering, name)
        others = writer.variants(read_values([record]), variants, own_steering) if variants else []
        for row in others or writer.describe_values([record], own_steering):
            if row.description:
                label = f"{name}: " if names[1:] else ""
                print(label + printable_lines(row.description))
            elif row.status == "rejected" and name == names[-1]:
                raise UsageError("The record has no attribute that the model can use.", "Use the model's keys.")
            else:
                what = f"The {name}" if engine.outputs else "The text"
                held.append(f"{what} is {row.status} ({', '.join(row.issues)}). Its draft: {row.draft}")
    if held:
        raise GuardError("\n".join(held), "Run `treeplan explain` on the record to see why.")
