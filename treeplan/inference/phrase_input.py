"""What a network sees of the records of one kind. It needs no torch, so that pairs can be coded anywhere."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treeplan.phrases.automaton import START, Automaton
from treeplan.phrases.cells import Cell, Cells
from treeplan.phrases.language import PhraseLanguage, value_token
from treeplan.phrases.token_table import kind_token
from treeplan.text.vocabulary import UNKNOWN


class Shapes(NamedTuple):
    """All that the network and its mask see of a batch."""

    entitled_PR: np.ndarray
    packed_RB: np.ndarray
    """The same, as bits."""
    seen_KR: np.ndarray
    """0 for a key that cannot be stated. Else 1, plus twice the token of its value, plus whether it is a list."""


class PhraseRequest(NamedTuple):
    """One row of those."""

    keys: tuple[int, ...]
    """Places among the automaton's keys."""
    seen: tuple[int, ...]
    entitled: bytes
    order: tuple[str, ...] = ()
    opening: tuple[int, ...] = ()
    """The plan's first choices: i + 1 is `keys[i]`."""


class KindInput:
    """For the language's own file or an edited one."""

    def __init__(self, language: PhraseLanguage, automaton: Automaton, required_K: np.ndarray) -> None:
        self._language, self._automaton, vocabulary = language, automaton, language.vocabulary
        self.tokens = language.places_of(automaton)
        """For each step, its place among the phrases of the token table."""
        self.key_ids = np.array([vocabulary.key_ids.get(key, 0) for key in automaton.keys])
        self.is_due_K = required_K | ~np.isin(automaton.keys, language.optional_in(automaton.kind.name))
        """The keys that a plan must have."""
        self._known_P = np.array([place is not None for place in self.tokens], bool)
        self._subject = automaton.keys.index(automaton.book.subject)
        kinds = map(kind_token, (automaton.kind.name, *automaton.kind.parents))
        self._kind = next(filter(None, map(vocabulary.ids.get, kinds)), UNKNOWN)

    def shapes(self, cells: Cells) -> Shapes:
        automaton, entitled_PR = self._automaton, cells.entitled_PR
        is_sayable_KR = automaton.sayable(entitled_PR)[automaton.fact_K] & (automaton.fact_K >= 0)[:, None]
        is_sayable_KR[self._subject] = True
        seen_C = [seen for place, key in enumerate(automaton.keys) for seen in self._seen(key, cells.of_key(place))]
        packed_RB = np.packbits(np.ascontiguousarray(entitled_PR.T), axis=1)
        return Shapes(entitled_PR, packed_RB, np.array(seen_C, np.int32)[cells.cell_KR] * is_sayable_KR)

    def can_write(self, shapes: Shapes) -> np.ndarray:
        """Not a record that is longer than any in training, or has a fact that no phrase with a token can state."""
        automaton, known_PR = self._automaton, shapes.entitled_PR & self._known_P[:, None]
        can_R = known_PR[automaton.follows_PP[START]].any(0)
        if not self._known_P.all():
            can_R &= (automaton.sayable(known_PR) == automaton.sayable(shapes.entitled_PR)).all(0)
        return can_R & ((shapes.seen_KR > 0).sum(0) <= self._language.most_keys)

    def requests(self, shapes: Shapes, rows: np.ndarray, order: Sequence[str] = ()) -> list[PhraseRequest]:
        names, requests = self._automaton.keys, []
        for seen_K, packed in zip(shapes.seen_KR.T[rows].tolist(), shapes.packed_RB[rows], strict=True):
            keys = tuple(key for key, seen in enumerate(seen_K) if seen)
            own = tuple(key for key in order if seen_K[names.index(key)])
            opening = tuple(keys.index(key) + 1 for key in (self._subject, *map(names.index, own))) if own else ()
            requests.append(PhraseRequest(keys, tuple(filter(None, seen_K)), packed.tobytes(), own, opening))
        return requests

    def _seen(self, key: str, cells: Sequence[Cell]) -> list[int]:
        ids, lists = self._language.vocabulary.ids, (cell.field.values for cell in cells)
        if key not in self._language.valued_keys:
            return [1 + 2 * self._kind + (len(values) != 1) for values in lists]
        return [
            hidden(True) if len(values) != 1 else 1 + 2 * ids.get(value_token(key, values[0]), UNKNOWN)
            for values in lists
        ]


def hidden(is_list: bool) -> int:
    """What the network sees of a value that it has no token for."""
    return 1 + 2 * UNKNOWN + is_list
