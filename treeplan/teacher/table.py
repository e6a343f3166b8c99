"""A table as a teacher may see it. What is withheld here is in no request, since all are made from these records."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import zip_longest
from statistics import fmean

from treeplan.errors import UsageError
from treeplan.mining.draft.screening import screen
from treeplan.mining.draft.topic import find_topic
from treeplan.mining.profile import ColumnProfile, profile
from treeplan.records.infobox import Record, canonical_key
from treeplan.reports.terminal import shorten
from treeplan.teacher.request import as_json

CELL_CHARS = 240
"""Of a cell, no more is sent."""
ALL_VALUES = 100
"""A column with no more categories than this has them all sent, so that each can be given words."""
_FEWEST_CELLS, _MOST_CELLS, _COLUMN_CHARS = 10, 40, 600
_ROWS, _ITEMS = 3, 8
_SHAPE_CHARS = 20
_USUAL_ROWS, _ODD_ROWS = 500, 500

Cells = dict[str, list[str]]
"""The values of one record, by canonical key."""


class Table:
    def __init__(
        self,
        records: Sequence[Record],
        subject: str | None = None,
        null_values: Sequence[str] | None = None,
        partitions: Collection[str] = (),
        drop_keys: Collection[str] = (),
    ) -> None:
        columns = profile(records, null_values)
        for name in drop_keys:
            if canonical_key(name) not in columns or canonical_key(name) == canonical_key(subject or ""):
                raise UsageError(f'--drop-keys has "{name}", which is the subject or no key.', "Check its spelling.")
        dropped = set(map(canonical_key, drop_keys))
        kept = {key: column for key, column in columns.items() if key not in dropped}
        topic = find_topic(kept, subject, partitions)
        reasons = {key: str(off.reason) for key, off in screen(kept, partitions, topic).items()}
        reasons |= dict.fromkeys(sorted(dropped), "--drop-keys")

        self.null_values = null_values
        self.subject = columns[topic.naming[-1]].name
        self.withheld = {columns[key].name: reason for key, reason in reasons.items()}
        self.columns = {key: column for key, column in columns.items() if key not in reasons}
        self.records = _tried([only(record, self.columns) for record in records], self.columns)

    @cached_property
    def cells(self) -> list[Cells]:
        return list(map(cells_of, self.records))

    def shown(self, cells: Cells, keys: Iterable[str]) -> dict[str, object]:
        """An empty cell is null."""
        return {self.columns[key].name: _shown(cells.get(key, [])) for key in keys if key in self.columns}

    def summary(self, keys: Collection[str], rows: Sequence[Cells]) -> Iterator[str]:
        """A line for each of these columns that the rows have, and a few of the rows."""
        for key in keys:
            if cells := [tuple(row[key]) for row in rows if key in row]:
                yield as_json(self._column(self.columns[key], cells, len(rows)))
        yield "\nSome rows:"
        filled = [row for row in rows if not row.keys().isdisjoint(keys)]
        named = dict.fromkeys([canonical_key(self.subject), *keys])
        for row in spread(filled, _ROWS):
            yield as_json(self.shown(row, (key for key in named if key in row)))

    def _column(self, column: ColumnProfile, cells: list[tuple[str, ...]], rows: int) -> dict[str, object]:
        found: dict[str, object] = {"column": column.name, "filled": f"{len(cells) / rows:.0%}"}
        found |= {"distinct": len(set(cells)), "read as": column.settings}
        texts = {" | ".join(cell): cell for cell in cells}
        room = int(_COLUMN_CHARS / fmean(map(len, texts)))
        some = varied([" | ".join(cell) for cell in cells], min(_MOST_CELLS, max(_FEWEST_CELLS, room)))
        is_listable = column.type in ("name", "words", "text") and len(column.values) <= ALL_VALUES
        is_listable &= 2 * len(column.values) <= column.values.total()
        if is_listable and max(map(len, column.values), default=0) <= 40:
            found["all values"] = [value for value, _ in column.values.most_common()]
            some = some[: 3 * column.is_list]
        numbers = sorted((float(text), text) for text in texts if re.fullmatch(r"-?\d+(\.\d+)?", text))
        if 2 * len(numbers) > len(texts):
            found["range"] = [numbers[0][1], numbers[-1][1]]
            some = some[: 5 if len(numbers) == len(texts) else None]
        return found | ({"cells": [_shown(texts[text]) for text in some]} if some else {})


def only(record: Record, keys: Collection[str]) -> Record:
    return tuple(attribute for attribute in record if canonical_key(attribute[0]) in keys)


def cells_of(record: Record) -> Cells:
    cells = defaultdict[str, list[str]](list)
    for name, value in record:
        cells[canonical_key(name)].append(value)
    return dict(cells)


def varied(texts: Iterable[str], most: int) -> list[str]:
    """The commonest, the shortest, the longest, and then one of each shape: odd values are what break a phrase."""
    ranked = [text for text, _ in Counter(texts).most_common()]
    by_shape: dict[str, str] = {}
    for text in ranked:
        by_shape.setdefault(_shape(text), text)
    ends = [*ranked[:1], min(ranked, key=len), max(ranked, key=len)] if ranked else []
    shapes = [text for text in by_shape.values() if text not in ends]
    return list(dict.fromkeys([*ends, *spread(shapes, most - len({*ends})), *ranked]))[:most]


def spread(things: Sequence, most: int) -> list:
    """From all over them."""
    count = min(most, len(things))
    return [things[place * len(things) // count] for place in range(count)]


def _shape(text: str) -> str:
    return re.sub(r"[1-9][\d.,]*", "9", re.sub(r"[^\W\d]+( [^\W\d]+)*", "a", text))


def _shown(cell: Sequence[str]) -> object:
    values = [shorten(value, CELL_CHARS) for value in cell[:_ITEMS]] + ["…"] * (len(cell) > _ITEMS)
    return values if len(values) > 1 else next(iter(values), None)


def _tried(records: Sequence[Record], columns: Mapping[str, ColumnProfile]) -> list[Record]:
    """The rows that phrases are tried on: some from all over, and the first with each key, category and shape."""
    firsts = defaultdict[str, dict[str, int]](dict)
    for number, record in enumerate(records):
        for name, value in record:
            key = canonical_key(name)
            sign = value if columns[key].distinct <= 2 * ALL_VALUES else _shape(value[:_SHAPE_CHARS])
            firsts[key].setdefault(sign, number)
    in_turn = (number for turn in zip_longest(*(own.values() for own in firsts.values())) for number in turn)
    odd = [number for number in dict.fromkeys(in_turn) if number is not None][:_ODD_ROWS]
    return [records[number] for number in sorted({*spread(range(len(records)), _USUAL_ROWS), *odd}) if records[number]]
