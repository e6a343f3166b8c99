"""A text as words, in a form that outlasts case, most endings and the marks in a number."""

import re
from functools import lru_cache
from typing import NamedTuple

_STEM = 5
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_IDEOGRAPHS}]|\d+(?:[.,]\d+)*|[^\W\d_{_IDEOGRAPHS}]+")
_SENTENCE_END = re.compile(r"[.!?]\S*\s|[。\n]")
_SHORT_FORM = re.compile(r"[^\W\d]|[A-Z][a-z]{1,2}")
"""An initial, or a word such as "St" or "Inc", whose stop ends no sentence."""


class Reference(NamedTuple):
    words: list[str]
    sentences: list[int]
    """The number of each word's sentence."""
    after_comma: set[int]

    @classmethod
    def of(cls, text: str) -> "Reference":
        reference, has_capitals = cls([], [], set()), not text.islower()
        sentence, last, end = 0, "", 0
        for place, found in enumerate(_WORD.finditer(text)):
            gap, word = text[end : found.start()], found[0]
            if gap != " " and place:
                is_end = _SENTENCE_END.search(gap) and not (has_capitals and word[0].islower())
                sentence += bool(is_end and not (gap[0] == "." and _SHORT_FORM.fullmatch(last)))
                reference.after_comma.update([place] * ("," in gap))
            reference.words.append(_stem(word))
            reference.sentences.append(sentence)
            last, end = word, found.end()
        return reference


@lru_cache(maxsize=1 << 16)
def words_of(text: str) -> tuple[str, ...]:
    return tuple(map(_stem, _WORD.findall(text)))


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    if word[0].isdigit():  # 1,299.00 and 1299 are one number, and so are 19.90 and 19,9.
        return re.sub(r"[.,]00?$|(?<=[.,]\d)0$|[.,]", "", word)
    return word.casefold()[:_STEM].removesuffix("s") or "s"
