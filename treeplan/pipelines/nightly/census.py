"""The first pass over the input: every row's fingerprint, the keys in use, and no id twice."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from treeplan.contracts.manifest import KeyCounts
from treeplan.errors import UsageError
from treeplan.pipelines.nightly.fingerprints import Fingerprints, Recipe, concatenate, has_id, sharing_an_id
from treeplan.pipelines.nightly.pieces import Piece
from treeplan.records.infobox import Rejection, canonical_key

_MOST_UNKNOWN_KEYS = 1000
"""A map may have new keys in every row."""
_SUSPECTS = 10


@dataclass(frozen=True)
class Census:
    """What one piece holds."""

    piece: Piece
    fingerprints: Fingerprints
    """In the order of its rows."""


class KeyTally:
    """How many rows have each key, in bounded memory."""

    def __init__(self, known_keys: frozenset[str]) -> None:
        self._known_keys = known_keys
        self.known: Counter[str] = Counter()
        self.unknown: Counter[str] = Counter()

    def add(self, counts: Counter[str]) -> None:
        for key, rows in counts.items():
            (self.known if canonical_key(key) in self._known_keys else self.unknown)[key] += rows
        if len(self.unknown) > _MOST_UNKNOWN_KEYS:
            self.unknown = Counter(dict(self.unknown.most_common(_MOST_UNKNOWN_KEYS)))

    def result(self) -> KeyCounts:
        return KeyCounts(known=_under_one_spelling(self.known), unknown=_under_one_spelling(self.unknown))


def take_census(piece: Piece, recipe: Recipe) -> tuple[Census, Counter[str]]:
    """The census of a piece, and the rows that have each key."""
    fingerprints, keys = [], KeyTally(recipe.known_keys)
    for batch in piece.read():
        fingerprints.append(recipe.fingerprint(batch.ids, batch.records))
        readable = (dict(record) for record in batch.records if not isinstance(record, Rejection))
        keys.add(Counter(chain.from_iterable(readable)))
    census = Census(piece, concatenate(fingerprints))
    if len(census.fingerprints) != piece.rows:
        raise UsageError(f"{piece.url} changed while it was read.", "Run again once its writer has finished.")
    return census, keys.known + keys.unknown


def sort_fingerprints(censuses: Sequence[Census]) -> Fingerprints:
    """The whole input's fingerprints in order. Refuses a repeated id."""
    ordered = concatenate([census.fingerprints for census in censuses])
    ordered.sort()
    suspects = sharing_an_id(ordered)
    if not len(suspects):
        return ordered
    files: dict[str | int, str] = {}
    for census in censuses:  # Two ids may hash alike, so look at the ids themselves.
        for batch in census.piece.read(has_id(suspects[:_SUSPECTS], census.fingerprints)):
            for id in batch.ids:
                if id in files:
                    where = f"twice in {batch.file}" if files[id] == batch.file else f"in {files[id]} and {batch.file}"
                    others = f", and {len(suspects) - 1:,} more rows repeat an id" if len(suspects) > 1 else ""
                    raise UsageError(
                        f"The id {id!r:.200} stands {where}{others}.",
                        "Remove the repeats, or name a column of unique ids with --id-column.",
                    )
                files[id] = batch.file
    return ordered


def _under_one_spelling(counts: Counter[str]) -> dict[str, int]:
    spellings: dict[str, str] = {}
    merged: Counter[str] = Counter()
    for key, rows in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        merged[spellings.setdefault(canonical_key(key), key)] += rows
    return dict(merged.most_common())
