"""A kind's lines as phrases: each named part is replaced by each of its wordings, under the conditions for that one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, product
from typing import NamedTuple

from treeplan.phrases.book import Bracket, Kind, Line, Node, Part, Slot, Test
from treeplan.phrases.syntax import claim_of


class Words(NamedTuple):
    """Words of the file, and the keys that they state without quoting them."""

    text: str
    keys: tuple[str, ...] = ()


class Fails(NamedTuple):
    """Passes if one of these conditions fails."""

    conditions: tuple["Condition", ...]
    surely: bool
    """Whether one that hangs on an unknown key leaves this in doubt too."""


class Optional(NamedTuple):
    """An optional part. A text has one of its phrases at most."""

    phrases: tuple["Phrase", ...]


Condition = Test | Slot | Fails
Piece = Words | Slot | Optional


@dataclass(frozen=True, eq=False)
class Phrase:
    """A line or an optional part, with no named part left in it."""

    line: Line
    say: str
    pieces: tuple[Piece, ...]
    conditions: tuple[Condition, ...]
    fact: str = ""
    wordings: tuple[Line, ...] = ()
    """Those that stand in it for named parts."""

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """Those that it states itself, in its order."""
        return tuple(dict.fromkeys(key for piece in self.pieces for key in keys_of(piece)))

    @property
    def optional(self) -> list["Phrase"]:
        return [phrase for piece in self.pieces if isinstance(piece, Optional) for phrase in piece.phrases]

    def all_pieces(self) -> Iterator[tuple["Phrase", Words | Slot]]:
        """With those of its optional parts, in the order of the text, each beside the phrase that it belongs to."""
        for piece in self.pieces:
            if isinstance(piece, Optional):
                yield from (each for phrase in piece.phrases for each in phrase.all_pieces())
            else:
                yield self, piece


def keys_of(piece: Piece) -> tuple[str, ...]:
    return (piece.key,) if isinstance(piece, Slot) else piece.keys if isinstance(piece, Words) else ()


def expand(kind: Kind, claims: Mapping[str, bool]) -> list[Phrase]:
    """The phrases that are on, in the order of the kind's lines."""
    expander = _Expander(kind, claims)
    openings = expander.first_that_fits([line for line in kind.lines if line.section == "openings"])
    return openings + [phrase for line in kind.lines if line.section != "openings" for phrase in expander.phrases(line)]


class _Expander:
    def __init__(self, kind: Kind, claims: Mapping[str, bool]) -> None:
        self._kind, self._claims = kind, claims
        off = "|".join(re.escape(words) for words, on in claims.items() if not on)
        self._unclaimed = re.compile(rf"(?<!\w)(?:{off})(?!\w)" if off else "(?!)", re.IGNORECASE)
        self._parts: dict[str, list[Phrase]] = {}

    def first_that_fits(self, lines: Sequence[Line]) -> list[Phrase]:
        """A later line is used only where every earlier one surely does not fit, unless it is `neutral`."""
        phrases, earlier = list[Phrase](), list[Phrase]()
        for _, wordings in groupby(lines, lambda line: line.entry):
            own = [phrase for line in wordings for phrase in self.phrases(line)]
            for phrase in own:
                rivals = tuple(Fails(each.conditions, surely=not phrase.line.neutral) for each in earlier)
                phrases.append(replace(phrase, conditions=phrase.conditions + rivals))
            earlier += own
        return phrases

    def phrases(self, line: Line) -> list[Phrase]:
        found = self._sequence(line, line.say, line.nodes, line.fact) if line.on else []
        tests = line.tests + self._company(line, () if line.opens else line.states)
        return [replace(each, pieces=_stating(line, each), conditions=tests + each.conditions) for each in found]

    def _company(self, line: Line, keys: Sequence[str]) -> tuple[Test, ...]:
        return tuple(Test(key, "company") for key in keys if self._kind.keys[key].company and not line.neutral)

    def _sequence(self, line: Line, say: str, nodes: Sequence[Node], fact: str) -> list[Phrase]:
        phrases = []
        for chosen in product(*(self._node(line, node) for node in nodes)):
            words = say
            for node, each in zip(nodes, chosen, strict=True):
                words = words.replace(f"<{node.name}>", each.say, 1) if isinstance(node, Part) else words
            pieces = tuple(piece for each in chosen for piece in each.pieces)
            conditions = tuple(dict.fromkeys(condition for each in chosen for condition in each.conditions))
            wordings = tuple(own for each in chosen if each.line is not line for own in (each.line, *each.wordings))
            phrases.append(Phrase(line, words, pieces, conditions, fact, wordings))
        return phrases

    def _node(self, line: Line, node: Node) -> list[Phrase]:
        """Each way to say it."""
        if isinstance(node, Part):
            if node.name not in self._parts:
                self._parts[node.name] = self.first_that_fits(self._kind.parts.get(node.name, ()))
            return self._parts[node.name]
        if isinstance(node, Slot):
            return [Phrase(line, "", (node,), (node, *self._company(line, [node.key])))]
        if isinstance(node, str):
            return [] if self._unclaimed.search(node) else [Phrase(line, "", (Words(node),), ())]
        return [Phrase(line, "", self._bracket(line, node), ())]

    def _bracket(self, line: Line, bracket: Bracket) -> tuple[Piece, ...]:
        if (claim := claim_of(bracket)) is not None:
            return (Words(str(bracket.nodes[0])),) if self._claims[claim] else ()
        return (Optional(tuple(self._sequence(line, bracket.say, bracket.nodes, bracket.say.strip("[ ]")))),)


def _stating(line: Line, phrase: Phrase) -> tuple[Piece, ...]:
    """The keys of `when` that no slot quotes are taken to be stated by the longest stretch of words.

    The start of a sentence may depend on a value without stating it.
    """
    keys, pieces = tuple(key for key in line.states if key not in phrase.keys), list(phrase.pieces)
    stretches = [(at, piece) for at, piece in enumerate(pieces) if isinstance(piece, Words)]
    if keys and stretches and not line.opens:
        at, words = max(stretches, key=lambda each: len(each[1].text))
        pieces[at] = Words(words.text, words.keys + keys)
    return tuple(pieces)
