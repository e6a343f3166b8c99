"""`treeplan phrases --check`: the mistakes of a phrasebook, and what it makes of a table."""

from treeplan import storage
from treeplan.cli.phrases.table import as_parquet
from treeplan.errors import UsageError
from treeplan.phrases.mistakes import MOST_MISTAKES
from treeplan.phrases.source import FileMistake, Source
from treeplan.records.parquet import survey
from treeplan.records.python import read_values
from treeplan.reports.pages import page_url
from treeplan.reports.phrases import phrases_page
from treeplan.reports.preview import preview
from treeplan.reports.preview_text import for_terminal
from treeplan.reports.terminal import plain, show
from treeplan.settings import Columns

SAMPLE_ROWS = 50_000


def show_preview(phrasebook: str, input: str | None, columns: Columns, report: str | None) -> None:
    page, source = report and page_url(report), Source.read(storage.expand(phrasebook))
    records, notes = read_values([]), []
    if input is not None:
        with as_parquet(input, columns) as url:
            table = survey(url, columns, ids=False)
            records, notes = table.sample(SAMPLE_ROWS), list(table.notes())
        if not table.rows:
            raise UsageError(f"{input} has no rows.", "Name a table that has some, or leave out --input.")
        if table.rows > SAMPLE_ROWS:
            notes.append(f"This is a sample of the {table.rows:,} rows.")
    found = preview(source, records)
    if found.book is None:
        raise _all_at_once(found.mistakes)
    if page:
        storage.write_bytes(page, phrases_page(phrasebook, found.book, preview=found).encode())
    show(*map(plain, notes), *for_terminal(found))


def _all_at_once(mistakes: list[FileMistake]) -> UsageError:
    count = f"{len(mistakes)} mistake{'s' * (len(mistakes) > 1)}{' or more' * (len(mistakes) >= MOST_MISTAKES)}"
    listed = "".join(f"\n\n{mistake}" for mistake in mistakes)
    return UsageError(f"The phrasebook has {count}. Check it again once mended, since one can hide another.{listed}")
