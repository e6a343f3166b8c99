"""Last night's output: finding it, and carrying its unchanged rows over."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from treeplan import storage
from treeplan.contracts.generate import GenerateJob
from treeplan.contracts.manifest import Manifest, OutputFile
from treeplan.errors import UsageError
from treeplan.pipelines.nightly.fingerprints import Fingerprints, concatenate, has_id
from treeplan.pipelines.nightly.folder import Folder, is_committed, overwritten, read_manifest
from treeplan.pipelines.nightly.ledger import Ledger
from treeplan.pipelines.nightly.parts import decode
from treeplan.pipelines.overlap import refuse_reading_from
from treeplan.pipelines.progress import say

_DATE = r"\d{4}-\d\d-\d\d"
_CARRIED_ROWS = 50_000
"""Files are merged up to this size as they are carried, so that small ones do not pile up over the nights."""


@dataclass(frozen=True)
class Previous:
    url: str
    manifest: Manifest

    @classmethod
    def find(cls, job: GenerateJob) -> "Previous | None":
        if job.previous != "latest":
            return cls.open(storage.absolute(job.previous)) if job.previous else None
        dated = _cut_at_dates(job)
        if not dated:
            say("--output holds no date, so --previous latest has no earlier night to find. Nothing is carried over.")
        elif url := _latest(*dated):
            refuse_reading_from(overwritten(storage.absolute(job.output)), [url])  # It may be a link.
            say(f"The previous night is {url}.")
            return cls.open(url)
        else:
            say("No earlier night is committed, so nothing is carried over.")
        return None

    @classmethod
    def open(cls, url: str) -> "Previous":
        if not is_committed(url):
            raise UsageError(
                f"--previous {url} is not a committed output: it is missing, unfinished or a trial.",
                "Name a folder that has _SUCCESS, or use --previous latest.",
            )
        previous = cls(url, read_manifest(url))
        entries = storage.listing(url)
        for file in previous.manifest.files:
            if entries.get(file.name, {}).get("size") != file.size:
                raise _damaged(storage.join(url, file.name))
        return previous

    def bundles(self) -> list[list[OutputFile]]:
        """Its files, in groups that become one file each."""
        bundles: list[list[OutputFile]] = []
        room = -1
        for file in sorted(self.manifest.files, key=lambda file: -file.rows):
            if file.rows > room:
                bundles.append([])
                room = _CARRIED_ROWS
            bundles[-1].append(file)
            room -= file.rows
        return bundles


class Carried(NamedTuple):
    name: str | None
    fingerprints: Fingerprints
    removed: pa.Table
    """The ids that the input no longer has."""
    rows_read: int


def _cut_at_dates(job: GenerateJob) -> tuple[list[str], str] | None:
    """The output cut at each {date}, or else at the last date written out in it, and that date."""
    marked = storage.absolute(storage.expand(job.output_template, datetime.date.min))
    if "{date}" in job.output_template:
        return marked.split(datetime.date.min.isoformat()), job.date.isoformat()
    written = re.fullmatch(f"(.*)({_DATE})(.*)", marked)
    return ([written[1], written[3]], written[2]) if written else None


def _latest(parts: Sequence[str], date: str) -> str | None:
    """The committed sibling with the greatest date before `date`."""
    parent, _, prefix = parts[0].rpartition("/")
    pattern = re.compile(f"{re.escape(prefix)}({_DATE})")
    dates = {match[1] for name in storage.listing(parent or "/") if (match := pattern.match(name)) and match[1] < date}
    return next(filter(is_committed, (earlier.join(parts) for earlier in sorted(dates, reverse=True))), None)


def carry(files: list[OutputFile], url: str, ledger: Ledger, folder: Folder) -> Carried:
    """Stage the rows of these files that the ledger lacks. They stay in Arrow throughout."""
    kept, taken, removed = [], [], []
    for file in files:
        decoded = decode(storage.read_bytes(storage.join(url, file.name)))
        if not decoded or len(decoded[0]) != file.rows:
            raise _damaged(storage.join(url, file.name))
        table, fingerprints = decoded
        wanted = ledger.lacks(fingerprints) & pc.not_equal(table["status"], "rejected").to_numpy()
        kept.append(table.filter(wanted))
        taken.append(fingerprints[wanted])
        gone = ~wanted
        gone[gone] = ~has_id(ledger.ordered, fingerprints[gone])
        removed.append(table.select(["id"]).filter(gone))
    rows = pa.concat_tables(kept)
    name = folder.stage(rows, carried=True) if len(rows) else None
    return Carried(name, concatenate(taken), pa.concat_tables(removed), sum(file.rows for file in files))


def _damaged(url: str) -> UsageError:
    return UsageError(
        f"{url}, a file of the previous output, is missing or damaged.",
        "Restore it, or name an earlier night with --previous, or describe everything anew without --previous.",
    )
