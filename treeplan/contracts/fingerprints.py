"""A row's fingerprint: 16 bytes that change when the row must be written again.

The first 8 hash the typed id alone, so sorted fingerprints also show repeated and removed ids. Every format of the
output shares them. The other 8 hash the settings, and what a text can depend on in the record.
"""

import json
from binascii import unhexlify
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from functools import lru_cache
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.util import hash_array

from treeplan.contracts.manifest import Dependencies, Manifest, ModelInfo, Settings
from treeplan.older.outputs import OlderFingerprinter, known_keys
from treeplan.phrases.watch import Watch
from treeplan.records.batch import Coded, Records
from treeplan.records.infobox import canonical_key

FINGERPRINT_DTYPE = np.dtype("S16")
"""A fingerprint in memory. The output spells it in hexadecimal."""
OVERRIDE_BITS = (1 << 32) - 1
"""Of its second half, those that an override changes. The others still tell whether the record is the same."""

Fingerprints = NDArray[np.bytes_]
Hashes = NDArray[np.uint64]
Fingerprinting = Callable[[pa.ChunkedArray, Records], Fingerprints]


@dataclass(frozen=True)
class Fingerprinter:
    dependencies: Dependencies
    settings_digest: int

    @classmethod
    def of(cls, model: ModelInfo, settings: Settings) -> "Fingerprinter":
        assert model.dependencies
        steering = settings.steering
        parts = [
            model.behaviour_version,
            model.model_id,
            settings.phrases,
            [canonical_key(key) for key in steering.order],
            None if steering.require is None else sorted(set(map(canonical_key, steering.require))),
            sorted(set(map(canonical_key, steering.drop_keys))),
            steering.max_chars,
            sorted({words.casefold() for words in steering.ban}),
            asdict(settings.search) if model.dependencies.search else None,
            *model.outputs,
        ]
        return cls(model.dependencies, int.from_bytes(blake2b(json.dumps(parts).encode(), digest_size=8).digest()))

    @classmethod
    def for_overrides(cls, model: Dependencies, more_keys: Iterable[str] = ()) -> "Fingerprinter":
        """An editor's text may also quote a key that the model only tests, or go by the order of a list."""
        values = sorted({*model.values, *model.presence, *more_keys})
        wider = model.model_copy(update={"values": values, "list_order": True})
        return cls(wider, int(digests(pa.array([wider.model_dump_json(exclude={"date"})]))[0]))

    def __call__(self, ids: pa.ChunkedArray, records: Records) -> Fingerprints:
        """A row's attributes are hashed apart and added up, so their order does not matter."""
        rejections = records.table["rejection"]
        sums = np.full(len(records), self.settings_digest, np.uint64)
        sums[np.asarray(rejections.is_valid())] += _hash_texts(rejections.drop_null())
        np.add.at(sums, *self._attribute_hashes(records.columns))
        for place, file in enumerate(self.dependencies.watches):
            # Odd weights, so that a result which flips in one file cannot cancel that of another.
            sums += _watch(file, self.dependencies.date)(records) * np.uint64(2 * place + 1)
        id_hashes = id_digests(ids)
        return from_bytes(np.stack([id_hashes, hash_array(sums ^ id_hashes)], axis=1).tobytes())

    def _attribute_hashes(self, coded: Coded) -> tuple[np.ndarray, Hashes]:
        """The row and the hash of each attribute that counts. Each distinct key and value is hashed once."""
        dependencies, keys = self.dependencies, pa.array(map(canonical_key, coded.keys), pa.string())
        by_value = _among(keys, dependencies.values)[coded.key_of]
        by_presence = _among(keys, dependencies.presence)[coded.key_of] | dependencies.other_keys
        hashes = _hash_texts(pa.array(coded.keys, pa.large_string()))[coded.key_of]
        hashes[by_value] = hash_array(hashes[by_value]) ^ _hash_texts(coded.values.take(coded.value_of[by_value]))

        counted = (by_value | by_presence)[coded.codes]
        owners, codes = coded.owners[counted], coded.codes[counted]
        key_numbers = keys.dictionary_encode().indices.to_numpy()[coded.key_of]
        order, starts, sizes = _lists(owners << 32 | key_numbers[codes])
        owners, codes = owners[order], codes[order]
        places = np.arange(len(codes)) - np.repeat(starts, sizes)

        # A key that holds only placeholders is absent. Among other values, a placeholder keeps its place in the list.
        has_value = np.logical_or.reduceat(~self._are_placeholders(coded, keys)[codes], starts)
        counted = np.repeat(has_value, sizes) & (by_value[codes] | (places == 0))
        placed = hashes[codes] + places.astype(np.uint64) if dependencies.list_order else hashes[codes]
        return owners[counted], hash_array(placed[counted])

    def _are_placeholders(self, coded: Coded, keys: pa.Array) -> NDArray[np.bool_]:
        """For each distinct attribute."""
        found, lowered = np.zeros(len(coded.key_of), bool), pc.utf8_lower(coded.values)
        for each in self.dependencies.placeholders:
            is_listed = _among(lowered, [value.lower() for value in each.values])
            found |= _among(keys, each.keys)[coded.key_of] & is_listed[coded.value_of]
        return found


_watch = lru_cache(maxsize=32)(Watch)


def fingerprinter_of(night: Manifest, likely_keys: frozenset[str]) -> Fingerprinting:
    """The one that a stored night used."""
    if night.model.dependencies:
        return Fingerprinter.of(night.model, night.settings)
    return OlderFingerprinter(night, known_keys(night, likely_keys))


def digests(texts: pa.Array | pa.ChunkedArray) -> Hashes:
    """Eight bytes for each text, which are the same in every release."""
    cells = texts.cast(pa.large_binary()).to_numpy(zero_copy_only=False).tolist()
    return np.frombuffer(b"".join([blake2b(cell, digest_size=8).digest() for cell in cells]), np.uint64)


def id_digests(ids: pa.ChunkedArray) -> Hashes:
    kind = "i" if pa.types.is_integer(ids.type) else "s"
    return digests(pc.binary_replace_slice(ids.cast(pa.large_string()), 0, 0, kind))


def halves(fingerprints: Fingerprints) -> Hashes:
    """A view with two columns: the id's digest, and that of all else."""
    return fingerprints.view(np.uint64).reshape(-1, 2)


def from_bytes(content: bytes) -> Fingerprints:
    return np.frombuffer(content, FINGERPRINT_DTYPE)


def to_text(fingerprints: Fingerprints) -> pa.Array:
    digits = pa.py_buffer(fingerprints.tobytes().hex().encode())
    offsets = np.arange(len(fingerprints) + 1, dtype=np.int32) * 2 * FINGERPRINT_DTYPE.itemsize
    return pa.StringArray.from_buffers(len(fingerprints), pa.py_buffer(offsets), digits)


def from_text(fingerprints: pa.ChunkedArray) -> Fingerprints:
    """Raises ValueError for a cell that is no fingerprint."""
    cells = fingerprints.fill_null("").combine_chunks().cast(pa.binary(2 * FINGERPRINT_DTYPE.itemsize))
    digits = cells.buffers()[1][: cells.type.byte_width * len(cells)] if len(cells) else b""
    return np.frombuffer(unhexlify(digits), FINGERPRINT_DTYPE)


def without_overrides(fingerprints: Fingerprints) -> Fingerprints:
    """Fingerprints that are equal for the same record and settings, whatever the row's overrides."""
    halves = fingerprints.view(np.uint64).reshape(-1, 2) | np.array([0, OVERRIDE_BITS], np.uint64)
    return halves.view(FINGERPRINT_DTYPE)[:, 0]


def locate(ordered: np.ndarray, sought: np.ndarray) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Where each of `sought` stands in `ordered`, and whether it is there at all."""
    if not len(ordered):
        return np.zeros(len(sought), np.intp), np.zeros(len(sought), bool)
    places = np.searchsorted(ordered, sought).clip(max=len(ordered) - 1)
    return places, ordered[places] == sought


def _hash_texts(texts: pa.Array | pa.ChunkedArray) -> Hashes:
    return hash_array(texts.cast(pa.large_binary()).to_numpy(zero_copy_only=False), categorize=False)


def _among(texts: pa.Array, wanted: list[str]) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(texts, pa.array(wanted, texts.type)))


def _lists(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order that brings equal labels together, and the start and size of each run of them in that order."""
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    return order, starts, np.diff(starts, append=len(labels))
