"""Say again what a reference states: in its order, in its sentences, and as nearly in its words as the file allows.

A set of steps is a number with a bit for each.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from treeplan.phrases.automaton import DOES, OPTIONAL, SENTENCE, START, Automaton
from treeplan.phrases.book import Slot
from treeplan.phrases.expansion import Words
from treeplan.retelling.mentions import SUBJECT, Mention
from treeplan.retelling.words import Reference, words_of

Move = list[int]
"""A line with its optional parts; and after the start of a sentence, its first clause too."""

# What a move loses, where each word or pair of words that it shares with the reference earns 1.
_UNSTATED_KEY, _WRONG_BREAK, _OTHER_SENTENCE, _PASSED_OVER, _OTHER_WORD = 30, 12, 6, 2, 0.7


class Reteller:
    """For one kind of record."""

    def __init__(self, automaton: Automaton) -> None:
        self.automaton, steps = automaton, range(len(automaton.phrases))
        self.follows = list(map(bits, automaton.follows_PP))
        self.stating = [sum(1 << step for step in own) for own in automaton.stating]
        self.rivals = [_union(self.stating[fact] for fact in own) for own in automaton.marks]
        self.roles, self.opens = automaton.role_P.tolist(), automaton.opens_P.tolist()
        self.openers, self.lines = (
            bits(automaton.opens_P & (automaton.role_P != OPTIONAL)),
            bits(automaton.role_P != OPTIONAL),
        )
        self.standalone = bits(np.isin(automaton.role_P, (SENTENCE, DOES)))
        self.key_facts = {fact for fact in automaton.fact_K.tolist() if fact >= 0}
        self.keys = [[fact for fact in own if fact in self.key_facts] for own in automaton.marks]
        self.hosts = [_union(1 << each for step in own for each in automaton.path(step)) for own in automaton.stating]
        """For each fact, the steps that state it, or have an optional part that does."""
        self.trees = {line: automaton.tree(line)[1:] for line in members(self.lines)}
        self.grams = [_grams(self._words(step)) for step in steps]
        style = automaton.book.style
        self.conjunctions = {*words_of(style.conjunction), *words_of(style.last_conjunction)}

    def __call__(self, reference: Reference, mentions: Sequence[Mention], entitled: int) -> list[int]:
        """A fact that no phrase can state in its place is left out."""
        return _Retelling(self, reference, mentions, entitled).run()

    def choices(self, steps: Sequence[int], entitled: int) -> list[list[int]]:
        """Before each step, those that could be taken by a text that states the same keys."""
        unstated = self.key_facts.difference(*(self.keys[step] for step in steps))
        open_, found = entitled & ~_union(self.stating[fact] for fact in unstated), []
        for last, step in pairwise([START, *steps]):
            found.append(list(members(open_ & self.follows[last])))
            open_ &= ~self.rivals[step]
        return found

    def _words(self, step: int) -> list[str | int]:
        """A slot stands as its fact."""
        automaton, words = self.automaton, list[str | int]()
        for piece in automaton.phrases[step].pieces:
            if isinstance(piece, Words):
                words += words_of(piece.text)
            elif isinstance(piece, Slot):
                words.append(int(automaton.fact_K[automaton.keys.index(piece.key)]))  # -1 is `SUBJECT`.
        return words


class _Retelling:
    """Goes through the facts as the reference does, and takes the best move for each."""

    def __init__(self, file: Reteller, reference: Reference, mentions: Sequence[Mention], entitled: int) -> None:
        self._file, self._reference, self._all, self._open = file, reference, mentions, entitled
        self._mentions = {mention.fact: mention for mention in mentions if mention.fact != SUBJECT}
        self._wanted = {fact: reference.sentences[mention.start] for fact, mention in self._mentions.items()}
        """The sentence of each fact that is yet to be said, in the order of the reference."""
        self._steps, self._sentence = list[int](), -1
        self._window = cache(self._grams_between)

    def run(self) -> list[int]:
        while move := next(filter(None, map(self._best_move, self._wanted)), None):
            for step in move:
                self._steps.append(step)
                self._open &= ~self._file.rivals[step]
                for fact in self._file.automaton.marks[step]:
                    self._sentence = self._wanted.pop(fact, self._sentence)
        return self._steps

    def _best_move(self, fact: int) -> Move | None:
        return max(self._moves(fact), key=lambda move: self._merit(move, fact), default=None)

    def _moves(self, fact: int) -> Iterator[Move]:
        """Those that state the fact. The first of a text need not."""
        file, is_first = self._file, not self._steps
        allowed = self._open & file.lines & file.follows[START if is_first else self._steps[-1]]
        for line in members(allowed if is_first else allowed & (file.hosts[fact] | file.openers)):
            start, open_ = self._with_optional_parts(line, fact, self._open)
            is_stated = not open_ & file.stating[fact]
            if not file.opens[line]:
                yield from [start] * (is_stated or is_first)
                continue
            following = next((each for each in self._wanted if open_ & file.stating[each]), None) if is_stated else fact
            if following is not None:
                for does in members(open_ & file.lines & file.follows[start[-1]] & file.hosts[following]):
                    clause, left = self._with_optional_parts(does, following, open_)
                    yield from [start + clause] * (not left & file.stating[following])

    def _with_optional_parts(self, line: int, fact: int, open_: int) -> tuple[Move, int]:
        """And the steps that are open after it."""
        file, move = self._file, [line]
        open_ &= ~file.rivals[line]
        if not file.trees[line]:
            return move, open_
        # A fact of another sentence waits for that one, if it has a phrase of its own.
        due = [
            each
            for each, sentence in self._wanted.items()
            if sentence == self._wanted[fact] or not open_ & file.standalone & file.stating[each]
        ]
        hosts = _union(file.hosts[each] for each in due)
        for step in file.trees[line]:
            if (allowed := open_ & file.follows[move[-1]]) >> step & 1 and (hosts >> step & 1 or not file.keys[step]):
                wordings = members(allowed & file.rivals[step] & ~file.lines)
                alike = (
                    each
                    for each in wordings
                    if file.keys[each] == file.keys[step]
                    and file.automaton.parents[each] == file.automaton.parents[step]
                )
                move.append(max(alike, key=lambda each: self._likeness(each, fact)))
                open_ &= ~file.rivals[move[-1]]
        return move, open_

    def _merit(self, move: Move, fact: int) -> float:
        file, wanted, sentence = self._file, self._wanted, self._wanted[fact]
        stated = [each for step in move for each in file.automaton.marks[step]]
        merit = sum(self._likeness(step, fact) for step in move)
        merit -= _UNSTATED_KEY * sum(each not in wanted and each in file.key_facts for each in stated)
        merit -= _OTHER_SENTENCE * sum(wanted.get(each, sentence) != sentence for each in stated)
        end = max((self._mentions[each].start for each in stated if each in wanted), default=0)
        rest = [each for each in wanted if each not in stated]
        merit -= _PASSED_OVER * sum(self._mentions[each].start < end for each in rest)

        role = file.roles[move[0]]
        merit -= _WRONG_BREAK * ((role < DOES) == (sentence == self._sentence))
        if role < DOES and not file.opens[move[0]]:  # Nothing can join a whole sentence.
            merit -= _OTHER_SENTENCE * any(wanted[each] == sentence for each in rest)
        merit -= _OTHER_WORD * (SUBJECT in file.grams[move[0]])  # In doubt, the name is not said again.
        if role == DOES:
            merit += 1 if self._is_joined(self._mentions[fact]) else -1
        return merit

    def _likeness(self, step: int, fact: int) -> float:
        """Of its words to those around its facts; or for the start of a sentence, to those that start the fact's."""
        file, sentences = self._file, self._reference.sentences
        own = [self._mentions[each] for each in file.automaton.marks[step] if each in self._mentions]
        start, end = (min(own).start, max(own).end) if own else self._mentions[fact][:2]
        if file.roles[step] < DOES:
            start = sentences.index(sentences[start])
            end = end if own or not file.opens[step] else start + 1
        shared = len(file.grams[step] & self._window(start, end))
        return shared - _OTHER_WORD * (len(file.grams[step]) - shared)

    def _grams_between(self, start: int, end: int) -> frozenset[object]:
        """Of these words, and those around them as far as the next fact or sentence. A value stands as its fact."""
        start, end = self._around(start, end)
        words = list[str | int](self._reference.words[start:end])
        for mention in reversed(self._all):
            if mention.is_quoted and start <= mention.start < end:
                words[mention.start - start : mention.end - start] = [mention.fact]
        return _grams(words)

    def _around(self, start: int, end: int) -> tuple[int, int]:
        sentences, mentions = self._reference.sentences, self._mentions.values()
        first, last = (
            sentences.index(sentences[start]),
            sentences.index(sentences[end - 1]) + sentences.count(sentences[end - 1]),
        )
        before = max([first, *(each.end for each in mentions if each.end <= start)])
        return before, min([last, *(each.start for each in mentions if each.start >= end)])

    def _is_joined(self, mention: Mention) -> bool:
        """Whether a comma or a conjunction stands between it and the fact before."""
        words, _, after_comma = self._reference
        between = range(self._around(mention.start, mention.end)[0], mention.start + 1)
        return any(place in after_comma or words[place] in self._file.conjunctions for place in between)


def bits(is_in_P: np.ndarray) -> int:
    return int.from_bytes(np.packbits(is_in_P, bitorder="little").tobytes(), "little")


def members(steps: int) -> Iterator[int]:
    while steps:
        yield (lowest := steps & -steps).bit_length() - 1
        steps ^= lowest


def _union(sets: Iterable[int]) -> int:
    union = 0
    for each in sets:
        union |= each
    return union


def _grams(words: Sequence[str | int]) -> frozenset[object]:
    return frozenset([*words, *pairwise(words)])
