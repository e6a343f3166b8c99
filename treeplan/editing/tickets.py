"""A sheet's `ticket`: it vouches for a row's id and text, and says how the row was drawn and whose text it shows.

Whose text it is goes only into a digest, so no reader of a blind sheet can see it. Reading tries each answer.
"""

import re
from hashlib import blake2b
from typing import NamedTuple

from treeplan.editing.spreadsheet import readings_of_id
from treeplan.inference.rows import DESCRIPTION

FORMAT = "t2-"
"""It names the format of the sheet. The rest of a ticket is the same in format 1."""
SHEET_NAME = "review"
_TICKET = re.compile(r"t[12]-([a-z]+)-(\w+(?:\.\w+)?)-([0-9a-f]{12})([0-9a-f]{6})(?:-(\w+))?", re.ASCII)
_OWNERS = (0,), (1,), (0, 1)


class Ticket(NamedTuple):
    id: str
    sample: str
    """`random`, `phrases`, `held`, `stale` or `chosen`."""
    runs: tuple[str, ...]
    """The `run_tag` of the sheet's one night, or of its two."""
    owners: tuple[int, ...]
    """The places in `runs` of the nights that have this text."""
    text_digest: str
    output: str = DESCRIPTION
    """So that a title stays a title in a sheet that has lost its column `output`."""

    def __str__(self) -> str:
        return f"{FORMAT}{self.sample}-{'.'.join(self.runs)}-{self._seal()}{self.text_digest}{self._ending}"

    @classmethod
    def read(cls, cell: str, id_cell: str) -> "Ticket | None":
        """None if either cell is damaged, or they are of different rows."""
        if not (match := _TICKET.fullmatch(cell.strip())):
            return None
        sample, runs, seal, text, output = match.groups()
        tickets = (
            cls(id, sample, tuple(runs.split(".")), owners, text, output or DESCRIPTION)
            for id in readings_of_id(id_cell)
            for owners in _OWNERS
        )
        return next((ticket for ticket in tickets if ticket._seal() == seal), None)

    @property
    def _ending(self) -> str:
        return "" if self.output == DESCRIPTION else f"-{self.output}"

    def _seal(self) -> str:
        return _digest(f"{self.sample}{self._ending} {self.runs} {self.owners} {self.id}", 6)


def run_tag(run_id: str) -> str:
    """The random end of a run's id."""
    return re.sub(r"\W", "", run_id, flags=re.ASCII)[-8:] or "0"


def text_digest(text: str) -> str:
    return _digest(" ".join(text.split()), 3)


def _digest(text: str, size: int) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=size).hexdigest()
