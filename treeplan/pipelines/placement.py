"""Which nodes a job runs on, and whether they exist or can come."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import ray
import ray.data
from ray.util.placement_group import placement_group, remove_placement_group
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from treeplan.contracts.job import Job
from treeplan.errors import TreeplanError, UsageError
from treeplan.pipelines.datasets import own_errors
from treeplan.pipelines.progress import say
from treeplan.pipelines.ray_compat import autoscaler_refuses
from treeplan.pipelines.runtime import is_own_cluster
from treeplan.settings import Device

T = TypeVar("T")

NODE_MINUTES = 30
"""How long a cloud may take to start a node and pull its image."""
_REFUSED_SECONDS = 15
"""How long the autoscaler must hold a request to be impossible before it is believed."""


@dataclass(frozen=True)
class Placement:
    """The device of a job's workers, and the labels of its node pool."""

    device: Device
    labels: dict[str, str]

    @classmethod
    def choose(cls, job: Job) -> "Placement":
        """Also keeps Ray Data's tasks, and the nodes that it asks for, to the pool. Starts no node."""
        ray.data.DataContext.get_current().execution_options.label_selector = job.labels or None
        return cls(job.device or ("cuda" if cls("cuda", job.labels).nodes() else "cpu"), job.labels)

    def nodes(self) -> list[dict[str, Any]]:
        """The live nodes of the pool that have the device."""
        needed = "GPU" if self.device == "cuda" else "CPU"
        return [
            node
            for node in ray.nodes()
            if node["Alive"] and node["Resources"].get(needed) and self.labels.items() <= node["Labels"].items()
        ]

    def on_each_node(self, function: Callable[..., T], *arguments: Any, **options: Any) -> list[tuple[str, T]]:
        """The host name of each node, with what `function` returns there."""
        nodes, task = self.nodes(), ray.remote(num_cpus=0, **options)(function)
        places = (NodeAffinitySchedulingStrategy(node["NodeID"], soft=True) for node in nodes)
        with own_errors():
            results = ray.get([task.options(scheduling_strategy=place).remote(*arguments) for place in places])
        return [(node["NodeManagerHostname"], result) for node, result in zip(nodes, results, strict=True)]

    def total(self, resource: str) -> int:
        """How many of "CPU" or "GPU" the pool has now."""
        return int(sum(node["Resources"].get(resource, 0) for node in self.nodes()))

    def bundle(self, cpus: float) -> dict[str, float]:
        """The resources of a worker with `cpus` CPUs, and on cuda a GPU."""
        return {"CPU": cpus} | ({"GPU": 1.0} if self.device == "cuda" else {})

    def room(self, cpus: float) -> int:
        """How many such workers the pool can hold now."""
        needs = self.bundle(cpus).items()
        return sum(min(int(node["Resources"].get(name, 0) / need) for name, need in needs) for node in self.nodes())

    def await_room(self, workers: int = 1, cpus: float = 1, minutes: float = NODE_MINUTES) -> None:
        """Return once the pool is large enough for that many such workers.

        Asks the autoscaler for what is lacking, and fails with the reason if that cannot come.
        """
        bundle = self.bundle(cpus)
        if self.room(cpus) >= workers:
            return
        if is_own_cluster():
            raise self._no_room(workers, "this machine")
        say(f"Waiting for nodes for {self._wanted(workers)}.")
        selectors = [self.labels] * workers if self.labels else None
        request = placement_group([bundle] * workers, bundle_label_selector=selectors)
        try:
            start = possible = time.monotonic()
            while self.room(cpus) < workers:
                time.sleep(1)
                if not autoscaler_refuses(bundle, workers):
                    possible = time.monotonic()
                if time.monotonic() - possible > _REFUSED_SECONDS:
                    raise self._no_room(workers, "the cluster, with all the nodes that it may add,")
                if time.monotonic() - start > 60 * minutes:
                    raise TreeplanError(
                        f"No nodes came for {self._wanted(workers)} in {minutes:g} minutes.",
                        "See `ray status`, and check the cloud's quota and spare capacity.",
                    )
        finally:
            remove_placement_group(request)

    def _wanted(self, workers: int) -> str:
        kind = "GPU" if self.device == "cuda" else "CPU"
        labels = " and ".join(f"{key}={value}" for key, value in self.labels.items())
        return f"{workers} {kind} worker{'s' * (workers > 1)}" + (f" with the label {labels}" if labels else "")

    def _no_room(self, workers: int, where: str) -> UsageError:
        ways = {"lower --workers": workers > 1, "use --device cpu": self.device == "cuda"}
        ways["check --node-label"] = bool(self.labels)
        fixes = ["Use a cluster that has such nodes", *(way for way, helps in ways.items() if helps)]
        return UsageError(f"The job needs {self._wanted(workers)}, and {where} has no room.", ", or ".join(fixes) + ".")
