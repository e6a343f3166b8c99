"""A stored model, and a stored phrasebook with every construct, write the texts that their release wrote."""

import json
from itertools import groupby

import pytest

import treeplan
from tests.conftest import RELEASES

WITH_TEXTS = [folder for folder in RELEASES if (folder / "texts.jsonl").exists()]


@pytest.mark.parametrize("release", WITH_TEXTS, ids=lambda folder: folder.name)
def test_its_texts_are_written_again(release):
    stored = map(json.loads, (release / "texts.jsonl").read_text("utf-8").splitlines())
    sources = set()
    for (phrases, steering), cases in groupby(stored, lambda case: (case["phrases"], case["steering"])):
        records, rows = zip(*((case["record"], case["row"]) for case in cases), strict=True)
        model = treeplan.load(release / "model", phrases=phrases and release / phrases)
        for old, new in zip(rows, model.describe(records, **steering), strict=True):
            if "max_chars" in steering:  # The shorter wording that is found may be another.
                assert new.status == old["status"] and len(new.description or "") <= steering["max_chars"]
                continue
            assert (new.status, new.description, new.source) == (old["status"], old["description"], old["source"])
            assert (new.plan, list(map(list, new.spans))) == (old["plan"], old["spans"])
            assert new.score == (old["score"] and pytest.approx(old["score"], abs=1e-4))
            sources.add(new.source)
    assert sources == {"model", "plain"}
