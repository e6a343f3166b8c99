"""Steps as text: each phrase with its values filled in, and the commas, "and" and full stops between them."""

from collections.abc import Sequence

from treeplan.phrases.automaton import Automaton, Fields
from treeplan.phrases.book import Claim, Phrase, Phrasebook, Slot
from treeplan.phrases.values import write
from treeplan.text.articles import agree, article_by_sound
from treeplan.text.tokens import is_stop

Place = tuple[int, int, str]
"""The characters from one place up to another state a key, which is spelled as in the record."""

_ARTICLES = ("a", "an", "the")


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
    text, places, value = "", list[Place](), ""
    for place, part in enumerate(phrase.parts):
        if isinstance(part, str):
            words = _without_echo(value, part.lstrip(" ") if not text or text[-1] == " " else part)
            keys, value = phrase.paraphrased if place == phrase.paraphrase_place else (), ""
        elif isinstance(part, Claim):
            words, keys, value = part.words * book.claims[part.words], (), ""
        else:
            words = value = write(book, part, fields[part.key].values)
            text, keys = _before(book, text, value), [part.key]
        if book.articles and words.strip() and not (places and places[-1][1] >= len(text) - 1):
            text = agree(text, words.lstrip(), article_by_sound)
        start = len(text) + len(words) - len(words.lstrip())
        places += [(start, max(start, len(text) + len(words.rstrip())), fields[key].label) for key in keys]
        text += words
    is_name = phrase.parts[:1] and isinstance(first := phrase.parts[0], Slot) and first.key == book.subject
    if book.capitals and phrase.section == "sentences" and not is_name and len(text[:1].upper()) == 1:
        text = text[:1].upper() + text[1:]
    return text if phrase.opens else text.rstrip(), places


def _before(book: Phrasebook, text: str, value: str) -> str:
    """The text, less its last word if the value opens with that word, or both are articles."""
    head, space, last = text.removesuffix(" ").rpartition(" ")
    first, _, rest = value.casefold().partition(" ")
    same = first == last.casefold() or (book.articles and first in _ARTICLES and last.casefold() in _ARTICLES)
    return head + space if rest and same and text.endswith(" ") and last.isalpha() and first.isalpha() else text


def _without_echo(value: str, words: str) -> str:
    """The words, less the first if the value ends with it: "street food", not "street food food"."""
    first, space, rest = words[1:].partition(" ")
    is_echo = words[:1] == " " and first and value.casefold().endswith(" " + first.casefold())
    return space + rest if is_echo else words
