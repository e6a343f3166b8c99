"""The training job, step by step."""

from treeplan import storage
from treeplan.align.study import understanding
from treeplan.contracts.train import TrainJob
from treeplan.pipelines.placement import Placement
from treeplan.pipelines.progress import say
from treeplan.pipelines.reach import check_storage
from treeplan.pipelines.runtime import connect
from treeplan.pipelines.train.corpus import Corpus
from treeplan.pipelines.train.crew import Crew
from treeplan.pipelines.train.folder import RunFolder
from treeplan.pipelines.train.watch import run_and_watch
from treeplan.pipelines.train.worker import Assignment
from treeplan.records.parquet import survey


def train_model(job: TrainJob) -> str:
    """Train, resume, or find that the run is finished. Returns the run's folder, which holds the model."""
    urls = [storage.absolute(url) for url in (job.train, job.valid) if url]
    sources = [survey(url, job.columns, ids=False, texts=True) for url in urls]
    folder = RunFolder.open(job, sources)
    if not (folder.has_same_files() and folder.is_finished()):
        with connect():
            placement = Placement.choose(job)
            crew = Crew.gather(placement, job.workers)
            crew.check_gpus()
            check_storage(placement, read=urls, write=folder.url)
            say(f"Reading and studying {sources[0].rows:,} rows.")
            corpus = Corpus.read(*sources, model=job.model)
            folder.claim(corpus.digest)
            if not folder.is_finished():
                _train(job, corpus, folder, crew)
                return folder.url
    folder.tidy()  # The run may have been stopped just after it wrote the model.
    say(f"The run in {folder.url} is already finished.")
    return folder.url


def _train(job: TrainJob, corpus: Corpus, folder: RunFolder, crew: Crew) -> None:
    say(corpus.summary())
    say(understanding(corpus.language))
    pairs = corpus.align(folder.pairs)
    say(f"Training on {crew}.")
    run_and_watch(Assignment(job.model, job.training, corpus.language, pairs, corpus.valid, folder), crew)
    folder.tidy()
    say(f"The model is ready. Use it with --model {folder.url}")
