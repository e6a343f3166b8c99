"""Group a batch's records into shapes: records that the network cannot tell apart, and so writes for once."""

from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from treeplan.paper.align.facts import Fact, Facts
from treeplan.paper.align.lexicon import Lexicon
from treeplan.records.batch import Records, by_row


class Shapes(NamedTuple):
    facts: Sequence[Facts]
    first_row: list[int]
    """For each row, the first row of its shape."""
    described: list[int]
    """The rows that are readable and have a key that the model knows."""


def find_shapes(
    records: Records, lexicon: Lexicon, dropped: frozenset[str], signature: Callable[[Fact], Hashable] | None
) -> Shapes:
    """Rows have one shape if their facts' signatures agree. Without any, each has its own."""
    owners, codes, facts = _known_facts(records, lexicon, dropped)
    first_row = np.arange(len(records))
    if signature:
        numbers: dict[Hashable, int] = {}
        signed = np.array([numbers.setdefault(signature(fact), len(numbers)) for fact in facts], np.int32)[codes]
        offsets = signed.itemsize * np.searchsorted(owners, np.arange(len(records) + 1))
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(signed)]
        shapes = pa.Array.from_buffers(pa.large_binary(), len(records), buffers).dictionary_encode().indices.to_numpy()
        first_row = np.unique(shapes, return_index=True)[1][shapes]
    return Shapes(by_row(len(records), owners, facts, codes), first_row.tolist(), np.unique(owners).tolist())


def _known_facts(
    records: Records, lexicon: Lexicon, dropped: frozenset[str]
) -> tuple[np.ndarray, np.ndarray, list[Fact]]:
    """`Lexicon.facts` of all rows at once: row `owners[i]` has `facts[codes[i]]`."""
    owners, codes, attributes = records.coded
    found = enumerate(map(lexicon.fact, attributes))
    known = sorted(
        (fact.key, fact.text, fact.label, code, fact) for code, fact in found if fact and fact.key not in dropped
    )
    ranks = np.full(len(attributes), -1)
    ranks[[entry[3] for entry in known]] = range(len(known))
    owners, codes = np.divmod(np.sort((owners << 32 | ranks[codes])[ranks[codes] >= 0]), 1 << 32)
    # Two spellings of a key may hold the same value.
    values = np.cumsum([False, *(one[:2] != other[:2] for one, other in pairwise(known))])
    is_new = np.diff(owners << 32 | values[codes], prepend=-1) != 0
    return owners[is_new], codes[is_new], [entry[4] for entry in known]
