"""Draw the rows of a review sheet from one output, or from two whose texts are mixed blind."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from treeplan.contracts.fingerprints import Fingerprinter, to_text
from treeplan.editing.edit_tables import Note
from treeplan.editing.lookup import Row, fetch, id_hashes
from treeplan.editing.phrase_sample import phrase_sample
from treeplan.editing.reviewed import ReviewedOutput
from treeplan.editing.seen import Seen
from treeplan.editing.sheet import SheetRow
from treeplan.editing.tickets import Ticket, run_tag, text_digest
from treeplan.errors import UsageError
from treeplan.inference.rows import Span
from treeplan.records.batch import Records
from treeplan.records.infobox import Rejection, canonical_key

RANDOM_ROWS = 100
MOST_ROWS = 50_000


@dataclass(frozen=True)
class Draw:
    """Which rows to draw. `treeplan review --help` explains the fields."""

    sample: Literal["random", "phrases"] = "random"
    rows: int | None = None
    held: int = 0
    stale: int = 0
    ids: tuple[str, ...] = ()
    seed: int = 0
    only: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in "rows", "held", "stale":
            if not 0 <= (count := getattr(self, name) or 0) <= MOST_ROWS:
                raise UsageError(f"--{name} cannot be {count}.", f"Give a number from 0 to {MOST_ROWS:,}.")

    @property
    def random_rows(self) -> int:
        return self.rows if self.rows is not None else 0 if self.ids else RANDOM_ROWS


class _Text(NamedTuple):
    id: str
    text: str
    spans: list[Span]
    sample: str
    output: str
    owners: tuple[int, ...] = (0,)
    note: str = ""


def draw_sheet(nights: Sequence[ReviewedOutput], draw: Draw, note: Note) -> list[SheetRow]:
    """Each output is drawn by itself. One seed gives them the same ids, as far as each has a text there."""
    texts = list[_Text]()
    first, last = (night.output.manifest.output_names for night in (nights[0], nights[-1]))
    shared = [name for name in first if name in last]
    for name in dict.fromkeys(draw.only or shared):
        own, tell = [night.of(name) for night in nights], partial(_tell, note, name if shared[1:] else "")
        texts += _blind(own, draw, tell) if own[1:] else _of_one(own[0], draw, tell)
    if not nights[1:]:  # The texts of an id stand together.
        places = {id: place for place, id in enumerate(dict.fromkeys(each.id for each in texts))}
        texts.sort(key=lambda each: places[each.id])
    if not texts:
        raise UsageError(
            f"There is no such row to show in {' and '.join(night.output.url for night in nights)}.",
            "Ask for others with --rows, --held, --stale or --ids.",
        )
    # Both texts of an id get the last output's keys, since two models' keys could be told apart.
    ids = list(dict.fromkeys(each.id for each in texts))
    found = nights[-1].records(ids)
    read_keys = nights[-1].card.keys - set(map(canonical_key, nights[-1].input.unread))
    whole = nights[-1].records(ids, unread=True) if nights[-1].input.unread else found
    keys = frozenset().union(*(night.card.keys for night in nights))
    runs, rows = tuple(run_tag(night.output.manifest.run_id) for night in nights), []
    fingerprints, day = _fingerprints(nights[-1], found), nights[-1].output.manifest.day.isoformat()
    for id, text, spans, sample, output, owners, remark in texts:
        attributes = next((record for record in chain(whole[id], found[id]) if not isinstance(record, Rejection)), ())
        used = tuple(each for each in attributes if canonical_key(each[0]) in keys)
        unused = tuple(each for each in attributes if canonical_key(each[0]) not in keys)
        ticket = Ticket(id, sample, runs, owners, text_digest(text), output)
        [record] = found[id]
        seen = Seen.of(() if isinstance(record, Rejection) else record, read_keys, text, spans, day)
        rows.append(SheetRow(id, used, unused, text, remark, seen.cell(fingerprints[id]), ticket))
    return rows


def _tell(note: Note, output: str, message: str) -> None:
    note(f"{output}: {message}" if output else message)


def _fingerprints(night: ReviewedOutput, records: dict[str, Records]) -> dict[str, str]:
    """By id, the one by which a later night knows that the record is unchanged."""
    ids = pa.chunked_array([list(records)], pa.string()).cast(night.input.id_type)
    batch = Records(pa.concat_tables(record.table for record in records.values()))
    fingerprints = Fingerprinter.for_overrides(night.view.dependencies)(ids, batch)
    return dict(zip(records, to_text(fingerprints).to_pylist(), strict=True))


def _of_one(night: ReviewedOutput, draw: Draw, note: Note) -> list[_Text]:
    phrases = phrase_sample(night, draw.rows, note) if draw.sample == "phrases" else {}
    parts: dict[str, Iterable[int]] = {
        draw.sample: phrases if draw.sample == "phrases" else night.among("written")[: draw.random_rows].tolist(),
        "held": night.among("held")[: draw.held].tolist(),
        "stale": night.among("stale")[: draw.stale].tolist(),
        "chosen": _chosen(night, draw),
    }
    samples: dict[int, str] = {}
    for sample, numbers in parts.items():
        samples |= {number: sample for number in numbers if number not in samples}
    rows = fetch(night.output, samples, ["id", "status", "description", "draft", "issues", "source", "spans"])
    texts = []
    for number, sample in samples.items():
        row = rows[number]
        state = row["status"] if row["status"] != "ok" else row["source"] if row["source"] == "override" else ""
        remarks = [": ".join(filter(None, [state, ", ".join(row["issues"])])), *phrases.get(number, ())]
        text = row["description"] or row["draft"] or ""
        remark = "\n".join(filter(None, remarks))
        texts.append(_Text(str(row["id"]), text, _spans(row), sample, night.output.name, note=remark))
    return texts


def _spans(row: Row) -> list[Span]:
    return [Span(**span) for span in row["spans"]]


def _chosen(night: ReviewedOutput, draw: Draw) -> list[int]:
    hashes = id_hashes(pa.chunked_array([draw.ids], pa.string()), draw.seed)
    rows = np.flatnonzero(np.isin(night.ids, hashes))
    numbers = dict(zip(night.ids[rows].tolist(), rows.tolist(), strict=True))
    for id, hash in zip(draw.ids, hashes.tolist(), strict=True):
        if hash not in numbers:
            raise UsageError(f"{night.output.url} has no row with the id {id!r:.200}.", "Check --ids.")
        if not night.current[numbers[hash]]:
            raise UsageError(
                f"The record of {id!r:.200} in {night.input.url} has changed since {night.output.url} was written.",
                "Give --input as it was that night, or review a newer output.",
            )
    return [numbers[hash] for hash in hashes.tolist()]


def _blind(nights: Sequence[ReviewedOutput], draw: Draw, note: Note) -> list[_Text]:
    """The same ids from both. A text that both have stands once, and its verdict counts for both."""
    numbers = [night.among("written") for night in nights]
    shared, *places = np.intersect1d(nights[0].ids[numbers[0]], nights[1].ids[numbers[1]], return_indices=True)
    note(
        f"The sample is of the {len(shared):,} ids that have a text in both outputs, of "
        f"{len(numbers[0]):,} in the first and {len(numbers[1]):,} in the second."
    )
    drawn = [own[at[: draw.random_rows]].tolist() for own, at in zip(numbers, places, strict=True)]
    columns = ["id", "description", "spans"]
    old, new = (fetch(night.output, own, columns) for night, own in zip(nights, drawn, strict=True))
    texts = []
    for first, second in zip(*drawn, strict=True):
        both = old[first], new[second]
        for text, row in {row["description"]: row for row in both}.items():
            owners = tuple(place for place in (0, 1) if both[place]["description"] == text)
            texts.append(_Text(str(row["id"]), text, _spans(row), "random", nights[0].output.name, owners))
    texts.sort()  # So that the order does not depend on which output came first.
    random.Random(draw.seed).shuffle(texts)
    return texts
