"""The previous night: find it, and carry its unchanged rows."""

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan import storage
from treeplan.contracts.fingerprints import from_text
from treeplan.contracts.generate import GenerateJob
from treeplan.contracts.manifest import OutputFile
from treeplan.contracts.output import output_schema, rows_of
from treeplan.contracts.stored import StoredOutput, is_committed, read_manifest
from treeplan.errors import UsageError
from treeplan.pipelines.generate.changes import published
from treeplan.pipelines.generate.commit import OutputFolder, overwritten
from treeplan.pipelines.generate.keep import KEPT, hand_over
from treeplan.pipelines.generate.ledger import Ledger, locate_ids
from treeplan.pipelines.preflight import refuse_reading_from
from treeplan.pipelines.progress import say

_DATE = r"\d{4}-\d\d-\d\d"
_CARRIED_ROWS = 50_000
"""Files are merged up to this size as they are carried, so that small ones do not pile up over the nights."""


class Previous(StoredOutput):
    """A committed output to carry rows from."""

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
                raise previous.damaged(file, "it is missing, or not of the size that its manifest lists")
        return previous

    def read(self, file: OutputFile) -> tuple[pa.Table, np.ndarray]:
        """A file's rows and their fingerprints."""
        table = pa.concat_tables(self.batches_of(file))
        if table.schema not in (output_schema(kind, self.manifest.outputs) for kind in (pa.string(), pa.int64())):
            raise self.damaged(file, "it has other columns than an output")
        try:
            return table, from_text(table["fingerprint"])
        except ValueError:
            raise self.damaged(file, "a row has no fingerprint") from None

    def damaged(self, file: OutputFile, cause: str) -> UsageError:
        return UsageError(
            f"{storage.join(self.url, file.name)}, a file of the previous output, is damaged: {cause}.",
            "Restore it, or name an earlier night with --previous, or describe everything anew without --previous.",
        )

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


def carry(
    files: list[OutputFile], previous: Previous, ledger: Ledger, folder: OutputFolder, splits: np.ndarray | None
) -> dict[str, Any]:
    """Stage the rows of these files that the ledger lacks. Report them, the ids that are gone, and the other texts.

    With --keep-text, `splits` has the split of each of the ledger's rows, and the other texts are handed over.
    """
    tables, of_each_file = zip(*map(previous.read, files), strict=True)
    table, fingerprints = pa.concat_tables(tables), np.concatenate(of_each_file)
    wanted = ledger.lacks(fingerprints) & pc.not_equal(table["status"], "rejected").to_numpy()
    if splits is None:  # A text outside the phrasebook's promise lasts only while it is asked for.
        wanted &= pc.not_equal(table["source"].fill_null(""), KEPT).to_numpy()
    others = np.flatnonzero(~wanted)
    places, stays = locate_ids(ledger.ordered, fingerprints[others])
    rest = table.filter(~wanted)
    changing, outputs = rest.filter(stays), previous.manifest.output_names
    return {
        "name": folder.stage(table.filter(wanted), carried=True) if wanted.any() else "",
        "fingerprints": fingerprints[wanted].tobytes(),
        "removed": rest["id"].filter(~stays).combine_chunks(),
        "rows_read": len(table),
        "published": {output: published(rows_of(changing, output), fingerprints[others[stays]]) for output in outputs},
        "handovers": pa.array([]) if splits is None else hand_over(changing, outputs, splits[places[stays]], folder),
    }
