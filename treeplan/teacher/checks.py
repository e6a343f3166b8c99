"""The checks that a model answers, with no sight of the chat that wrote the phrases. What it does not pass is off."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from treeplan.records.infobox import canonical_key
from treeplan.reports.terminal import shorten
from treeplan.teacher.prompts import prompt
from treeplan.teacher.request import Ask, Json, Request, as_json
from treeplan.teacher.screening import has_markup, pass_on
from treeplan.teacher.table import CELL_CHARS, Cells, Table
from treeplan.teacher.wordings import Judged, KeyWords, Wording

REQUEST_CHARS = 60_000
"""Of the items of one request."""
UNANSWERED = "Its check was not answered."
CREDULOUS = "The checker also passed a statement that was planted as false, so its answers do not count."
_PLANTED = 3
_VERDICT = {"type": "string", "pattern": '^(yes|no: [^"\\\\]{1,120})$'}


class _Item(NamedTuple):
    judged: Judged | None
    """None for one that is planted as false."""
    text: str


def ask_back(lines: Sequence[Wording], table: Table, brief: str, ask: Ask) -> None:
    """Which column does a phrase state? "has 192 pages" is not what `books_count` says."""
    asked = [line for line in lines if not line.off and line.stated and any(map(str.isalpha, line.own_words))]
    Random(0).shuffle(asked)  # The order of the lines is much that of the columns.
    names = [column.name for column in table.columns.values()]
    answer = {"type": "array", "items": {"enum": names}, "maxItems": 12}
    items = [_Item(line, as_json(shorten(_fullest(line), 2 * CELL_CHARS))) for line in asked]
    for batch in _batches(items):
        text = prompt("columns", brief=brief, columns=as_json(names), items=_numbered(batch))
        found = ask(Request("which column each phrase states", text, dict[str, list[str]], _each(batch, answer), True))
        for number, (line, _) in enumerate(batch, 1):
            assert isinstance(line, Wording)
            line.off = _mismatch(line, found.get(str(number)), table)


def verify(lines: Sequence[Wording], keys: Sequence[KeyWords], table: Table, brief: str, ask: Ask) -> None:
    """Is it true of several different rows? Is each word for a value faithful to it?"""
    lines_on = [line for line in lines if not line.off]
    items = [_Item(line, "".join(_statement(line, *each, table) for each in line.examples)) for line in lines_on]
    items += [_Item(key, _key_words(key, table)) for key in keys if not key.off]
    planted = list(_planted(lines_on, table))
    names = as_json([column.name for column in table.columns.values()])
    for batch in _batches(items):
        chance = Random(len(batch))
        for item in chance.sample(planted, min(_PLANTED, len(planted))):
            batch.insert(chance.randint(0, len(batch)), item)
        text = prompt("truth", brief=brief, columns=names, items=_numbered(batch))
        found = ask(Request("whether each phrase is true", text, dict[str, str], _each(batch, _VERDICT), True))
        verdicts = [(item.judged, _objection(found.get(str(number)))) for number, item in enumerate(batch, 1)]
        is_credulous = any(judged is None and not objection for judged, objection in verdicts)
        for judged, objection in verdicts:
            if judged:
                judged.off = objection or CREDULOUS * is_credulous
    pass_on(keys, lines)


def _fullest(line: Wording) -> str:
    return max((text for _, text in line.examples), key=len)


def _mismatch(line: Wording, named: list[str] | None, table: Table) -> str:
    if named is None:
        return UNANSWERED
    found = {*map(canonical_key, named)} & table.columns.keys()
    if not line.fixed <= found or len(found) > 3 * len(line.columns) + 1:
        others = ", ".join(table.columns[key].name for key in sorted(found - {*line.columns})) or "no such column"
        return f"Asked which column it states, the checker named {others}."
    return ""


def _statement(line: Wording, cells: Cells, text: str, table: Table) -> str:
    shown = table.shown(cells, [*line.naming, *line.columns])
    return f"\n   {as_json(shown)} => {as_json(shorten(text, 3 * CELL_CHARS))}"


def _key_words(key: KeyWords, table: Table) -> str:
    column = as_json(table.columns[key.column].name)
    if key.value is None:
        return f"Amounts from the column {column} are written with: {as_json(key.words)}"
    form = f" (form {as_json(key.form)})" if key.form else ""
    return f"In the column {column}, {as_json(key.value)} is worded{form}: {as_json(key.words)}"


def _planted(lines: Sequence[Wording], table: Table) -> Iterator[_Item]:
    """What a line says of one row, beside the cells of another."""
    for line in (line for line in lines if line.stated):
        (cells, text), *_, (other, other_text) = sorted(line.examples * 2, key=lambda example: len(example[1]))
        if text != other_text and all(_differ(cells.get(key), other.get(key)) for key in line.stated):
            yield _Item(None, _statement(line, cells, other_text, table))


def _differ(cell: Sequence[str] | None, other: Sequence[str] | None) -> bool:
    """Plainly: neither is a list or running text, which might hold what the other says."""
    one, two = (" ".join(each or ()).casefold() for each in (cell, other))
    return max(len(one), len(two)) < 30 and one[:3] not in two and two[:3] not in one


def _objection(verdict: str | None) -> str:
    if verdict is None:
        return UNANSWERED
    if verdict.strip(" .").casefold() == "yes":
        return ""
    why = verdict.partition(":")[2].strip().replace("_", " ")
    return "The checker found it false" + (f": {why}" if why and not has_markup(why) else ".")


def _batches(items: Sequence[_Item]) -> Iterator[list[_Item]]:
    batch, size = list[_Item](), 0
    for item in items:
        if batch and size + len(item.text) > REQUEST_CHARS:
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += len(item.text)
    yield from filter(None, [batch])


def _numbered(batch: Sequence[_Item]) -> str:
    return "\n".join(f"{number}. {item.text}" for number, item in enumerate(batch, 1))


def _each(batch: Sequence[_Item], answer: Json) -> Json:
    numbers = [str(number) for number in range(1, len(batch) + 1)]
    answers = dict.fromkeys(numbers, answer)
    return {"type": "object", "properties": answers, "required": numbers, "additionalProperties": False}
