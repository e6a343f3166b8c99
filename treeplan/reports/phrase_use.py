"""How many rows each phrase of a file fits and is said in, and why some can never be."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from treeplan.phrases.automaton import OPTIONAL, START, Automaton, atoms
from treeplan.phrases.book import Bracket, Kind, Line, Slot, Test, walk
from treeplan.phrases.cells import Cells
from treeplan.phrases.expansion import Fails
from treeplan.phrases.syntax import claim_of, spell_test


class FilePhrase(NamedTuple):
    """A line of the file, or one of its optional parts. Kinds share those of their parents."""

    line: Line
    optional: str = ""

    def __str__(self) -> str:
        return f"[{self.optional}] in: {self.line.say}" if self.optional else self.line.say or '""'


class Idle(NamedTuple):
    """A phrase that no `ok` text has."""

    phrase: FilePhrase
    why: str
    fits: bool
    """Whether some row is entitled to it."""


class PhraseUse:
    def __init__(self) -> None:
        self.said = Counter[FilePhrase]()
        self._fitting, self._reachable = set[FilePhrase](), set[FilePhrase]()
        self._listed, self._expanded = dict[FilePhrase, None](), set[FilePhrase]()
        self._hindrances = dict[FilePhrase, str]()

    def add_kind(self, automaton: Automaton) -> None:
        self._listed |= dict.fromkeys(_phrases_of(automaton.kind))
        for step, is_reachable in enumerate(_reachable(automaton)):
            self._expanded.update(phrases_at(automaton, step))
            self._reachable.update(phrases_at(automaton, step) if is_reachable else ())

    def add_rows(self, automaton: Automaton, cells: Cells) -> None:
        for step, fits in enumerate(map(np.any, cells.entitled_PR)):
            own = phrases_at(automaton, step)
            self._fitting.update(own if fits else ())
            for phrase in () if fits else own:
                if phrase not in self._hindrances:
                    self._hindrances[phrase] = next(_hindrances(automaton, cells, step, phrase.line))

    def idle(self, has_rows: bool) -> list[Idle]:
        """With no rows, only those that no record could have. Not those that only kinds with no row have."""
        found = []
        for phrase in self._listed:
            if phrase not in self._expanded:
                found.append(Idle(phrase, "it has the word of a claim that is off, or a part with no wording", False))
            elif phrase not in self._reachable:
                found.append(Idle(phrase, "there is nothing that it may follow", False))
            elif phrase in self._fitting and not self.said[phrase]:
                found.append(Idle(phrase, "an earlier phrase is preferred, or its rows are held", True))
            elif has_rows and phrase not in self._fitting and phrase in self._hindrances:
                found.append(Idle(phrase, self._hindrances[phrase], False))
        whole = {each.phrase.line for each in found if not each.phrase.optional}
        return [each for each in found if not (each.phrase.optional and each.phrase.line in whole)]


def phrases_at(automaton: Automaton, step: int) -> list[FilePhrase]:
    """The step's own, and the wordings of the named parts in it."""
    phrase = automaton.phrases[step]
    own = FilePhrase(phrase.line, phrase.fact if automaton.role_P[step] == OPTIONAL else "")
    return [own, *map(FilePhrase, phrase.wordings)]


def _phrases_of(kind: Kind) -> Iterator[FilePhrase]:
    for line in (line for line in kind.all_lines() if line.on):
        brackets = (node for node in walk(line.nodes) if isinstance(node, Bracket) and claim_of(node) is None)
        yield FilePhrase(line)
        yield from (FilePhrase(line, bracket.say.strip("[ ]")) for bracket in brackets)


def _reachable(automaton: Automaton) -> list[bool]:
    reached_P = newest_P = automaton.follows_PP[START]
    while newest_P.any():
        newest_P = automaton.follows_PP[:START][newest_P].any(0) & ~reached_P
        reached_P = reached_P | newest_P
    return reached_P.tolist()


def _hindrances(automaton: Automaton, cells: Cells, step: int, line: Line) -> Iterator[str]:
    """Why no row is entitled to the step, the surest reason first. No other wording in it is blamed for this line."""
    conditions = [each for outer in automaton.path(step) for each in automaton.phrases[outer].conditions]
    own = [each for each in conditions if each in line.tests or each in line.slots]
    names = automaton.book.names
    for atom in atoms(own):
        place = automaton.keys.index(atom.key)
        found = [cells.distinct[cell] for cell in np.unique(cells.cell_KR[place])]
        if isinstance(atom, Test) and atom.operator in ("absent", "unless", "company"):
            continue
        if all(cell.field.is_absent for cell in found):
            yield f"no row has {names[atom.key]}"
        elif not any(cell.field.values for cell in found):
            yield f"no value of {names[atom.key]} can be read"
        elif isinstance(atom, Slot) and not any(cell.words is None or atom in cell.words for cell in found):
            yield f"no value of {names[atom.key]} has words for its slot"
    if tests := [spell_test(each, names) for each in own if isinstance(each, Test)]:
        yield f"no row has its keys and passes: {' and '.join(tests)}"
    if any(isinstance(each, Fails) for each in conditions):
        yield "an earlier wording fits, or hangs on an unknown key"
    yield "no row has all of its keys, and a wording for each named part"
