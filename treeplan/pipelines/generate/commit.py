"""The output folder: who owns it, the parts (Parquet files) that are staged in it, and the commit.

Storage has no locks, and a run may stand still between seeing that it owns the folder and acting on it. So a file
reaches the folder only by a move out of `_staging`, and a newer run first takes away all that an older one could move
or delete: it removes the pending files, and gives the parts new names. A run deletes only what it listed before it last
saw that it owns the folder, which cannot be a newer run's, or what runs left in a committed folder.
"""

import datetime
import json
import re
import uuid
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from treeplan import storage
from treeplan.contracts.fingerprints import from_text
from treeplan.contracts.manifest import Manifest
from treeplan.contracts.stored import MANIFEST, SUCCESS, StoredOutput, is_committed
from treeplan.errors import TreeplanError, UsageError
from treeplan.pipelines.generate.changes import feed_name

_RUN_ID = r"\d{8}T\d{6}Z-[0-9a-f]{8}"
_PART = re.compile(rf"(?P<kind>carried|generated)-{_RUN_ID}-(?P<first>\w+)\.parquet")
_FOOTER = b"treeplan.device", b"treeplan.keeps", b"treeplan.writer"
_STAGING, _META, _REMOVED = "_staging", "_meta", "_meta/removed.parquet"
_NAMED_FEED = re.compile(feed_name(r"\w+"))
_OWNER = f"{_STAGING}/_owner.json"
_PENDING = re.compile(rf"_{_RUN_ID}\.pending")
_HANDOVER = rf"_{_RUN_ID}-\w+\.handover"
_WRITTEN_BY_A_RUN = re.compile(rf"\.?({_PART.pattern}|{_PENDING.pattern}|{_HANDOVER}|_owner\.json)(\.\w+\.partial)?")
_MOVERS = 16


def read_output(url: str, columns: list[str] | None = None) -> pa.Table:
    """All rows of a finished folder that fits in memory."""
    return pa.concat_tables(StoredOutput.open(url).batches(columns))


def find_parts(url: str) -> dict[str, str]:
    """The URL of each part by its name. A trial or an interrupted commit leaves some outside `_staging`."""
    places = storage.join(url, _STAGING), url  # In the order of a commit's moves, so that none is missed on its way.
    return {name: storage.join(at, name) for at in places for name in storage.listing(at) if _PART.fullmatch(name)}


def refuse_other_data(url: str) -> None:
    for name, entry in storage.listing(url).items():
        is_data = name.endswith(".parquet") or entry["type"] == "directory"
        if is_data and not name.startswith(("_", ".")) and not _PART.fullmatch(name):
            raise UsageError(
                f"{url} already holds {name}, which readers would take for part of the output.",
                "Give --output a folder of its own, such as one that ends in dt={date}.",
            )


def overwritten(url: str) -> list[str]:
    """Where a run on this folder deletes, moves or replaces files."""
    names = _STAGING, _META, MANIFEST, SUCCESS
    return [*(storage.join(url, name) for name in names), *find_parts(url).values()]


def clear_staging(url: str) -> None:
    """Delete what runs left in `_staging`, once the folder is committed. Until then it may be a newer run's."""
    if not is_committed(url):
        return
    staging = storage.join(url, _STAGING)
    for name in filter(_WRITTEN_BY_A_RUN.fullmatch, storage.listing(staging)):
        storage.remove(storage.join(staging, name), TreeplanError)
    fs, path = storage.resolve(staging)
    if not fs.async_impl:  # Object stores have no folders.
        with suppress(OSError):  # It may hold files of others.
            fs.rmdir(path)


@dataclass(frozen=True)
class OutputFolder:
    """One run's hold on an uncommitted folder. Every change first checks that no newer run has taken it."""

    url: str
    run_id: str
    keeps: str = ""
    """The run whose texts are kept, if any. Fingerprints do not show it, so each part's footer does."""

    @classmethod
    def claim(cls, url: str, *, trial: bool, keeps: str = "") -> "OutputFolder":
        """Take the folder from whichever run had it, without waiting."""
        folder = cls(url, f"{datetime.datetime.now(datetime.UTC):%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:8]}", keeps)
        refuse_other_data(url)
        if trial and folder._owner().get("trial") is False and find_parts(url):
            raise UsageError(
                f"{url} holds the work of an unfinished run, which a trial would drop.",
                "Give the trial another --output, or leave out --limit to finish that run.",
            )
        storage.write_json(folder._at(_OWNER), {"run_id": folder.run_id, "trial": trial})
        if pending := list(filter(_PENDING.fullmatch, storage.listing(folder._at(_STAGING)))):
            folder._remove_all([folder._at(_STAGING, name) for name in pending])
        return folder

    def check_owner(self) -> None:
        owner = self._owner().get("run_id")
        if is_committed(self.url) or owner not in (self.run_id, None):
            raise TreeplanError(
                f"Another run has taken over {self.url}, so this one stops without committing.",
                "Nothing is lost. Let that run finish, and start one run at a time on a folder.",
            )
        if owner is None:
            raise TreeplanError(
                f"{self._at(_OWNER)} is gone, or a worker cannot see it.",
                "Use storage that every node can reach, leave the folder alone during a run, and run again.",
            )

    def stage(self, table: pa.Table, *, carried: bool, device: str = "") -> str:
        """Write a part, and return its name. That comes from its first row, so a retried task replaces its file."""
        first = table["fingerprint"][0].as_py() if len(table) else "empty"
        name = f"{'carried' if carried else 'generated'}-{self.run_id}-{first}.parquet"
        content = _encode(table, (device, self.keeps, self.run_id))
        self.check_owner()
        storage.write_bytes(self._at(_STAGING, name), content)
        return name

    def stage_handover(self, first: str, content: bytes) -> str:
        """Write a file that only this run reads, and return its URL."""
        self.check_owner()
        storage.write_bytes(url := self._at(_STAGING, f"_{self.run_id}-{first}.handover"), content)
        return url

    def adopt(self) -> None:
        """Bring the parts that earlier runs left into `_staging`, under this run's names."""
        own = rf"\g<kind>-{self.run_id}-\g<first>.parquet"
        moves = {self._at(_STAGING, _PART.sub(own, name)): url for name, url in find_parts(self.url).items()}
        self._move_all(moves, missing_ok=True)

    def keep_only(self, names: Collection[str]) -> None:
        kept = set(names)
        self._remove_all([url for name, url in find_parts(self.url).items() if name not in kept])

    def commit(self, manifest: Manifest, removed: pa.Table, changed: Mapping[str, pa.Table]) -> None:
        """Any step may be the last before a crash: the next run adopts the parts from either place."""
        names = [file.name for file in manifest.files]
        self.keep_only(names)
        self._move_all({self._at(name): self._at(_STAGING, name) for name in names})
        sizes = {name: entry["size"] for name, entry in storage.listing(self.url).items() if _PART.fullmatch(name)}
        if sizes != {file.name: file.size for file in manifest.files}:
            raise TreeplanError(f"The files in {self.url} changed during the commit.", "Run the same command again.")
        self._publish(_REMOVED, _encode(removed))
        # A trial or an interrupted commit may have had other outputs.
        left = [f"{_META}/{name}" for name in storage.listing(self._at(_META))]
        if feeds := list(filter(_NAMED_FEED.fullmatch, left)):
            self._remove_all([self._at(name) for name in feeds])
        for output, feed in changed.items():
            self._publish(feed_name(output), _encode(feed))
        self._publish(MANIFEST, manifest.model_dump_json(indent=2).encode())
        if manifest.settings.limit is None:
            self._publish(SUCCESS, b"")
        clear_staging(self.url)

    def _publish(self, name: str, content: bytes) -> None:
        pending = self._at(_STAGING, f"_{self.run_id}.pending")
        storage.write_bytes(pending, content)
        self._move_all({self._at(name): pending})

    def _move_all(self, moves: dict[str, str], *, missing_ok: bool = False) -> None:
        """Move `moves[url]` to each `url`."""
        excused = [FileNotFoundError] if missing_ok else []

        def move(target: str) -> None:
            with storage.reaching(target, "write", TreeplanError), suppress(*excused):
                storage.move(moves[target], target)

        self.check_owner()
        with ThreadPoolExecutor(_MOVERS) as threads:
            list(threads.map(move, moves))

    def _owner(self) -> dict[str, object]:
        url = self._at(_OWNER)
        if not storage.exists(url):
            return {}
        content = storage.read_bytes(url)
        try:
            return dict(json.loads(content))
        except (ValueError, TypeError):
            return {}

    def _remove_all(self, urls: list[str]) -> None:
        self.check_owner()
        for url in urls:
            storage.remove(url, TreeplanError)

    def _at(self, *names: str) -> str:
        return storage.join(self.url, *names)


def _encode(table: pa.Table, footer: tuple[str, ...] = ()) -> bytes:
    """`footer` has the values of `_FOOTER`, for the run that resumes this one."""
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, table.schema, compression="zstd", write_page_checksum=True) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(dict(zip(_FOOTER, footer, strict=False)))
    return sink.getvalue().to_pybytes()


def read_part(url: str, schema: pa.Schema, folder: OutputFolder) -> tuple[pa.Table, np.ndarray, dict[str, Any]] | None:
    """A staged part's rows, fingerprints, size, device and writer. None if it is gone, torn or of another kind."""
    content = storage.read_bytes(url) if storage.exists(url) else b""
    try:
        parquet = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        table = parquet.read(use_threads=False)
        fingerprints = from_text(table["fingerprint"])
    except (pa.ArrowException, KeyError, OSError, ValueError):
        return None
    footer = parquet.metadata.metadata or {}
    device, keeps, writer = (footer.get(name, b"").decode(errors="replace") for name in _FOOTER)
    if table.schema != schema or keeps != folder.keeps:
        return None
    return table, fingerprints, {"size": len(content), "device": device, "writer": writer}
