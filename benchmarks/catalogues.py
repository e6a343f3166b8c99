"""Catalogues to time, each with a Jinja2 template that states the same attributes."""

import random
import re
from pathlib import Path
from typing import NamedTuple

import jinja2
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.demo.catalogue import KEYS, make_restaurants
from treeplan.records.examples import load_examples
from treeplan.settings import Columns, ModelSettings, TrainSettings
from treeplan.wordings import local_trainer

_RESTAURANT = """\
{{ name }} is a{% if food %} {{ food }}{% endif %} {{ eatType or "place" }}\
{% if area %} in the {{ area }}{% endif %}{% if near %} near {{ near }}{% endif %}.\
{% if priceRange %} Its prices are {{ priceRange }}.{% endif %}\
{% if customer_rating %} It is rated {{ customer_rating }}.{% endif %}\
{% if familyFriendly %} It is {% if familyFriendly == "no" %}not {% endif %}family friendly.{% endif %}"""


class Catalogue(NamedTuple):
    title: str
    model: str
    table: pa.Table
    template: jinja2.Template

    def renamed(self, turn):
        """The same shapes under names that no row has had, so that no cache has met them."""
        numbers = pa.array(range(turn * len(self.table), (turn + 1) * len(self.table))).cast(pa.string())
        names = pc.binary_join_element_wise(self.table["name"], numbers, " ")
        return self.table.set_column(self.table.column_names.index("name"), "name", names)

    def contexts(self, table):
        return table.rename_columns(list(map(_identifier, table.column_names))).to_pylist()


def restaurants(rows):
    table = pa.Table.from_pylist(list(make_restaurants(rows)), pa.schema(dict.fromkeys(KEYS, pa.string())))
    return Catalogue("Restaurants", "restaurants", table, jinja2.Template(_RESTAURANT))


def laptops(rows, data, model):
    """Each row has the keys of one or two records of the public set, with values drawn anew and numbers made up.

    The model is trained into the folder `model`, unless it is there.
    """
    train, valid = (load_examples(f"{data}/laptops/{part}.parquet", Columns()) for part in ("train", "valid"))
    if not Path(model, "model").exists():
        trainer = local_trainer(train, valid, ModelSettings(), TrainSettings(), wording="phrases")
        list(trainer.run())
        trainer.save_best(model)
    rng, values = random.Random(0), {}
    for key, value in (attribute for example in train for attribute in example.record):
        values.setdefault(key, []).append(value)

    def laptop():
        keys = {key: None for example in rng.sample(train, rng.choice((1, 2))) for key, _ in example.record}
        return {key: re.sub(r"\d\d+", lambda _: str(rng.randrange(10, 3000)), rng.choice(values[key])) for key in keys}

    table = pa.Table.from_pylist([laptop() for _ in range(rows)], pa.schema(dict.fromkeys(values, pa.string())))
    keys = [_identifier(key) for key in values if key != "name"]
    sentences = "".join("{% if KEY %} Its KEY is {{ KEY }}.{% endif %}".replace("KEY", key) for key in keys)
    return Catalogue("Laptops", model, table, jinja2.Template("This is {{ name }}." + sentences))


def _identifier(key):
    return re.sub(r"\W", "_", key)
