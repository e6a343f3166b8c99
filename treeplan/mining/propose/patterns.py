"""What proposing hands on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from treeplan.mining.align.corpus import Item

Words = tuple[str, ...]
Role = Literal["start", "sentence", "clause", "modifier", "tail"]
"""Of "X is a red wine from Mosel. The cork is new": "X", "The cork is new", "is a wine", "red", "from Mosel"."""

MODIFIERS = Item("<>", "<>")
"""Stands where the modifiers of a noun go, in a clause that says what the subject is."""
OWNER = Item("<own>", "<own>")
"""Stands for "its", "her" or "{name}'s" at the start of a sentence."""


@dataclass(eq=False)
class Use:
    """One wording in one text."""

    row: int
    role: Role
    items: Sequence[Item]
    paragraph: int = 0
    is_sure: bool = True
    """Of a clause: whether it is surely about the subject."""
    is_joined: bool = False
    """Of a clause: whether it follows another."""
    position: int = 0
    """It grows through a text. A head comes before its modifiers."""
    is_first: bool = False
    """Of a clause: whether it is the first of its text that says what the subject is, or else the very first."""
    is_cancelled: bool = False
    """Of a clause: whether a word such as "former" stands before its noun."""
    host: "Use | None" = None
    """Of a modifier or a tail: its clause or sentence."""
    after: "Use | None" = None
    """The modifier or tail that stands right before it."""

    @cached_property
    def words(self) -> Words:
        return tuple([item.word for item in self.items])

    @property
    def defines(self) -> bool:
        """Whether it says what the subject is, as "is a ... film" does."""
        return MODIFIERS.word in self.words

    @property
    def frame(self) -> tuple[str, ...]:
        """Hosts with the same frame take the same modifiers and tails."""
        return (MODIFIERS.word, self.items[-1].key) if self.defines else (self.role, *self.words)


@dataclass(eq=False)
class Pattern:
    role: Role
    words: Words
    uses: list[Use]

    @property
    def items(self) -> Sequence[Item]:
        return self.uses[0].items
