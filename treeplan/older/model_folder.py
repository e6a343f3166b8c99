"""A model folder of format 2 has no token table: its tokens stand in the order in which its phrasebook was read.

This file repeats that reading. It uses neither the parser nor the automaton, which are free to change.
"""

import json
import re
import tomllib
from dataclasses import asdict
from typing import Any

from treeplan.inference.card import LANGUAGE, PHRASES
from treeplan.phrases.lines import spell_conditions
from treeplan.phrases.token_table import PhraseName, TokenTable
from treeplan.records.infobox import canonical_key

_KEY_LISTS, _VALUE_TESTS = ("has", "lacks", "after"), ("when", "unless")
_BRACKETED = re.compile(r"\{\{|\}\}|\[\[|\]\]|\{([^{}]*)\}|\[[^\[\]]*\]")


def with_token_table(files: dict[str, bytes]) -> dict[str, bytes]:
    """The files as format 3 has them."""
    language = json.loads(files[LANGUAGE])
    language["tokens"] = asdict(token_table_of_format_2(files[PHRASES].decode(), language.pop("values")))
    return files | {LANGUAGE: json.dumps(language).encode()}


def token_table_of_format_2(toml: str, values: list[str]) -> TokenTable:
    file = tomllib.loads(toml)
    subject = canonical_key(file["subject"])
    mentioned = [subject, *map(canonical_key, [*file.get("order", ()), *file.get("keys", ())])]
    phrases, stated = [], {subject}
    for section in "sentences", "does", "more":
        for written in file.get(section, ()):
            entry = {"say": written} if isinstance(written, str) else written
            say, conditions = words_of(entry["say"], file.get("stop", ".").strip()), conditions_of(entry)
            mentioned += [key for test in conditions.values() for key in test] + list(
                map(canonical_key, keys_in_braces(say))
            )
            if entry.get("on", True) and not _has_claim_that_is_off(say, file.get("claims", {})):
                phrases.append(PhraseName(section, say, spell_conditions(conditions)))
                stated.update(canonical_key(slot.partition("|")[0]) for slot in _BRACKETED.findall(say))
                stated.update(() if say.endswith("<does>") else conditions["when"])
    return TokenTable(phrases, values, [key for key in dict.fromkeys(mentioned) if key in stated])


def words_of(say: str, stop: str) -> str:
    """Without a closing comma or stop, unless the stop ends an abbreviation."""
    say = " ".join(say.split())
    bare = say.removesuffix(",").removesuffix(stop).rstrip()
    return say if not bare or re.search(rf"{re.escape(stop)}\w*$", bare) else bare


def conditions_of(entry: dict[str, Any]) -> dict[str, Any]:
    conditions: dict[str, Any] = {name: list(map(canonical_key, entry.get(name, ()))) for name in _KEY_LISTS}
    for name in _VALUE_TESTS:
        conditions[name] = {canonical_key(key): _folded(values) for key, values in entry.get(name, {}).items()}
    return conditions


def _folded(given: object) -> list[str | bool]:
    values = given if isinstance(given, list) else [given]
    return [value if isinstance(value, bool) else str(value).casefold() for value in values]


def keys_in_braces(say: str) -> list[str]:
    return [name.strip() for name in re.findall(r"\{([^{}|]*)[|}]", re.sub(r"\{\{|\}\}", "", say))]


def _has_claim_that_is_off(say: str, claims: dict[str, bool]) -> bool:
    """Outside brackets. Inside them, the phrase is said without the claim."""
    off = (words for words, on in claims.items() if not on)
    return any(re.search(rf"(?<![\w\[{{|]){re.escape(words)}(?![\w\]}}|])", say) for words in off)
