"""From editors' tables to one override for each id."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.editing.filled import Filled, Note, read_filled
from treeplan.editing.tickets import text_digest
from treeplan.errors import UsageError

_INTEGER = r"^\s*(?:\+|(-))?0*(\d+)(?:\.0+)?\s*$"


def read_overrides(
    urls: Sequence[str],
    id_type: pa.DataType,
    note: Note = lambda message: None,
    *,
    unfit: Callable[[str], object] = lambda id: None,
    id_column: str = "id",
) -> pa.Table:
    """The columns `id` (unique; the later table wins), `description` (null: withdrawn) and `facts` (a mark, or null).

    A sheet's withdrawal has the `text_digest` of the `bad_text`. With `only_that`, any other text may stand.
    `unfit` hears once of each override's id that cannot be of `id_type`. A table without `id` may have `id_column`.
    """
    schema = pa.schema(
        dict.fromkeys(("id", "description", "facts", "bad_text"), pa.string()) | {"only_that": pa.bool_()}
    )
    tables = [_overrides(filled, id_type, note).select(schema.names) for filled in read_filled(urls, note, id_column)]
    table = pa.concat_tables([schema.empty_table(), *reversed(tables)]).combine_chunks()
    if len(tables) > 1:
        table = table.take(np.unique(_codes(table["id"]), return_index=True)[1])
    if pa.types.is_integer(id_type):
        fits = _fits_int64(table["id"])
        for id in table["id"].filter(pc.invert(fits)).to_pylist():
            unfit(id)
        table = table.filter(fits)
    return table.set_column(0, "id", table["id"].cast(id_type))


def _overrides(filled: Filled, id_type: pa.DataType, note: Note) -> pa.Table:
    ids = filled.rows["id"]
    if pa.types.is_integer(id_type):  # 7, 007 and 7.0 are one integer.
        ids = pc.replace_substring_regex(ids, _INTEGER, r"\1\2")
        ids = pc.if_else(pc.equal(ids, "-0"), "0", ids)
    table = filled.rows.set_column(0, "id", ids)
    sheet = table if filled.tickets else table[:0]  # Only a review sheet is gone through row by row.
    description, good, text = (sheet[name].to_pylist() for name in ("description", "good", "text"))
    edited = {row for row, each in filled.tickets.items() if text[row] and text_digest(text[row]) != each.text_digest}
    if unread := sorted(row for row in edited if description[row] is None):
        note(
            f'{filled.url}: the column "text" was changed in {len(unread):,} of the rows, first for the id '
            f'{ids[unread[0]].as_py()!r:.80}. Only what stands under "description" is published.'
        )

    acts = np.array(pc.or_(table["description"].is_valid(), pc.invert(table["good"].fill_null(True))))
    only_that = np.zeros(len(table), bool)
    for first, second in _twins(filled, ids):
        better = {description[row]: row for row in (first, second) if description[row]}
        if len(better) > 1:
            raise UsageError(f"{filled.url} has two better texts for the id {ids[first].as_py()!r:.200}.", "Keep one.")
        # Tonight's text may be either of the two, so one that was called bad gives way to the other, if that is good.
        approved = [row for row in (first, second) if good[row] and text[row] and row not in edited]
        row, acting = [*better.values(), *approved, first if acts[first] else second][0], acts[first] or acts[second]
        only_that[row] = not (better or approved) and acts[first] != acts[second]
        description[row] = description[row] or (text[row] if approved else None)
        acts[[first, second]] = False
        acts[row] = acting
    bad_texts = np.full(len(table), None, object)
    for row, ticket in filled.tickets.items():
        bad_texts[row] = None if description[row] else ticket.text_digest
    if filled.tickets:
        table = table.set_column(1, "description", pa.array(description, pa.string()))
    table = table.append_column("bad_text", pa.array(bad_texts, pa.string()))
    return table.append_column("only_that", pa.array(only_that)).filter(acts)


def _twins(filled: Filled, ids: pa.ChunkedArray) -> list[list[int]]:
    """The pairs of rows in which a blind sheet shows the two texts of one id. Any other repeat is refused."""
    codes, repeats = _codes(ids), dict[int, list[int]]()
    for row in np.flatnonzero((np.bincount(codes)[codes] > 1) & np.asarray(ids.is_valid())).tolist():
        repeats.setdefault(codes[row], []).append(row)
    for rows in repeats.values():
        tickets = [filled.tickets[row] for row in rows if row in filled.tickets]
        if len(rows) > 2 or sorted(each.owners for each in tickets) != [(0,), (1,)]:
            raise UsageError(
                f"The id {ids[rows[0]].as_py()!r:.200} stands more than once in {filled.url}: in rows {rows[0] + 1} "
                f"and {rows[1] + 1} below the header.",
                "Keep one row for each id. To replace an override, put the new one in a later table.",
            )
    return list(repeats.values())


def _codes(ids: pa.ChunkedArray) -> np.ndarray:
    return ids.combine_chunks().dictionary_encode(null_encoding="encode").indices.to_numpy()


def _fits_int64(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    numbers = pc.if_else(pc.match_substring_regex(ids, r"^-?\d{1,19}$"), ids, None).cast(kind := pa.decimal128(20))
    least, most = (pa.scalar(str(bound)).cast(kind) for bound in (-(2**63), 2**63 - 1))
    return pc.and_(pc.greater_equal(numbers, least), pc.less_equal(numbers, most)).fill_null(False)
