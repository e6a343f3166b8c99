"""The whole exchange with a teacher: write and mend, part by part, and then the checks.

It is a pure function of the lesson and the answers. So a server, stored answers and a person who carries texts to a
chat are only different ways to `ask`, and a run that is given its earlier answers goes on where it stopped.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from treeplan.phrases.book import DOES, match_key, parted
from treeplan.records.infobox import canonical_key
from treeplan.teacher import checks, review
from treeplan.teacher.new_values import words_for_new_values
from treeplan.teacher.prompts import prompt
from treeplan.teacher.proposal import additions, book_of, merged, says
from treeplan.teacher.request import Ask, Json, Request, as_json
from treeplan.teacher.schema import Answer
from treeplan.teacher.screening import Screen
from treeplan.teacher.table import Cells, Table
from treeplan.teacher.wordings import KeyWords, Wording, key_words, wordings

PART_COLUMNS, PART_KINDS = 45, 12
MOST_COLUMNS, MOST_KINDS = 450, 120
"""The fullest and the commonest. `--phrases` goes on to the next."""
MENDINGS = 3
"""The first is always asked for, since only a reader sees what is clumsy. The others need a mistake."""
_FIRST_FIELDS = ["locale", "subject", "keys", "openings", "sentences", "does"]


@dataclass(frozen=True)
class Lesson:
    table: Table
    brief: str
    old: Json
    """The user's file, if the teacher is to add to one."""
    is_subject_given: bool = False


class Taught(NamedTuple):
    new: Json
    """What the teacher adds, whether it passed or not."""
    lines: list[Wording]
    keys: list[KeyWords]
    remarks: Json
    """The teacher's `left_out` and `questions`, and its `mistakes` that were never mended."""


class _Part(NamedTuple):
    columns: Sequence[str]
    rows: Sequence[Cells]
    kinds: Sequence[str] = ()
    later: Sequence[str] = ()


def teach(lesson: Lesson, ask: Ask) -> Taught:
    new = words_for_new_values(lesson.old, lesson.table, lesson.brief, ask)
    remarks: Json = {}
    for parts in _parts_by_column, _parts_by_kind:
        for part in list(parts(lesson.table, merged(lesson.old, new))):
            added, remarked = _write(lesson, merged(lesson.old, new), part, ask)
            new, remarks = merged(new, added), merged(remarks, remarked)
    lines, keys = _screened(lesson, new, merged(lesson.old, new))
    checks.ask_back(lines, lesson.table, lesson.brief, ask)
    checks.verify(lines, keys, lesson.table, lesson.brief, ask)
    return Taught(new, lines, keys, remarks)


def _parts_by_column(table: Table, so_far: Json) -> Iterator[_Part]:
    known = book_of(so_far).columns if so_far else {}
    lacking = [key for key in table.columns if key not in known]
    fullest = {*sorted(lacking, key=lambda key: -table.columns[key].rows)[:MOST_COLUMNS], canonical_key(table.subject)}
    lacking = [key for key in lacking if key in fullest]
    parts = -(-len(lacking) // PART_COLUMNS)
    for part in range(parts):
        start, end = (each * len(lacking) // parts for each in (part, part + 1))
        yield _Part(lacking[start:end], table.cells, later=lacking[end:])


def _parts_by_kind(table: Table, so_far: Json) -> Iterator[_Part]:
    if not so_far.get("kinds") or not (kind_key := book_of(so_far).kind_key):
        return
    values = [value for value, _ in review.previewed(so_far, table).no_kind.most_common(MOST_KINDS) if value]
    column = canonical_key(kind_key.columns[0])
    for start in range(0, len(values), PART_KINDS):
        kinds = values[start : start + PART_KINDS]
        wanted = {*map(match_key, kinds)}
        rows = [row for row in table.cells if not wanted.isdisjoint(map(match_key, row.get(column, ())))]
        filled = sorted(table.columns, key=lambda key: -sum(key in row for row in rows))
        yield from [_Part(filled[:PART_COLUMNS], rows, kinds)] * bool(rows)


def _write(lesson: Lesson, before: Json, part: _Part, ask: Ask) -> tuple[Json, Json]:
    table = lesson.table
    task = {
        "brief": lesson.brief,
        "subject": as_json(table.subject),
        "is_subject_given": lesson.is_subject_given,
        "so_far": before and _outline(before, table),
        "kind": as_json(before.get("kind")),
        "kinds": part.kinds and as_json(part.kinds),
        "later": part.later and as_json([table.columns[key].name for key in part.later]),
        "summary": "\n".join(table.summary(part.columns, part.rows)),
    }
    about = f"{len(part.kinds)} kinds" if part.kinds else f"{len(part.columns)} columns"
    text = prompt("write", **task, answer="")
    answer = ask(Request(f"phrases for {about}", text, Answer, _schema([] if before else _FIRST_FIELDS)))
    new, faults = _added(lesson, answer, before, part)
    for mending in range(MENDINGS):
        if (mending and not faults) or not (answer or faults):
            break
        whole = merged(before, new)
        found = review.findings(whole, table, faults, *_screened(lesson, new, whole), part.columns)
        text = prompt("write", **task, answer=as_json(answer), findings=found)
        changes = ask(Request(f"to mend the phrases for {about}", text, Answer, _schema([])))
        mended = answer | changes | {"keys": answer.get("keys", {}) | changes.get("keys", {})}
        if mended == {"keys": {}} | answer:
            break
        answer = mended
        new, faults = _added(lesson, answer, before, part)
    return new, {"left_out": answer.get("left_out", {}), "questions": answer.get("questions", []), "mistakes": faults}


def _added(lesson: Lesson, answer: Json, before: Json, part: _Part) -> tuple[Json, list[str]]:
    table = lesson.table
    if lesson.old:  # They would change how the user's own lines are said.
        answer = {name: value for name, value in answer.items() if name not in ("order", "paragraphs", "verbs")}
    if not before and table.null_values is not None:
        answer = answer | dict(zip(("null_values", "unknown_values"), parted(table.null_values), strict=True))
    if not before and lesson.is_subject_given:
        key = answer.get("keys", {}).get(subject := answer.get("subject", ""), {})
        if canonical_key(key.get("from", subject)) != canonical_key(table.subject):
            answer = answer | {"subject": table.subject}
    new, faults = additions(answer, before, table, part.columns)
    for name in table.withheld:
        faults = [fault.replace(f'Did you mean "{name}"?', "") for fault in faults]
    return new, faults


def _screened(lesson: Lesson, new: Json, whole: Json) -> tuple[list[Wording], list[KeyWords]]:
    lines, keys = list(wordings(new, whole, lesson.table)), list(key_words(new, whole))
    Screen(lesson.table, lesson.brief, whole.get("locale", "en")).judge(lines, keys)
    return lines, keys


def _outline(so_far: Json, table: Table) -> str:
    """The file itself is not sent: its lines and comments may name what is withheld."""
    book, found = book_of(so_far), review.previewed(so_far, table)
    sent = [key for key in book.all_keys if table.columns.keys() >= {*map(canonical_key, key.columns)}]
    stated = {key for phrase in found.said for key in phrase.line.keys}
    outline = {
        "locale": book.style.locale,
        "subject": book.names[book.subject],
        "keys": {key.name: key.type for key in sent},
        "keys that are stated": sorted({key.name for key in sent if canonical_key(key.name) in stated}),
        "kinds": [name for name, own in found.kinds.items() if name and own.rows],
        "starts": [say for _, say in says(so_far) if say.endswith(DOES) and "{" not in say],
        "outputs": list(book.outputs),
    }
    return "\n".join([as_json(outline), "It writes:", *review.sample_texts(found, table, 4)])


def _schema(required: list[str]) -> Json:
    [_], definitions = msgspec.json.schema_components([Answer])
    return definitions.pop("Answer") | {"required": required, "$defs": definitions}
