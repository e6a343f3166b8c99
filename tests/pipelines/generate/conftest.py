from functools import cache, partial

import pytest

from tests.pipelines.generate.nights import restaurants, run, write
from tests.pipelines.generate.shop import Shop
from treeplan.opening import open_engine

_shared = cache(open_engine)


@pytest.fixture
def records():
    return restaurants(40)


@pytest.fixture
def table(tmp_path, records):
    return write(tmp_path / "in" / "part-0.parquet", records).parent


@pytest.fixture
def night(monkeypatch):
    """Runs a night in this process. All share one copy of the packaged model, which remembers its searches."""
    monkeypatch.setattr(
        "treeplan.pipelines.generate.infer.open_engine",
        lambda model, **how: (_shared if model == "restaurants" else open_engine)(model, **how),
    )
    return partial(run, "restaurants")


@pytest.fixture
def shop(night, tmp_path):
    return Shop(tmp_path, night)
