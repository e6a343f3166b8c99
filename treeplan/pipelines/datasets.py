"""How both jobs use Ray Data: work items become read tasks, and a worker's own error reaches the driver as it was."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import ray.data
from ray.data.block import BlockMetadata

from treeplan.errors import TreeplanError
from treeplan.pipelines import ray_compat


def read_each(read: Callable[[Any], Iterable[pa.Table]], items: Sequence[Any], **options: Any) -> ray.data.Dataset:
    """The tables that `read` yields, with one task for each item."""
    with warnings.catch_warnings(action="ignore"):  # The way to limit retries is deprecated, with no successor.
        return ray.data.read_datasource(_Items(read, items), override_num_blocks=len(items), **options)


class _Items(ray.data.Datasource):
    def __init__(self, read: Callable[[Any], Iterable[pa.Table]], items: Sequence[Any]) -> None:
        super().__init__()
        unknown = BlockMetadata(num_rows=None, size_bytes=None, input_files=None, exec_stats=None)
        self._tasks = [ray.data.ReadTask(lambda item=item: read(item), unknown) for item in items]  # type: ignore[misc]

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, parallelism: int, *args: Any, **kwargs: Any) -> list[ray.data.ReadTask]:
        return self._tasks


def to_block(report: Mapping[str, Any]) -> pa.Table:
    """A report as one Arrow row. An Arrow array in it becomes a list, which `from_block` leaves in Arrow."""
    return pa.table(
        {
            name: pa.ListArray.from_arrays([0, len(cell)], cell) if isinstance(cell, pa.Array) else [cell]
            for name, cell in report.items()
        }
    )


def from_block(block: pa.Table) -> Iterator[dict[str, Any]]:
    for row in block.to_struct_array():
        yield {name: cell.values if isinstance(cell, pa.ListScalar) else cell.as_py() for name, cell in row.items()}


def reports(dataset: ray.data.Dataset) -> Iterator[dict[str, Any]]:
    """Run a dataset of reports, and yield each as it comes."""
    with own_errors():
        for block in ray_compat.block_refs(dataset):
            yield from from_block(ray.get(block))


@contextmanager
def own_errors() -> Iterator[None]:
    """Unwrap a `TreeplanError` from the error that Ray wraps it in."""
    try:
        yield
    except ray.exceptions.RayTaskError as error:
        raise error.cause if isinstance(error.cause, TreeplanError) else error from None
