"""What Arrow takes for clean text, without asking Python."""

import random

import pyarrow as pa
import pyarrow.compute as pc

from treeplan.records.values import SURELY_CLEAN, clean_text


def surely_clean(texts):
    return pa.array(texts).filter(pc.match_substring_regex(pa.array(texts), SURELY_CLEAN)).to_pylist()


def test_cleaning_would_not_have_changed_it():
    letters, rng = surely_clean([chr(code) for code in range(0xD800)]), random.Random(0)
    assert {*"aé€Жの東"} <= {*letters}
    assert all(clean_text(before + letter) == before + letter for letter in letters for before in ("a", "か"))
    mixed = ["".join(rng.choices("a é\n\u00a0\u0301\u00ad", [9, 3, 2, 1, 1, 1, 1], k=4)) for _ in range(2000)]
    assert all(clean_text(text) == text for text in surely_clean(mixed))
