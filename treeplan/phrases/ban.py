"""A phrasebook that cannot say certain words."""

from collections.abc import Sequence
from dataclasses import replace

from treeplan.phrases.book import KeyStyle, Phrase, Phrasebook
from treeplan.text.banned import banned_in


def without_words(book: Phrasebook, ban: Sequence[str]) -> Phrasebook:
    """A value is then said as it is, rather than in a banned word. With no conjunction, each clause is a sentence."""
    can_join = not banned_in(f"{book.conjunction}\n{book.last_conjunction or ''}", ban)

    def phrase_without(phrase: Phrase) -> Phrase:
        words = "\n".join(part for part in phrase.parts if isinstance(part, str))
        return replace(phrase, on=phrase.on and not banned_in(words, ban), joins=phrase.joins and can_join)

    def allowed(spellings: dict[str, str]) -> dict[str, str]:
        return {value: words for value, words in spellings.items() if banned_in(words, ban) <= banned_in(value, ban)}

    def style_without(style: KeyStyle) -> KeyStyle:
        forms = {name: allowed(form) for name, form in style.forms.items()}
        join = None if banned_in(style.join or "", ban) else style.join
        return replace(style, say=allowed(style.say), say_last=allowed(style.say_last), forms=forms, join=join)

    return replace(
        book if can_join else replace(book, conjunction=book.comma, last_conjunction=None),
        phrases=tuple(map(phrase_without, book.phrases)),
        keys={key: style_without(style) for key, style in book.keys.items()},
        claims={words: on and not banned_in(words, ban) for words, on in book.claims.items()},
    )
