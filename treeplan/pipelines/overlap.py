"""Refuse a job whose reading and writing overlap, however its paths are spelled."""

import glob
import os
import re
from collections.abc import Iterable, Iterator

from fsspec.utils import glob_translate

from treeplan import storage
from treeplan.errors import UsageError

_HIDDEN = re.compile(r"(^|/)[_.][^/=]*(/|$)")
"""A path that the reader of Parquet skips."""


def refuse_output_in_input(output: str, input: str) -> None:
    """Refuse an output folder whose Parquet a later run would find in `input`: a file, a folder or a glob."""
    pattern = _spelled(input)
    root = pattern.partition("*")[0].rpartition("/")[0] if "*" in pattern else pattern
    wanted = re.compile(glob_translate(pattern.removeprefix(root).lstrip("/") or "*"))
    doors = {root: _real(storage.join(root, ""))}
    if storage.is_local(input):
        doors |= {link: os.path.realpath(link) for link in _links_on_the_way(root, pattern)}
    file = storage.join(_real(output), "part.parquet")
    for door, real in doors.items():
        if file.startswith(storage.join(real, "")):
            name = f"{door}/{file.removeprefix(real).lstrip('/')}".removeprefix(root).lstrip("/")
            if not _HIDDEN.search(name) and any(map(wanted.match, _beginnings(name))):
                raise UsageError(
                    f"The output {output} lies within the input {input}, so the next run would read it as records.",
                    "Give --output a folder of its own.",
                )


def refuse_reading_from(places: Iterable[str], reads: Iterable[str]) -> None:
    """Refuse to read anything at or below `places`, which are where the job deletes or overwrites."""
    real = {_real(place): place for place in places}
    for url in reads:
        for above in _beginnings(_real(url)):
            if above in real:
                raise UsageError(
                    f"The run reads {url}, but deletes or overwrites what it finds at {real[above]}.",
                    "Move it out of there, or give --output another folder.",
                )


def _real(url: str) -> str:
    """One spelling for each place. An object store has neither links nor `..`."""
    return os.path.realpath(_spelled(url)) if storage.is_local(url) else _spelled(url)


def _spelled(url: str) -> str:
    fs, path = storage.resolve(url)
    return path if storage.is_local(url) else fs.unstrip_protocol(path)


def _beginnings(path: str) -> list[str]:
    """a, a/b and a/b/c."""
    names = path.split("/")
    return ["/".join(names[: depth + 1]) for depth in range(len(names))]


def _links_on_the_way(root: str, pattern: str) -> Iterator[str]:
    """The links that a glob passes, and those below the folders that it names."""
    folders, seen = [root], set()
    if pattern != root:
        for beginning in _beginnings(pattern.removeprefix(root).lstrip("/")):
            folders = glob.glob(f"{glob.escape(root)}/{beginning}", recursive=True)
            yield from filter(os.path.islink, folders)
    while folders:
        if os.path.isdir(folder := folders.pop()) and (real := os.path.realpath(folder)) not in seen:
            seen.add(real)
            _, inner, files = next(os.walk(folder), ("", [], []))
            paths = [os.path.join(folder, name) for name in inner + files if not _HIDDEN.search(name)]
            yield from filter(os.path.islink, paths)
            folders += paths
