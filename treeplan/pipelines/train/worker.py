"""What each Ray Train worker runs: the plain training loop, with its checkpoints and its news passed on."""

import time
from dataclasses import dataclass

import ray.train
import ray.train.torch
from ray.train.collective import broadcast_from_rank_zero
from ray.util.queue import Queue

from treeplan import storage
from treeplan.errors import TreeplanError, UsageError
from treeplan.pipelines.train.checkpoints import Checkpoints
from treeplan.pipelines.train.folder import RunFolder
from treeplan.pipelines.train.shares import StagedPairs
from treeplan.records.infobox import Example
from treeplan.settings import ModelSettings, TrainSettings
from treeplan.training.trainer import Trainer

_NEWS_SECONDS = 1


@dataclass(frozen=True)
class Assignment:
    model: ModelSettings
    training: TrainSettings
    language: Language
    pairs: StagedPairs
    valid: list[Example]
    folder: RunFolder

    def trainer(self) -> Trainer:
        """This worker's loop, over its share of the pairs."""
        context = ray.train.get_context()
        share = self.pairs.share(context.get_world_rank(), context.get_world_size())
        device = ray.train.torch.get_device()
        return Trainer(self.language, self.model, self.training, share, self.pairs.count, self.valid, device)


def work(assignment: Assignment, news: Queue) -> None:
    """`news` takes text and `Progress` to the driver."""
    try:
        _train(assignment, news)
    except UsageError as error:
        if error.__cause__ and storage.is_fault(error.__cause__):  # It passed the checks, so the command is not wrong.
            raise TreeplanError(error.cause, f"{error.fix} The same command then resumes the run.") from None
        raise


def _train(assignment: Assignment, news: Queue) -> None:
    leads = ray.train.get_context().get_world_rank() == 0
    trainer, folder = assignment.trainer(), assignment.folder
    checkpoints = Checkpoints(folder.checkpoints)
    resumed = broadcast_from_rank_zero(checkpoints.find_newest(news.put) if leads else None)
    if resumed:
        trainer.load_checkpoint(storage.join(checkpoints.url, resumed))
    told = None
    for progress in trainer.run():
        if not leads:
            continue
        if told is None and resumed:
            news.put(
                f"Resumed from the last checkpoint: {progress.stage} epoch {progress.epoch}, step {progress.step}."
            )
        if progress.checkpoint_due:
            checkpoints.save(trainer)
        if progress.metrics:
            folder.write_metrics(trainer.history)
        if progress.metrics or told is None or time.monotonic() - told > _NEWS_SECONDS:
            news.put(progress)
            told = time.monotonic()
    if leads:
        folder.write_metrics(trainer.history)
        trainer.save_best(folder.url)
