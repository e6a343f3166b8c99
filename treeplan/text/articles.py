"""English "a" and "an". The decoder writes the article before it picks the word, so it is corrected afterwards."""

import re
import unicodedata

_VOWEL_SOUND = re.compile(r"hour|honou?r|honest|heir|8|1[18](?!\d)|(?!eu|uk|uni|us[aeu]|u[grt][aiu]|onc?e\b)[aeiou]")
_LAST_ARTICLE = re.compile(r"(?<![^ ])[Aa]n?(?= ?$)")


def article_for(word: str) -> str | None:
    """Nothing where the spelling does not tell the sound: initials, signs and other scripts."""
    plain = unicodedata.normalize("NFD", word[:12])
    if not (plain[:1].isascii() and plain[:1].isalnum()) or (plain[0].isupper() and not plain[1:3].islower()):
        return None
    return "an" if _VOWEL_SOUND.match(plain.lower()) else "a"


def agree(before: str, word: str) -> str:
    """The text `before`, with any article at its end made to suit the word that follows."""
    if (written := _LAST_ARTICLE.search(before, len(before) - 3)) and (article := article_for(word)):
        return before[: written.start() + 1] + article[1:] + before[written.end() :]
    return before
