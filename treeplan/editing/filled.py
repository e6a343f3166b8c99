"""A table that an editor has filled in: a review sheet, or any other with `id` and `description`."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan import storage
from treeplan.editing import seen, tickets
from treeplan.editing.edit_tables import ROLES, Note, is_parquet, read_cells, tables_in
from treeplan.editing.spreadsheet import unguard
from treeplan.editing.tickets import Ticket, text_digest
from treeplan.errors import UsageError
from treeplan.inference.rows import DESCRIPTION
from treeplan.older import sheets as older

_GOOD = "good ok okay yes y fine sound correct right pass accept accepted approve approved keep true 1 ✓ ✔ ✅ 👍"
_BAD = "bad no n notok nok notgood wrong incorrect broken fail reject rejected withdraw withdrawn false 0 ✗ ✘ ❌ 👎"
_VERDICTS = dict.fromkeys(_GOOD.split(), True) | dict.fromkeys(_BAD.split(), False)
_NEWER = r"^\s*[mt]([3-9]|\d\d)-[\w+/=]*(-|[\w+/=]{15})"
_TICKET = r"^\s*t\d+-[a-z]+-"
_BLANK = r"^[\s\p{Z}\p{Cc}\p{Cf}]*$"
_CELL_ERROR = r"^(#(NAME\?|VALUE!|REF!|DIV/0!|NUM!|NULL!|N/A|SPILL!|ERROR!)|Err:\d{3})$"
_ROUNDED = r"^-?\d([.,]\d+)?[Ee]\+(1[1-9]|[2-9]\d)$"


@dataclass(frozen=True)
class Filled:
    url: str
    rows: pa.Table
    """`id`, `output`, `description`, `facts`, `text` and `record` as strings, the verdict `good`, and `is_format_1`.

    An empty cell is null.
    """
    tickets: dict[int, Ticket]
    """By row, for those that `treeplan review` wrote."""


def read_filled(
    urls: Sequence[str], note: Note, id_column: str = "id", outputs: Collection[str] = ()
) -> Iterator[Filled]:
    """Each table in turn. Those of a folder come in order of name. `outputs` may have columns of their own."""
    named = [name for name in outputs if name not in ROLES]
    for url in urls:
        for file in tables_in(storage.expand(url), note):
            for cells in _by_text_column(file, read_cells(file, note, id_column, named), named):
                yield _checked(file, dict.fromkeys(ROLES, pa.nulls(len(cells["id"]), pa.string())) | cells)


def _by_text_column(url: str, cells: dict[str, pa.Array], outputs: Sequence[str]) -> Iterator[dict[str, pa.Array]]:
    """In a table of the user's own, a column with an output's name is like a further table for that output."""
    is_sheet = "ticket" in cells and pc.any(pc.match_substring_regex(cells["ticket"], _TICKET)).as_py()
    named = [] if is_sheet or "output" in cells else [name for name in outputs if name in cells]
    shared = ["id", "facts"]
    if DESCRIPTION in cells:
        yield cells
    elif "verdict" in cells and named[1:]:
        raise UsageError(
            f"The verdicts in {url} could be on {' or '.join(named)}.",
            'Add a column "output" that names the text which each verdict is on.',
        )
    else:
        shared.append("verdict")
    for name in named:
        own = {DESCRIPTION: cells[name], "output": pa.repeat(name, len(cells[name]))}
        yield {role: cells[role] for role in shared if role in cells} | own


def _checked(url: str, cells: dict[str, pa.Array]) -> Filled:
    ids, description, verdict, facts, ticket, output = (
        pc.if_else(pc.match_substring_regex(cells[role], _BLANK), None, cells[role]) for role in ROLES[:6]
    )

    def refuse(faulty: pa.Array | np.ndarray, cause: str, fix: str, shown: pa.Array = ids) -> None:
        if len(rows := np.flatnonzero(pa.array(faulty).fill_null(False))):
            row, more = int(rows[0]), f" So it is in {len(rows) - 1:,} more rows." if len(rows) > 1 else ""
            where = f"Row {row + 1} below the header of {url}" + f" (id {ids[row].as_py()!r:.80})" * ids[row].is_valid
            raise UsageError(f"{where} {cause.format(shown[row].as_py())}.{more}", fix)

    words = verdict.dictionary_encode()
    said = [
        re.sub(r"[\s.!\u200b\ufe0f]", "", normalize("NFKC", word).casefold()) for word in words.dictionary.to_pylist()
    ]
    unknown = pa.array([word not in _VERDICTS for word in said], pa.bool_()).take(words.indices)
    refuse(unknown, "has the verdict {!r:.80}", "Write good or bad there, and put remarks in another column.", verdict)
    good = pa.array(map(_VERDICTS.get, said), pa.bool_()).take(words.indices)

    is_filled = pc.or_(description.is_valid(), good.is_valid())
    refuse(pc.and_(ids.is_null(), is_filled), "has no id", "Fill in its id, or delete the row.")
    refuse(
        pc.match_substring_regex(description, _CELL_ERROR),
        "has the description {!r}, which a spreadsheet makes of a text that it takes for a formula",
        "Type the text again, after an apostrophe.",
        description,
    )
    facts = pc.utf8_trim_whitespace(facts)
    for column in facts, ticket:
        refuse(pc.match_substring_regex(column, _NEWER), "was written by a newer release", "Upgrade treeplan.")
    refuse(
        np.array([cell is not None and not _is_whole(cell) for cell in facts.to_pylist()], bool),
        'has {!r:.40} under "facts", which is not as treeplan review wrote it',
        "Restore that cell. Or empty it, and the override holds whatever becomes of the record.",
        facts,
    )

    # A table of the user's own may have a column of that name too.
    ticketed = pc.and_(pc.match_substring_regex(ticket, _TICKET), ids.is_valid()).fill_null(False)
    refuse(
        pc.and_not(pc.match_substring_regex(ids, _ROUNDED), ticketed),
        "has an id that was stored as a number, and has lost its last digits",
        "Make the column text, and enter the ids again.",
    )
    rows = np.flatnonzero(ticketed).tolist()
    read = list(map(Ticket.read, ticket.filter(ticketed).to_pylist(), ids.filter(ticketed).to_pylist()))
    damaged = np.zeros(len(ids), bool)
    damaged[rows] = [each is None for each in read]
    refuse(
        damaged,
        'does not fit its "ticket": a spreadsheet took the id for a number or a date, or cells were moved or changed',
        'Restore the id, as text. In a row that you added yourself, leave "ticket" and "facts" empty.',
    )
    found = {row: each for row, each in zip(rows, read, strict=True) if each}

    if not is_parquet(url):  # Rows that were copied from a sheet without their tickets.
        ids = pc.replace_substring_regex(ids, r"^'(-?\d+)$", r"\1")
    exact_ids = pc.replace_with_mask(ids, ticketed, pa.array([each.id for each in found.values()], pa.string()))
    is_format_1, is_guarded = _is_format_1(facts, ticket), np.zeros(len(ids), bool)
    # Only CSV is written with apostrophes, but format 1 takes them off in a workbook too.
    is_guarded[rows] = is_format_1[rows] | (not url.lower().endswith((".xlsx", ".xlsm")))
    for row in np.flatnonzero(pc.and_(ticketed, pc.starts_with(cells["text"], "'").fill_null(False))).tolist():
        if (text := cells["text"][row].as_py()) != unguard(text):  # The ticket tells whose apostrophe it is.
            is_guarded[row] = text_digest(text) != found[row].text_digest

    def restored(column: pa.Array) -> pa.Array:
        own = [cell and unguard(cell) for cell in column.filter(is_guarded).to_pylist()]
        return pc.replace_with_mask(column, is_guarded, pa.array(own, pa.string()))

    columns = {"description": restored(description), "facts": facts, "text": restored(cells["text"]), "good": good}
    columns |= {"record": cells["record"], "is_format_1": is_format_1, "output": _outputs(output, found)}
    return Filled(url, pa.table({"id": exact_ids} | columns), found)


def _outputs(cells: pa.Array, tickets: dict[int, Ticket]) -> pa.Array:
    """The one that a row names, or else its ticket's, or else `description`."""
    unnamed = np.full(len(cells), DESCRIPTION, object)
    unnamed[list(tickets)] = [ticket.output for ticket in tickets.values()]
    named = pc.replace_substring(pc.utf8_lower(pc.utf8_trim_whitespace(cells)), " ", "_")
    return pc.coalesce(named, pa.array(unnamed, pa.string()))


def _is_whole(facts: str) -> bool:
    return older.is_whole(facts) if facts.startswith(older.FACTS) else bool(seen.unpack(facts))


def _is_format_1(facts: pa.Array, ticket: pa.Array) -> np.ndarray:
    """A row that an editor added to a sheet has the format of that sheet."""

    def starting(facts_start: str, ticket_start: str) -> np.ndarray:
        either = pc.or_kleene(pc.starts_with(facts, facts_start), pc.starts_with(ticket, ticket_start))
        return np.asarray(either.fill_null(False))

    return starting(older.FACTS, older.TICKET).any() & ~starting(seen.FORMAT, tickets.FORMAT)
