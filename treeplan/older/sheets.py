"""Review sheets of format 1, whose `facts` hold only digests.

Such a cell is `m1-` and 64-bit words in hexadecimal. The first word has a digest of the model's keys, and a checksum.
Each other has a digest of one key, and one of the set of its values.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Any

from treeplan.records.infobox import Attribute, Record, canonical_key, flat

FACTS, TICKET = "m1-", "t1-"
_WELL_FORMED = re.compile(rf"{FACTS}([0-9a-f]{{16}})+")
_LOW = 0xFFFFFFFF


def is_whole(facts: str) -> bool:
    if not _WELL_FORMED.fullmatch(facts):
        return False
    first, *words = _words(facts)
    checksum = (first >> 32) + sum(word * 0x9E3779B97F4A7C15 >> 32 for word in words)
    return checksum & _LOW == first & _LOW


def read_facts(
    facts: str, shown: str, tonight: Record, key_names: Mapping[str, str], unknown: str
) -> tuple[Record, list[str]]:
    """The attributes that the editor saw, and the keys that the record is known to have lacked.

    Values come from the sheet's `record` cell, `shown`, or else from tonight's record, whichever fits the digest.
    Where neither does, the value is `unknown`.
    """
    first, *words = _words(facts)
    value_digests = {word >> 32: word & _LOW for word in words}
    lines = (line.partition(": ") for line in re.split(r"\n| \| ", shown))
    sources = _by_key((label, value) for label, _, value in lines if value), _by_key(tonight)
    record, absent = list[Attribute](), []
    for key, name in key_names.items():
        if (expected := value_digests.get(_digest(key))) is None:
            absent.append(key)
            continue
        fitting = (source[key] for source in sources if key in source and _values_digest(source[key]) == expected)
        record += next(fitting, [(name, unknown)])
    has_the_same_keys = first >> 32 == _digest("\0".join(sorted(key_names)))
    as_read_now = {flat(attribute): attribute for attribute in tonight}  # Such a sheet has no line breaks.
    return tuple(as_read_now.get(each, each) for each in record), absent if has_the_same_keys else []


def overrides_digest(rows: Iterable[tuple[bytes, Mapping[str, Any]]]) -> str:
    """As an output of format 2 has it. `rows` are the editors' rows in order, each after its id's digest."""
    last = {id: row for id, row in rows if row["description"] or row["good"] is False}
    ids, digests = sorted(last, key=lambda id: id[::-1]), []
    for row in map(last.__getitem__, ids):
        bad_text = None if row["description"] else row["text_digest"]
        cells = row["facts"], bad_text, str(row["only_this_text"]).lower(), row["description"]
        digest = blake2b("\n".join(cell or "" for cell in cells).encode(), digest_size=8).digest()
        digests.append((int.from_bytes(digest, "little") & _LOW | 1).to_bytes(8, "little"))
    return blake2b(b"".join([*ids, *digests]), digest_size=8).hexdigest()


def _words(facts: str) -> list[int]:
    return [int(facts[at : at + 16], 16) for at in range(len(FACTS), len(facts), 16)]


def _by_key(attributes: Iterable[Attribute]) -> dict[str, list[Attribute]]:
    found = defaultdict(list)
    for label, value in attributes:
        found[canonical_key(label)].append((label, value))
    return found


def _values_digest(attributes: list[Attribute]) -> int:
    return sum({_digest(_plain(value)) for _, value in attributes}) & _LOW


def _plain(value: str) -> str:
    value = value.replace("\n", " ")
    if re.fullmatch(r"-?\d+\.\d*0", value):
        return value.rstrip("0").removesuffix(".")
    return value.lower() if value in ("True", "TRUE", "False", "FALSE") else value


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=4).digest())
