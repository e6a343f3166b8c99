"""Records with their reference texts, for training and evaluation."""

import hashlib
from collections.abc import Iterable

import pyarrow as pa

from treeplan.records import layout
from treeplan.records.arrow import read_records, read_texts
from treeplan.records.ids import optional_ids
from treeplan.records.infobox import Example, Record, Rejection, canonical_key
from treeplan.records.parquet import survey
from treeplan.settings import Columns


def load_examples(url: str, columns: Columns) -> list[Example]:
    """All the examples at a URL, in memory, with equal records merged."""
    input = survey(url, columns, ids=False, texts=True)
    return merge_examples(example for table in input.batches() for example in read_examples(table, columns))


def read_examples(table: pa.Table, columns: Columns, used: frozenset[str] | None = None) -> list[Example]:
    """One example for each row. A row with no readable text has no references."""
    if not table.num_rows:
        return []
    layout.check_texts(table.schema, columns, "The table")
    texts = read_texts(table.column(columns.text_column))
    return list(map(Example, optional_ids(table, columns), read_records(table, columns, used), texts))


def merge_examples(examples: Iterable[Example]) -> list[Example]:
    """Rows with equal attributes become one, with the first id and all the references. Rejected rows stay apart."""
    groups: dict[bytes | int, list[Example]] = {}
    for position, example in enumerate(examples):
        key = position if isinstance(example.record, Rejection) else record_digest(example.record)
        groups.setdefault(key, []).append(example)
    return [
        group[0]._replace(references=tuple(text for example in group for text in example.references))
        for group in groups.values()
    ]


def record_digest(record: Record) -> bytes:
    """16 bytes that depend on neither the order of the attributes nor the spelling of their keys."""
    # A space and a NUL are safe separators: canonical keys have lost their spaces, and clean values their NULs.
    lines = sorted([f"{canonical_key(key)} {value}\0" for key, value in record])
    return hashlib.blake2b("".join(lines).encode(), digest_size=16).digest()
