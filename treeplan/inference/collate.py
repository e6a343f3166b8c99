"""Facts as the network takes them, and its output as text again."""

from array import array
from collections.abc import Collection, Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch

from treeplan.align.facts import Fact
from treeplan.model.batch import MAX_NTH, Batch
from treeplan.settings import ModelSettings
from treeplan.text.articles import article_for
from treeplan.text.tokens import Piece, is_number, is_punctuation, piece, tokenize
from treeplan.text.vocabulary import UNKNOWN, Vocabulary

_WORD, _SHAPE, _FRONT, _BACK, _WRITES, _IDENTITY = range(6)
_EVIDENCE, _BACKGROUND = 10, 0.06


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


def _shape(word: str) -> int:
    """What even an unknown word shows of itself: enough to tell a year from a day, and "a" from "an"."""
    if is_number(word):
        return 7 + min(len(word), 5) if word.isdigit() else 7
    return 2 if is_punctuation(word) else 3 + 2 * word[0].isupper() + (article_for(word) == "an")


class Collator:
    def __init__(self, vocabulary: Vocabulary, settings: ModelSettings) -> None:
        self.vocabulary = vocabulary
        self.settings = settings
        self.pieces = list(map(vocabulary.piece, range(vocabulary.writable)))
        self.code = lru_cache(maxsize=1 << 14)(self.code_hiding)

    def code_hiding(self, fact: Fact, hidden: Collection[int] = ()) -> Coded:
        """The slots in `hidden` are coded as if their words were unknown."""
        ids, profile = self.vocabulary.ids, fact.profile
        key = self.vocabulary.key_ids.get(fact.key, 0)
        if fact.unit:
            if profile.anonymous:
                word, shape = UNKNOWN, 0
            else:
                word, shape = (
                    UNKNOWN if hidden else ids.get(" ".join(fact.words), UNKNOWN),
                    _shape(fact.text.split()[0]),
                )
            slot = array("q", (word, shape, 0, 0, -1, 0)).tobytes()
            return Coded(fact, key, slot, [(fact.text, False, False)], (fact.key, word, shape), cut=False)
        # A value that texts hardly ever state matters by being there; its first words are enough.
        background = profile.count >= _EVIDENCE and profile.stated < _BACKGROUND and fact.cue < 0
        tokens = tokenize(fact.text)[
            : min(3, self.settings.max_value_words) if background else self.settings.max_value_words
        ]
        slots = array("q")
        for place, (token, folded) in enumerate(zip(tokens, fact.words, strict=False)):
            known = place not in hidden
            word = ids.get(folded, UNKNOWN) if known else UNKNOWN
            writes = self.vocabulary.writable_ids.get(token, -1) if known else -1
            slots.extend((word, _shape(piece(token)[0]), place, len(tokens) - 1 - place, writes, hash(token) | 1))
        pieces = [piece(token) for token in tokens]
        return Coded(
            fact,
            key,
            slots.tobytes(),
            pieces,
            (fact.key, fact.text),
            cut=len(tokens) < len(fact.words) and not background,
        )

    def knows(self, fact: Fact) -> bool:
        """Whether the network has an embedding for the value, or for all its words. Anonymous values need none."""
        words = [" ".join(fact.words)] if fact.unit else fact.words
        return fact.profile.anonymous or fact.cue >= 0 or all(word in self.vocabulary.ids for word in words)

    def fit(self, coded: list[Coded], required: Collection[str]) -> list[int]:
        """Which facts the encoder can hold. Those that texts state least often go first."""
        limits = self.settings
        if len(coded) <= limits.max_attributes and sum(len(c.pieces) for c in coded) <= limits.max_record_words:
            return list(range(len(coded)))
        kept: list[int] = []
        room = limits.max_record_words
        for index in sorted(
            range(len(coded)), key=lambda i: (coded[i].fact.key not in required, -coded[i].fact.profile.stated)
        ):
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

        columns = [slots_BN6[..., column] for column in (_WORD, _SHAPE, _FRONT, _BACK)]
        arrays = (*columns, owner_BN, token_BN, real_BN, key_BA, nth_BA, real_BA)
        return Batch(*(torch.from_numpy(np.ascontiguousarray(part)).to(device) for part in arrays))
