"""Untrained networks held to a phrasebook, judged by an enumeration that uses nothing of the product."""

import random
import re
from itertools import permutations

import numpy as np
import pyarrow as pa
import pytest
import torch

import treeplan
from tests.phrases.books import INNS, TODAY, automaton_of, cells_of, inns, moves_after, study, untrained
from treeplan.contracts.fingerprints import Fingerprinter
from treeplan.contracts.manifest import Settings
from treeplan.editing.model_view import ModelView
from treeplan.errors import UsageError
from treeplan.inference.card import Edits, read_card
from treeplan.inference.masks import StepMask
from treeplan.inference.phrase_runner import PhraseRunner, collate
from treeplan.phrases.grammar import Grammars
from treeplan.phrases.source import Source
from treeplan.records.python import read_values
from treeplan.text import vocabulary
from treeplan.wordings import load_model

RECORDS = inns(80, seed=1)
ADA = {"name": "Ada", "kind": "inn", "town": "Ayr", "rooms": 8, "pets": False}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Their training records had five keys at most."""
    language = study([record for record in inns(100) if len(record) <= 5], INNS)
    return [untrained(tmp_path_factory.mktemp("inns"), language, seed) for seed in range(3)]


@pytest.fixture(scope="module")
def model(folders):
    return treeplan.load(folders[0])


@pytest.fixture
def edited(tmp_path):
    def write(old, new):
        assert old in INNS
        (tmp_path / "edited.toml").write_text(INNS.replace(old, new))
        return tmp_path / "edited.toml"

    return write


def listed(items):
    return f"{', '.join(items[:-1])} and {items[-1]}" if items[1:] else items[0]


def spelled(record):
    writers = {"kind": str.lower, "sports": listed, "pets": lambda takes: "takes pets" if takes else "takes no pets"}
    return {key: writers.get(key, str)(value) for key, value in record.items()}


def is_said_of(record, text):
    """Whether INNS says the text: some sentences, which start with the name, state the town, and repeat nothing."""
    said = spelled(record)
    name, kind, town = said["name"], said.get("kind", ""), said.get("town")
    is_a = f"is {'an' if kind == 'inn' else 'a'} {kind}"
    clauses = {
        is_a: ["kind"],
        f"{is_a} in {town}": ["kind", "town"],
        f"lies in {town}": ["town"],
        f"stands in {town}": ["town"],
        f"has {said.get('rooms')} room{'s' * (said.get('rooms') != '1')}": ["rooms"],
        said.get("pets", ""): ["pets"],
        f"{'offered' if 'closed' in said else 'offers'} {said.get('sports')}": ["sports"],
        f"closed in {said.get('closed')}": ["closed"],
    }
    stated = []
    for sentence in text.removesuffix(".").split(". "):
        subject, _, rest = sentence.partition(" ")
        found = [clause for clause in clauses if clause in rest and {*clauses[clause]} <= said.keys()]
        rows = (row for size in range(1, len(found) + 1) for row in permutations(found, size))
        if subject not in (name, "It") or not (row := next((row for row in rows if listed(row) == rest), None)):
            return False
        stated += [key for clause in row for key in clauses[clause]]
    is_whole = text.startswith(f"{name} ") and text.endswith(".")
    return is_whole and len({*stated}) == len(stated) and (not town or "town" in stated)


def test_every_text_is_said_of_its_record_and_passes_with_exact_spans(folders):
    for folder in folders:
        model = treeplan.load(folder)
        rows = model.describe(RECORDS)
        assert {row.source for row in rows} == {"model", "plain"}
        for record, row in zip(RECORDS, rows, strict=True):
            text, said = row.description, spelled(record)
            assert is_said_of(record, text), text
            assert model.check(record, text) == row.issues == []
            assert sorted(row.mentioned) == sorted(row.plan) == sorted(record)
            assert [text[start:end] for start, end, _ in row.spans] == [said[key] for *_, key in row.spans]
            assert row.source == ("model" if len(record) <= 5 else "plain")


def test_neither_reuse_nor_the_batch_changes_a_row(folders, model):
    def outcomes(rows):
        return [(row.description, row.spans, row.plan, row.source) for row in rows]

    fresh, whole = treeplan.load(folders[0], reuse=False), outcomes(model.describe(RECORDS))
    assert outcomes(fresh.describe(RECORDS[::-1]))[::-1] == whole
    assert outcomes(fresh.describe([record])[0] for record in RECORDS[:15]) == whole[:15]


def test_whatever_passes_after_a_change_of_words_is_said_of_the_record(model):
    rng, rows, passed = random.Random(0), model.describe(RECORDS[:40]), 0
    words = ["no", "not", "and", "It", "in", "lovely", "lies", "stands", "offers", "offered", "room", "a", "an", "2"]
    for record, row in zip(RECORDS, rows, strict=False):
        for _ in range(10):
            tokens = re.findall(r" ?\w+|[.,]", row.description)
            for _ in range(rng.choice((1, 1, 2))):
                (one, other), new = rng.choices(range(len(tokens)), k=2), " " + rng.choice(words)
                new = {" lies": " stands", " It": " " + record["name"]}.get(tokens[one], new)
                changes = {one: new}, {one: tokens[one] + new}, {one: ""}, {one: tokens[other], other: tokens[one]}
                change = rng.choice(changes)
                tokens = [change.get(place, token) for place, token in enumerate(tokens)]
            text = "".join(tokens)
            passes = not model.check(record, text)
            assert passes == is_said_of(record, text), text
            passed += passes and text != row.description
    assert passed


@pytest.mark.parametrize(
    ("text", "issues"),
    [
        ("Ada is an inn in Ayr and takes no pets. It has 8 rooms.", []),
        ("Ada is an inn in Ayr and takes pets.", ["unsupported"]),
        ("Ada lies in Ayr and is lovely.", ["unsupported"]),
        ("It lies in Ayr.", ["unsupported"]),
        ("Ada is an inn.", ["missing:town"]),
        ("Ada lies in Ayr. It stands in Ayr.", ["repeated:town"]),
        ("Ada lies in Ayr", ["unfinished"]),
        ("", ["missing", "missing:town"]),
    ],
)
def test_the_check_names_the_fault(model, text, issues):
    assert model.check(ADA, text) == issues


def test_the_mask_equals_the_automaton():
    automaton, rng, first = automaton_of(INNS), random.Random(0), len(vocabulary.SPECIALS)
    mask = StepMask(automaton, automaton.follows_PP, range(len(automaton.phrases)), torch.device("cpu"))
    for entitled in cells_of(INNS, RECORDS).entitled_PR.T:
        allowance, token, steps = mask.start([np.packbits(entitled).tobytes()], [()]), vocabulary.START, []
        while token != vocabulary.END:
            allowed = mask.after(allowance, torch.tensor([token]))[0].nonzero()[:, 0].tolist()
            assert {*allowed} == (
                {first + move[0] for move in moves_after(automaton, steps, entitled)} or {vocabulary.END}
            )
            if (token := rng.choice(allowed)) != vocabulary.END:
                steps.append(token - first)


def runner_and_shapes(folder, records, device="cpu"):
    _, wording, network = load_model(folder)
    [(grammar, _, cells, _)] = Grammars(wording.language.book, TODAY).read(read_values(records))
    runner = PhraseRunner(network.to(device), wording.language, grammar)
    return runner, runner.input.shapes(cells)


@pytest.mark.slow
def test_off_the_cpu_a_search_never_waits_for_the_device(folders):
    """The meta device has shapes and no values, so it refuses whatever would wait for a GPU."""
    runner, shapes = runner_and_shapes(folders[0], [{"name": "Ada", "town": "Ayr"}], "meta")
    requests = [request for order in ((), ["town"]) for request in runner.input.requests(shapes, np.array([0]), order)]
    with torch.inference_mode():
        *_, tokens, total = runner.write(requests)
    assert (tokens.is_meta, tokens.shape, total.shape) == (True, (2, 6), (2,))


def test_the_shortcuts_of_a_search_score_a_text_as_the_full_pass_does(folders):
    runner, shapes = runner_and_shapes(folders[0], [record for record in RECORDS if len(record) <= 5])
    network, requests = runner.network, runner.input.requests(shapes, np.arange(len(shapes.packed_RB)))
    with torch.inference_mode():
        plan, _, joined, tokens, total = runner.write(requests)
    batch, last = (
        collate(runner.coded(requests), runner.language, runner.device),
        torch.nn.functional.pad(tokens[:, :-1], (1, 0), value=vocabulary.START),
    )
    batch = batch._replace(real_BN=batch.real_BN.clone())
    assert not batch.is_flat
    memory, _ = network.tune(batch, network.represent(batch), plan.clone())
    allowance = runner.allowance(requests, plan.clone(), joined.clone())
    allowed = torch.stack([runner.mask.after(allowance, step) for step in last.T], dim=1)
    logprobs = network.write(memory, last).logits_BTV.masked_fill(~allowed, -1e9).log_softmax(-1)
    torch.testing.assert_close(logprobs.gather(2, tokens.clone()[..., None]).sum((1, 2)), total, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("order", [["pets"], ["town", "kind"], ["rooms", "name", "closed"], ["Kind", "sports", "town"]])
def test_order_is_first_after_the_subject(model, order):
    for record, row in zip(RECORDS, model.describe(RECORDS, order=order), strict=True):
        wanted = [key for key in map(str.lower, order) if key in record and key != "name"]
        assert row.mentioned[: len(wanted) + 1] == ["name", *wanted]
        assert is_said_of(record, row.description)
        assert row.source == ("model" if len(record) <= 5 else "plain")
    assert model.check(ADA, "Ada is an inn in Ayr.", order=["town"]) == ["misordered:town"]


@pytest.mark.parametrize("order", [[], ["town"]])
@pytest.mark.parametrize("name", [None, "N/A", "<div>", ["Ada", "Bea"], "x" * 1001])
def test_a_record_without_a_subject_to_name_is_held(model, name, order):
    [row] = model.describe([ADA | {"name": name}], order=order)
    assert (row.status, "missing:name" in row.issues) == ("held", True)
    assert model.variants(ADA | {"name": name}, 3, order=order) == []


def test_require_holds_a_row_whose_value_fits_no_phrase(model):
    record = ADA | {"rooms": "a few"}
    assert model.describe([record])[0].status == "ok"
    assert model.describe([record], require=["rooms"])[0].issues == ["missing:rooms"]
    assert model.check(ADA, "Ada is an inn.", require=[]) == []


def test_a_dropped_key_is_unknown_so_that_no_test_passes_on_it(model):
    record = {"name": "Ada", "town": "Ayr", "sports": "golf", "closed": 1990}
    [row] = model.describe([record], drop_keys=["town", "closed"])
    assert (row.description, row.issues) == (None, ["missing"])
    [row] = model.describe([record], drop_keys=["closed"])
    assert (row.mentioned, row.issues) == (["name", "town"], ["unsaid:sports"])
    with pytest.raises(UsageError, match="subject"):
        model.describe([record], drop_keys=["name"])


def test_variants_differ_and_pass(model):
    rows = model.variants(ADA, 4, order=["pets"])
    assert rows[0] == model.describe([ADA], order=["pets"])[0]
    assert len({row.description for row in rows}) == len({tuple(row.plan) for row in rows}) == 4
    assert all(is_said_of(ADA, row.description) and row.mentioned[1] == "pets" for row in rows)


@pytest.mark.parametrize(
    ("old", "new"),
    [("lies in", "nestles in"), ("stands in", "lies near"), ("takes no pets", "bans dogs"), ("It", "This")],
)
def test_a_reworded_phrase_is_said_wherever_the_old_one_was(folders, edited, old, new):
    before, after = [], []
    for model in map(treeplan.load, folders):
        before += model.describe(RECORDS)
        after += model.describe(RECORDS, phrases=edited(old, new))
    assert any(old in row.description and row.source == "model" for row in before)
    assert [row.description for row in after] == [row.description.replace(old, new) for row in before]


@pytest.mark.parametrize("gone", ["lies in", "stands in", "It ", "takes no", "closed in"])
def test_a_deleted_phrase_is_never_said(model, edited, gone):
    file = edited(next(line for line in INNS.splitlines() if f'"{gone}' in line), "")
    rows = [row for row in model.describe(RECORDS, phrases=file) if row.description]
    assert sum(row.source == "model" for row in rows) > len(RECORDS) / 2
    assert not [row.description for row in rows if gone in row.description]


def test_a_key_that_only_the_file_knows_goes_to_the_plain_writer(folders, edited):
    model = treeplan.load(folders[0], phrases=edited('"is a {kind}",', '"is a {kind}", "is run by {host}",'))
    hosted, usual = model.describe([ADA | {"host": "Bea"}, ADA])
    assert hosted.description == "Ada is an inn, lies in Ayr and has 8 rooms. It takes no pets and is run by Bea."
    assert (hosted.source, hosted.score, usual.source) == ("plain", None, "model")


def test_null_values_outlast_an_edit(folders, edited):
    model = treeplan.load(folders[0], null_values=["tbc"])
    for phrases in None, edited("lies in", "nestles in"):
        [row] = model.describe([{"name": "None", "kind": "inn", "town": "TBC"}], phrases=phrases)
        assert (row.description, row.issues) == ("None is an inn.", ["null:town"])


def test_the_fingerprint_has_what_the_file_says_and_the_order_of_a_list(folders):
    def fingerprint(toml=None, sports=("golf", "polo"), **edits):
        card = read_card(folders[0]).edited(Edits(toml and Source.of(toml), **edits))
        records = read_values([ADA | {"sports": sports}])
        info = ModelView(card).info("")
        settings = Settings(columns={}, steering={}, search={}, limit=None, phrases=card.edits_digest)
        return Fingerprinter.of(info, settings)(pa.chunked_array([[1]]), records).tobytes()

    reworded = INNS.replace("lies", "nestles")
    assert fingerprint() == fingerprint(INNS) == fingerprint(INNS.replace("coast", "hills").replace("\n  ", "\n\n\t"))
    assert fingerprint(reworded) == fingerprint(f"# Reworded.\n{reworded}")
    changed = [fingerprint(reworded), fingerprint(INNS.replace("lower", "keep")), fingerprint(null_values=("tbc",))]
    assert len({fingerprint(), fingerprint(sports=("polo", "golf")), *changed}) == 5
