"""Read the tree off the tuner's merging attention."""

from collections.abc import Sequence
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn.functional import pad

from treeplan.model.layers import argmax
from treeplan.model.tuner import links

K = TypeVar("K")
TIED = 0.5


def joins(ties_BLAA: Tensor, plan_BT: Tensor, temperature: float = 0.0) -> Tensor:
    """BT: whether each key of the plan is in one group with the next. With a temperature, that is drawn."""
    link_BT = links(ties_BLAA, plan_BT)
    return link_BT >= ((temperature * torch.rand_like(link_BT).logit()).sigmoid() if temperature else TIED)


def with_none_alone(joined_BT: Tensor, ties_BLAA: Tensor, plan_BT: Tensor) -> Tensor:
    """A key that is in no group joins the neighbour that it is tied to more closely."""
    link_BT = torch.where(plan_BT[:, 1:] > 0, links(ties_BLAA, plan_BT), -1)
    link_BE, joined_BE = pad(link_BT, (1, 1), value=-1), pad(joined_BT & (link_BT >= 0), (1, 1))
    is_alone_BK, looks_back_BK = ~(joined_BE[:, :-1] | joined_BE[:, 1:]), link_BE[:, :-1] > link_BE[:, 1:]
    return joined_BT | (is_alone_BK & ~looks_back_BK)[:, :-1] | (is_alone_BK & looks_back_BK)[:, 1:]


def components(ties_BLAA: Tensor) -> Tensor:
    """BLA: for each attribute, the first member of its connected component."""
    attributes = ties_BLAA.shape[-1]
    reach_BLAA = (ties_BLAA >= TIED).float() + torch.eye(attributes, device=ties_BLAA.device)
    for _ in range((attributes - 1).bit_length()):
        reach_BLAA = (reach_BLAA @ reach_BLAA).clamp(max=1)
    return argmax(reach_BLAA)


def groups(keys: Sequence[K], plan: list[int], layers: list[list[int]]) -> list[tuple[int, list[K]]]:
    """The groups that are new in each layer, then the root. `layers` are `components`; members stand as planned."""
    order = list(dict.fromkeys([*plan, *range(len(keys))]))
    found: list[tuple[int, list[int]]] = []
    for layer, firsts in enumerate(layers, 1):
        members: dict[int, list[int]] = {}
        for index in order:
            members.setdefault(firsts[index], []).append(index)
        known = [each for _, each in found]
        found += [(layer, each) for each in members.values() if len(each) > 1 and each not in known]
    if not found or len(found[-1][1]) < len(order):
        found.append((len(layers) + 1, order))
    tree = [(layer, list(dict.fromkeys([keys[index] for index in each]))) for layer, each in found]
    return [group for group in tree[:-1] if len(group[1]) > 1] + tree[-1:]
