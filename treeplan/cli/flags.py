"""What the commands without a job config share: column flags, steering flags, and a record typed as KEY=VALUE."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from treeplan.errors import UsageError
from treeplan.inference.card import Edits
from treeplan.settings import Columns, Steering

_EXAMPLE = 'Write each attribute as KEY=VALUE, in quotes if it has spaces: name="Blue Spice" "customer rating=high".'

ColumnFlags = Annotated[Columns, Parameter(name="*")]
Words = Annotated[list[str] | None, Parameter(consume_multiple=True)]


@Parameter(name="*", consume_multiple=True, show_default=False)
@dataclass(frozen=True)
class SteeringFlags(Steering):
    def __post_init__(self) -> None:
        """The words are checked once `read` has split them."""

    def read(self, attributes: Sequence[str]) -> tuple[list[str], Steering]:
        """A flag takes all the words after it, so those with an `=` go back to the record."""
        lists = [self.order, self.require or (), self.drop_keys, self.ban]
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

    def read(self) -> Edits:
        return Edits.read(self.phrases, self.null_values and [word for word in self.null_values if "=" not in word])

    def with_strays(self, attributes: Sequence[str]) -> list[str]:
        """A flag takes all the words after it, so those with an `=` go back to the record."""
        return [*attributes, *(word for word in self.null_values or () if "=" in word)]
