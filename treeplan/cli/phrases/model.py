"""`treeplan phrases --model`: a model's phrasebook, in format 2."""

import json
import posixpath

from treeplan import storage
from treeplan.cli.phrases.outcome import Outcome
from treeplan.errors import UsageError
from treeplan.inference.card import LANGUAGE, is_phrasebook, packaged_phrases, read_card, read_files
from treeplan.phrases.source import Source
from treeplan.phrases.writing import in_format_2
from treeplan.reports.pages import page_url
from treeplan.reports.phrases import phrases_for_terminal, phrases_page
from treeplan.reports.terminal import plain, show


def copy_files(model: str, output: str) -> None:
    """None is written if any would replace another text."""
    folder = packaged_phrases(model)
    source = Source.read(folder) if folder else read_card(storage.expand(model)).source
    if source is None:
        raise _no_phrasebook(model)
    root, url = posixpath.commonpath([posixpath.dirname(file.name) for file in source]), storage.expand(output)
    copies = {storage.join(url, posixpath.relpath(file.name, root)): file.text.encode() for file in source}
    for each, content in copies.items():
        if storage.exists(each) and storage.read_bytes(each) != content:
            raise UsageError(f"{each} is there already, and may hold edits.", "Name another folder.")
    for each, content in copies.items():
        storage.write_bytes(each, content)
    show(plain(f"The phrasebook is in {url}"))


def _no_phrasebook(model: str) -> UsageError:
    return UsageError(f"{model} has free wording, so it has no phrasebook.", "Train it again with the default wording.")


def of_model(model: str, report: str | None) -> Outcome:
    page = report and page_url(report)
    url = storage.expand(model)
    card, contents = (read_card(url), {}) if is_phrasebook(url) else read_files(url)
    if card.book is None or card.source is None:
        raise _no_phrasebook(model)
    examples = json.loads(contents[LANGUAGE])["examples"] if contents else {}
    if page:
        storage.write_bytes(page, phrases_page(model, card.book, examples).encode())
    return Outcome(in_format_2(card.source), phrases_for_terminal(card.book, examples))
