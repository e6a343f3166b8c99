"""Refuse storage that would lose a job's work: a folder that Ray deletes, or one that the workers cannot see."""

import os
import uuid
from collections.abc import Sequence

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.pipelines.placement import Placement

_SHARE = "Use storage that every node can reach: a URL such as s3://bucket/folder, or a shared mount."


def lasting_output(url: str) -> str:
    """The output as an absolute path or URL. Needs no cluster."""
    output = storage.absolute(url)
    if storage.is_local(output) and "/runtime_resources/working_dir_files/" in os.path.realpath(output):
        raise UsageError(
            f"The output {url} lies in the copy that --working-dir made, and Ray deletes that copy.",
            "Give an absolute path, or a URL.",
        )
    return output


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
                raise UsageError(f"On the node {host}: {fault}", _SHARE)
    finally:
        _remove(probe)


def _visit(read: list[str], probe: str) -> str | None:
    """What is wrong on this node, if anything."""
    try:
        if missing := [url for url in read if not storage.exists(url)]:
            return f"{missing[0]} does not exist, though the driver sees it."
        if not storage.exists(probe):
            return f"{probe.rpartition('/')[0]} is not the folder that the driver sees."
        answer = f"{probe}-{uuid.uuid4().hex}"
        storage.write_bytes(answer, b"worker")
        _remove(answer)
    except UsageError as error:
        return error.cause
    return None


def _remove(url: str) -> None:
    fs, path = storage.resolve(url)
    with storage.reaching(url, "delete"):
        fs.rm_file(path)
