"""`treeplan phrases --train`: the phrasebook that training would mine, to read before any training."""

import random

from treeplan.cli.phrases.outcome import Outcome
from treeplan.cli.phrases.table import as_parquet
from treeplan.errors import UsageError
from treeplan.mining.mine import check_keys, mine
from treeplan.mining.thresholds import MOST_PAIRS
from treeplan.opening import open_engine
from treeplan.phrases.source import Source
from treeplan.records.examples import read_examples
from treeplan.records.infobox import Example, Rejection
from treeplan.records.parquet import InputTable, survey
from treeplan.reports.terminal import plain
from treeplan.settings import Columns

_SHOWN_TEXTS = 3


def mined(train: str, columns: Columns, subject: str | None, kind: str | None, nulls: list[str] | None) -> Outcome:
    with as_parquet(train, columns) as url:
        table = survey(url, columns, ids=False, texts=True)
        examples = _sample(table, columns)
    pairs = [
        (each.record, text) for each in examples if not isinstance(each.record, Rejection) for text in each.references
    ]
    check_keys({name for record, _ in pairs for name, _ in record}, subject=subject, kind=kind)
    if not (found := mine(pairs, subject, kind, nulls)):
        raise UsageError(
            f"The {len(pairs):,} texts of {train} prove no sentence about their subject.",
            "Check that they name it (--subject), give more pairs, or draft a file with --input.",
        )
    records = list(dict.fromkeys(record for record, _ in pairs))[:1000]
    texts = [row.description for row in open_engine(Source.of(found.toml)).describe_values(records) if row.description]
    top = found.table
    keys = f'The subject is "{top["subject"]}"' + (f', and the kind is "{top["kind"]}".' if "kind" in top else ".")
    lines = [
        *table.notes(),
        f"{keys} Of {len(records):,} of its records, {len(texts) / len(records):.0%} get a text:",
        *(f"  {text}" for text in texts[:_SHOWN_TEXTS]),
        *found.questions,
        "Lines that the pairs do not prove are off, each with its reason. Read the file, and then use it as --model, "
        "or train with --phrases.",
    ]
    return Outcome(found.toml, [plain(line, limit=600) for line in lines])


def _sample(table: InputTable, columns: Columns) -> list[Example]:
    """From all over the table, which may be sorted by kind."""
    rng, share = random.Random(0), MOST_PAIRS / max(1, table.rows)
    batches = (batch.filter([rng.random() < share for _ in range(len(batch))]) for batch in table.batches())
    return [example for batch in batches for example in read_examples(batch, columns)]
