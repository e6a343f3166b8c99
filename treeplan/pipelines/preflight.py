"""Checks before any work: paths that overlap, storage that a worker cannot see, and a GPU that torch cannot use."""

import glob
import os
import re
import socket
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fsspec.utils import glob_translate

from treeplan import storage
from treeplan.errors import TreeplanError, UsageError
from treeplan.pipelines.placement import Placement
from treeplan.records.formats import is_catalog_name
from treeplan.records.listing import is_hidden

_DRIVER = Path("/proc/driver/nvidia/version")


def lasting_output(url: str) -> str:
    """The output as an absolute path or URL. Needs no cluster."""
    output = storage.absolute(url)
    if storage.is_local(output) and storage.is_uploaded(os.path.realpath(output)):
        raise UsageError(
            f"The output {url} lies in the copy that --working-dir made, and Ray deletes that copy.",
            "Give an absolute path, or a URL.",
        )
    return output


def refuse_output_in_input(output: str, input: str, written: str) -> None:
    """Refuse an output if a later run would find its file `written` in `input`: a file, a folder or a glob."""
    if is_catalog_name(input):  # The catalog says which files are read.
        return
    pattern = _spelled(input)
    root = pattern.partition("*")[0].rpartition("/")[0] if "*" in pattern else pattern
    wanted = re.compile(glob_translate(pattern.removeprefix(root).lstrip("/") or "*"))
    entrances = {root: _real(storage.join(root, ""))}
    if storage.is_local(input):
        entrances |= {link: os.path.realpath(link) for link in _links_on_the_way(root, pattern)}
    file = storage.join(_real(output), written)
    for entrance, real in entrances.items():
        if file.startswith(storage.join(real, "")):
            name = f"{entrance}/{file.removeprefix(real).lstrip('/')}".removeprefix(root).lstrip("/")
            if not is_hidden(name) and any(map(wanted.match, _prefixes(name))):
                raise UsageError(
                    f"The output {output} lies within the input {input}, so the next run would read it as records.",
                    "Give --output a folder of its own.",
                )


def refuse_reading_from(places: Iterable[str], reads: Iterable[str]) -> None:
    """Refuse to read anything at or below `places`, which are where the job deletes or overwrites."""
    real = {_real(place): place for place in places}
    for url in reads:
        for above in _prefixes(_real(url)):
            if above in real:
                raise UsageError(
                    f"The run reads {url}, but deletes or overwrites what it finds at {real[above]}.",
                    "Move it out of there, or give --output another folder.",
                )


def _real(url: str) -> str:
    """One spelling for each place. An object store has neither links nor `..`."""
    return os.path.realpath(_spelled(url)) if storage.is_local(url) else _spelled(url)


def _spelled(url: str) -> str:
    fs, _ = storage.resolve(url.partition("{")[0] or ".")  # Braces in the name of an input file are no placeholder.
    path = fs._strip_protocol(url).rstrip("/") or "/"
    return path if storage.is_local(url) else fs.unstrip_protocol(path)


def _prefixes(path: str) -> list[str]:
    """a, a/b and a/b/c."""
    names = path.split("/")
    return ["/".join(names[: depth + 1]) for depth in range(len(names))]


def _links_on_the_way(root: str, pattern: str) -> Iterator[str]:
    """The links that a glob passes, and those below the folders that it names."""
    folders, seen = [root], set()
    if pattern != root:
        for prefix in _prefixes(pattern.removeprefix(root).lstrip("/")):
            folders = glob.glob(f"{glob.escape(root)}/{prefix}", recursive=True)
            yield from filter(os.path.islink, folders)
    while folders:
        if os.path.isdir(folder := folders.pop()) and (real := os.path.realpath(folder)) not in seen:
            seen.add(real)
            _, inner, files = next(os.walk(folder), ("", [], []))
            paths = [os.path.join(folder, name) for name in inner + files if not is_hidden(name)]
            yield from filter(os.path.islink, paths)
            folders += paths


def check_storage(placement: Placement, *, read: Sequence[str], write: str) -> None:
    """Have each node of the pool find the `read` URLs, and share a file in the folder `write` with this process.

    Waits for a first node if the pool has none.
    """
    placement.await_room()
    probe = storage.join(storage.absolute(write), f".probe-{uuid.uuid4().hex}")
    storage.write_bytes(probe, b"driver")
    try:
        urls = [storage.absolute(url) for url in read if "*" not in url]
        for host, fault in placement.on_each_node(_visit, urls, probe):
            if fault:
                raise UsageError(
                    f"On the node {host}: {fault}",
                    "Use storage that every node can reach: a URL such as s3://bucket/folder, or a shared mount.",
                )
    finally:
        storage.remove(probe)


def _visit(read: list[str], probe: str) -> str | None:
    """What is wrong on this node, if anything."""
    try:
        if missing := [url for url in read if not storage.exists(url)]:
            return f"{missing[0]} does not exist, though the driver sees it."
        if not storage.exists(probe):
            return f"{probe.rpartition('/')[0]} is not the folder that the driver sees."
        answer = f"{probe}-{uuid.uuid4().hex}"
        storage.write_bytes(answer, b"worker")
        storage.remove(answer)
    except UsageError as error:
        return error.cause
    return None


def check_gpu(way_out: str) -> None:
    """Run a kernel on this process's GPU. `torch.cuda.is_available` also accepts a GPU that the build has none for."""
    import torch

    try:
        torch.ones(1, device="cuda").item()
    except (RuntimeError, AssertionError) as error:  # A build without CUDA asserts.
        reason = str(error).strip().partition("\n")[0]
        version = re.search(r"\d+(\.\d+)+", _DRIVER.read_text()) if _DRIVER.exists() else None
        driver = f"the NVIDIA driver {version[0]}" if version else "no NVIDIA driver"
        build = f"for CUDA {torch.version.cuda}" if torch.version.cuda else "without CUDA"
        if "out of memory" not in reason:  # Other work may be filling it for a moment.
            raise TreeplanError(
                f"torch cannot use the GPU of {socket.gethostname()}. The node has {driver}, "
                f"and torch {torch.__version__} is built {build}. It says: {reason}",
                f"Give the node a driver and a build of torch that fit each other, or {way_out}.",
            ) from None
