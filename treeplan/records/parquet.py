"""An input, in Parquet files: whether they fit together, which of their columns are read, and their rows."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import pyarrow as pa

from treeplan.errors import UsageError
from treeplan.records import layout
from treeplan.records.arrow import read_records
from treeplan.records.batch import Records
from treeplan.records.contents import Contents, Snapshot
from treeplan.records.formats import find_contents
from treeplan.records.ids import optional_ids
from treeplan.records.infobox import Record, Rejection, canonical_key
from treeplan.records.model_keys import ModelKeys
from treeplan.records.parquet_file import Footer, TableFile, fits_int64, read_batches, read_footer
from treeplan.records.python import read_values
from treeplan.records.values import EMPTY
from treeplan.settings import Columns

_FOOTER_READERS = 16
_SAMPLE_ROWS = 200
_SHOWN_COLUMNS = 50


@dataclass(frozen=True)
class InputTable:
    """An input whose footers have all been checked."""

    url: str
    columns: Columns
    files: tuple[TableFile, ...]
    id_type: pa.DataType | None
    """string or int64; None for training or evaluation data without ids."""
    texts: bool
    """Whether the reference texts are read too."""
    used: frozenset[str] | None = None
    """For `read_records`: the keys that the model uses."""
    snapshot: Snapshot | None = None
    unread: dict[str, int] = field(default_factory=dict)
    """Rows that are not null, for each column that the model does not use. With no model, that cannot be read."""
    ignored: tuple[str, ...] = ()
    """The columns that are skipped beside a column of attributes. With a model, only those that it knows."""
    partitions: tuple[str, ...] = ()
    """The partition keys that are read."""
    location: str | None = None
    """A path or URL that every node must see. None if it takes a catalog's settings to reach the files."""

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    def without(self, names: Collection[str]) -> "InputTable":
        """The same input with these columns left unread."""
        files = (replace(file, view=replace(file.view, unread=file.view.unread | {*names})) for file in self.files)
        return replace(self, files=tuple(files), partitions=tuple(key for key in self.partitions if key not in names))

    def notes(self) -> Iterator[str]:
        """Lines for the user: which snapshot was read, and which columns were not."""
        if self.snapshot:
            yield f"Read {self.snapshot}."
        if self.unread:
            why = "their values cannot be read as text" if self.used is None else "the model does not use them"
            yield f"Columns left out, as {why}: {_listed(self.unread)}."
        if self.ignored:
            yield (
                f'Columns ignored beside "{self.columns.attributes_column}": {_listed(self.ignored)}. '
                "To read them too, give --other-columns."
            )

    def batches(self) -> Iterator[pa.Table]:
        for file in self.files:
            yield from read_batches(file, self.columns, texts=self.texts)

    def records(self) -> Iterator[tuple[str | int | None, Record | Rejection]]:
        """Every row's id, if it has one, and record."""
        for table in self.batches():
            yield from zip(optional_ids(table, self.columns), read_records(table, self.columns, self.used), strict=True)

    def sample(self, most: int) -> Records:
        """All rows in their order, or so many of them from the whole table, and the same ones each time."""
        chosen = np.sort(np.random.default_rng(0).choice(self.rows, min(most, self.rows), replace=False))
        found, done = [read_values([]).plain()], 0
        for table in self.batches():
            start, end = np.searchsorted(chosen, [done, done + len(table)])
            found.append(read_records(table, self.columns, self.used).plain().take(chosen[start:end] - done))
            done += len(table)
        return Records(pa.concat_tables(found))

    def find(self, wanted: str) -> Record | Rejection | None:
        """The first record whose id is spelled `wanted`. Only the ids are read until its row group is found."""
        for file in self.files:
            for group in range(len(file.row_groups)):
                tables = read_batches(file, self.columns, row_groups=[group], only=[self.columns.id_column])
                if any(wanted in self._spelled_ids(table) for table in tables):
                    for table in read_batches(file, self.columns, row_groups=[group]):
                        if wanted in (ids := self._spelled_ids(table)):
                            return next(iter(read_records(table.slice(ids.index(wanted), 1), self.columns, self.used)))
        return None

    def _spelled_ids(self, table: pa.Table) -> list[str | None]:
        return [id if id is None else str(id) for id in optional_ids(table, self.columns)]


def survey(
    url: str,
    columns: Columns,
    *,
    ids: bool = True,
    texts: bool = False,
    keys: ModelKeys | None = None,
    every_column: bool = False,
) -> InputTable:
    """List a table, file, folder or glob and check every footer. `ids` and `texts` say which columns must be there.

    With a model's `keys`, only the columns that it needs are read, or with `every_column` also the others that can be.
    """
    contents = find_contents(url)
    footers = read_footers(contents, lambda column: bool(keys and not keys.reads(column)))
    footers = _with_usual_names(footers, columns, keys)
    # Writers give an empty part whatever schema they please, and it has no row to misread.
    filled = [footer for footer in footers if footer.file.rows]
    for file, schema, _ in filled:
        layout.check_attributes(schema, columns, file.name)
        if texts:
            layout.check_texts(schema, columns, file.name)
    _check_same_keys(filled, columns)

    named = columns.id_column != Columns.id_column or any(columns.id_column in each.schema.names for each in filled)
    if filled:
        kind = _common_id_type(filled, columns) if ids or named else None
    else:
        kind = _id_type_of_empty(contents.schema.fields if contents.schema else footers[0].schema, columns)
    id_digits = kind == pa.int64() and not _ids_fit_int64(filled, columns)

    every_column = every_column or not keys
    unreadable = _unreadable(filled[0], columns) | contents.opaque.keys() if every_column and filled else set()

    def reads(column: pa.Field) -> bool:
        if keys and (keys.reads(column) or layout.is_partition(column)):
            return keys.reads(column)
        return every_column and column.name not in unreadable

    unread, ignored, partitions, files = Counter[str](), dict[str, None](), dict[str, None](), []
    for file, schema, counts in footers:
        attributes, skipped = set(layout.attribute_columns(schema, columns)), set()
        for place in layout.other_columns(schema, columns) if file.rows else ():
            name = (column := schema.field(place)).name
            if place not in attributes:
                if not keys or keys.knows(column):
                    ignored.setdefault(name)
                else:
                    unread.setdefault(name, 0)
            elif not reads(column):
                unread[name] += counts.get(name, file.rows)
                skipped.add(name)
            elif layout.is_partition(column):
                partitions.setdefault(name)
        opaque = sorted(contents.opaque.keys() - unread.keys() - ignored.keys())
        if opaque and file.rows:
            raise UsageError(
                f'Column "{opaque[0]}" of {url} is of type {contents.opaque[opaque[0]]}, which cannot be read.',
                "Store it as a JSON string.",
            )
        files.append(replace(file, view=replace(file.view, unread=frozenset(skipped), id_digits=id_digits)))
    return InputTable(
        url,
        columns,
        tuple(files),
        id_type=pa.string() if id_digits else kind,
        texts=texts,
        used=keys.used if keys else None,
        snapshot=contents.snapshot,
        unread=dict(unread),
        ignored=tuple(ignored),
        partitions=tuple(partitions),
        location=None if contents.storage_options else contents.location,
    )


def _listed(names: Collection[str]) -> str:
    shown = [f"{name if name.isprintable() else ascii(name):.80}" for name in islice(names, _SHOWN_COLUMNS)]
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def read_footers(contents: Contents, counted: Callable[[pa.Field], bool] = lambda column: False) -> list[Footer]:
    with ThreadPoolExecutor(_FOOTER_READERS) as pool:
        return list(pool.map(lambda file: read_footer(contents, file, counted), contents.files))


def _with_usual_names(footers: list[Footer], columns: Columns, keys: ModelKeys | None) -> list[Footer]:
    """Rename `ID`, `ATTRIBUTES` and `Text` to the names in `columns`, unless they hold an ordinary attribute."""
    holds_json: dict[str, bool] = {}

    def has_role(role: str, column: pa.Field, footer: Footer) -> bool:
        if role == columns.id_column or role not in (Columns.text_column, Columns.attributes_column):
            return True
        if role == columns.text_column:
            return not (keys and keys.knows(column))
        others = map(footer.schema.field, layout.other_columns(footer.schema, columns))
        if keys and not columns.other_columns and any(keys.knows(f) and not layout.is_partition(f) for f in others):
            return False
        if not layout.is_text(kind := layout.plain(column.type)):
            return layout.holds_attributes(kind)
        if column.name not in holds_json and footer.file.rows:
            texts = _sample(footer.file, column.name).column(0).cast(pa.large_binary()).drop_null().to_pylist()
            holds_json[column.name] = not texts or any(text.lstrip().startswith((b"{", b"[")) for text in texts)
        return holds_json.get(column.name, False)

    def rename(footer: Footer) -> Footer:
        file, schema, _ = footer
        roles = columns.id_column, columns.attributes_column, columns.text_column
        renamed = {}
        for role in roles:
            alike = [f for f in schema if f.name.casefold() == role.casefold() and f.name not in roles]
            if role not in schema.names and len(alike) == 1 and has_role(role, alike[0], footer):
                renamed[alike[0].name] = role
        schema = pa.schema(each.with_name(renamed.get(each.name, each.name)) for each in schema)
        return Footer(replace(file, view=replace(file.view, renamed=renamed)), schema, footer.filled)

    return list(map(rename, footers))


def _unreadable(footer: Footer, columns: Columns) -> set[str]:
    """The columns, such as geometries and images, that would each reject most of the first rows that have a value."""
    names = set()
    for column in map(footer.schema.field, layout.attribute_groups(footer.schema, columns)[1]):
        kind = layout.plain(column.type)
        if not (pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or kind in (pa.string(), pa.large_string())):
            issues = Counter(read_records(_sample(footer.file, column.name), columns).rejections)
            if issues.total() - issues[EMPTY.issue] > 2 * issues[None]:
                names.add(column.name)
    return names


def _sample(file: TableFile, column: str) -> pa.Table:
    return next(read_batches(file, Columns(), only=[column]))[:_SAMPLE_ROWS]


def _ids_fit_int64(footers: list[Footer], columns: Columns) -> bool:
    """Warehouses export every integer as decimal(38,0), so the type does not tell."""
    name = columns.id_column
    files = [file for file, schema, _ in footers if pa.types.is_decimal(layout.plain(schema.field(name).type))]
    with ThreadPoolExecutor(_FOOTER_READERS) as pool:
        return all(pool.map(lambda file: fits_int64(file, name), files))


def _check_same_keys(footers: list[Footer], columns: Columns) -> None:
    """A column that some files lack was renamed or lost; read as nulls it would silently thin their records."""
    keys = [{canonical_key(key): key for key in layout.fixed_keys(schema, columns)} for _, schema, _ in footers]
    for before, ((file, schema, _), own) in enumerate(zip(footers, keys, strict=True)):
        # What is a column in one file may be a partition key of another.
        here, first = (set(map(canonical_key, each.names)) for each in (schema, footers[0].schema))
        lacks = [key for canonical, key in keys[0].items() if canonical not in own and canonical not in here]
        adds = [key for canonical, key in own.items() if canonical not in keys[0] and canonical not in first]
        others = f"the {before} files before it" if before > 1 else footers[0].file.name
        verb = "do" if before > 1 else "does"
        if lacks:
            instead = f' (it has "{adds[0]}")' if adds else ""
            raise UsageError(
                f'{file.name} has no column "{lacks[0]}"{instead}; {others} {verb}.',
                "Rename or add the column, or leave the file out of the input.",
            )
        if adds:
            raise UsageError(
                f'{file.name} has a column "{adds[0]}"; {others} {verb} not.',
                "Give every file the same columns, or leave the odd ones out of the input.",
            )


def _common_id_type(footers: list[Footer], columns: Columns) -> pa.DataType:
    first, *kinds = (layout.id_type(schema, columns, file.name) for file, schema, _ in footers)
    for (file, _, _), kind in zip(footers[1:], kinds, strict=True):
        if kind != first:
            raise UsageError(
                f"The ids in {file.name} are {kind}, and those in {footers[0].file.name} are {first}.",
                "Store the ids as the same type in every file.",
            )
    return first


def _id_type_of_empty(schema: pa.Schema, columns: Columns) -> pa.DataType:
    kinds = (each.type for each in schema if each.name.casefold() == columns.id_column.casefold())
    return pa.int64() if any(pa.types.is_integer(kind) or pa.types.is_decimal(kind) for kind in kinds) else pa.string()
