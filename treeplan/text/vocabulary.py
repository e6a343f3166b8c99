"""The words and keys that the network has embeddings for."""

from dataclasses import dataclass
from functools import cached_property

from treeplan.text.tokens import Piece, assemble, piece

GRADES = 3
"""A text opens with a token that says how good an example it is, and generation asks for the best grade."""
SPECIALS = ["<unknown>", "<end>", *(f"<start {grade}>" for grade in range(GRADES))]
UNKNOWN, END, START = range(3)
JOINT = "\t"
"""Joins the tokens of a phrase. No training text holds one."""


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]
    """`SPECIALS`, the tokens and phrases that the decoder may write, then the folded words that it can only copy."""
    writable: int
    """How many of `words` the output layer has."""
    keys: list[str]
    """Canonical keys; the first is empty and stands for all rare ones."""

    @cached_property
    def ids(self) -> dict[str, int]:
        # Without the specials, so that a value such as "<end>" is plain text.
        return {word: number for number, word in enumerate(self.words) if number >= len(SPECIALS)}

    @cached_property
    def writable_ids(self) -> dict[str, int]:
        return {word: number for word, number in self.ids.items() if number < self.writable}

    def piece(self, number: int) -> Piece:
        pieces = list(map(piece, self.words[number].split(JOINT)))
        return assemble(pieces), pieces[0][1], pieces[-1][2]

    def with_ngrams(self, ids: list[int]) -> list[int]:
        """The same text in fewer steps: from left to right, the longest phrase that fits."""
        steps = []
        place = 0
        while place < len(ids):
            fitting = (
                each for each in self._phrases.get(ids[place], ()) if ids[place : place + len(each[0])] == each[0]
            )
            parts, number = next(fitting, (ids[place : place + 1], ids[place]))
            steps.append(number)
            place += len(parts)
        return steps

    @cached_property
    def _phrases(self) -> dict[int, list[tuple[list[int], int]]]:
        """By their first token, longest first: the tokens of each phrase, and its own id."""
        phrases: dict[int, list[tuple[list[int], int]]] = {}
        for word in sorted((word for word in self.writable_ids if JOINT in word), key=len, reverse=True):
            parts = [self.ids[token] for token in word.split(JOINT)]
            phrases.setdefault(parts[0], []).append((parts, self.ids[word]))
        return phrases

    @cached_property
    def key_ids(self) -> dict[str, int]:
        return {key: number for number, key in enumerate(self.keys)}
