"""A colour for each key, and a text cut where the key that it states changes."""

from collections.abc import Iterable, Sequence

from treeplan.inference.rows import Span

HUES = (215, 28, 145, 330, 265, 50, 185, 0, 95, 298, 240, 165)
"""In degrees. Neighbours in the list are far apart on the wheel."""


def hues(keys: Iterable[str]) -> dict[str, int]:
    return {key: HUES[place % len(HUES)] for place, key in enumerate(dict.fromkeys(keys))}


def segments(text: str, spans: Sequence[Span]) -> list[tuple[str, str | None]]:
    """The whole text in pieces, each with the key that it states, if any."""
    pieces: list[tuple[str, str | None]] = []
    done = 0
    for start, end, key in sorted(spans):
        start = max(start, done)
        if start < end:
            pieces += [(text[done:start], None), (text[start:end], key)]
            done = end
    return [piece for piece in [*pieces, (text[done:], None)] if piece[0]]
