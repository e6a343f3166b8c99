"""The packaged network has no copy of the Wikipedia phrasebook, and must go on working as that is edited."""

from pathlib import Path

import pytest

import treeplan
from treeplan.inference.card import place_of, read_card

SOLDIER = {
    "page_title": "Ole Brandt",
    "page_template": "Infobox military person",
    "birth_date": "{{birth date|1895|6|19}}",
    "death_date": "14 February 1966",
    "birth_place": "[[Kelby]], Ohio",
    "rank": "[[Colonel]]",
    "branch": "[[United States Army]]",
    "serviceyears": "1914–1946",
    "battles": "[[World War I]]",
    "awards": "[[Silver Star]]",
}


@pytest.mark.slow
def test_it_writes_with_the_packaged_phrasebook_and_leaves_out_what_leads_do():
    model = treeplan.load("wikipedia-network")
    [row] = model.describe([SOLDIER])
    assert (row.source, model.check(SOLDIER, row.description)) == ("model", [])
    assert row.description.startswith("Ole Brandt (19 June 1895 – 14 February 1966) was a colonel in the United States")
    [whole] = treeplan.load("wikipedia").describe([SOLDIER])
    left_out = {issue.removeprefix("left_out:") for issue in row.issues}
    assert left_out and left_out == {*whole.mentioned} - {*row.mentioned}
    assert not list(Path(place_of("wikipedia-network")).glob("*.toml"))
    assert row.model_id != read_card("wikipedia").model_id
