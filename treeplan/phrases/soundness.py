"""The mistakes of a phrasebook that show only once a kind has its parents' keys and parts."""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache
from itertools import chain

from treeplan.phrases.book import DOES, Bracket, Key, Kind, Line, Node, Part, Phrasebook, Slot, Test
from treeplan.phrases.conditions import Tester, check_slot
from treeplan.phrases.source import Source
from treeplan.phrases.syntax import Mistake
from treeplan.phrases.tables import suggest
from treeplan.phrases.values.fields import FieldReader

MAX_PHRASES = 10_000
"""Of one kind, once each named part is replaced by each of its wordings."""
MAX_OPTIONAL = 62
"""Of one line, counted in the same way."""


def check_book(source: Source, book: Phrasebook, places: Mapping[Key, tuple[str, ...]]) -> None:
    """`places` says where each key's settings stand."""
    readers = {}
    for key, place in places.items():
        try:
            readers[key] = FieldReader(book, key, date.max)
        except Mistake as mistake:  # Its cause starts with the name of the setting.
            source.fail((*place, mistake.args[0].split()[0]), *mistake.args)

    @cache
    def check(use: Slot | Test, key: Key, place: tuple[str, ...]) -> None:
        with source.at(*place):
            check_slot(use, readers[key]) if isinstance(use, Slot) else Tester(use, readers[key])

    for kind in book.all_kinds:
        for line in kind.all_lines():
            for use in list[Slot | Test]([*line.slots, *line.tests]):
                check(use, kind.keys[use.key], line.place)
        for test in kind.only_if:
            check(test, kind.keys[test.key], ("only_if",))
        _Size(source, kind).check()
    if not any(_can_start(book, kind, line) for kind in book.kinds.values() for line in kind.lines):
        example = f'"{{{book.names[book.subject]}}} {DOES}"'
        source.fail(
            ["sentences"], "no sentence names the subject, so no text can start.", f"Add {example} to sentences."
        )
    for name, output in book.outputs.items():
        if not any(_can_start(book, kind, line) for kind in output.kinds.values() for line in kind.lines):
            source.fail(("outputs", name), f"no text of {name} can start.", "Give it a list of openings.")
    _check_listed_keys(source, book)


def _check_listed_keys(source: Source, book: Phrasebook) -> None:
    lines = {line for kind in book.all_kinds for line in kind.all_lines()}
    used = {book.subject}.union(*(line.keys | {test.key for test in line.tests} for line in lines))
    for kind in book.all_kinds:
        in_paragraphs = {*chain(*kind.paragraphs)} - book.names.keys()
        for setting, keys in ("outputs", {*(kind.stated or ())} - used), ("paragraphs", in_paragraphs):
            for key in sorted(keys):
                fix = suggest(key, used) or "Give it a phrase, or take it out."
                source.fail([setting], f'no phrase has "{key}".', fix)


def _can_start(book: Phrasebook, kind: Kind, line: Line) -> bool:
    lines = kind.all_lines() if line.parts else [line]
    is_named = any(slot.key == book.subject for each in lines for slot in each.slots) or book.subject in line.states
    return line.on and (line.section == "openings" or (line.section == "sentences" and is_named))


class _Size:
    """Counts a kind's phrases without making them."""

    def __init__(self, source: Source, kind: Kind) -> None:
        self._source, self._kind = source, kind
        self._parts: dict[str, tuple[int, int] | None] = {}

    def check(self) -> None:
        total = 0
        for line in self._kind.lines:
            wordings, optional = self._nodes(line, line.nodes)
            total += wordings * (1 + optional)
            if optional > MAX_OPTIONAL:
                cause = f"this line has over {MAX_OPTIONAL} optional parts, with all the wordings of their named parts."
                self._source.fail(line.place, cause, "Divide it into several lines.")
            if total > MAX_PHRASES:
                cause = (
                    f"with all the wordings of its named parts, this makes over {MAX_PHRASES:,} phrases for one kind."
                )
                self._source.fail(
                    line.place, cause, "Put some of its named parts into optional parts, or into other lines."
                )

    def _nodes(self, line: Line, nodes: Sequence[Node]) -> tuple[int, int]:
        """How many wordings they have, and how many optional parts one of those has at most."""
        wordings, optional = 1, 0
        for node in nodes:
            if isinstance(node, Part):
                own, inner = self._part(line, node.name)
                wordings, optional = wordings * own, optional + inner
            elif isinstance(node, Bracket):
                own, inner = self._nodes(line, node.nodes)
                optional += own * (1 + inner)
        return wordings, optional

    def _part(self, line: Line, name: str) -> tuple[int, int]:
        if name not in self._parts:
            self._parts[name] = None
            sizes = [self._nodes(each, each.nodes) for each in self._kind.parts.get(name, ())]
            self._parts[name] = sum(size[0] for size in sizes), max((size[1] for size in sizes), default=0)
        if (size := self._parts[name]) is None:
            self._source.fail(line.place, f"the part <{name}> holds itself.", "Take it out of its own wordings.")
        return size
