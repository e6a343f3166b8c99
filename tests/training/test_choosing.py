"""The planner learns what the texts state, and the tree which facts share a sentence."""

import random
from functools import cache

import pytest
import torch

import treeplan
from tests.gpu.test_pretended import gpu  # noqa: F401
from tests.lodges import TINY, finish
from tests.phrases.books import TODAY, examples, untrained, word
from treeplan.opening import open_engine
from treeplan.phrases.automaton import Steps
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.grammar import Grammars
from treeplan.phrases.source import Source
from treeplan.retelling.pairs import pairs_of, retold
from treeplan.settings import TrainSettings
from treeplan.training.trainer import Trainer
from treeplan.wordings import study

WORKS = """
format = 2
subject = "name"
kind = "type"
sentences = ["It <does>"]
does = [
  "runs for {minutes} minutes", "is set in {setting}", "has music by {composer}", "is sold by {seller}", "stars {cast}",
  "won {prize}", "earned {takings}", { say = "is silent", when = { sound = false } },
]
[keys]
released = { type = "date" }
takings = { type = "money", currency = "USD", decimals = 0 }
cast = { type = "name", split = "," }
sound = { type = "flag" }
[kinds.film]
match = ["film"]
openings = ["{name} is a [{released|year} ]film[ directed by {director}]"]
[kinds.play]
match = ["play"]
openings = ["{name} is a play by {director}"]
"""
KEYS = "name", "director", "setting", "composer", "seller", "cast", "prize"


def works(count, seed=0):
    """A film's text says where it is set, and a play's its music. None names the seller."""
    rng, rows = random.Random(seed), []
    for _ in range(count):
        row = {key: word(rng) for key in KEYS} | {
            "type": rng.choice(("film", "play")),
            "minutes": rng.randrange(70, 200),
        }
        if row["type"] == "film":
            rest = "Starring {cast}, it is set in {setting}. Critics gave it {prize} for its {minutes} minutes."
        else:
            rest = "It won {prize} for {cast}. Its music, by {composer}, lasts {minutes} minutes."
        rows.append(row | {"text": ("{name} is a {type} by {director}. " + rest).format(**row)})
    return rows


RECORDS = [{key: value for key, value in row.items() if key != "text"} for row in works(30, 1)]


@cache
def studied():
    return study("phrases", examples(works(240)), TINY, Source.of(WORKS))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    (wording, pairs), folder = studied(), str(tmp_path_factory.mktemp("works"))
    settings = TrainSettings(epochs=5, learning_rate=8e-3, dropout=0)
    finish(Trainer(wording, TINY, settings, pairs, len(pairs), (), torch.device("cpu"))).save_best(folder)
    return folder


@pytest.mark.parametrize(
    ("record", "text", "retelling"),
    [
        (
            {"released": "{{x}}", "director": "[[Ida Roe (director)|Ida Roe]]", "takings": "1200000", "seller": "Acme"},
            "Dust took $1,200,000.00 in St. Louis. It was made by Ida Roe.",
            "Dust is a film directed by Ida Roe. It earned $1,200,000.",
        ),
        (
            {"released": "1961-04-09", "cast": "Al Poe, Bo Lund, Cy Ott", "setting": "Oslo, Norway", "sound": "no"},
            "Dust, of 9 April 1961, is a film. Silent and set in Oslo, it has Bo Lund in the lead.",
            "Dust is a 1961 film. It is silent, is set in Oslo, Norway, and stars Al Poe, Bo Lund, and Cy Ott.",
        ),
        (
            {"director": "Ida Roe", "composer": "Ida Roe", "minutes": "90"},
            "Dust is a film. It runs for 90 minutes. The music is by Ida Roe.",
            "Dust is a film. It runs for 90 minutes. It has music by Ida Roe.",
        ),
        ({"setting": "Dust Bowl", "prize": "The Dust Cup"}, "Dust is the film of the year.", "Dust is a film."),
    ],
    ids=["markup and money", "dates, lists and flags", "one value under two keys", "words of the name"],
)
def test_a_reference_is_retold_with_its_facts_in_its_sentences(record, text, retelling):
    grammars = Grammars(parse_phrasebook(Source.of(WORKS)), TODAY)
    [told] = retold(grammars, pairs_of(examples([{"name": "Dust", "type": "film", "text": text} | record])))
    written = told.grammar.write(told.cells, Steps.of(told.steps))
    assert (written.written.texts[0].as_py(), written.issues.faults_of(0)) == (retelling, [])


@pytest.mark.slow
def test_a_text_states_what_the_references_do_in_their_order_and_sentences(folder):
    for record, row in zip(RECORDS, treeplan.load(folder).describe(RECORDS), strict=True):
        film, play = [["cast", "setting"], ["prize", "minutes"]], [["prize", "cast"], ["composer", "minutes"]]
        later = film if record["type"] == "film" else play
        assert [group.keys for group in row.tree] == [["name", "director"], *later, row.plan]
        assert (row.source, row.description.count("."), "left_out:seller" in row.issues) == ("model", 3, True)


@pytest.mark.slow
def test_required_keys_are_stated_and_a_short_record_is_stated_whole(folder):
    model = treeplan.load(folder)
    assert not any("seller" in row.mentioned for row in model.describe(RECORDS))
    assert all(
        "seller" in row.mentioned and row.source == "model" for row in model.describe(RECORDS, require=["seller"])
    )
    short = {"name": "Dust", "type": "film", "seller": "Acme", "minutes": 90}
    assert sorted(model.describe([short])[0].mentioned) == ["minutes", "name", "seller"]


@pytest.mark.slow
def test_new_lines_keys_and_kinds_stay_with_the_network(folder, tmp_path):
    edited = WORKS.replace('"stars {cast}"', '"features {cast}", "was cut by {editor}"').replace("won {", "took {")
    (tmp_path / "works.toml").write_text(edited + '[kinds.opera]\nmatch = ["opera"]\nopenings = ["{name} is an opera"]')
    records = [RECORDS[0] | {"type": kind, "editor": "Bo"} for kind in ("film", "opera")]
    film, opera = treeplan.load(folder, phrases=tmp_path / "works.toml").describe(records)
    assert (film.source, opera.source) == ("model", "model") and "is an opera" in opera.description
    assert all(words in film.description for words in ("features", "took", "was cut by Bo"))
    assert "seller" not in film.mentioned


@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_weights_a_text_states_its_plan_and_is_not_thin(seed, tmp_path):
    rng = random.Random(seed)
    full = [record | {"released": "1961-04-09"} for record in RECORDS]
    records = [
        {key: value for key, value in each.items() if key in ("name", "type", "director") or rng.random() < 0.7}
        for each in full
    ]
    for record, row in zip(
        records, treeplan.load(untrained(tmp_path, studied()[0].language, seed)).describe(records), strict=True
    ):
        assert (row.status, row.source, sorted(row.plan)) == ("ok", "model", sorted(row.mentioned))
        assert len(row.mentioned) >= min(5, len(record.keys() - {"type", "released"}))
        for group, sentence in zip(row.tree, row.description.split(". "), strict=False):
            assert all(str(record[key])[:4] in sentence for key in group.keys)


def test_texts_that_state_everything_leave_no_choice():
    rows = [row | {"text": " ".join(map(str, row.values()))} for row in works(40)]
    assert not study("phrases", examples(rows), TINY, Source.of(WORKS))[0].language.chooses


def test_all_pairs_are_coded_when_only_a_share_is_studied():
    rows = examples(works(900))
    _, coder = study("phrases", rows[:450], TINY, Source.of(WORKS), share=0.5)
    pairs = coder(rows)
    assert len(pairs) == 900 and 350 < pairs["text"].null_count < 550


@pytest.mark.slow
def test_a_network_that_chooses_writes_on_a_gpu_what_it_does_on_a_cpu(folder, gpu):  # noqa: F811
    with gpu:
        engine = open_engine(folder, device="cuda")
        rows = engine.describe_values(RECORDS)
    assert gpu.reads == 2 * 3  # For each kind: tokens, plans and scores.
    assert [row.description for row in rows] == [row.description for row in treeplan.load(folder).describe(RECORDS)]
