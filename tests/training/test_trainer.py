import itertools
import math
import random

import pytest
import torch
from torch.utils._pytree import tree_map_only

from tests.lodges import TINY, finish, lodge_examples
from treeplan.errors import TreeplanError, UsageError
from treeplan.mining.study import study_phrases
from treeplan.opening import open_engine
from treeplan.paper.dataset import code_pairs
from treeplan.paper.wording import FreeWording
from treeplan.settings import Steering, TrainSettings
from treeplan.training.phrase_wording import PhraseWording
from treeplan.training.reinforce import with_rewards
from treeplan.training.schedule import Schedule
from treeplan.training.trainer import Trainer

SHORT = TrainSettings(epochs=2, polish_rounds=1, batch_size=8)


pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["phrases", "free"])
def start(request):
    """Makes a trainer of 24 pairs, in each wording."""
    if request.param == "phrases":
        language, pairs = study_phrases(lodge_examples(200), TINY.max_attributes)
        wording = PhraseWording(language)
    else:
        language = request.getfixturevalue("lodge_language")
        wording, pairs = FreeWording(language), code_pairs(language, TINY, lodge_examples(24))

    def start(settings=SHORT, valid=()):
        return Trainer(wording, TINY, settings, pairs[:24], 24, valid, torch.device("cpu"))

    return start


@pytest.fixture(scope="module")
def whole(start):
    return finish(start())


def same_weights(a, b):
    return all(torch.equal(x, y) for x, y in zip(a.parameters(), b.parameters(), strict=True))


def test_resuming_equals_never_stopping(start, whole, tmp_path):
    resumed = start()
    for step in 2, 3, 5, 8, 12, 13:  # In the planner's stage, after it, in the next two, after those, and in polishing.
        list(itertools.islice(resumed.run(), step - resumed.step))
        resumed.save_checkpoint(str(tmp_path))
        resumed = start()
        resumed.load_checkpoint(str(tmp_path))
        assert resumed.step == step
    assert same_weights(finish(resumed).best, whole.best)
    assert [entry["loss"] for entry in resumed.history] == [entry["loss"] for entry in whole.history]


def test_a_torn_checkpoint_is_refused(start, tmp_path):
    start().save_checkpoint(str(tmp_path))
    (tmp_path / "state.safetensors").write_bytes((tmp_path / "state.safetensors").read_bytes()[:-9])
    with pytest.raises(UsageError, match="damaged"):
        start().load_checkpoint(str(tmp_path))


def test_the_separate_stages_leave_each_others_weights_alone(start):
    trainer, untrained = start(), start().network
    list(itertools.islice(trainer.run(), trainer.schedule.epoch_steps))
    assert same_weights(trainer.network.decoder, untrained.decoder)
    assert not same_weights(trainer.network.planner, untrained.planner)


def test_checkpoints_come_by_time_too(start):
    def due(minutes):
        return [p.step for p in start(TrainSettings(1, 0, 0, 2, checkpoint_minutes=minutes)).run() if p.checkpoint_due]

    assert due(60) == [12]
    assert due(0) == [1, 10, 12]


def test_mixed_precision_follows_full_precision(start, whole):
    trainer = start()
    trainer.mixed_precision = True
    mixed, full = ([each["loss"] for each in run.history] for run in (finish(trainer), whole))
    assert mixed != full
    assert math.isclose(mixed[-1], full[-1], rel_tol=0.03)


def test_no_tensor_is_made_on_the_default_device(start, whole, tmp_path):
    """On a GPU the default device is the wrong one. `meta` plays that part here, and cannot be computed with."""
    records = [example.record for example in lodge_examples(8, 1)]
    whole.save_best(str(tmp_path))
    steerings = Steering(), Steering(order=("town",))
    expected = [open_engine(str(tmp_path)).describe_values(records, steering) for steering in steerings]
    with torch.device("meta"):
        assert math.isfinite(finish(start(valid=lodge_examples(3, 1))).history[-1]["bleu"])
        assert [open_engine(str(tmp_path)).describe_values(records, steering) for steering in steerings] == expected


@pytest.mark.parametrize("stage", ["planner", "writer", "joint", "polish"])
def test_a_step_never_waits_for_its_device(start, stage):
    """`meta` plays the GPU. It has no values, so it refuses `item`, `nonzero` and an index of booleans."""
    trainer, rng = start(), random.Random(0)
    batch = trainer.pairs.batch(range(8), rng)
    if stage == "polish":
        batch = with_rewards(*trainer.pairs.rollouts(2, rng), trainer.unpolished)
    loss = trainer.objective.to("meta")(tree_map_only(torch.Tensor, lambda part: part.to("meta"), batch), stage)
    loss.backward()
    assert loss.is_meta


def test_training_leaves_arithmetic_as_it_was(whole):
    assert math.ulp(0) * 2 > 0


def test_divergence_is_reported(start):
    with pytest.raises(TreeplanError, match="diverged"):
        finish(start(TrainSettings(epochs=3, learning_rate=1e30)))


def test_a_few_pairs_are_learnt_by_heart(lodge_language, tmp_path):
    examples = lodge_examples(4)
    pairs = code_pairs(lodge_language, TINY, examples)
    settings = TrainSettings(epochs=250, learning_rate=6e-3, dropout=0, batch_size=8)
    trainer = Trainer(FreeWording(lodge_language), TINY, settings, pairs, 4, (), torch.device("cpu"))
    finish(trainer).save_best(str(tmp_path))
    rows = open_engine(str(tmp_path)).describe_values([example.record for example in examples])
    assert [row.description for row in rows] == [example.references[0] for example in examples]


def test_polishing_raises_the_reward_of_the_models_own_texts(lodge_language, toy_run):
    pairs = code_pairs(lodge_language, TINY, lodge_examples(12))
    settings = TrainSettings(1, 0, polish_rounds=5, batch_size=2, learning_rate=0.02)
    trainer = Trainer(FreeWording(lodge_language), TINY, settings, pairs, len(pairs), (), torch.device("cpu"))
    trainer.network.load_state_dict(open_engine(toy_run).runner.network.state_dict())
    trainer.step = trainer.schedule.epoch_steps
    first, *_, last = (entry["loss"] for entry in finish(trainer).history)
    assert 0 < last < first - 0.05


def test_more_pairs_get_fewer_epochs_and_more_steps():
    few, many = (Schedule.suited(TrainSettings(), pairs, FreeWording.pace, planner=True) for pairs in (500, 50_000))
    assert dict(few.stages)["joint"] > dict(many.stages)["joint"]
    assert few.total_steps < many.total_steps
    assert few.dropout > many.dropout
