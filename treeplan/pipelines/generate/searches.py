"""Let the actors of a large night share their searches, so that each shape is searched about once in all."""

import pickle
from collections.abc import Callable, Hashable, Sequence
from hashlib import blake2b
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

LEAST_ROWS = 200_000
"""A smaller night would not earn back the start of one more process."""
_MOST_RESULTS = 300_000
_CLAIMS = {"cpu": 640, "cuda": 10_000}
"""Searches that an actor claims at a time: about one batch."""
_PATIENCE = 100_000
"""After so many searches, an actor that has been spared less than a twentieth of them works alone."""
_SECONDS = 60


class _Store:
    def __init__(self) -> None:
        self._results: dict[bytes, bytes | None] = {}
        """None while an actor has claimed the search."""

    def exchange(self, found: dict[bytes, bytes], wanted: list[bytes]) -> dict[bytes, bytes | None]:
        """Take in results, and give what is known of the wanted searches. The caller has claimed the others."""
        self._results.update({name: result for name, result in found.items() if name in self._results})
        known = {name: self._results[name] for name in wanted if name in self._results}
        if len(self._results) < _MOST_RESULTS:
            self._results.update({name: None for name in wanted if name not in known})
        return known


def start_store() -> Any:
    """On the driver's node, so that it keeps no worker's node alive."""
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
    return ray.remote(_Store).options(num_cpus=0, scheduling_strategy=here).remote()


class SharedSearches:
    """Nobody waits for another's claim, and a lost store costs only time."""

    def __init__(self, store: Any, device: str) -> None:
        self._store, self._claim, self._asked, self._spared = store, _CLAIMS[device], 0, 0

    def __call__(
        self, names: Sequence[Hashable], requests: Sequence[Any], work: Callable[[list[Any]], list[Any]]
    ) -> list[Any]:
        if self._store is None or not requests:
            return work(list(requests))
        by_name = {
            blake2b(repr(name).encode(), digest_size=16).digest(): each
            for name, each in zip(names, requests, strict=True)
        }
        # Requests of one size together, as a batch wants them.
        ordered = sorted(by_name, key=lambda name: len(by_name[name][0]))
        results, found, left = dict[bytes, Any](), dict[bytes, Any](), list[bytes]()
        for at in range(0, len(ordered), self._claim):
            known = self._exchange(found, wanted := ordered[at : at + self._claim], results)
            own = [name for name in wanted if name not in known]
            results |= (found := dict(zip(own, work([by_name[name] for name in own]), strict=True)))
            left += [name for name in known if name not in results]
        self._exchange(found, left, results)
        left = [name for name in left if name not in results]
        results |= zip(left, work([by_name[name] for name in left]), strict=True)
        self._asked += len(by_name)
        if self._asked > _PATIENCE and 20 * self._spared < self._asked:
            self._store = None
        return [results[name] for name in by_name]

    def _exchange(self, found: dict[bytes, Any], wanted: list[bytes], results: dict[bytes, Any]) -> dict[bytes, Any]:
        """Adds what the store knows to `results`. It holds them as bytes, so that it needs none of their classes."""
        try:
            packed = {name: pickle.dumps(result) for name, result in found.items()}
            known = ray.get(self._store.exchange.remote(packed, wanted), timeout=_SECONDS) if self._store else {}
        except RayError:
            self._store, known = None, {}
        results |= (spared := {name: pickle.loads(result) for name, result in known.items() if result})
        self._spared += len(spared)
        return known
