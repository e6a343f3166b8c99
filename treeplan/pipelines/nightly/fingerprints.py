"""A row's fingerprint, and sets of them at 16 bytes a row.

The first 8 bytes hash the typed id alone, so sorted fingerprints also show repeated and removed ids. The other 8 hash
everything else that shapes the row. Outputs store them: any change here regenerates every user's text.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from hashlib import blake2b
from itertools import chain

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from treeplan.inference.rows import BEHAVIOUR_VERSION
from treeplan.records.infobox import Record, Rejection, canonical_key
from treeplan.settings import SearchSettings, Steering

Fingerprints = NDArray[np.bytes_]
Mask = NDArray[np.bool_]

_WHOLE, _ID_HALF = np.dtype("S16"), np.dtype("S8")
_SEPARATOR = "\ud800"  # No record holds a lone surrogate, so no two records join into the same string.


@dataclass(frozen=True)
class Recipe:
    """What shapes a row besides its id and its record."""

    known_keys: frozenset[str]
    digest: bytes

    @classmethod
    def of(cls, model_id: str, known_keys: frozenset[str], steering: Steering, search: SearchSettings) -> "Recipe":
        parts = {
            "behaviour": BEHAVIOUR_VERSION,
            "model": model_id,
            "order": [canonical_key(key) for key in steering.order],
            "require": None if steering.require is None else sorted(set(map(canonical_key, steering.require))),
            "drop_keys": sorted(set(map(canonical_key, steering.drop_keys))),
            "search": asdict(search),
        }
        return cls(known_keys, blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).digest())

    def fingerprint(self, ids: Sequence[str | int], records: Sequence[Record | Rejection]) -> Fingerprints:
        keys = {key for record in records if not isinstance(record, Rejection) for key, _ in record}
        unknown = {key for key in keys if canonical_key(key) not in self.known_keys}
        halves = []
        for id, record in zip(ids, records, strict=True):
            if isinstance(record, Rejection):
                content = f"{_SEPARATOR}{record.issue}"
            else:
                known = [attribute for attribute in record if attribute[0] not in unknown] if unknown else record
                content = _SEPARATOR.join(chain.from_iterable(sorted(known)))
            typed = f"s{id}" if isinstance(id, str) else f"i{id}"
            whole = self.digest + f"{typed}{_SEPARATOR}{content}".encode(errors="surrogatepass")
            halves.append(blake2b(typed.encode(), digest_size=8).digest() + blake2b(whole, digest_size=8).digest())
        return np.frombuffer(b"".join(halves), _WHOLE)


def concatenate(arrays: Sequence[Fingerprints]) -> Fingerprints:
    return np.concatenate([np.empty(0, _WHOLE), *arrays])


def to_text(fingerprints: Fingerprints) -> list[str]:
    return fingerprints.tobytes().hex(" ", _WHOLE.itemsize).split()


def from_text(column: pa.ChunkedArray) -> Fingerprints:
    """Raises ValueError unless every cell is a fingerprint."""
    cells = column.to_pylist()
    if column.null_count or set(map(len, cells)) - {2 * _WHOLE.itemsize}:
        raise ValueError("not a fingerprint")
    return np.frombuffer(bytes.fromhex("".join(cells)), _WHOLE)


def locate(ordered: Fingerprints, sought: Fingerprints) -> tuple[NDArray[np.intp], Mask]:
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
    places, _ = locate(ordered, ids.astype(_WHOLE))  # Padded with zeros, an id sorts just before its fingerprints.
    return ordered[places].astype(_ID_HALF) == ids


def sharing_an_id(ordered: Fingerprints) -> Fingerprints:
    """Those whose id hashes like a neighbour's."""
    ids = ordered.view(np.uint64)[::2]
    return ordered[1:][ids[1:] == ids[:-1]]
