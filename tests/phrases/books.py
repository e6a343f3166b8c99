"""Phrasebooks for tests: a written one, those mined from made-up rows, and untrained models that use them."""

import random
from datetime import date
from functools import cache
from pathlib import Path

import torch

from tests.lodges import TINY
from treeplan.mining.study import study_phrases
from treeplan.model.network import TreePlan
from treeplan.opening import open_engine
from treeplan.phrases.automaton import OPTIONAL, START
from treeplan.phrases.source import Source
from treeplan.records.infobox import Example
from treeplan.records.python import read_values
from treeplan.settings import Steering
from treeplan.training.model_folder import save_model
from treeplan.training.phrase_wording import PhraseWording

TODAY = date(2026, 3, 1)
CASES = Path(__file__).parent / "cases"
INNS = """\
# The inns of the coast.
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
    return study_phrases(examples(rows), TINY.max_attributes, toml and Source.of(toml, "inns.toml"), **options)[0]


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
def engine_of(toml):
    return open_engine(Source.of(toml, "inns.toml"), today=TODAY)


def automaton_of(toml):
    return engine_of(toml).grammars()[""].automaton


def row_of(toml, record, **steering):
    return engine_of(toml).describe_values([record], Steering(**steering))[0]


def plainly(toml, record, **steering):
    """The plain writer's text, or nothing if it is held."""
    return row_of(toml, record, **steering).description or ""


def cells_of(toml, records):
    [batch] = engine_of(toml).grammars().read(read_values(records))
    return batch.cells


def moves_after(automaton, steps, entitled):
    """Each way to go on and state something, by the automaton's own tables: a phrase, or an opening and a `does`."""

    def following(steps):
        closed = {rival for step in steps for rival in automaton.rivals(step)}
        return [
            s
            for s in entitled.nonzero()[0].tolist()
            if s not in closed and automaton.follows_PP[(START, *steps)[-1], s]
        ]

    for step in following(steps):
        if automaton.opens_P[step]:
            yield from ((step, does) for does in following((*steps, step)) if automaton.role_P[does] != OPTIONAL)
        else:
            yield (step,)
