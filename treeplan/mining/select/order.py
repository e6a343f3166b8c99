"""One order for things that texts put in pairs of either order."""

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from statistics import fmean
from typing import TypeVar

T = TypeVar("T")


def in_order(things: Iterable[T], before: Counter[tuple]) -> list[T]:
    """`before[a, b]` counts the texts in which a comes first. Each thing ends where it contradicts the fewest."""

    def lateness(thing: T) -> float:
        return fmean((before[each, thing] + 0.5) / (before[each, thing] + before[thing, each] + 1) for each in order)

    order = list(things)
    order = sorted(order, key=lateness)
    for thing in order * 2:
        was = order.index(thing)
        order.remove(thing)
        costs = [0, *accumulate(before[thing, each] - before[each, thing] for each in order)]
        order.insert(min(range(len(costs)), key=lambda at: (costs[at], abs(at - was))), thing)
    return order
