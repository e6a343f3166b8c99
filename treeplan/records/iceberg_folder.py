"""Which metadata file in an Iceberg table's folder is the current one, where no catalog is there to say."""

import json
import re
import zlib
from concurrent.futures import ThreadPoolExecutor

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.records.iceberg import decoding, unpacked

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_ENDING = r"(?:\.gz)?\.metadata\.json(?:\.gz)?"
_BY_CATALOG = re.compile(rf"(\d+)-{_UUID}{_ENDING}")
"""A catalog's writer makes this file first, and then commits it in the catalog."""
_BY_RENAME = re.compile(rf"v(\d+){_ENDING}")
"""With no catalog, a writer commits by renaming its draft to this."""
_DRAFT = re.compile(rf"{_UUID}{_ENDING}")
_HEAD_BYTES = 4096


def current_metadata(folder: str) -> str:
    """The file with the highest number, unless anything else in the folder speaks against it."""
    entries = storage.listing(folder)
    names = [name for name in entries if name.endswith((".metadata.json", ".metadata.json.gz")) and name[0] != "."]
    if any(map(_BY_RENAME.fullmatch, names)):
        names = [name for name in names if not _DRAFT.fullmatch(name)]
    if not names:
        raise _doubt(folder, "it has only hidden ones")
    newest = max(names, key=_number)
    url = storage.join(folder, newest)
    with decoding(url):
        metadata = json.loads(unpacked(storage.read_bytes(url)))
        ancestors = {entry["metadata-file"].rpartition("/")[2] for entry in metadata.get("metadata-log") or ()}
        table, written = metadata.get("table-uuid"), metadata["last-updated-ms"]

    # The file lists only its latest ancestors. Every other file must be an earlier state of the same table.
    others = [name for name in names if name != newest and name not in ancestors]
    for name in others:
        if _number(name) in (-1, _number(newest)):
            raise _doubt(folder, f"it has both {newest} and {name}")
    with ThreadPoolExecutor(16) as pool:
        origins = list(pool.map(_origin, (storage.join(folder, name) for name in others)))
    for name, (its_table, its_time) in zip(others, origins, strict=True):
        if its_table != table:
            raise _doubt(folder, f"{newest} and {name} belong to different tables")
        if its_time > written:
            raise _doubt(folder, f"{name} was written after {newest}")

    if "version-hint.text" in entries and not _BY_RENAME.fullmatch(newest):  # After a rename, the hint may lag.
        hint = storage.read_bytes(storage.join(folder, "version-hint.text")).decode(errors="replace").strip()
        if not (int(hint) == _number(newest) if hint.isdecimal() else newest.startswith(hint)):
            raise _doubt(folder, f"version-hint.text does not name {newest}")
    return url


def _number(name: str) -> int:
    """-1 for a file that has none."""
    match = _BY_CATALOG.fullmatch(name) or _BY_RENAME.fullmatch(name)
    return int(match[1]) if match else -1


def _origin(url: str) -> tuple[str | None, int]:
    """A file's table and time. Writers put both first, which spares reading thousands of large files whole."""
    fs, path = storage.resolve(url)
    with decoding(url):
        with storage.reaching(url):
            head = fs.cat_file(path, 0, _HEAD_BYTES)
        if head.startswith(b"\x1f\x8b"):
            head = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(head)
        table = re.search(rb'"table-uuid"\s*:\s*"([^"]+)"', head)
        time = re.search(rb'"last-updated-ms"\s*:\s*(\d+)\D', head)
        if table and time:
            return table[1].decode(), int(time[1])
        metadata = json.loads(unpacked(storage.read_bytes(url)))
        return metadata.get("table-uuid"), metadata["last-updated-ms"]


def _doubt(folder: str, reason: str) -> UsageError:
    return UsageError(
        f"The current metadata file in {folder} cannot be told: {reason}.",
        "Name the table through its catalog, as iceberg://CATALOG/NAMESPACE.TABLE, or give that file as the input.",
    )
