"""From editors' tables to their decisions on each id."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.editing.better_text import escape
from treeplan.editing.edit_tables import Note
from treeplan.editing.filled import Filled, read_filled
from treeplan.editing.tickets import text_digest
from treeplan.errors import UsageError
from treeplan.inference.rows import DESCRIPTION

_INTEGER = r"^\s*(?:\+|(-))?0*(\d+)(?:\.0+)?\s*$"
_SCHEMA = pa.schema(
    dict.fromkeys(("id", "description", "facts", "text", "text_digest", "record", "output"), pa.string())
    | dict.fromkeys(("good", "only_this_text", "is_format_1"), pa.bool_())
)


def read_overrides(
    urls: Sequence[str],
    id_type: pa.DataType,
    note: Note = lambda message: None,
    *,
    outputs: Collection[str] = (DESCRIPTION,),
    unfit: Callable[[str, str], object] = lambda id, output: None,
    found: Callable[[str], object] = lambda url: None,
    id_column: str = "id",
) -> pa.Table:
    """The rows that have a `description` or a verdict, `good`, the earliest first. Each has its `output`.

    `text` is what the sheet showed, and `text_digest` vouches for it. With `only_this_text`, a bad verdict does not
    withdraw the row. `unfit` hears of each id that cannot be of `id_type`, once for an output, and `found` of each of
    the `urls` that holds a table. A table without `id` may have `id_column`.
    """
    tables = list[Filled]()
    for url in urls:
        if own := list(read_filled([url], note, id_column, outputs)):
            found(url)
        tables += own
    return decisions_in(tables, id_type, outputs, note, unfit)


def decisions_in(
    tables: Iterable[Filled],
    id_type: pa.DataType,
    outputs: Collection[str],
    note: Note,
    unfit: Callable[[str, str], object] = lambda id, output: None,
) -> pa.Table:
    """`read_overrides`, for tables that have been read."""
    found = [_SCHEMA.empty_table()]
    for filled in tables:
        _check_outputs(filled, outputs)
        found.append(_decisions(filled, id_type, note))
    table = pa.concat_tables(found).combine_chunks()
    # A good verdict alone decides nothing, unless there is a bad one for it to lift.
    cells = _cells(table["id"], table["output"])
    bad_cells = cells.filter(pc.invert(table["good"])).combine_chunks()
    table = table.filter(pc.or_(table["description"].is_valid(), pc.is_in(cells, bad_cells)))
    if pa.types.is_integer(id_type):
        fits = _fits_int64(table["id"])
        misfits = table.filter(pc.invert(fits)).group_by(["id", "output"], use_threads=False).aggregate([])
        for row in misfits.to_pylist():
            unfit(row["id"], row["output"])
        table = table.filter(fits)
    return table.set_column(0, "id", table["id"].cast(id_type))


def _check_outputs(filled: Filled, outputs: Collection[str]) -> None:
    """A slip or a new name must not let a withdrawn text return, or put a title in a description's place."""
    rows = filled.rows
    decides = pc.or_(rows["description"].is_valid(), pc.invert(rows["good"]).fill_null(False))
    is_unknown = pc.invert(pc.is_in(rows["output"], pa.array(outputs, pa.string())))
    if len(unknown := np.flatnonzero(pc.and_(decides, is_unknown))):
        raise UsageError(
            f"Row {unknown[0] + 1} below the header of {filled.url} is for the output "
            f"{rows['output'][unknown[0]].as_py()!r:.80}, and the model has only {', '.join(outputs)}.",
            'Write its present name under "output", or delete the rows of an output that is gone.',
        )
    named = rows["output"].to_pylist() if filled.tickets else []
    for row, ticket in filled.tickets.items():
        if ticket.output != named[row] and ticket.output in outputs:
            raise UsageError(
                f"Row {row + 1} below the header of {filled.url} was drawn for {ticket.output}, and now has "
                f'{named[row]!r:.80} under "output".',
                'Restore that cell. In a row that you added yourself, leave "ticket" and "facts" empty.',
            )


def _cells(ids: pa.ChunkedArray, outputs: pa.ChunkedArray) -> pa.ChunkedArray:
    """One string for each pair of an id and an output."""
    return pc.binary_join_element_wise(outputs, ids, "\0")


def _decisions(filled: Filled, id_type: pa.DataType, note: Note) -> pa.Table:
    ids = filled.rows["id"]
    if pa.types.is_integer(id_type):  # 7, 007 and 7.0 are one integer.
        ids = pc.replace_substring_regex(ids, _INTEGER, r"\1\2")
        ids = pc.if_else(pc.equal(ids, "-0"), "0", ids)
    twins, table = _twins(filled, ids), filled.rows.set_column(0, "id", ids)
    if filled.tickets:
        table = _of_sheet(filled, table.to_pylist(), twins, note)
    else:
        nulls = pa.nulls(len(table), pa.string())
        added = {"text": nulls, "text_digest": nulls, "record": nulls, "only_this_text": np.zeros(len(table), bool)}
        table = pa.table(dict(zip(table.column_names, table.columns, strict=True)) | added, _SCHEMA)
    return table.filter(pc.or_(table["description"].is_valid(), table["good"].is_valid()))


def _of_sheet(filled: Filled, rows: list[dict[str, Any]], twins: list[list[int]], note: Note) -> pa.Table:
    """Only a review sheet is gone through row by row."""
    edited_in_place = []
    for number, row in enumerate(rows):
        row["text_digest"] = filled.tickets[number].text_digest if number in filled.tickets else None
        row["only_this_text"] = False
        row["record"] = row["record"] if row["is_format_1"] else None
        if row["text"] and text_digest(row["text"]) != row["text_digest"]:
            edited_in_place += [row["id"]] if row["text_digest"] and not row["description"] else []
            row["text"] = None
        if row["good"] is None and row["description"] and row["text_digest"] and not row["is_format_1"]:
            # A text that was rewritten is bad, unless the editor says otherwise.
            row["good"] = None if text_digest(row["description"]) == row["text_digest"] else False
    if edited_in_place:
        note(
            f'{filled.url}: the column "text" was changed in {len(edited_in_place):,} of the rows, first for the id '
            f'{edited_in_place[0]!r:.80}. Only what stands under "description" is published.'
        )
    for first, second in twins:
        rows[first], rows[second] = _settle_twins(rows[first], rows[second], filled.url)
    return pa.Table.from_pylist(rows, _SCHEMA)


def _settle_twins(first: dict[str, Any], second: dict[str, Any], url: str) -> list[dict[str, Any]]:
    """The two rows of one id in a blind sheet, with the one that decides the id last."""
    if len({first["description"], second["description"]} - {None}) > 1:
        raise UsageError(f"{url} has two better texts for the id {first['id']!r:.200}.", "Keep one.")
    better = [row for row in (first, second) if row["description"]]
    bad = [row for row in (first, second) if row["good"] is False]
    approved = [row for row in (first, second) if row["good"] and row["text"]]
    if bad and approved and not better:  # Tonight's text may be either of the two, so the bad gives way to the good.
        text = approved[0]["text"]
        approved[0]["description"] = text if approved[0]["is_format_1"] else escape(text)
        better = approved
    deciding = [*better[::-1], *bad, first][0]
    other = second if deciding is first else first
    deciding["only_this_text"] = len(bad) == 1 and not better
    # Where the two differ only in how a value is written, the good one's wording is the bad one's too.
    return [other, deciding | {"good": None} if bad and deciding["good"] else deciding]


def _twins(filled: Filled, ids: pa.ChunkedArray) -> list[list[int]]:
    """The pairs of rows in which a blind sheet shows the two texts of one id. Any other repeat is refused."""
    codes, repeats = _codes(_cells(ids, filled.rows["output"])), dict[int, list[int]]()
    for row in np.flatnonzero((np.bincount(codes)[codes] > 1) & np.asarray(ids.is_valid())).tolist():
        repeats.setdefault(codes[row], []).append(row)
    for rows in repeats.values():
        tickets = [filled.tickets[row] for row in rows if row in filled.tickets]
        if len(rows) > 2 or sorted(each.owners for each in tickets) != [(0,), (1,)]:
            raise UsageError(
                f"The id {ids[rows[0]].as_py()!r:.200} stands more than once in {filled.url}: in rows {rows[0] + 1} "
                f"and {rows[1] + 1} below the header.",
                "Keep one row for each id and output. To replace an override, put the new one in a later table.",
            )
    return list(repeats.values())


def _codes(ids: pa.ChunkedArray) -> np.ndarray:
    return ids.combine_chunks().dictionary_encode(null_encoding="encode").indices.to_numpy()


def _fits_int64(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    numbers = pc.if_else(pc.match_substring_regex(ids, r"^-?\d{1,19}$"), ids, None).cast(kind := pa.decimal128(20))
    least, most = (pa.scalar(str(bound)).cast(kind) for bound in (-(2**63), 2**63 - 1))
    return pc.and_(pc.greater_equal(numbers, least), pc.less_equal(numbers, most)).fill_null(False)
