"""Both wordings on a pretended GPU, against the CPU."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch

from tests.free_model import FREE_MODEL
from tests.gpu.pretend import PretendedGpu
from tests.lodges import TINY, finish, lodge_examples
from tests.records.files import read_record
from treeplan.demo.catalogue import make_restaurants
from treeplan.inference import masks
from treeplan.model import planner
from treeplan.opening import open_engine
from treeplan.paper import graphs
from treeplan.records.python import read_values
from treeplan.settings import SearchSettings, Steering, TrainSettings
from treeplan.training import batches
from treeplan.wordings import load_model, local_trainer

RECORDS = [read_record(row) for row in make_restaurants(40)]


@pytest.fixture
def gpu(monkeypatch):
    mode = PretendedGpu()

    def capture(_, step):
        def replay():
            before = mode.reads
            step()
            assert mode.reads == before, "a CUDA graph cannot wait for the device"

        return replay

    def by_device(lists):
        """torch's own looks past the pretence."""
        return {(lists[0][0].device, torch.float32): (lists, [])}

    monkeypatch.setattr(torch.nn.utils.clip_grad, "_group_tensors_by_device_and_dtype", by_device)
    monkeypatch.setattr(graphs.FixedSteps, "_capture", capture)
    monkeypatch.setattr(batches, "ThreadPoolExecutor", partial(ThreadPoolExecutor, initializer=mode.__enter__))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    monkeypatch.setattr(torch.cuda, "manual_seed", torch.default_generator.manual_seed)
    return mode


def texts(rows):
    return [(row.description, row.draft, row.plan, row.source) for row in rows]


def everything(engine):
    steering = Steering(order=("area", "food"), ban=("located",), max_chars=120)
    rows = [*engine.describe_values(RECORDS), *engine.describe_values(RECORDS[:6], steering)]
    explained = engine.explain(read_values(RECORDS[:1]))
    assert explained.ties
    return texts([*rows, *engine.variants(read_values(RECORDS[:1]), 3), explained.row])


@pytest.mark.slow
@pytest.mark.parametrize("model", ["restaurants", FREE_MODEL], ids=["phrases", "free"])
def test_it_writes_what_the_cpu_writes(gpu, model):
    search = SearchSettings(retry_plans=2, retry_beams=2)
    with gpu:
        found = everything(open_engine(model, device="cuda", search=search))
    assert gpu.reads and found == everything(open_engine(model, search=search))
    assert sum(source == "model" for *_, source in found) > 0.8 * len(found)  # The plain writer would hide a fault.


def reads_of_a_batch(gpu, model, records):
    with gpu:
        engine = open_engine(model, device="cuda", reuse=False, search=SearchSettings(retry_plans=0))
        engine.describe_values(records[:2])
        before = gpu.reads
        engine.describe_values(records)
    return gpu.reads - before, engine


def test_with_a_phrasebook_the_host_reads_only_the_results_of_a_batch(gpu):
    assert reads_of_a_batch(gpu, "restaurants", RECORDS)[0] == 3  # Tokens, plans and scores.


@pytest.mark.slow
def test_in_free_wording_graphs_stay_on_and_the_host_looks_every_eighth_step(gpu):
    reads, engine = reads_of_a_batch(gpu, FREE_MODEL, RECORDS)
    assert engine.runner.fixed_steps.trusted and reads <= 6 + engine.runner.max_words // 8


@pytest.mark.slow
@pytest.mark.parametrize("wording", ["phrases", "free"])
def test_training_follows_the_cpu_through_every_stage_and_resumes_on_either(gpu, wording, tmp_path):
    settings = TrainSettings(epochs=1, polish_rounds=1, batch_size=200 if wording == "phrases" else 20, dropout=0)
    start = partial(local_trainer, lodge_examples(40), lodge_examples(4, 1), TINY, settings, wording=wording)
    cpu = start("cpu")
    list(itertools.islice(cpu.run(), 1))
    cpu.save_checkpoint(str(tmp_path / "cpu"))
    with gpu:
        trainer = start("cuda")
        trainer.load_checkpoint(str(tmp_path / "cpu"))
        finish(trainer).save_checkpoint(str(tmp_path / "gpu"))
        trainer.save_best(str(tmp_path))
    losses = [{entry["stage"]: entry["loss"] for entry in each.history} for each in (trainer, finish(cpu))]
    assert 0 < losses[0].pop("polish") < 2  # It draws other random numbers than the CPU, which stops sooner.
    assert losses[0] == pytest.approx({stage: losses[1][stage] for stage in ("planner", "writer", "joint")}, abs=1e-3)
    cpu.load_checkpoint(str(tmp_path / "gpu"))
    assert torch.equal(cpu.best.words.weight, load_model(str(tmp_path))[2].words.weight)


@pytest.mark.slow
@pytest.mark.parametrize("wording", ["phrases", "free"])
def test_a_step_of_training_does_not_wait_for_the_device(gpu, wording):
    with gpu:
        trainer = local_trainer(lodge_examples(40), (), TINY, TrainSettings(1, 0, 0, 4), "cuda", wording)
        reads = [gpu.reads for _ in itertools.islice(trainer.run(), 4)]
    assert 0 < reads[0] == reads[-1]


def test_it_catches_a_mask_that_is_left_on_the_host(gpu, monkeypatch):
    monkeypatch.setattr(masks.StepMask, "_tensor", lambda mask, array: torch.from_numpy(array.copy()))
    with gpu, pytest.raises(RuntimeError, match="same device"):
        open_engine("restaurants", device="cuda").describe_values(RECORDS)


def test_it_catches_a_look_at_each_step(gpu, monkeypatch):
    usual = reads_of_a_batch(gpu, "restaurants", RECORDS)[0]
    monkeypatch.setattr(planner, "argmax", lambda scores: scores.cpu().argmax(-1).to(scores.device))
    assert reads_of_a_batch(gpu, "restaurants", RECORDS)[0] > usual
