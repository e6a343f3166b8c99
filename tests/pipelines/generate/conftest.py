from functools import cache, partial

import pytest

from tests.pipelines.generate.nights import restaurants, run, write

_open = Engine.open
_shared = cache(_open)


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
        Engine, "open", lambda model, **how: (_shared if model == "restaurants" else _open)(model, **how)
    )
    return partial(run, "restaurants")
