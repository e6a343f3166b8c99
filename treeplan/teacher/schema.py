"""What a teacher may write: the part of a phrasebook's file that can be checked, under the file's own names."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field

Words = str | list[str]


class _Strict(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Line(_Strict):
    say: Words
    tests: Words = field(name="if", default="")
    when: dict[str, bool | Words] = {}


Lines = list[str | Line]


class Key(_Strict, kw_only=True):
    column: str = field(name="from", default="")
    type: Literal["text", "name", "words", "place", "number", "count", "money", "quantity", "date", "period", "flag"]
    unit: str = ""
    currency: str = ""
    noun: dict[str, str] = {}
    zero: str = ""
    decimals: int | None = None
    round: int | None = None
    min: float | str | None = None
    max: float | str | None = None
    above: float | None = None
    pattern: str = ""
    spelling: str = ""
    split: Words | None = None
    skip: bool = False
    single: bool | None = None
    longest: int = 0
    brackets: bool = True
    case: Literal["keep", "lower"] | None = None
    null_values: list[str] = []
    unknown_values: list[str] = []
    listed: bool = False
    say: dict[str, str] = {}
    forms: dict[str, dict[str, str]] = {}


class _Phrases(_Strict):
    openings: Lines = []
    sentences: Lines = []
    does: Lines = []


class KindOutput(_Phrases):
    keys: list[str] = []


class Output(KindOutput):
    max_chars: int | None = None
    ending: Literal[""] | None = None


class Kind(_Phrases, kw_only=True):
    match: list[str]
    keys: dict[str, Key] = {}
    order: list[str] = []
    outputs: dict[str, KindOutput] = {}


class Answer(Struct, forbid_unknown_fields=True):
    """When it mends an earlier answer, a field that is left out stays as it was."""

    locale: str | UnsetType = UNSET
    stop: Literal[". ", "。", "। ", " "] | UnsetType = UNSET
    space: Literal[" ", ""] | UnsetType = UNSET
    subject: str | UnsetType = UNSET
    kind: str | UnsetType = UNSET
    keys: dict[str, Key] | UnsetType = UNSET
    openings: Lines | UnsetType = UNSET
    sentences: Lines | UnsetType = UNSET
    does: Lines | UnsetType = UNSET
    kinds: dict[str, Kind] | UnsetType = UNSET
    order: list[str] | UnsetType = UNSET
    paragraphs: list[list[str]] | UnsetType = UNSET
    verbs: list[str] | UnsetType = UNSET
    max_chars: int | UnsetType = UNSET
    vary: bool | UnsetType = UNSET
    outputs: dict[str, Output] | UnsetType = UNSET
    left_out: dict[str, str] | UnsetType = UNSET
    questions: list[str] | UnsetType = UNSET
