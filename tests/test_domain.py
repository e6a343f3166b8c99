"""The judge of the made-up domain must itself pass sound texts and see faults."""

import datetime as dt
from decimal import Decimal

import pytest

from tests.domain import faults, make_examples

LODGE = {
    "name": "Torvar Lodge",
    "town": "Eskmor",
    "opened": dt.date(1998, 4, 2),
    "elevation": 1850,
    "lake_distance": Decimal("2.4"),
    "pets": False,
    "activities": ["hiking", "skiing"],
}
TEXT = (
    "Torvar Lodge is in Eskmor and opened on 2 April 1998. It sits at 1,850 metres, is 2.4 km from the lake "
    "and does not take pets. It offers hiking and skiing."
)


def test_reference_texts_have_no_faults():
    assert [faults(example, example["text"]) for example in make_examples(500)] == [[]] * 500


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("2 April", "3 April", ["wrong:opened"]),
        ("1,850", "850", ["wrong:elevation"]),
        ("does not take", "takes", ["wrong:pets"]),
        (" and skiing", "", ["missing:activities"]),
        ("and skiing", "and skiing and skiing", ["repeated:activities"]),
        ("offers", "has a sauna and offers", ["added:sauna"]),
        ("the lake", "lake 7", ["added:number"]),
        ("the lake", "Rosal", ["added:name"]),
        ("Torvar Lodge is in Eskmor", "Eskmor is in Torvar Lodge", ["wrong:name", "wrong:town"]),
    ],
)
def test_planted_faults_are_seen(old, new, expected):
    assert faults(LODGE, TEXT.replace(old, new)) == expected
