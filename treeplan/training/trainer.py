"""The training loop. It runs alone, or as one rank of torch.distributed."""

import copy
import math
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, NamedTuple

import pyarrow as pa
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from treeplan.errors import TreeplanError, UsageError
from treeplan.model.network import TreePlan
from treeplan.records.infobox import Example
from treeplan.settings import ModelSettings, TrainSettings
from treeplan.training.batches import TrainingBatch, plan_epoch, prefetched
from treeplan.training.checkpoint import Checkpoint, write_checkpoint
from treeplan.training.loss import Objective, Stage
from treeplan.training.model_folder import save_model
from treeplan.training.reinforce import with_rewards
from treeplan.training.schedule import Place, Schedule
from treeplan.training.validation import merit, validate
from treeplan.training.wording import Wording

_CLOCK_STEPS = 10
"""Ranks compare clocks this often, since doing so makes a GPU wait."""


class Progress(NamedTuple):
    stage: Stage
    epoch: int
    step: int
    total_steps: int
    loss: float
    """The mean of this epoch so far."""
    metrics: dict[str, Any] | None
    """At the end of an epoch."""
    checkpoint_due: bool
    """The same on every rank."""


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Masked scores leave denormal gradients, on which a CPU takes a quarter longer over a step.

    The setting is per thread, and torch's other threads inherit it when they are started.
    """
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


class Trainer:
    """Every random draw is seeded by the step, so a checkpoint needs no other random state or place in the data."""

    @_flushing_denormals()
    def __init__(
        self,
        wording: Wording,
        model: ModelSettings,
        train: TrainSettings,
        pairs: pa.Table,
        total_pairs: int,
        valid: Sequence[Example],
        device: torch.device,
    ) -> None:
        if not len(pairs):
            raise UsageError("A training worker has no pairs.", "Use fewer workers, or more data.")
        self.wording, self.model, self.train, self.device = wording, model, train, device
        self.total_pairs, self.valid = total_pairs, valid
        self.rank, self.ranks = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
        self.mixed_precision = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        self.schedule = Schedule.suited(train, total_pairs, wording.pace, planner=model.planner)

        torch.manual_seed(train.seed)
        with torch.device("cpu"):
            self.network = TreePlan(model, wording.language, self.schedule.dropout).to(device)
        self.pairs = wording.lessons(pairs, self.network, model)
        # What is validated and shipped is a running average of the weights.
        self.average = copy.deepcopy(self.network).eval().requires_grad_(False)
        self.best, self.unpolished = copy.deepcopy(self.average), copy.deepcopy(self.average)
        self.objective: torch.nn.Module = Objective(self.network, train.plan_weight)
        if self.ranks > 1:
            # A stage leaves the other stage's parameters unused; none is ever frozen.
            self.objective = DistributedDataParallel(self.objective, find_unused_parameters=True)
        self._weights: list[torch.Tensor] = list(self.network.parameters())
        self._averages: list[torch.Tensor] = list(self.average.parameters())
        self.optimizer = torch.optim.AdamW(self._weights, betas=(0.9, 0.98), weight_decay=0.03, fused=True)
        self.step = 0
        self.history: list[dict[str, Any]] = []
        self.epoch_loss = torch.zeros((), device=device)

    def run(self) -> Iterator[Progress]:
        schedule, saved = self.schedule, time.monotonic()
        loss, started, first_step = 0.0, saved, self.step
        for batch in prefetched(self._batches(self.step)):
            place = schedule.place(self.step)
            size = self._take_step(place, batch)

            epoch_ends, due, metrics = place.batch + 1 == place.batches, False, None
            if epoch_ends or self.step % _CLOCK_STEPS == 0 or self.step == first_step + 1:
                late = time.monotonic() - saved >= 60 * self.train.checkpoint_minutes
                loss, due = self._confer(place, late)
            if epoch_ends:
                rate = (self.step - first_step) * size * self.ranks / (time.monotonic() - started)
                metrics = self._close_epoch(place, loss, rate)
            yield Progress(place.stage, place.epoch, self.step, schedule.total_steps, loss, metrics, due or epoch_ends)
            saved = time.monotonic() if due or epoch_ends else saved
            if epoch_ends:
                started, first_step = time.monotonic(), self.step

    def _batches(self, first_step: int) -> Iterator[TrainingBatch | None]:
        """None for a step of polishing, whose batch needs that step's weights."""
        size, epoch = max(1, round(self.schedule.batch_size / self.ranks)), list[list[int]]()
        for step in range(first_step, self.schedule.total_steps):
            place, rng = self.schedule.place(step), self._rng(step)
            rng.getrandbits(62)  # The seed of torch.
            if place.stage == "polish":
                yield None
                continue
            if place.batch == 0 or not epoch:
                order = self._rng(place.stage, place.epoch)
                epoch = plan_epoch(self.pairs.slots, self.pairs.lengths, size, place.batches, order)
            yield self.pairs.batch(epoch[place.batch], rng).to(self.device)

    def _rng(self, *when: object) -> random.Random:
        return random.Random(repr((self.train.seed, self.rank, *when)))

    @_flushing_denormals()
    def _take_step(self, place: Place, batch: TrainingBatch | None) -> int:
        """Returns the number of texts that it learnt from."""
        rng = self._rng(self.step)
        seed = rng.getrandbits(62)
        # Not `torch.manual_seed`, which formats a stack trace for each kind of device that is not in use.
        (torch.cuda if self.device.type == "cuda" else torch.default_generator).manual_seed(seed)
        if self.network.training == (place.stage == "polish"):
            self.network.train(place.stage != "polish")
        if batch is None:
            if (place.epoch, place.batch) == (1, 0):
                self.unpolished.load_state_dict(self.network.state_dict())
                self.optimizer.state.clear()  # The scale of the old gradients says nothing about the new ones.
            records = math.ceil(self.wording.pace.polish_records / self.ranks)
            batch = with_rewards(*self.pairs.rollouts(records, rng), self.unpolished)
        self._learn(place, batch)
        self.step += 1
        return len(batch.plan_BT)

    def _learn(self, place: Place, batch: TrainingBatch) -> None:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed_precision):
            loss = self.objective(batch, place.stage)
        self.optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
        self.optimizer.param_groups[0]["lr"] = place.learning_rate
        self.optimizer.step()
        # Polishing starts an average of its own, and a longer one: its steps are noisier.
        polished = place.batch + (place.epoch - 1) * place.batches
        share = 4 / (polished + 1) if place.stage == "polish" else 12 / (self.step + 1)
        with torch.no_grad():
            self.epoch_loss += loss
            torch._foreach_lerp_(self._averages, self._weights, min(1.0, share))

    def _confer(self, place: Place, late: bool) -> tuple[float, bool]:
        """The epoch's mean loss over all ranks, and whether any of them finds a checkpoint overdue."""
        both = torch.stack([self.epoch_loss / (place.batch + 1) / self.ranks, self.epoch_loss.new_tensor(late)])
        if self.ranks > 1:
            dist.all_reduce(both)
            self.epoch_loss.copy_(both[0] * (place.batch + 1))
        if not both.isfinite().all():
            raise TreeplanError(f"Training diverged at step {self.step}.", "Lower learning_rate in the config file.")
        return both[0].item(), bool(both[1])

    def _close_epoch(self, place: Place, loss: float, rate: float) -> dict[str, Any]:
        metrics = {"stage": place.stage, "epoch": place.epoch, "step": self.step, "loss": round(loss, 4)}
        metrics["pairs_per_second"] = round(rate, 1)
        if place.stage in ("joint", "polish") and self.rank == 0:
            metrics |= validate(self.average, self.model, self.wording, self.valid)
            if merit(metrics) >= max(map(merit, self.history), default=0):
                self.best.load_state_dict(self.average.state_dict())
        self.history.append(metrics)
        self.epoch_loss.zero_()
        return metrics

    def _modules(self) -> dict[str, torch.nn.Module]:
        return {"network": self.network, "average": self.average, "best": self.best, "unpolished": self.unpolished}

    def save_checkpoint(self, folder: str, **notes: object) -> None:
        """`notes` are stored with the position, for whoever resumes the run."""
        place = self.schedule.place(max(0, self.step - 1))
        position = {"stage": place.stage, "epoch": place.epoch, "step": self.step, "epoch_loss": self.epoch_loss.item()}
        notes["history"] = self.history
        write_checkpoint(folder, self.wording, self._modules(), self.optimizer, position | notes)

    def load_checkpoint(self, folder: str) -> None:
        checkpoint = Checkpoint.open(folder)
        checkpoint.restore(self._modules(), self.optimizer)
        self.step, self.history = checkpoint.position["step"], checkpoint.position["history"]
        self.epoch_loss.fill_(checkpoint.position["epoch_loss"])

    def save_best(self, run: str) -> None:
        if self.rank == 0:
            training = {
                "data": self.wording.language.summary | {"pairs": self.total_pairs, "valid_records": len(self.valid)},
                "settings": asdict(self.train),
                "scores": max(reversed(self.history), key=merit),
                "history": self.history,
            }
            save_model(run, self.best, self.model, self.wording, training)
