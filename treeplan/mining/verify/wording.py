"""What verifying hands on."""

from dataclasses import dataclass, field

from treeplan.mining.propose.patterns import Pattern, Use
from treeplan.mining.verify.evidence import Mask
from treeplan.mining.verify.forms import Form
from treeplan.mining.verify.odds import Test


@dataclass(eq=False)
class Wording:
    """A pattern, and the records for which the pairs support it."""

    pattern: Pattern
    uses: list[Use]
    said: Mask
    """The pairs that use it."""
    keys: tuple[str, ...]
    """Those that it quotes, but for the subject."""
    content: frozenset[str]
    """Its words that may claim something: not grammar, nor the name of one of its keys, nor a unit."""
    tests: list[Test] = field(default_factory=list)
    forms: dict[int, Form] = field(default_factory=dict)
    """By the place of the slot."""
    implies: tuple[str, ...] = ()
    """The keys that it states in words of its own."""
    is_proved: bool = False
    """Whether its tests account for every one of its words."""
    is_claim: bool = False
    """Whether most texts put it before their noun, for no reason in the record. Only the user can switch it on."""
    has_twin: bool = False
    """Whether another key has the same words, which a text would then say twice."""
    is_owner_only: bool = False
    """Of "they", where a key decides on it: it would need other verbs, and "their" does not."""
    doubt: str = ""
    """Why it is off."""

    @property
    def role(self) -> str:
        return self.pattern.role

    @property
    def defines(self) -> bool:
        return self.uses[0].defines

    def form_tests(self) -> list[Test]:
        """A slot with a form takes only the values that have it."""
        return [Test(self.pattern.items[at].key, "in", tuple(form)) for at, form in self.forms.items()]

    def quotes(self, key: str) -> bool:
        return any(item.key == key for item in self.pattern.items)

    @property
    def facts(self) -> tuple[str, ...]:
        return (*self.keys, *self.implies)
