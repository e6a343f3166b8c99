"""A table that an editor has filled in: a review sheet, or any other with `id` and `description`."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from treeplan import storage
from treeplan.editing import seen, tickets
from treeplan.editing.spreadsheet import unguard
from treeplan.editing.tickets import Ticket, text_digest
from treeplan.errors import UsageError
from treeplan.older import sheets as older
from treeplan.records.infobox import canonical_key
from treeplan.records.listing import list_files
from treeplan.records.values import spell
from treeplan.tables.table import open_table

Note = Callable[[str], object]

_GOOD = "good ok okay yes y fine sound correct right pass accept accepted approve approved keep true 1 ✓ ✔ ✅ 👍"
_BAD = "bad no n notok nok notgood wrong incorrect broken fail reject rejected withdraw withdrawn false 0 ✗ ✘ ❌ 👎"
_VERDICTS = dict.fromkeys(_GOOD.split(), True) | dict.fromkeys(_BAD.split(), False)
_COLUMNS = "id", "description", "verdict", "facts", "ticket", "text", "record"
_NEWER = r"^\s*[mt]([3-9]|\d\d)-[\w+/=]*(-|[\w+/=]{15})"
_NO_TABLE = re.compile(r"~\$.*|.*(~|\.tmp|\.bak|\.xlk|\.md)|thumbs\.db|desktop\.ini|readme(\.txt)?", re.IGNORECASE)
_TICKET = r"^\s*t\d+-[a-z]+-"
_BLANK = r"^[\s\p{Z}\p{Cc}\p{Cf}]*$"
_CELL_ERROR = r"^(#(NAME\?|VALUE!|REF!|DIV/0!|NUM!|NULL!|N/A|SPILL!|ERROR!)|Err:\d{3})$"
_ROUNDED = r"^-?\d([.,]\d+)?[Ee]\+(1[1-9]|[2-9]\d)$"


@dataclass(frozen=True)
class Filled:
    url: str
    rows: pa.Table
    """`id`, `description`, `facts`, `text` and `record` as strings, the verdict `good`, and `is_format_1`.

    An empty cell is null.
    """
    tickets: dict[int, Ticket]
    """By row, for those that `treeplan review` wrote."""


def read_filled(urls: Sequence[str], note: Note, id_column: str = "id") -> Iterator[Filled]:
    """Each table in turn. Those of a folder come in order of name."""
    for url in urls:
        for file in _files(storage.expand(url), note):
            is_parquet = _is_parquet(file)
            names, table = _read_parquet(file, id_column) if is_parquet else _read_table(file, note, id_column)
            cells = {role: _as_text(table[name].combine_chunks(), name, file) for role, name in names.items()}
            yield _checked(file, dict.fromkeys(_COLUMNS, pa.nulls(len(table), pa.string())) | cells, is_parquet)


def _files(url: str, note: Note) -> list[str]:
    fs, root = storage.resolve(url)
    with storage.reaching(url):
        if "*" not in root and fs.info(root)["type"] == "file":
            return [url]
    if "_delta_log" in storage.listing(url):
        raise UsageError(f"{url} is a Delta table, whose files also hold deleted rows.", "Export it as Parquet or CSV.")
    paths = list_files(url, may_be_empty=True).values()
    tables = [path for path in paths if not _NO_TABLE.fullmatch(path.rpartition("/")[2])]
    if not tables:
        note(f"{url} holds no table yet.")
    return [fs.unstrip_protocol(path).removeprefix("file://") for path in tables]


def _is_parquet(url: str) -> bool:
    fs, path = storage.resolve(url)
    with storage.reaching(url):
        return url.lower().endswith(".parquet") or fs.cat_file(path, start=0, end=4) == b"PAR1"


def _read_parquet(url: str, id_column: str) -> tuple[dict[str, str], pa.Table]:
    content = storage.read_bytes(url)
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        names = _names(file.schema_arrow, url, id_column)
        return names, file.read(list(names.values()), use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise UsageError(f"{url} is damaged, cut off or not Parquet: {error}", "Write it again.") from None


def _read_table(url: str, note: Note, id_column: str, sheet: str | None = None) -> tuple[dict[str, str], pa.Table]:
    """The reader's advice names flags of `prepare table`, which an editor's table does not pass through."""

    def tell(message: str) -> None:
        if "emptier" not in message:  # Here any row may be.
            note(f"{url}: {message}".replace(f"{url}: {url}", url).replace("give --encoding", "save it as UTF-8"))

    try:
        with open_table(url, sheet=sheet, note=tell) as opened:
            names = _names(opened.schema, url, id_column)
            schema = pa.schema(map(opened.schema.field, names.values()))
            return names, pa.Table.from_pylist(list(opened.rows()), schema)
    except UsageError as error:
        if "--sheet" in error.fix and sheet is None:
            return _read_table(url, note, id_column, tickets.SHEET_NAME)
        if "--sheet" in error.fix:
            raise UsageError(error.cause, 'Name the sheet with the overrides "review".') from None
        if "--" in error.fix:
            fix = "Save it as a workbook or as CSV UTF-8, with a name above each column in its first row."
            raise UsageError(error.cause, fix) from None
        raise


def _names(schema: pa.Schema, url: str, id_column: str) -> dict[str, str]:
    """The column that plays each role, however it is capitalised."""
    found = {role: [name for name in schema.names if canonical_key(name) == role] for role in _COLUMNS}
    found["id"] = found["id"] or [name for name in schema.names if canonical_key(name) == canonical_key(id_column)]
    if not found["ticket"]:
        del found["text"], found["record"]
    for role, names in found.items():
        if not names and role in ("id", "description"):
            raise UsageError(
                f'{url} has no column "{role}"; it has {", ".join(schema.names[:20])}.',
                "Give the table the columns id and description.",
            )
        if names[1:] or (names and pa.types.is_nested(schema.field(names[0]).type)):
            raise UsageError(f'{url} has more than one "{role}" in a row.', "Keep one such column, with one value.")
    return {role: names[0] for role, names in found.items() if names}


def _as_text(cells: pa.Array, name: str, url: str) -> pa.Array:
    try:
        if pa.types.is_floating(cells.type):  # As pandas stores integers, or no values, once one is missing.
            exact = 2 ** (np.finfo(cells.type.to_pandas_dtype()).nmant + 1)
            texts = [f"{cell:E}" if cell and abs(cell) >= exact else spell(cell) for cell in cells.to_pylist()]
            return pa.array(texts, pa.string())
        return cells.cast(pa.string())
    except (pa.ArrowException, ValueError):
        raise UsageError(f'The column "{name}" of {url} is not text.', "Store it as UTF-8 strings.") from None


def _checked(url: str, cells: dict[str, pa.Array], is_parquet: bool) -> Filled:
    ids, description, verdict, facts, ticket = (
        pc.if_else(pc.match_substring_regex(cells[role], _BLANK), None, cells[role]) for role in _COLUMNS[:5]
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

    if not is_parquet:  # Rows that were copied from a sheet without their tickets.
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
    columns |= {"record": cells["record"], "is_format_1": is_format_1}
    return Filled(url, pa.table({"id": exact_ids} | columns), found)


def _is_whole(facts: str) -> bool:
    return older.is_whole(facts) if facts.startswith(older.FACTS) else bool(seen.unpack(facts))


def _is_format_1(facts: pa.Array, ticket: pa.Array) -> np.ndarray:
    """A row that an editor added to a sheet has the format of that sheet."""

    def starting(facts_start: str, ticket_start: str) -> np.ndarray:
        either = pc.or_kleene(pc.starts_with(facts, facts_start), pc.starts_with(ticket, ticket_start))
        return np.asarray(either.fill_null(False))

    return starting(older.FACTS, older.TICKET).any() & ~starting(seen.FORMAT, tickets.FORMAT)
