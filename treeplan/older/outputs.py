"""Outputs of formats 1 and 2.

Their fingerprints begin with the id's digest as today's do. The rest differs, so none of their rows is carried.
"""

import json
from dataclasses import asdict, dataclass
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.records.batch import Records
from treeplan.records.infobox import Record, Rejection, canonical_key, flat

if TYPE_CHECKING:
    from treeplan.contracts.manifest import Manifest

_SEPARATOR = b"\xed\xa0\x80"
_LONG_VALUE = 1000
"""A longer value is followed by a byte that format 1 lacks, so that a text which copied one is never kept."""


def with_source(rows: pa.Table) -> pa.Table:
    """Rows of format 1, in which the network wrote every text."""
    return rows.append_column("source", pc.if_else(pc.equal(rows["status"], "rejected"), None, "model"))


def known_keys(manifest: "Manifest", likely: frozenset[str]) -> frozenset[str]:
    """The keys of a night's model. Format 1 names only those that its input had, so the `likely` ones fill it up."""
    if manifest.model.keys is not None:
        return frozenset(manifest.model.keys)
    known, unknown = (
        set(map(canonical_key, keys)) for keys in (manifest.key_counts.known, manifest.key_counts.unknown)
    )
    return (likely - unknown) | known


def count_overrides(manifest: "Manifest") -> int:
    """Before format 3, a manifest counts overrides only by what became of them."""
    if manifest.counts.overrides is not None:
        return manifest.counts.overrides
    return manifest.sources.get("override", 0) + manifest.counts.stale_overrides + manifest.unknown_overrides


@dataclass(frozen=True)
class OlderFingerprinter:
    """Tells whether a record is still the one that such an output was written from."""

    manifest: "Manifest"
    keys: frozenset[str]

    def __call__(self, ids: pa.ChunkedArray, records: Records) -> np.ndarray:
        settings, kind, digests = self._settings_digest(), "i" if pa.types.is_integer(ids.type) else "s", []
        for id, record in zip(ids.to_pylist(), records, strict=True):
            typed_id = f"{kind}{id}".encode()
            whole = settings + typed_id + _SEPARATOR + self._contents(record)
            digests += [blake2b(typed_id, digest_size=8).digest(), blake2b(whole, digest_size=8).digest()]
        return np.frombuffer(b"".join(digests), "S16")

    def _contents(self, record: Record | Rejection) -> bytes:
        if isinstance(record, Rejection):
            return _SEPARATOR + record.issue.encode()
        model, parts = self.manifest.model, []
        ordered = sorted(
            map(flat, record), key=lambda pair: canonical_key(pair[0]) if model.wording == "phrases" else pair
        )
        for label, value in ordered:
            if canonical_key(label) in self.keys:
                parts += [label.encode(), value.encode() + (b"\xff" if len(value) > _LONG_VALUE else b"")]
            elif model.has_kinds:
                parts += [label.encode(), b""]
        return _SEPARATOR.join(parts)

    def _settings_digest(self) -> bytes:
        model, settings = self.manifest.model, self.manifest.settings
        steering = settings.steering
        parts = {
            "behaviour": model.behaviour_version,
            "model": model.model_id + (settings.phrases or ""),
            "order": [canonical_key(key) for key in steering.order],
            "require": None if steering.require is None else sorted(set(map(canonical_key, steering.require))),
            "drop_keys": sorted(set(map(canonical_key, steering.drop_keys))),
            "search": asdict(settings.search),
        }
        limits = {"max_chars": steering.max_chars, "ban": sorted({words.casefold() for words in steering.ban})}
        parts |= {name: limit for name, limit in limits.items() if limit}
        return blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).digest()
