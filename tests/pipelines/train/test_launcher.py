import json
import multiprocessing

import pytest
import torch

from tests.lodges import TINY, lodge_examples
from treeplan.paper.dataset import code_pairs
from treeplan.paper.study import study
from treeplan.paper.wording import FreeWording
from treeplan.settings import TrainSettings
from treeplan.training.trainer import Trainer


def train_as(rank, wording, pairs, folder):
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    settings, weights = TrainSettings(epochs=1, polish_rounds=1, batch_size=18), {}
    trainer = Trainer(
        wording, TINY, settings, pairs.take(list(range(rank, len(pairs), 2))), len(pairs), [], torch.device("cpu")
    )
    for progress in trainer.run():
        weights[progress.stage] = torch.nn.utils.parameters_to_vector(trainer.network.parameters()).tolist()
    (folder / f"{rank}.json").write_text(json.dumps(weights))


@pytest.mark.slow
def test_two_workers_with_different_pairs_end_each_stage_with_equal_weights(tmp_path):
    language = study(lodge_examples(24), TINY)
    pairs = code_pairs(language, TINY, lodge_examples(24))[:17]  # So the two shares differ in size.
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.starmap(train_as, [(rank, FreeWording(language), pairs, tmp_path) for rank in range(2)], chunksize=1)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert first == second
    assert len({tuple(first[stage]) for stage in ("planner", "writer", "joint", "polish")}) == 4


def test_each_restart_may_wait_half_an_hour_for_nodes_but_not_for_ever():
    """Against Ray's own policy. Each attempt to start the workers lasts a minute."""
    import ray.train  # Here, since each spawned worker imports this file.
    from ray.train.v2._internal.exceptions import WorkerGroupStartupTimeoutError
    from ray.train.v2._internal.execution.failure_handling import FailureDecision, create_failure_policy

    from treeplan.pipelines.train.launcher import FAILURES

    policy = create_failure_policy(FAILURES)
    no_nodes = ray.train.ControllerError(WorkerGroupStartupTimeoutError(num_workers=2))
    lost = ray.train.WorkerGroupError("lost", {0: RuntimeError()})
    events = [no_nodes] * 30 + ([lost] + [no_nodes] * 30) * 5
    assert {policy.make_decision(event) for event in events} == {FailureDecision.RETRY}
    assert policy.make_decision(no_nodes) == policy.make_decision(lost) == FailureDecision.RAISE
