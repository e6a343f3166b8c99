"""The driver's side of training: start the workers, and show their news until they finish."""

import threading
from contextlib import suppress

import ray
from ray.util.queue import Empty, Queue

from treeplan.pipelines.progress import Meter, say
from treeplan.pipelines.train.crew import Crew
from treeplan.pipelines.train.worker import Assignment, work
from treeplan.training.trainer import Progress


def run_and_watch(assignment: Assignment, crew: Crew) -> None:
    """The run stays on this thread, where Ctrl-C reaches it. Nothing that is started here outlives the call."""
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    news = Queue(actor_options={"num_cpus": 0, "label_selector": here})
    over = threading.Event()
    watcher = threading.Thread(target=_show, args=(news, over), name="treeplan-news", daemon=True)
    watcher.start()
    try:
        crew.run(lambda: work(assignment, news), news.put)
    finally:
        over.set()
        watcher.join()
        news.shutdown(force=True)


def _show(news: Queue, over: threading.Event) -> None:
    # If the queue is lost, so is the run, which says why.
    with suppress(ray.exceptions.RayError), Meter("Training", 0, "steps") as meter:
        while not (over.is_set() and news.empty()):
            try:
                item = news.get(timeout=0.5)
            except Empty:
                continue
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
