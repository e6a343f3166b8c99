"""Write a phrasebook's table as a TOML file for a person to read, or add to one that a person has edited."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from treeplan.phrases import format1
from treeplan.phrases.book import FORMAT_VERSION, SECTIONS
from treeplan.phrases.source import Source

_HEADER = """\
# A Tree-PLAN phrasebook. A text holds only its record's values, and the phrases below that the record entitles it to.
# Read each line once, and reword, delete or add as you like. `treeplan phrases --check` shows what it makes of a table.
# {key} is a value, and [ ] an optional part. `if` and `when` test the record. `on = false` switches a phrase off.
"""
_INTRODUCTIONS = {
    "required": "A text that cannot state one of these, where the record has it, is held.",
    "order": "The order of the plain writer.",
    "openings": "A text starts with the first of these that fits.",
    "sentences": "Whole sentences, and the starts of sentences. <does> is one or more phrases of that list.",
    "does": "What the subject is, has or does. Several are joined with commas and the conjunction.",
    "more": "What may follow one of those directly, if the key stated last is in `after`.",
    "paragraphs": "The keys of each paragraph. The first has all others too.",
    "vary": "Like records take different wordings.",
    "claims": "Words that no attribute supports. Switch one on only if it is true of every record.",
    "keys": "How each key is read and written. A value that is not of its type is not said.",
}
_WIDTH = 120


class Noted(NamedTuple):
    """An entry of a list, or a value of a table, with the comment that follows it."""

    value: Any
    note: str


def to_toml(table: Mapping[str, Any], preface: Sequence[str] = ()) -> str:
    """`preface` has comment lines for the top of the file."""
    top = comments(preface)
    return "\n".join([_HEADER + "#\n" * bool(top) + top, *_table({"format": FORMAT_VERSION} | dict(table), ())]) + "\n"


def comments(lines: Iterable[str]) -> str:
    return "".join(f"# {_one_line(line)}\n" for line in lines)


def as_one_file(source: Source) -> str:
    return source[0].text if len(source) == 1 else in_format_2(source)


def in_format_2(source: Source) -> str:
    """As one file. That of a single file keeps its comments."""
    table = source.table()
    if len(source) == 1 and table.get("format") == FORMAT_VERSION:
        return source[0].text
    if table.get("format") == FORMAT_VERSION:
        return to_toml(table)
    import tomlkit

    document = tomlkit.parse(source[0].text if len(source) == 1 else "\n".join(_table(table, ())))
    format1.migrate(document, is_stored=True, entry_of=lambda entry: tomlkit.value(_value(entry)))
    return tomlkit.dumps(document)


def with_new_phrases(text: str, new: Iterable[tuple[Sequence[str], Noted]]) -> str:
    """The file with each entry at the end of the list that its names lead to. All else stays as it was typed."""
    import tomlkit

    document = tomlkit.parse(text)
    for (*tables, section), (entry, note) in new:
        table: Any = document
        for name in tables:
            table = table.setdefault(name, tomlkit.table())
        entries = table.setdefault(section, tomlkit.array())
        if isinstance(entries, tomlkit.items.Array):
            entries.add_line(tomlkit.value(_value(entry)), indent="  ", comment=f"new: {_one_line(note)}")
            entries.add_line(indent="")
        else:  # The file has a [[table]] for each phrase.
            entries.append(entry)
    return re.sub(r'([}"],) +(# new: .*\n)\n?(?=  [{"]|\])', r"\1  \2", tomlkit.dumps(document))


def with_additions(text: str, new: Mapping[str, Any]) -> str:
    """The file with the phrases, settings and tables of `new` that it lacks. All else stays as it was typed."""
    import tomlkit

    document, phrases, tables = tomlkit.parse(text), list[tuple[Sequence[str], Noted]](), list[str]()

    def add(own: Any, given: Mapping[str, Any], path: tuple[str, ...], is_inline: bool) -> None:
        for name, value in given.items():
            if name in SECTIONS and isinstance(value, list):
                noted = (each if isinstance(each, Noted) else Noted(each, "on") for each in value)
                phrases.extend(((*path, name), each) for each in noted)
            elif name in own and isinstance(value, dict):
                add(own[name], value, (*path, name), isinstance(own[name], tomlkit.items.InlineTable))
            elif name in own and isinstance(value, list):
                own[name].extend(each for each in value if each not in own[name])
            elif name not in own and _has_heading(path, name, value) and not is_inline:
                tables.extend(_table(value, (*path, name)))
            elif name not in own:
                own[name] = tomlkit.value(_value(value))
                if isinstance(value, Noted) and not is_inline:
                    own[name].comment(_one_line(value.note))

    add(document, new, (), is_inline=False)
    return "\n".join([with_new_phrases(tomlkit.dumps(document), phrases).rstrip("\n"), *tables]) + "\n"


def _table(table: Mapping[str, Any], path: tuple[str, ...]) -> Iterator[str]:
    """Its settings, and then the tables inside it."""
    inner = {name: value for name, value in table.items() if _has_heading(path, name, value)}
    if path and (len(inner) < len(table) or not inner):
        yield from ("", *_introduction(path[:-1], path[-1]), f"[{'.'.join(map(_name, path))}]")
    for name, value in table.items():
        if name not in inner:
            introduction = _introduction(path, name)
            yield from [""] * bool(introduction) + introduction + [_assignment(name, value)]
    for name, value in inner.items():
        yield from _table(value, (*path, name))


def _has_heading(path: tuple[str, ...], name: str, value: object) -> bool:
    if not isinstance(value, dict):
        return False
    is_scope = not path or (len(path) == 2 and path[0] == "kinds")
    return (
        is_scope
        or path in (("kinds",), ("words",))
        or path[-1] == "outputs"
        or len(f"{name} = {_value(value)}") > _WIDTH
    )


def _introduction(path: tuple[str, ...], name: str) -> list[str]:
    return [f"# {_INTRODUCTIONS[name]}"] if not path and name in _INTRODUCTIONS else []


def _assignment(name: str, value: Any) -> str:
    if isinstance(value, Noted):
        return _assignment(name, value.value) + _comment(value.note)
    line = f"{_name(name)} = {_value(value)}"
    if not isinstance(value, list | tuple):
        return line
    if name in SECTIONS or any(isinstance(item, dict | Noted) for item in value):
        rows = [f"  {_value(item)}," + _comment(getattr(item, "note", "")) for item in value]
    elif len(line) > _WIDTH:
        rows = [" "]
        for item in map(_value, value):
            rows += [" "] * (len(rows[-1]) + len(item) + 2 > _WIDTH)
            rows[-1] += f" {item},"
    else:
        return line
    return "\n".join([f"{_name(name)} = [", *rows, "]"])


def _comment(note: str) -> str:
    return f"  # {_one_line(note)}" if note else ""


def _one_line(text: str) -> str:
    """A comment may quote a cell, which must not end it."""
    return "".join(char if char.isprintable() else " " for char in text)


def _name(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _value(name)


def _value(value: object) -> str:
    if isinstance(value, Noted):
        return _value(value.value)
    if isinstance(value, dict):
        pairs = ", ".join(f"{_name(name)} = {_value(inner)}" for name, inner in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
