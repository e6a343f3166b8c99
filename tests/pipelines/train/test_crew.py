import json

import pytest
import ray.train
import torch

from treeplan.contracts.train import TrainJob
from treeplan.demo.catalogue import write_catalogue
from treeplan.errors import TreeplanError
from treeplan.pipelines.placement import Placement
from treeplan.pipelines.train.corpus import Corpus
from treeplan.pipelines.train.crew import Crew
from treeplan.pipelines.train.folder import RunFolder
from treeplan.pipelines.train.watch import run_and_watch
from treeplan.pipelines.train.worker import Assignment
from treeplan.records.parquet import survey

pytestmark = [pytest.mark.ray, pytest.mark.usefixtures("ray_cluster")]


def assign(folder, **training):
    data = str(folder / "pairs.parquet")
    write_catalogue(data, 41, references=1)  # 37 pairs, so two workers' shares differ in size.
    job = TrainJob(train=data, output=str(folder / "run"), model={"width": 16}, training={"epochs": 1} | training)
    source = survey(data, job.columns, ids=False, texts=True)
    corpus, run = Corpus.read(source, model=job.model), RunFolder.open(job, [source])
    return Assignment(job.model, job.training, corpus.language, corpus.align(run.pairs), corpus.valid, run)


def test_two_workers_with_different_pairs_end_each_stage_with_equal_weights(tmp_path):
    assignment = assign(tmp_path, batch_size=8, polish_rounds=1)

    def loop():
        trainer, weights = assignment.trainer(), {}
        for progress in trainer.run():
            weights[progress.stage] = torch.nn.utils.parameters_to_vector(trainer.network.parameters()).tolist()
        rank = ray.train.get_context().get_world_rank()
        (tmp_path / f"{rank}.json").write_text(json.dumps({"pairs": len(trainer.pairs), "weights": weights}))

    Crew.gather(Placement("cpu", {}), 2).run(loop, assignment.folder.url)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert (first["pairs"], second["pairs"]) == (19, 18)
    assert first["weights"] == second["weights"]
    assert len({tuple(first["weights"][stage]) for stage in ("planner", "writer", "joint", "polish")}) == 4


def test_an_expected_failure_reaches_the_driver_with_no_retry(tmp_path, capsys):
    assignment = assign(tmp_path, learning_rate=1e30, batch_size=8)
    with pytest.raises(TreeplanError, match=r"^Training diverged"):
        run_and_watch(assignment, Crew.gather(Placement("cpu", {}), None))
    assert "Worker 0 stopped" not in capsys.readouterr().err
