"""`treeplan phrases`."""

import json
from itertools import islice

from treeplan import storage
from treeplan.cli.flags import ColumnFlags, Words
from treeplan.errors import UsageError
from treeplan.settings import Columns

_SAMPLE_ROWS = 20_000


def phrases(
    *,
    model: str | None = None,
    input: str | None = None,
    output: str | None = None,
    subject: str | None = None,
    null_values: Words = None,
    report: str | None = None,
    columns: ColumnFlags = Columns(),
) -> None:
    """Write out a model's phrasebook, or draft one for a table that has no texts.

    Args:
        model: A training run's folder, or "restaurants".
        input: Instead of a model: the table to draft a phrasebook for.
        output: The TOML file to write. One that is there and differs is never replaced.
        subject: With --input: the key that the texts are about. By default it is guessed.
        null_values: With --input: the placeholders that count as no value.
        report: With --model: also write an HTML page of the phrases to this path.
    """
    from treeplan.reports.pages import page_url
    from treeplan.reports.terminal import plain, show

    if (model is None) == (input is None):
        raise UsageError("phrases takes one of --model and --input.", "Give exactly one of the two.")
    if (model is None and report) or (input is None and (subject or null_values is not None)):
        raise UsageError(
            "--report goes with --model, and --subject and --null-values with --input.", "Leave the others out."
        )
    if (output is None and model is None) or not (output or ".toml").lower().endswith(".toml"):
        raise UsageError(
            f"--output cannot be {output!r}." if output else "--output is missing.", "Name a file that ends in .toml."
        )
    page = report and page_url(report)
    toml, parts = _drafted(input, columns, subject, null_values) if input else _of_model(model or "", page)
    if url := output and storage.expand(output):
        if storage.exists(url) and storage.read_bytes(url) != toml.encode():
            raise UsageError(f"{url} is there already, and may hold edits.", "Name another file, or delete that one.")
        storage.write_bytes(url, toml.encode())
        parts.append(plain(f"The phrasebook is in {url}"))
    show(*parts)


def _of_model(model: str, page: str | None) -> tuple[str, list]:
    from treeplan.inference.card import LANGUAGE, is_phrasebook, read_card, read_files
    from treeplan.phrases.writing import in_format_2
    from treeplan.reports.phrases import PhraseReport

    url = storage.expand(model)
    card, contents = (read_card(url), {}) if is_phrasebook(url) else read_files(url)
    if card.book is None or card.source is None:
        raise UsageError(
            f"{model} has free wording, so it has no phrasebook.", "Train it again with the default wording."
        )
    report = PhraseReport(card.book, json.loads(contents[LANGUAGE])["examples"] if contents else {})
    if page:
        storage.write_bytes(page, report.page(model).encode())
    return in_format_2(card.source), report.for_terminal()


def _drafted(input: str, columns: Columns, subject: str | None, null_values: list[str] | None) -> tuple[str, list]:
    from treeplan.mining.draft import draft
    from treeplan.mining.mined import NULL_VALUES
    from treeplan.opening import open_engine
    from treeplan.phrases.source import Source
    from treeplan.phrases.writing import to_toml
    from treeplan.records.infobox import Rejection, canonical_key
    from treeplan.records.parquet import survey
    from treeplan.reports.terminal import plain

    table = survey(storage.expand(input), columns, ids=False)
    rows = islice(table.records(), _SAMPLE_ROWS)
    records = [record for _, record in rows if not isinstance(record, Rejection)]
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
    return toml, [
        *map(plain, (*left_out, said)),
        *(plain(f"  {text}", limit=600) for text in samples if text),
    ]
