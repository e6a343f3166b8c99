"""The check that every text must pass before it is `ok`."""

from collections.abc import Collection, Sequence
from itertools import compress, count
from operator import eq

from treeplan.paper.align.facts import Fact
from treeplan.paper.align.lexicon import Lexicon
from treeplan.paper.align.quotes import Alignment
from treeplan.text.tokens import is_number, is_punctuation, is_stop

Fault = tuple[str, str]
"""An issue code, and a canonical key or nothing."""

NGRAM = 4
"""A run of this many words may stand only once."""
_CLOSING = frozenset("\"')]”’“‘»«›」』）")
"""What may follow a text's last stop."""


def check(lexicon: Lexicon, alignment: Alignment, required: Collection[str], order: Sequence[str] = ()) -> list[Fault]:
    """Why the text must be held; nothing if it may be published."""
    faults = alignment.faults + _stray_words(lexicon, alignment) + _coverage(alignment, required)
    if _repeats_itself(alignment):
        faults.append(("repeated", ""))
    if not _ends(lexicon, alignment):
        faults.append(("unfinished", ""))
    if order:
        faults += _misordered(alignment, order)
    return list(dict.fromkeys(faults))


def unsupported_words(lexicon: Lexicon, alignment: Alignment) -> list[int]:
    """The places of names, numbers and other values that the record does not hold."""
    held = alignment.record_words()
    unlicensed = lexicon.inferred.keys() - lexicon.licensed(alignment.facts) if lexicon.inferred else ()
    known, copy_only, anchors = lexicon.known, lexicon.copy_only, lexicon.anchors
    return [
        place
        for place, (word, surface) in enumerate(zip(alignment.words, alignment.surface, strict=True))
        if word not in held
        and (
            (word in unlicensed or (surface in copy_only and word not in anchors))
            if word in known
            else not is_punctuation(word) and (is_number(word) or not (lexicon.cased and surface.islower()))
        )
    ]


def _stray_words(lexicon: Lexicon, alignment: Alignment) -> list[Fault]:
    """Words that only a record can supply, and that no mention accounts for."""
    faults = [("unsupported", "")] if unsupported_words(lexicon, alignment) else []
    for word, surface, taken in zip(alignment.words, alignment.surface, alignment.taken, strict=True):
        if taken or (word in lexicon.known and (surface not in lexicon.copy_only or word in lexicon.anchors)):
            continue
        holders = [index for index, fact in enumerate(alignment.facts) if word in fact.telling]
        if holders:
            again = [index for index in holders if _uses(alignment, index, word)]
            if again:
                faults.append(("repeated", alignment.facts[again[0]].key))
            elif is_number(word) or all(alignment.facts[index].unit for index in holders):
                faults.append(("broken", alignment.facts[holders[0]].key))
    return faults


def _uses(alignment: Alignment, index: int, word: str) -> bool:
    return any(m.fact == index and word in alignment.words[m.start : m.end] for m in alignment.mentions)


def _coverage(alignment: Alignment, required: Collection[str]) -> list[Fault]:
    faults = []
    stated: dict[int, int] = {}
    for start, end, index, quote in alignment.mentions:
        fact = alignment.facts[index]
        if index in stated and not _may_repeat(fact, alignment.words[stated[index] : start]):
            faults.append(("repeated", fact.key))
        stated[index] = end
        if quote < 0:
            words = alignment.words[start:end]
            if (fact.cue < 0 and fact.profile.intact and not fact.telling.issubset(alignment.words)) or (
                fact.cue >= 0 and any(is_number(w) and words.count(w) > fact.words.count(w) for w in words)
            ):
                faults.append(("broken", fact.key))
            elif fact.cue >= 0 and len(words) > 3 and words[-1] in words[:-1] and not is_number(words[-1]):
                faults.append(("repeated", fact.key))
    for index, fact in enumerate(alignment.facts):
        if index not in stated and fact.key in required and not _is_covered(alignment, index):
            faults.append(("missing", fact.key))
    if not stated and not faults:
        faults.append(("missing", ""))
    return faults


def _may_repeat(fact: Fact, between: list[str]) -> bool:
    """A name comes again in another sentence, if at all."""
    return fact.profile.repeats and (not fact.profile.anonymous or any(map(is_stop, between)))


def _is_covered(alignment: Alignment, index: int) -> bool:
    """Whether a fact needs no mention of its own, because another one's holds all its words (a title and a name)."""
    fact = alignment.facts[index]
    return not fact.unit and fact.cue < 0 and len(fact.telling) > 1 and fact.telling.issubset(alignment.words)


def _repeats_itself(alignment: Alignment) -> bool:
    """A phrase stands twice, or words follow themselves. Repeats inside a quoted value do not count."""
    words: list[object] = list(alignment.words)
    for start, _, index, quote in reversed(alignment.mentions):
        fact = alignment.facts[index]
        if quote >= 0 and fact.cue < 0:
            after = start + len(fact.words)
            is_echo = alignment.words[after : after + 1] == fact.words[-1:] and not alignment.taken[after]
            if is_echo and not is_punctuation(fact.words[-1]):
                return True
            words[start:after] = [index]
    phrases = list(zip(*(words[shift:] for shift in range(NGRAM)), strict=False))
    if len(set(phrases)) < len(phrases):
        # Two sentences may well open alike.
        within = [phrase for phrase in phrases if not any(isinstance(w, str) and is_stop(w) for w in phrase)]
        if len(set(within)) < len(within):
            return True
    for size in range(1, NGRAM):
        for place in compress(count(), map(eq, words, words[size:])):
            run = words[place : place + size]
            if run == words[place + size : place + 2 * size] and any(str(w) not in "`'-." for w in run):
                return True
    return False


def _ends(lexicon: Lexicon, alignment: Alignment) -> bool:
    words = alignment.words
    if lexicon.final_stop and not any(map(is_stop, words[-2:] if words[-1:] and words[-1] in _CLOSING else words[-1:])):
        return False
    outside = [word for word, taken in zip(words, alignment.taken, strict=True) if not taken] if "(" in words else []
    return bool(words) and outside.count("(") <= outside.count(")")


def _misordered(alignment: Alignment, order: Sequence[str]) -> list[Fault]:
    present = {fact.key for fact in alignment.facts}
    said = list(dict.fromkeys(alignment.facts[mention.fact].key for mention in alignment.mentions))
    wanted = [key for key in order if key in present and key in said]
    return [("misordered", key) for key, actual in zip(wanted, said, strict=False) if key != actual][:1]
