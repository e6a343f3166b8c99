"""A model is read by its table of tokens, in whatever order and number the parser gives the phrases."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import treeplan
from tests.lodges import TINY
from tests.phrases.books import INNS, automaton_of, examples, inns, study, untrained
from treeplan.demo.catalogue import make_restaurants
from treeplan.mining.study import study_phrases
from treeplan.older.model_folder import token_table_of_format_2
from treeplan.phrases import automaton as phrase_automaton
from treeplan.phrases import book
from treeplan.phrases.automaton import Automaton
from treeplan.phrases.source import Source
from treeplan.phrases.token_table import PhraseName, names_of, new_token_table
from treeplan.settings import TrainSettings
from treeplan.training.phrase_wording import PhraseWording
from treeplan.training.trainer import Trainer
from treeplan.wordings import load_model

RELEASE = Path(__file__).parents[1] / "releases/730f5d1"
ODD = """
subject = "Name"
stop = "! "
sentences = ["{name} <does>", { say = "{{Note}}: {name}  has {Bed Count|number} beds!", has = ["Spa"] }]
does = [
  { say = "is [very] old,", when = { age = [100, "Old"], spa = true } },
  { say = "is very new", when = { built = 2020 } },
  { say = "has {view}", on = false },
  "has {{{code}}}",
  "has {{{code}}}",
  "has a {view} and a {spa}",
]
[claims]
very = false
[keys.code]
case = "lower"
"""


@pytest.fixture
def change_parser(monkeypatch):
    """From then on, a model's phrases come shuffled, with one more that fits no record."""
    expand = phrase_automaton.expand

    def changed(*given):
        phrases = expand(*given)
        never = book.Test("name", "absent")
        phrases.append(replace(phrases[-1], say="is nameless", conditions=(*phrases[-1].conditions, never)))
        random.Random(0).shuffle(phrases)
        return phrases

    return lambda: monkeypatch.setattr(phrase_automaton, "expand", changed)


def written(model, records):
    rows = treeplan.load(model).describe(records)
    return [(row.description, pytest.approx(row.score, abs=1e-4)) for row in rows if row.source == "model"]


def test_a_model_names_each_token(tmp_path):
    untrained(tmp_path, study(inns(100), INNS))
    assert json.loads((tmp_path / "model/model.json").read_text())["format_version"] == 3
    tokens = json.loads((tmp_path / "model/language.json").read_text())["tokens"]
    assert tokens["phrases"][0] == ["sentences", "{name} <does>", ""]
    assert ["does", "takes no pets", 'when {"pets": [false]}'] in tokens["phrases"]
    assert "kind inn" in tokens["values"] and tokens["keys"][:3] == ["name", "kind", "town"]


@pytest.mark.parametrize("format", [2, 3])
def test_a_changed_parser_changes_no_text(format, tmp_path, change_parser):
    model = RELEASE / "model" if format == 2 else untrained(tmp_path, study(inns(100), INNS))
    records = list(make_restaurants(40)) if format == 2 else inns(40, 1)
    before = written(model, records)
    change_parser()
    assert len(before) > 30 and written(model, records) == before


def test_scrambled_tokens_would_show(tmp_path):
    language = study(inns(100), INNS)
    before = written(untrained(tmp_path / "right", language), inns(40, 1))
    for part in "phrases", "values", "keys":
        scrambled = replace(language, tokens=replace(language.tokens, **{part: getattr(language.tokens, part)[::-1]}))
        assert written(untrained(tmp_path / part, scrambled), inns(40, 1)) != before


def test_a_changed_parser_changes_no_loss_of_a_resumed_run(change_parser):
    language, pairs = study_phrases(examples(inns(100)), TINY.max_attributes, Source.of(INNS))

    def first_loss():
        wording = PhraseWording(replace(language))
        trainer = Trainer(wording, TINY, TrainSettings(1, 0), pairs, len(pairs), (), torch.device("cpu"))
        return next(trainer.run()).loss

    before = first_loss()
    change_parser()
    assert first_loss() == before


def test_the_table_of_format_2_is_frozen():
    table = token_table_of_format_2(ODD, ["spa True"])
    assert table.keys == ["name", "code", "spa", "bedcount", "age", "view"]
    assert table.phrases[1:4] == [
        PhraseName("sentences", "{{Note}}: {name} has {Bed Count|number} beds", 'has ["spa"]'),
        PhraseName("does", "is [very] old", 'when {"age": ["100", "old"], "spa": [true]}'),
        PhraseName("does", "has {{{code}}}", ""),
    ]
    assert table.places_of(table.phrases[::-1]) == [5, 3, 4, 2, 1, 0]


@pytest.mark.parametrize("toml", [ODD, INNS, RELEASE / "edited.toml"], ids=["odd", "inns", "edited"])
def test_the_parser_finds_every_phrase_and_key_of_a_frozen_table(toml):
    toml = toml if isinstance(toml, str) else toml.read_text()
    frozen, today = token_table_of_format_2(toml, []), new_token_table([automaton_of(toml)], [])
    assert None not in today.places_of(frozen.phrases) and sorted(frozen.keys) == sorted(today.keys)


@pytest.mark.parametrize("model", ["restaurants", RELEASE / "model"], ids=["packaged", "release"])
def test_every_token_of_a_stored_model_has_its_phrase(model):
    language = load_model(str(model))[1].language
    assert {*language.tokens.phrases} <= {*names_of(Automaton(language.book, language.book.kinds[""]))}
