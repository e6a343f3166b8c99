"""Printing for people. Users' text is only ever text here: never markup, and never a control sequence."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

_PIPE_WIDTH = 120


def printable(text: str) -> str:
    """The text with every control character spelled out. Joiners stay, since several scripts need them."""
    return "".join(char if char.isprintable() or char in "\u200c\u200d" else ascii(char)[1:-1] for char in text)


def printable_lines(text: str) -> str:
    """The same, but line breaks stay, as between a text's paragraphs."""
    return "\n".join(map(printable, text.split("\n")))


def note(message: str) -> None:
    print("note:", printable(message), file=sys.stderr)


def plain(text: object, style: str = "", limit: int | None = None) -> Text:
    return Text(printable(shorten(str(text), limit) if limit else str(text)), style)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], numeric: Sequence[int] = ()) -> Table:
    """Cells that are not already `Text` are shown as plain text. `numeric` columns are set to the right."""
    shown = Table(box=box.SIMPLE_HEAD, show_header=any(headers), show_edge=False, pad_edge=False)
    for place, header in enumerate(headers):
        shown.add_column(header, justify="right" if place in numeric else "left", overflow="fold")
    for row in rows:
        shown.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return shown


def show(*parts: RenderableType) -> None:
    """Print to standard output, with an empty line between the parts."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    for place, part in enumerate(parts):
        if place:
            console.line()
        console.print(part, soft_wrap=isinstance(part, Text))
