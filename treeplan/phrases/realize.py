"""Steps as text: each phrase with its values filled in, and the commas, "and" and full stops between them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from treeplan.phrases.automaton import Automaton, Field, Fields
from treeplan.phrases.book import Claim, Phrase, Phrasebook, Slot
from treeplan.phrases.values import write
from treeplan.text.articles import agree, article_by_sound
from treeplan.text.tokens import is_stop

Place = tuple[int, int, str]
"""The characters from one place up to another state a key, which is spelled as in the record."""

ARTICLES = ("a", "an", "the")


def realize(automaton: Automaton, steps: Sequence[int], fields: Fields) -> tuple[str, list[Place]]:
    book, sentences = automaton.book, list[list[Phrase]]()
    for phrase in (automaton.phrases[step] for step in steps):
        sentences += [[]] if phrase.section == "sentences" or not sentences else []
        sentences[-1].append(phrase)
    text, places = "", list[Place]()
    for sentence in sentences:
        joints = iter(book.joints(sum(phrase.section == "does" for phrase in sentence)))
        for phrase in sentence:
            words, own = say(book, phrase, fields)
            text += next(joints) if phrase.section == "does" else space_before(book, phrase)
            places += [(len(text) + start, len(text) + end, key) for start, end, key in own]
            text += words
        text += stop_after(book, text)
    return text.rstrip(), places


def space_before(book: Phrasebook, phrase: Phrase) -> str:
    return book.space if phrase.section == "more" and not phrase.say.startswith((book.comma[:1], ";", ":", "'")) else ""


def stop_after(book: Phrasebook, text: str) -> str:
    """A value may bring a closing mark of its own, as "Mill St." does."""
    return book.space if is_stop(text[-1:]) else book.stop


def say(book: Phrasebook, phrase: Phrase, fields: Fields) -> tuple[str, list[Place]]:
    """One phrase that the record is entitled to."""
    return _say(book, phrase, *[fields[key] for key in phrase.keys])


@lru_cache(maxsize=1 << 12)
def _say(book: Phrasebook, phrase: Phrase, *stated: Field) -> tuple[str, list[Place]]:
    fields = {field.key: field for field in stated}
    # A piece of text for each part, and the last that holds a word. Only the file's own words give way to a value.
    pieces, last = list[str](), -1
    for part in phrase.parts:
        is_after_value = last >= 0 and isinstance(phrase.parts[last], Slot)
        if isinstance(part, Slot):
            words = write(book, part, fields[part.key].values)
            if is_after_value and book.articles and _follows_an_article(phrase.parts[: len(pieces)]):
                words = re.sub(r"^an? ", "", words)  # "A Thai bistro", not "a Thai a bistro".
        elif isinstance(part, Claim):
            words = part.words * book.claims[part.words]
        else:
            words = part.lstrip(" ") if "".join(pieces)[-1:] in " " else part
            words = _without_echo(pieces[-1], words, part is phrase.parts[-1]) if is_after_value else words
        if last >= 0 and words.strip() and not is_after_value:
            pieces[last] = _before(book, pieces[last], words) if isinstance(part, Slot) else pieces[last]
            pieces[last] = agree(pieces[last], words.lstrip(), article_by_sound) if book.articles else pieces[last]
        last = len(pieces) if words.strip() else last
        pieces.append(words)
    text, places = "", list[Place]()
    for place, (part, words) in enumerate(zip(phrase.parts, pieces, strict=True)):
        keys = [part.key] if isinstance(part, Slot) else phrase.paraphrased if place == phrase.paraphrase_place else ()
        start = len(text) + len(words) - len(words.lstrip())
        places += [(start, max(start, len(text) + len(words.rstrip())), fields[key].label) for key in keys]
        text += words
    first = phrase.parts[0]
    is_name = isinstance(first, Slot) and (first.key == book.subject or text[1:2].isupper())  # "eBay"
    if book.capitals and phrase.section == "sentences" and not is_name and len(text[:1].upper()) == 1:
        text = text[:1].upper() + text[1:]
    return text if phrase.opens else text.rstrip(), places


def _follows_an_article(parts: Sequence[str | Slot | Claim]) -> bool:
    return "".join(part for part in parts if isinstance(part, str)).lower().split()[-1:] in (["a"], ["an"])


def _before(book: Phrasebook, text: str, value: str) -> str:
    """The text, less its last word if the value opens with that word, or both are articles."""
    head, space, last = text.removesuffix(" ").rpartition(" ")
    first, _, rest = value.partition(" ")
    same = first in (last, last.lower()) or (book.articles and {first.lower(), last.lower()} <= {*ARTICLES})
    return head + space if rest and same and text.endswith(" ") and last.isalpha() and first.isalpha() else text


def _without_echo(value: str, words: str, ends_phrase: bool) -> str:
    """The words, less the first if the value ends with it: "street food food", but not "Drive In in Leeds"."""
    first, space, rest = words[1:].partition(" ")
    is_echo = (
        words[:1] == " " and first and (value.lower() if ends_phrase and not space else value).endswith(" " + first)
    )
    return space + rest if is_echo else words
