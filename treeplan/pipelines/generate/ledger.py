"""Find fingerprints among sorted ones, and keep the ledger of finished rows."""

import numpy as np
from numpy.typing import NDArray

from treeplan.contracts.fingerprints import Fingerprints, locate

Mask = NDArray[np.bool_]

_ID_HALF = np.dtype("S8")


def locate_ids(ordered: Fingerprints, sought: Fingerprints) -> tuple[NDArray[np.intp], Mask]:
    """The same for the id of each of `sought`, with whatever record."""
    ids = sought.astype(_ID_HALF)
    padded = ids.astype(ordered.dtype)  # With zeros after it, an id sorts before its fingerprints.
    places, found = locate(ordered, padded)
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
