"""Facts as the network's tensors, and its tokens as a template again."""

from array import array
from collections.abc import Collection, Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch

from treeplan.inference.constraints import Constraints
from treeplan.model.batch import MAX_NTH, Batch
from treeplan.paper.align.facts import Fact, Facts
from treeplan.paper.candidates import Template
from treeplan.paper.language import FreeLanguage
from treeplan.settings import ModelSettings
from treeplan.text.articles import agree, article_for
from treeplan.text.banned import banned_in
from treeplan.text.tokens import Piece, assemble, fold, is_number, is_punctuation, piece
from treeplan.text.vocabulary import UNKNOWN

_WORD, _WORD_SHAPE, _FRONT, _BACK, _WRITES, _IDENTITY = range(6)
_BACKGROUND_PAIRS, _BACKGROUND_STATED, _BACKGROUND_WORDS = 10, 0.06, 3
"""A key that many pairs have and hardly any states matters by being there, so its first words are enough."""


class Coded(NamedTuple):
    """A fact as a run of slots, each of which the decoder can copy in one step."""

    fact: Fact
    key: int
    slots: bytes
    """Six int64 for each slot."""
    pieces: list[Piece]
    signature: Hashable
    """Equal for facts that the network cannot tell apart."""
    cut: bool


class Request(NamedTuple):
    """What the network is asked to write for one record."""

    coded: list[Coded]
    """The facts that fit the encoder."""
    indices: tuple[int, ...]
    """Where each of them stands among the record's facts."""
    required: tuple[int, ...]
    """Those of them that the plan must hold."""
    opening: tuple[int, ...]
    """The plan's first choices: 0 is the end, i + 1 is `coded[i]`."""
    banned: tuple[int, ...]
    """Vocabulary words that the text may not use."""
    notes: tuple[str, ...]

    @property
    def signature(self) -> Hashable:
        """Equal for records of one shape, which are searched once."""
        return *[coded.signature for coded in self.coded], *self[1:]


def _word_shape(word: str) -> int:
    """What even an unknown word shows of itself: enough to tell a year from a day, and "a" from "an"."""
    if is_number(word):
        return 7 + min(len(word), 5) if word.isdigit() else 7
    return 2 if is_punctuation(word) else 3 + 2 * word[0].isupper() + (article_for(word) == "an")


class Collator:
    def __init__(self, language: FreeLanguage, settings: ModelSettings) -> None:
        self.language, self.vocabulary, self.settings = language, language.vocabulary, settings
        self.code = lru_cache(maxsize=1 << 14)(self.code_hiding)
        self._banned = lru_cache(maxsize=8)(self._find_banned)
        self._pieces = list(map(self.vocabulary.piece, range(self.vocabulary.writable)))
        writable, inferred = self.vocabulary.writable_ids, language.lexicon.inferred
        self._inferred = {number: fold(token) for token, number in writable.items() if fold(token) in inferred}

    def request(self, facts: Facts, constraints: Constraints) -> Request:
        everything = list(map(self.code, facts))
        indices = self.fit(everything, constraints.required)
        coded, keys = [everything[index] for index in indices], [facts[index].key for index in indices]
        cut = [each.fact.label for each in everything if each.cut]
        if len(coded) < len(facts):
            cut += [facts[index].label for index in sorted(set(range(len(facts))) - set(indices))]
        licensed = self.language.lexicon.licensed(facts) if self._inferred else ()
        # A word that is copied from a value has the same token, and must stay open. The check tells the two apart.
        copied = (
            {token for each in coded if not each.fact.unit for token in each.fact.tokens} if constraints.ban else ()
        )
        banned = [number for token, number in self._banned(constraints.ban) if token not in copied]
        return Request(
            coded,
            tuple(indices),
            tuple([place for place, key in enumerate(keys) if key in constraints.required]),
            tuple([place + 1 for first in constraints.order for place, key in enumerate(keys) if key == first]),
            (*[number for number, word in self._inferred.items() if word not in licensed], *banned),
            tuple([f"truncated:{label}" for label in dict.fromkeys(cut)]),
        )

    def _find_banned(self, ban: tuple[str, ...]) -> list[tuple[str, int]]:
        writable = self.vocabulary.writable_ids.items() if ban else ()
        return [(token, number) for token, number in writable if banned_in(piece(token)[0], ban)]

    def detokenize(self, request: Request, tokens: list[int]) -> Template:
        """A value that is copied whole stays open, for each row to fill in. No clean text holds the null character."""
        words, size = self._pieces, len(self._pieces)
        slots = [
            (f"\0{index}\0", False, False) if coded.fact.unit else each
            for index, coded in zip(request.indices, request.coded, strict=True)
            for each in coded.pieces
        ]
        pieces = [words[token] if token < size else slots[token - size] for token in tokens]
        for place, token in enumerate(tokens[:-1] if self.language.lexicon.articles else ()):
            if token < size:
                pieces[place] = agree(pieces[place][0], pieces[place + 1][0]), *pieces[place][1:]
        return tuple([int(part) if place % 2 else part for place, part in enumerate(assemble(pieces).split("\0"))])

    def code_hiding(self, fact: Fact, hidden: Collection[int] = ()) -> Coded:
        """The slots in `hidden` are coded as if their words were unknown."""
        ids, profile = self.vocabulary.ids, fact.profile
        key = self.vocabulary.key_ids.get(fact.key, 0)
        if fact.unit:
            word = UNKNOWN if hidden or profile.anonymous else ids.get(" ".join(fact.words), UNKNOWN)
            shape = 0 if profile.anonymous else _word_shape(fact.text.partition(" ")[0])
            slot = array("q", (word, shape, 0, 0, -1, 0)).tobytes()
            return Coded(fact, key, slot, [(fact.text, False, False)], (fact.label, word, shape), cut=False)
        background = profile.count >= _BACKGROUND_PAIRS and profile.stated < _BACKGROUND_STATED and fact.cue < 0
        tokens = fact.tokens[: self.settings.max_value_words][: _BACKGROUND_WORDS if background else None]
        slots = array("q")
        for place, (token, folded) in enumerate(zip(tokens, fact.words, strict=False)):
            known = place not in hidden
            word = ids.get(folded, UNKNOWN) if known else UNKNOWN
            writes = self.vocabulary.writable_ids.get(token, -1) if known else -1
            slots.extend((word, _word_shape(piece(token)[0]), place, len(tokens) - 1 - place, writes, hash(token) | 1))
        cut = len(tokens) < len(fact.tokens) and not background
        return Coded(fact, key, slots.tobytes(), list(map(piece, tokens)), (fact.label, fact.text), cut)

    def knows(self, fact: Fact) -> bool:
        """Whether the network has an embedding for the value, or for all its words. Anonymous values need none."""
        words = [" ".join(fact.words)] if fact.unit else fact.words
        return fact.profile.anonymous or fact.cue >= 0 or all(word in self.vocabulary.ids for word in words)

    def fit(self, coded: list[Coded], required: Collection[str]) -> list[int]:
        """Which facts the encoder can hold. Those that texts state least often are the first to be left out."""
        limits, room = self.settings, self.settings.max_record_words
        usable = [index for index, each in enumerate(coded) if not each.fact.is_too_long]
        if len(coded) <= limits.max_attributes and sum([len(each.pieces) for each in coded]) <= room:
            return usable
        kept: list[int] = []
        for index in sorted(usable, key=lambda i: (coded[i].fact.key not in required, -coded[i].fact.profile.stated)):
            if len(kept) < limits.max_attributes and len(coded[index].pieces) <= room:
                kept.append(index)
                room -= len(coded[index].pieces)
        return sorted(kept)

    def collate(self, records: Sequence[Sequence[Coded]], device: torch.device) -> Batch:
        # Shapes: B records, A attributes, N slots; F and S are all facts and all slots of the batch.
        facts = [coded for record in records for coded in record]
        count_B = np.array([len(record) for record in records])
        size_F = np.array([len(coded.pieces) for coded in facts])
        real_BA = np.arange(count_B.max()) < count_B[:, None]
        size_B = np.add.reduceat(size_F, np.cumsum(count_B) - count_B)
        real_BN = np.arange(size_B.max()) < size_B[:, None]

        slots_BN6 = np.zeros((*real_BN.shape, 6), np.int64)
        slots_BN6[real_BN] = np.frombuffer(b"".join([coded.slots for coded in facts]), np.int64).reshape(-1, 6)
        owner_BN = np.zeros(real_BN.shape, np.int64)
        owner_BN[real_BN] = np.repeat(np.nonzero(real_BA)[1], size_F)
        key_BA = np.zeros(real_BA.shape, np.int64)
        key_BA[real_BA] = [coded.key for coded in facts]
        nth_BA = np.tril(key_BA[:, :, None] == key_BA[:, None, :], -1).sum(axis=2) % MAX_NTH

        # A slot writes its vocabulary token if it has one; if not, an id past the vocabulary that equal slots share.
        identity_BN = np.where(
            slots_BN6[..., _IDENTITY] == 0, 2 * np.arange(real_BN.shape[1]), slots_BN6[..., _IDENTITY]
        )
        first_BN = (identity_BN[:, :, None] == identity_BN[:, None, :]).argmax(axis=2)
        writable_BN = real_BN & (slots_BN6[..., _WRITES] >= 0)
        token_BN = np.where(writable_BN, slots_BN6[..., _WRITES], self.vocabulary.writable + first_BN)

        columns = [slots_BN6[..., column] for column in (_WORD, _WORD_SHAPE, _FRONT, _BACK)]
        arrays = (*columns, owner_BN, token_BN, real_BN, key_BA, nth_BA, real_BA)
        return Batch(*(torch.from_numpy(np.ascontiguousarray(part)).to(device) for part in arrays))
