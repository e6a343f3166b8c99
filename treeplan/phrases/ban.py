"""A phrasebook that cannot say certain words."""

import re
from collections.abc import Sequence
from dataclasses import replace

from treeplan.phrases.automaton import Automaton, members
from treeplan.phrases.book import Claim, KeyStyle, Phrase, Phrasebook, Slot
from treeplan.phrases.realize import space_before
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


def without_joins(book: Phrasebook, ban: Sequence[str]) -> Automaton:
    """An automaton to write with, in which no phrase follows one with which it could make a banned pair of words."""
    automaton = Automaton(book)

    def spelled(part: str | Slot | Claim) -> str:
        return (
            part.words * book.claims[part.words] if isinstance(part, Claim) else part if isinstance(part, str) else "\n"
        )

    def joints(last: Phrase, phrase: Phrase) -> Sequence[str]:
        if phrase.section == "does":
            return [""] if last.opens else [book.comma, book.conjunction, book.last_conjunction or book.conjunction]
        return [book.stop if phrase.section == "sentences" else space_before(book, phrase)]

    words = [re.sub(" +", " ", "".join(map(spelled, phrase.parts))) for phrase in automaton.phrases]
    for last, phrase in enumerate(automaton.phrases):
        for step in members(automaton.follows[last]):
            pairs = (words[last] + joint + words[step] for joint in joints(phrase, automaton.phrases[step]))
            if banned_in("\n".join(pairs), ban):
                automaton.follows[last] ^= 1 << step
    return automaton
