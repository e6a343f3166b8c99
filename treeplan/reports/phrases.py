"""A model's phrases with their counts and examples, and the keys that have none."""

from collections.abc import Mapping, Sequence

from rich.console import RenderableType

from treeplan.phrases.book import SECTIONS, Phrase, Phrasebook
from treeplan.reports.pages import render
from treeplan.reports.terminal import plain, shorten, table


class PhraseReport:
    """`examples` has, by a phrase's words, how many training texts have it, and one of them."""

    def __init__(self, book: Phrasebook, examples: Mapping[str, Sequence]) -> None:
        self.book, self._examples = book, examples
        stated = {key for phrase in book.phrases if phrase.on for key in phrase.keys}
        self.unsaid = [name for key, name in book.names.items() if key not in stated]
        self.sections = {section: [self._line(p) for p in book.phrases if p.section == section] for section in SECTIONS}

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

    def _line(self, phrase: Phrase) -> tuple[str, str, int, str, bool]:
        names = self.book.names
        tests = [
            f"{word} {names[key]} is {' or '.join(str(value).lower() for value in values)}"
            for word, conditions in (("if", phrase.when), ("unless", phrase.unless))
            for key, values in conditions.items()
        ]
        lists = ("with", phrase.has), ("without", phrase.lacks), ("after", phrase.after)
        tests += [f"{word} {', '.join(map(names.__getitem__, keys))}" for word, keys in lists if keys]
        count, example = self._examples.get(phrase.say, (0, ""))
        return phrase.say, "; ".join(tests), count, example, phrase.on
