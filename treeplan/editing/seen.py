"""What an editor saw in a row of a sheet, which its `facts` cell stores: the record, and the text with its spans.

The cell is `m2-`, the record's fingerprint, `-` and compressed JSON in Base64. zlib's checksum shows any damage. The
fingerprint only spares a night the unpacking, while the record is unchanged. A change here needs a new format.
"""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Collection, Sequence
from hashlib import blake2b
from typing import NamedTuple

from treeplan.inference.rows import Span
from treeplan.records.infobox import Record, canonical_key

FORMAT = "m2-"
DIGEST = "\0"
"""Starts what stands for a value that is not stored whole. No value has this character."""
_LONGEST_VALUE = 1000
_LONGEST_CELL = 32_000
"""Excel's limit is 32,767."""
_MOST_ABSENT = 300
_MOST_BYTES = 4 << 20


class Seen(NamedTuple):
    record: Record
    """The attributes that the model knew."""
    absent: Sequence[str] | None
    """The keys that the model knew and the record lacked. None if they were too many to list."""
    others: Sequence[str] | None
    """The record's other keys, if they were noted."""
    text: str = ""
    spans: Sequence[Span] = ()
    date: str | None = None
    """The day by which that night told past from future."""

    @classmethod
    def of(
        cls, record: Record, known: Collection[str], text: str = "", spans: Sequence[Span] = (), date: str | None = None
    ) -> "Seen":
        keys = {canonical_key(label) for label, _ in record}
        absent, others = sorted({*known} - keys), sorted(keys - {*known})
        own = tuple(attribute for attribute in record if canonical_key(attribute[0]) in known)
        return cls(own, absent if len(absent) <= _MOST_ABSENT else None, others, text, spans, date)

    @classmethod
    def read(cls, cell: str) -> "Seen | None":
        """None if the cell is damaged."""
        try:
            record, absent, others, text, spans, date = json.loads(unpack(cell))
            return cls(tuple(map(tuple, record)), absent, others, text, [Span(*span) for span in spans], date)
        except (ValueError, TypeError):
            return None

    def cell(self, fingerprint: str = "") -> str:
        packed = self._packed(_LONGEST_VALUE)
        if len(packed) > _LONGEST_CELL:
            packed = self._replace(text="", spans=())._packed(16)
        return f"{FORMAT}{fingerprint}-{packed}"

    def knew(self, key: str) -> bool:
        """Whether the model knew a key, as far as can be told."""
        return key in (self.absent or ()) or any(canonical_key(label) == key for label, _ in self.record)

    def record_then(self, tonight: Record, judged: Collection[str]) -> Record:
        """The record as it was. For a `judged` key that the model did not know then, tonight's values stand in."""
        stored = {canonical_key(label) for label, _ in self.record}
        then = list(self.record)
        if any(value.startswith(DIGEST) for _, value in then):
            whole = {_digest(value): value for _, value in tonight}
            then = [(label, whole.get(value, value)) for label, value in then]
        for label, value in tonight:
            if (key := canonical_key(label)) not in stored and not self._lacked(key, key in judged):
                then.append((label, value))
        lost_others = {*(self.others or ())} - {canonical_key(label) for label, _ in tonight} - {*judged}
        return (*then, *((key, "some value") for key in sorted(lost_others)))

    def _lacked(self, key: str, is_judged: bool) -> bool:
        if self.absent is not None and key in self.absent:
            return True
        if is_judged and self.absent is not None:
            return False
        return self.others is not None and key not in self.others

    def _packed(self, longest: int) -> str:
        record = [(label, value if len(value) <= longest else _digest(value)) for label, value in self.record]
        content = json.dumps(self._replace(record=tuple(record)), ensure_ascii=False, separators=(",", ":"))
        return b64encode(zlib.compress(content.encode())).decode()


def unpack(cell: str) -> bytes:
    """A cell's JSON. Empty if the cell is damaged."""
    unpacker = zlib.decompressobj()
    try:
        content = unpacker.decompress(b64decode(cell.rpartition("-")[2], validate=True), _MOST_BYTES)
    except (zlib.error, ValueError):
        return b""
    return content if cell.startswith(FORMAT) and unpacker.eof and not unpacker.unused_data else b""


def _digest(value: str) -> str:
    return DIGEST + blake2b(value.encode(), digest_size=6).hexdigest()
