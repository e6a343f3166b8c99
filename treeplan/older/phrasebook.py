"""An output of format 2 names its edited phrasebook by a digest of how that release held the file in memory."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from typing import Any

from treeplan.inference.card import Edits, ModelCard
from treeplan.older.model_folder import conditions_of, keys_in_braces, words_of
from treeplan.records.infobox import canonical_key

_NULL_VALUES = ["N/A", "#N/A", "null", "None", "NaN", "nil", "unknown", "\\N", "-", "--", "–", "—", "?"]
_FILE: dict[str, Any] = {"claims": {}, "stop": ". ", "comma": ", ", "conjunction": " and ", "last_conjunction": None}
_FILE |= {"space": " ", "capitals": True, "articles": True, "months": [], "days": [], "null_values": _NULL_VALUES}
_KEY: dict[str, Any] = {"case": "keep", "say": {}, "say_last": {}, "forms": {}, "brackets": True, "bare_numbers": True}
_KEY |= {"date": "", "thousands": "", "point": ".", "join": None, "order": [], "null_values": None, "company": []}


def digest_in_format_2(card: ModelCard, edits: Edits) -> str | None:
    """Of an edited card. It is today's digest for a file that such an output cannot have been written with."""
    source = edits.source or card.source
    if not card.edits_digest or not source or len(source) > 1:
        return card.edits_digest
    if (file := tomllib.loads(source[0].text)).get("format", 1) != 1:
        return card.edits_digest
    names, phrases = [file["subject"], *file.get("order", ()), *file.get("keys", ())], []
    for section in "sentences", "does", "more":
        for entry in ({"say": each} if isinstance(each, str) else each for each in file.get(section, ())):
            say, tests = words_of(entry["say"], file.get("stop", ".").strip()), conditions_of(entry)
            names += [name for test in tests for name in entry.get(test, ())] + keys_in_braces(say)
            phrase = {"section": section, "say": say} | {
                name: tests[name] for name in ("when", "unless", "has", "lacks", "after")
            }
            phrases += [phrase | _filled(entry, {"joins": True, "neutral": False, "on": True})] * bool(
                entry.get("on", True)
            )
    keys: dict[str, dict[str, Any]] = {}
    for name in [*names, *file.get("required", ())]:
        keys.setdefault(canonical_key(name), {"name": name} | _KEY)
    for name, style in file.get("keys", {}).items():
        keys[canonical_key(name)] |= _style(_filled(style, _KEY))
    book = {"subject": canonical_key(file["subject"]), "phrases": phrases, "keys": keys}
    book |= {"required": list(map(canonical_key, file.get("required", ())))} | _filled(file, _FILE)
    book |= {} if edits.null_values is None else {"null_values": edits.null_values}
    return hashlib.sha256(json.dumps(book).encode()).hexdigest()[:16]


def _filled(table: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    return {name: table.get(name, default) for name, default in defaults.items()}


def _style(style: dict[str, Any]) -> dict[str, Any]:
    def folded(words: Mapping[str, str]) -> dict[str, str]:
        return {value.casefold(): own for value, own in words.items()}

    style |= {name: folded(style[name]) for name in ("say", "say_last")}
    style |= {"forms": {form: folded(words) for form, words in style["forms"].items()}}
    return style | {
        "order": list(map(str.casefold, style["order"])),
        "company": list(map(canonical_key, style["company"])),
    }
