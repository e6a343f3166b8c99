"""Banned words that no phrase has, but that two would make between them."""

import re
from collections.abc import Sequence

import numpy as np

from treeplan.phrases.automaton import DOES, MORE, OPTIONAL, Automaton
from treeplan.phrases.expansion import Phrase, Words
from treeplan.text.banned import banned_in


def without_banned_pairs(automaton: Automaton) -> np.ndarray:
    """PP: which phrase a writer lets follow which. Phrases are grouped by the words of the ban at their ends."""
    style, ban = automaton.book.style, [words for words in automaton.ban if re.search(r"\w\W+\w", words)]
    if not ban:
        return automaton.follows_PP
    vocabulary = {word for words in ban for word in re.findall(r"\w+", words.casefold())}
    vocabulary |= {"a", "an"} if vocabulary & {"a", "an"} else set()
    ends: dict[tuple[str, bool], list[int]] = {}
    starts: dict[tuple[str, int], list[int]] = {}
    for step, phrase in enumerate(automaton.phrases):
        words = _own_words(phrase, vocabulary)
        ends.setdefault((words.rpartition("\n")[2], bool(automaton.opens_P[step])), []).append(step)
        starts.setdefault((words.partition("\n")[0], automaton.role_P[step]), []).append(step)

    def joints(opens: bool, role: int) -> Sequence[str]:
        if role == DOES and not opens:
            return style.comma, style.conjunction, style.last_conjunction
        return [""] if role in (DOES, OPTIONAL) else [style.space] if role == MORE else [style.stop]

    follows_PP = automaton.follows_PP.copy()
    for (end, opens), lasts in ends.items():
        for (start, role), steps in starts.items():
            if banned_in("\n".join(end + joint + start for joint in joints(opens, role)), ban):
                follows_PP[np.ix_(lasts, steps)] = False
    return follows_PP


def _own_words(phrase: Phrase, vocabulary: set[str]) -> str:
    """With a line break in place of each value, and of each word that no ban has."""
    text = re.sub(" +", " ", "".join(piece.text if isinstance(piece, Words) else "\n" for piece in phrase.pieces))
    return re.sub(r"\w+", lambda word: word[0] if word[0].casefold() in vocabulary else "\n", text)
