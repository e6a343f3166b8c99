"""What each Ray Train worker runs: the plain training loop, with its checkpoints and its news passed on."""

import tempfile
import time
from dataclasses import dataclass

import ray.train
import ray.train.torch
from ray.util.queue import Queue

from treeplan.errors import TreeplanError
from treeplan.pipelines.train.folder import RunFolder
from treeplan.pipelines.train.shares import StagedPairs
from treeplan.records.infobox import Example
from treeplan.settings import ModelSettings, TrainSettings
from treeplan.text.language import Language
from treeplan.training.loop import Trainer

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
    """`news` takes text and `Progress` to the driver. Expected failures go too, since a retry would not mend them."""
    try:
        _train(assignment, news)
    except TreeplanError as error:
        news.put(error)


def _train(assignment: Assignment, news: Queue) -> None:
    leads = ray.train.get_context().get_world_rank() == 0
    trainer = assignment.trainer()
    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            trainer.load_checkpoint(folder)
    told = None
    for progress in trainer.run():
        if leads and told is None and checkpoint:
            news.put(
                f"Resumed from the last checkpoint: {progress.stage} epoch {progress.epoch}, step {progress.step}."
            )
        if progress.checkpoint_due:
            _checkpoint(trainer, progress.step, leads)
        if leads and progress.metrics:
            assignment.folder.write_metrics(trainer.history)
        if leads and (progress.metrics or told is None or time.monotonic() - told > _NEWS_SECONDS):
            news.put(progress)
            told = time.monotonic()
    if leads:
        assignment.folder.write_metrics(trainer.history)
        trainer.save_best(assignment.folder.url)


def _checkpoint(trainer: Trainer, step: int, leads: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if leads:
            trainer.save_checkpoint(folder)
        ray.train.report({"step": step}, ray.train.Checkpoint.from_directory(folder) if leads else None)
