"""A model's phrases with their counts and examples, and the keys that have none."""

from collections.abc import Mapping, Sequence

from rich.console import RenderableType

from treeplan.phrases.book import SECTIONS, Line, Phrasebook
from treeplan.reports.pages import render
from treeplan.reports.terminal import plain, shorten, table


class PhraseReport:
    """`examples` has, by a phrase's words, how many training texts have it, and one of them."""

    def __init__(self, book: Phrasebook, examples: Mapping[str, Sequence]) -> None:
        self.book, self._examples = book, examples
        lines = list(dict.fromkeys(line for kind in book.kinds.values() for line in kind.all_lines()))
        stated = {key for line in lines if line.on for key in line.keys}
        self.unsaid = [name for key, name in book.names.items() if key not in stated]
        self.sections = {section: [self._line(p) for p in lines if p.section == section] for section in SECTIONS}

    def for_terminal(self) -> list[RenderableType]:
        lines = [line for own in self.sections.values() for line in own]
        rows = [
            (f"{say}  ({tests})" if tests else say, f"{count:,}", shorten(example, 100))
            for say, tests, count, example, on in lines
            if on
        ]
        parts: list[RenderableType] = [table(("Phrase", "Texts", "Example"), rows, [1])]
        parts.append(plain(f"{len(rows):,} phrases are on, and {len(lines) - len(rows):,} more are listed but off."))
        if claims := [words for words, on in self.book.claims.items() if not on]:
            parts.append(
                plain(f"No attribute supports these words, so they are off: {', '.join(claims)}. See [claims].")
            )
        if self.unsaid:
            parts.append(plain(f"Keys that have no phrase: {', '.join(self.unsaid)}", limit=1000))
        return parts

    def page(self, model: str) -> str:
        return render("phrases.html", report=self, model=model)

    def _line(self, line: Line) -> tuple[str, str, int, str, bool]:
        count, example = self._examples.get(line.say, (0, ""))
        return line.say, line.conditions, count, example, line.on
