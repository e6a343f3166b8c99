"""The steering flags of the commands that take one typed record."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from treeplan.settings import Steering

Keys = Annotated[list[str] | None, Parameter(consume_multiple=True)]


@Parameter(name="*")
@dataclass(frozen=True)
class SteeringFlags:
    order: Keys = None
    """Keys that open the text, in this order."""
    require: Keys = None
    """Keys that the text must state. Replaces the model's own list."""
    drop_keys: Keys = None
    """Keys that the model does not get to see."""

    def read(self, attributes: Sequence[str]) -> tuple[list[str], Steering]:
        """A flag takes all the words after it, so those with an `=` go back to the record."""
        lists = [self.order or [], self.require or [], self.drop_keys or []]
        order, require, drop_keys = (split_keys([word for word in words if "=" not in word]) for words in lists)
        strays = [word for words in lists for word in words if "=" in word]
        return [*attributes, *strays], Steering(order, None if self.require is None else require, drop_keys)


NO_STEERING = SteeringFlags()


def split_keys(words: Sequence[str]) -> tuple[str, ...]:
    """`a b` and `a,b` are the same list."""
    return tuple(key.strip() for word in words for key in word.split(",") if key.strip())
