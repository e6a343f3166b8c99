"""The driver's side of training: start the workers, and show their news until they finish."""

import threading
from concurrent.futures import Future
from typing import Any

import ray
import ray.train
from ray.util.queue import Empty, Queue

from treeplan.errors import TreeplanError
from treeplan.pipelines.progress import Meter, say
from treeplan.pipelines.train.crew import Crew
from treeplan.pipelines.train.worker import Assignment, work
from treeplan.training.loop import Progress


def run_and_watch(assignment: Assignment, crew: Crew) -> None:
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    news = Queue(actor_options={"num_cpus": 0, "label_selector": here})
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            crew.run(lambda: work(assignment, news), assignment.folder.url, _Herald(news))
            outcome.set_result(None)
        except BaseException as error:
            outcome.set_exception(error)

    # On the main thread, Ray Train would answer Ctrl-C with exit status 0.
    threading.Thread(target=run, daemon=True).start()
    _show(news, outcome)
    try:
        outcome.result()
    except ray.train.TrainingFailedError as error:
        raise TreeplanError(
            f"Training stopped. {str(error).strip()}", "Mend the cause. The same command then resumes the run."
        ) from error


class _Herald(ray.train.UserCallback):
    def __init__(self, news: Queue) -> None:
        self._news = news

    def after_exception(self, run_context: Any, worker_exceptions: dict[int, Exception]) -> None:
        for rank, error in worker_exceptions.items():
            reason = str(error).strip().partition("\n")[0]
            self._news.put(f"Worker {rank} stopped: {reason}")


def _show(news: Queue, outcome: Future[None]) -> None:
    with Meter("Training", 0, "steps") as meter:
        while not (outcome.done() and news.empty()):
            try:
                item = news.get(timeout=0.5)
            except Empty:
                continue
            if isinstance(item, TreeplanError):
                raise item
            if isinstance(item, str):
                say(item)
                continue
            meter.total = item.total_steps
            meter.update(item.step, f"{item.stage} epoch {item.epoch}, loss {item.loss:.3f}")
            if item.metrics:
                say(_epoch_line(item))


def _epoch_line(progress: Progress) -> str:
    scores = [f"{name} {value:.4g}" for name, value in (progress.metrics or {}).items() if isinstance(value, float)]
    return f"Finished {progress.stage} epoch {progress.epoch}: {', '.join(scores)}"
