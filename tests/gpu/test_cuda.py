"""The GPU against the CPU. Needs neither Ray nor pydantic."""

import math

import pytest
import torch

from tests.free_model import FREE_MODEL
from tests.lodges import TINY, finish, lodge_examples
from tests.records.files import read_record
from treeplan.demo.catalogue import make_restaurants
from treeplan.opening import open_engine
from treeplan.paper import graphs
from treeplan.records.python import read_values
from treeplan.settings import Steering, TrainSettings
from treeplan.wordings import local_trainer

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def test_the_gpu_writes_what_the_cpu_writes_with_graphs_on():
    records = [read_record(row) for row in make_restaurants(2000)]
    on_gpu = open_engine(FREE_MODEL, device="cuda", reuse=False)
    pairs = zip(on_gpu.describe_values(records), open_engine(FREE_MODEL).describe_values(records), strict=True)
    assert sum(gpu.description == cpu.description for gpu, cpu in pairs) >= 0.995 * len(records)
    assert on_gpu.runner.fixed_steps.trusted


@pytest.mark.parametrize("steering", [Steering(), Steering(order=("area", "food"))], ids=["unsteered", "ordered"])
def test_with_a_phrasebook_the_gpu_writes_what_the_cpu_writes(steering):
    records = [read_record(row) for row in make_restaurants(2000)]
    on_gpu = open_engine("restaurants", device="cuda", reuse=False)
    rows, expected = (engine.describe_values(records, steering) for engine in (on_gpu, open_engine("restaurants")))
    assert on_gpu.runner.device.type == "cuda" and agree(rows, expected)
    # The plain writer would hide a broken mask.
    assert sum(row.source == "model" for row in rows) >= 0.9 * len(rows)
    assert on_gpu.explain(read_values(records[:1]), steering).ties


def agree(one, other):
    return sum(a.description == b.description for a, b in zip(one, other, strict=True)) >= 0.98 * len(one)


def test_graphs_that_outgrow_their_budget_again_and_again_spoil_no_text_and_leak_no_memory():
    records = [read_record(row) for row in make_restaurants(1000)]
    on_gpu = open_engine(FREE_MODEL, device="cuda", reuse=False)
    expected, fixed, left = on_gpu.describe_values(records), on_gpu.runner.fixed_steps, []
    fixed.budget = max(sum(tensor.nbytes for tensor in state.tensors()) for state, _ in fixed.slots.values())
    for _ in range(5):
        for rows in 60, 250, 1000, 120, 500, 60:
            assert agree(on_gpu.describe_values(records[:rows]), expected[:rows])
        fixed.clear()
        left.append(torch.cuda.memory_allocated())
    assert fixed.trusted and left[-1] <= left[0]


def test_a_failed_capture_falls_back_and_restores_the_stream(monkeypatch):
    records = [read_record(row) for row in make_restaurants(1000)]
    on_gpu, stream = open_engine(FREE_MODEL, device="cuda", reuse=False), torch.cuda.current_stream()
    on_gpu.describe_values(records[:10])
    assert on_gpu.runner.fixed_steps.trusted
    monkeypatch.setattr(
        graphs, "greedy_step", lambda network, state, reach: state.step_1.item()
    )  # No capture may wait.
    with pytest.warns(RuntimeWarning, match="CUDA graphs are off"):
        rows = on_gpu.describe_values(records)
    assert torch.cuda.current_stream() == stream
    assert agree(rows, open_engine(FREE_MODEL).describe_values(records))


@pytest.mark.parametrize("wording", ["phrases", "free"])
def test_mixed_precision_training_follows_the_cpu_and_resumes_there(tmp_path, wording):
    settings = TrainSettings(epochs=2, dropout=0)
    gpu, cpu = (
        local_trainer(lodge_examples(200), lodge_examples(10, 1), TINY, settings, d, wording) for d in ("cuda", "cpu")
    )
    assert math.isclose(finish(gpu).history[-1]["loss"], finish(cpu).history[-1]["loss"], rel_tol=0.05)
    gpu.save_checkpoint(str(tmp_path))
    cpu.load_checkpoint(str(tmp_path))
    assert torch.equal(cpu.best.words.weight, gpu.best.words.weight.cpu())


def test_a_phrasebook_is_polished_on_the_gpu():
    settings = TrainSettings(epochs=1, polish_rounds=1)
    last = finish(local_trainer(lodge_examples(200), lodge_examples(10, 1), TINY, settings, "cuda", "phrases")).history[
        -1
    ]
    assert last["stage"] == "polish" and math.isfinite(last["loss"]) and last["ok"] > 0
