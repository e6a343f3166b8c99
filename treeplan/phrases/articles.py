"""English "a" and "an", which go by the sound of the next word."""

import re
import unicodedata
from functools import lru_cache

from treeplan.phrases.style import Style

ARTICLES = ("a", "an", "the")

_VOWEL_NUMBER = re.compile(r"8|1[18](?:\d\d)?(?!\d)")
"""Eight, eleven and eighteen, also in "an 1850 novel"."""
_VOWEL_LETTERS = "aefhilmnorsx"
_ONSET = re.compile(r"[aeiou]|(?:.|[bcfgps]l|[bcdfgpt]r|[cgprstw]h|s[ckmnpqtw]r?|[cps]hr|[dt]w|kn|wr)[aeiouy]")
"""How an English word can begin. Capitals that begin otherwise are said letter by letter."""
_LAST_ARTICLE = re.compile(r"(?<![^ (])an? $")
_ONLY_ARTICLE = re.compile(r"An? $")


def article_before(words: str, style: Style) -> str:
    """Empty where the spelling does not tell the sound."""
    return _article_before(words.partition(" ")[0] if words[:1].isalnum() else words[:24], style)


@lru_cache(maxsize=1 << 14)
def _article_before(words: str, style: Style) -> str:
    word = re.sub(r"^\W+", "", unicodedata.normalize("NFD", words[:24]))
    if not word[:1].isascii() or not word[:1].isalnum():
        return ""
    letters = re.split(r"[\W\d_]", unicodedata.normalize("NFC", word))[0]
    if letters in style.takes_a or letters in style.takes_an:
        return "a" if letters in style.takes_a else "an"
    if word[0].isdigit():
        return "an" if _VOWEL_NUMBER.match(word) else "a"
    if _is_spelled_out(letters):
        return "an" if word[0].lower() in _VOWEL_LETTERS else "a"
    lower, lists = word.lower(), {"a": style.takes_a, "an": style.takes_an}
    fitting = [
        (len(each), article)
        for article, beginnings in lists.items()
        if lower.startswith(beginnings)
        for each in beginnings
        if lower.startswith(each)
    ]
    return max(fitting)[1] if fitting else "an" if word[0].lower() in "aeiou" else "a"


def with_article(text: str, article: str, opens_sentence: bool) -> str:
    """The text with this article in place of one at its end. Inside a sentence, a capital A is a letter."""
    if article and (found := _LAST_ARTICLE.search(text) or (opens_sentence and _ONLY_ARTICLE.match(text))):
        return text[: found.start() + 1] + article[1:] + " "
    return text


def leading_article(words: str, style: Style) -> str:
    """The article that a value brings of its own, as it is spelled there."""
    first, _, rest = words.partition(" ")
    is_idiom = f"{words} ".lower().startswith(tuple(f"{each} " for each in style.not_articles))
    return first if style.articles and rest and first.lower() in ARTICLES and not is_idiom else ""


def _is_spelled_out(letters: str) -> bool:
    if not letters.isascii():
        return False
    if len(letters) == 1 or not re.search("[aeiouy]", letters.lower()):
        return True
    return letters[:2].isupper() and (len(letters) < 4 or not _ONSET.match(letters.lower()))
