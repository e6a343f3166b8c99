"""`treeplan phrases --model`: a model's phrasebook, in format 2."""

import json

from treeplan import storage
from treeplan.cli.phrases.outcome import Outcome
from treeplan.errors import UsageError
from treeplan.inference.card import LANGUAGE, is_phrasebook, read_card, read_files
from treeplan.phrases.writing import in_format_2
from treeplan.reports.pages import page_url
from treeplan.reports.phrases import phrases_for_terminal, phrases_page


def of_model(model: str, report: str | None) -> Outcome:
    page = report and page_url(report)
    url = storage.expand(model)
    card, contents = (read_card(url), {}) if is_phrasebook(url) else read_files(url)
    if card.book is None or card.source is None:
        raise UsageError(
            f"{model} has free wording, so it has no phrasebook.", "Train it again with the default wording."
        )
    examples = json.loads(contents[LANGUAGE])["examples"] if contents else {}
    if page:
        storage.write_bytes(page, phrases_page(model, card.book, examples).encode())
    return Outcome(in_format_2(card.source), phrases_for_terminal(card.book, examples))
