"""Training with an approved file: only its phrases are said, and it outlives the training."""

import random

import pytest

import treeplan
from tests.phrases.books import INNS, examples, inns, study, untrained, word
from treeplan.errors import UsageError
from treeplan.mining.study import study_phrases
from treeplan.phrases.source import Source

SHORT = 'subject = "name"  # Ours.\nsentences = ["{name} <does>"]\ndoes = ["lies in {town}"]'
LAYOUTS = {
    "a line each": INNS,
    "one line": SHORT,
    "no last comma": SHORT.replace('["lies in {town}"]', '[\n  "lies in {town}"  # Ours too.\n]\n'),
    "no does": 'subject = "name"\nsentences = ["{name} lies in {town}"]\n\n# Ours.\n[keys.town]\ncase = "keep"\n',
    "a table each": SHORT.replace('does = ["lies in {town}"]', '\n[[does]]\nsay = "lies in {town}"\n'),
}


@pytest.fixture(scope="module")
def rows():
    rng, rows = random.Random(0), []
    for _ in range(60):
        name, town, host, rooms = word(rng), word(rng), word(rng), rng.randrange(2, 50)
        clauses = rng.sample((f"is found in {town}", f"is run by {host}", f"sleeps {rooms}"), 3)
        text = "{} {} and {}. It {}.".format(name, *clauses)
        rows.append({"name": name, "town": town, "host": host, "rooms": rooms, "text": text})
    return rows


def test_a_file_and_no_texts_make_a_model(tmp_path):
    language = study(inns(30), INNS)
    assert language.toml == INNS
    assert {row.status for row in treeplan.load(untrained(tmp_path, language)).describe(inns(30, 1))} == {"ok"}


def test_records_with_more_keys_than_the_network_takes_make_a_model():
    keys = [f"part{number}" for number in range(9)]
    toml = f"subject = 'name'\nsentences = ['{{name}} <does>']\ndoes = {[f'has {{{key}}}' for key in keys]}"
    rows = examples([dict.fromkeys(["name", *keys], "x")])
    assert study_phrases(rows, 6, Source.of(toml))[0].most_keys == 6


def test_a_file_that_fits_no_record_is_refused():
    with pytest.raises(UsageError, match=r"No phrase of inns\.toml fits"):
        study([{"title": "Ada", "colour": "red"}], INNS)


@pytest.mark.parametrize("toml", LAYOUTS.values(), ids=LAYOUTS)
def test_new_phrases_are_added_switched_off_and_all_else_stays(rows, toml):
    language, own = study(rows, toml), study([{"name": "Ada", "town": "Ayr"}], toml)
    assert language.tokens.phrases == own.tokens.phrases
    off = {phrase.say for phrase in language.book.kinds[""].lines if not phrase.on}
    assert off >= {"is found in {town}", "is run by {host}"}
    assert language.summary["retold_pairs"] == len(rows)
    rest = iter("".join(language.toml.split()))
    assert all(sign in rest for sign in "".join(toml.split()))
    assert study(rows, language.toml).toml == language.toml
    assert "[[does]]" in toml or all(
        line.startswith("  { say = ") and line.count("say") == 1 and " },  # new: " in line
        for line in language.toml.splitlines()
        if "new: " in line
    )
    assert "\n\n  " not in language.toml
    assert "\n\n]" not in language.toml
