"""What differs from the previous output: fingerprints, and the ledger of finished rows.

A fingerprint's first 8 bytes hash the typed id alone, so sorted fingerprints also show repeated and removed ids. The
other 8 hash everything else that decides the row. Outputs store them: any change here regenerates every user's text.
"""

import json
from dataclasses import asdict, dataclass
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from treeplan.contracts.manifest import ModelInfo, Settings
from treeplan.contracts.output import FINGERPRINT_DTYPE
from treeplan.paper.align.facts import MAX_COPIED
from treeplan.records.batch import Records
from treeplan.records.infobox import canonical_key

Fingerprints = NDArray[np.bytes_]
Mask = NDArray[np.bool_]

_BYTES = pa.large_binary()
_ID_HALF = np.dtype("S8")
_SEPARATOR = b"\xed\xa0\x80"  # No valid UTF-8 holds it, so no two records join into the same bytes.
_LONG = b"\xff"
"""Follows a value that is too long to copy. The first release copied it, and such a text must not be carried."""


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
    def of(cls, model: ModelInfo, settings: Settings) -> "Fingerprinter":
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
        parts |= {name: limit for name, limit in limits.items() if limit}  # The first release had neither.
        digest = blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).digest()
        return cls(frozenset(model.keys or ()), digest, model.wording == "phrases", model.has_kinds)

    def __call__(self, ids: pa.ChunkedArray, records: Records) -> Fingerprints:
        names, issues = _typed(ids), records.table["rejection"].cast(_BYTES)
        contents = pc.coalesce(_joined(_SEPARATOR, issues), self._contents(records))
        both = np.stack([digests(names), digests(_joined(self.digest, names, _SEPARATOR, contents))], axis=1)
        return from_bytes(both.tobytes())

    def _contents(self, records: Records) -> pa.Array:
        """Each row's known keys and values, sorted and joined."""
        owners, codes, key_of, value_of, labels, values = records.columns
        canonical, values = list(map(canonical_key, labels)), values.take(value_of)
        is_known = np.array([key in self.known_keys for key in canonical], bool)[key_of]
        keys = pa.array(labels, _BYTES).take(key_of)
        if self.keeps_order:
            ranks = pc.rank(pa.array(canonical, pa.string()), tiebreaker="dense").to_numpy()[key_of]
        else:
            ranks = np.argsort(
                pc.sort_indices(pa.table([keys, values], ["k", "v"]), [("k", "ascending"), ("v", "ascending")])
            )
        places = np.flatnonzero(is_known[codes] | self.minds_other_keys)
        places = places[np.argsort((owners << 32 | ranks.astype(np.int64)[codes])[places], kind="stable")]
        marked = _joined(
            values.cast(_BYTES), pc.if_else(pc.greater(pc.utf8_length(values), MAX_COPIED), _LONG, b"").cast(_BYTES)
        )
        spelled = _joined(keys, _SEPARATOR, pc.if_else(is_known, marked, pa.scalar(b"", _BYTES)))
        offsets = np.searchsorted(owners[places], np.arange(len(records) + 1))
        rows = pa.LargeListArray.from_arrays(offsets, spelled.take(codes[places]))
        return pc.binary_join(rows, pa.scalar(_SEPARATOR, _BYTES))


def _typed(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    return _joined(b"i" if pa.types.is_integer(ids.type) else b"s", ids.cast(pa.large_string()).cast(_BYTES))


def _joined(*parts: bytes | pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*(pa.scalar(p, _BYTES) if isinstance(p, bytes) else p for p in (*parts, b"")))


def digests(texts: pa.Array | pa.ChunkedArray) -> NDArray[np.uint64]:
    """Eight bytes for each. Arrow has no such kernel, and the first release's outputs fix the function."""
    cells = texts.cast(_BYTES).to_numpy(zero_copy_only=False).tolist()
    return np.frombuffer(b"".join([blake2b(cell, digest_size=8).digest() for cell in cells]), np.uint64)


def id_digests(ids: pa.ChunkedArray) -> NDArray[np.uint64]:
    return digests(_typed(ids))


def halves(fingerprints: Fingerprints) -> NDArray[np.uint64]:
    """A view with two columns: the id's digest, and that of all else."""
    return fingerprints.view(np.uint64).reshape(-1, 2)


def from_bytes(content: bytes) -> Fingerprints:
    return np.frombuffer(content, FINGERPRINT_DTYPE)


def to_text(fingerprints: Fingerprints) -> pa.Array:
    digits = pa.py_buffer(fingerprints.tobytes().hex().encode())
    offsets = np.arange(len(fingerprints) + 1, dtype=np.int32) * 2 * FINGERPRINT_DTYPE.itemsize
    return pa.StringArray.from_buffers(len(fingerprints), pa.py_buffer(offsets), digits)


def locate(ordered: np.ndarray, sought: np.ndarray) -> tuple[NDArray[np.intp], Mask]:
    """Where each of `sought` stands in `ordered`, and whether it is there at all."""
    if not len(ordered):
        return np.zeros(len(sought), np.intp), np.zeros(len(sought), bool)
    places = np.searchsorted(ordered, sought).clip(max=len(ordered) - 1)
    return places, ordered[places] == sought


def locate_ids(ordered: Fingerprints, sought: Fingerprints) -> tuple[NDArray[np.intp], Mask]:
    """The same for the id of each of `sought`, with whatever record."""
    ids = sought.astype(_ID_HALF)
    places, found = locate(
        ordered, ids.astype(ordered.dtype)
    )  # Padded with zeros, an id sorts before its fingerprints.
    return places, ordered[places].astype(_ID_HALF) == ids if len(ordered) else found


def has_id(ordered: Fingerprints, sought: Fingerprints) -> Mask:
    return locate_ids(ordered, sought)[1]


def sharing_an_id(ordered: Fingerprints) -> Fingerprints:
    """Those whose id hashes like a neighbour's."""
    ids = ordered.view(np.uint64)[::2]
    return ordered[1:][ids[1:] == ids[:-1]]


class Ledger:
    """Every fingerprint of the input, sorted, and a tick for each that an admitted file holds."""

    def __init__(self, ordered: Fingerprints) -> None:
        self.ordered, self._heads = ordered, _heads(ordered)
        self.ticked = np.zeros(len(ordered), bool)
        self.names: list[str] = []

    @property
    def done(self) -> int:
        return int(self.ticked.sum())

    def admit(self, name: str, fingerprints: Fingerprints) -> bool:
        """Tick a file's rows, unless one of them is foreign, or repeated in it or in an admitted file."""
        places, found = self._locate(fingerprints)
        if not found.all() or self.ticked[places].any() or not np.diff(np.sort(places)).all():
            return False
        self.ticked[places] = True
        self.names.append(name)
        return True

    def lacks(self, fingerprints: Fingerprints) -> Mask:
        """Which of these are the input's, and in no file yet."""
        places, found = self._locate(fingerprints)
        found[found] = ~self.ticked[places[found]]
        return found

    def _locate(self, sought: Fingerprints) -> tuple[NDArray[np.intp], Mask]:
        """As `locate`. Numbers in order are found several times as fast as bytes, so the first four are tried first."""
        order = np.argsort(heads := _heads(sought))
        places, found = np.empty(len(sought), np.intp), np.empty(len(sought), bool)
        places[order], found[order] = locate(self._heads, heads[order])
        found[found] = self.ordered[places[found]] == sought[found]
        missed = np.flatnonzero(~found)
        places[missed], found[missed] = locate(self.ordered, sought[missed])
        return places, found


def _heads(fingerprints: Fingerprints) -> NDArray[np.uint32]:
    return np.ascontiguousarray(fingerprints).view(">u4")[::4].astype(np.uint32)
