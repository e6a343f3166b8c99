"""The Ray Data pipeline: read tasks feed lots to an autoscaling pool of actors, which stage their own files.

A block is one pickled lot or report. Ray Data thus never joins, converts or slices the users' own Arrow types.
"""

import logging
import math
import pickle
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
import ray.data
from ray.data.block import BlockMetadata

from treeplan.contracts.generate import GenerateJob
from treeplan.contracts.job import Device
from treeplan.errors import TreeplanError
from treeplan.pipelines import ray_compat
from treeplan.pipelines.nightly.writing import LOT_CHARACTERS, Assignment, Backlog, Report, Writer, lot_rows
from treeplan.pipelines.placement import Placement
from treeplan.pipelines.progress import say
from treeplan.pipelines.runtime import is_own_cluster

_ACTORS_PER_READER = 8
_MOST_READERS = 16
_RESTARTS = 4
"""Ray's default is to go on for ever, even with a lot that kills every actor it meets."""
_ATTEMPTS = 100
"""Until Ray has declared a lost node dead, each call to its actors uses up an attempt, one every few seconds."""


def describe_in_pool(
    backlogs: Sequence[Backlog], assignment: Assignment, job: GenerateJob, placement: Placement
) -> Iterator[Report]:
    on_gpu = placement.device == "cuda"
    fit = max(1, min(placement.total("CPU"), placement.total("GPU") * job.actors.per_gpu if on_gpu else math.inf))
    rows = lot_rows(sum(backlog.rows for backlog in backlogs), job.workers or int(fit))
    lots = sum(math.ceil(backlog.rows / rows) for backlog in backlogs)
    most = int(min(lots, job.workers or math.inf, fit if is_own_cluster() else math.inf))

    # Readers claim no CPU: they are idle nearly always, and would otherwise keep an actor off a core.
    dataset = ray.data.read_datasource(
        _Lots(backlogs, rows),
        override_num_blocks=len(backlogs),
        num_cpus=0,
        compute=ray.data.TaskPoolStrategy(size=min(math.ceil(most / _ACTORS_PER_READER), _MOST_READERS)),
        label_selector=placement.labels,
    )
    context = dataset.context
    context.target_max_block_size = 1  # Each block goes on at once, and alone.
    context.execution_no_progress_timeout_s = 60 * job.stall_minutes
    context.execution_options.resource_limits = ray.data.ExecutionResources.for_limits(
        object_store_memory=8 * LOT_CHARACTERS * most
    )
    # Else an actor that has just loaded the model is ended while the first lots are still being read. The pool still
    # shrinks as the lots run out.
    context.autoscaling_config = replace(context.autoscaling_config, actor_pool_util_downscaling_threshold=-1)
    context.raise_original_map_exception = True
    context.max_consecutive_actor_init_deaths = _RESTARTS
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)  # It would log each error that it also raises.
    with warnings.catch_warnings(action="ignore"):  # This way to limit retries is deprecated, and has no successor yet.
        reports = dataset.map_batches(
            Actor,
            fn_constructor_args=(assignment, placement.device),
            batch_size=1,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=int(min(most, fit)), max_size=most),
            num_cpus=1,
            num_gpus=math.floor(1e4 / job.actors.per_gpu) / 1e4 if on_gpu else 0,  # Ray counts in ten-thousandths.
            label_selector=placement.labels,
            max_restarts=_RESTARTS,
            max_task_retries=_ATTEMPTS,
        )
    warned = False
    for block in ray_compat.blocks(reports):
        for report in _unpack(block):
            if report.device != placement.device and not warned:
                warned = True
                say("warning: an actor holds a GPU that torch cannot use, and runs on the CPU. See --require-gpu.")
            yield report


class _Lots(ray.data.Datasource):
    def __init__(self, backlogs: Sequence[Backlog], rows: int) -> None:
        super().__init__()
        self._backlogs, self._rows = backlogs, rows

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, parallelism: int, *args: Any, **kwargs: Any) -> list[ray.data.ReadTask]:
        unknown = BlockMetadata(num_rows=None, size_bytes=None, input_files=None, exec_stats=None)
        return [ray.data.ReadTask(partial(_read, backlog, self._rows), unknown) for backlog in self._backlogs]


class Actor:
    def __init__(self, assignment: Assignment, device: Device) -> None:
        self._writer: Writer | TreeplanError
        try:
            self._writer = Writer(assignment, device)
        except TreeplanError as error:  # Raised here, it would reach the driver only as text.
            self._writer = error

    def __call__(self, block: pa.Table) -> Iterator[pa.Table]:
        if isinstance(self._writer, TreeplanError):
            raise self._writer
        for lot in _unpack(block):
            yield from map(_pack, self._writer.write(lot))


def _read(backlog: Backlog, rows: int) -> Iterator[pa.Table]:
    return map(_pack, backlog.lots(rows))


def _pack(value: object) -> pa.Table:
    return pa.table({"pickled": pa.array([pickle.dumps(value)], pa.large_binary())})


def _unpack(block: pa.Table) -> list[Any]:
    return [pickle.loads(cell.as_buffer()) for cell in block["pickled"]] if len(block) else []
