"""In Python as in a night, a key that the model does not use cannot reject a record."""

import math

import pytest

PUB = {"name": "Heron", "eatType": "pub", "food": "Thai"}
BAD_VALUES = {
    "infinite": math.inf,
    "large number": 10**5000,
    "large text": "x" * (2 << 20),
    "long list": list(range(2000)),
    "bytes": b"\xff",
    "object": object(),
}


@pytest.mark.parametrize("kind", BAD_VALUES)
def test_a_bad_value_under_an_unused_key_is_ignored(restaurants, kind):
    value, [clean] = BAD_VALUES[kind], restaurants.describe([PUB])
    assert restaurants.describe([PUB | {"stock": value}]) == [clean]
    assert restaurants.describe([PUB | {"near": value}], drop_keys=["near"]) == [clean]
    assert restaurants.variants(PUB | {"stock": value}, 1) == [clean]
    assert restaurants.check(PUB | {"stock": value}, clean.description) == []
    assert restaurants.describe([PUB | {"near": value}])[0].status == "rejected"
