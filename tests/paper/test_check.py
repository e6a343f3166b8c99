"""The check, learnt from 500 lodge texts with no labels."""

import datetime as dt
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.domain import KINDS, attributes, make_examples
from tests.records.files import read_record
from treeplan.paper.align.aligner import align
from treeplan.paper.align.check import check
from treeplan.paper.align.repair import repair

LODGE = {"name": "Fox Den", "kind": "cabin", "town": "Upper Ash", "opened": dt.date(1998, 4, 2), "pets": False}
SOUND = "Fox Den is a cabin in Upper Ash. It opened on 2 April 1998 and does not take pets."


def read(language, record, text):
    return align(language.lexicon, [language.lexicon.facts(read_record(record))], [text])[0]


def faults(language, record, text, order=()):
    required = {key for key, profile in language.lexicon.keys.items() if profile.required}
    return check(language.lexicon, read(language, record, text), required, order)


def test_dates_and_booleans_are_aligned(lodge_language):
    alignment = read(lodge_language, LODGE, SOUND)
    stated = {alignment.facts[m.fact].key: " ".join(alignment.surface[m.start : m.end]) for m in alignment.mentions}
    assert list(stated) == ["name", "kind", "town", "opened", "pets"]
    assert stated["opened"] == "2 April 1998"
    assert stated["pets"].endswith("not take pets")
    assert faults(lodge_language, LODGE, SOUND) == []


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("does not take", "takes", ("contradicted", "pets")),
        ("cabin", "chalet", ("contradicted", "kind")),
        ("1998", "1989", ("unsupported", "")),
        ("2 April 1998", "April 1998", ("broken", "opened")),
        ("Upper Ash", "Ash", ("broken", "town")),
        ("Upper Ash", "Lower Oak", ("unsupported", "")),
        (" in Upper Ash", "", ("missing", "town")),
        ("pets.", "pets. It has a sauna.", ("unsupported", "sauna")),
        ("pets.", "pets. It offers skiing.", ("unsupported", "")),
        ("pets.", "pets. It lies in Upper Ash.", ("repeated", "town")),
        ("is a", "is is a", ("repeated", "")),
        ("is a", "is a is a", ("repeated", "")),
        ("pets.", "pets and has no pets.", ("repeated", "pets")),
        ("pets.", "pets and", ("unfinished", "")),
        ("Fox Den is a cabin in Upper Ash", "Upper Ash is a cabin in Fox Den", ("contradicted", "name")),
    ],
)
def test_each_fault_is_named(lodge_language, old, new, fault):
    assert fault in faults(lodge_language, LODGE, SOUND.replace(old, new))


@pytest.mark.parametrize("name", ["No Pets Chalet", "Cabin", "2 April", "Sauna 1998!", "Ash", "Bora Bora", "a.b. (c"])
def test_words_inside_a_name_raise_no_alarm(lodge_language, name):
    assert faults(lodge_language, LODGE | {"name": name}, SOUND.replace("Fox Den", name)) == []


def test_order_is_checked(lodge_language):
    assert faults(lodge_language, LODGE, SOUND, order=["name", "kind"]) == []
    assert faults(lodge_language, LODGE, SOUND, order=["name", "town"]) == [("misordered", "town")]


def planted(example, rng):
    record = {key: value for key, value in attributes(example).items() if value is not None}
    other = {"kind": rng.choice(KINDS), "town": "Elsewhere", "opened": dt.date(1901, 2, 3), "elevation": 4321}
    present = [key for key in other if key in record and record[key] != other[key]]
    if present:
        yield "wrong value", record | {(key := rng.choice(present)): other[key]}
    lost = rng.choice([key for key in record if key not in ("name", "supplier_code")])
    yield "added value", {key: value for key, value in record.items() if key != lost}
    if absent := [key for key in (*other, "pets", "sauna") if key not in record]:
        yield "dropped attribute", record | {(key := rng.choice(absent)): other.get(key, True)}
    for key in {"pets", "sauna"} & record.keys():
        yield "flipped", record | {key: not record[key]}
    if "town" in record:
        yield "swapped roles", record | {"name": record["town"], "town": record["name"]}


@pytest.mark.slow
def test_error_rates_on_new_texts(lodge_language):
    examples, rng = make_examples(300, seed=7), random.Random(0)
    assert sum(bool(faults(lodge_language, attributes(e), e["text"])) for e in examples) <= 0.02 * len(examples)
    caught = {}
    for example in examples:
        for kind, record in planted(example, rng):
            caught.setdefault(kind, []).append(bool(faults(lodge_language, record, example["text"])))
    assert len(caught) == 5
    assert {kind: found for kind, found in caught.items() if sum(found) < 0.95 * len(found)} == {}


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(max_size=20), st.text(max_size=20), st.text(max_size=40))
def test_any_values_and_text_can_be_checked(lodge_language, name, kind, text):
    record, text = {"name": name, "kind": kind, "pets": True}, " ".join(f"{name} {text} {kind}".split())
    if isinstance(read_record(record)[0], tuple):
        assert all(0 <= m.start < m.end <= len(text) for m in read(lodge_language, record, text).mentions)
        assert all(code.isalpha() for code, _ in faults(lodge_language, record, text))


def test_missing_stops_and_capitals_are_mended(lodge_language):
    slipshod = SOUND.replace("Ash.", "Ash").removesuffix(".")
    assert repair(lodge_language.lexicon, read(lodge_language, LODGE, slipshod)) == SOUND
    assert repair(lodge_language.lexicon, read(lodge_language, LODGE, SOUND.replace("It", "it"))) == SOUND
