"""Whether an input is a Delta table, an Iceberg table or plain Parquet files, and which files are its rows."""

import posixpath
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.parse import unquote

from fsspec.utils import glob_translate

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.records.contents import Contents, DataFile
from treeplan.records.extras import needs_extra
from treeplan.records.listing import list_files
from treeplan.records.view import View

ICEBERG_METADATA = (".metadata.json", ".metadata.json.gz")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_PARTITION_FOLDERS = re.compile(r"(/[^/=]+=[^/]*)+$")


def find_contents(url: str) -> Contents:
    """A partition's folder, or a pattern, within a table gives that part of the table's snapshot."""
    url = storage.absolute(storage.expand(url))
    if url.endswith(ICEBERG_METADATA) and "*" not in url:
        return _iceberg(url.rsplit("/", 2)[0], url)
    top = posixpath.dirname(re.split(r"[*?[]", url)[0]) if "*" in url else url
    above = _PARTITION_FOLDERS.sub("", top)
    for folder in dict.fromkeys([top, above, above.removesuffix("/data")]):
        if contents := _table(folder, asked=folder == url):
            return contents if folder == url else _part(contents, url)
    files = list_files(url)
    _refuse_tables_below(top, list(files))
    return Contents([DataFile(name, path, View(values=_partition(name))) for name, path in files.items()])


def _table(folder: str, asked: bool) -> Contents | None:
    if _is_delta(folder):
        with needs_extra("delta", f"{folder} is a Delta table"):
            from treeplan.records.delta import read_delta
        return read_delta(folder)
    if _has(folder, "metadata") and any(map(_is_metadata, storage.listing(storage.join(folder, "metadata")))):
        return _iceberg(folder, None)
    if asked and _has(folder, ".hoodie"):
        raise UsageError(f"{folder} is a Hudi table, which cannot be read.", "Export its snapshot as Parquet.")
    return None


def _iceberg(folder: str, metadata: str | None) -> Contents:
    with needs_extra("iceberg", f"{folder} is an Iceberg table"):
        from treeplan.records.iceberg import read_iceberg
    return read_iceberg(folder, metadata)


def _is_delta(folder: str) -> bool:
    return _has(folder, "_delta_log")


def _is_metadata(name: str) -> bool:
    return name.endswith(ICEBERG_METADATA)


def _has(folder: str, name: str) -> bool:
    """The user may have access to the input alone, and not to the folders above it or to names beside it."""
    if folder.startswith(("http://", "https://")):  # A web server may answer any path.
        return False
    try:
        return storage.exists(storage.join(folder, name))
    except UsageError:
        return False


def _part(contents: Contents, url: str) -> Contents:
    path = storage.resolve(url)[1]
    wanted = re.compile(glob_translate(path).removesuffix("\\Z") if "*" in path else re.escape(path)).pattern
    files = [file for file in contents.files if re.match(f"{wanted}(/|$)", file.path)]
    if not files:
        raise UsageError(f"The table has no data files at {url}.", "Check the path, or name the table's own folder.")
    return replace(contents, files=files)


def _refuse_tables_below(top: str, names: list[str]) -> None:
    """Read as plain files, a table would give the rows that it has deleted or replaced."""
    paths = (name.split("/")[:-1] for name in names)
    folders = {"/".join(path[: depth + 1]) for path in paths for depth, last in enumerate(path) if "=" not in last}
    urls = [storage.join(top, folder) for folder in sorted(folders)]
    with ThreadPoolExecutor(16) as pool:
        tables = [url for url, is_delta in zip(urls, pool.map(_is_delta, urls), strict=True) if is_delta]
    tables += [storage.join(top, name).rsplit("/", 2)[0] for name in names if _is_metadata(name)]
    if tables:
        raise UsageError(f"The input holds the table {tables[0]}.", "Name that folder itself as the input.")


def _partition(name: str) -> dict[str, object]:
    """The values in the Hive folders on the way to a file."""
    pairs = (folder.partition("=") for folder in name.split("/")[:-1])
    return {
        _unescaped(key): None if value == _NULL_PARTITION else _unescaped(value)
        for key, equals, value in pairs
        if key and equals
    }


def _unescaped(text: str) -> str:
    return unquote(text).encode(errors="replace").decode()  # A file's name need not be Unicode.
