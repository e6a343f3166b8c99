"""What holds of every text, for random phrasebooks and records."""

import random
import re

import pytest

from tests.phrases.books import engine_of
from treeplan.inference.rows import to_rows
from treeplan.phrases.writing import to_toml
from treeplan.records.python import read_values
from treeplan.settings import Steering

KEYS = {
    "colour": ({"type": "words", "split": "|"}, ["Red", "orange|Blue", "the pink", "a la mode"], ["= red", "!= blue"]),
    "town": ({"type": "place"}, ["Ayr", "in town", "Mill St.", "eBay", "Oban, Argyll"], ["= Ayr", "contains Argyll"]),
    "weight": ({"type": "quantity", "unit": "kg"}, ["8", "1.25", "11 lb", "0"], ["< 2", ">= 8", "< {limit}"]),
    "limit": ({"type": "quantity", "unit": "kg"}, ["2", "18"], ["!= 2"]),
    "rooms": (
        {"type": "count", "noun": {"one": "room", "other": "rooms"}, "zero": "no"},
        ["0", "1", "80"],
        ["= 0", "> 1"],
    ),
    "opened": ({"type": "date"}, ["1999", "2001-02", "2031-03-04", "c. 1850"], ["is past", "is future", "< 2000"]),
    "pets": ({"type": "flag"}, ["yes", "0"], ["= yes", "!= yes"]),
    "hosts": ({}, [["Ann", "Bob"], "Cy", ["A, B", "C", "D"]], ["is one", "is several", "includes Ann"]),
}
UNKNOWN = ["unknown", "?", "{{odd}}", "#REF!"]
CLAIM = re.compile(r"claim\d+")


class Author:
    """Each stretch of its words has a word of its own, by which a text can be traced."""

    def __init__(self, seed):
        self.rng, self.count = random.Random(seed), 0

    def words(self):
        self.count += 1
        return f"claim{self.count}" + self.rng.choice(["", "", " a", " the", " in", " on"])

    def test(self):
        key = self.rng.choice(list(KEYS))
        return f"{key} {self.rng.choice([*KEYS[key][2], 'is present', 'is absent'])}"

    def slot(self):
        return "{" + self.rng.choice([key for key in KEYS if key != "pets"]) + "}"

    def phrase(self, depth=0, parts=True):
        say = f"{self.words()} {'<part>' if parts and self.rng.random() < 0.15 else self.slot()}"
        say = say if depth or self.rng.random() < 0.8 else self.words()
        optional = (self.phrase(depth + 1, parts) for _ in range(self.rng.choice([0, 0, 1, 2]) * (depth < 2)))
        return say + "".join(self.rng.choice(["[ {}]", "[, {}]", " [{}]"]).format(each) for each in optional)

    def entry(self, say):
        say = [say, f"{self.words()} {say}"] if self.rng.random() < 0.3 else say
        return {"say": say} | ({"if": self.test()} if self.rng.random() < 0.4 else {})

    def book(self):
        rng, kinds = self.rng, {}
        for name in "inn", "hut":
            kinds[name] = {
                "match": name,
                "openings": [self.entry("{name} " + self.phrase() + rng.choice(["", " <does>"])) for _ in range(2)],
                "does": [self.entry(rng.choice(["has ", "is "]) + self.phrase()) for _ in range(3)],
                "parts": {"part": [self.entry(self.phrase(1, parts=False)) for _ in range(2)]},
            }
        return {
            "subject": "name",
            "kind": "kind",
            "verbs": ["has"],
            "vary": rng.random() < 0.5,
            "order": list(KEYS),
            "paragraphs": rng.choice([[], [[], rng.sample(list(KEYS), 3), ["hosts"]]]),
            "prefer": rng.choice(["first", "clauses"]),
            "sentences": ["It <does>", *(self.entry(f"{self.slot()} {self.phrase()}") for _ in range(2))],
            "does": [self.entry("has " + self.phrase()) for _ in range(3)],
            "more": [self.entry(self.phrase()) | {"after": [rng.choice(list(KEYS))]}],
            "keys": {key: settings for key, (settings, _, _) in KEYS.items()},
            "kinds": kinds,
        }

    def record(self):
        keys = self.rng.sample(list(KEYS), self.rng.randint(2, len(KEYS)))
        name = self.rng.choice(
            ["The Otter", "iris", f"Inn {self.rng.randrange(500)}", f"Hut {self.rng.randrange(500)}"]
        )
        return {"name": name, "kind": self.rng.choice(["inn", "hut"])} | {
            key: self.rng.choice(KEYS[key][1]) for key in keys
        }


def rows_of(engine, records, steering=Steering()):
    return to_rows(engine.describe(read_values(records), steering))


@pytest.mark.parametrize("seed", range(12))
def test_an_ok_text_passes_the_check_is_the_same_alone_and_has_right_spans(seed):
    author = Author(seed)
    engine, records = engine_of(to_toml(author.book())), [author.record() for _ in range(200)]
    steering = [Steering(), Steering(max_chars=90), Steering(order=("town",))][seed % 3]
    passed = [
        (record, row)
        for record, row in zip(records, rows_of(engine, records, steering), strict=True)
        if row.description
    ]
    assert len(passed) > 10
    for record, row in passed[:20]:
        text = row.description
        assert engine.check(read_values([record]), [text], steering) == [[]], text
        assert rows_of(engine, [record], steering) == [row]
        assert not re.search(r"  | [,.]|^[a-z](?!ris)", text), text
        own = text
        for start, end, key in reversed(row.spans):
            digits, letters = re.findall(r"[1-9]\d*", str(record[key])), re.findall(r"[A-Za-z]{3,}", str(record[key]))
            assert any(
                each.lower() in text[start:end].lower() for each in (*digits[:1], *letters, "0", "no", "Cy", "A, B")
            ), text
            own = f"{own[:start]} {own[end:]}"
        words = {*re.findall(r"\w+", CLAIM.sub("", own.lower()))}
        assert words <= {"it", "has", "is", "and", "a", "an", "the", "in", "on"}, text


@pytest.mark.parametrize("seed", range(12))
def test_an_unknown_value_entitles_a_record_to_no_new_phrase(seed):
    """Neither beside the value that it had, nor beside none."""
    author = Author(seed)
    grammars, lost = engine_of(to_toml(author.book())).grammars(), 0
    for _ in range(30):
        record = author.record()
        key = author.rng.choice([each for each in record if each in KEYS])
        versions = [record | {key: author.rng.choice(UNKNOWN)}, record, record | {key: None}]
        [batch] = grammars.read(read_values(versions))
        in_doubt, known, absent = batch.cells.entitled_PR.T
        assert not (in_doubt & ~(known & absent)).any()
        lost += (known & ~in_doubt).sum()
    assert lost
