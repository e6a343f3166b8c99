import uuid
from itertools import groupby

from hypothesis import given, settings
from hypothesis import strategies as st
from treeplan.training.pairs import SOURCE, Pair

from treeplan.pipelines.train.shares import StagedPairs, stage_pairs

PAIRS = st.builds(
    lambda name, word: Pair((), [word], [], 0).pack(0, (("name", name),)), st.sampled_from("abc"), st.text(max_size=2)
)


def shares(files, workers):
    folder = f"memory://{uuid.uuid4().hex}"
    staged = StagedPairs(tuple(stage_pairs(pairs, folder) for pairs in files), sum(map(len, files)))
    return [list(staged.share(rank, workers)) for rank in range(workers)]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.lists(PAIRS, max_size=6), min_size=1, max_size=4), st.integers(1, 3))
def test_shares_are_even_complete_and_the_same_however_the_pairs_are_filed(files, workers):
    pairs = [pair for file in files for pair in file]
    found = shares(files, workers)
    assert sorted(pair for share in found for pair in share) == sorted(pairs)
    assert max(map(len, found)) - min(map(len, found)) <= 1
    assert found == shares([pairs[::-1]], workers)
    runs = [source for source, _ in groupby(pair[SOURCE] for share in found for pair in share)]
    assert len(runs) == len(set(runs))
