"""The training job, step by step."""

from treeplan import storage
from treeplan.align.study import understanding
from treeplan.contracts.train import TrainJob
from treeplan.pipelines.placement import Placement
from treeplan.pipelines.preflight import check_storage
from treeplan.pipelines.progress import say
from treeplan.pipelines.runtime import connect
from treeplan.pipelines.train.corpus import Corpus
from treeplan.pipelines.train.folder import RunFolder
from treeplan.pipelines.train.launcher import Launcher
from treeplan.pipelines.train.worker import WorkerConfig, run_and_watch
from treeplan.records.parquet import survey


def train_model(job: TrainJob) -> str:
    """Train, resume, or find that the run is finished. Returns the run's folder, which holds the model."""
    urls = [storage.absolute(url) for url in (job.train, job.valid) if url]
    inputs = [survey(url, job.columns, ids=False, texts=True) for url in urls]
    folder = RunFolder.open(job, inputs)
    if not (folder.has_same_files() and folder.is_finished()):
        with connect():
            placement = Placement.choose(job)
            launcher = Launcher.sized(placement, job.workers)
            launcher.check_gpus()
            check_storage(placement, read=urls, write=folder.url)
            say(f"Reading and studying {inputs[0].rows:,} rows.")
            corpus = Corpus.read(*inputs, model=job.model)
            folder.claim(corpus.digest)
            if not folder.is_finished():
                _train(job, corpus, folder, launcher)
                return folder.url
    folder.tidy()  # The run may have been stopped just after it wrote the model.
    say(f"The run in {folder.url} is already finished.")
    return folder.url


def _train(job: TrainJob, corpus: Corpus, folder: RunFolder, launcher: Launcher) -> None:
    say(corpus.summary())
    say(understanding(corpus.language))
    pairs = corpus.code(job.model, folder.pairs)
    say(f"Training on {launcher}.")
    run_and_watch(WorkerConfig(job.model, job.training, corpus.language, pairs, corpus.valid, folder), launcher)
    folder.tidy()
    say(f"The model is ready. Use it with --model {folder.url}")
