"""The words that templates show in a sentence, by the wordings of `inline.toml`."""

import re
from collections.abc import Callable

from babel import Locale

from treeplan.tables.wikipedia.knowledge import load
from treeplan.tables.wikipedia.wikitext import Template, split

GONE = "\x01"
"""In place of a template that shows nothing here, such as a pronunciation."""

_KNOWN = load("inline.toml")
_WORDINGS = {name: entry["says"] for entry in _KNOWN["templates"] for name in entry["names"]}
_SLOT = re.compile(r"\{([^{}:]+)(?::(\w*))?\}")
_LARGE_NUMBER = re.compile(r"[1-9][0-9]{3,20}")
_MAX_DEPTH = 6

_ENGLISH = Locale("en")
_MONTHS = {str(number): name for number, name in _ENGLISH.months["format"]["wide"].items()}
_SPELLINGS: dict[str, Callable[[str], str | None]] = {
    "": lambda value: "",
    "month": lambda value: _MONTHS.get(value.lstrip("0"), value if value.isalpha() else None),
    "number": lambda value: value.lstrip("0") if value.isdigit() else None,
    "amount": lambda value: f"{int(value):,}" if _LARGE_NUMBER.fullmatch(value) else value,
    "language": _ENGLISH.languages.get,
    "range": _KNOWN["ranges"].get,
    "unit": lambda value: _KNOWN["units"].get(value, value) if value[0].isalpha() or value[0] == "°" else None,
    "upper": str.upper,
}


def shown(node: str | Template, depth: int = 0) -> str:
    """Wikitext with no template left in it."""
    if isinstance(node, str):
        return node
    name, _, argument = node.name.partition(":")  # As in {{formatnum:1200}}.
    name = name.lower()
    if name in _KNOWN["signs"]:
        return _KNOWN["signs"][name]
    family, _, code = name.partition("-")
    wordings = _WORDINGS.get(name) or _WORDINGS.get(f"{family}-*")
    if not wordings or depth == _MAX_DEPTH:
        return GONE

    values = {"name": name, "code": code.partition("-")[0]}
    for key, value in ({"1": argument} | node.values).items():
        values[key] = "".join(shown(inner, depth + 1) for inner in split(value)).strip(f"{GONE} \n")
    values["*"] = "".join(value for key, value in values.items() if key.isdigit())
    return next(filter(None, (_filled(wording, values) for wording in wordings)), GONE)


def _filled(wording: str, values: dict[str, str]) -> str | None:
    spelled = {}
    for slot in _SLOT.finditer(wording):
        value = values.get(slot[1]) or None
        if value and slot[2] is not None:
            value = _SPELLINGS[slot[2]](value)
        if value is None:
            return None
        spelled[slot[0]] = value
    return _SLOT.sub(lambda slot: spelled[slot[0]], wording)
