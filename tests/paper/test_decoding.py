from collections import Counter

import pytest
import torch

from tests.lodges import lodge_records
from treeplan.inference import batching
from treeplan.inference.tree import components, groups
from treeplan.model.decoder import Memory
from treeplan.opening import open_engine
from treeplan.paper import graphs
from treeplan.paper.align.check import NGRAM
from treeplan.paper.decoding import State, beam_search, greedy
from treeplan.paper.graphs import FixedSteps
from treeplan.settings import SearchSettings
from treeplan.text.vocabulary import END, START
from treeplan.wordings import load_model

STEPS = 40


def with_graphs(model, reuse=True):
    card, wording, network = load_model(model)
    return wording.engine(card, network, reuse=reuse, search=SearchSettings(), graphs=True)


@pytest.fixture(scope="module")
def prepared(toy_run):
    engine = open_engine(toy_run)
    network, collator = engine.runner.network, engine.runner.collator
    facts = [engine.lexicon.facts(record) for record in lodge_records(20, 4)]
    batch = collator.collate([list(map(collator.code, each)) for each in facts], torch.device("cpu"))
    return network, network.tune(batch, network.represent(batch), torch.tensor([[1, 2, 0]] * 20))[0]


def start(prepared, beams):
    return State.start(*prepared, None, beams, STEPS)


def texts(rows):
    return [(row.description, row.draft, row.plan, row.tree) for row in rows]


def test_one_beam_that_may_repeat_itself_equals_greedy(prepared, monkeypatch):
    monkeypatch.setattr("treeplan.paper.decoding._block_repeats", lambda *_: None)
    beam, plain = beam_search(prepared[0], start(prepared, 1)), greedy(prepared[0], start(prepared, 1))
    assert torch.equal(beam.tokens_BKT, plain.tokens_BKT)
    torch.testing.assert_close(beam.total_BK, plain.total_BK, atol=1e-4, rtol=1e-4)


def test_each_beam_has_the_score_of_the_full_pass_and_repeats_no_phrase(prepared):
    network, memory = prepared
    found = beam_search(network, start(prepared, 3))
    for beam in range(3):
        tokens = found.tokens_BKT[:, beam]
        last = torch.nn.functional.pad(tokens[:, :-1], (1, 0), value=START)
        total = (network.write(memory, last).log_likelihood(memory.token_BN, tokens) * (last != END)).sum(1)
        torch.testing.assert_close(found.total_BK[:, beam], total, atol=1e-3, rtol=1e-4)
        for row in tokens.tolist():
            phrases = Counter(zip(*(row[shift:] for shift in range(NGRAM)), strict=False))
            assert all(count == 1 for phrase, count in phrases.items() if END not in phrase)


@pytest.mark.slow
def test_fixed_shapes_give_the_same_rows(toy_run):
    records = lodge_records(90, 5)
    fixed = with_graphs(toy_run)
    assert texts(fixed.describe_values(records)) == texts(open_engine(toy_run).describe_values(records))
    assert fixed.runner.fixed_steps.trusted


def test_fixed_shapes_that_disagree_are_given_up_with_a_warning(prepared):
    class Faulty(FixedSteps):
        def _replay(self, *args):
            found = super()._replay(*args)
            return found._replace(tokens_BKT=found.tokens_BKT.roll(1, dims=0))

    with pytest.warns(RuntimeWarning, match="CUDA graphs are off"):
        found = Faulty(prepared[0]).greedy(prepared[1], None, STEPS)
    assert torch.equal(found.tokens_BKT, greedy(prepared[0], start(prepared, 1)).tokens_BKT)


def repeated(memory, rows):
    return Memory(*(part[torch.arange(rows) % len(part)] for part in memory))


def kept_bytes(fixed):
    return sum(tensor.nbytes for state, _ in fixed.slots.values() for tensor in state.tensors())


def test_fixed_shapes_are_few_keep_to_their_budget_and_are_dropped_only_together(prepared):
    network, memory = prepared
    fixed, plain = FixedSteps(network), greedy(network, State.start(network, memory, None, 1, 4)).tokens_BKT
    fixed.greedy(memory, None, 4)
    fixed.budget, kept = 8.5 * kept_bytes(fixed), []
    for rows in 128, 256, 512, 1024, 200, 100, 20:
        assert torch.equal(fixed.greedy(repeated(memory, rows), None, 4).tokens_BKT[:20], plain)
        assert kept_bytes(fixed) <= fixed.budget
        kept.append([shape[0] for shape in fixed.slots])
    assert kept == [[64, 128], [64, 128, 256], [512], [512], [512], [128], [128]]


def test_a_later_shape_that_fails_falls_back_too(prepared, monkeypatch):
    def fail(*_):
        raise RuntimeError("operation failed due to a previous error during capture")

    network, memory = prepared
    fixed = FixedSteps(network)
    first = fixed.greedy(memory, None, 4)
    monkeypatch.setattr(graphs, "greedy_step", fail)
    with pytest.warns(RuntimeWarning, match="CUDA graphs are off.*during capture"):
        found = fixed.greedy(repeated(memory, 100), None, 4)
    assert torch.equal(found.tokens_BKT[:20], first.tokens_BKT)
    assert not fixed.slots and not fixed.trusted


@pytest.mark.parametrize("message", ["CUDA error: out of memory", "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when"])
def test_a_full_gpu_drops_the_graphs_before_the_batch_is_halved(toy_run, message):
    records, cramped = lodge_records(10, 6), with_graphs(toy_run, reuse=False)
    expected, fixed, kept = texts(cramped.describe_values(records)), cramped.runner.fixed_steps, []

    def fail_once(module, args):
        kept.append(len(fixed.slots))
        if len(kept) == 1:
            raise RuntimeError(message)

    cramped.runner.network.encoder.register_forward_pre_hook(fail_once)
    assert texts(cramped.describe_values(records)) == expected
    assert kept[0] > kept[1] == 0 and fixed.trusted


@pytest.mark.slow
def test_a_batch_that_runs_out_of_memory_is_split(toy_run):
    records, cramped = lodge_records(40, 6), open_engine(toy_run)

    def exhaust_memory(module, args):
        if len(args[0].word_BN) > 7:
            torch.empty(1 << 60, dtype=torch.uint8)

    cramped.runner.network.encoder.register_forward_pre_hook(exhaust_memory)
    assert texts(cramped.describe_values(records)) == texts(open_engine(toy_run).describe_values(records))


@pytest.mark.slow
def test_reuse_changes_no_text_and_is_bounded(toy_run, monkeypatch):
    monkeypatch.setattr(batching, "REMEMBERED", 25)
    records, reusing = lodge_records(30, 7) * 2, open_engine(toy_run)
    expected = texts(open_engine(toy_run, reuse=False).describe_values(records))
    assert texts(reusing.describe_values(records)) == texts(reusing.describe_values(records)) == expected
    assert len(reusing.runner.memo) == 25


def test_the_tree_lists_each_group_once_and_ends_in_the_root():
    ties = torch.zeros(1, 2, 5, 5)
    ties[0, :, 0, 3] = ties[0, 1, 3, 4] = ties[0, :, 1, 2] = 0.6
    ties[0, :, 2, 4] = 0.4
    found = groups(list("abcde"), [4, 3, 2, 1], components(ties + ties.mT)[0].tolist())
    assert [(layer, "".join(keys)) for layer, keys in found] == [(1, "da"), (1, "cb"), (2, "eda"), (3, "edcba")]
