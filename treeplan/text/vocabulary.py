"""The words and keys that the network has embeddings for."""

from dataclasses import dataclass
from functools import cached_property

GRADES = 3
"""A text opens with a token that says how good an example it is, and generation asks for the best grade."""
SPECIALS = ["<unknown>", "<end>", *(f"<start {grade}>" for grade in range(GRADES))]
UNKNOWN, END, START = range(3)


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
    def key_ids(self) -> dict[str, int]:
        return {key: number for number, key in enumerate(self.keys)}
