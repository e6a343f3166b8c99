"""Editors' verdicts as the share of good texts in each output, with its interval."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import RenderableType

from treeplan.contracts.stored import StoredOutput
from treeplan.editing.filled import Filled
from treeplan.editing.tickets import Ticket, run_tag
from treeplan.errors import UsageError
from treeplan.inference.rows import DESCRIPTION
from treeplan.reports.terminal import plain, table

_Z = 1.959964
"""For 95%."""
_UNKNOWN = "unknown"
"""The sample and the run of a row that has no ticket."""


def wilson(good: int, judged: int) -> tuple[float, float]:
    middle, spread = good + _Z**2 / 2, _Z * math.sqrt(good * (judged - good) / judged + _Z**2 / 4)
    return max(0.0, (middle - spread) / (judged + _Z**2)), min(1.0, (middle + spread) / (judged + _Z**2))


def sign_test(wins: int, losses: int) -> float:
    """How often two equally good outputs would differ at least this much."""
    total, term, tail = wins + losses, 1, 0
    for count in range(min(wins, losses) + 1):
        tail, term = tail + term, term * (total - count) // (count + 1)
    return min(1.0, 2 * tail / 2**total)


def tally(sheets: Iterable[Filled], outputs: Sequence[StoredOutput] = ()) -> dict[str, Any]:
    """A row that stands in several sheets has its last verdict. The `outputs` only give their names."""
    verdicts: dict[Ticket, bool | None] = {}
    for sheet in sheets:
        for number, row in enumerate(sheet.rows.to_pylist()):
            ticket = sheet.tickets.get(number) or Ticket(row["id"], _UNKNOWN, (_UNKNOWN,), (0,), "")
            ticket = ticket._replace(output=row["output"])
            # A text that was rewritten could not have been published as it was.
            good = row["description"] == row["text"] if row["good"] is None and row["description"] else row["good"]
            verdicts[ticket] = verdicts.get(ticket) if good is None else good
    if all(good is None for good in verdicts.values()):
        raise UsageError("No row has a verdict yet.", 'Write good or bad under "verdict", and save the sheet.')

    names: dict[str, str] = {}
    for runs in dict.fromkeys(ticket.runs for ticket in verdicts):
        places = ["the first output", "the second output"] if runs[1:] else ["the output"]
        names |= {run: f"{place} (run …{run})" for run, place in zip(runs, places, strict=True)}
    for output in outputs:
        if (run := run_tag(output.manifest.run_id)) not in names:
            raise UsageError(f"No row was drawn from {output.url}.", "Name the sheet's own outputs, or none.")
        names[run] = output.url
    names[_UNKNOWN] = "rows without a ticket"

    counts = {run: dict[tuple[str, str], Counter[bool | None]]() for run in names}
    pairs: dict[tuple[str, tuple[str, ...]], dict[str, list[bool | None]]] = {}
    for ticket, good in verdicts.items():
        for owner in ticket.owners:
            counts[ticket.runs[owner]].setdefault((ticket.output, ticket.sample), Counter())[good] += 1
            if ticket.runs[1:]:
                pairs.setdefault((ticket.output, ticket.runs), {}).setdefault(ticket.id, [None, None])[owner] = good
    return {
        "format_version": 1,
        "shares": [
            _share(_named(output, names[run]), sample, each)
            for run, own in counts.items()
            for (output, sample), each in own.items()
        ],
        "pairs": [
            _pair([_named(output, names[run]) for run in runs], own.values()) for (output, runs), own in pairs.items()
        ],
    }


def for_terminal(tallied: dict[str, Any]) -> list[RenderableType]:
    rows = [
        (
            each["output"],
            each["sample"],
            *(f"{each[name]:,}" for name in ("good", "bad", "unjudged")),
            "" if each["share"] is None else f"{each['share']:.1%}",
            " to ".join(f"{end:.1%}" for end in each["interval"] or ()),
        )
        for each in tallied["shares"]
    ]
    headers = "Texts of", "Sample", "Good", "Bad", "No verdict", "Share good", "95% interval"
    parts: list[RenderableType] = [table(headers, rows, range(2, 7))]
    for pair in tallied["pairs"]:
        (first, second), (wins, losses) = pair["outputs"], pair["only_good"]
        parts.append(
            plain(
                f"Of {pair['ids']:,} ids with both texts judged, only that of {first} is good in {wins:,}, and only "
                f"that of {second} in {losses:,}. Chance alone gives such a gap with p = {pair['p']:.2g} (sign test)."
            )
        )
    if any(each["sample"] not in ("random", _UNKNOWN) for each in tallied["shares"]):
        parts.append(plain("Only a random sample speaks for all texts, so the others have no interval."))
    if any(each["sample"] == "held" and each["good"] for each in tallied["shares"]):
        parts.append(plain('A good verdict does not publish a held text. Copy the text to "description" for that.'))
    return parts


def _named(output: str, night: str) -> str:
    return night if output == DESCRIPTION else f"{output} in {night}"


def _share(output: str, sample: str, counts: Counter[bool | None]) -> dict[str, Any]:
    judged = counts[True] + counts[False]
    return {
        "output": output,
        "sample": sample,
        "good": counts[True],
        "bad": counts[False],
        "unjudged": counts[None],
        "share": counts[True] / judged if judged else None,
        "interval": wilson(counts[True], judged) if judged and sample in ("random", _UNKNOWN) else None,
    }


def _pair(outputs: list[str], verdicts: Iterable[list[bool | None]]) -> dict[str, Any]:
    counts = Counter(map(tuple, verdicts))
    only_good = counts[True, False], counts[False, True]
    ids = sum(count for both, count in counts.items() if None not in both)
    return {"outputs": outputs, "ids": ids, "only_good": only_good, "p": sign_test(*only_good)}
