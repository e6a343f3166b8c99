"""What training found out about each key, and attributes seen in that light."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from treeplan.text.spelling import Spelling

MAX_COPIED = 1000
"""The most characters that a text copies in one step. No name is longer, and checking one would be slow."""


@dataclass(frozen=True)
class KeyProfile:
    """How the training texts treat a key."""

    name: str
    """Its commonest spelling."""
    count: int
    """Pairs that have it."""
    spelling: Spelling = field(default_factory=Spelling)
    stated: float = 0.0
    """The share of its values that their text states."""
    quoted: float = 0.0
    """The share of those statements that quote the value whole."""
    position: float = 0.5
    """Where texts state it on average, from 0 at their start to 1 at their end."""
    unit: bool = False
    """A value is copied in one step."""
    anonymous: bool = False
    """The model does not see which value it copies."""
    intact: bool = False
    """A text that uses one word of a value uses all of them."""
    repeats: bool = False
    """Texts may state it twice."""
    required: bool = False


@dataclass(slots=True, eq=False)
class Fact:
    """One value of a known key."""

    key: str
    """Canonical."""
    label: str
    """The key as the input spells it."""
    text: str
    """The value as a description would spell it."""
    tokens: list[str]
    words: list[str]
    """The tokens, bare and folded."""
    telling: frozenset[str]
    """Those of them whose presence in a text is evidence."""
    profile: KeyProfile
    cue: int
    """Its class in the cue model, or -1 if it is recognised by its own words alone."""
    unit: bool

    @property
    def is_too_long(self) -> bool:
        return len(self.text) > MAX_COPIED and (self.unit or max(map(len, self.tokens)) > MAX_COPIED)


Facts = Sequence[Fact]
"""Those of one record, sorted by key and value."""
