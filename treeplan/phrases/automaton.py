"""The grammar of one kind of record: its phrases, the facts that each states, and which may follow which.

A text is a row of steps. A step is a line, or one of the optional parts of the line before it.
Suffixes of arrays: P phrases, F facts, K keys, R rows. A fact is a key, or what a phrase with no key says.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treeplan.phrases.book import Kind, Phrasebook, Slot, Test
from treeplan.phrases.columns import by_size
from treeplan.phrases.expansion import Condition, Fails, Optional, Phrase, Words, expand, keys_of
from treeplan.phrases.paragraphs import ANY, paragraph_of
from treeplan.text.banned import banned_in

START = -1
OPENING, SENTENCE, DOES, MORE, OPTIONAL = range(5)
_ROLES = {"openings": OPENING, "sentences": SENTENCE, "does": DOES, "more": MORE}


class Steps(NamedTuple):
    """The steps of many texts. Row `rows[i]` takes the step `steps[i]`, and rows never fall."""

    rows: np.ndarray
    steps: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[Sequence[int]]) -> "Steps":
        rows = np.repeat(np.arange(len(texts)), list(map(len, texts)))
        return cls(rows, np.array([step for text in texts for step in text], np.int64))

    def replaced(self, rows: np.ndarray, new: "Steps") -> "Steps":
        """With new texts for these rows. Those of `new` are numbered among them."""
        is_kept = ~np.isin(self.rows, rows)
        all_rows, steps = np.r_[self.rows[is_kept], rows[new.rows]], np.r_[self.steps[is_kept], new.steps]
        order = np.argsort(all_rows, kind="stable")
        return Steps(all_rows[order], steps[order])

    def by_row(self, count: int) -> list[tuple[int, ...]]:
        bounds, steps = np.searchsorted(self.rows, np.arange(count + 1)).tolist(), self.steps.tolist()
        return [tuple(steps[bounds[row] : bounds[row + 1]]) for row in range(count)]


class Automaton:
    """A phrase with one of the words of `ban` is no part of it."""

    def __init__(self, book: Phrasebook, kind: Kind, ban: Sequence[str] = (), required: Collection[str] = ()) -> None:
        self.book, self.kind, self.ban = book, kind, ban
        self.phrases, self.parents = list[Phrase](), list[int]()
        """The step that an optional part stands in. A line is its own."""
        for phrase in expand(kind, book.claims):
            if self._is_listed(phrase) and (line := self._allowed(phrase)):
                self._add(line, len(self.phrases))
        self.numbers = {phrase: step for step, phrase in enumerate(self.phrases)}
        self.line_P = np.array([self.path(step)[0] for step in range(len(self.phrases))], np.int64)
        is_line_P = self.line_P == np.arange(len(self.phrases))
        lines = [self.phrases[step].line for step in self.line_P]
        self.role_P = np.where(is_line_P, [_ROLES[line.section] for line in lines], OPTIONAL).astype(int)
        self.opens_P = np.array([line.opens for line in lines], bool)
        self.paragraph_P = np.array([paragraph_of(self.phrases[line], kind, book.subject) for line in self.line_P], int)
        self.has_paragraphs = bool(self.paragraph_P.max(initial=0))

        tests = [*kind.only_if, *(each for phrase in self.phrases for each in atoms(phrase.conditions))]
        tested = {key for test in tests for key in (test.key, getattr(test, "other", "")) if key}
        self.keys = sorted({book.subject, *tested, *required})
        """Those that a text can depend on."""
        marks = [self._marks(step) for step in range(len(self.phrases))]
        marked = dict.fromkeys(fact for own in marks for fact in own)
        self.facts = list(dict.fromkeys([*(key for key in kind.order if key in marked), *marked]))
        """In the order of the plain writer."""
        if self.has_paragraphs:
            self.facts.sort(key=self._paragraphs(marks).__getitem__)
        places = {fact: place for place, fact in enumerate(self.facts)}
        self.marks = [tuple(map(places.__getitem__, own)) for own in marks]
        """What each step states that no other may state again. The subject may come again."""
        self.marks_PF = np.zeros((len(self.phrases), len(self.facts)), bool)
        self.stating: list[list[int]] = [[] for _ in self.facts]
        for step, own in enumerate(self.marks):
            self.marks_PF[step, own] = True
            for fact in own:
                self.stating[fact].append(step)
        self._stating_by_size = by_size(self.stating)
        self.fact_K = np.array([places.get(key, -1) for key in self.keys])
        """-1 for the subject, and for a key that is only tested."""
        self.follows_PP = self._follows()
        """With a last row for `START`."""
        self.names_subject = not book.is_output or any(book.subject in phrase.keys for phrase in self.phrases)
        """An output may do without, as "1984 film" does."""
        self.verbs = [self._verb(step) for step in range(len(self.phrases))]

    def path(self, step: int) -> list[int]:
        """From its line down to the step."""
        return [step] if self.parents[step] == step else [*self.path(self.parents[step]), step]

    def tree(self, line: int) -> range:
        """The line's step, and those of its optional parts."""
        return range(line, int(np.searchsorted(self.line_P, line, "right")))

    def keys_in(self, steps: Sequence[int]) -> list[str]:
        """The keys that these steps state, in the order of their text."""
        taken = {self.phrases[step] for step in steps}
        lines = (self.phrases[step] for step in steps if self.parents[step] == step)
        pieces = (piece for line in lines for owner, piece in line.all_pieces() if owner in taken)
        return list(dict.fromkeys(key for piece in pieces for key in keys_of(piece)))

    def rivals(self, step: int) -> list[int]:
        """The steps that cannot be taken once this one is."""
        return sorted({other for fact in self.marks[step] for other in self.stating[fact]})

    def sayable(self, entitled_PR: np.ndarray) -> np.ndarray:
        """FR: the facts that some entitled phrase states."""
        return self.by_fact(np.logical_or, entitled_PR)

    def by_fact(self, reduction: np.ufunc, values_PR: np.ndarray) -> np.ndarray:
        """FR: for each fact, the values of the phrases that state it, reduced to one."""
        values_FR = np.empty((len(self.facts), values_PR.shape[1]), values_PR.dtype)
        for facts, steps_NF in self._stating_by_size:
            values_FR[facts] = reduction.reduce(values_PR[steps_NF])
        return values_FR

    def _allowed(self, phrase: Phrase) -> Phrase | None:
        if not self.ban and self.kind.stated is None:
            return phrase
        words = "".join(piece.text if isinstance(piece, Words) else "\n" for piece in phrase.pieces)
        if banned_in(re.sub(" +", " ", words), self.ban):
            return None
        pieces = (
            Optional(tuple(filter(None, map(self._allowed, filter(self._has_listed_keys, piece.phrases)))))
            if isinstance(piece, Optional)
            else piece
            for piece in phrase.pieces
        )
        return replace(phrase, pieces=tuple(pieces))

    def _is_listed(self, phrase: Phrase) -> bool:
        """Whether an output's `keys` allow the line. One that states no key goes by those that it tests."""
        if (keys := self.kind.stated) is None or phrase.line.section == "openings":
            return True
        if {*phrase.keys} - {self.book.subject} or phrase.line.opens:
            return self._has_listed_keys(phrase)
        return not keys.isdisjoint(test.key for test in phrase.line.tests)

    def _has_listed_keys(self, phrase: Phrase) -> bool:
        return self.kind.stated is None or {*phrase.keys} <= {*self.kind.stated, self.book.subject}

    def _add(self, phrase: Phrase, parent: int) -> None:
        """A named part can stand in several places, and is another step in each."""
        step, pieces = len(self.phrases), []
        self.phrases.append(phrase)
        self.parents.append(parent)
        for piece in phrase.pieces:
            inner = []
            for optional in piece.phrases if isinstance(piece, Optional) else ():
                inner.append(len(self.phrases))
                self._add(optional, step)
            pieces.append(
                Optional(tuple(self.phrases[each] for each in inner)) if isinstance(piece, Optional) else piece
            )
        self.phrases[step] = replace(phrase, pieces=tuple(pieces))

    def _marks(self, step: int) -> tuple[str, ...]:
        """An optional part may repeat a key of the words that it stands in."""
        phrase, above = self.phrases[step], self.path(step)[:-1]
        said = {self.book.subject, *(key for each in above for key in self.phrases[each].keys)}
        own = tuple(key for key in phrase.keys if key not in said)
        return own or (() if phrase.line.opens and not above else (f"\0{phrase.fact}",))

    def _paragraphs(self, marks: Sequence[Sequence[str]]) -> dict[str, int]:
        """For each fact, the last paragraph that can state it."""
        found: dict[str, int] = {}
        for own, paragraph in zip(marks, self.paragraph_P.tolist(), strict=True):
            found |= {fact: max(paragraph, found.get(fact, 0)) for fact in own}
        return found

    def _follows(self) -> np.ndarray:
        role_P, count = self.role_P, len(self.phrases)
        is_sentence_P, is_does_P = role_P == SENTENCE, role_P == DOES
        can_join = not banned_in(f"{self.book.style.conjunction}\n{self.book.style.last_conjunction}", self.ban)
        joins_P = is_does_P & np.array([can_join and phrase.line.joins for phrase in self.phrases], bool)
        more = np.flatnonzero(role_P == MORE).tolist()
        follows_PP = np.zeros((count + 1, count), bool)
        for step, line in enumerate(self.line_P.tolist()):
            is_near_P = (self.paragraph_P == self.paragraph_P[step]) | (self.paragraph_P[step] == ANY)
            if self.opens_P[step]:
                follows_PP[step] = is_does_P & is_near_P
            elif role_P[line] in (OPENING, SENTENCE):  # A whole sentence takes nothing more.
                follows_PP[step] = is_sentence_P
            else:
                follows_PP[step], last = is_sentence_P | (joins_P & is_near_P), self.keys_in(self.path(step))[-1:]
                follows_PP[step, more] = [
                    not (after := self.phrases[each].line.after) or bool({*last} & {*after}) for each in more
                ]
            follows_PP[step, list(self._later_optional(step))] = True
        names_subject_P = np.array([self.book.subject in phrase.keys for phrase in self.phrases], bool)
        has_openings = any(line.section == "openings" and line.on for line in self.kind.lines)
        follows_PP[START] = role_P == OPENING if has_openings else is_sentence_P & names_subject_P
        return follows_PP

    def _later_optional(self, step: int) -> Iterator[int]:
        """Those inside the step, and those that stand after it in the steps that it is inside."""
        path = self.path(step)
        for outer, inner in zip(path, [*path[1:], None], strict=True):
            places = [piece for piece in self.phrases[outer].pieces if isinstance(piece, Optional)]
            steps = [[self.numbers[phrase] for phrase in each.phrases] for each in places]
            start = next((at + 1 for at, own in enumerate(steps) if inner in own), 0)
            yield from (each for own in steps[start:] for each in own)

    def _verb(self, step: int) -> str:
        """The verb that the clause can share with its neighbours. A negation would spread to them."""
        if self.role_P[step] != DOES or not (style := self.book.style).verbs:
            return ""
        pieces = self.phrases[step].pieces
        text = "".join(piece.text if isinstance(piece, Words) else "\0" for piece in pieces)
        if not {*style.negations}.isdisjoint(re.findall(r"\w+", text.casefold())):
            return ""
        return max((verb for verb in style.verbs if text.startswith(verb + style.space)), key=len, default="")


def atoms(conditions: Sequence[Condition]) -> Iterator[Test | Slot]:
    """The tests and slots in them."""
    for condition in conditions:
        yield from atoms(condition.conditions) if isinstance(condition, Fails) else [condition]
