"""The network's input, and the legend for the whole package.

Suffixes: B records, A attributes, N slots (the words of all values of a record, end to end), T steps, D width,
G sets of keys and values, Q queries of a set, E head width, V writable words, L tuning layers.
True in a mask means "real". A bias is a mask to add to scores.
"""

from typing import NamedTuple

import torch
from torch import Tensor

WORD_SHAPES = 13
MAX_NTH = 16


class Batch(NamedTuple):
    word_BN: Tensor
    word_shape_BN: Tensor
    front_BN: Tensor
    """A slot's position from the start of its value."""
    back_BN: Tensor
    owner_BN: Tensor
    """The attribute that a slot belongs to."""
    token_BN: Tensor
    """The token that copying a slot writes. Ids from V up stand for slots that only this record has."""
    real_BN: Tensor
    key_BA: Tensor
    nth_BA: Tensor
    """Tells the values of a list apart."""
    real_BA: Tensor

    @property
    def is_flat(self) -> bool:
        """Whether each attribute is one slot, as with a phrasebook, so that work within a value can be skipped."""
        return self.real_BN is self.real_BA

    def members(self) -> Tensor:
        """Mask BAN: the slots of each attribute."""
        attribute_A1 = torch.arange(self.key_BA.shape[1], device=self.key_BA.device)[:, None]
        return (self.owner_BN[:, None] == attribute_A1) & self.real_BN[:, None]

    def siblings(self) -> Tensor:
        """Mask BNN: the slots of the same value."""
        return (self.owner_BN[:, :, None] == self.owner_BN[:, None]) & self.real_BN[:, None]

    def to_slots(self, attrs_BAD: Tensor) -> Tensor:
        """Each attribute's vector at each of its slots."""
        if self.is_flat:
            return attrs_BAD
        records, attributes, width = attrs_BAD.shape
        offset_B1 = torch.arange(records, device=attrs_BAD.device)[:, None] * attributes
        return attrs_BAD.flatten(0, 1).index_select(0, (self.owner_BN + offset_B1).flatten()).view(records, -1, width)
