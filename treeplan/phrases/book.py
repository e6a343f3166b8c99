"""What a phrasebook holds. docs/phrasebook.md is the format's manual, and the names here are its words."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from msgspec import Struct, field

from treeplan.phrases.style import Style
from treeplan.records.infobox import canonical_key

FORMAT_VERSION = 2
NULL_VALUES = (
    *("N/A", "#N/A", "NA", "<NA>", "n.a.", "null", "None", "NaN", "NaT", "nil", "undefined", "\\N", "[]", "{}"),
    *("-", "--", "–", "—"),
)
UNKNOWN_VALUES = ("unknown", "?", "tba", "tbc", "tbd", "not known")
DOES = "<does>"
EVERY_RECORD = ""
"""The name of the kind that the top of the file describes. All other kinds build on it."""

Section = Literal["openings", "sentences", "does", "more"]
SECTIONS: tuple[Section, ...] = ("openings", "sentences", "does", "more")
TypeName = Literal[
    "text", "name", "words", "place", "number", "count", "money", "quantity", "date", "period", "flag", "marker"
]
SAY, SAY_LAST = "", " last"
"""The forms of a slot that names none: anywhere, and at the end of a list."""
ANY_WORDS, WHOLE_VALUE = "...", "{value}"
"""In a word list."""


class Entries(dict[str, dict[str, str]]):
    """A word list: for each value, its words by form."""

    @cached_property
    def forms(self) -> frozenset[str]:
        return frozenset(form for entry in self.values() for form in entry) - {SAY, SAY_LAST}

    @cached_property
    def folded(self) -> dict[str, dict[str, str]]:
        """By value in lower case. Values that differ only in case, as mW and MW do, are not among these."""
        counts = Counter(map(str.casefold, self))
        return {value.casefold(): entry for value, entry in self.items() if counts[value.casefold()] == 1}

    @cached_property
    def patterns(self) -> list[tuple[str, re.Pattern[str], dict[str, str]]]:
        """The entries with "...", each after its longest stretch of fixed words, which rules most values out."""
        split = [(value.casefold().split(ANY_WORDS), entry) for value, entry in self.items() if ANY_WORDS in value]
        return [
            (max(fixed, key=len), re.compile("(.+)".join(map(re.escape, fixed)), re.IGNORECASE), entry)
            for fixed, entry in split
        ]


class Key(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """How the values of one key are read and written."""

    name: str
    type: TypeName = "text"
    sources: str | tuple[str, ...] = field(name="from", default=())
    null_values: tuple[str, ...] | None = None
    unknown_values: tuple[str, ...] = ()
    split: str | tuple[str, ...] = ()
    line_break: str = ""
    single: bool | None = None
    skip: bool = False
    """Whether a list is still said when some of its values cannot be."""
    pattern: str = ""
    longest: int = 0
    links: Literal["label", "longer", "target"] = "label"
    spelling: str = ""
    pick: Literal["earliest"] | None = None
    min: float | str | None = None
    max: float | str | None = None
    above: float | None = None

    words: str = ""
    listed: bool = False
    say: dict[str, str] = {}
    say_last: dict[str, str] = {}
    forms: dict[str, dict[str, str]] = {}
    case: Literal["keep", "lower"] | None = None
    brackets: bool = True
    bare_numbers: bool = True
    join: str | None = None
    order: tuple[str, ...] = ()

    thousands: str | None = None
    point: str | None = None
    decimals: int | None = None
    round: int | None = None
    currency: str = ""
    unit: str = ""
    noun: dict[str, str] = {}
    zero: str = ""
    date: str = ""
    company: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """The keys of the input that it is read from, as the file spells them. The first that is filled counts."""
        return as_tuple(self.sources) or (self.name,)


class Slot(NamedTuple):
    """`{key}`, or `{key|OPTION|first 3}`. As a condition, it asks that the key's values can be written so."""

    key: str
    options: tuple[str, ...] = ()
    first: int | None = None


class Test(NamedTuple):
    """`key|form operator operands`, or `key operator {other}`."""

    key: str
    operator: str
    operands: tuple[str | bool, ...] = ()
    form: str = ""
    other: str = ""


class Part(NamedTuple):
    """`<name>`."""

    name: str


class Bracket(NamedTuple):
    """`[ ... ]`: an optional part, or with nothing but words in it, a claim."""

    say: str
    nodes: tuple["Node", ...]


Node = str | Slot | Part | Bracket


def walk(nodes: Sequence[Node]) -> Iterator[Node]:
    """Each node, and those inside it."""
    for node in nodes:
        yield node
        if isinstance(node, Bracket):
            yield from walk(node.nodes)


@dataclass(frozen=True, eq=False)
class Line:
    """One wording of the file. Its keys are canonical everywhere but in `say`."""

    section: Section | Literal["parts"]
    say: str
    nodes: tuple[Node, ...]
    place: tuple[str, ...]
    """The names that lead to it in the file."""
    tests: tuple[Test, ...] = ()
    states: tuple[str, ...] = ()
    """The keys of its `when`."""
    fact: str = ""
    """Names what it says, if it states no key. A text says each fact once."""
    after: tuple[str, ...] = ()
    joins: bool = True
    neutral: bool = False
    on: bool = True
    conditions: str = ""
    """Its tests in one spelling, by which a model's token table knows it."""
    entry: int = 0
    """Numbers the entries of the file. The wordings of one entry share it."""
    weight: float = 1
    """With `vary`: how often it is taken, beside the other wordings of its fact."""

    @property
    def opens(self) -> bool:
        """Whether it is the start of a sentence that `does` phrases finish."""
        return self.say.endswith(DOES)

    @cached_property
    def slots(self) -> list[Slot]:
        return [node for node in walk(self.nodes) if isinstance(node, Slot)]

    @cached_property
    def keys(self) -> set[str]:
        """Those that it can state."""
        return {*(slot.key for slot in self.slots), *(() if self.opens else self.states)}

    @cached_property
    def parts(self) -> list[str]:
        return [node.name for node in walk(self.nodes) if isinstance(node, Part)]


@dataclass(frozen=True, eq=False)
class Kind:
    """A kind of record, with all that it takes from its parents filled in."""

    name: str
    parents: tuple[str, ...]
    match: tuple[str, ...]
    keys: dict[str, Key]
    """Those that it can state or test."""
    lines: tuple[Line, ...]
    """Its own come first."""
    parts: dict[str, tuple[Line, ...]]
    order: tuple[str, ...]
    required: tuple[str, ...]
    only_if: tuple[Test, ...]
    paragraphs: tuple[tuple[str, ...], ...] = ()
    """The keys of each."""
    stated: frozenset[str] | None = None
    """For an output that lists its keys: those that it may state, beside the fixed words of its opening."""

    def all_lines(self) -> list[Line]:
        """With the wordings of its named parts."""
        return [*self.lines, *(line for wordings in self.parts.values() for line in wordings)]


@dataclass(frozen=True, eq=False)
class Phrasebook:
    table: Mapping[str, Any]
    """The whole file as TOML data, in today's format."""
    subject: str
    style: Style
    kind_key: Key | None
    kinds: dict[str, Kind]
    """`EVERY_RECORD`, and those that a record can match."""
    claims: dict[str, bool]
    words: dict[str, Entries]
    templates: dict[str, tuple[str, ...]]
    null_values: tuple[str, ...]
    unknown_values: tuple[str, ...]
    prefer: Literal["first", "clauses"]
    max_held: float | None
    max_chars: int | None
    vary: bool
    outputs: dict[str, "Phrasebook"]
    """The further texts of a row. Each has a phrasebook of its own, with none."""
    min_keys: int = 0
    """Beside the subject. A text that states fewer is held."""
    is_output: bool = False

    @property
    def all_kinds(self) -> list[Kind]:
        """With those of its outputs."""
        return [kind for book in (self, *self.outputs.values()) for kind in book.kinds.values()]

    @cached_property
    def names(self) -> dict[str, str]:
        """Each key of the file, as it spells it."""
        own = {key: each.name for kind in self.all_kinds for key, each in kind.keys.items()}
        return own | ({canonical_key(self.kind_key.name): self.kind_key.name} if self.kind_key else {})

    @cached_property
    def all_keys(self) -> list[Key]:
        """Kinds share a key for which they have the same settings."""
        keys = [key for kind in self.all_kinds for key in kind.keys.values()]
        return list(dict.fromkeys([*keys, *filter(None, [self.kind_key])]))

    @cached_property
    def columns(self) -> dict[str, str]:
        """Each key of the input that the file reads, as the file spells it."""
        return {canonical_key(name): name for key in self.all_keys for name in key.columns}

    @cached_property
    def has_company(self) -> bool:
        """Whether even a key that the file lacks can rule a phrase out."""
        return any(key.company for key in self.all_keys)

    def keys_from(self, name: str) -> set[str]:
        """The keys of the file that have this canonical name, or are read from a key of the input that has."""
        return {
            canonical_key(key.name) for key in self.all_keys if name in map(canonical_key, (key.name, *key.columns))
        }

    def kind_of(self, value: str) -> Kind | None:
        return self._matches.get(match_key(value))

    @cached_property
    def _matches(self) -> dict[str, Kind]:
        return {match_key(value): kind for kind in self.kinds.values() for value in kind.match}


def match_key(value: str) -> str:
    """One spelling for `Coffee_Table` and `coffee table`."""
    return " ".join(value.replace("_", " ").casefold().split())


def as_tuple(given: Any) -> tuple[Any, ...]:
    """The file may give one thing where it can give a list."""
    return tuple(given) if isinstance(given, list | tuple) else (given,)


def parted(placeholders: Sequence[str]) -> tuple[list[str], list[str]]:
    """One list of placeholders as those that mean "none", and those that mean "not known"."""
    unknown = [each for each in placeholders if each.casefold() in UNKNOWN_VALUES]
    return [each for each in placeholders if each not in unknown], unknown
