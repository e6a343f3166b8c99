"""`treeplan phrases --input`: a first phrasebook for a table that has no texts."""

from treeplan.cli.phrases.outcome import Outcome
from treeplan.cli.phrases.table import as_parquet
from treeplan.mining.draft import draft
from treeplan.mining.mined import NULL_VALUES
from treeplan.opening import open_engine
from treeplan.phrases.source import Source
from treeplan.phrases.writing import to_toml
from treeplan.records.infobox import Rejection, canonical_key
from treeplan.records.parquet import survey
from treeplan.reports.terminal import plain
from treeplan.settings import Columns

_SAMPLE_ROWS = 20_000


def drafted(input: str, columns: Columns, subject: str | None, null_values: list[str] | None) -> Outcome:
    with as_parquet(input, columns) as url:
        table = survey(url, columns, ids=False)
        records = [record for record in table.sample(_SAMPLE_ROWS) if not isinstance(record, Rejection)]
    book, notes = draft(records, subject, NULL_VALUES if null_values is None else tuple(null_values), table.partitions)
    name, toml = book.names[book.subject], to_toml(book.table(notes))
    said = (
        f'The subject is "{name}".' if subject else f'The subject seems to be "{name}". If not, name it with --subject.'
    )
    left_out = list(table.notes())
    if off := [key for key in table.partitions if canonical_key(key) != book.subject]:
        left_out.append(
            f"Partition keys are left switched off: {', '.join(off)}. Switch on those that texts may state."
        )
    samples = (row.description for row in open_engine(Source.of(toml)).describe_values(records[:3]))
    return Outcome(toml, [*map(plain, (*left_out, said)), *(plain(f"  {text}", limit=600) for text in samples if text)])
