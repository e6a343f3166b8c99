"""Lossless tokens: `join(tokenize(text)) == text`, in any script.

A word is a token as it stands. Any other character is a three-character token that says on which sides it
touches its neighbours: `"<. "` is a full stop that follows its word closely, `" £>"` leads its number.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

import regex

# Scripts written without spaces get a token for each character.
_LETTER = r"[[\p{L}\p{M}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
# A number keeps its sign and its separators, so that no part of it can be copied alone.
_WORD = rf"(?:(?<![^ (])[-−](?=\d))?{_LETTER}+(?:(?<=\d)[.,]\d{_LETTER}*)*"
_ODD_SPACE = r"(?<![^ ]) | (?![^ ])"
_TOKEN = regex.compile(rf"({_WORD})|[^ ]|{_ODD_SPACE}", regex.V1)
_SPACED_TOKEN = regex.compile(rf"{_ODD_SPACE}| ?(?:{_WORD}|[^ ])", regex.V1)
_STOP = regex.compile(r"\p{Sentence_Terminal}")

Piece = tuple[str, bool, bool]
"""Text to write, and whether it touches what stands before and after it."""


def tokenize(text: str) -> list[str]:
    tokens = []
    for match in _TOKEN.finditer(text):
        if match[1]:
            tokens.append(match[1])
        else:
            start, end = match.span()
            before = "<" if start > 0 and text[start - 1] != " " else " "
            after = ">" if end < len(text) and text[end] != " " else " "
            tokens.append("< >" if match[0] == " " else before + match[0] + after)
    return tokens


def piece(token: str) -> Piece:
    if len(token) == 3 and token[0] in "< ":
        return token[1], token[0] == "<", token[2] == ">"
    return token, False, False


def assemble(pieces: Iterable[Piece]) -> str:
    parts: list[str] = []
    touching = True
    for text, before, after in pieces:
        parts.append(text if touching or before or parts[-1] == " " else " " + text)
        touching = after
    return "".join(parts)


def join(tokens: Iterable[str]) -> str:
    return assemble(map(piece, tokens))


def split(text: str) -> tuple[list[str], list[int]]:
    """The bare text of each token, and where it ends."""
    spaced = _SPACED_TOKEN.findall(text)
    return [token.lstrip(" ") or " " for token in spaced], list(accumulate(map(len, spaced)))


@lru_cache(maxsize=1 << 16)
def fold(word: str) -> str:
    """The form in which words are compared: without case, and `04` as `4`."""
    return word[1] if len(word) == 2 and word[0] == "0" and word.isdigit() else word.casefold()


def folded_words(text: str) -> list[str]:
    return list(map(fold, split(text)[0]))


@lru_cache(maxsize=1 << 12)
def is_stop(word: str) -> bool:
    return _STOP.fullmatch(word) is not None


def is_number(word: str) -> bool:
    return not word.isalpha() and any(char.isdigit() for char in word)


def is_punctuation(word: str) -> bool:
    return len(word) == 1 and not word.isalnum()
