"""`treeplan phrases --input`: a first phrasebook for a table that has no texts."""

from treeplan.cli.phrases.outcome import Outcome
from treeplan.cli.phrases.table import as_parquet
from treeplan.mining.draft import draft
from treeplan.opening import open_engine
from treeplan.phrases.source import Source
from treeplan.records.infobox import Rejection
from treeplan.records.parquet import survey
from treeplan.reports.terminal import plain
from treeplan.settings import Columns

_SAMPLE_ROWS = 20_000


def drafted(input: str, columns: Columns, subject: str | None, null_values: list[str] | None) -> Outcome:
    with as_parquet(input, columns) as url:
        table = survey(url, columns, ids=False)
        records = [record for record in table.sample(_SAMPLE_ROWS) if not isinstance(record, Rejection)]
    found = draft(records, subject, null_values, table.partitions)
    said = f'The subject is "{found.subject}".'
    if not subject:
        said = f'The subject seems to be "{found.subject}". If not, name it with --subject.'
    questions = ["These questions also stand at the top of the file:"] * bool(found.questions)
    questions += [f"  {each}" for each in found.questions]
    samples = (row.description for row in open_engine(Source.of(found.toml)).describe_values(records[:3]))
    lines = [*table.notes(), said, *(f"  {text}" for text in samples if text), *found.left_off, *questions]
    return Outcome(found.toml, [plain(line, limit=600) for line in lines])
