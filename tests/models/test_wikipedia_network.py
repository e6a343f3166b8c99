"""The packaged network has no copy of the Wikipedia phrasebook, and must go on working as that is edited."""

from pathlib import Path

import pytest

import treeplan
from treeplan.inference.card import place_of, read_card

ALBUM = {
    "page_title": "Salt Hours",
    "page_template": "Infobox album",
    "name": "Salt Hours",
    "type": "studio",
    "artist": "[[Mira Voss]]",
    "released": "{{Start date|1994|3|7}}",
    "recorded": "1993",
    "producer": "[[Ines Calloway]]",
}


@pytest.mark.slow
def test_it_writes_with_the_packaged_phrasebook_and_leaves_out_what_leads_do():
    model = treeplan.load("wikipedia-network")
    [row] = model.describe([ALBUM])
    assert (row.source, model.check(ALBUM, row.description)) == ("model", [])
    assert row.description.startswith("Salt Hours is a studio album by Mira Voss. It was released on 7 March 1994")
    assert "left_out:recorded" in row.issues
    assert not list(Path(place_of("wikipedia-network")).glob("*.toml"))
    assert row.model_id != read_card("wikipedia").model_id
