"""What every type of value can do."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable
from datetime import date
from typing import Any, ClassVar

from treeplan.phrases.book import Key
from treeplan.phrases.style import Style

TRUTH = dict.fromkeys(("yes", "true", "y", "t", "1", "1.0"), True)
TRUTH |= dict.fromkeys(("no", "false", "n", "f", "0", "0.0"), False)


class ValueType(ABC):
    """Making one raises `Mistake` if the key's settings make no sense."""

    options: ClassVar[tuple[str, ...]] = ()
    """What a slot may ask for, as in `{born|year}`."""
    settings: ClassVar[tuple[str, ...]] = ()
    """The settings of a key that only some types have."""
    is_single: ClassVar[bool] = True
    """Whether a record has one such value, unless the file says otherwise."""

    def __init__(self, key: Key, style: Style, today: date) -> None:
        self.key, self.style, self.today = key, style, today

    @abstractmethod
    def read(self, text: str) -> Any:
        """None if the text is not of this type."""

    @abstractmethod
    def write(self, value: Any, options: Collection[str]) -> str | None:
        """None if the value cannot be written so."""

    def read_operand(self, text: str) -> Any:
        """A value as the file spells it, which need not be in the column's spelling or range."""
        return self.read(text)

    def identity(self, value: Any) -> Hashable:
        """Equal for values that mean the same."""
        return value

    def bounds(self, value: Any) -> tuple[Any, Any] | None:
        """The least and the most that it can be, if it can be compared."""
        return None

    def precision(self, value: Any, options: Collection[str]) -> str:
        """Of a date, which decides the preposition before it."""
        return ""


class Flag(ValueType):
    """It is said by a phrase with `when`, or by the words that `say` gives it."""

    def read(self, text: str) -> bool | None:
        return TRUTH.get(text.casefold())

    def write(self, value: bool, options: Collection[str]) -> None:
        return None


class Marker(Flag):
    """Only whether the cell is filled matters, so nothing in it needs to be understood."""

    def read(self, text: str) -> bool:
        return True
