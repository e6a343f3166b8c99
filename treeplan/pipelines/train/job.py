"""The training job, step by step."""

from functools import partial

import pyarrow as pa

from treeplan import storage
from treeplan.contracts.train import TrainJob
from treeplan.opening import open_engine
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.source import Source
from treeplan.pipelines.placement import Placement
from treeplan.pipelines.preflight import check_storage
from treeplan.pipelines.progress import say
from treeplan.pipelines.runtime import connect
from treeplan.pipelines.train.corpus import Corpus
from treeplan.pipelines.train.folder import RunFolder
from treeplan.pipelines.train.launcher import Launcher
from treeplan.pipelines.train.leftovers import Leftovers
from treeplan.pipelines.train.worker import WorkerConfig, run_and_watch
from treeplan.records.infobox import Example
from treeplan.records.parquet import survey
from treeplan.reports.verdict import verdict
from treeplan.settings import WordingName
from treeplan.training.wording import Study
from treeplan.wordings import study


def train_model(job: TrainJob) -> str:
    """Train, resume, or find that the run is finished. Returns the run's folder, which holds the model."""
    urls = [storage.absolute(url) for url in (job.train, job.valid) if url]
    if given := None if job.phrases is None else Source.read(job.phrases):
        parse_phrasebook(given)  # A mistake is found before any work starts.
    inputs = [survey(url, job.columns, ids=False, texts=given is None) for url in urls]
    folder = RunFolder.open(job, inputs, "".join(file.text for file in given) if given else None)
    if not (folder.has_same_files() and folder.is_finished()):
        with connect():
            placement = Placement.choose(job)
            launcher = Launcher.sized(placement, job.workers)
            launcher.check_gpus()
            check_storage(placement, read=[input.location for input in inputs if input.location], write=folder.url)
            say(f"Reading and studying {inputs[0].rows:,} rows.")
            left = Leftovers.find(folder)
            corpus = Corpus.read(*inputs, learn=partial(_learn, job, folder.wording, given, left))
            folder.claim(corpus.digest)
            if not folder.is_finished():
                _train(job, corpus, left, folder, launcher)
                return folder.url
    folder.tidy()  # The run may have been stopped just after it wrote the model.
    say(f"The run in {folder.url} is already finished.")
    return folder.url


def _learn(
    job: TrainJob, wording: WordingName, given: Source | None, left: Leftovers, examples: list[Example], share: float
) -> Study:
    if left.wording and left.pairs:
        return Study(left.wording, pa.table({}))  # Its pairs are coded already.
    return study(wording, examples, job.model, given, job.subject, job.null_values, job.kind, share=share)


def _train(job: TrainJob, corpus: Corpus, left: Leftovers, folder: RunFolder, launcher: Launcher) -> None:
    say(corpus.summary())
    say(corpus.wording.overview())
    pairs, checkpoints = left.pairs or corpus.code(folder.pairs), folder.checkpoints()
    if left.checkpoint and not left.matches(corpus.wording):
        say(
            f"Training starts again, since {left.checkpoint.folder} cannot be shown to match what this release "
            "finds in the texts. That checkpoint is kept."
        )
        checkpoints = folder.checkpoints(afresh=True)
    say(f"Training on {launcher}.")
    config = WorkerConfig(job.model, job.training, corpus.wording, pairs, corpus.valid, folder, checkpoints)
    run_and_watch(config, launcher)
    folder.tidy()
    for part in verdict(open_engine(folder.url), corpus.wording, corpus.valid, folder.url):
        say(part)
