from functools import partial

import pytest

from tests.pipelines.nightly.nights import restaurants, run, write


@pytest.fixture
def records():
    return restaurants(40)


@pytest.fixture
def table(tmp_path, records):
    return write(tmp_path / "in" / "part-0.parquet", records).parent


@pytest.fixture
def night():
    return partial(run, "restaurants")
