"""The pairs as the stages of mining see them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from treeplan.mining.lexicon import Lexicon

if TYPE_CHECKING:
    from treeplan.mining.align.spelling import Spelling

Cells = dict[str, tuple[str, ...]]
"""A record as it came, by canonical key."""


class Quote(NamedTuple):
    """A typed value, and the words that a text has for it."""

    value: Any
    surface: str
    is_plain: bool = True
    """Whether they are the value's own words, but for case and spelling."""


class Item(NamedTuple):
    """A word of a text, or a slot with a quote for each value of its list."""

    word: str
    """In lower case. That of a slot is `{key}` or `{key|option}`."""
    token: str
    key: str = ""
    quotes: tuple[Quote, ...] = ()


class Sentence(NamedTuple):
    items: list[Item]
    paragraph: int


@dataclass(eq=False)
class Pair:
    values: dict[str, tuple[Any, ...]]
    """The keys that are present."""
    unknown: frozenset[str]
    text: str
    weight: float
    """The texts of one record share a weight of 1."""
    sentences: list[Sentence] = field(default_factory=list)
    quoted: set[str] = field(default_factory=set)


class Place(NamedTuple):
    """A slot in its sentence."""

    pair: Pair
    items: list[Item]
    slot: Item

    @property
    def at(self) -> int:
        return self.items.index(self.slot)


@dataclass
class Corpus:
    pairs: list[Pair]
    subject: str
    spellings: dict[str, "Spelling"]
    lexicon: Lexicon
    style: dict[str, Any] = field(default_factory=dict)
    """The joints of the texts, as settings of the file."""
    is_freely_typed: bool = False
    """Whether many keys have values that texts reword."""
