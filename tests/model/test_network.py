"""Properties of the network with random weights."""

import random
from dataclasses import replace

import pytest
import torch

from tests.lodges import TINY, lodge_examples
from treeplan.model.linear import linear
from treeplan.model.network import TreePlan
from treeplan.model.planner import FREE, ranks
from treeplan.paper.batcher import Batcher
from treeplan.paper.collate import Collator
from treeplan.paper.dataset import code_pairs
from treeplan.paper.decoding import State, next_probs
from treeplan.settings import PRESETS
from treeplan.text.vocabulary import GRADES, START
from treeplan.training.loss import Objective

CPU = torch.device("cpu")
SIZES = {"shared keys": TINY, "keys for each head": replace(TINY, heads=4, key_heads=2)}


@pytest.fixture(params=SIZES.values(), ids=SIZES)
def settings(request):
    return request.param


def build(language, settings, count=6):
    torch.manual_seed(0)
    collator = Collator(language, settings)
    return TreePlan(settings, language).eval(), collator, batch_of(language, collator, lodge_examples(count, 3))


def batch_of(language, collator, examples):
    pairs = Batcher(code_pairs(language, TINY, examples), collator)
    return pairs.batch(range(len(pairs)), random.Random(0))


def first_step(network, collator, records):
    """The plan, and the chances of the first word, for records given as lists of coded facts."""
    inputs = collator.collate(records, CPU)
    encoded = network.represent(inputs)
    options = network.planner.options(encoded.attrs_BAD, inputs.real_BA)
    plan, _ = network.planner.choose(options, torch.full_like(inputs.key_BA, FREE), inputs.real_BA)
    memory, _ = network.tune(inputs, encoded, plan)
    return plan, network.write(memory, torch.full((len(records), 1), START)).logits_BTV[:, 0]


@torch.no_grad()
@pytest.mark.parametrize("fixed_shapes", [False, True])
def test_cached_steps_equal_the_full_pass(lodge_language, settings, fixed_shapes):
    network, _, batch = build(lodge_language, settings)
    memory, _ = network.tune(batch.inputs, network.represent(batch.inputs), batch.plan_BT)
    full = network.write(memory, batch.last_BT).probabilities(memory.token_BN)
    torch.testing.assert_close(full.sum(-1), torch.ones_like(full[..., 0]))
    state = State.start(network, memory, None, 1, batch.last_BT.shape[1])
    for step in range(batch.last_BT.shape[1]):
        state.last_BK.copy_(batch.last_BT[:, step, None])
        probs = next_probs(network, state, None if fixed_shapes else step + 1)
        torch.testing.assert_close(probs[:, 0, START + GRADES :], full[:, step, START + GRADES :], atol=1e-5, rtol=1e-4)
        state.step_1.add_(1)


@torch.no_grad()
def test_the_loss_and_the_search_use_one_distribution(lodge_language):
    network, _, batch = build(lodge_language, TINY)
    memory, _ = network.tune(batch.inputs, network.represent(batch.inputs), batch.plan_BT)
    mixture = network.write(memory, batch.last_BT)
    searched = mixture.probabilities(memory.token_BN).gather(2, batch.target_BT[..., None])[..., 0]
    torch.testing.assert_close(mixture.log_likelihood(memory.token_BN, batch.target_BT).exp(), searched)


@torch.no_grad()
def test_the_cached_planner_equals_its_full_pass(lodge_language, settings):
    network, _, batch = build(lodge_language, settings)
    inputs = batch.inputs
    options = network.planner.options(network.represent(inputs).attrs_BAD, inputs.real_BA)
    plan, probs = network.planner.choose(options, torch.full_like(inputs.key_BA, FREE), inputs.real_BA)
    assert torch.equal(ranks(plan, inputs.key_BA.shape[1]) > 0, inputs.real_BA)
    chosen = plan > 0
    stepwise, full = (c.gather(2, plan[..., None])[..., 0][chosen] for c in (probs, network.planner(options, plan)))
    torch.testing.assert_close(stepwise, full, atol=1e-5, rtol=1e-4)


@torch.no_grad()
def test_padding_and_the_order_of_attributes_in_the_tensors_change_nothing(lodge_language, settings):
    network, collator, _ = build(lodge_language, settings)
    small = (("name", "A"), ("town", "B"), ("pets", "no"), ("supplier_code", "X-1"))
    large = small + tuple(("activities", f"sport {number}") for number in range(20))
    small, large = ([collator.code(fact) for fact in lodge_language.lexicon.facts(record)] for record in (small, large))
    plan, logits = first_step(network, collator, [small])
    padded_plan, padded_logits = first_step(network, collator, [small, large])
    reversed_plan, reversed_logits = first_step(network, collator, [small[::-1]])
    assert plan[0].tolist() == padded_plan[0, :4].tolist() == (5 - reversed_plan[0]).tolist()
    torch.testing.assert_close(padded_logits[:1], logits, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(reversed_logits, logits, atol=1e-5, rtol=1e-4)


@torch.no_grad()
def test_ties_are_symmetric_and_never_loosen(lodge_language):
    network, _, batch = build(lodge_language, replace(TINY, tuning_layers=3))
    _, ties = network.tune(batch.inputs, network.represent(batch.inputs), batch.plan_BT)
    torch.testing.assert_close(ties, ties.mT)
    assert 0 <= ties.min() < ties.max() <= 1
    assert (ties[:, 1:] >= ties[:, :-1]).all()


@pytest.mark.parametrize(
    "settings",
    [TINY, replace(TINY, planner=False), replace(TINY, tuner=False), PRESETS["paper"][0]],
    ids=["whole", "no planner", "no tuner", "paper"],
)
def test_every_weight_gets_a_finite_gradient_even_with_one_attribute(lodge_language, settings):
    network, collator, _ = build(lodge_language, settings)
    alone = lodge_examples(1)[0]._replace(record=(("name", "Solo"),), references=("Solo.",))
    Objective(network, 0.4)(batch_of(lodge_language, collator, [alone, *lodge_examples(3)]), "joint").backward()
    assert all(weight.grad is not None and weight.grad.isfinite().all() for weight in network.parameters())


@pytest.mark.parametrize("rows", [1, 64, 129, 333])
@pytest.mark.parametrize("biased", [True, False])
def test_the_fast_product_and_its_gradients_equal_the_plain_ones(rows, biased):
    torch.manual_seed(rows)
    parts = [torch.randn(*shape, requires_grad=True) for shape in ((rows, 3, 96), (80, 96), (80,))][: 2 + biased]

    def results(product):
        value = product(*[*parts, None][:3])
        return value, *torch.autograd.grad(value.sin().sum(), parts)

    torch.testing.assert_close(results(linear), results(torch.nn.functional.linear), rtol=1e-3, atol=1e-2)
