from functools import cache, partial

import pytest
import torch

from tests.pipelines.nightly.nights import restaurants, run, write
from treeplan.generation import describer

_load = describer.load_model
_load_once = cache(_load)


@pytest.fixture
def records():
    return restaurants(40)


@pytest.fixture
def table(tmp_path, records):
    return write(tmp_path / "in" / "part-0.parquet", records).parent


@pytest.fixture
def night(monkeypatch):
    """Runs a night in this process, with the packaged model, which is loaded once."""
    monkeypatch.setattr(describer, "load_model", lambda model: (_load_once if model == "restaurants" else _load)(model))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # As in an actor. On a busy machine, threads that wait for each other are far slower.
    yield partial(run, "restaurants")
    torch.set_num_threads(threads)
