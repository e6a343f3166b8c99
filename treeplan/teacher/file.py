"""The file that comes of a lesson: what passed is on, the rest is off with its reason, and questions stand on top."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from treeplan.phrases.book import SECTIONS, as_tuple
from treeplan.phrases.writing import Noted, comments, to_toml, with_additions
from treeplan.records.infobox import canonical_key
from treeplan.teacher.conversation import Lesson, Taught
from treeplan.teacher.proposal import Place, as_entry, book_of, lists_of_lines, mend, merged
from treeplan.teacher.request import Json
from treeplan.teacher.screening import has_markup
from treeplan.teacher.wordings import KeyWords, Wording

_TOP_ORDER = ("locale", "subject", "kind", "vary", "verbs", "order", "paragraphs", *SECTIONS, "keys")
_MOST_QUESTIONS = 20


class TaughtFile(NamedTuple):
    toml: str
    questions: list[str]


def taught_file(lesson: Lesson, taught: Taught, old_text: str) -> TaughtFile:
    new = deepcopy(taught.new)
    for key in taught.keys:
        if key.off:
            _withdraw(key, _at(new, key.place))
    for place, owner, section in lists_of_lines(new):
        owner[section] = list(_entries([line for line in taught.lines if line.place == place]))
    mend(new, lesson.old)
    _note_reasons(new, taught.lines)
    doubts = {key.place[-1]: key.off for key in taught.keys if key.off and key.value is None and not key.is_barred}
    _note_unused_keys(new, lesson, taught.remarks.get("left_out", {}) | doubts)

    questions = list(_questions(lesson, taught))
    preface = ["Questions:"] * bool(questions) + [f"- {each}" for each in questions] + list(_losses(taught))
    if old_text:
        return TaughtFile(comments(preface) + with_additions(old_text, new), questions)
    preface = ["A language model wrote these phrases. Those that failed a check are off, with the reason.", *preface]
    in_order = {name: new[name] for name in _TOP_ORDER if name in new} | new
    return TaughtFile(to_toml(in_order, preface + list(withheld(lesson))), questions)


def withheld(lesson: Lesson) -> Iterator[str]:
    names = defaultdict[str, list[str]](list)
    for name, reason in lesson.table.withheld.items():
        names[reason].append(name)
    yield from (f"Not sent ({reason}): {', '.join(own)}." for reason, own in names.items())


def _at(table: Json, place: Place) -> Any:
    for name in place:
        table = table.get(name, {})
    return table


def _withdraw(key: KeyWords, settings: Json) -> None:
    """A value whose words failed goes unsaid. A unit in doubt stays for the user to confirm, as its lines are off."""
    if key.value is None:
        for name in ("unit", "noun", "zero") if key.is_barred else ():
            settings.pop(name, None)
    elif key.form:
        del settings["forms"][key.form][key.value]
    else:
        del settings["say"][key.value]
        settings["unknown_values"] = [*settings.get("unknown_values", ()), key.value]


def _entries(lines: Sequence[Wording]) -> Iterator[object]:
    """The wordings of a line stay together as far as they fared alike."""
    alike = defaultdict[tuple[int, str], list[Wording]](list)
    for line in (line for line in lines if not line.is_barred):
        alike[line.entry, line.off].append(line)
    for first, *others in alike.values():
        say = [first.say, *(line.say for line in others)] if others else first.say
        settings = first.conditions | ({"on": False} if first.off else {})
        yield {"say": say} | settings if settings or others else say


def _note_reasons(new: Json, lines: Sequence[Wording]) -> None:
    reasons = {(line.place, line.say): line.off for line in lines if line.off}
    for place, owner, section in lists_of_lines(new):
        for number, entry in enumerate(map(as_entry, owner[section])):
            if "on" in entry:
                owner[section][number] = Noted(entry, reasons[place, as_tuple(entry["say"])[0]])


def _note_unused_keys(new: Json, lesson: Lesson, left_out: dict[str, str]) -> None:
    """They stay in the file, so that the teacher is not asked about them again."""
    book = book_of(merged(lesson.old, new))
    lines = [line for kind in book.all_kinds for line in kind.all_lines()]
    used = {book.subject, canonical_key(book.table.get("kind", ""))}
    used = used.union(*(line.keys | {key for test in line.tests for key in (test.key, test.other)} for line in lines))
    reasons = {canonical_key(name): why for name, why in left_out.items() if _is_plain(why)}
    for name, settings in new.get("keys", {}).items():
        if (key := canonical_key(name)) not in used:
            new["keys"][name] = Noted(settings, f"No phrase: {reasons[key]}" if key in reasons else "No phrase.")


def _questions(lesson: Lesson, taught: Taught) -> Iterator[str]:
    columns, asked = lesson.table.columns, defaultdict[str, dict[str, None]](dict)
    for line in taught.lines:
        names = [columns[key].name for key in line.columns if key in columns]
        if line.off.endswith("?") and not line.is_barred:
            question = f"{line.off} Mend the lines that are off for this, and switch them on."
            asked[question] |= dict.fromkeys(names or [f'"{line.say}"'])
        for column in (columns[key] for key in line.stated if key in columns and columns[key].doubt):
            asked[column.doubt][column.name] = None
    yield from (f"{', '.join(names)}: {question}" for question, names in asked.items())
    own = filter(_is_plain, taught.remarks.get("questions", ())[:_MOST_QUESTIONS])
    yield from (f"The teacher asks: {question}" for question in own)


def _losses(taught: Taught) -> Iterator[str]:
    for key in (key for key in taught.keys if key.off and key.value is not None and not key.is_barred):
        yield f'Left out of {key.place[-1]}: the words "{key.words}". {key.off}'
    if barred := sum(each.is_barred for each in (*taught.lines, *taught.keys)):
        yield f"Wordings left out for a link or markup: {barred}."
    if mistakes := taught.remarks.get("mistakes"):
        yield f"Mistakes that the teacher never mended, and that were taken out: {len(mistakes)}."


def _is_plain(remark: str) -> bool:
    """It may name a column."""
    return not has_markup(remark.replace("_", " "))
