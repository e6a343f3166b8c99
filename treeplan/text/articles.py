"""English "a" and "an". The decoder writes the article before it has picked the word, so it is set right afterwards."""

import re
import unicodedata

_VOWEL_SOUND = re.compile(r"hour|honou?r|honest|heir|8|1[18](?!\d)|(?!eu|uk|uni|us[aeu]|u[grt][aiu]|onc?e\b)[aeiou]")


def article_for(word: str) -> str | None:
    """Nothing where the spelling does not tell the sound: initials, signs and other scripts."""
    plain = unicodedata.normalize("NFD", word[:12])
    if not (plain[:1].isascii() and plain[:1].isalnum()) or (plain[0].isupper() and not plain[1:3].islower()):
        return None
    return "an" if _VOWEL_SOUND.match(plain.lower()) else "a"
