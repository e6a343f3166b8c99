"""A phrasebook for review: each kind with its parents' lines filled in, and what may follow what."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rich.console import RenderableType

from treeplan.phrases.automaton import MORE, START, Automaton
from treeplan.phrases.book import EVERY_RECORD, SECTIONS, Kind, Line, Phrasebook
from treeplan.phrases.syntax import spell_test
from treeplan.records.infobox import flat
from treeplan.reports import preview_text
from treeplan.reports.highlights import hues, segments
from treeplan.reports.pages import render
from treeplan.reports.preview import Preview, Sample
from treeplan.reports.terminal import plain, shorten, table

Examples = Mapping[str, Sequence]
"""By a phrase's words: how many training texts have it, and one of them."""
_PAGE_ROWS = 1000


class ShownLine(NamedTuple):
    say: str
    tests: str
    on: bool
    texts: int | None
    example: str
    parent: str
    """The kind that it is taken from, if it is not the kind's own."""
    follows: list[str]
    """For a line of `more`: the lines that it may stand right after."""


class ShownKind(NamedTuple):
    kind: Kind
    only_if: str
    lists: dict[str, list[ShownLine]]
    """By section, then by named part, and then by output."""


def phrases_for_terminal(book: Phrasebook, examples: Examples) -> list[RenderableType]:
    lines = [line for line in _all_lines(book) if line.section != "parts"]
    rows = []
    for line in (line for line in lines if line.on):
        tests, (count, example) = _tests(book, line), examples.get(line.say, (0, ""))
        rows.append((f"{line.say}  (if {tests})" if tests else line.say, f"{count:,}", shorten(example, 100)))
    parts: list[RenderableType] = [table(("Phrase", "Texts", "Example"), rows, [1])]
    parts.append(plain(f"{len(rows):,} phrases are on, and {len(lines) - len(rows):,} more are listed but off."))
    if claims := [words for words, on in book.claims.items() if not on]:
        parts.append(plain(f"No attribute supports these words, so they are off: {', '.join(claims)}. See [claims]."))
    if keys := _keys_with_no_phrase(book):
        parts.append(plain(f"Keys that have no phrase: {', '.join(keys)}", limit=1000))
    return parts


def phrases_page(name: str, book: Phrasebook, examples: Examples | None = None, preview: Preview | None = None) -> str:
    """A line's count is of the training texts that have it, or of the preview's."""
    has_rows = bool(preview and preview.statuses)
    said = [each.said for each in (*preview.outputs.values(), preview)] if preview else []
    counts = {phrase.line: count for own in said for phrase, count in own.items() if not phrase.optional}
    facts = {
        line: (counts.get(line, 0), "") if has_rows else examples.get(line.say, (0, "")) if examples else (None, "")
        for line in _all_lines(book)
    }
    samples = preview_text.samples(preview) if preview else ()
    return render(
        "phrases.html",
        name=name,
        book=book,
        unsaid=[] if has_rows else _keys_with_no_phrase(book),
        counted="of the texts" if has_rows else "of the training texts" if examples else "",
        kinds=[_kind(book, kind, facts) for kind in book.kinds.values() if _can_start(book, kind)],
        rows=preview.kinds if preview and has_rows else {},
        summary=preview_text.summary(preview) if preview else "",
        listings=list(preview_text.listings(preview, _PAGE_ROWS)) if preview else [],
        most=_PAGE_ROWS,
        samples=[(title, list(map(_highlighted, own[:_PAGE_ROWS]))) for title, own in samples],
    )


def _highlighted(sample: Sample) -> tuple[Sample, list[tuple[str, str | None]], dict[str, int]]:
    pieces = segments(sample.row.description or "", sample.row.spans)
    shown = sample._replace(record=tuple(map(flat, sample.record)))
    return shown, [(preview_text.in_one_line(words), key) for words, key in pieces], hues(sample.row.plan)


def _all_lines(book: Phrasebook) -> list[Line]:
    return list(dict.fromkeys(line for kind in book.all_kinds for line in kind.all_lines()))


def _can_start(book: Phrasebook, kind: Kind) -> bool:
    """The top of a file often has only lines for its kinds to take."""
    return kind.name != EVERY_RECORD or bool(Automaton(book, kind).follows_PP[START].any()) or len(book.kinds) == 1


def _keys_with_no_phrase(book: Phrasebook) -> list[str]:
    stated = {key for line in _all_lines(book) if line.on for key in line.keys}
    return [name for key, name in book.names.items() if key not in stated]


def _tests(book: Phrasebook, line: Line) -> str:
    return " and ".join(spell_test(test, book.names) for test in line.tests)


def _kind(book: Phrasebook, kind: Kind, facts: Mapping[Line, Sequence]) -> ShownKind:
    hosts = dict(_hosts(Automaton(book, kind))) if any(line.section == "more" for line in kind.lines) else {}

    def shown(line: Line) -> ShownLine:
        owner = line.place[1] if line.place[0] == "kinds" else EVERY_RECORD
        parent = "" if owner == kind.name else owner or "the top"
        count, example = facts[line]
        return ShownLine(line.say, _tests(book, line), line.on, count, example, parent, hosts.get(line, []))

    lists: dict[str, list[ShownLine]] = {
        section: [shown(line) for line in kind.lines if line.section == section] for section in SECTIONS
    }
    parts = {f"<{name}>": list(map(shown, wordings)) for name, wordings in kind.parts.items()}
    outputs = {
        f"outputs.{name}": [shown(line) for line in own.kinds[kind.name].all_lines() if "outputs" in line.place]
        for name, own in book.outputs.items()
    }
    only_if = " and ".join(spell_test(test, book.names) for test in kind.only_if)
    return ShownKind(kind, only_if, {**lists, **parts, **outputs})


def _hosts(automaton: Automaton) -> Iterator[tuple[Line, list[str]]]:
    for step, phrase in enumerate(automaton.phrases):
        if automaton.role_P[step] == MORE:
            before = zip(automaton.phrases, automaton.follows_PP[:, step], strict=False)
            lines = (automaton.phrases[automaton.line_P[automaton.numbers[each]]].line for each, may in before if may)
            yield phrase.line, list(dict.fromkeys(line.say for line in lines if not line.keys & phrase.line.keys))
