"""What training says at its end: how the model does on the validation records, and whether it is fit to use."""

from collections import Counter
from collections.abc import Sequence

from rich.console import RenderableType

from treeplan.inference.engine import Engine
from treeplan.records.infobox import Example, Rejection, canonical_key
from treeplan.reports.terminal import plain, shorten, table
from treeplan.training.wording import Wording

_LEAST_OK, _LEAST_STATED = 0.75, 0.5
_SHOWN_KEYS, _SHOWN_TEXTS = 12, 4


def verdict(engine: Engine, wording: Wording, valid: Sequence[Example], run: str) -> list[RenderableType]:
    records = [example.record for example in valid if not isinstance(example.record, Rejection)]
    rows, data = engine.describe_values(records), engine.card.training["data"]
    if not rows:
        return [plain(f"The model is written to {run}. With no validation rows, nothing shows whether it is fit.")]
    passed = [(record, row) for record, row in zip(records, rows, strict=True) if row.description]
    attributes = [
        (key, key in row.mentioned)
        for record, row in passed
        for key in dict(record)
        if f"null:{key}" not in row.issues and canonical_key(key) != engine.card.subject
    ]
    unsaid = Counter(key for key, is_stated in attributes if not is_stated)
    ok, stated = len(passed) / len(rows), 1 - unsaid.total() / len(attributes) if attributes else 0
    parts: list[RenderableType] = [
        plain(
            f"Of {len(rows):,} validation rows, {ok:.0%} are ok. Those state {stated:.0%} of their attributes.",
            "bold",
        )
    ]

    if wording.advice.chooses:  # What it chose to leave out needs no remedy.
        unsaid -= Counter(issue.partition(":")[2] for _, row in passed for issue in row.issues if "left_out:" in issue)
    unsaid.update(
        issue.partition(":")[2]
        for row in rows
        for issue in row.issues
        if issue.startswith("missing:") and not row.description
    )
    if unsaid:
        keys = [(key, f"{count:,}", wording.remedy(key)) for key, count in unsaid.most_common(_SHOWN_KEYS)]
        parts.append(table(("Key", "Rows that do not state it", "What to do"), keys, [1]))
        parts += [plain(f"And {len(unsaid) - _SHOWN_KEYS:,} more keys.")] * (len(unsaid) > _SHOWN_KEYS)
    for record, row in list(zip(records, rows, strict=True))[:_SHOWN_TEXTS]:
        parts.append(plain(shorten("; ".join(f"{key}: {value}" for key, value in record), 300), "dim"))
        parts.append(plain(f"  -> {row.description or f'{row.status} (' + ', '.join(row.issues) + ')'}", limit=600))

    pairs, least = int(data["studied_pairs"]), wording.advice.least_pairs
    least_stated = 0 if wording.advice.chooses else _LEAST_STATED
    faults = {
        "no wording of the texts comes often enough to make a phrase, so the file is only a draft": data.get("drafted"),
        f"the {pairs} pairs left after validation's share are too few": pairs < least and not data.get("given"),
        f"it holds {1 - ok:.0%} of the rows": ok < _LEAST_OK,
        f"it states only {stated:.0%} of the attributes": ok > 0 and stated < least_stated,
    }
    if found := [fault for fault, applies in faults.items() if applies]:
        enough = 2 * max(pairs, least)
        parts.append(plain(f"The model is written, but is not fit to publish from: {'; '.join(found)}.", "bold"))
        return [*parts, plain(f"Give it more pairs, {enough:,} or so; or {wording.advice.if_unfit.format(run=run)}.")]
    parts.append(plain(f"The model is ready. Use it with --model {run}", "bold"))
    return [*parts, plain(wording.advice.if_fit.format(run=run))]
