"""The made-up lodges of `tests.domain` as training examples, and a network small enough to train in seconds."""

from tests.domain import attributes, make_examples
from treeplan.records.infobox import Example
from treeplan.records.python import read_values
from treeplan.settings import ModelSettings

TINY = ModelSettings(width=32, heads=2, feed_forward=64, decoder_layers=2)


def lodge_examples(count, seed=0):
    rows = make_examples(count, seed)
    records = read_values(map(attributes, rows))
    return [Example(row["id"], record, (row["text"],)) for row, record in zip(rows, records, strict=True)]


def lodge_records(count, seed):
    return [example.record for example in lodge_examples(count, seed)]


def finish(trainer):
    for _ in trainer.run():
        pass
    return trainer
