"""What differs from the previous output: fingerprints, the ledger of finished rows, and carrying the unchanged ones.

A fingerprint's first 8 bytes hash the typed id alone, so sorted fingerprints also show repeated and removed ids. The
other 8 hash everything else that decides the row. Outputs store them: any change here regenerates every user's text.
"""

import datetime
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from hashlib import blake2b
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from treeplan import storage
from treeplan.align.facts import MAX_COPIED
from treeplan.contracts.generate import GenerateJob
from treeplan.contracts.manifest import Manifest, OutputFile
from treeplan.contracts.output import FINGERPRINT_DTYPE
from treeplan.errors import UsageError
from treeplan.inference.card import ModelCard
from treeplan.inference.rows import BEHAVIOUR_VERSION
from treeplan.pipelines.generate.commit import OutputFolder, decode_part, is_committed, overwritten, read_manifest
from treeplan.pipelines.preflight import refuse_reading_from
from treeplan.pipelines.progress import say
from treeplan.records.batch import Records
from treeplan.records.infobox import canonical_key
from treeplan.settings import SearchSettings, Steering

Fingerprints = NDArray[np.bytes_]
Mask = NDArray[np.bool_]

_ID_HALF = np.dtype("S8")
_SEPARATOR = b"\xed\xa0\x80"  # No valid UTF-8 holds it, so no two records join into the same bytes.
_LONG = b"\xff"
"""Follows a value that is too long to copy. The first release copied it, and such a text must not be carried."""
_DATE = r"\d{4}-\d\d-\d\d"
_CARRIED_ROWS = 50_000
"""Files are merged up to this size as they are carried, so that small ones do not pile up over the nights."""


@dataclass(frozen=True)
class Fingerprinter:
    known_keys: frozenset[str]
    digest: bytes
    """Of what decides a row besides its id and its record."""
    keeps_order: bool = False
    """A phrasebook writes a list in the record's order."""
    minds_other_keys: bool = False
    """Where records are of several kinds, even an unknown key may rule a phrase out."""

    @classmethod
    def of(cls, card: ModelCard, steering: Steering, search: SearchSettings) -> "Fingerprinter":
        parts = {
            "behaviour": BEHAVIOUR_VERSION,
            "model": card.model_id + (card.edits_digest or ""),
            "order": [canonical_key(key) for key in steering.order],
            "require": None if steering.require is None else sorted(set(map(canonical_key, steering.require))),
            "drop_keys": sorted(set(map(canonical_key, steering.drop_keys))),
            "search": asdict(search),
        }
        digest = blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).digest()
        return cls(
            card.keys,
            digest,
            bool(card.book),
            bool(card.book and any(style.company for style in card.book.keys.values())),
        )

    def __call__(self, ids: pa.ChunkedArray, records: Records) -> Fingerprints:
        prefix, halves = b"i" if pa.types.is_integer(ids.type) else b"s", list[bytes]()
        names = ids.cast(pa.large_string()).cast(pa.large_binary()).to_pylist()
        for name, content, issue in zip(names, self._contents(records), records.rejections, strict=True):
            whole = self.digest + prefix + name + _SEPARATOR + (_SEPARATOR + issue.encode() if issue else content)
            halves += blake2b(prefix + name, digest_size=8).digest(), blake2b(whole, digest_size=8).digest()
        return from_bytes(b"".join(halves))

    def _contents(self, records: Records) -> list[bytes]:
        """Each row's known keys and values, sorted and joined."""
        owners, codes, distinct = records.coded
        keys = {key for key in dict(distinct) if canonical_key(key) in self.known_keys}
        order = [(canonical_key(key), "") for key, _ in distinct] if self.keeps_order else distinct
        ranks = {entry: rank for rank, entry in enumerate(sorted(set(order)))}
        rank = np.array(
            [
                ranks[entry] if key in keys or self.minds_other_keys else -1
                for entry, (key, _) in zip(order, distinct, strict=True)
            ],
            int,
        )[codes]
        places = np.flatnonzero(rank >= 0)
        places = places[np.argsort((owners << 32 | rank)[places], kind="stable")]
        owners, codes = owners[places], codes[places]
        spelled = [
            key.encode() + _SEPARATOR + (value.encode() + _LONG * (len(value) > MAX_COPIED)) * (key in keys)
            for key, value in distinct
        ]
        offsets = np.searchsorted(owners, np.arange(len(records) + 1))
        rows = pa.LargeListArray.from_arrays(offsets, pa.array(spelled, pa.large_binary()).take(codes))
        return pc.binary_join(rows, pa.scalar(_SEPARATOR, pa.large_binary())).to_pylist()


def from_bytes(content: bytes) -> Fingerprints:
    return np.frombuffer(content, FINGERPRINT_DTYPE)


def to_text(fingerprints: Fingerprints) -> list[str]:
    return fingerprints.tobytes().hex(" ", FINGERPRINT_DTYPE.itemsize).split()


def _locate(ordered: Fingerprints, sought: Fingerprints) -> tuple[NDArray[np.intp], Mask]:
    """Where each of `sought` stands in `ordered`, and whether it is there at all."""
    if not len(ordered):
        return np.zeros(len(sought), np.intp), np.zeros(len(sought), bool)
    places = np.searchsorted(ordered, sought).clip(max=len(ordered) - 1)
    return places, ordered[places] == sought


def has_id(ordered: Fingerprints, sought: Fingerprints) -> Mask:
    """Whether `ordered` has the id of each of `sought`, with whatever record."""
    if not len(ordered):
        return np.zeros(len(sought), bool)
    ids = sought.astype(_ID_HALF)
    places, _ = _locate(ordered, ids.astype(ordered.dtype))  # Padded with zeros, an id sorts before its fingerprints.
    return ordered[places].astype(_ID_HALF) == ids


def sharing_an_id(ordered: Fingerprints) -> Fingerprints:
    """Those whose id hashes like a neighbour's."""
    ids = ordered.view(np.uint64)[::2]
    return ordered[1:][ids[1:] == ids[:-1]]


class Ledger:
    """Every fingerprint of the input, sorted, and a tick for each that an admitted file holds."""

    def __init__(self, ordered: Fingerprints) -> None:
        self.ordered = ordered
        self.ticked = np.zeros(len(ordered), bool)
        self.names: list[str] = []

    @property
    def done(self) -> int:
        return int(self.ticked.sum())

    def admit(self, name: str, fingerprints: Fingerprints) -> bool:
        """Tick a file's rows, unless one of them is foreign, or repeated in it or in an admitted file."""
        places, found = _locate(self.ordered, np.sort(fingerprints))
        if not found.all() or self.ticked[places].any() or (places[1:] == places[:-1]).any():
            return False
        self.ticked[places] = True
        self.names.append(name)
        return True

    def lacks(self, fingerprints: Fingerprints) -> Mask:
        """Which of these are the input's, and in no file yet."""
        places, found = _locate(self.ordered, fingerprints)
        found[found] = ~self.ticked[places[found]]
        return found


@dataclass(frozen=True)
class Previous:
    """A committed output to carry rows from."""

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


def carry(files: list[OutputFile], url: str, ledger: Ledger, folder: OutputFolder) -> dict[str, Any]:
    """Stage the rows of these files that the ledger lacks, and report them with the ids that the input has lost."""
    kept, taken, removed = [], [], []
    for file in files:
        decoded = decode_part(storage.read_bytes(storage.join(url, file.name)))
        if not decoded or len(decoded[0]) != file.rows:
            raise _damaged(storage.join(url, file.name))
        table, fingerprints = decoded
        wanted = ledger.lacks(fingerprints) & pc.not_equal(table["status"], "rejected").to_numpy()
        kept.append(table.filter(wanted))
        taken.append(fingerprints[wanted])
        gone = ~wanted
        gone[gone] = ~has_id(ledger.ordered, fingerprints[gone])
        removed.append(table["id"].filter(gone).combine_chunks())
    rows = pa.concat_tables(kept)
    return {
        "name": folder.stage(rows, carried=True) if len(rows) else "",
        "fingerprints": np.concatenate(taken).tobytes(),
        "removed": pa.concat_arrays(removed),
        "rows_read": sum(file.rows for file in files),
    }


def _damaged(url: str) -> UsageError:
    return UsageError(
        f"{url}, a file of the previous output, is missing or damaged.",
        "Restore it, or name an earlier night with --previous, or describe everything anew without --previous.",
    )
