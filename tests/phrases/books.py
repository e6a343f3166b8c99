"""Phrasebooks for tests: one written by hand, those mined from made-up rows, and untrained models that use them."""

import random
from functools import cache
from pathlib import Path

import torch

from tests.lodges import TINY
from treeplan.mining.study import study_phrases
from treeplan.model.network import TreePlan
from treeplan.phrases.automaton import Automaton
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.plain import write_plainly
from treeplan.phrases.realize import realize
from treeplan.records.infobox import Example
from treeplan.records.python import read_values
from treeplan.training.model_folder import save_model
from treeplan.training.phrase_wording import PhraseWording

CASES = Path(__file__).parent / "cases"
INNS = """\
# Approved by Ines.
subject = "name"
required = ["town"]
order = ["name", "kind", "town", "rooms", "pets", "sports", "closed"]

sentences = [
  "{name} <does>",
  "It <does>",  # the only pronoun
  "{name} is a {kind} in {town}",
]

does = [
  "is a {kind}",
  "lies in {town}",
  "stands in {town}",
  { say = "has {rooms|number} rooms", unless = { rooms = 1 } },
  { say = "has {rooms} room", when = { rooms = 1 } },
  { say = "takes pets", when = { pets = true } },
  { say = "takes no pets", when = { pets = false } },
  { say = "offers {sports}", lacks = ["closed"] },
  { say = "offered {sports}", has = ["closed"] },
  "closed in {closed}",
  { say = "is lovely", on = false },
]

more = [{ say = "in {town}", after = ["kind"] }]

[keys.kind]
case = "lower"
"""
_SYLLABLES = ("al", "bri", "cor", "del", "esk", "fal", "gor", "hel", "jor", "kal", "lun", "mor", "nev", "pel", "ros")


def word(rng):
    return "".join(rng.sample(_SYLLABLES, 3)).capitalize()


def inns(count, seed=0):
    rng, records = random.Random(seed), []
    for _ in range(count):
        optional = {
            "kind": rng.choice(("inn", "Hotel", "cabin")),
            "town": word(rng),
            "rooms": rng.choice((1, 2, 8, 40)),
            "pets": rng.random() < 0.5,
            "sports": rng.sample(("golf", "archery", "polo"), rng.choice((1, 2, 3))),
            "closed": rng.randrange(1950, 2020),
        }
        records.append({"name": word(rng), **dict(rng.sample(list(optional.items()), rng.randint(1, 6)))})
    return records


def examples(rows):
    """Each row is a record, with its reference under `text` if it has one."""
    records = read_values({key: value for key, value in row.items() if key not in ("id", "text")} for row in rows)
    texts = [(row["text"],) if row.get("text") else () for row in rows]
    return list(map(Example, range(len(rows)), records, texts))


def study(rows, toml=None, **options):
    return study_phrases(examples(rows), TINY.max_attributes, toml and ("inns.toml", toml), **options)[0]


def mined(make_row, count=120):
    """The file that training finds in so many rows."""
    rng = random.Random(0)
    return study([make_row(rng) for _ in range(count)]).toml


def untrained(folder, language, seed=0):
    """The mask makes any weights write texts that pass."""
    torch.manual_seed(seed)
    save_model(str(folder), TreePlan(TINY, language), TINY, PhraseWording(language), {"data": language.summary})
    return str(folder)


@cache
def automaton_of(toml):
    return Automaton(parse_phrasebook(toml, "inns.toml"))


def plainly(toml, record):
    """The plain writer's text, or nothing if it is held."""
    automaton = automaton_of(toml)
    fields = automaton.fields(*read_values([record]))
    steps = write_plainly(automaton, automaton.entitled(fields))
    return "" if automaton.faults(steps, fields, automaton.book.required, ()) else realize(automaton, steps, fields)[0]
