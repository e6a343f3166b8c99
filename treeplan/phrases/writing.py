"""Write a phrasebook as a TOML file for a person to read, or add to one that a person has edited."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import MISSING, fields
from typing import Any

from treeplan.phrases.book import FORMAT_VERSION, SECTIONS, Phrase, Phrasebook

_HEADER = """\
# A Tree-PLAN phrasebook. A text holds only its record's values, and the phrases below that the record entitles it to.
# Read each line once, and reword, delete or add as you like: --phrases takes the result with no new training.
# {key} is a value. `when` and `unless` test a value, `has` and `lacks` a key. `on = false` switches a phrase off.
"""
_INTRODUCTIONS = {
    "sentences": "A text starts with a sentence that names the subject. <does> is one or more of the next list.",
    "does": "What the subject is, has or does. Several are joined with commas and the conjunction.",
    "more": "What may follow one of those directly, if the key stated last is in `after`.",
}
_WIDTH = 120


def to_toml(book: Phrasebook, notes: Mapping[Phrase, str]) -> str:
    """`notes` become comments."""
    names = book.names
    settings = {"format": FORMAT_VERSION} | _changed(book, "subject", "phrases", "keys", "claims", "required")
    lines = [_HEADER, f"subject = {_value(names[book.subject])}", *_assignments(settings)]
    lines += ["", "# A text that cannot state one of these, where the record has it, is held."]
    lines += _assignments({"required": [names[key] for key in book.required]})
    lines += ["# The order of the plain writer.", *_assignments({"order": list(names.values())})]
    for section in SECTIONS:
        own = (_line(phrase, names, notes.get(phrase, "")) for phrase in book.phrases if phrase.section == section)
        lines += ["", f"# {_INTRODUCTIONS[section]}", f"{section} = [", *own, "]"]
    if book.claims:
        lines += [
            "",
            "# Words that no attribute supports. Switch one on only if it is true of every record.",
            "[claims]",
        ]
        lines += _assignments(book.claims)
    for style in book.keys.values():
        changed = _changed(style, "name", "forms")
        changed |= {"company": [names.get(key, key) for key in style.company]} if style.company else {}
        forms = [f"forms.{line}" for line in _assignments(style.forms)]
        lines += ["", f"[keys.{_name(style.name)}]", *_assignments(changed), *forms] if changed or forms else []
    return "\n".join(lines) + "\n"


def with_new_phrases(text: str, new: Iterable[tuple[Phrase, str]], names: Mapping[str, str]) -> str:
    """The file with each phrase, and its note, at the end of its section. All else stays as it was typed."""
    import tomlkit

    document: Any = tomlkit.parse(text)
    for phrase, note in new:
        entries = document.setdefault(phrase.section, tomlkit.array())
        if isinstance(entries, tomlkit.items.Array):
            entries.add_line(tomlkit.value(_entry(phrase, names)), indent="  ", comment=f"new: {note}")
            entries.add_line(indent="")
        else:  # The file has a [[table]] for each phrase.
            entries.append(tomlkit.value(_entry(phrase, names)).unwrap())
    return re.sub(r"(on = false \},) +(# new: .*\n)\n?(?=  \{|\])", r"\1  \2", tomlkit.dumps(document))


def _line(phrase: Phrase, names: Mapping[str, str], note: str) -> str:
    return f"  {_entry(phrase, names)}," + f"  # {note}" * bool(note)


def _entry(phrase: Phrase, names: Mapping[str, str]) -> str:
    options = _changed(phrase, "section", "say")
    for name in {"when", "unless"} & options.keys():
        options[name] = {names[key]: values if values[1:] else values[0] for key, values in options[name].items()}
    for name in {"has", "lacks", "after"} & options.keys():
        options[name] = [names[key] for key in options[name]]
    return _value({"say": phrase.say} | options if options else phrase.say)


def _changed(settings: Any, *skipped: str) -> dict[str, Any]:
    """The fields that differ from their defaults."""
    defaults: dict[str, Any] = {
        each.name: each.default if each.default is not MISSING else {} for each in fields(settings)
    }
    return {
        name: getattr(settings, name)
        for name in defaults
        if name not in skipped and getattr(settings, name) != defaults[name]
    }


def _assignments(table: Mapping[str, Any]) -> Iterator[str]:
    for name, value in table.items():
        line = f"{_name(name)} = {_value(value)}"
        if len(line) > _WIDTH and isinstance(value, list | tuple):
            rows = [" "]
            for item in map(_value, value):
                rows += [" "] * (len(rows[-1]) + len(item) + 2 > _WIDTH)
                rows[-1] += f" {item},"
            line = "\n".join([f"{_name(name)} = [", *rows, "]"])
        yield line


def _name(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _value(name)


def _value(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_name(name)} = {_value(inner)}" for name, inner in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
