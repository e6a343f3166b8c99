"""What training says at its end: how the model does on the validation records, and whether it is fit to use."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import RenderableType

from treeplan.records.infobox import Example, Rejection, canonical_key
from treeplan.reports.terminal import plain, shorten, table

if TYPE_CHECKING:
    from treeplan.inference.engine import Engine

_LEAST_OK, _LEAST_STATED = 0.75, 0.5
_LEAST_PAIRS = {"phrases": 30, "free": 300}
_SHOWN_KEYS, _SHOWN_TEXTS = 12, 4


def verdict(engine: "Engine", valid: Sequence[Example], run: str) -> list[RenderableType]:
    records = [example.record for example in valid if not isinstance(example.record, Rejection)]
    rows, book, data = engine.describe_values(records), engine.card.book, engine.card.training["data"]
    if not rows:
        return [plain(f"The model is written to {run}. With no validation rows, nothing shows whether it is fit.")]
    passed = [(record, row) for record, row in zip(records, rows, strict=True) if row.description]
    attributes = [
        (key, key in row.mentioned)
        for record, row in passed
        for key in dict(record)
        if f"null:{key}" not in row.issues and not (book and canonical_key(key) == book.subject)
    ]
    unsaid = Counter(key for key, is_stated in attributes if not is_stated)
    ok, stated = len(passed) / len(rows), 1 - unsaid.total() / len(attributes) if attributes else 0
    parts: list[RenderableType] = [
        plain(
            f"Of {len(rows):,} validation rows, {ok:.0%} are ok. Those state {stated:.0%} of their attributes.",
            "bold",
        )
    ]

    unsaid.update(
        issue.partition(":")[2]
        for row in rows
        for issue in row.issues
        if issue.startswith("missing:") and not row.description
    )
    if unsaid:
        keys = [(key, f"{count:,}", _remedy(engine, key)) for key, count in unsaid.most_common(_SHOWN_KEYS)]
        parts.append(table(("Key", "Rows that do not state it", "What to do"), keys, [1]))
        parts += [plain(f"And {len(unsaid) - _SHOWN_KEYS:,} more keys.")] * (len(unsaid) > _SHOWN_KEYS)
    for record, row in list(zip(records, rows, strict=True))[:_SHOWN_TEXTS]:
        parts.append(plain(shorten("; ".join(f"{key}: {value}" for key, value in record), 300), "dim"))
        parts.append(plain(f"  -> {row.description or f'{row.status} (' + ', '.join(row.issues) + ')'}", limit=600))

    pairs, least = int(data["studied_pairs"]), _LEAST_PAIRS["phrases" if book else "free"]
    faults = {
        "no wording of the texts comes often enough to make a phrase, so the file is only a draft": data.get("drafted"),
        f"{pairs} pairs are too few, and about {least} are the least": pairs < least and not data.get("given"),
        f"it holds {1 - ok:.0%} of the rows": ok < _LEAST_OK,
        f"it states only {stated:.0%} of the attributes": ok > 0 and stated < _LEAST_STATED,
    }
    file = f"{run}/phrases.toml"
    if found := [fault for fault, applies in faults.items() if applies]:
        edit = (
            f"add the missing phrases to {file} and train again with --phrases" if book else "leave out --wording free"
        )
        return [
            *parts,
            plain(f"The model is written, but is not fit to publish from: {'; '.join(found)}.", "bold"),
            plain(f"Give it more pairs, or {edit}."),
        ]
    caution = (
        f"Read {file} once: texts hold no other words."
        if book
        else "Its check cannot see a false claim in ordinary words, so read its texts."
    )
    return [*parts, plain(f"The model is ready. Use it with --model {run}", "bold"), plain(caution)]


def _remedy(engine: "Engine", label: str) -> str:
    book, key = engine.card.book, canonical_key(label)
    if not book:
        return "Give texts that state it, or --require it."
    if key == book.subject:
        return "It is the subject: fill it in."
    own = [phrase for phrase in book.phrases if key in phrase.keys]
    if any(phrase.on for phrase in own):
        return "Its phrases do not fit every value: add one, or loosen a condition."
    return (
        "Switch one of its phrases on, or add one."
        if own
        else f'It has no phrase: add one under does, such as "has {{{label}}}".'
    )
