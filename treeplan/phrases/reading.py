"""Check texts from anywhere. One passes only if steps that its record is entitled to write that very text."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.phrases.automaton import Steps
from treeplan.phrases.cells import Cells
from treeplan.phrases.grammar import Grammar, Texts
from treeplan.phrases.parse import Parser

_REMEMBERED = 50_000
_PARSED_TOGETHER = 256

Parse = tuple[int, ...]


class TextReader:
    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar
        self._outlines: dict[str, Parse] = {}
        """The steps that last wrote a text like this one, but for its values."""

    def parse(self, cells: Cells, row: int, text: str) -> tuple[Parse, list[str]] | None:
        """The steps with the fewest faults that write the text, and those faults."""
        [(steps, checked, place)] = self._best(cells, [row], [text])
        return None if steps is None else (steps, checked.issues.faults_of(place))

    def faults(self, cells: Cells, row: int, text: str) -> list[str]:
        if not text:
            return self._grammar.write(cells.take(np.array([row])), Steps.of([()])).issues.faults_of(0)
        if found := self.parse(cells, row, text):
            return found[1]
        lacks_stop = self.parse(cells, row, text + self._grammar.automaton.book.style.ending)
        return ["unfinished" if lacks_stop else "unsupported"]

    def passing(self, cells: Cells, texts: Sequence[str], max_chars: int | None) -> tuple[np.ndarray, Texts]:
        """The rows whose text passes. A text is parsed only if the steps of one that was like it do not write it."""
        rows = [row for row, text in enumerate(texts) if 0 < len(text) <= (max_chars or len(text))]
        outlines, found = {row: self._outline(cells, row, texts[row]) for row in rows}, dict[int, Parse]()
        if len(self._outlines) > _REMEMBERED:
            self._outlines.clear()
        new = {outlines[row]: row for row in rows if outlines[row] not in self._outlines}
        self._parse_all(cells, list(new.values()), texts, outlines, found)
        others = [row for row in rows if new.get(outlines[row]) != row]
        guesses = [self._outlines.get(outlines[row], ()) for row in others]
        is_right = self._judge(cells, others, guesses, [texts[row] for row in others])[1] == 0
        found |= {row: steps for row, steps, passes in zip(others, guesses, is_right, strict=True) if passes}
        self._parse_all(cells, [row for row in others if row not in found], texts, outlines, found)
        passing = np.array(sorted(found), np.int64)
        return passing, self._grammar.write(cells.take(passing), Steps.of([found[row] for row in passing]))

    def _parse_all(
        self, cells: Cells, rows: list[int], texts: Sequence[str], outlines: dict[int, str], found: dict[int, Parse]
    ) -> None:
        for start in range(0, len(rows), _PARSED_TOGETHER):
            own = rows[start : start + _PARSED_TOGETHER]
            best = self._best(cells, own, [texts[row] for row in own])
            faults = best[0][1].issues.faults()
            for row, (steps, _, place) in zip(own, best, strict=True):
                if steps is not None and not faults[place]:
                    found[row] = self._outlines[outlines[row]] = steps

    def _best(self, cells: Cells, rows: Sequence[int], texts: Sequence[str]) -> list[tuple[Parse | None, Texts, int]]:
        """For each row, its best parse, and where that stands among all that were written and checked."""
        parses = [
            Parser(self._grammar.automaton, cells, row, text).parses() for row, text in zip(rows, texts, strict=True)
        ]
        owners = [owner for owner, own in enumerate(parses) for _ in own]
        flat = [steps for own in parses for steps in own]
        checked, faults = self._judge(cells, [rows[each] for each in owners], flat, [texts[each] for each in owners])
        best: list[tuple[Parse | None, Texts, int]] = [(None, checked, 0)] * len(rows)
        for place in np.argsort(faults, kind="stable")[::-1].tolist():
            best[owners[place]] = (flat[place], checked, place) if faults[place] < np.inf else best[owners[place]]
        return best

    def _judge(
        self, cells: Cells, rows: Sequence[int], parses: Sequence[Parse], texts: Sequence[str]
    ) -> tuple[Texts, np.ndarray]:
        """With the number of faults of each parse, which is infinite if it writes another text."""
        checked = self._grammar.write(cells.take(np.array(rows, np.int64)), Steps.of(parses))
        is_same = pc.equal(
            checked.written.texts.cast(pa.binary()),
            pa.array([text.encode(errors="replace") for text in texts], pa.binary()),
        )
        return checked, np.where(np.asarray(is_same), checked.issues.faults(), np.inf)

    def _outline(self, cells: Cells, row: int, text: str) -> str:
        for key, number in enumerate(cells.cell_KR[:, row].tolist()):
            words = cells.distinct[number].words
            for each in [cells.ordinary(key, row)] if words is None else words.values():
                text = text.replace(each, chr(0xE000 + key))
        return text
