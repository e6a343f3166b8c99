"""Text on its way through a spreadsheet, which runs formulas and turns `007` into 7, and back."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")
_SAFE_ID = re.compile(
    r"0|[1-9]\d{0,10}"
    r"|(?!true$|false$|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d)[a-z].*"
    r"|\d(?=.*[a-df])[\da-f-]{15,}",
    re.IGNORECASE | re.ASCII,
)
"""Short numbers, words that are no dates, and hashes. A ticket shows what a spreadsheet damages all the same."""
_MOST_ZEROS = 32


def guard(text: str) -> str:
    """For CSV. A spreadsheet shows the apostrophe, and saves it again."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def spell_id(id: str, *, is_csv: bool) -> str:
    """An id that no cell could hold is spelled as a JSON string."""
    id = id if id.isprintable() and id.strip() and "_x" not in id else json.dumps(id).replace("_", r"\u005f")
    return f"'{id}" if is_csv and not _SAFE_ID.fullmatch(id) else id


def readings_of_id(cell: str) -> Iterator[str]:
    """The ids that may have become this cell."""
    for spelled in dict.fromkeys([cell, cell.removeprefix("'"), cell.strip().removeprefix("'")]):
        yield spelled
        with suppress(ValueError):
            yield from [json.loads(spelled)] if spelled.startswith('"') else []
    if cell.isdigit():
        yield from ("0" * zeros + cell for zeros in range(1, _MOST_ZEROS))
