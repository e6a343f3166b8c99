"""Like rows take different wordings. A row's subject chooses one of a few variants, and a variant chooses the wordings.

So a text is the same in every batch and night, and rows of one shape still share a few searches.
V counts variants, C choices, and W the wordings of one.
"""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from treeplan.phrases.automaton import OPTIONAL, Automaton
from treeplan.phrases.book import Line
from treeplan.phrases.cells import Cells
from treeplan.phrases.columns import by_size
from treeplan.phrases.expansion import Optional

VARIANTS = 32


class Variety:
    def __init__(self, automaton: Automaton) -> None:
        self._automaton, self._subject = automaton, automaton.keys.index(automaton.book.subject)
        lines = [line for line in automaton.kind.all_lines() if line.on]
        chosen = {line: is_V for own in _grouped(lines, map(_choice, lines)) for line, is_V in _shared_out(own)}
        choices = [steps for steps in _alternatives(automaton) if len(steps) > 1]
        ranks = [self._ranks(steps, chosen) for steps in choices]
        self._choices = [(steps_WC, np.stack([ranks[each] for each in own], 1)) for own, steps_WC in by_size(choices)]

    def __call__(self, cells: Cells) -> Cells:
        """Of each choice of wordings, a row stays entitled to one. No row loses a fact by it."""
        automaton, entitled_PR, variant_R = self._automaton, cells.entitled_PR.copy(), self._variants(cells)
        for steps_WC, rank_WCV in self._choices:
            rank_WCR = rank_WCV.take(variant_R, 2) * entitled_PR[steps_WC]
            entitled_PR[steps_WC] &= rank_WCR == rank_WCR.max(0)
        for step in np.flatnonzero(automaton.role_P == OPTIONAL).tolist():
            entitled_PR[step] &= entitled_PR[automaton.parents[step]]
        if len(
            poorer := np.flatnonzero((automaton.sayable(entitled_PR) != automaton.sayable(cells.entitled_PR)).any(0))
        ):
            entitled_PR[:, poorer] = cells.entitled_PR[:, poorer]
        return replace(cells, entitled_PR=entitled_PR)

    def _variants(self, cells: Cells) -> np.ndarray:
        places = cells.value_KR[self._subject]
        if not len(cells.values):
            return np.zeros(len(cells), np.int64)
        names = cells.values.take(places.clip(0)).cast(pa.large_binary()).to_numpy(zero_copy_only=False)
        # The low bits of a checksum repeat in step with a serial number, and those of its product do not.
        mixed = np.fromiter(map(zlib.crc32, names), np.uint32, len(names)) * np.uint32(0x9E3779B1)
        return np.where(places < 0, 0, (mixed >> 16) % VARIANTS)

    def _ranks(self, steps: Sequence[int], chosen: dict[Line, np.ndarray]) -> np.ndarray:
        """WV, from 1 up. The highest has the fewest wordings that the variant did not choose, and then comes first."""
        phrases = map(self._automaton.phrases.__getitem__, steps)
        misses_WV = np.array([sum(~chosen[line] for line in (each.line, *each.wordings)) for each in phrases])
        return (len(steps) - misses_WV.argsort(0, kind="stable").argsort(0)).astype(np.min_scalar_type(len(steps)))


def _choice(line: Line) -> Hashable:
    """Equal for the wordings of one entry, and for lines of one list that state the same keys under the same tests."""
    if line.section in ("openings", "parts") or line.opens or line.parts or not line.keys:
        return line.entry
    return line.section, frozenset(line.keys), line.conditions, line.joins


def _alternatives(automaton: Automaton) -> list[list[int]]:
    """The steps that can stand in for each other."""
    lines = np.flatnonzero(automaton.role_P != OPTIONAL).tolist()
    optional = (piece for phrase in automaton.phrases for piece in phrase.pieces if isinstance(piece, Optional))
    choices = (_choice(automaton.phrases[step].line) for step in lines)
    return [*_grouped(lines, choices), *([automaton.numbers[each] for each in own.phrases] for own in optional)]


def _shared_out(wordings: Sequence[Line]) -> Iterable[tuple[Line, np.ndarray]]:
    """The variants that choose each wording: as many as its weight earns, and other ones for each choice."""
    name = wordings[0].say.encode()
    shuffled = np.argsort([hashlib.sha256(bytes([variant]) + name).hexdigest() for variant in range(VARIANTS)])
    bounds = np.cumsum([line.weight for line in wordings])
    chosen_V = np.searchsorted(bounds / bounds[-1], (shuffled + 0.5) / VARIANTS)
    return ((line, chosen_V == place) for place, line in enumerate(wordings))


def _grouped(items: Sequence, names: Iterable[Hashable]) -> list[list]:
    groups = defaultdict(list)
    for item, name in zip(items, names, strict=True):
        groups[name].append(item)
    return list(groups.values())
