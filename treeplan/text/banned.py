"""Find banned words in a text: whole words, whatever their case."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

import regex

_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
"""Of a script that puts spaces between its words."""


def banned_in(text: str, ban: Iterable[str]) -> set[str]:
    """ "a" and "an" are one word. A space and a hyphen are the same."""
    return {words for words in ban if _pattern(words).search(text)}


def says_banned(text: str, values: Iterable[str], ban: Sequence[str]) -> bool:
    """Whether a banned word stands in the text, other than inside one of the values."""
    if not banned_in(text, ban):
        return False
    for value in sorted((value for value in values if banned_in(value, ban)), key=len, reverse=True):
        text = _pattern(value).sub("\n", text)
    return bool(banned_in(text, ban))


@lru_cache(maxsize=1 << 10)
def _pattern(words: str) -> regex.Pattern:
    parts = regex.split(r"(?<=\w)[\s-]+(?=\w)", unicodedata.normalize("NFC", words).strip().replace("’", "'"))
    spelled = ("an?" if part.lower() in ("a", "an") else regex.escape(part).replace("'", "['’]") for part in parts)
    boundary = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"
    return regex.compile(boundary + "[ -]".join(spelled) + boundary, regex.IGNORECASE | regex.VERSION1)
