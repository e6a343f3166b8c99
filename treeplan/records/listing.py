"""The data files at a path, a folder or a glob. As in Spark and Hive, a name that starts with `_` or `.` is not one."""

import heapq
import os
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from treeplan import storage
from treeplan.errors import UsageError

UNFINISHED = "UNFINISHED.txt"
"""Lies in a folder that `prepare` is writing. It is not hidden, so that other readers of Parquet stop at it too."""


def list_files(url: str, *, may_be_empty: bool = False) -> dict[str, str]:
    """Each file's path by its name within the input, in order."""
    fs, root = storage.resolve(url)
    top = before_glob(root)
    with storage.reaching(url):
        if "*" not in root and fs.info(root)["type"] == "file":
            return {posixpath.basename(root): root}
        if storage.is_local(storage.expand(url)):
            paths = list(_walk(top, root.removeprefix(top)))
        else:
            paths = [path for match in (fs.glob(root) if "*" in root else [root]) for path in fs.find(match)]
    files = {name: path for path in sorted(paths) if _is_data(name := path.removeprefix(top).lstrip("/"))}
    if marker := next((name for name in files if posixpath.basename(name) == UNFINISHED), None):
        raise UsageError(f"{url} is not whole: it holds {marker}.", "Let `treeplan prepare` finish, or run it again.")
    if not files and not may_be_empty:
        raise UsageError(f"{url} holds no data files.", "Name a Parquet file, or a folder of them.")
    return files


def before_glob(url: str) -> str:
    """The deepest folder that holds all that a glob can match. Any other URL stays as it is."""
    return posixpath.dirname(re.split(r"[*?[]", url)[0]) if "*" in url else url


def _walk(top: str, glob: str) -> Iterator[str]:
    """The local files that match a glob. fsspec's own walk skips linked and unreadable folders in silence.

    Links come last, so a file that is reached twice is found once and under its own name, and a loop ends.
    """
    waiting, seen = [(0, top, tuple(filter(None, glob.split("/"))))], set()
    while waiting:
        links, path, patterns = heapq.heappop(waiting)
        if (place := (os.path.realpath(path), patterns)) in seen:
            continue
        seen.add(place)
        first, rest = patterns[0] if patterns else "*", patterns[1:]
        if first == "**":
            heapq.heappush(waiting, (links, path, rest))
            first, rest = "*", patterns
        with storage.reaching(path):
            try:
                names = os.listdir(path)
            except NotADirectoryError:
                if not patterns and os.path.isfile(path):
                    yield path
                continue
        for name in names:
            if fnmatchcase(name, first) and not is_hidden(name):
                below = posixpath.join(path, name)
                heapq.heappush(waiting, (links + os.path.islink(below), below, rest))


def is_hidden(path: str) -> bool:
    return any(name.startswith(("_", ".")) and "=" not in name for name in path.split("/"))


def _is_data(name: str) -> bool:
    return bool(name) and not is_hidden(name) and not name.endswith(("/", ".crc", "_$folder$"))
