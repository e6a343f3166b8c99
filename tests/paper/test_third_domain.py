"""Default settings on a domain with typed dates, numbers, booleans and lists, judged by its own patterns."""

import random

import pytest

import treeplan
from tests.domain import attributes, faults, make_examples
from tests.lodges import finish, lodge_examples
from treeplan.settings import ModelSettings, TrainSettings
from treeplan.wordings import local_trainer

pytestmark = pytest.mark.slow
ODD_NAMES = ["Łęgi Øvre Hütte", "iFold XR-2/b", "東屋", "The Very Old Lantern House of Tea", "St. Olaf's No. 9"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lodges")
    trainer = local_trainer(
        lodge_examples(500), lodge_examples(50, 1), ModelSettings(), TrainSettings(), wording="phrases"
    )
    finish(trainer).save_best(str(folder))
    return treeplan.load(folder)


def odd_names(record, rng):
    name, town = rng.sample(ODD_NAMES, 2)
    return record | {"name": name, "town": record["town"] and town}


def two_attributes(record, rng):
    key = rng.choice([key for key in record if record[key] is not None and key not in ("name", "supplier_code")])
    return {"name": record["name"], key: record[key]}


@pytest.mark.parametrize("change", [lambda record, _: record, odd_names, two_attributes], ids=["plain", "odd", "two"])
def test_nearly_every_row_is_ok_and_every_ok_row_is_sound(model, change):
    rng = random.Random(0)
    records = [change(attributes(example), rng) for example in make_examples(300, seed=2)]
    passed = [
        (record, row.description)
        for record, row in zip(records, model.describe(records), strict=True)
        if row.description
    ]
    assert len(passed) >= 0.99 * len(records)
    assert [(text, faults(record, text)) for record, text in passed if faults(record, text)] == []


def test_free_wording_learns_it_too(toy_run):
    """Even a tiny network after five epochs writes about half of the rows soundly."""
    records = [attributes(example) for example in make_examples(60, seed=2)]
    rows = zip(records, treeplan.load(toy_run).describe(records), strict=True)
    assert sum(not faults(record, row.description) for record, row in rows if row.description) >= 0.4 * len(records)
