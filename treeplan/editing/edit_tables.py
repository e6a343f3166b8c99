"""Find an editor's tables, and read from each the columns that play a role, as text."""

import re
from collections.abc import Callable, Collection

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from treeplan import storage
from treeplan.editing import tickets
from treeplan.errors import UsageError
from treeplan.records.infobox import canonical_key
from treeplan.records.listing import list_files
from treeplan.records.values import spell
from treeplan.tables.table import open_table

Note = Callable[[str], object]
Roles = Callable[[pa.Schema], dict[str, str]]

ROLES = "id", "description", "verdict", "facts", "ticket", "output", "text", "record"
_NO_TABLE = re.compile(r"~\$.*|.*(~|\.tmp|\.bak|\.xlk|\.md)|thumbs\.db|desktop\.ini|readme(\.txt)?", re.IGNORECASE)


def read_cells(url: str, note: Note, id_column: str, outputs: Collection[str]) -> dict[str, pa.Array]:
    """The columns that the table has, of the `ROLES` and the named `outputs`."""

    def roles(schema: pa.Schema) -> dict[str, str]:
        return _names(schema, url, id_column, outputs)

    names, table = _read_parquet(url, roles) if is_parquet(url) else _read_table(url, note, roles)
    return {role: _as_text(table[name].combine_chunks(), name, url) for role, name in names.items()}


def tables_in(url: str, note: Note) -> list[str]:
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


def is_parquet(url: str) -> bool:
    fs, path = storage.resolve(url)
    with storage.reaching(url):
        return url.lower().endswith(".parquet") or fs.cat_file(path, start=0, end=4) == b"PAR1"


def _read_parquet(url: str, roles: Roles) -> tuple[dict[str, str], pa.Table]:
    content = storage.read_bytes(url)
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        names = roles(file.schema_arrow)
        return names, file.read(list(names.values()), use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise UsageError(f"{url} is damaged, cut off or not Parquet: {error}", "Write it again.") from None


def _read_table(url: str, note: Note, roles: Roles, sheet: str | None = None) -> tuple[dict[str, str], pa.Table]:
    """The reader's advice names flags of `prepare table`, which an editor's table does not pass through."""
    notes = list[str]()
    try:
        with open_table(url, sheet=sheet, note=notes.append) as opened:
            names = roles(opened.schema)
            schema = pa.schema(map(opened.schema.field, names.values()))
            table = pa.Table.from_pylist(list(opened.rows()), schema)
    except UsageError as error:
        if "--sheet" in error.fix and sheet is None:
            return _read_table(url, note, roles, tickets.SHEET_NAME)
        if "--sheet" in error.fix:
            raise UsageError(error.cause, 'Name the sheet with the overrides "review".') from None
        if "--" in error.fix:
            fix = "Save it as a workbook or as CSV UTF-8, with a name above each column in its first row."
            raise UsageError(error.cause, fix) from None
        raise
    # Here any row may be emptier than the others, and a sheet shows texts of several paragraphs.
    usual = ("emptier", "read as one row") if "ticket" in names else ("emptier",)
    for message in notes:
        if not any(words in message for words in usual):
            note(f"{url}: {message}".replace(f"{url}: {url}", url).replace("give --encoding", "save it as UTF-8"))
    return names, table


def _names(schema: pa.Schema, url: str, id_column: str, outputs: Collection[str]) -> dict[str, str]:
    """The column that plays each role, however it is capitalised."""
    roles = *ROLES, *outputs
    found = {role: [name for name in schema.names if canonical_key(name) == canonical_key(role)] for role in roles}
    found["id"] = found["id"] or [name for name in schema.names if canonical_key(name) == canonical_key(id_column)]
    if not found["ticket"]:
        del found["text"], found["record"]
    has_named_columns = any(found[name] for name in outputs) and not (found["output"] or found["ticket"])
    needed = ("id",) if has_named_columns else ("id", "description")
    for role, names in found.items():
        if not names and role in needed:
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
