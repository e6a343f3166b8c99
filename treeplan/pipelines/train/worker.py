"""The loop that each Ray Train worker runs, and the queue on which its progress reaches the driver."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import ray.train
import ray.train.torch
from ray.train.collective import broadcast_from_rank_zero
from ray.util.queue import Empty, Queue

from treeplan import storage
from treeplan.errors import TreeplanError, UsageError
from treeplan.pipelines.progress import Meter, say
from treeplan.pipelines.train.checkpoints import Checkpoints
from treeplan.pipelines.train.folder import RunFolder
from treeplan.pipelines.train.launcher import Launcher
from treeplan.pipelines.train.sharding import StagedPairs
from treeplan.records.infobox import Example
from treeplan.settings import ModelSettings, TrainSettings
from treeplan.training.trainer import Progress, Trainer
from treeplan.training.wording import Wording

_PROGRESS_SECONDS = 1


@dataclass(frozen=True)
class WorkerConfig:
    model: ModelSettings
    training: TrainSettings
    wording: Wording
    pairs: StagedPairs
    valid: list[Example]
    folder: RunFolder
    checkpoints: str


def run_and_watch(config: WorkerConfig, launcher: Launcher) -> None:
    """The run stays on this thread, where Ctrl-C reaches it. Nothing that is started here outlives the call."""
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    queue = Queue(actor_options={"num_cpus": 0, "label_selector": here})
    over = threading.Event()
    watcher = threading.Thread(target=_show, args=(queue, over), name="treeplan-progress", daemon=True)
    watcher.start()
    try:
        launcher.run(lambda: _work(config, queue), queue.put)
    finally:
        over.set()
        watcher.join()
        queue.shutdown(force=True)


def _work(config: WorkerConfig, queue: Queue) -> None:
    """`queue` takes text, and `Progress` as a dict, to the driver. For the class, its actor would import torch."""
    try:
        _train(config, queue)
    except UsageError as error:
        if error.__cause__ and storage.is_fault(error.__cause__):  # It passed the checks, so the command is not wrong.
            raise TreeplanError(error.cause, f"{error.fix} The same command then resumes the run.") from None
        raise


def _train(config: WorkerConfig, queue: Queue) -> None:
    context, device, folder = ray.train.get_context(), ray.train.torch.get_device(), config.folder
    shard, leads = config.pairs.shard(context.get_world_rank(), context.get_world_size()), not context.get_world_rank()
    trainer = Trainer(config.wording, config.model, config.training, shard, config.pairs.count, config.valid, device)
    checkpoints = Checkpoints(config.checkpoints)
    resumed = broadcast_from_rank_zero(checkpoints.find_newest(queue.put) if leads else None)
    if resumed:
        trainer.load_checkpoint(storage.join(checkpoints.url, resumed))
    told = None
    for progress in trainer.run():
        if not leads:
            continue
        if told is None and resumed:
            queue.put(
                f"Resumed from the last checkpoint: {progress.stage} epoch {progress.epoch}, step {progress.step}."
            )
        if progress.checkpoint_due:
            checkpoints.save(trainer, pairs=config.pairs.to_json())
        if progress.metrics:
            folder.write_metrics(trainer.history)
        if progress.metrics or told is None or time.monotonic() - told > _PROGRESS_SECONDS:
            queue.put(progress._asdict())
            told = time.monotonic()
    if leads:
        folder.write_metrics(trainer.history)
        trainer.save_best(folder.url)


def _show(queue: Queue, over: threading.Event) -> None:
    # If the queue is lost, so is the run, which says why.
    with suppress(ray.exceptions.RayError), Meter("Training", 0, "steps") as meter:
        while not (over.is_set() and queue.empty()):
            try:
                item = queue.get(timeout=0.5)
            except Empty:
                continue
            if isinstance(item, str):
                say(item)
                continue
            item = Progress(**item)
            meter.total = item.total_steps
            meter.update(item.step, f"{item.stage} epoch {item.epoch}, loss {item.loss:.3f}")
            if item.metrics:
                scores = [f"{name} {value:.4g}" for name, value in item.metrics.items() if isinstance(value, float)]
                say(f"Finished {item.stage} epoch {item.epoch}: {', '.join(scores)}")
