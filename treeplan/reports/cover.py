"""Few sets that together hold every item. The fewest cannot be found quickly, so several greedy choices are tried."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")


def cover(sets: Sequence[frozenset[T]], worth: Mapping[T, float]) -> list[int]:
    """Places in `sets`, with those first that add the most `worth`, should the list be cut short."""
    counts = Counter(item for each in sets for item in each)
    weightings = ({item: count**-power for item, count in counts.items()} for power in (0, 0.25, 0.5, 1))
    fewest = min((_without_spares(sets, _greedy(sets, weights)) for weights in weightings), key=len)
    return [fewest[place] for place in _greedy([sets[place] for place in fewest], worth)]


def _greedy(sets: Sequence[frozenset[T]], weights: Mapping[T, float]) -> list[int]:
    chosen, covered = [], set[T]()

    def entry(place: int) -> tuple[float, int]:
        return -sum(sorted(weights[item] for item in sets[place] - covered)), place

    waiting = sorted(map(entry, range(len(sets))))
    while waiting:
        fresh = entry(heapq.heappop(waiting)[1])  # A set's gain only falls, so most need no second look.
        if not fresh[0]:
            continue
        if waiting and fresh > waiting[0]:
            heapq.heappush(waiting, fresh)
        else:
            chosen.append(fresh[1])
            covered |= sets[fresh[1]]
    return chosen


def _without_spares(sets: Sequence[frozenset[T]], chosen: list[int]) -> list[int]:
    counts, needed = Counter(item for place in chosen for item in sets[place]), []
    for place in chosen:
        if all(counts[item] > 1 for item in sets[place]):
            counts.subtract(sets[place])
        else:
            needed.append(place)
    return needed
