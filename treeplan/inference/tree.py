"""Read the tree off the tuner's merging attention."""

from functools import lru_cache

import torch
from torch import Tensor

from treeplan.model.layers import argmax

TIED = 0.5


def components(ties_BLAA: Tensor) -> Tensor:
    """BLA: for each attribute, the first member of its connected component."""
    attributes = ties_BLAA.shape[-1]
    reach_BLAA = (ties_BLAA >= TIED).float() + torch.eye(attributes, device=ties_BLAA.device)
    for _ in range((attributes - 1).bit_length()):
        reach_BLAA = (reach_BLAA @ reach_BLAA).clamp(max=1)
    return argmax(reach_BLAA)


@lru_cache(maxsize=1 << 12)
def merges(layers: tuple[tuple[int, ...], ...], order: tuple[int, ...]) -> list[tuple[int, list[int]]]:
    """The groups that are new in each layer, then the root. Members stand in `order`."""
    found: list[tuple[int, list[int]]] = []
    for layer, firsts in enumerate(layers, 1):
        groups: dict[int, list[int]] = {}
        for index in order:
            groups.setdefault(firsts[index], []).append(index)
        known = [members for _, members in found]
        found += [(layer, members) for members in groups.values() if len(members) > 1 and members not in known]
    if not found or len(found[-1][1]) < len(order):
        found.append((len(layers) + 1, list(order)))
    return found
