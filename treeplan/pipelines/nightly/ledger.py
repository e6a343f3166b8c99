"""Which of the input's rows are already in a file."""

import numpy as np

from treeplan.pipelines.nightly.fingerprints import Fingerprints, Mask, locate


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
        places, found = locate(self.ordered, np.sort(fingerprints))
        if not found.all() or self.ticked[places].any() or (places[1:] == places[:-1]).any():
            return False
        self.ticked[places] = True
        self.names.append(name)
        return True

    def lacks(self, fingerprints: Fingerprints) -> Mask:
        """Which of these are the input's, and in no file yet."""
        places, found = locate(self.ordered, fingerprints)
        found[found] = ~self.ticked[places[found]]
        return found
