"""The vocabulary of free wording, in which a common run of words is one token."""

from functools import cached_property

from treeplan.text.tokens import Piece, assemble, piece
from treeplan.text.vocabulary import Vocabulary

JOINT = "\t"
"""Joins the tokens of a run. No training text holds one."""


class WordVocabulary(Vocabulary):
    @cached_property
    def writable_ids(self) -> dict[str, int]:
        return {word: number for word, number in self.ids.items() if number < self.writable}

    def piece(self, number: int) -> Piece:
        pieces = list(map(piece, self.words[number].split(JOINT)))
        return assemble(pieces), pieces[0][1], pieces[-1][2]

    def with_ngrams(self, ids: list[int]) -> list[int]:
        """The same text in fewer steps: from left to right, the longest run that fits."""
        steps = []
        place = 0
        while place < len(ids):
            fitting = (each for each in self._runs.get(ids[place], ()) if ids[place : place + len(each[0])] == each[0])
            parts, number = next(fitting, (ids[place : place + 1], ids[place]))
            steps.append(number)
            place += len(parts)
        return steps

    @cached_property
    def _runs(self) -> dict[int, list[tuple[list[int], int]]]:
        """By their first token, longest first: the tokens of each run, and its own id."""
        runs: dict[int, list[tuple[list[int], int]]] = {}
        for word in sorted((word for word in self.writable_ids if JOINT in word), key=len, reverse=True):
            parts = [self.ids[token] for token in word.split(JOINT)]
            runs.setdefault(parts[0], []).append((parts, self.ids[word]))
        return runs
