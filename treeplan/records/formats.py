"""Whether an input is a Delta table, an Iceberg table or plain Parquet files, and which files are its rows."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import compress
from typing import Literal

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.records.contents import Contents, DataFile
from treeplan.records.extras import needs_extra
from treeplan.records.listing import before_glob, list_files
from treeplan.records.partition_folders import hive_values, names_partitions, select_partition
from treeplan.records.view import View

_CATALOG_SCHEME = "iceberg://"
ICEBERG_METADATA = (".metadata.json", ".metadata.json.gz")

Format = Literal["delta", "iceberg"]


def is_catalog_name(url: str) -> bool:
    """Whether an input is `iceberg://CATALOG/NAMESPACE.TABLE`, which is not a place in any file system."""
    return url.startswith(_CATALOG_SCHEME)


def find_contents(url: str) -> Contents:
    url = storage.absolute(storage.expand(url))
    if is_catalog_name(url):
        with _importing_pyiceberg(url):
            from treeplan.records.iceberg_catalog import read_catalog_table
        return read_catalog_table(url)
    if url.endswith(ICEBERG_METADATA) and "*" not in url:
        with _importing_pyiceberg(url):
            from treeplan.records.iceberg import read_metadata_file
        return read_metadata_file(url)

    top = before_glob(url)
    for folder in _upwards(top):
        if format := _format(folder):
            return _read_table(folder, format) if folder == url else _within_table(url, folder, format)
        if _has(folder, ".hoodie"):
            raise UsageError(f"{folder} is a Hudi table, which cannot be read.", "Export its snapshot as Parquet.")
    files = list_files(url)
    _refuse_tables_below(top, list(files))
    return _plain_files(url, files)


def _upwards(url: str) -> Iterator[str]:
    """The place itself, then each folder above it."""
    while url and not url.endswith(("/", ":")):
        yield url
        url = url.rpartition("/")[0]


def _format(folder: str) -> Format | None:
    if _has(folder, "_delta_log"):
        return "delta"
    with suppress(UsageError):  # As in `_has`.
        names = storage.listing(storage.join(folder, "metadata")) if _has(folder, "metadata") else {}
        if any(name.endswith(ICEBERG_METADATA) for name in names):
            return "iceberg"
    return None


def _read_table(folder: str, format: Format) -> Contents:
    if format == "delta":
        with needs_extra("delta", f"{folder} is a Delta table"):
            from treeplan.records.delta import read_delta
        return read_delta(folder)
    with _importing_pyiceberg(folder):
        from treeplan.records.iceberg import read_metadata_file
        from treeplan.records.iceberg_folder import current_metadata
    return read_metadata_file(current_metadata(storage.join(folder, "metadata")))


@contextmanager
def _importing_pyiceberg(url: str) -> Iterator[None]:
    """pyiceberg reads its configuration file when it is imported."""
    with needs_extra("iceberg", f"{url} is an Iceberg table"):
        from strictyaml import YAMLError  # type: ignore[import-untyped]

        try:
            yield
        except YAMLError as error:
            mark = getattr(error, "problem_mark", None)  # Its own message quotes the line, which may hold a password.
            raise UsageError(
                f"pyiceberg cannot parse .pyiceberg.yaml{f', at line {mark.line + 1}' if mark else ''}.",
                "Correct that file. It is in PYICEBERG_HOME, the home folder or the current folder.",
            ) from None


def _within_table(url: str, table: str, format: Format) -> Contents:
    """A table may keep a file anywhere, so only a partition can choose among its rows. Other files are plain ones."""
    names = url.removeprefix(f"{table}/").split("/")
    is_among_data = format == "delta" or names[0] == "data"
    if format == "iceberg" and is_among_data:
        names = names[1:]
    if names_partitions(names):
        return select_partition(_read_table(table, format), names, url)
    files = list_files(url)
    paths = set(files.values())
    is_one_file = storage.resolve(url)[1] in paths
    if is_among_data and not is_one_file and any(file.path in paths for file in _read_table(table, format).files):
        raise UsageError(
            f"{url} holds only some of the files of the table {table}.",
            "Name the table's own folder, or a partition below it as KEY=VALUE.",
        )
    return _plain_files(url, files)


def _plain_files(url: str, files: dict[str, str]) -> Contents:
    return Contents(url, [DataFile(name, path, View(values=hive_values(name))) for name, path in files.items()])


def _has(folder: str, name: str) -> bool:
    """The user may have access to the input alone, and not to the folders above it or to names beside it."""
    if folder.startswith(("http://", "https://")):  # A web server may answer any path.
        return False
    try:
        return storage.exists(storage.join(folder, name))
    except UsageError:
        return False


def _refuse_tables_below(top: str, names: list[str]) -> None:
    """Read as plain files, a table would give the rows that it has deleted or replaced."""
    paths = (name.split("/")[:-1] for name in names)
    folders = {"/".join(path[: depth + 1]) for path in paths for depth, last in enumerate(path) if "=" not in last}
    urls = [storage.join(top, folder) for folder in sorted(folders)]
    with ThreadPoolExecutor(16) as pool:
        tables = list(compress(urls, pool.map(lambda url: _has(url, "_delta_log"), urls)))
    tables += [storage.join(top, name).rsplit("/", 2)[0] for name in names if name.endswith(ICEBERG_METADATA)]
    if tables:
        raise UsageError(f"The input holds the table {tables[0]}.", "Name that folder itself as the input.")
