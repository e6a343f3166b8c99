"""Finished rows with gaps in their text, and how a batch's values are filled into them with Arrow's kernels."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.inference.cells import Cells
from treeplan.inference.rows import ROW_SCHEMA, Output
from treeplan.records.batch import explode

_STORED = pa.struct(
    [
        *ROW_SCHEMA,
        pa.field("pieces", pa.list_(pa.string())),  # Of the text: one before each gap, and one after the last.
        pa.field("gaps", pa.list_(pa.int32())),
        pa.field("gaps_before", pa.list_(pa.int32())),  # Each span's start and end, which do not count the gaps.
    ]
)


class Templates:
    def __init__(self) -> None:
        self._stored, self._new = pa.array([], _STORED), list[tuple[object, ...]]()
        self._texts: list[tuple[tuple[str, ...], tuple[int, ...]]] = []
        self._shared: dict[str, str] = {}
        """Each piece of text once."""

    def __len__(self) -> int:
        return len(self._texts)

    def add(self, row: Output, gaps: Sequence[tuple[int, int, int]]) -> int:
        """`gaps` has the start and end of each in the row's text, and its number as `Cells.fill` takes it."""
        text, ends = row.description or row.draft or "", [end for _, end, _ in gaps]
        cut = (text[a:b] for a, b in zip([0, *ends], [*(start for start, _, _ in gaps), len(text)], strict=True))
        pieces, numbers = tuple([self._shared.setdefault(each, each) for each in cut]), tuple([g[2] for g in gaps])
        removed = [0, *accumulate(end - start for start, end, _ in gaps)]
        spans, before = [], list[int]()
        for start, end, key in row.spans:
            first, last = bisect_right(ends, start), bisect_right(ends, end)
            spans.append((start - removed[first], end - removed[last], key))
            before += first, last
        self._new.append((*row._replace(description=None, draft=None, spans=spans), pieces, numbers, before))
        self._texts.append((pieces, numbers))
        return len(self._texts) - 1

    def text(self, number: int, words: Sequence[str]) -> str:
        """For one row, whose `words` are by gap."""
        pieces, gaps = self._texts[number]
        return pieces[0] + "".join([words[gap] + piece for gap, piece in zip(gaps, pieces[1:], strict=True)])

    def fill(self, numbers: np.ndarray, cells: Cells, rows: np.ndarray) -> pa.Table:
        """The table of `ROW_SCHEMA` in which row `rows[i]` of the cells has the template `numbers[i]`."""
        if self._new:
            self._stored, self._new = pa.concat_arrays([self._stored, pa.array(self._new, _STORED)]), []
        taken = pa.Table.from_struct_array(self._stored.take(numbers))
        column = {name: taken[name].combine_chunks() for name in taken.column_names}
        (piece_rows, pieces), (gap_rows, gaps) = explode(column["pieces"]), explode(column["gaps"])
        words = cells.fill(rows[gap_rows], gaps.to_numpy())

        first_gaps = np.searchsorted(gap_rows, np.arange(len(rows) + 1))
        order = np.empty(len(pieces) + len(words), np.int64)
        order[2 * np.arange(len(pieces)) - piece_rows] = np.arange(len(pieces))
        order[2 * np.arange(len(words)) + gap_rows + 1] = len(pieces) + np.arange(len(words))
        parts = pa.concat_arrays([pieces, words]).take(order)
        texts = pc.binary_join(pa.ListArray.from_arrays(2 * first_gaps + np.arange(len(rows) + 1), parts), "")
        for name, status in (("description", "ok"), ("draft", "held")):
            column[name] = pc.if_else(pc.equal(column["status"], status), texts, pa.scalar(None, pa.string()))

        filled = np.r_[0, np.cumsum(pc.utf8_length(words).to_numpy())]
        span_rows, spans = explode(column["spans"])
        first = first_gaps[span_rows, None]
        shifts = (filled[first + column["gaps_before"].flatten().to_numpy().reshape(-1, 2)] - filled[first]).T
        *bounds, keys = spans.flatten()
        moved = [pa.array(each.to_numpy() + shift, pa.int32()) for each, shift in zip(bounds, shifts, strict=True)]
        spans = pa.StructArray.from_arrays([*moved, keys], fields=list(spans.type))
        column["spans"] = pa.ListArray.from_arrays(column["spans"].offsets, spans)
        return pa.table([column[name] for name in ROW_SCHEMA.names], ROW_SCHEMA)
