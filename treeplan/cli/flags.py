"""What the commands without a job config share: column flags, steering flags, and a record typed as KEY=VALUE."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from treeplan.errors import UsageError
from treeplan.settings import Columns, Steering

_EXAMPLE = 'Write each attribute as KEY=VALUE, in quotes if it has spaces: name="Blue Spice" "customer rating=high".'
if TYPE_CHECKING:
    from treeplan.inference.card import Edits

ColumnFlags = Annotated[Columns, Parameter(name="*")]
Words = Annotated[list[str] | None, Parameter(consume_multiple=True)]


@Parameter(name="*")
@dataclass(frozen=True)
class SteeringFlags:
    order: Words = None
    """Keys that open the text, in this order."""
    require: Words = None
    """Keys that the text must state. Replaces the model's own list."""
    drop_keys: Words = None
    """Keys that the model does not get to see."""
    max_chars: int | None = None
    """The longest text. A shorter wording is tried first, then fewer optional attributes. No text is cut off."""
    ban: Words = None
    """Words that a text may not use, except inside the record's own values."""

    def read(self, attributes: Sequence[str]) -> tuple[list[str], Steering]:
        """A flag takes all the words after it, so those with an `=` go back to the record."""
        lists = [self.order or [], self.require or [], self.drop_keys or [], self.ban or []]
        order, require, drop_keys, ban = (split_keys([word for word in words if "=" not in word]) for words in lists)
        strays = [word for words in lists for word in words if "=" in word]
        steering = Steering(order, None if self.require is None else require, drop_keys, self.max_chars, ban)
        return [*attributes, *strays], steering


def parse_assignments(args: Sequence[str]) -> list[tuple[str, str]]:
    """`KEY=VALUE` words as pairs. The first `=` splits, and a repeated key has several values."""
    if not args:
        raise UsageError("No attributes were given.", _EXAMPLE)
    pairs = []
    for arg in args:
        key, equals, value = arg.partition("=")
        if not equals or not key.strip():
            raise UsageError(f"{arg!r} is not of the form KEY=VALUE.", _EXAMPLE)
        pairs.append((key.strip(), value))
    return pairs


def split_keys(words: Sequence[str]) -> tuple[str, ...]:
    """`a b` and `a,b` are the same list."""
    return tuple(key.strip() for word in words for key in word.split(",") if key.strip())


@Parameter(name="*")
@dataclass(frozen=True)
class EditFlags:
    phrases: str | None = None
    """An edited phrasebook, in place of the model's own."""
    null_values: Words = None
    """The placeholders that count as no value. Replaces the phrasebook's list."""

    def read(self) -> "Edits":
        from treeplan.inference.card import Edits

        return Edits.read(self.phrases, self.null_values and [word for word in self.null_values if "=" not in word])

    def with_strays(self, attributes: Sequence[str]) -> list[str]:
        """A flag takes all the words after it, so those with an `=` go back to the record."""
        return [*attributes, *(word for word in self.null_values or () if "=" in word)]
