"""`treeplan review`."""

import sys
from collections import Counter
from json import dumps
from typing import Annotated, Literal

from cyclopts import Parameter

from treeplan.cli.flags import EditFlags, Words
from treeplan.errors import UsageError
from treeplan.reports.terminal import printable

_DRAWN = {"random": "at random", "phrases": "for their phrases", "held": "held", "stale": "stale", "chosen": "by id"}


def review(
    *outputs: str,
    input: str | None = None,
    output: str | None = None,
    sample: Literal["random", "phrases"] = "random",
    rows: int | None = None,
    held: int = 0,
    stale: int = 0,
    ids: Annotated[list[str] | None, Parameter(consume_multiple=True, json_list=False)] = None,
    seed: int = 0,
    only: Words = None,
    model: Words = None,
    edit: EditFlags = EditFlags(),
    verdicts: Words = None,
    json: bool = False,
) -> None:
    """Write a sheet of texts for an editor to judge, or read its verdicts back.

    Args:
        outputs: An output folder of generate. The texts of two are mixed blind.
        input: The records that the texts were written from.
        output: The sheet to write: .xlsx or .csv. One that is there is never replaced.
        sample: random, or phrases: every phrase in use, in few rows.
        rows: How many ids to draw at random (100, or none with --ids); with --sample phrases, at most.
        held: Add this many held rows, with their drafts.
        stale: Add this many rows whose override was set aside.
        ids: Add the rows with these ids.
        seed: Another seed draws other rows.
        only: Draw only these texts of a row, such as title or description. By default, all.
        model: Where the output's model is, if it has moved.
        verdicts: Instead of writing a sheet, read these filled sheets, and print the share of good texts.
        json: With --verdicts: print one JSON object.
    """
    from treeplan import storage
    from treeplan.contracts.stored import StoredOutput
    from treeplan.editing.review import Draw, draw_sheet
    from treeplan.editing.reviewed import ReviewedOutput
    from treeplan.editing.sheet import sheet_url, write_sheet
    from treeplan.inference.card import read_card

    draw = Draw(sample, rows, held, stale, tuple(ids or ()), seed, tuple(only or ()))
    if verdicts:
        if output or draw != Draw():
            raise UsageError("--verdicts reads a sheet, and draws none.", "Leave out --output and the sample's flags.")
        return _read_back(verdicts, outputs, json)
    if not (input and output and 1 <= len(outputs) <= 2) or json:
        raise UsageError(
            "review takes one output folder or two, with --input and --output; or else --verdicts, and perhaps --json.",
            "To write a sheet: treeplan review OUTPUT --input records.parquet --output sheet.xlsx\n"
            "To read it back:  treeplan review --verdicts sheet.xlsx",
        )
    if outputs[1:] and draw != Draw(rows=rows, seed=seed, only=draw.only):
        raise UsageError("Two outputs are compared on a random sample.", "Choose it only by --rows and --seed.")
    url, stored = sheet_url(output), [StoredOutput.open(each) for each in outputs]
    if len({each.manifest.run_id for each in stored}) < len(stored):
        raise UsageError(f"{outputs[0]} and {outputs[1]} are the same output.", "Name two different ones, or one.")
    cards = {path: read_card(storage.expand(path)) for path in model or ()}
    for path, card in cards.items():
        if all(card.model_id != each.manifest.model.model_id for each in stored):
            raise UsageError(f"{path} is not the model that wrote {' or '.join(outputs)}.", "Leave out --model.")

    input, edits = storage.absolute(input), edit.read()
    nights = [ReviewedOutput.open(each, input, list(cards.values()), edits, seed, _note) for each in stored]
    drawn = draw_sheet(nights, draw, _note)
    write_sheet(url, drawn)
    counts = ", ".join(f"{n:,} {_DRAWN[kind]}" for kind, n in Counter(row.ticket.sample for row in drawn).items())
    print(printable(f"Rows in {url}: {counts}{', from both outputs, mixed blind' * (len(outputs) - 1)}."))
    print('Write good or bad under "verdict", and any better text under "description".')
    print("Then `treeplan review --verdicts` counts the verdicts, and `treeplan generate --overrides` applies them.")
    return None


def _read_back(sheets: list[str], outputs: tuple[str, ...], json: bool) -> None:
    from treeplan.contracts.stored import StoredOutput
    from treeplan.editing.filled import read_filled
    from treeplan.editing.verdicts import for_terminal, tally
    from treeplan.reports.terminal import show

    tallied = tally(read_filled(sheets, _note), [StoredOutput.open(each) for each in outputs])
    if json:
        print(dumps(tallied))
    else:
        show(*for_terminal(tallied))


def _note(message: str) -> None:
    print("note:", printable(message), file=sys.stderr)
