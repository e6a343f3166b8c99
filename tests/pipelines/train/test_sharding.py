import uuid

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.lodges import TINY, lodge_examples
from treeplan.paper.dataset import code_pairs
from treeplan.pipelines.train.sharding import StagedPairs, stage_pairs

SCHEMA = pa.schema({"record_hash": pa.int64(), "pair_hash": pa.int64()})
PAIRS = st.tuples(st.integers(-1, 1), st.integers(-3, 3))


def shards(files, workers):
    folder = f"memory://{uuid.uuid4().hex}"
    staged = StagedPairs(tuple(stage_pairs(pairs, folder) for pairs in files), sum(map(len, files)))
    return [staged.shard(rank, workers) for rank in range(workers)]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.lists(PAIRS, max_size=6), min_size=1, max_size=4), st.integers(1, 3))
def test_shards_are_even_and_hold_all_pairs_in_order_however_they_are_filed(files, workers):
    found = shards([pa.Table.from_struct_array(pa.array(pairs, pa.struct(SCHEMA))) for pairs in files], workers)
    in_order = [tuple(pair.values()) for pair in pa.concat_tables(found).to_pylist()]
    assert in_order == sorted(pair for pairs in files for pair in pairs)
    assert max(map(len, found)) - min(map(len, found)) <= 1


def test_coded_pairs_come_back_as_they_were_staged(lodge_language):
    pairs, none = (code_pairs(lodge_language, TINY, lodge_examples(count)) for count in (10, 0))
    [found] = shards([pairs[4:], none, pairs[:4]], 1)
    assert found.to_pylist() == sorted(pairs.to_pylist(), key=lambda pair: (pair["record_hash"], pair["pair_hash"]))
